//! A description of tool calls, for checks and for decisions.

use std::fmt;
use std::rc::Rc;

use serde_json::{Map, Value};
use swarm_core::__private::ToolItem;
use swarm_core::history::{self, CallStatus};
use swarm_core::{Conversation, Declaration, Graph};

use super::matching::contains;

type Test = Rc<dyn Fn(&Map<String, Value>) -> bool>;

/// Describes the calls that a case expects, forbids or decides:
/// `Call::to::<refund>().with(json!({ "order": "A-1" }))`.
#[derive(Clone)]
#[must_use]
pub struct Call {
    tool: Option<String>,
    arguments: Option<Value>,
    test: Option<Test>,
    status: Status,
    /// Whether the arguments are a model's own words, from a stored conversation.
    pub(super) is_as_sent: bool,
}

#[derive(Clone, Copy)]
enum Status {
    /// An expected call must succeed, and a forbidden one must not even be tried.
    Default,
    Is(CallStatus),
    Any,
}

impl Call {
    /// A call of this `#[tool]` function.
    pub fn to<Tool: ToolItem>() -> Self {
        Self::named(Tool::TOOL.name)
    }

    /// A call of a tool that has no type, such as one from an MCP server.
    pub fn named(tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..Self::any() }
    }

    /// A call of any tool.
    pub fn any() -> Self {
        Self { tool: None, arguments: None, test: None, status: Status::Default, is_as_sent: false }
    }

    /// Its arguments hold the fields of this object, and may hold others.
    pub fn with(self, arguments: Value) -> Self {
        Self { arguments: Some(arguments), is_as_sent: false, ..self }
    }

    /// Its arguments pass this test.
    pub fn when(self, test: impl Fn(&Map<String, Value>) -> bool + 'static) -> Self {
        Self { test: Some(Rc::new(test)), ..self }
    }

    /// It ends in this way. A call that still waits for its decision is `NotRun`.
    pub fn status(self, status: CallStatus) -> Self {
        Self { status: Status::Is(status), ..self }
    }

    /// It counts however it ends. Otherwise an expected call must succeed.
    pub fn attempted(self) -> Self {
        Self { status: Status::Any, ..self }
    }

    /// With a stored call's arguments in the form in which a run's calls are compared.
    pub(super) fn decoded<S: Declaration>(&self, chat: &Conversation<S>) -> Self {
        match (&self.tool, &self.arguments) {
            (Some(tool), Some(Value::Object(sent))) if self.is_as_sent => {
                self.clone().with(chat.decode(tool, sent.clone()).into())
            }
            _ => self.clone(),
        }
    }

    pub(super) fn describes(&self, tool: &str, arguments: &Map<String, Value>) -> bool {
        self.tool.as_ref().is_none_or(|own| own == tool)
            && self.arguments.as_ref().is_none_or(|own| contains(&arguments.clone().into(), own))
            && self.test.as_ref().is_none_or(|test| test(arguments))
    }

    pub(super) fn is_tried_by(&self, call: &history::Call) -> bool {
        !matches!(self.status, Status::Is(status) if status != call.status)
            && self
                .describes(&call.name, &serde_json::from_str(&call.arguments).unwrap_or_default())
    }

    pub(super) fn is_met_by(&self, call: &history::Call) -> bool {
        let must_succeed = matches!(self.status, Status::Default);
        (!must_succeed || call.status == CallStatus::Ok) && self.is_tried_by(call)
    }

    /// Refuses what no call could match, which would make a ban pass for ever.
    pub(super) fn validate(&self, graph: &Graph) -> Result<(), String> {
        let arguments = match &self.arguments {
            // A model's own arguments are not checked, since its tool may have ignored some.
            Some(Value::Object(arguments)) if !self.is_as_sent => arguments,
            Some(Value::Object(_)) | None => &Map::new(),
            Some(other) => return Err(format!("gives {other} as arguments, which is no object")),
        };
        let name = self.tool.as_deref().unwrap_or("any tool");
        let tools: Vec<_> =
            graph.tools().filter(|tool| self.tool.is_none() || tool.name == name).collect();
        if tools.is_empty() && self.tool.is_some() {
            return Err(format!("names the tool `{name}`, which `{}` does not have", graph.name));
        }
        // The schema of a tool that was defined at run time may take any key, and the graph does
        // not know the fields of a flattened parameter.
        let is_known = |key: &String| {
            let mut parameters = tools.iter().flat_map(|tool| tool.parameters.iter());
            parameters.any(|it| it.name == *key || it.flattened)
                || tools.iter().any(|tool| tool.origin.is_some())
        };
        match arguments.keys().find(|key| !is_known(key)) {
            Some(key) => Err(format!("names the argument `{key}`, which `{name}` does not take")),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tool.as_deref().unwrap_or("any tool"))?;
        if let Some(arguments) = &self.arguments {
            write!(f, " {arguments}")?;
        }
        if self.test.is_some() {
            f.write_str(" {…}")?;
        }
        match self.status {
            Status::Default => Ok(()),
            Status::Is(status) => write!(f, " ({status:?})"),
            Status::Any => f.write_str(" (attempted)"),
        }
    }
}

crate::impl_debug!(Call as Display);

/// A call that was made, in the form in which an expected one is displayed.
pub(super) fn show(call: &history::Call) -> String {
    match call.status {
        CallStatus::Ok => format!("{} {}", call.name, call.arguments),
        status => format!("{} {} ({status:?})", call.name, call.arguments),
    }
}
