//! What the application tells the agents.

/// The author of every notice.
pub(crate) const APPLICATION: &str = "(application)";

/// Something that has happened, which the application tells the agents. It joins the history with
/// [`Role::Notice`](super::Role::Notice), and no model takes it for the user's words.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Notice {
    /// The text.
    pub text: String,
}

impl Notice {
    /// A notice with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }
}

impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Notice {
    fn from(text: &T) -> Self {
        Self::new(text.as_ref())
    }
}
