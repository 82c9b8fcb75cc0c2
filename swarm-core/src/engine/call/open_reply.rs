//! A reply whose calls do not all have a result yet, and how far each has got.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::engine::flow::RootFlow;
use crate::engine::state::{Rows, Table};
use crate::engine::{EffectId, Event, EventKind, Place, StepPath, Vetting};
use crate::history::{Call, CallKind, Message, Role};
use crate::tools::{Arguments, Jump, parse_arguments};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct OpenReply {
    pub calls: Table<Calls>,
    /// The nested chats that are running. Each names its call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<RootFlow>,
}

/// How far a call has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engine) enum CallState {
    /// Its arguments have not been accepted yet.
    Queued,
    Tool(ToolState),
    /// Its nested chat is running.
    Flow,
    /// It is a typed answer, and waits for the results of the calls beside it.
    Answering,
    Jumped(Jump),
    /// It gave an agent's typed answer, or the output of a tool step.
    Output(Value),
    Done,
}

/// A call of a tool that has valid arguments and no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct ToolState {
    /// As they were decoded when the model gave them, and as an approver is shown them.
    pub arguments: Arc<Arguments>,
    /// The schema that gave them their meaning, if the tool can wait or was defined at run time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Arc<Value>>,
    /// The id under which it was last listed for approval.
    pub pending_id: Option<String>,
    /// The context that its tool reads has changed since it was listed.
    pub stale: bool,
    /// It was listed for an answer, and not for an approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub external: bool,
    /// Untrusted text could have steered it, as of its latest listing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steered: bool,
    /// The hooks have seen its answer, and have either passed it or put this error in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<Result<(), String>>>,
    /// How often it has started.
    pub attempts: u32,
    #[serde(skip)]
    pub effect: Option<EffectId>,
    /// What its `check` and its `approval` said. It holds only in the run of that effect.
    #[serde(skip)]
    pub vetted: Option<Box<(EffectId, Vetting)>>,
}

impl ToolState {
    pub fn new(arguments: impl Into<Arc<Arguments>>) -> Self {
        let arguments = arguments.into();
        Self {
            arguments,
            schema: None,
            pending_id: None,
            stale: false,
            external: false,
            steered: false,
            review: None,
            attempts: 0,
            effect: None,
            vetted: None,
        }
    }
}

impl CallState {
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Jumped(_) | Self::Output(_) | Self::Done)
    }

    /// Whether it is still unknown if it will run or wait for a person.
    pub fn is_being_vetted(&self) -> bool {
        matches!(self, Self::Tool(ToolState { attempts: 0, effect: Some(_), .. }))
    }

    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Tool(ToolState { pending_id: Some(_), .. }))
    }

    pub fn has_started(&self) -> bool {
        matches!(self, Self::Flow | Self::Tool(ToolState { attempts: 1.., .. }))
    }
}

impl OpenReply {
    /// A call without a state is queued.
    pub fn new(message: Message, mut states: Vec<CallState>) -> Box<Self> {
        states.resize(message.calls.len(), CallState::Queued);
        Box::new(Self { calls: Calls { message, states }.into(), flows: Vec::new() })
    }

    pub fn message(&self) -> &Message {
        &self.calls.message
    }

    /// How many calls it has.
    pub fn len(&self) -> usize {
        self.calls.states.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Call, &CallState)> + ExactSizeIterator {
        self.message().calls.iter().zip(&self.calls.states)
    }

    /// Its path if it is no step's reply, which is the name of its agent.
    pub fn path_outside_flows(&self) -> StepPath {
        StepPath::root(self.message().author.clone())
    }

    pub fn edit(&mut self, index: usize) -> (&mut Call, &mut CallState) {
        let Calls { message, states } = self.calls.edit(index + 1);
        (&mut message.calls[index], &mut states[index])
    }

    /// Takes another form of its message, which has the same calls in the same order.
    pub fn replace_message(&mut self, message: Message) {
        (1..=self.len()).for_each(|row| _ = self.calls.edit(row));
        self.calls.edit(0).message = message;
    }

    /// Drops the model's reasoning, which could repeat text that a hook has removed.
    pub fn forget_reasoning(&mut self) {
        let message = &mut self.calls.edit(0).message;
        (message.reasoning, message.provider_state) = (None, None);
    }

