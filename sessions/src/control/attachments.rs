//! A prompt's text, images and files, checked and made into the parts of a message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hub_core::{Result, bail, err};
use imagesize::ImageType;
use serde_json::Value;

use crate::journal::{Annotations, Part};

const MIME_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BYTES: usize = 5 << 20;
const MAX_IMAGE_SIDE: usize = 8000;
const MAX_FILE_BYTES: usize = 102_400;
const MAX_FILES_BYTES: usize = 409_600;

/// From a request's `text`, `images` and `files`. A field of the wrong type is `Malformed`, and a
/// bad item is `Invalid`.
pub fn parse_content(request: &Value) -> Result<Vec<Part>> {
    let text = request["text"].as_str().ok_or_else(|| err!(Malformed, "`text` is required"))?;
    let list = |key| match request.get(key) {
        None => Ok(&[][..]),
        Some(Value::Array(items)) => Ok(&items[..]),
        Some(_) => Err(err!(Malformed, "`{key}` must be an array")),
    };
    let (images, files) = (list("images")?, list("files")?);
    let text = (!text.trim().is_empty()).then(|| Ok(Part::text(text)));
    let images = (1..).zip(images).map(|(number, item)| image(format!("image {number}"), item));
    let parts = text.into_iter().chain(images).chain(files.iter().map(file)).collect::<Result<_>>()?;
    if files.iter().filter_map(|file| file["text"].as_str()).map(str::len).sum::<usize>() > MAX_FILES_BYTES {
        bail!(Invalid, "the attached files exceed the {MAX_FILES_BYTES}-byte total limit");
    }
    Ok(parts)
}

fn image(name: String, item: &Value) -> Result<Part> {
    let field = |key| item[key].as_str().ok_or_else(|| err!(Invalid, "{name}: `{key}` is required"));
    let (mime, data) = (field("mime")?, field("data")?);
    if !MIME_TYPES.contains(&mime) {
        bail!(Invalid, "{name}: unknown MIME `{mime}`: image/png, image/jpeg, image/gif or image/webp");
    }
    let bytes = STANDARD.decode(data).map_err(|_| err!(Invalid, "{name}: `data` is not valid base64"))?;
    let mime_type = match imagesize::image_type(&bytes) {
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        _ => bail!(Invalid, "{name}: not a PNG, JPEG, GIF or WebP image"),
    };
    if bytes.len() > MAX_IMAGE_BYTES {
        bail!(Invalid, "{name}: {} bytes, over the 5 MiB image limit", bytes.len());
    }
    let size = imagesize::blob_size(&bytes)
        .map_err(|_| err!(Invalid, "{name}: the image header could not be read"))?;
    if size.width.max(size.height) > MAX_IMAGE_SIDE {
        bail!(
            Invalid,
            "{name}: {}×{} px, over the {MAX_IMAGE_SIDE} px per-side image limit",
            size.width,
            size.height
        );
    }
    let annotations = Annotations::Image {
        name,
        width: size.width as u32,
        height: size.height as u32,
        bytes: bytes.len() as u64,
    };
    Ok(Part::Image { mime_type: mime_type.into(), data: data.into(), annotations: Some(annotations) })
}

fn file(item: &Value) -> Result<Part> {
    let name = item["name"].as_str().ok_or_else(|| err!(Invalid, "a file needs a string `name`"))?;
    let text = item["text"].as_str().ok_or_else(|| err!(Invalid, "file {name}: `text` is required"))?;
    if text.len() > MAX_FILE_BYTES {
        bail!(Invalid, "file {name}: {} bytes, over the {MAX_FILE_BYTES}-byte file limit", text.len());
    }
    Ok(Part::Text { text: text.into(), annotations: Some(Annotations::Attachment { path: name.into() }) })
}
