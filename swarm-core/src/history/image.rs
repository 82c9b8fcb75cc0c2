//! Images in a user's message.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// A PNG, JPEG, GIF or WebP image for a model to look at. Cheap to clone.
///
/// It is saved as `{"url": "…"}`, with a `data:` URL where it holds the bytes.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    url: Arc<str>,
}

impl Image {
    /// The size of the largest image: 20 MiB. Some APIs take less.
    pub const MAX_BYTES: usize = 20 << 20;

    /// An image from the content of its file, which also tells its format.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<Self, ImageError> {
        let bytes = bytes.as_ref();
        let format = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xFF, 0xD8, 0xFF, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return Err(ImageError::Unsupported),
        };
        if bytes.len() > Self::MAX_BYTES {
            return Err(ImageError::TooLarge);
        }
        let mut url = format!("data:image/{format};base64,");
        BASE64_STANDARD.encode_string(bytes, &mut url);
        Ok(Self { url: url.into() })
    }

    /// Reads an image from a file, blocking while it does.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ImageError> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(Self::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|source| ImageError::Read { path: path.to_owned(), source })?;
        Self::from_bytes(bytes)
    }

    /// An image at an `http` or `https` URL, which is passed to the provider and never fetched
    /// here, or in a base64 `data:` URL.
    pub fn from_url(url: impl AsRef<str>) -> Result<Self, ImageError> {
        let url = url::Url::parse(url.as_ref()).map_err(|_| ImageError::Url)?;
        match (url.scheme(), url.path().split_once(";base64,")) {
            ("http" | "https", _) => Ok(Self { url: url.as_str().into() }),
            ("data", Some((_, data))) => {
                Self::from_bytes(BASE64_STANDARD.decode(data).map_err(|_| ImageError::Url)?)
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
        self.url.strip_prefix("data:")?.split_once(";base64,")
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
