// Files that the owner picks, made into what the hub takes. The limits are those of docs/sessions.md.

import type { Api } from "../../api/types";

export type Attachment = { name: string; image?: Api["AttachedImage"]; text?: string };

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_SIDE = 8000;
/** Well under the hub's limit, so that several photos fit in a message and go up quickly from a phone. */
const MAX_IMAGE_BYTES = 2 << 20;
const SCALED_PIXELS = 4_000_000;
const MAX_IMAGES_CHARS = 14 << 20;
const MAX_FILE_BYTES = 102_400;
const MAX_FILES_BYTES = 409_600;

export async function read(file: File): Promise<Attachment> {
  const { name, type } = file;
  if (type.startsWith("image/") && type !== "image/svg+xml") {
    const fitted = await fit(file);
    return { name, image: { mime: fitted.type, data: await base64(fitted) } };
  }
  if (file.size > MAX_FILE_BYTES) {
    throw new Error(`\`${name}\` is over 100 KiB. Put it in the repository, and name it in your message.`);
  }
  const text = decode(new Uint8Array(await file.arrayBuffer()));
  if (text === undefined) throw new Error(`\`${name}\` is neither an image nor UTF-8 text.`);
  return { name, text };
}

/** Throws if they are too much for one message. */
export function checkTotal(attachments: Attachment[]): void {
  const imageChars = attachments.reduce((sum, { image }) => sum + (image?.data.length ?? 0), 0);
  const fileBytes = new Blob(attachments.map(({ text }) => text ?? "")).size;
  if (imageChars > MAX_IMAGES_CHARS || fileBytes > MAX_FILES_BYTES) {
    throw new Error(`This message has no room for \`${attachments.at(-1)?.name}\`. Send it in the next one.`);
  }
}

async function fit(file: File): Promise<Blob> {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`This browser cannot read \`${file.name}\`. Save it as a PNG or a JPEG.`);
  });
  const { width, height } = picture;
  const sideScale = MAX_IMAGE_SIDE / Math.max(width, height);
  let fitted: Blob | undefined = IMAGE_TYPES.includes(file.type) && sideScale >= 1 ? file : undefined;
  let scale = Math.min(1, sideScale, Math.sqrt(SCALED_PIXELS / (width * height)));
  for (; !fitted || fitted.size > MAX_IMAGE_BYTES; scale *= 0.7) fitted = await asJpeg(picture, scale);
  picture.close();
  return fitted;
}

function asJpeg(picture: ImageBitmap, scale: number): Promise<Blob> {
  const scaled = (side: number): number => Math.max(1, Math.floor(side * scale));
  const canvas = new OffscreenCanvas(scaled(picture.width), scaled(picture.height));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser has no memory left to scale the image.");
  // What is transparent would turn black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

function base64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Windows tools often save text as UTF-16, with a byte-order mark. */
function decode(bytes: Uint8Array): string | undefined {
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}
