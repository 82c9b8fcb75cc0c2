//! What can be set on a swarm value.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::{Declaration, HasAgent, Swarm};
use crate::engine::{Awareness, Policy};
use crate::history::{Change, Money};
use crate::hooks::{BoxedHook, Hook, Typed};
use crate::models::Model;
use crate::tools::ShownErrors;

type ChangeTest = fn(&Change) -> bool;

#[derive(Clone)]
pub(super) struct Settings {
    pub policy: Policy,
    pub model: Model,
    pub manager_model: Option<Model>,
    pub agents: Vec<AgentSettings>,
    pub shared_instructions: String,
    pub tool_timeout: Duration,
    pub lease: Duration,
    pub hooks: Vec<Arc<dyn BoxedHook>>,
    pub shown_errors: ShownErrors,
    pub trace_content: bool,
    pub record_changes: bool,
    pub change_labels: Vec<(String, ChangeTest)>,
}

#[derive(Clone, Default)]
pub(super) struct AgentSettings {
    pub model: Option<Model>,
    pub window: Option<usize>,
}

impl Settings {
    pub fn new(model: Model, agents: usize) -> Self {
        Self {
            policy: Policy::default(),
            model,
            manager_model: None,
            agents: vec![AgentSettings::default(); agents],
            shared_instructions: String::new(),
            tool_timeout: Duration::from_secs(600),
            lease: Duration::from_secs(15),
            hooks: Vec::new(),
            shown_errors: ShownErrors::default(),
            trace_content: false,
            record_changes: false,
            change_labels: Vec::new(),
        }
    }
}

macro_rules! limits {
    ($($(#[$doc:meta])* $setter:ident($Type:ty) => $field:ident;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $setter(self, most: $Type) -> Self {
            self.set(|settings| settings.policy.$field = most)
        }
    )*};
}

