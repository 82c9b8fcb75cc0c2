//! Changing a conversation's past: rewinding it, forking it, and importing one.

mod import;
mod remainder;
mod rewind;
mod routing;

pub(super) use routing::Routing;

use super::{Blocked, Engine, Error};
use crate::history::{Message, MessageId, Timestamp, UserMessage};

/// A command that changes the history. Each is done at once, and needs no effect.
#[derive(Clone)]
pub(crate) enum Edit {
    /// Takes back the answer to the last message, and opens that message's turn again.
    Regenerate,
    /// Takes back this message of the user's, and the words that followed it.
    Rewind(MessageId),
    /// Rewinds to this message, and sends another in its place.
    Replace(MessageId, UserMessage),
    Import(Vec<Message>),
}

impl Engine<'_> {
    pub(super) fn begin_edit(&mut self, edit: Edit) -> Result<(), Error> {
        let before = self.state.checkpoint();
        self.apply_edit(edit).inspect_err(|_| self.state.roll_back(before))
    }

    fn apply_edit(&mut self, edit: Edit) -> Result<(), Error> {
        if !matches!(edit, Edit::Import(_)) {
            self.close_at_once()?;
        }
        match edit {
            Edit::Regenerate => self.regenerate()?,
            Edit::Rewind(id) => self.rewind(id)?,
            Edit::Replace(id, message) => self.replace(id, message)?,
            Edit::Import(messages) => self.import(messages)?,
        }
        self.state.fit_untrusted(self.program).map_err(Error::input)
    }

    /// Makes the state, which is a copy, into a conversation of its own. Its open turn is closed,
    /// since call keys and pending calls belong to open work alone.
    pub(crate) fn fork(&mut self, now: Timestamp) -> Result<(), Error> {
        self.now = now;
        // No decision on a listing may let a call run in the copy too.
        self.state.head.edit_listings(|call| {
            if let Some(state) = call.tool_state_mut() {
                state.pending_id = None;
            }
        });
        self.close_at_once()?;
        self.disown_deferred();
        self.state.forget_store();
        self.state.head.inherited = self.state.history.messages().len();
        Ok(())
    }

    /// Closes the open work as a new message would, unless that takes a tool or a hook.
    fn close_at_once(&mut self) -> Result<(), Error> {
        while self.state.has_unfinished_turn() {
            match self.with_work(Self::close_work) {
                Ok(_) => self.start_queued(),
                Err(Blocked::Failed(error)) => return Err(error),
                Err(_) => {
                    return Err(Error::input(
                        "an approved call or a tool's jump is yet to be carried out; \
                         decide any pending calls and call `proceed` first",
                    ));
                }
            }
        }
        // A limit that the closed turn has reached does not concern what follows.
        self.failure = None;
        Ok(())
    }
}
