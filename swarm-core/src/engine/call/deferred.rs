//! Calls that wait while the conversation goes on.
//!
//! The model's own call closes at once, saying that it waits. A copy is listed in its place, as the
//! one call of a notice that joins the history when the call has its result. Decided calls run at
//! the start of a turn, one by one and before any other work, so none can overwrite newer context.

use std::sync::Arc;

use super::{CONTEXT_HAS_CHANGED, CallResult, CallState, Listing, OpenCall, OpenReply};
use crate::engine::command::{QueuedMessage, Recipient};
use crate::engine::state::Work;
use crate::engine::turn::TurnState;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Place, State, ToolId};
use crate::graph::Callee;
use crate::history::{APPLICATION, Call, CallStatus, Message, Role};
use crate::tools::Arguments;

/// How many may wait in one conversation. A store rewrites them with every commit.
const MAX_DEFERRED: usize = 32;

const WAITS_FOR_APPROVAL: &str = "Not done yet: it waits for a person's approval. Tell the user \
    so, and do not call it again. You will be told the outcome.";
const WAITS_FOR_ANSWER: &str = "Not done yet: it waits for an answer. Tell the user so, and do not \
    call it again. You will be told the outcome.";
const STAYS_STOPPED: &str = "Your last turn was stopped on purpose, so do not carry it on. Only \
    tell the user how the call that waited has ended.";

impl OpenReply {
    /// Whether it is the notice that holds a deferred call.
    pub fn is_deferred(&self) -> bool {
        self.message().role == Role::Notice
    }

    fn is_decided(&self) -> bool {
        Listing::of(None, self, 0).is_some_and(|it| it.verdict().is_some())
    }

    /// Whether it is undecided, and the context that its tool reads has changed since it was
    /// listed.
    fn has_lapsed(&self) -> bool {
        Listing::of(None, self, 0).is_some_and(|it| it.verdict().is_none() && it.state.stale)
    }
}

impl State {
    /// The deferred calls whose outcome is not in the history yet, decided or not. Each is the one
    /// call of a notice, which joins the history with that outcome.
    pub fn deferred(&self) -> impl Iterator<Item = &Message> {
        let finished = self.head.queued.iter().filter(|queued| queued.is_outcome());
        let finished = finished.map(|queued| &*queued.message);
        finished.chain(self.head.deferred.iter().map(OpenReply::message))
    }

