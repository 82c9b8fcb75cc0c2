//! Images in a user's message.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::{File, file, found};

/// A PNG, JPEG, GIF or WebP image for a model to look at. Cheap to clone.
///
/// It is saved as `{"url": "…"}`, with a `data:` URL where it holds the bytes.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Image {
    url: Arc<str>,
}

impl Image {
    /// The size of the largest image: 20 MiB. Some APIs take less.
    pub const MAX_BYTES: usize = 20 << 20;

    /// An image from the content of its file, which also tells its format.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<Self, ImageError> {
        let bytes = bytes.as_ref();
        let media_type = media_type_of(bytes).ok_or(ImageError::Unsupported)?;
        if bytes.len() > Self::MAX_BYTES {
            return Err(ImageError::TooLarge);
        }
        Ok(Self { url: File::holding(media_type, bytes).url })
    }

    /// Reads an image from a file, blocking while it does.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ImageError> {
        let path = path.as_ref();
        let read = file::read(path);
        Self::from_bytes(read.map_err(|source| ImageError::Read { path: path.to_owned(), source })?)
    }

    /// An image at an `http` or `https` URL, which is passed to the provider and never fetched
    /// here, or in a base64 `data:` URL.
    pub fn from_url(url: impl AsRef<str>) -> Result<Self, ImageError> {
        let url = url::Url::parse(url.as_ref()).map_err(|_| ImageError::Url)?;
        match (url.scheme(), url.path().split_once(";base64,")) {
            ("http" | "https", _) => Ok(Self { url: url.as_str().into() }),
            ("data", Some((_, data))) => {
                Self::from_bytes(file::decode_base64(data).ok_or(ImageError::Url)?)
            }
            _ => Err(ImageError::Url),
        }
    }

    /// Its URL: a `data:` URL where it holds the bytes.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its media type and its bytes in base64, unless it is only a link.
    pub fn inline(&self) -> Option<(&str, &str)> {
        file::split_data_url(&self.url)
    }
}

pub(super) fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// A link whose path does not tell its format is taken for a JPEG.
impl From<Image> for File {
    fn from(image: Image) -> Self {
        let linked = || file::linked_type(&image.url).filter(|it| it.starts_with("image/"));
        let media_type = image.inline().map(|(media_type, _)| media_type).or_else(linked);
        Self { name: None, media_type: media_type.unwrap_or("image/jpeg").into(), url: image.url }
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        found::note(|| self.clone().into());
        let mut fields = serializer.serialize_struct("Image", 1)?;
        fields.serialize_field("url", &self.url)?;
        fields.end()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.inline() {
            Some((media_type, data)) => write!(f, "Image({media_type}, {} in base64)", data.len()),
            // The query of a signed link is a secret.
            None => write!(f, "Image({:?})", self.url.split('?').next().unwrap_or_default()),
        }
    }
}

/// Why something is no [`Image`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// It is in none of the formats that models read.
    #[error("the image is not a PNG, JPEG, GIF or WebP file")]
    Unsupported,
    /// It is larger than [`Image::MAX_BYTES`].
    #[error("the image is larger than 20 MiB")]
    TooLarge,
    /// Its URL is malformed, or of another scheme.
    #[error("an image's URL must be an http, https or base64 data URL")]
    Url,
    /// Its file could not be read.
    #[error("cannot read the image {}: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
}
