//! How a tool steers the conversation.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::{Arguments, ToolError, ToolOutput, ToolResult};

/// A tool's result that also says who speaks next.
///
/// `Targets` lists the agents that it may jump to: `Goto<orders>` or `Goto<(orders, billing)>`.
/// Make a jump with the agent's own `goto`, such as `orders::goto("Signed in.")`, which takes the
/// agent's payload first.
#[must_use = "a jump happens only if the tool returns it"]
pub struct Goto<Targets = ()> {
    message: String,
    jump: Result<Jump, String>,
    targets: PhantomData<fn() -> Targets>,
}

impl<Targets> Goto<Targets> {
    /// The same agent continues, and any handoff in the same reply is cancelled.
    pub fn stay(message: impl Into<String>) -> Self {
        Self::new(message.into(), Ok(Jump::Stay))
    }

    /// The turn ends with no further model request, and it is the user's turn.
    pub fn user(message: impl Into<String>) -> Self {
        Self::new(message.into(), Ok(Jump::User))
    }

    /// The conversation ends. Later calls in the reply do not run.
    pub fn end(message: impl Into<String>) -> Self {
        Self::new(message.into(), Ok(Jump::End))
    }

    /// The tool's result.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where it leads, for testing a tool by calling it. `None` if its payload is not valid JSON.
    pub fn destination(&self) -> Option<Destination<'_>> {
        Some(match self.jump.as_ref().ok()? {
            Jump::Agent { name, .. } => Destination::Agent(name),
            Jump::Stay => Destination::Stay,
            Jump::User => Destination::User,
            Jump::End => Destination::End,
        })
    }

    pub(crate) fn new(message: String, jump: Result<Jump, String>) -> Self {
        Self { message, jump, targets: PhantomData }
    }

    pub(crate) fn into_result(self) -> ToolResult {
        let jump = self.jump.map_err(ToolError::unserializable)?;
        Ok(ToolOutput::new(self.message.into(), Some(jump)))
    }
}

impl<Targets> std::fmt::Debug for Goto<Targets> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Goto")
            .field("to", &self.destination())
            .field("message", &self.message)
            .finish()
    }
}

/// Where a [`Goto`] leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination<'a> {
    /// To the agent of this name.
    Agent(&'a str),
    /// Nowhere: the same agent continues.
    Stay,
    /// To the user.
    User,
    /// To the end of the conversation.
    End,
}

/// A [`Goto`] as it is saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Jump {
    /// To another agent.
    Agent {
        /// The agent's name.
        name: String,
        /// Its payload.
        payload: Arguments,
    },
    /// The same agent continues.
    Stay,
    /// The turn ends.
    User,
    /// The conversation ends.
    End,
}