    /// Forgets those that a rewind has taken out of the history, unless a person has decided.
    pub(in crate::engine) fn withdraw_deferred(&mut self) {
        let stays = |call: &Call| {
            call.has_decision() || self.history.calls().rev().any(|made| made.id == call.id)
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
        let is_repeat = waiting.iter().any(|notice| {
            notice.iter().any(|(other, state)| {
                matches!(state, CallState::Tool(state) if state.arguments == arguments)
                    && self.identify(&notice.message().author, &other.name)
                        == self.identify(author, &record.name)
            })
        });
        let result = if is_repeat {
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

    /// Agents can share a tool, and two different tools can share a name.
    fn identify(&self, agent: &str, tool: &str) -> Option<impl PartialEq> {
        let (graph, agent) = (&self.program.graph, self.program.agent_named(agent)?);
        let tool = graph.members[agent].agent.tools.iter().find(|it| it.name == tool)?;
        let swarm = graph.subswarm(Callee::Agent(agent)).map(|swarm| &*swarm.name);
        Some((swarm, &*tool.name, &*tool.description))
    }

    /// Opens a turn for the decided calls, unless one is unfinished and can take them in. A turn
    /// that was stopped before the decision is closed, since whoever decided did not ask for it.
    pub(in crate::engine) fn begin_proceeding(&mut self) -> Result<(), Error> {
        if !self.state.is_open() {
            return Err(ErrorKind::NothingOpen.into());
        }
        if !self.state.has_unfinished_turn() {
            let turn = TurnState::starting_at(self.state.cursor());
            self.state.head.turn = TurnState { has_no_opening: true, ..turn };
        } else if self.state.head.turn.decided_since_stop
            && self.is_turn
            && self.program.graph.start.is_some()
        {
            let notice = self.new_message(Role::Notice, APPLICATION, STAYS_STOPPED.into());
            self.enqueue(notice, Recipient::ActiveAgent);
        }
        Ok(())
    }

    /// Gives each decided call its result. Only a turn does this, as an agent must tell the user.
    pub(in crate::engine) fn run_decided_deferred(&mut self) -> Result<(), Blocked> {
        self.advance_deferred(OpenReply::is_decided, Self::advance_deferred_call)
    }

    /// Lists again each call whose context has changed, or refuses it if its `requires` or its
    /// `check` no longer holds. This can take an effect, so no other may be in flight.
    pub(in crate::engine) fn judge_lapsed_deferred(&mut self) -> Result<(), Blocked> {
        self.advance_deferred(OpenReply::has_lapsed, Self::advance_deferred_call)
    }

    /// Ends the listings that lapsed after the run's last request, so that none can be decided.
    pub(in crate::engine) fn renew_lapsed_deferred(&mut self) {
        _ = self.advance_deferred(OpenReply::has_lapsed, |engine, call| {
            engine.start_listing(call, Some(CONTEXT_HAS_CHANGED));
            Ok(())
        });
    }

    fn advance_deferred(
        &mut self,
        is_due: impl Fn(&OpenReply) -> bool,
        advance: fn(&mut Self, &mut OpenCall<'_>) -> Result<(), Blocked>,
    ) -> Result<(), Blocked> {
        let mut index = 0;
        while index < self.state.head.deferred.len() {
            if !is_due(&self.state.head.deferred[index]) {
                index += 1;
                continue;
            }
            let mut notice = self.state.head.deferred.remove(index);
            let path = notice.path_outside_flows();
            let call = &mut notice.open_call(Place::outside_flows(&path), 0);
            let progress = advance(self, call);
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
        match self.program.tool_at(call.place.path, &call.record().name) {
            Some(tool) => self.advance_tool(tool, call).map(drop),
            None => {
                self.skip_call(call, call.declined().unwrap_or_else(CallResult::unavailable));
                Ok(())
            }
        }
    }

    /// Closes them all without running any, in a copy whose source still has them.
    pub(in crate::engine) fn disown_deferred(&mut self) {
        for mut notice in std::mem::take(&mut self.state.head.deferred) {
            let path = notice.path_outside_flows();
            let text =
                "Not run here: it belongs to the conversation that this one was copied from.";
            let call = &mut notice.open_call(Place::outside_flows(&path), 0);
            self.skip_call(call, CallResult::not_run(text));
            self.push_input(Arc::new(Message { time: self.now, ..notice.into_message() }));
        }
    }

    /// Adds the notice to the history, and sees to it that an agent reads it. A flow that is run
    /// directly has its own result to give, so then the agent reads it in the next turn.
    fn announce_outcome(&mut self, notice: OpenReply) {
        let notice = Arc::new(Message { time: self.now, ..notice.into_message() });
        let is_same = |made: &Call| notice.calls.iter().any(|call| call.id == made.id);
        if self.state.open_reply().is_some_and(|reply| reply.calls.iter().any(is_same)) {
            // The reply that says "it waits" is still open. The outcome must come after that reply
            // in the history, or the model would take "it waits" for the latest news.
            let (came, queue) = (self.state.cursor(), &mut self.state.head.queued);
            let place = queue.iter().take_while(|queued| queued.is_outcome()).count();
            let recipient = Recipient::RunningTurn;
            queue.insert(place, QueuedMessage { message: notice, recipient, came });
        } else {
            self.push_input(notice);
        }
        // The steps of a paused stage must not go on reading what the tool has changed.
        self.state.head.renew_snapshots();
        if self.program.graph.start.is_some() {
            if !self.state.has_unfinished_turn() {
                self.state.head.work = Some(Work::new_chat());
            }
            let head = &mut self.state.head;
            head.turn.has_unread_outcome = !matches!(head.work, Some(Work::Flow(_)));
        }
    }
}
