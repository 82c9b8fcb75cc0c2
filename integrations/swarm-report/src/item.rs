//! The entries of a timeline, as `timeline.js` reads them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use swarm_core::File;
use swarm_core::history::{Cause, DecisionRecord, Role, Timestamp, Verdict};

use crate::context::Change;
use crate::map::Place;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Item {
    Message {
        #[serde(flatten)]
        at: At,
        role: Role,
        /// What a flow told a step, which no person wrote.
        brief: bool,
        text: String,
        files: Vec<Attachment>,
        tokens: (u64, u64),
    },
    Call {
        #[serde(flatten)]
        at: At,
        id: String,
        name: String,
        arguments: String,
        result: String,
        files: Vec<Attachment>,
        status: Value,
        decisions: Vec<Decision>,
        changes: Vec<Change>,
    },
    Transfer {
        #[serde(flatten)]
        at: At,
        from: String,
        cause: Cause,
        note: Option<String>,
        edge: (Place, Place),
    },
    /// The words that a rewind took back, each under its author.
    Rewind {
        #[serde(flatten)]
        at: At,
        said: Vec<(String, String)>,
    },
    /// What an agent's parameters were given, each under its name.
    Inputs {
        #[serde(flatten)]
        at: At,
        values: Vec<(String, String)>,
        files: Vec<Attachment>,
    },
    /// What a step gave, or why it failed.
    Output {
        #[serde(flatten)]
        at: At,
        text: String,
        files: Vec<Attachment>,
        failed: bool,
    },
    Step {
        #[serde(flatten)]
        at: At,
        title: String,
        path: String,
        status: &'static str,
        edge: Option<(Place, Place)>,
        items: Vec<Item>,
    },
    Parallel {
        items: Vec<Item>,
    },
}

/// An image or a file in a message or a result.
#[derive(Serialize)]
pub struct Attachment {
    /// Its name or else its type, and where it is if it is only a link.
    title: String,
    /// The `data:` URL of an image.
    image: Option<Arc<str>>,
    text: Option<String>,
}

impl Attachment {
    pub fn new(file: &File) -> Self {
        let mut title = file.name.as_ref().unwrap_or(&file.media_type).clone();
        if file.base64().is_none() {
            // The query may sign the link.
            title.extend([" at ", file.url.split('?').next().unwrap_or_default()]);
        }
        let image = file.base64().filter(|_| file.is_image()).map(|_| Arc::clone(&file.url));
        Self { title, image, text: file.text() }
    }
}

/// What became of one listing of a call.
#[derive(Serialize)]
pub struct Decision {
    verdict: &'static str,
    by: Option<String>,
    time: Timestamp,
    /// The edit, the answer or the reason.
    detail: String,
}

impl Decision {
    pub fn new(DecisionRecord { verdict, by, time, .. }: &DecisionRecord) -> Self {
        let detail = match verdict {
            Verdict::Edited(arguments) => Value::from(arguments.clone()).to_string(),
            Verdict::Answered(answer) => answer.to_string(),
            Verdict::Rejected(reason) | Verdict::Lapsed(reason) => reason.clone(),
            _ => String::new(),
        };
        Self { verdict: verdict.as_str(), by: by.clone(), time: *time, detail }
    }
}

/// Who acted, where on the map, and when.
#[derive(Clone, Serialize)]
pub struct At {
    pub who: String,
    pub place: Option<Place>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

impl At {
    pub fn during(&self, start: Option<Timestamp>, end: Option<Timestamp>) -> Self {
        Self { start, end, ..self.clone() }
    }

    pub fn millis(&self) -> u128 {
        self.start.zip(self.end).map_or(0, |(start, end)| end.since(start).as_millis())
    }
}
