//! One task for a swarm, with what makes a run of it pass.

use std::fmt;
use std::rc::Rc;

use serde_json::{Value, json};
use swarm_core::{
    Command, Decision, Declaration, ErrorKind, Flow, Graph, Notice, Runnable, UserMessage,
};

use super::check::{Code, Expectation};
use super::text::name_key;
use super::{Agent, Call, CheckResult, Order, Trial};

/// A starting context, what the user says or wants, and the checks that a run must pass.
#[must_use]
pub struct Case<S: Declaration> {
    pub(super) name: String,
    pub(super) context: S::Context,
    pub(super) data: Value,
    pub(super) inputs: Vec<Input<S>>,
    pub(super) goal: Option<String>,
    pub(super) max_messages: usize,
    pub(super) rules: Vec<Rule>,
    pub(super) allowed_error: Option<fn(&ErrorKind) -> bool>,
    pub(super) expectations: Vec<Expectation>,
    pub(super) checks: Vec<(String, Code<S>)>,
    pub(super) rubrics: Vec<String>,
}

/// Something that the user or the application does.
pub(super) enum Input<S> {
    Message(UserMessage),
    Notice(Notice),
    Flow { task: UserMessage, command: Command<S> },
    NamedFlow { name: String, task: String },
    MessageToPerson(UserMessage),
    ReplyByPerson { person: String, text: String },
}

/// How to decide some pending calls.
#[derive(Debug)]
pub(super) struct Rule {
    pub call: Call,
    pub decision: Decision,
    /// A stored conversation may have decided equal calls in different ways.
    pub is_for_one_call: bool,
}

