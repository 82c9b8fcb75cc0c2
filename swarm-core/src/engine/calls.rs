//! The calls of one reply: their order, and the one result that each gets.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::flow::Job;
use super::reply::{Attempts, exhausted};
use super::{
    Blocked, Blocking, Engine, ErrorKind, EventKind, Offer, Place, Program, Ticket, ToolId,
};
use crate::graph::{FINAL_ANSWER_TOOL, Target};
use crate::history::{CallStatus, Message};
use crate::tools::{ArgumentError, Arguments, Jump, ToolError, parse_arguments};

pub(super) const UNAVAILABLE: &str = "Refused: this is not available now.";
pub(super) const NOT_RUN: &str = "Not run: the conversation moved on.";
pub(super) const INTERRUPTED: &str = "Interrupted: the outcome is unknown.";

/// A reply whose calls do not all have a result yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(super) struct OpenReply {
    pub message: Message,
    /// One for each call.
    pub stages: Vec<Stage>,
}

#[derive(Deserialize)]
struct Unchecked {
    message: Message,
    stages: Vec<Stage>,
}

impl TryFrom<Unchecked> for OpenReply {
    type Error = &'static str;

    fn try_from(Unchecked { message, stages }: Unchecked) -> Result<Self, Self::Error> {
        let matched = stages.len() == message.calls.len();
        matched.then_some(Self { message, stages }).ok_or("a reply needs one stage for each call")
    }
}

/// How far a call has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Queued(Arguments),
    /// It has an entry among the approvals.
    Held,
    /// Decoded, and approved if it had to be.
    Cleared(Arc<Arguments>),
    Started {
        arguments: Arc<Arguments>,
        attempt: u32,
        #[serde(skip)]
        ticket: Ticket,
    },
    Nested(Box<Job>),
    Jumped(Jump),
    /// It gave the agent's typed answer.
    Answered(Value),
    Done,
}

impl Stage {
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Jumped(_) | Self::Answered(_) | Self::Done)
    }
}

impl OpenReply {
    /// The arguments of a call that is still queued, as the model gave them.
    pub fn given(&self, index: usize) -> Map<String, Value> {
        match &self.stages[index] {
            Stage::Queued(arguments) => arguments.0.clone(),
            _ => Map::new(),
        }
    }

    pub fn answer(&self) -> Option<&Value> {
        self.stages
            .iter()
            .find_map(|stage| if let Stage::Answered(value) = stage { Some(value) } else { None })
    }

    /// Counts an invalid typed answer against the retries, and gives the error once they run out.
    pub fn bad_answer(&self, attempts: &mut Attempts) -> Option<ErrorKind> {
        let calls = &self.message.calls;
        let bad = calls
            .iter()
            .rfind(|call| call.name == FINAL_ANSWER_TOOL && call.status == CallStatus::Invalid)?;
        (self.answer().is_none() && exhausted(&mut attempts.bad_answers)).then(|| {
            ErrorKind::InvalidOutput {
                agent: self.message.author.clone(),
                reason: bad.result.clone(),
            }
        })
    }

    /// Moves the finished message out. The caller drops the rest.
    pub fn finish(&mut self) -> Message {
        let empty = Message::new(self.message.role, "", "");
        self.stages.clear();
        std::mem::replace(&mut self.message, empty)
    }
}

impl Program {
    pub(crate) fn offer_name(&self, agent: usize, offer: Offer) -> &str {
        let member = &self.graph.members[agent];
        match offer {
            Offer::Tool(index) => &member.agent.tools[index].name,
            Offer::Handoff(index) => match member.handoffs[index].to {
                Target::Agent(to) => &self.graph.members[to].agent.handoff_name,
                Target::Flow(to, _) => &self.graph.flows[to].tool_name,
            },
            Offer::FinalAnswer => FINAL_ANSWER_TOOL,
        }
    }
}

