//! A request, as the method sees it.

use std::sync::Arc;

use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::history::{Call, Message, Role};
use swarm_core::models::{ModelError, ModelErrorKind, Request, ToolKind, ToolSpec};

pub(crate) struct Situation {
    pub(super) agent: String,
    pub(super) instructions: String,
    pub(super) messages: Vec<Arc<Message>>,
    pub(super) tools: Vec<Arc<ToolSpec>>,
    /// The names that the `auto` manager may reply with, if this is its request.
    pub(super) choices: Vec<String>,
}

impl Situation {
    pub fn new(request: &Request<'_>) -> Result<Self, ModelError> {
        let situation = Self {
            agent: request.agent.to_owned(),
            instructions: request.instructions.trim().to_owned(),
            messages: request.messages.to_vec(),
            tools: request.tools.to_vec(),
            choices: request.choices.to_vec(),
        };
        if situation.last_user_message().is_some_and(|message| !message.images.is_empty()) {
            let message = "the local model cannot see images; send text, or use another model";
            return Err(ModelError::new(ModelErrorKind::BadRequest, message));
        }
        Ok(situation)
    }

    fn last_user_message(&self) -> Option<&Message> {
        self.messages.iter().rfind(|message| message.role == Role::User).map(Arc::as_ref)
    }

    /// What the user wants now. A reply to a question, such as a bare id, means little alone, so
    /// it follows the message that prompted the question.
    pub(super) fn wish(&self) -> String {
        let is_users = |message: &Arc<Message>| message.role == Role::User;
        let Some(last) = self.messages.iter().rposition(is_users) else { return String::new() };
        let mut wish = self.messages[last].text.clone();
        if let Some(previous) = self.messages[..last].iter().rposition(is_users) {
            let between = &self.messages[previous + 1..last];
            let did_work =
                between.iter().flat_map(|message| &message.calls).any(|call| !is_handoff(call));
            if !did_work && between.last().is_some_and(|message| message.text.ends_with('?')) {
                wish = format!("{} {wish}", self.messages[previous].text);
            }
        }
        wish
    }

    fn turn(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.messages.iter().rev().take_while(|message| message.role != Role::User)
    }

    /// The calls that this agent has made since the user last spoke.
    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turn()
            .filter(|message| message.author == self.agent)
            .flat_map(|message| &message.calls)
    }

    /// The results of those calls, handoffs aside.
    pub(super) fn results(&self) -> impl Iterator<Item = &str> {
        self.calls().filter(|call| !is_handoff(call)).map(|call| call.result.as_str())
    }

    pub(super) fn has_called(&self, tool: &ToolSpec) -> bool {
        self.calls().any(|call| call.name == tool.name())
    }

    /// Whether a colleague has sent the user's message on to this agent.
    pub(super) fn was_handed_over(&self) -> bool {
        self.turn()
            .any(|message| message.author != self.agent && message.calls.iter().any(is_handoff))
    }

    /// The tool that stands in for a plain answer, if the agent owes a typed one.
    pub(super) fn final_answer(&self) -> Option<&ToolSpec> {
        self.tools.iter().map(AsRef::as_ref).find(|tool| tool.kind() == ToolKind::FinalAnswer)
    }

    /// Everything to choose from, besides answering.
    pub(super) fn actions(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(AsRef::as_ref).filter(|tool| tool.kind() != ToolKind::FinalAnswer)
    }

    /// What the model calls `tool`. A handoff goes by its agent's name, so that the first token
    /// already tells the choices apart.
    pub(super) fn label<'a>(&self, tool: &'a ToolSpec) -> &'a str {
        let short = tool.name().strip_prefix(HANDOFF_PREFIX);
        let is_free = |short: &&str| self.tools.iter().all(|other| other.name() != *short);
        short.filter(is_free).unwrap_or(tool.name())
    }

    /// What the model calls speaking to the user.
    pub(super) fn answer_label(&self) -> String {
        let mut label = "answer".to_owned();
        while self.tools.iter().any(|tool| self.label(tool) == label) {
            label.push_str("_user");
        }
        label
    }
}

pub(super) fn is_handoff(call: &Call) -> bool {
    call.name.starts_with(HANDOFF_PREFIX)
}
