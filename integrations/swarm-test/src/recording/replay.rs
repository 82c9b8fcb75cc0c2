//! A model that answers from a recording.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::de::IgnoredAny;
use serde_json::Value;
use similar::TextDiff;
use swarm_core::models::{Delta, ModelError, ModelErrorKind, Reply, Request};
use swarm_core::{Model, Provider};

use super::file::{Answer, Exchange, File, VERSION};
use super::request::RecordedRequest;
use super::secrets::{Secrets, map_strings};
use crate::support::lock;
use crate::terminal::{many_lines, one_line};

/// A model that gives the replies which a [`Recorder`](super::Recorder) wrote. It has no live
/// model, so it cannot ask one.
///
/// Each request must be one that was recorded, in any order. Any other gets an error that shows
/// the difference. That, or a reply left over, fails [`finish`](Self::finish). If nobody calls
/// `finish`, dropping the last handle makes the same check.
#[derive(Clone)]
pub struct Replay(Arc<Mutex<Tape>>);

struct Tape {
    path: PathBuf,
    secrets: Secrets,
    /// As in the file, so that a secret which is named later can be filled in.
    written: Vec<Value>,
    requests: Vec<RecordedRequest>,
    /// `None` once given.
    answers: Vec<Option<Answer>>,
    first_mismatch: Option<String>,
    checked: bool,
}

/// Why a recording cannot be replayed, or was not replayed exactly.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The file is missing or cannot be read.
    #[error("cannot read the recording {}: {source}; make it with `Recorder`", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The file is no recording that this build can read.
    #[error("the recording {} is damaged: {reason}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        reason: String,
    },
    /// The run made other requests than the recorded ones.
    #[error("{0}")]
    Mismatch(String),
}

// `main` and `unwrap` print this form, and a difference needs its lines.
crate::impl_debug!(ReplayError as Display);

impl Replay {
    /// Reads and checks a recording.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let path = path.as_ref().to_owned();
        let text = match std::fs::read_to_string(&path) {
            Ok(text) => text,
            Err(source) => return Err(ReplayError::Unreadable { path, source }),
        };
        let damaged = |reason| ReplayError::Damaged { path: path.clone(), reason };
        let mut tape = Tape {
            written: parse(text.trim_start_matches('\u{feff}')).map_err(damaged)?,
            path: path.clone(),
            secrets: Secrets::from_environment(),
            requests: Vec::new(),
            answers: Vec::new(),
            first_mismatch: None,
            // A tape that fails to load is dropped, and must not panic then.
            checked: true,
        };
        tape.load().map_err(damaged)?;
        tape.checked = false;
        Ok(Self(Arc::new(Mutex::new(tape))))
    }

    /// Reads `value` wherever the recording has `[secret NAME]`, and starts it from the beginning.
    /// The value may be a stand-in for the recorded one.
    #[must_use]
    pub fn secret(self, name: &str, value: &str) -> Self {
        let mut tape = self.tape();
        tape.secrets.add(name, value);
        tape.first_mismatch = tape.load().err();
        drop(tape);
        self
    }

    /// The model to give a swarm.
    pub fn model(&self) -> Model {
        Model::new(self.clone())
    }

    /// Says whether the recording was played exactly, and waives the check on drop.
    pub fn check(&self) -> Result<(), ReplayError> {
        let mut tape = self.tape();
        tape.checked = true;
        tape.mismatch().map_or(Ok(()), |why| Err(ReplayError::Mismatch(why)))
    }

    /// Asserts that the recording was played exactly.
    ///
    /// # Panics
    ///
    /// If a request was not in the recording, or a reply is left over.
    #[track_caller]
    pub fn finish(&self) {
        if let Err(error) = self.check() {
            panic!("{error}");
        }
    }

    fn tape(&self) -> MutexGuard<'_, Tape> {
        lock(&self.0)
    }
}

fn parse(text: &str) -> Result<Vec<Value>, String> {
    let File::<IgnoredAny> { version, .. } =
        serde_json::from_str(text).map_err(|e| e.to_string())?;
    if version != VERSION {
        return Err(format!("it is in format {version}, and this build reads {VERSION}"));
    }
    serde_json::from_str(text).map(|file: File<Value>| file.exchanges).map_err(|e| e.to_string())
}

impl Tape {
    fn load(&mut self) -> Result<(), String> {
        (self.requests, self.answers) = (Vec::new(), Vec::new());
        for (written, number) in self.written.iter().zip(1..) {
            let at = |reason: String| format!("in exchange {number}, {reason}");
            let revealed = map_strings(written.clone(), &|text| self.secrets.reveal(text));
            let exchange: Exchange =
                serde_json::from_value(revealed).map_err(|error| at(error.to_string()))?;
            self.requests.push(exchange.request(&self.requests).map_err(at)?);
            self.answers.push(Some(exchange.reply));
        }
        Ok(())
    }

    fn unplayed(&self) -> impl DoubleEndedIterator<Item = (usize, &RecordedRequest)> {
        self.requests.iter().enumerate().filter(|(at, _)| self.answers[*at].is_some())
    }

    fn play(&mut self, asked: &RecordedRequest) -> Result<Reply, ModelError> {
        let found = self.unplayed().find(|(_, recorded)| recorded.matches(asked)).map(|(at, _)| at);
        if let Some(answer) = found.and_then(|at| self.answers[at].take()) {
            return answer.into_outcome();
        }
        let why = self.difference(asked);
        self.first_mismatch.get_or_insert_with(|| why.clone());
        Err(ModelError::new(ModelErrorKind::Other, why))
    }

    fn difference(&self, asked: &RecordedRequest) -> String {
        let (agent, path) = (&asked.agent, self.path.display());
        let likeness = |(_, recorded): &(usize, &RecordedRequest)| {
            let shared = recorded.messages.iter().zip(&asked.messages).filter(|(a, b)| a == b);
            (recorded.agent == *agent, shared.count(), recorded.instructions == asked.instructions)
        };
        let candidates = self.unplayed().filter(|(_, recorded)| recorded.may_share_run(asked));
        let Some((at, nearest)) = candidates.rev().max_by_key(likeness) else {
            if let Some(run) = &asked.run {
                let run = one_line(run);
                return format!("{path} has no further reply for `{agent}` in the run `{run}`");
            }
            let count = self.requests.len();
            return format!("`{agent}` made a request after the last of the {count} in {path}");
        };
        let [recorded, now] = [nearest, asked].map(|it| many_lines(&it.lines(&self.secrets)));
        format!(
            "the request by `{agent}` differs from exchange {} of {path}; \
             if that is meant, record it again\n{}",
            at + 1,
            TextDiff::from_lines(&recorded, &now).unified_diff().header("recorded", "now")
        )
    }

    fn mismatch(&self) -> Option<String> {
        self.first_mismatch.clone().or_else(|| {
            let (at, RecordedRequest { agent, .. }) = self.unplayed().next()?;
            let (left, path, number) = (self.unplayed().count(), self.path.display(), at + 1);
            Some(format!("{path} has {left} left over; next is exchange {number}, by `{agent}`"))
        })
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        if !self.checked
            && !std::thread::panicking()
            && let Some(why) = self.mismatch()
        {
            panic!("{why}");
        }
    }
}

impl Provider for Replay {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let reply = self.tape().play(&request.into())?;
        reply.text.split_inclusive(' ').for_each(|word| request.emit(Delta::Text(word)));
        Ok(reply)
    }

    fn provider_name(&self) -> &str {
        "replay"
    }

    fn model_name(&self) -> &str {
        "replay"
    }
}

crate::impl_debug!(Replay, |it| { path: it.tape().path });