impl Engine<'_> {
    /// Reads each call's arguments, leaving only valid JSON objects in the message.
    pub(super) fn open(&mut self, place: Place<'_>, message: Message) -> Box<OpenReply> {
        let mut open =
            Box::new(OpenReply { stages: Vec::with_capacity(message.calls.len()), message });
        for index in 0..open.message.calls.len() {
            let call = &mut open.message.calls[index];
            let parsed = parse_arguments(&call.arguments);
            match &parsed {
                Ok(_) if is_one_object(&call.arguments) => {}
                Ok(arguments) => call.arguments = Value::from(arguments.clone()).to_string(),
                Err(_) => {
                    call.malformed_arguments =
                        Some(std::mem::replace(&mut call.arguments, "{}".into()))
                }
            }
            self.emit(place.path, || EventKind::call(call));
            match parsed {
                Ok(arguments) => open.stages.push(Stage::Queued(Arguments(arguments))),
                Err(error) => {
                    open.stages.push(Stage::Done);
                    self.close_invalid(place, &mut open, index, &error);
                }
            }
        }
        open
    }

    /// Rules 1 and 2: gives every call its result, but for handoffs, which wait for the rest.
    pub(super) fn run_calls(
        &mut self,
        place: Place<'_>,
        agent: usize,
        open: &mut OpenReply,
    ) -> Blocking<()> {
        let member = &self.program.graph.members[agent];
        let (mut overlapping, mut ended) = (false, false);
        for index in 0..open.stages.len() {
            if !open.stages[index].is_finished() {
                let offer = self.resolve(place, agent, &open.message.calls[index].name);
                let concurrent =
                    matches!(offer, Some(Offer::Tool(tool)) if member.agent.tools[tool].concurrent);
                if overlapping && !concurrent {
                    return Err(Blocked);
                }
                let progress = if ended && !matches!(open.stages[index], Stage::Started { .. }) {
                    self.close(
                        place,
                        open,
                        index,
                        CallStatus::NotRun,
                        "Not run: the conversation ended.",
                    );
                    Ok(())
                } else {
                    self.advance_call(place, agent, offer, open, index)
                };
                match (progress, &open.stages[index]) {
                    (Ok(()), _) => {}
                    (Err(Blocked), Stage::Held) => {
                        return self.hold_later_calls(place, agent, open, index);
                    }
                    // Even in a halted run, the calls beside this one may have news to file.
                    (Err(Blocked), _) if concurrent => overlapping = true,
                    (Err(Blocked), _) => return Err(Blocked),
                }
            }
            ended |= matches!(open.stages[index], Stage::Jumped(Jump::End));
        }
        if overlapping { Err(Blocked) } else { Ok(()) }
    }

    pub(super) fn resolve(&self, place: Place<'_>, agent: usize, name: &str) -> Option<Offer> {
        self.repertoire(place, agent).find(|offer| self.program.offer_name(agent, *offer) == name)
    }

    fn advance_call(
        &mut self,
        place: Place<'_>,
        agent: usize,
        offer: Option<Offer>,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        match offer {
            Some(Offer::Tool(tool)) => self
                .advance_tool(place, ToolId::OfAgent { agent, index: tool }, open, index)
                .map(drop),
            Some(Offer::Handoff(edge)) => {
                let edge = &self.program.graph.members[agent].handoffs[edge];
                match edge.to {
                    Target::Agent(_) => Ok(()),
                    Target::Flow(flow, carry) => {
                        if let Stage::Queued(_) = open.stages[index] {
                            self.start_nested_chat(place, agent, edge, (flow, carry), open, index)?;
                        }
                        self.advance_nested_chat(place, open, index)
                    }
                }
            }
            Some(Offer::FinalAnswer) => self.take_answer(place, agent, open, index),
            None => self.refuse_unknown(place, agent, open, index),
        }
    }

    fn take_answer(
        &mut self,
        place: Place<'_>,
        agent: usize,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        let output = self.program.code.agents[agent].output.as_ref();
        let Some(output) = output.filter(|_| open.answer().is_none()) else {
            self.close(
                place,
                open,
                index,
                CallStatus::NotRun,
                "Not used: you have already answered.",
            );
            return Ok(());
        };
        if !self.may_speak(place, agent)? {
            self.close(place, open, index, CallStatus::Refused, UNAVAILABLE);
            return Ok(());
        }
        match output.decode_answer(open.given(index)) {
            Ok(answer) => {
                self.close(place, open, index, CallStatus::Ok, "Answer accepted.");
                open.stages[index] = Stage::Answered(answer);
            }
            Err(error) => self.close_invalid(place, open, index, &error),
        }
        Ok(())
    }

    fn refuse_unknown(
        &mut self,
        place: Place<'_>,
        agent: usize,
        open: &mut OpenReply,
        index: usize,
    ) -> Blocking<()> {
        // The swarm lost this tool between saving and resuming.
        if let Stage::Started { .. } | Stage::Nested(_) = open.stages[index] {
            self.close(place, open, index, CallStatus::Interrupted, INTERRUPTED);
            return Ok(());
        }
        let offers = self.offers(place, agent)?;
        let names: Vec<&str> =
            offers.iter().map(|offer| self.program.offer_name(agent, *offer)).collect();
        let choices = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let result = format!(
            "Refused: you have no tool `{:.64}`. Your tools: {choices}.",
            open.message.calls[index].name
        );
        self.close(place, open, index, CallStatus::Refused, result);
        Ok(())
    }

    pub(super) fn close_invalid(
        &mut self,
        place: Place<'_>,
        open: &mut OpenReply,
        index: usize,
        error: &ArgumentError,
    ) {
        self.close(place, open, index, CallStatus::Invalid, format!("Invalid arguments: {error}"));
    }

    pub(super) fn close(
        &mut self,
        place: Place<'_>,
        open: &mut OpenReply,
        index: usize,
        status: CallStatus,
        result: impl Into<String>,
    ) {
        self.close_with_error(place, open, index, (status, result.into()), None);
    }

    /// Gives a call its result. `error` is for the application, and the model does not see it.
    pub(super) fn close_with_error(
        &mut self,
        place: Place<'_>,
        open: &mut OpenReply,
        index: usize,
        (status, result): (CallStatus, String),
        error: Option<ToolError>,
    ) {
        if let Stage::Held = open.stages[index] {
            self.take_approval(open, index);
        }
        let (call, most) = (&mut open.message.calls[index], self.policy.result_bytes);
        (call.status, call.result) = match result.len() {
            bytes if bytes > most && call.started.is_some() => (
                CallStatus::TooLarge,
                format!("It ran, but its result of {bytes} bytes is over the limit of {most}."),
            ),
            _ => (status, result),
        };
        call.finished = Some(self.now);
        open.stages[index] = Stage::Done;
        self.emit(place.path, || EventKind::Result { call: Box::new(call.clone()), error });
    }
}

/// Whether text that `parse_arguments` accepted can be sent back to a provider as it is.
fn is_one_object(text: &str) -> bool {
    text.starts_with('{') && text.ends_with('}')
}
