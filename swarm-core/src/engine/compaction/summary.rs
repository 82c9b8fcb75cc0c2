//! Having a model summarise the start of the history, in as many pieces as it takes.
//!
//! Each request holds the summary so far and the next piece. Its reply is saved as the new summary,
//! so no piece is paid for twice.

use std::sync::{Arc, LazyLock};

use super::{Cap, SMALLEST_CAP};
use crate::engine::agent::Requests;
use crate::engine::{
    Blocked, Engine, Error, ErrorKind, Event, EventKind, Place, Prompt, Speaker, StepPath, Summary,
};
use crate::history::{Message, MessageId, Role, USER, fair_share};
use crate::models::{ModelError, ModelErrorKind};

/// The name that compaction has in requests and usage.
const SUMMARISER: &str = "(summary)";

static PATH: LazyLock<StepPath> = LazyLock::new(|| StepPath::root(SUMMARISER));

const INSTRUCTIONS: &str = "Summarise this conversation for the agents who will carry it on. Keep \
    every name, id, amount, decision and open question. Leave out pleasantries.";

const HEADING: &str = "[summary of the conversation so far]";
const GAP: &str = "[Some messages could not be summarised, and are left out here]";

/// The messages that one request summarises.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    messages: usize,
    /// Their size, with that of the summary before them.
    size: usize,
}

impl Engine<'_> {
    /// Blocks until the summary covers this many messages. Each request is added to `count`.
    pub(in crate::engine) fn summarise(
        &mut self,
        due: usize,
        count: &mut u64,
    ) -> Result<(), Blocked> {
        let (covered, due) = (self.covered(), due.min(self.state.history.messages().len()));
        if covered >= due {
            return Ok(());
        }
        self.ensure_running()?;
        let compactor = self.compactor();
        // Steps that run side by side share one summary.
        if compactor.in_flight.is_some() {
            return Err(Blocked::OnEffect);
        }
        let end = compactor.most_messages.map_or(due, |most| due.min(covered + most));
        let (piece, mut messages) = self.next_piece(end);
        messages.push(Arc::new(Message::new(Role::User, USER, "Write the summary now.")));
        let (instructions, speaker) = (INSTRUCTIONS.into(), Speaker::Summariser);
        let prompt = Prompt { instructions, sees_history: false, messages, ..Prompt::new(speaker) };
        let mut requests = Requests::default();
        self.request(Place::outside_flows(&PATH), &mut requests, prompt)?;
        self.compactor().in_flight = Some((requests, piece));
        *count += 1;
        Err(Blocked::OnEffect)
    }

    /// The summary so far and as many messages before `end` as fit, or else one that is shortened.
    fn next_piece(&mut self, end: usize) -> (Piece, Vec<Arc<Message>>) {
        let head = &self.state.head;
        let room = head.fit.as_ref().and_then(|fit| fit.piece).unwrap_or(usize::MAX);
        let earlier = head.summary.as_ref().map(|summary| &summary.message);
        let mut used = earlier.map_or(0, |summary| summary.size().min(room / 2));
        let rest = &self.state.history.messages()[self.covered()..end];
        let fits = |message: &&Arc<Message>| {
            used += message.size();
            used <= room
        };
        let count = rest.iter().take_while(fits).count().max(1);
        let mut messages: Vec<_> = earlier.into_iter().chain(&rest[..count]).cloned().collect();

        let bytes = fair_share(messages.iter().map(|message| message.size()), room);
        let mut shortened = Vec::new();
        for message in messages.iter_mut().filter(|message| message.size() > bytes) {
            shortened.push(message.id);
            *message = Arc::new(message.shortened(bytes));
        }
        if !shortened.is_empty() {
            let kind = EventKind::Shortened { messages: shortened, bytes };
            self.emit(|| Event::new(PATH.clone(), kind));
        }
        let size = messages.iter().map(|message| message.size()).sum::<usize>().min(room);
        (Piece { messages: count, size }, messages)
    }

    /// Takes the summariser's reply, if it has come. This is no part of the walk, since the branch
    /// that asked for it may have failed meanwhile.
    pub(in crate::engine) fn receive_summary(&mut self) {
        let Some((mut requests, piece)) = self.compactor.as_ref().and_then(|it| it.in_flight)
        else {
            return;
        };
        let Ok(received) = self.receive_completion(Place::outside_flows(&PATH), &mut requests)
        else {
            return;
        };
        self.compactor().in_flight = None;
        let Some((id, completion)) = received else { return };
        let text = completion.reply.and_then(|reply| match reply.text.trim() {
            "" => {
                Err(ModelError::new(ModelErrorKind::Empty, "the model gave an empty summary")
                    .into())
            }
            text => Ok(format!("{HEADING}\n{text}")),
        });
        match text {
            Ok(text) => {
                self.compactor().most_messages = None;
                self.keep_summary(id, piece, text);
            }
            Err(error) if self.can_get_past(&error, id, piece) => {}
            Err(error) => self.fail(error),
        }
    }

    /// Arranges the next try, after a failure that the same piece would meet again.
    fn can_get_past(&mut self, error: &Error, id: MessageId, piece: Piece) -> bool {
        use ModelErrorKind::{Empty, Length, Refusal, TooLarge};
        let ErrorKind::Model(error) = error.kind() else { return false };
        match error.kind() {
            _ if error.is_overflow() && self.policy.recovers_from_overflow => {
                let smaller = Some(piece.size / 2).filter(|size| *size >= SMALLEST_CAP);
                self.state.head.fit.get_or_insert_default().piece = smaller;
                smaller.is_some()
            }
            // An application that asked for the summary is told. A turn must go on without it.
            Empty | Length | Refusal | TooLarge if self.compaction.is_none() => {
                let most = Some(piece.messages.div_ceil(2));
                self.compactor().most_messages = most;
                if piece.messages == 1 {
                    let earlier = self.state.head.summary.as_ref();
                    let earlier = earlier.map_or(HEADING, |summary| &summary.message.text);
                    let text = format!("{}\n{GAP}", earlier.trim_end_matches(GAP).trim_end());
                    let messages = vec![self.state.history.messages()[self.covered()].id];
                    self.emit(|| {
                        Event::new(PATH.clone(), EventKind::Shortened { messages, bytes: 0 })
                    });
                    self.keep_summary(id, piece, text);
                }
                true
            }
            _ => false,
        }
    }

    fn keep_summary(&mut self, id: MessageId, piece: Piece, text: String) {
        let (covers, position) =
            (self.covered() + piece.messages, self.state.history.messages().len());
        let message = Message { id, time: self.now, ..Message::new(Role::User, SUMMARISER, text) };
        let head = &mut self.state.head;
        head.summary = Some(Summary { covers, position, message: Arc::new(message) });
        if let Some(fit) = &mut head.fit {
            fit.cap.take_if(|Cap { before, .. }| *before <= Some(covers));
            fit.piece.take_if(|_| covers >= self.compaction.unwrap_or(fit.due));
        }
        self.emit(|| Event::new(PATH.clone(), EventKind::Compacted { messages: covers }));
    }
}
