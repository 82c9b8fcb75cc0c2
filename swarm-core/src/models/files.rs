//! The files in a request. Text files become text, so every provider takes them.

use std::borrow::Cow;
use std::sync::Arc;

use super::view::{HEADINGS, is_blank};
use super::{Input, Request};
use crate::history::{Call, FLOW, File, Message, Role, escape_headings};

impl Request<'_> {
    /// The images and PDFs in the user's newest message, or in a flow's task.
    ///
    /// A provider that cannot send one of these fails with
    /// [`Unsupported`](super::ModelErrorKind::Unsupported). For any other file it sends
    /// [`File::note`], or that file would bar the conversation from this provider for good.
    pub fn newest_files(&self) -> impl Iterator<Item = File> {
        self.newest_of_user().into_iter().flat_map(|at| binary_files(&self.messages[at]))
    }

    /// The position of the user's newest message. A step's brief does not count.
    pub(super) fn newest_of_user(&self) -> Option<usize> {
        let is_users = |it: &Arc<Message>| it.role == Role::User && it.author != FLOW;
        self.messages.iter().rposition(is_users)
    }
}

impl<'a> Input<'a> {
    /// The images and PDFs that came with it, or with the results that it tells of.
    pub fn files(&self) -> impl Iterator<Item = File> + use<'a> {
        binary_files(self.message)
    }
}

impl Call {
    /// Its result as a model reads it: with the content of its text files, and never blank.
    pub fn result_text(&self) -> Cow<'_, str> {
        let result = if is_blank(&self.result) { "(no output)" } else { &self.result };
        with_files(result, self.files.iter().filter(|file| file.is_text()))
    }

    /// The images and PDFs in its result.
    pub fn result_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| !file.is_text())
    }
}

pub(super) fn binary_files(message: &Message) -> impl Iterator<Item = File> {
    message.attachments().filter(|file| !file.is_text())
}

/// The text, then a label for each file, with its content if that is text.
pub(super) fn with_files<'t, 'f>(
    text: impl Into<Cow<'t, str>>,
    files: impl IntoIterator<Item = &'f File>,
) -> Cow<'t, str> {
    let mut text = text.into();
    for file in files {
        let gap = if text.is_empty() { "" } else { "\n\n" };
        text.to_mut().extend([gap, &file.label()]);
        if let Some(content) = file.text() {
            let content = escape_headings(content.trim_end(), HEADINGS);
            text.to_mut().extend(["\n", &content, "\n[Attached file ends]"]);
        }
    }
    text
}
