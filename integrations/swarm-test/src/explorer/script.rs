//! All that the model and the people in one conversation do.

use std::sync::Arc;

use serde_json::Value;
use swarm_core::Decision;
use swarm_core::models::Reply;

use super::action::Action;

/// The part of the model and of the people in one conversation, for
/// [`Explorer::replay`](super::Explorer::replay). It displays as the Rust that builds it.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Script(pub(super) Vec<Arc<Move>>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Move {
    Model {
        agent: String,
        reply: Reply,
    },
    Outage {
        agent: String,
    },
    /// The turn is stopped while this agent's model is asked.
    Stop {
        agent: String,
    },
    /// The turn is stopped once this tool has run, and before its result is taken in.
    StopTool {
        tool: String,
    },
    User(String),
    Flow {
        name: String,
        task: String,
    },
    /// On the call at this place among the pending ones.
    Decide {
        place: usize,
        choice: Choice,
    },
    Proceed,
    Notify(String),
    HandTo {
        agent: String,
        payload: Option<Value>,
    },
    /// Takes back this many messages of the user's.
    Rewind(usize),
    Regenerate,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    Approve,
    Edit(Value),
    Reject,
    Answer(Value),
}

impl Choice {
    pub fn decision(&self) -> Decision {
        match self {
            Self::Approve => Decision::approve(),
            Self::Edit(arguments) => Decision::approve().arguments(arguments.clone()),
            Self::Reject => Decision::reject("No."),
            Self::Answer(answer) => Decision::answer(answer.clone()),
        }
    }
}

impl Script {
    /// An empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// The user sends a message.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.then(Move::User(text.into()))
    }

    /// The model gives this reply when `agent` next asks.
    pub fn model(self, agent: impl Into<String>, reply: Reply) -> Self {
        self.then(Move::Model { agent: agent.into(), reply })
    }

    /// The model's request fails when `agent` next asks.
    pub fn outage(self, agent: impl Into<String>) -> Self {
        self.then(Move::Outage { agent: agent.into() })
    }

    /// The application runs the flow of this name.
    pub fn flow(self, name: impl Into<String>, task: impl Into<String>) -> Self {
        self.then(Move::Flow { name: name.into(), task: task.into() })
    }

    /// A person approves the first pending call.
    ///
    /// A paused turn goes on by itself after its last decision. A deferred call runs with the next
    /// turn, such as that of [`proceed`](Self::proceed).
    pub fn approve(self) -> Self {
        self.decide(Choice::Approve)
    }

    /// A person approves the first pending call, with these arguments in place of its own.
    pub fn edit(self, arguments: Value) -> Self {
        self.decide(Choice::Edit(arguments))
    }

    /// A person rejects the first pending call.
    pub fn reject(self) -> Self {
        self.decide(Choice::Reject)
    }

    /// The application gives the result of the first pending call, which is external.
    pub fn answer(self, answer: Value) -> Self {
        self.decide(Choice::Answer(answer))
    }

    /// Puts the decision before this on the call at `index` in `pending()`, and not on the first.
    ///
    /// # Panics
    ///
    /// If the last move is no decision.
    pub fn on_pending(mut self, index: usize) -> Self {
        match self.0.last_mut().map(Arc::make_mut) {
            Some(Move::Decide { place, .. }) => *place = index,
            _ => panic!("`on_pending` must follow `approve`, `edit`, `reject` or `answer`"),
        }
        self
    }

    /// The application carries on a stopped turn, or runs the deferred calls that are decided.
    pub fn proceed(self) -> Self {
        self.then(Move::Proceed)
    }

    /// The application sends a notice.
    pub fn notify(self, text: impl Into<String>) -> Self {
        self.then(Move::Notify(text.into()))
    }

    /// The application hands the conversation to an agent that needs no payload.
    pub fn hand_to(self, agent: impl Into<String>) -> Self {
        self.then(Move::HandTo { agent: agent.into(), payload: None })
    }

    /// The application hands the conversation to an agent, with this payload.
    pub fn hand_to_with(self, agent: impl Into<String>, payload: Value) -> Self {
        self.then(Move::HandTo { agent: agent.into(), payload: Some(payload) })
    }

    /// The turn is stopped when `agent` next asks its model.
    pub fn stop(self, agent: impl Into<String>) -> Self {
        self.then(Move::Stop { agent: agent.into() })
    }

    /// The turn is stopped when `tool` has next done its work, and before it has returned. Its
    /// result and its changes to the context are lost.
    pub fn stop_tool(self, tool: impl Into<String>) -> Self {
        self.then(Move::StopTool { tool: tool.into() })
    }

    /// The user takes back their last `messages` messages.
    pub fn rewind(self, messages: usize) -> Self {
        self.then(Move::Rewind(messages))
    }

    /// The user asks for another answer.
    pub fn regenerate(self) -> Self {
        self.then(Move::Regenerate)
    }

    fn decide(self, choice: Choice) -> Self {
        self.then(Move::Decide { place: 0, choice })
    }

    fn then(mut self, next: Move) -> Self {
        self.0.push(Arc::new(next));
        self
    }

    /// The model's replies, in order, as a `ScriptedModel` takes them. Outages and stops are left out.
    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.0.iter().filter_map(|played| played.reply())
    }
}

impl Move {
    pub fn reply(&self) -> Option<&Reply> {
        if let Self::Model { reply, .. } = self { Some(reply) } else { None }
    }

    pub fn speaker(&self) -> Option<&str> {
        match self {
            Self::Model { agent, .. } | Self::Outage { agent } | Self::Stop { agent } => {
                Some(agent)
            }
            _ => None,
        }
    }

    pub fn action(&self) -> Option<Action> {
        Some(match self {
            Self::Decide { choice: Choice::Edit(_), .. } => Action::Edit,
            Self::Notify(_) => Action::Notify,
            Self::HandTo { .. } => Action::HandTo,
            Self::Stop { .. } | Self::StopTool { .. } => Action::Stop,
            Self::Rewind(_) => Action::Rewind,
            Self::Regenerate => Action::Regenerate,
            _ => return None,
        })
    }
}

/// How long these moves are to read: each call counts as one, as does anything else.
pub(super) fn length(moves: &[Arc<Move>]) -> usize {
    moves.iter().map(|it| it.reply().map_or(1, |reply| reply.calls.len().max(1))).sum()
}
