//! The calls of one reply: their order, and the one result that each gets.

use serde_json::Value;

use super::open_reply::{OpenCall, OpenReply, Stage};
use super::{Blocked, Blocking, Engine, EventKind, Offer, Place, ToolId};
use crate::graph::Target;
use crate::history::{CallKind, CallStatus, Message};
use crate::tools::{ArgumentError, Arguments, Jump, ToolError, parse_arguments};

/// How a call ended, and what the model reads of it.
pub(super) struct Closing<Text>(pub CallStatus, pub Text);

pub(super) const UNAVAILABLE: Closing<&str> =
    Closing(CallStatus::Refused, "Refused: this is not available now.");
pub(super) const NOT_RUN: Closing<&str> =
    Closing(CallStatus::NotRun, "Not run: the conversation moved on.");
pub(super) const INTERRUPTED: Closing<&str> =
    Closing(CallStatus::Interrupted, "Interrupted: the outcome is unknown.");

pub(super) fn invalid(error: &ArgumentError) -> Closing<String> {
    Closing(CallStatus::Invalid, format!("Invalid arguments: {error}"))
}

impl Engine<'_> {
    /// Reads each call's arguments, leaving only valid JSON objects in the message.
    pub(super) fn open(&mut self, place: Place<'_>, message: Message) -> Box<OpenReply> {
        let stages = vec![Stage::Done; message.calls.len()];
        let mut reply = Box::new(OpenReply { message, stages });
        for index in 0..reply.stages.len() {
            let call = &mut reply.call(place, index);
            let agent = self.program.agent_named(place.path.name());
            let kind = agent.map(|agent| match self.resolve(agent, call) {
                Some(Offer::Handoff(edge)) => {
                    match self.program.graph.members[agent].handoffs[edge].to {
                        Target::Agent(_) => CallKind::Handoff,
                        Target::Flow(..) => CallKind::Flow,
                    }
                }
                Some(Offer::FinalAnswer) => CallKind::Answer,
                Some(Offer::Tool(_)) | None => CallKind::Tool,
            });
            let record = call.record();
            record.kind = kind.unwrap_or_default();
            let parsed = parse_arguments(&record.arguments);
            match &parsed {
                Ok(_) if is_one_object(&record.arguments) => {}
                Ok(arguments) => record.arguments = Value::from(arguments.clone()).to_string(),
                Err(_) => {
                    let malformed = std::mem::replace(&mut record.arguments, "{}".into());
                    record.malformed_arguments = Some(malformed);
                }
            }
            self.emit(place.path, || EventKind::call(record));
            match parsed {
                Ok(arguments) => *call.stage() = Stage::Queued(Arguments(arguments)),
                Err(error) => self.close(call, invalid(&error)),
            }
        }
        reply
    }

    /// Rules 1 and 2: gives every call its result, but for handoffs, which wait for the rest.
    pub(super) fn run_calls(
        &mut self,
        place: Place<'_>,
        agent: usize,
        reply: &mut OpenReply,
    ) -> Blocking<()> {
        let tools = &self.program.graph.members[agent].agent.tools;
        let (mut overlapping, mut ended) = (false, false);
        for index in 0..reply.stages.len() {
            let call = &mut reply.call(place, index);
            if !call.stage().is_finished() {
                let offer = self.resolve(agent, call);
                let concurrent = matches!(offer, Some(Offer::Tool(tool)) if tools[tool].concurrent);
                if overlapping && !concurrent {
                    return Err(Blocked);
                }
                if ended && !matches!(call.stage(), Stage::Started { .. }) {
                    self.close(
                        call,
                        Closing(CallStatus::NotRun, "Not run: the conversation ended."),
                    );
                } else if let Err(Blocked) = self.advance_call(agent, offer, call) {
                    match call.stage() {
                        Stage::Held => return self.hold_later_calls(place, agent, reply, index),
                        // Even in a halted run, the calls beside this one may have news to file.
                        _ if concurrent => overlapping = true,
                        _ => return Err(Blocked),
                    }
                }
            }
            ended |= matches!(call.stage(), Stage::Jumped(Jump::End));
        }
        if overlapping { Err(Blocked) } else { Ok(()) }
    }

    /// What the call names, among all that the agent could ever call from its place.
    pub(super) fn resolve(&self, agent: usize, call: &OpenCall<'_>) -> Option<Offer> {
        let name = call.name();
        self.repertoire(call.place, agent).find(|it| self.program.offer_name(agent, *it) == name)
    }

    fn advance_call(
        &mut self,
        agent: usize,
        offer: Option<Offer>,
        call: &mut OpenCall<'_>,
    ) -> Blocking<()> {
        match offer {
            Some(Offer::Tool(index)) => {
                self.advance_tool(ToolId::OfAgent { agent, index }, call).map(drop)
            }
            Some(Offer::Handoff(edge)) => {
                let edge = &self.program.graph.members[agent].handoffs[edge];
                let Target::Flow(flow, carry) = edge.to else { return Ok(()) };
                if self.may_start_nested_chat(agent, edge, call)? {
                    self.start_nested_chat(flow, carry, call);
                }
                self.advance_nested_chat(call)
            }
            Some(Offer::FinalAnswer) => self.take_answer(agent, call),
            None => self.refuse_unknown(agent, call),
        }
    }

    fn take_answer(&mut self, agent: usize, call: &mut OpenCall<'_>) -> Blocking<()> {
        let output = self.program.code.agents[agent].output.as_ref();
        match output.filter(|_| call.reply.answer().is_none()) {
            None => self
                .close(call, Closing(CallStatus::NotRun, "Not used: you have already answered.")),
            Some(_) if !self.may_speak(call.place, agent)? => self.close(call, UNAVAILABLE),
            Some(output) => match output.decode_answer(call.given().unwrap_or_default()) {
                Ok(answer) => {
                    self.close(call, Closing(CallStatus::Ok, "Answer accepted."));
                    *call.stage() = Stage::Answered(answer);
                }
                Err(error) => self.close(call, invalid(&error)),
            },
        }
        Ok(())
    }

    fn refuse_unknown(&mut self, agent: usize, call: &mut OpenCall<'_>) -> Blocking<()> {
        // The swarm lost this tool between saving and resuming.
        if let Stage::Started { .. } | Stage::Nested(_) = call.stage() {
            self.close(call, INTERRUPTED);
            return Ok(());
        }
        let offers = self.offers(call.place, agent)?;
        let names: Vec<&str> =
            offers.iter().map(|offer| self.program.offer_name(agent, *offer)).collect();
        let choices = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let result =
            format!("Refused: you have no tool `{:.64}`. Your tools: {choices}.", call.name());
        self.close(call, Closing(CallStatus::Refused, result));
        Ok(())
    }

    /// Gives a call its result.
    pub(super) fn close(&mut self, call: &mut OpenCall<'_>, closing: Closing<impl Into<String>>) {
        self.close_with_error(call, Closing(closing.0, closing.1.into()), None);
    }

    /// The same, with an error that the application sees and the model does not.
    pub(super) fn close_with_error(
        &mut self,
        call: &mut OpenCall<'_>,
        Closing(status, result): Closing<String>,
        error: Option<ToolError>,
    ) {
        if let Stage::Held = std::mem::replace(call.stage(), Stage::Done) {
            self.take_approval(call);
        }
        let (path, record, most) = (call.place.path, call.record(), self.policy.result_bytes);
        (record.status, record.result) = match result.len() {
            bytes if bytes > most && record.started.is_some() => (
                CallStatus::TooLarge,
                format!("It ran, but its result of {bytes} bytes is over the limit of {most}."),
            ),
            _ => (status, result),
        };
        record.finished = Some(self.now);
        self.emit(path, || EventKind::Result { call: Box::new(record.clone()), error });
    }
}

/// Whether text that `parse_arguments` accepted can be sent back to a provider as it is.
fn is_one_object(text: &str) -> bool {
    text.starts_with('{') && text.ends_with('}')
}