/// Each setter leaves earlier clones, and their conversations, as they were.
impl<S: Declaration, D> Swarm<S, D> {
    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut Arc::make_mut(&mut self.shared).settings);
        self
    }

    pub(crate) fn model_at(self, agent: usize, model: Model) -> Self {
        self.set(|settings| settings.agents[agent].model = Some(model))
    }

    pub(crate) fn window_at(self, agent: usize, steps: usize) -> Self {
        self.set(|settings| settings.agents[agent].window = Some(steps.max(1)))
    }

    /// Gives one agent its own model, with that model's settings: `model_for::<billing>(model)`.
    #[must_use]
    pub fn model_for<Agent>(self, model: Model) -> Self
    where
        S: HasAgent<Agent>,
    {
        self.model_at(S::INDEX, model)
    }

    /// Shows one agent the last `steps` messages (at least one), each with its results, and always
    /// the user's newest. The stored history stays whole.
    ///
    /// Older messages leave `steps / 2` at a time, so that most requests extend the one before and
    /// can be served from a prompt cache. A window of 20 therefore holds 20 to 29 messages.
    #[must_use]
    pub fn window_for<Agent>(self, steps: usize) -> Self
    where
        S: HasAgent<Agent>,
    {
        self.window_at(S::INDEX, steps)
    }

    /// Has the older messages summarised before a request, once the conversation has grown to this
    /// many tokens. The newest quarter stays as it is, and the stored history stays whole.
    #[must_use]
    pub fn compact_at(self, tokens: u64) -> Self {
        self.set(|settings| settings.policy.compact_at = Some(tokens))
    }

    /// Sets whether a request that overflows the model's context window is made to fit, by a summary
    /// or by shortening its largest messages. On by default. When off, an overflow is an error.
    #[must_use]
    pub fn recover_from_overflow(self, recover: bool) -> Self {
        self.set(|settings| settings.policy.recovers_from_overflow = recover)
    }

    /// Gives the manager of `then auto` its own model.
    #[must_use]
    pub fn manager_model(self, model: Model) -> Self {
        self.set(|settings| settings.manager_model = Some(model))
    }

    /// Gives every agent and the manager this model, in place of any of their own.
    #[must_use]
    pub fn only_model(self, model: Model) -> Self {
        self.set(|settings| {
            settings.agents.iter_mut().for_each(|agent| agent.model = None);
            (settings.model, settings.manager_model) = (model, None);
        })
    }

    /// Puts this text before every agent's instructions.
    #[must_use]
    pub fn shared_instructions(self, text: impl Into<String>) -> Self {
        self.set(|settings| settings.shared_instructions = text.into())
    }

    /// Sets what each agent step is told about its flow.
    #[must_use]
    pub fn awareness(self, awareness: Awareness) -> Self {
        self.set(|settings| settings.policy.awareness = awareness)
    }

    /// Sets how many items of an `each` step run at once (at least one). The default is 8.
    #[must_use]
    pub fn each_concurrency(self, items: usize) -> Self {
        self.set(|settings| settings.policy.each_concurrency = items.max(1))
    }

    /// Sets how long a tool with no `timeout` of its own may run. The default is 10 minutes.
    #[must_use]
    pub fn tool_timeout(self, timeout: Duration) -> Self {
        self.set(|settings| settings.tool_timeout = timeout)
    }

    /// Sets how long a stored conversation stays busy after its worker dies. The default is 15
    /// seconds. A running turn renews its lease three times in that span.
    #[must_use]
    pub fn lease(self, lease: Duration) -> Self {
        self.set(|settings| settings.lease = lease)
    }

    /// Adds a hook, which runs after those added before.
    #[must_use]
    pub fn hook(self, hook: impl Hook<S::Context>) -> Self {
        self.set(|settings| {
            settings.hooks.push(Arc::new(Typed(hook, PhantomData)));
            settings.policy.reviews_transfers = true;
        })
    }

    /// Lets the model read the errors of type `E` that tools return or pass on with `?`, also where
    /// one is the source of another error. `text` gives the message, or `None` to keep it hidden.
    #[must_use]
    pub fn show_error<E: std::error::Error + 'static>(
        self,
        text: impl Fn(&E) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.set(|settings| settings.shown_errors.add(text))
    }

    /// Records prompts, replies, arguments and results in `tracing` spans. Off by default.
    #[must_use]
    pub fn trace_content(self, record: bool) -> Self {
        self.set(|settings| settings.trace_content = record)
    }

    /// Keeps in [`Call::changes`](crate::history::Call::changes) each value of the context that a
    /// tool changes. Off by default, since a secret that a tool clears would then stay in the history.
    #[must_use]
    pub fn record_changes(self, record: bool) -> Self {
        self.set(|settings| settings.record_changes = record)
    }

    /// Adds `label` to the [`Call::labels`](crate::history::Call::labels) of each call that makes
    /// such a change to the context. The history keeps the label, and none of the values.
    #[must_use]
    pub fn label_changes(self, label: impl Into<String>, applies: fn(&Change) -> bool) -> Self {
        self.set(|settings| settings.change_labels.push((label.into(), applies)))
    }

    /// Makes no further request once a turn has cost this much, flows and hooks included. Every
    /// model then needs a [price](Model::price).
    #[must_use]
    pub fn max_cost(self, cap: Money) -> Self {
        self.set(|settings| settings.policy.cost = Some(cap))
    }

    /// Makes no further request once a conversation has cost this much. Every model then needs a
    /// [price](Model::price).
    #[must_use]
    pub fn max_conversation_cost(self, cap: Money) -> Self {
        self.set(|settings| settings.policy.conversation_cost = Some(cap))
    }

    limits! {
        /// Limits the handoffs that models choose in a turn. The default is 8.
        max_handoffs(u64) => handoffs;
        /// Limits the transfers that code makes in a turn. The default is 64.
        max_transfers(u64) => transfers;
        /// Limits a turn's model requests outside flows. The default is 50.
        max_requests(u64) => requests;
        /// Limits the model requests of each step of a flow. The default is 50.
        max_step_requests(u64) => step_requests;
        /// Limits the list that an `each` step takes. The default is 1,000.
        max_each_items(u64) => each_items;
        /// Makes no further request once a turn has used this many tokens, flows included.
        max_tokens(u64) => tokens;
        /// Limits the handoffs that models choose in a whole conversation.
        max_conversation_handoffs(u64) => conversation_handoffs;
        /// Limits the model requests of a whole conversation, flows included.
        max_conversation_requests(u64) => conversation_requests;
        /// Makes no further request once a conversation has used this many tokens.
        max_conversation_tokens(u64) => conversation_tokens;
        /// Limits the calls in one reply. A reply with more is an error. The default is 256.
        max_calls_per_reply(usize) => calls_per_reply;
        /// Limits a result that a model reads, in bytes. The default is 1 MiB.
        max_result_bytes(usize) => result_bytes;
    }
}
