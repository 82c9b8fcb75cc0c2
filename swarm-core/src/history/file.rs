//! A file in a message or a result.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::image::media_type_of;
use super::{Image, Message, UserMessage};

const PDF: &str = "application/pdf";
const TEXT: &str = "text/plain";
/// The media type of a link, by the end of its path.
const EXTENSIONS: [(&str, &str); 6] = [
    (".pdf", PDF),
    (".png", "image/png"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".gif", "image/gif"),
    (".webp", "image/webp"),
];
/// How much of a name is kept, in characters.
const MAX_NAME: usize = 200;

/// A PDF, a text file or an image for a model to read. Cheap to clone.
///
/// Attach one to a [`UserMessage`], or return it from a tool, alone or inside another value.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct File {
    /// Its name, if it has one.
    #[serde(default)]
    pub name: Option<String>,
    /// Its media type: `application/pdf`, `text/plain`, or that of an image.
    pub media_type: String,
    /// Where it is. A `data:` URL holds the bytes themselves.
    pub url: Arc<str>,
}

impl File {
    /// The size of the largest PDF or image: 20 MiB. Some APIs take less.
    pub const MAX_BYTES: usize = Image::MAX_BYTES;
    /// The size of the largest text file: 1 MiB.
    pub const MAX_TEXT_BYTES: usize = 1 << 20;
    /// How many files and images one message or one result may hold.
    pub const MAX_COUNT: usize = 100;
    /// Their greatest size together: 32 MiB.
    pub const MAX_TOTAL_BYTES: usize = 32 << 20;

    /// A file from its content, which also tells its kind. Text must be in UTF-8, or in UTF-16 with
    /// a byte order mark.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<Self, FileError> {
        let bytes = bytes.as_ref();
        if bytes.len() > Self::MAX_BYTES {
            return Err(FileError::TooLarge);
        }
        // A header further in may be that of a PDF inside an archive, or be quoted by text.
        let start = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start();
        if start.starts_with(b"%PDF-") {
            return Ok(Self::holding(PDF, bytes));
        }
        match (decode_text(bytes), media_type_of(bytes)) {
            (Some(text), _) if text.len() > Self::MAX_TEXT_BYTES => Err(FileError::TooLarge),
            (Some(text), _) => Ok(Self::holding(TEXT, text.as_bytes())),
            (None, Some(media_type)) => Ok(Self::holding(media_type, bytes)),
            (None, None) => Err(FileError::Unsupported),
        }
    }

    pub(super) fn holding(media_type: &str, bytes: &[u8]) -> Self {
        let mut url = format!("data:{media_type};base64,");
        BASE64_STANDARD.encode_string(bytes, &mut url);
        Self { name: None, media_type: media_type.into(), url: url.into() }
    }

    /// Reads a file, blocking while it does. It is named after the last part of the path.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let bytes =
            read(path).map_err(|source| FileError::Read { path: path.to_owned(), source })?;
        Ok(Self::from_bytes(bytes)?.named(path.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// A file in a base64 `data:` URL, or at an `http` or `https` URL whose path ends like that of
    /// a PDF or an image. For any other path, use [`link`](Self::link).
    pub fn from_url(url: impl AsRef<str>) -> Result<Self, FileError> {
        let url = url.as_ref().trim();
        match split_data_url(url) {
            Some((_, data)) => Self::from_bytes(decode_base64(data).ok_or(FileError::Url)?),
            None => Self::link(url, linked_type(url).unwrap_or_default()),
        }
    }

    /// A PDF or an image of this media type at an `http` or `https` URL, which is passed to the
    /// provider and never fetched here.
    pub fn link(url: impl AsRef<str>, media_type: &str) -> Result<Self, FileError> {
        let url = url::Url::parse(url.as_ref()).map_err(|_| FileError::Url)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FileError::Url);
        }
        let known = EXTENSIONS.iter().find(|(_, it)| it.eq_ignore_ascii_case(media_type.trim()));
        let (_, media_type) = known.ok_or(FileError::LinkType)?;
        Ok(Self { name: None, media_type: (*media_type).into(), url: url.as_str().into() })
    }

    /// Gives it a name, which the model reads.
    #[must_use]
    pub fn named(self, name: impl AsRef<str>) -> Self {
        let name: String = name.as_ref().trim().chars().take(MAX_NAME).collect();
        Self { name: (!name.is_empty()).then_some(name), ..self }
    }

    /// Its bytes in base64, unless it is only a link.
    pub fn base64(&self) -> Option<&str> {
        split_data_url(&self.url).map(|(_, data)| data)
    }

    /// Its content, if it is a text file.
    pub fn text(&self) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(self.base64().filter(|_| self.is_text())?).ok()?;
        String::from_utf8(bytes).ok()
    }

    /// Whether it is an image.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    pub(crate) fn is_text(&self) -> bool {
        self.media_type == TEXT
    }

    /// What a model reads in its place, where its provider cannot send it.
    pub fn note(&self) -> &'static str {
        match self.is_image() {
            true => "[An image that this model cannot be shown]",
            false => "[A PDF that this model cannot be shown]",
        }
    }

    /// The value as text, with a note for each image or PDF whose bytes it holds, and the content
    /// of each text file. No model can read base64.
    pub(crate) fn readable(mut value: Value) -> String {
        Self::replace_with_notes(&mut value);
        if let Value::String(text) = value { text } else { value.to_string() }
    }

    fn replace_with_notes(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(Self::replace_with_notes),
            Value::Object(fields) => fields.values_mut().for_each(Self::replace_with_notes),
            Value::String(url) if url.starts_with("data:") => {
                if let Ok(file) = Self::from_url(&*url) {
                    *url = file.text().unwrap_or_else(|| file.note().into());
                }
            }
            _ => {}
        }
    }

    /// What stands for it in the text beside it, such as `[Attached file: bill.pdf]`.
    pub fn label(&self) -> String {
        let kind = if self.is_image() { "image" } else { "file" };
        // A name is free text, and must not close the bracket or start a line.
        let clean = |it: char| if matches!(it, '[' | ']') || it.is_whitespace() { ' ' } else { it };
        let name = self.name.iter().flat_map(|name| name.chars().take(MAX_NAME).map(clean));
        let gap = if self.name.is_some() { ": " } else { "" };
        format!("[Attached {kind}{gap}{}]", String::from_iter(name))
    }

    /// How many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        self.base64().unwrap_or_default().trim_end_matches('=').len() * 3 / 4
    }

    /// Serde and the public fields let in what no constructor would, such as an `s3:` link that a
    /// provider would fetch with the application's rights.
    fn check(&self) -> Result<(), FileError> {
        let Some((media_type, data)) = split_data_url(&self.url) else {
            return Self::link(&*self.url, &self.media_type).map(drop);
        };
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
        let most = if self.is_text() { Self::MAX_TEXT_BYTES } else { Self::MAX_BYTES };
        if self.size() > most {
            return Err(FileError::TooLarge);
        }
        if media_type != self.media_type || !data.bytes().all(is_base64) {
            return Err(FileError::Url);
        }
        let is_binary = EXTENSIONS.iter().any(|(_, known)| *known == media_type);
        if is_binary || self.text().is_some() { Ok(()) } else { Err(FileError::Unsupported) }
    }

    /// Whether one message or one result may hold these files.
    pub(crate) fn check_all(files: impl IntoIterator<Item = Self>) -> Result<(), FileError> {
        let mut total = 0;
        for (index, file) in files.into_iter().enumerate() {
            file.check()?;
            total += file.size();
            if index >= Self::MAX_COUNT || total > Self::MAX_TOTAL_BYTES {
                return Err(FileError::TooMany);
            }
        }
        Ok(())
    }
}

