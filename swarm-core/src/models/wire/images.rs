//! Which images an API can be sent.

use std::sync::Arc;

use serde_json::Value;

use super::body::joined;
use super::{Attempt, Cached, Workaround};
use crate::history::{FLOW, Image, Message, Role};
use crate::models::view::is_blank;
use crate::models::{Input, ModelError, ModelErrorKind, Request};

/// What a model reads in place of an image that cannot be sent.
pub(super) const IMAGE_NOTE: &str = "[An image that this model cannot be shown]";

#[derive(Clone, Copy)]
pub(super) struct ImageRules {
    pub links: bool,
    pub gif: bool,
    pub max_base64: usize,
}

/// The format of a linked image, as far as its path tells.
pub(super) fn linked_format(image: &Image) -> &'static str {
    let path = image.url().split(['?', '#']).next().unwrap_or_default().to_lowercase();
    ["png", "webp", "gif"].into_iter().find(|format| path.ends_with(format)).unwrap_or("jpeg")
}

fn is_gif(image: &Image) -> bool {
    image.inline().map_or_else(|| linked_format(image) == "gif", |(kind, _)| kind == "image/gif")
}

/// The user's newest message. In a flow that is the task, though a step's brief follows it.
fn newest<'a>(request: &'a Request<'_>) -> Option<&'a Arc<Message>> {
    request.messages.iter().rfind(|message| message.role == Role::User && message.author != FLOW)
}

impl ImageRules {
    pub fn allow(self, image: &Image) -> bool {
        self.objection(image).is_none()
    }

    fn objection(self, image: &Image) -> Option<String> {
        match image.inline() {
            None if !self.links => Some("takes an image's bytes, but not its URL".into()),
            _ if !self.gif && is_gif(image) => Some("does not take GIF images".into()),
            Some((_, data)) if data.len() > self.max_base64 => {
                Some(format!("takes images of at most {} MiB in base64", self.max_base64 >> 20))
            }
            _ => None,
        }
    }

    /// Refuses the user's newest message if it cannot be sent whole. An older image becomes a
    /// note instead, or it would bar the conversation from this API for good.
    pub fn check_newest(self, request: &Request<'_>) -> Result<(), ModelError> {
        match newest(request)
            .and_then(|message| message.images.iter().find_map(|i| self.objection(i)))
        {
            Some(why) => {
                Err(ModelError::new(ModelErrorKind::Unsupported, format!("the API {why}")))
            }
            None => Ok(()),
        }
    }
}

impl Attempt<'_> {
    pub(super) fn withholds_images(&self, input: &Input<'_>) -> bool {
        self.uses(Workaround::NoOldImages)
            && !newest(self.request).is_some_and(|newest| Arc::ptr_eq(newest, input.message))
    }

    /// An input as content parts, with commas between them.
    pub(super) fn parts<'a>(
        &self,
        input: &Input<'a>,
        text_part: fn(&str) -> Value,
        image_part: fn(&Image) -> Value,
    ) -> &'a [u8] {
        let withheld = self.withholds_images(input);
        self.target.cached(input.message, Cached::Parts, [input.attributed, withheld], || {
            let text = input.text();
            let images = input.images().iter().map(|image| {
                if withheld || !self.target.image_rules().allow(image) {
                    text_part(IMAGE_NOTE)
                } else {
                    image_part(image)
                }
            });
            joined((!is_blank(&text)).then(|| text_part(&text)).into_iter().chain(images))
        })
    }
}
