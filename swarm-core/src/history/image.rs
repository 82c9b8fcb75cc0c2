//! Images in a user's message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An image for a model to look at. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    url: Arc<str>,
}
