//! Which images an API can be sent.

use serde_json::Value;

use super::body::joined;
use super::{Cached, Target};
use crate::history::{Image, Role};
use crate::models::view::is_blank;
use crate::models::{Input, ModelError, ModelErrorKind, Request};

#[derive(Clone, Copy)]
pub(super) struct ImageRules {
    pub links: bool,
    pub gif: bool,
    pub max_base64: usize,
}

impl ImageRules {
    fn objection(self, image: &Image) -> Option<String> {
        match image.inline() {
            None if !self.links => Some("takes an image's bytes, but not its URL".into()),
            Some(("image/gif", _)) if !self.gif => Some("does not take GIF images".into()),
            Some((_, data)) if data.len() > self.max_base64 => {
                Some(format!("takes images of at most {} MiB in base64", self.max_base64 >> 20))
            }
            _ => None,
        }
    }

    /// Refuses the user's newest message if it cannot be sent whole. An older image becomes a
    /// note instead, or it would bar the conversation from this API for good.
    pub fn check_newest(self, request: &Request<'_>) -> Result<(), ModelError> {
        let newest = request.messages.iter().rfind(|message| message.role == Role::User);
        match newest.and_then(|message| message.images.iter().find_map(|i| self.objection(i))) {
            Some(why) => {
                Err(ModelError::new(ModelErrorKind::Unsupported, format!("the API {why}")))
            }
            None => Ok(()),
        }
    }
}

impl Target {
    /// An input as content parts, with commas between them.
    pub(super) fn parts<'a>(
        &self,
        input: &Input<'a>,
        text_part: fn(&str) -> Value,
        image_part: fn(&Image) -> Value,
    ) -> &'a [u8] {
        self.cached(&input.message.encoded, Cached::Parts, [input.attributed, false], || {
            let text = input.text();
            let images =
                input.images().iter().map(|image| match self.image_rules().objection(image) {
                    None => image_part(image),
                    Some(_) => text_part("[An image that this model cannot be shown]"),
                });
            joined((!is_blank(&text)).then(|| text_part(&text)).into_iter().chain(images))
        })
    }
}