    /// Voids what any `check` or `approval` has said or is about to say, so that it is judged
    /// again.
    pub fn forget_vetting(&mut self) {
        for index in 0..self.len() {
            if matches!(self.calls.states[index], CallState::Tool(ToolState { attempts: 0, .. }))
                && let (_, CallState::Tool(state)) = self.edit(index)
            {
                (state.effect, state.vetted) = (None, None);
            }
        }
    }

    pub fn open_call<'c>(&'c mut self, place: Place<'c>, index: usize) -> OpenCall<'c> {
        OpenCall { place, reply: self, index }
    }

    pub fn output(&self) -> Option<&Value> {
        self.calls.states.iter().find_map(|state| match state {
            CallState::Output(value) => Some(value),
            _ => None,
        })
    }

    pub fn into_message(self) -> Message {
        self.calls.into_rows().message
    }
}

/// One call of an open reply, and where it was made.
pub(in crate::engine) struct OpenCall<'c> {
    pub place: Place<'c>,
    pub reply: &'c mut OpenReply,
    pub index: usize,
}

impl OpenCall<'_> {
    /// The call as the history will hold it.
    pub fn record(&self) -> &Call {
        &self.reply.message().calls[self.index]
    }

    pub fn record_mut(&mut self) -> &mut Call {
        self.reply.edit(self.index).0
    }

    pub fn state(&self) -> &CallState {
        &self.reply.calls.states[self.index]
    }

    pub fn state_mut(&mut self) -> &mut CallState {
        self.reply.edit(self.index).1
    }

    /// `None` unless it is a call of a tool that has valid arguments and no result.
    pub fn tool_state_mut(&mut self) -> Option<&mut ToolState> {
        if let CallState::Tool(state) = self.state_mut() { Some(state) } else { None }
    }

    /// Its arguments as the model gave them.
    pub fn arguments(&self) -> Map<String, Value> {
        parse_arguments(&self.record().arguments).unwrap_or_default()
    }

    pub fn event(&self, kind: EventKind) -> Event {
        let event = Event::at(self.place, kind).about(self.reply.message().id);
        Event { call_kind: Some(self.record().kind), ..event }
    }
}

/// The message, with one state for each of its calls. As rows, the message comes first and then
/// each call with its state.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "UncheckedCalls")]
pub(in crate::engine) struct Calls {
    pub(super) message: Message,
    states: Vec<CallState>,
}

#[derive(Deserialize)]
struct UncheckedCalls {
    message: Message,
    states: Vec<CallState>,
}

impl TryFrom<UncheckedCalls> for Calls {
    type Error = &'static str;

    fn try_from(UncheckedCalls { message, states }: UncheckedCalls) -> Result<Self, Self::Error> {
        let matched = states.len() == message.calls.len();
        matched.then_some(Self { message, states }).ok_or("a reply needs one state for each call")
    }
}

impl Default for Calls {
    fn default() -> Self {
        Self { message: Message::new(Role::Agent, "", ""), states: Vec::new() }
    }
}

impl Rows for Calls {
    fn count(&self) -> usize {
        self.states.len() + 1
    }

    fn encode(&self, row: usize) -> serde_json::Result<Box<RawValue>> {
        match row.checked_sub(1) {
            Some(call) => to_raw_value(&(&self.message.calls[call], &self.states[call])),
            None => to_raw_value(&Message { calls: Vec::new(), ..self.message.clone() }),
        }
    }

    fn push_encoded(&mut self, row: &str) -> serde_json::Result<()> {
        if row.starts_with('{') {
            let message = Message { calls: Vec::new(), ..serde_json::from_str(row)? };
            *self = Self { message, states: Vec::new() };
        } else {
            let (call, state) = serde_json::from_str(row)?;
            self.message.calls.push(call);
            self.states.push(state);
        }
        Ok(())
    }

    // A hook may still change the note of a handoff, and with it the message's reasoning.
    fn stays_in_head(&self, row: usize) -> bool {
        let is_handoff = |call: usize| self.message.calls[call].kind == CallKind::Handoff;
        row.checked_sub(1).map_or_else(|| (0..self.states.len()).any(is_handoff), is_handoff)
    }
}