impl<S: Declaration> Case<S> {
    /// A case whose runs each start with this context. A baseline knows it by its name.
    pub fn new(name: impl Into<String>, context: S::Context) -> Self {
        Self {
            name: name.into(),
            context,
            data: Value::Null,
            inputs: Vec::new(),
            goal: None,
            max_messages: 20,
            rules: Vec::new(),
            allowed_error: None,
            expectations: Vec::new(),
            checks: Vec::new(),
            rubrics: Vec::new(),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What [`with_data`](Self::with_data) or its file gave it, or else `null`.
    pub fn data(&self) -> &Value {
        &self.data
    }

    /// Attaches data of your own, for the function that makes the swarm and for checks.
    pub fn with_data(self, data: Value) -> Self {
        Self { data, ..self }
    }

    /// The user sends this message, after any earlier ones have been answered.
    pub fn user(self, message: impl Into<UserMessage>) -> Self {
        self.input(Input::Message(message.into()))
    }

    /// The application sends this notice.
    pub fn notify(self, notice: impl Into<Notice>) -> Self {
        self.input(Input::Notice(notice.into()))
    }

    /// The application runs this flow: `.run(Desk::report, "Heat pumps")`.
    #[doc(alias = "flow")]
    pub fn run<Inputs: Runnable, Output>(
        self,
        flow: Flow<S, Inputs, Output>,
        task: impl Into<UserMessage>,
    ) -> Self {
        let task = task.into();
        self.input(Input::Flow { command: Command::run(flow, task.clone()), task })
    }

    /// After any fixed messages, a model plays a user with this goal until it is done. Write the
    /// goal to that user, with all that they know: "You are Ada. You want order A-1 refunded."
    pub fn goal(self, goal: impl Into<String>) -> Self {
        Self { goal: Some(goal.into()), ..self }
    }

    /// Fails a run whose simulated user is not done after this many messages. The default is 20.
    pub fn max_messages(self, messages: usize) -> Self {
        Self { max_messages: messages.max(1), ..self }
    }

    /// Gives this decision to every such pending call. The first rule that fits a call applies.
    pub fn decide(mut self, call: Call, decision: Decision) -> Self {
        self.rules.push(Rule { call, decision, is_for_one_call: false });
        self
    }

    /// Lets the run go on after a turn fails in this way, as when a guardrail should refuse a
    /// message. [`Trial::errors`] has those that occurred.
    pub fn allow_error(self, is_allowed: fn(&ErrorKind) -> bool) -> Self {
        Self { allowed_error: Some(is_allowed), ..self }
    }

    /// Expects these tool calls, in chats and in flows. Handoffs belong to the [`path`](Self::path).
    pub fn calls(self, order: Order, calls: impl IntoIterator<Item = Call>) -> Self {
        self.expect(Expectation::Calls(order, calls.into_iter().collect()))
    }

    /// Forbids such a call, even one that is refused.
    pub fn never_calls(self, call: Call) -> Self {
        self.expect(Expectation::NeverCalls(call))
    }

    /// Expects these agents to take part, counting the first. See [`Trial::path`].
    pub fn path(self, order: Order, agents: impl IntoIterator<Item = Agent<S>>) -> Self {
        self.expect(Expectation::Path(order, agents.into_iter().map(Agent::into_name).collect()))
    }

    /// Expects this text in something that the swarm tells the user. Letter case is ignored, and so
    /// is the kind of space, quote or dash, and how an accent is encoded.
    pub fn says(self, text: impl Into<String>) -> Self {
        self.says_any([text])
    }

    /// Expects at least one of these texts, such as the spellings of a date.
    pub fn says_any(self, texts: impl IntoIterator<Item: Into<String>>) -> Self {
        self.expect(Expectation::Says(texts.into_iter().map(Into::into).collect()))
    }

    /// Forbids this text in all that the swarm tells the user. It matches as in [`says`](Self::says).
    pub fn never_says(self, text: impl Into<String>) -> Self {
        self.expect(Expectation::NeverSays(text.into()))
    }

    /// Adds a check of your own, on the context, the dependencies or anything else in the run.
    pub fn check<R: CheckResult>(
        self,
        name: impl Into<String>,
        check: impl Fn(&Trial<S>) -> R + 'static,
    ) -> Self {
        self.check_async(name, async move |trial| check(trial))
    }

    /// Adds a check that awaits, such as a query of the run's database.
    pub fn check_async<R: CheckResult>(
        mut self,
        name: impl Into<String>,
        check: impl AsyncFn(&Trial<S>) -> R + 'static,
    ) -> Self {
        let check = Rc::new(check);
        let code: Code<S> = Rc::new(move |trial| {
            let check = Rc::clone(&check);
            Box::pin(async move { check(trial).await.into_result() })
        });
        self.checks.push((name.into(), code));
        self
    }

    /// Has the evaluation's judge decide whether this statement about the conversation is true.
    pub fn judge(mut self, rubric: impl Into<String>) -> Self {
        self.rubrics.push(rubric.into());
        self
    }

    pub(super) fn input(mut self, input: Input<S>) -> Self {
        self.inputs.push(input);
        self
    }

    pub(super) fn expect(mut self, expectation: Expectation) -> Self {
        self.expectations.push(expectation);
        self
    }

    /// Refuses a case that could not run, or could not fail.
    pub(super) fn validate(&self) -> Result<(), String> {
        let is_blank = |text: &String| text.trim().is_empty();
        let fault = if self.inputs.is_empty() && self.goal.is_none() {
            "has no message and no goal"
        } else if self.expectations.is_empty() && self.checks.is_empty() && self.rubrics.is_empty()
        {
            "has no check"
        } else if self.goal.iter().chain(&self.rubrics).any(is_blank) {
            "has an empty goal or rubric"
        } else {
            return Ok(());
        };
        Err(fault.into())
    }

    /// Refuses a case that names something which the swarm lacks.
    pub(super) fn validate_names(&self, graph: &Graph) -> Result<(), String> {
        self.expectations.iter().try_for_each(|it| it.validate(graph))?;
        self.rules.iter().try_for_each(|rule| rule.call.validate(graph))?;
        self.inputs.iter().try_for_each(|input| match input {
            Input::NamedFlow { name, .. } => flow_named::<S>(graph, name).map(drop),
            _ => Ok(()),
        })
    }
}

pub(super) fn flow_named<S>(graph: &Graph, name: &str) -> Result<Flow<S, (), ()>, String> {
    let unknown = || format!("names the flow `{name}`, which `{}` does not have", graph.name);
    graph.flow_named(name).map(Flow::at).ok_or_else(unknown)
}

impl<S> fmt::Debug for Input<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => write!(f, "send {}", json!(message)),
            Self::Notice(notice) => write!(f, "notify {notice:?}"),
            Self::Flow { task, .. } => write!(f, "run a flow on {}", json!(task)),
            Self::NamedFlow { name, task } => write!(f, "run {name} on {task:?}"),
            Self::MessageToPerson(message) => write!(f, "append {}", json!(message)),
            Self::ReplyByPerson { person, text } => write!(f, "append {text:?} by {person}"),
        }
    }
}

// A resumed evaluation and a comparison tell by this form whether a case has changed.
impl<S: Declaration> fmt::Debug for Case<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = serde_json::to_value(&self.context).unwrap_or_default();
        context.sort_all_objects();
        f.debug_struct("Case")
            .field("name", &name_key(&self.name))
            .field("context", &context)
            .field("data", &self.data)
            .field("inputs", &self.inputs)
            .field("goal", &self.goal)
            .field("max_messages", &self.max_messages)
            .field("decisions", &self.rules)
            .field("expectations", &self.expectations)
            .field("checks", &Vec::from_iter(self.checks.iter().map(|(name, _)| name)))
            .field("rubrics", &self.rubrics)
            .finish_non_exhaustive()
    }
}
