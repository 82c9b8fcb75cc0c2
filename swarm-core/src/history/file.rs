//! A file in a message or a result.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An attachment, as a saved conversation holds it. Cheap to clone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct File {
    /// Its name, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its media type, such as `application/pdf`.
    pub media_type: String,
    /// Where it is. A `data:` URL holds the bytes themselves.
    pub url: Arc<str>,
}

// The URL can be megabytes of a customer's document.
impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, media_type, .. } = self;
        f.debug_struct("File").field("name", name).field("media_type", media_type).finish()
    }
}
