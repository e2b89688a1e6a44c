//! TOML that people edit: every error names the file, the line and the key.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::{self, DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use toml::de::DeTable;

use crate::{Error, Result, err, files, text};

#[derive(Debug, Clone)]
pub struct TomlFile {
    path: PathBuf,
    text: String,
}

impl TomlFile {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(files::read_text(path)?.map(|text| Self::new(path, &text)))
    }

    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.to_owned(), text: text::normalize(text).into_owned() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.deserialize(
            toml::Deserializer::parse(&self.text).map_err(|error| self.syntax_error(&error))?,
            "",
        )
    }

    /// Reads one top-level table, and passes `unknown` each key in it that `T` does not have.
    pub fn section<T: DeserializeOwned>(
        &self,
        name: &str,
        mut unknown: impl FnMut(String),
    ) -> Result<Option<T>> {
        let Some(value) = self.table()?.remove(name) else { return Ok(None) };
        let mut on_ignored = |key: serde_ignored::Path<'_>| unknown(format!("{name}.{key}"));
        self.deserialize(serde_ignored::Deserializer::new(value.into_deserializer(), &mut on_ignored), name)
            .map(Some)
    }

    pub fn section_names(&self) -> Result<Vec<String>> {
        Ok(self.table()?.keys().map(|key| key.get_ref().to_string()).collect())
    }

    /// An error about the bytes at `span`.
    pub fn error_at(&self, span: Range<usize>, message: impl Display) -> Error {
        err!(Failed, "{}:{}: {message}", self.path.display(), text::line_at(self.text.as_bytes(), span.start))
    }

    /// An error about the value at `key`, or about the nearest table on the way to it.
    pub fn error_about(&self, key: &[&str], message: impl Display) -> Error {
        let root = self.table().unwrap_or_default();
        let (mut table, mut span) = (Some(&root), 0..0);
        for part in key {
            let Some((name, value)) = table.and_then(|table| table.get_key_value(*part)) else { break };
            (table, span) = (value.get_ref().as_table(), name.span());
        }
        self.error_at(span, format_args!("{}: {message}", key.join(".")))
    }

    fn table(&self) -> Result<DeTable<'_>> {
        DeTable::parse(&self.text).map(toml::Spanned::into_inner).map_err(|error| self.syntax_error(&error))
    }

    fn deserialize<'de, T: Deserialize<'de>>(
        &self,
        source: impl Deserializer<'de, Error = toml::de::Error>,
        section: &str,
    ) -> Result<T> {
        serde_path_to_error::deserialize(source).map_err(|error| {
            let path = format!("{section}.{}", error.path());
            // `Spanned` values appear in the path under a private name, and a refused key as `?`.
            let parts = path.split('.').filter(|part| !["", "?"].contains(part) && !part.starts_with("$__"));
            self.describe(&parts.collect::<Vec<_>>().join("."), error.inner())
        })
    }

    /// A line pasted from a web page may hold a space that is none, which nobody would find unaided.
    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        let line = self.text.lines().nth(text::line_at(self.text.as_bytes(), span.start) - 1);
        match line.and_then(|line| line.chars().find(|c| c.is_whitespace() && !c.is_ascii())) {
            Some(space) => self.error_at(
                span,
                format_args!(
                    "{}; the line holds U+{:04X}, which is not a plain space",
                    error.message().trim(),
                    u32::from(space)
                ),
            ),
            None => self.describe("", error),
        }
    }

    fn describe(&self, key: &str, error: &toml::de::Error) -> Error {
        let separator = if key.is_empty() { "" } else { ": " };
        self.error_at(
            error.span().unwrap_or_default(),
            format_args!("{key}{separator}{}", error.message().trim()),
        )
    }
}

/// A whole number in a range, which the error for any other value spells out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounded<const MIN: u32, const MAX: u32 = { u32::MAX }>(u32);

impl<const MIN: u32, const MAX: u32> Bounded<MIN, MAX> {
    pub const fn of<const VALUE: u32>() -> Self {
        const { assert!(MIN <= VALUE && VALUE <= MAX) };
        Self(VALUE)
    }

    pub fn get(self) -> u32 {
        self.0
    }
}

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_i64(Self(MIN))
    }
}

impl<const MIN: u32, const MAX: u32> de::Visitor<'_> for Bounded<MIN, MAX> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if MAX == u32::MAX { write!(f, "{MIN} or more") } else { write!(f, "{MIN} to {MAX}") }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self, E> {
        let in_range = u32::try_from(value).ok().filter(|value| (MIN..=MAX).contains(value));
        in_range.map(Self).ok_or_else(|| E::invalid_value(de::Unexpected::Signed(value), &self))
    }
}
