//! Calls that wait while the conversation goes on.
//!
//! The model's own call closes at once, saying that it waits. A copy is listed in its place, as the
//! one call of a notice that joins the history when the call has its result. Decided calls run at
//! the start of a turn, one by one and before any other work, so none can overwrite newer context.

use std::sync::Arc;

use super::{CONTEXT_HAS_CHANGED, CallResult, CallState, OpenCall, OpenReply, ToolState};
use crate::engine::chat::ChatState;
use crate::engine::state::Work;
use crate::engine::turn::TurnState;
use crate::engine::{Blocked, Engine, Place, State, StepPath, ToolId};
use crate::history::{Call, CallStatus, Message, Role, Verdict};
use crate::tools::Arguments;

/// How many may wait in one conversation. A store rewrites them with every commit.
const MAX_DEFERRED: usize = 32;

const WAITS_FOR_APPROVAL: &str = "Not done yet: it waits for a person's approval. Tell the user \
    so, and do not call it again. You will be told the outcome.";
const WAITS_FOR_ANSWER: &str = "Not done yet: it waits for an answer. Tell the user so, and do not \
    call it again. You will be told the outcome.";

impl OpenReply {
    /// Whether it is the notice that holds a deferred call.
    pub fn is_deferred(&self) -> bool {
        self.message().role == Role::Notice
    }

    fn is_decided(&self) -> bool {
        self.iter().any(|(call, state)| state.is_decided(call))
    }
}

impl State {
    /// The deferred calls that have no outcome yet, decided or not, oldest first. Each is the one
    /// call of a notice, which joins the history with the outcome.
    pub fn deferred(&self) -> impl Iterator<Item = &Message> {
        self.head.deferred.iter().map(OpenReply::message)
    }

    /// Forgets those that a rewind has taken out of the history, unless a person has decided.
    pub(in crate::engine) fn withdraw_deferred(&mut self) {
        let stays = |call: &Call| {
            call.decisions.iter().any(|it| !matches!(it.verdict, Verdict::Lapsed(_)))
                || self.history.calls().rev().any(|made| made.id == call.id)
        };
        self.head.deferred.retain(|notice| notice.message().calls.iter().any(stays));
    }

    /// Whether a deferred call has its decision, and waits only for a turn.
    pub(in crate::engine) fn has_decided_deferred(&self) -> bool {
        self.head.deferred.iter().any(OpenReply::is_decided)
    }
}

impl Engine<'_> {
    /// A flow needs the result, so in a flow the call pauses like any other.
    pub(super) fn defers(&self, tool: ToolId, call: &OpenCall<'_>) -> bool {
        self.program.tool(tool).0.deferred && call.place.step.is_none() && !call.state().is_listed()
    }

    pub(super) fn defer(
        &mut self,
        tool: ToolId,
        call: &mut OpenCall<'_>,
        arguments: Arc<Arguments>,
    ) {
        let (author, record) = (&call.reply.message().author, call.record());
        let waiting = &self.state.head.deferred;
        let is_twin = waiting.iter().flat_map(OpenReply::iter).any(|(other, state)| {
            other.name == record.name
                && matches!(state, CallState::Tool(state) if state.arguments == arguments)
        });
        let result = if is_twin {
            CallResult::not_run("Not run: the same call is already waiting. Do not repeat it.")
        } else if waiting.len() >= MAX_DEFERRED {
            let text = format!("Refused: {MAX_DEFERRED} calls are waiting already.");
            CallResult::new(CallStatus::Refused, text)
        } else {
            let mut notice = self.new_message(Role::Notice, author, String::new());
            notice.calls.push(record.clone());
            let mut notice = OpenReply::new(notice, Vec::new());
            self.list(tool, &mut notice.open_call(call.place, 0), arguments, None);
            self.state.head.deferred.push(*notice);
            let is_external = self.program.tool(tool).0.external;
            let text = if is_external { WAITS_FOR_ANSWER } else { WAITS_FOR_APPROVAL };
            CallResult::new(CallStatus::Deferred, text)
        };
        self.finish_call(call, result);
    }

    /// Opens a turn for the decided calls, unless one is unfinished and can take them in.
    pub(in crate::engine) fn begin_proceeding(&mut self) {
        if !self.state.has_unfinished_turn() {
            let turn = TurnState::starting_at(self.state.cursor());
            self.state.head.turn = TurnState { has_no_opening: true, ..turn };
        }
    }

    /// Gives each decided call its result, and renews each listing whose context has changed.
    pub(in crate::engine) fn advance_deferred(&mut self) -> Result<(), Blocked> {
        let mut index = 0;
        while index < self.state.head.deferred.len() {
            let mut notice = self.state.head.deferred.remove(index);
            let path = StepPath::root(notice.message().author.clone());
            let call = &mut notice.open_call(Place::outside_flows(&path), 0);
            let progress = self.advance_deferred_call(call);
            if call.state().is_finished() {
                self.announce_outcome(notice);
                continue;
            }
            self.state.head.deferred.insert(index, notice);
            match progress {
                Ok(()) | Err(Blocked::OnPerson) => index += 1,
                Err(blocked) => return Err(blocked),
            }
        }
        Ok(())
    }

    fn advance_deferred_call(&mut self, call: &mut OpenCall<'_>) -> Result<(), Blocked> {
        if !call.state().is_decided(call.record()) {
            if matches!(call.state(), CallState::Tool(ToolState { stale: true, .. })) {
                self.renew_listing(call, CONTEXT_HAS_CHANGED);
            }
            return Ok(());
        }
        if !self.is_turn {
            // No agent will speak, so the user would never hear of the outcome.
            return Ok(());
        }
        match self.program.tool_at(call.place.path, &call.record().name) {
            Some(tool) => self.advance_tool(tool, call).map(drop),
            None => {
                let result = call.state().declined(call.record());
                self.skip_call(call, result.unwrap_or_else(CallResult::unavailable));
                Ok(())
            }
        }
    }

    /// Closes them all without running any, in a copy whose source still has them.
    pub(in crate::engine) fn disown_deferred(&mut self) {
        for mut notice in std::mem::take(&mut self.state.head.deferred) {
            let path = StepPath::root(notice.message().author.clone());
            let text =
                "Not run here: it belongs to the conversation that this one was copied from.";
            let call = &mut notice.open_call(Place::outside_flows(&path), 0);
            self.skip_call(call, CallResult::not_run(text));
            self.push_input(Arc::new(Message { time: self.now, ..notice.into_message() }));
        }
    }

    /// Adds the notice to the history, and has the active agent speak if no other work follows.
    fn announce_outcome(&mut self, notice: OpenReply) {
        self.push_input(Arc::new(Message { time: self.now, ..notice.into_message() }));
        // The steps of a paused stage must not go on reading what the tool has changed.
        self.state.head.renew_snapshots();
        if !self.state.has_unfinished_turn() && self.program.graph.start.is_some() {
            self.state.head.work = Some(Work::Chat(ChatState::default()));
        }
    }
}