impl UserMessage {
    pub(crate) fn attachments(&self) -> impl Iterator<Item = File> {
        attachments(&self.images, &self.files)
    }
}

impl Message {
    /// Its images and files, and then those in the results of its calls.
    pub fn attachments(&self) -> impl Iterator<Item = File> {
        let in_results = self.calls.iter().flat_map(|call| call.files.iter().cloned());
        attachments(&self.images, &self.files).chain(in_results)
    }
}

fn attachments(images: &[Image], files: &[File]) -> impl Iterator<Item = File> {
    images.iter().cloned().map(File::from).chain(files.iter().cloned())
}

/// Stops one byte past the limit, which is enough to refuse the file.
pub(super) fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(File::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The media type and the base64 of a `data:` URL.
pub(super) fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

/// As a browser does, this allows line breaks and missing padding.
pub(super) fn decode_base64(data: &str) -> Option<Vec<u8>> {
    let data: String = data.split_ascii_whitespace().collect();
    BASE64_STANDARD_NO_PAD.decode(data.trim_end_matches('=')).ok()
}

pub(super) fn linked_type(url: &str) -> Option<&'static str> {
    let path = url.split(['?', '#']).next().unwrap_or_default().to_lowercase();
    EXTENSIONS.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, media_type)| media_type)
}

/// Only an encoding that can be told for certain is read, as a wrong guess would garble the text.
fn decode_text(bytes: &[u8]) -> Option<String> {
    let utf_16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, []) = bytes.as_chunks() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok()
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf_16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf_16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => std::str::from_utf8(rest).ok()?.to_owned(),
    };
    (!text.contains('\0')).then_some(text)
}

impl Serialize for File {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        super::found::note(|| self.clone());
        let mut fields = serializer.serialize_struct("File", 2 + self.name.iter().len())?;
        self.name.iter().try_for_each(|name| fields.serialize_field("name", name))?;
        fields.serialize_field("media_type", &self.media_type)?;
        fields.serialize_field("url", &self.url)?;
        fields.end()
    }
}

// The URL can be megabytes of a customer's document.
impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, media_type, .. } = self;
        f.debug_struct("File").field("name", name).field("media_type", media_type).finish()
    }
}

/// Why something is no [`File`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// It is of no kind that models read.
    #[error("the file is not a PDF, text in UTF-8 or UTF-16, or a PNG, JPEG, GIF or WebP image")]
    Unsupported,
    /// It is larger than [`File::MAX_BYTES`], or than [`File::MAX_TEXT_BYTES`] if it is text.
    #[error("the file is too large: the limit is 20 MiB, and 1 MiB for text")]
    TooLarge,
    /// One message or result has more than [`File::MAX_COUNT`] or [`File::MAX_TOTAL_BYTES`].
    #[error("there are more than 100 files, or more than 32 MiB of them")]
    TooMany,
    /// Its URL is malformed, or of another scheme.
    #[error("a file's URL must be an http, https or base64 data URL")]
    Url,
    /// It is a link to something that is not known to be a PDF or an image.
    #[error("a link must lead to a PDF or an image; `File::link` takes its media type")]
    LinkType,
    /// It could not be read.
    #[error("cannot read the file {}: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
}
