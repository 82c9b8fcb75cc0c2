//! The calls of one reply: their order, and the one result that each gets.

mod admission;
mod approval;
mod decision;
mod deferred;
mod id;
mod lapse;
mod listing;
mod nested_chat;
mod open_reply;
mod pending;
mod result;
mod settle;
mod tool;

use serde_json::Value;

pub(super) use admission::Admission;
use admission::CONTEXT_HAS_CHANGED;
use approval::tool_is_gone;
pub use decision::Decision;
pub(crate) use id::CallIds;
pub use lapse::Lapse;
pub(super) use listing::Listing;
pub(super) use nested_chat::add_result;
pub(super) use open_reply::{CallState, OpenCall, OpenReply, ToolState};
pub use pending::{PendingCall, Preview};
pub(super) use result::CallResult;

use super::{Blocked, Engine, EventKind, Offer, Place, ToolId};
use crate::graph::Target;
use crate::history::{Call, CallKind, CallStatus, Message};
use crate::tools::{Jump, parse_arguments};

impl Engine<'_> {
    /// Gives each call its id and kind, and leaves only valid JSON objects in the message.
    pub(super) fn open_reply(
        &mut self,
        place: Place<'_>,
        agent: usize,
        mut message: Message,
    ) -> Box<OpenReply> {
        self.state.call_ids.assign_in(&mut message, &self.program.graph.members[agent].agent.tools);
        let mut reply = OpenReply::new(message, Vec::new());
        for index in 0..reply.len() {
            let call = &mut reply.open_call(place, index);
            let offer = self.resolve(agent, call);
            let record = call.record_mut();
            record.kind = self.program.offer_kind(agent, offer);
            let parsed = parse_arguments(&record.arguments);
            match &parsed {
                Ok(_) if record.arguments.starts_with('{') && record.arguments.ends_with('}') => {}
                Ok(arguments) => record.arguments = Value::from(arguments.clone()).to_string(),
                Err(_) => {
                    let malformed = std::mem::replace(&mut record.arguments, "{}".into());
                    record.malformed_arguments = Some(malformed);
                }
            }
            self.announce_call(call);
            match (parsed, offer) {
                (Err(error), _) => self.finish_call(call, CallResult::invalid(&error)),
                // Decoding now fixes what the model meant, whichever program runs the call later.
                (Ok(arguments), Some(Offer::Tool(index))) => {
                    let tool = ToolId::OfAgent { agent, index };
                    if let Ok(arguments) = self.program.tool(tool).1.parameters.decode(arguments) {
                        *call.state_mut() = self.queue_tool(tool, arguments);
                    }
                }
                (Ok(_), _) => {}
            }
        }
        reply
    }

    pub(super) fn announce_call(&mut self, call: &OpenCall<'_>) {
        self.emit(|| {
            let Call { id, name, arguments, .. } = call.record().clone();
            call.event(EventKind::Call { id, name, arguments })
        });
    }

    /// Runs tools and nested chats in the reply's order. Adjacent `concurrent` ones overlap.
    pub(super) fn advance_calls(
        &mut self,
        place: Place<'_>,
        agent: usize,
        reply: &mut OpenReply,
    ) -> Result<(), Blocked> {
        let (mut running, mut ended) = (None, false);
        for index in 0..reply.len() {
            let call = &mut reply.open_call(place, index);
            if !call.state().is_finished() {
                let offer = self.resolve(agent, call);
                let concurrent = offer.is_some_and(|it| self.program.is_concurrent(agent, it));
                if running.is_some() && !concurrent {
                    break;
                }
                if ended && !call.state().has_started() {
                    let text = match self.program.graph.is_own(agent) {
                        true => "Not run: the conversation ended.",
                        false => "Not run: an earlier call handed the conversation back.",
                    };
                    self.finish_call(call, CallResult::not_run(text));
                } else if let Err(blocked) = self.advance_call(agent, offer, call) {
                    match self.note_failure(blocked) {
                        Blocked::OnPerson if matches!(offer, Some(Offer::Tool(_))) => {
                            self.list_later_calls(agent, call)?;
                            return Err(running.unwrap_or(Blocked::OnPerson));
                        }
                        // Even in a failed run, the calls beside this one may have results to keep.
                        blocked if concurrent && !call.state().is_being_vetted() => {
                            running = Some(blocked)
                        }
                        blocked => return Err(blocked),
                    }
                }
            }
            ended |= matches!(call.state(), CallState::Jumped(Jump::End));
        }
        running.map_or(Ok(()), Err)
    }

    /// What the call names, among all that the agent could ever call from its place.
    pub(super) fn resolve(&self, agent: usize, call: &OpenCall<'_>) -> Option<Offer> {
        self.program.offer_named(agent, call.place.step.is_some(), &call.record().name)
    }

    fn advance_call(
        &mut self,
        agent: usize,
        offer: Option<Offer>,
        call: &mut OpenCall<'_>,
    ) -> Result<(), Blocked> {
        let kind = self.program.offer_kind(agent, offer);
        if matches!(call.state(), CallState::Flow) && kind != CallKind::Flow {
            // The edge was there when the conversation was saved.
            return self.close_nested_chat(call);
        }
        match offer {
            Some(Offer::Tool(index)) => {
                self.advance_tool(ToolId::OfAgent { agent, index }, call).map(drop)
            }
            Some(Offer::Handoff(edge)) => {
                let edge = &self.program.graph.members[agent].handoffs[edge];
                let Target::Flow(flow, carry) = edge.to else { return Ok(()) };
                if matches!(call.state(), CallState::Queued) {
                    match self.may_follow(call.place, agent, edge)? {
                        true => self.start_nested_chat(flow, carry, call)?,
                        false => self.finish_call(call, CallResult::unavailable()),
                    }
                }
                self.advance_nested_chat(edge.for_user, call)
            }
            Some(Offer::FinalAnswer) => {
                if matches!(call.state(), CallState::Queued) {
                    match self.may_speak(call.place, agent)? {
                        true => *call.state_mut() = CallState::Answering,
                        false => self.finish_call(call, CallResult::unavailable()),
                    }
                }
                Ok(())
            }
            None => self.refuse_unknown(agent, call),
        }
    }

    fn refuse_unknown(&mut self, agent: usize, call: &mut OpenCall<'_>) -> Result<(), Blocked> {
        // It was listed under an earlier version, and its lapse or rejection says more.
        if let Some(result) = call.declined() {
            self.skip_call(call, result);
            return Ok(());
        }
        let offers = self.offers(call.place, agent)?;
        let names: Vec<&str> =
            offers.iter().map(|offer| self.program.offer_name(agent, *offer)).collect();
        let choices = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let name = &call.record().name;
        let text = format!("Refused: you have no tool `{name:.64}`. Your tools: {choices}.");
        self.skip_call(call, CallResult::new(CallStatus::Refused, text));
        Ok(())
    }
}
