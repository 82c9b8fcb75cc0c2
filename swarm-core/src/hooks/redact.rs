//! A hook that rewrites text on its way in.

use serde_json::Value;

use super::{At, Hook, Point, Refusal};
use crate::history::File;

type Mask = dyn Fn(&str) -> String + Send + Sync;

/// A hook that passes incoming text through `mask` before it is stored or a model reads it: the
/// user's message, a flow's inputs, a tool's result, and any error of a tool that a model may read.
/// Replies are still streamed as they are written.
///
/// In JSON it masks each string, key and integer. An integer that changes becomes a string, and
/// keys that become equal are numbered. A step fails if its input no longer fits its type.
///
/// It masks the name of a file, and not its content. It does not see what the application itself
/// supplies: the context, the payload of a `Goto`, notices, appended replies, imported messages
/// and the reasons for decisions.
pub fn redact<C: Sync>(mask: impl Fn(&str) -> String + Send + Sync + 'static) -> impl Hook<C> {
    Redact(Box::new(mask))
}

struct Redact(Box<Mask>);

impl<C: Sync> Hook<C> for Redact {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, C>) -> Result<(), Refusal> {
        let mask = &*self.0;
        match point {
            Point::Message(message) => {
                message.text = mask(&message.text);
                for file in &mut message.files {
                    file.name = file.name.as_deref().map(mask);
                }
            }
            Point::Inputs(inputs) => inputs.iter_mut().for_each(|input| mask_json(input, mask)),
            Point::Result { result: Ok(value), .. } => mask_json(value, mask),
            Point::Result { result: Err(error), .. } => {
                if let Some(text) = error.message_mut() {
                    *text = mask(text);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

fn mask_json(value: &mut Value, mask: &Mask) {
    match value {
        // A chance match in a file's base64 would ruin the file.
        Value::String(url) if url.starts_with("data:") && File::from_url(&*url).is_ok() => {}
        Value::String(text) => *text = mask(text),
        // The long tail of a float would pass for a card's number.
        Value::Number(number) if !number.is_f64() => {
            let digits = number.to_string();
            let masked = mask(&digits);
            if masked != digits {
                *value = masked.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(item, mask)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                mask_json(&mut field, mask);
                let mut key = mask(&key);
                while fields.contains_key(&key) {
                    key = format!("{key} ({})", fields.len() + 1);
                }
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}
