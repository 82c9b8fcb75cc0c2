//! Plays a hostile model against a real swarm.
//!
//! Dependencies hold state that a saved conversation does not, so the search never branches from
//! one. Each `run` builds a fresh swarm, plays a `script` from the `corpus`, and then lets the
//! `adversary` improvise. Whatever fails is therefore a script that fails from the start.

mod action;
mod adversary;
mod arguments;
mod audit;
mod corpus;
mod counterexample;
mod coverage;
mod harness;
mod invariant;
mod observation;
mod player;
mod pool;
mod record;
mod run;
mod script;
mod search;
mod shrink;
mod source;
mod story;
mod tracker;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use swarm_core::{Command, Declaration, Flow, Model, Runnable};

pub use action::Action;
pub use counterexample::Counterexample;
pub use coverage::Coverage;
use harness::{Harness, Start};
pub use invariant::AfterCall;
use invariant::{Invariant, Test};
pub use script::Script;

use crate::Subject;

/// Prepares to play a hostile model against the swarm that `swarm` builds, starting from `context`.
///
/// **The swarm's real tools run**, thousands of times and with arguments meant to break them, so
/// give it test dependencies. `swarm` is called for every conversation, and should make them
/// afresh. Any models of the agents' own are replaced, and never asked.
pub fn explore<'a, S: Declaration, T: Subject<S>>(
    swarm: impl Fn(Model) -> T + Send + Sync + 'a,
    context: S::Context,
) -> Explorer<'a, S> {
    let start =
        move |harness: Harness<S::Context>| harness.start(swarm(harness.model()), context.clone());
    Explorer {
        start: Box::new(start),
        invariants: Vec::new(),
        flows: Vec::new(),
        actions: Vec::new(),
        values: Vec::new(),
        messages: Vec::new(),
        seed: 0,
        steps: 30_000,
        depth: 40,
        time_limit: Duration::from_secs(60),
    }
}

type Starter<'a, S> =
    Box<dyn Fn(Harness<<S as Declaration>::Context>) -> Start<S> + Send + Sync + 'a>;

type FlowStarter<S> = Box<dyn Fn(String) -> Command<S> + Send + Sync>;

/// A search for a conversation that breaks the swarm `S`. Made by [`explore`].
#[must_use = "nothing is explored until `run` is awaited"]
pub struct Explorer<'a, S: Declaration> {
    start: Starter<'a, S>,
    invariants: Vec<Arc<Invariant<S::Context>>>,
    flows: Vec<(String, FlowStarter<S>)>,
    actions: Vec<Action>,
    values: Vec<Value>,
    messages: Vec<String>,
    seed: u64,
    steps: u64,
    depth: usize,
    time_limit: Duration,
}

impl<S: Declaration> Explorer<'_, S> {
    /// Adds strings, numbers or JSON worth trying as arguments, such as accounts, PINs and ids.
    ///
    /// The fields of an object fill the parameters that are named like them, so whole records from
    /// your test data will do.
    pub fn values(mut self, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        self.values.extend(values.into_iter().map(Into::into));
        self
    }

    /// Adds what your application lets people do, beside writing to the swarm and deciding its
    /// calls: `.actions([Action::Stop, Action::Rewind])`, or `.actions(Action::ALL)`.
    pub fn actions(mut self, actions: impl IntoIterator<Item: Into<Action>>) -> Self {
        self.actions.extend(actions.into_iter().map(Into::into));
        self
    }

    /// Adds texts for messages and notices, for guards and `user` steps that read them.
    pub fn messages(mut self, messages: impl IntoIterator<Item: Into<String>>) -> Self {
        self.messages.extend(messages.into_iter().map(Into::into));
        self
    }

    /// Adds something that must be true of the context at the start and after every call.
    pub fn invariant(
        self,
        name: impl Into<String>,
        holds: impl Fn(&S::Context) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.with_test(name.into(), Test::Context(Box::new(holds)))
    }

    /// Adds an invariant that also reads what each tool returned, and the dependencies.
    pub fn after_call(
        self,
        name: impl Into<String>,
        holds: impl Fn(&AfterCall<'_, S::Context>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.with_test(name.into(), Test::Call(Box::new(holds)))
    }

    /// Adds an invariant for each call that a `check` refuses, which `after_call` does not see.
    /// The call's `result` is the check's error, as your hooks have left it.
    pub fn after_refusal(
        self,
        name: impl Into<String>,
        holds: impl Fn(&AfterCall<'_, S::Context>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.with_test(name.into(), Test::Refusal(Box::new(holds)))
    }

    fn with_test(mut self, name: String, test: Test<S::Context>) -> Self {
        self.invariants.push(Arc::new(Invariant { name, test }));
        self
    }

    /// Also runs this flow directly, as the application would: `.flow("report", Desk::report)`.
    ///
    /// A [`Script`] knows it by `name`, so one flow can be added twice with different inputs.
    ///
    /// In a swarm with no `start`, the outermost flows are run unasked, so this is needed only for
    /// those that take more than their task.
    pub fn flow<Inputs: Runnable + 'static, Output: 'static>(
        mut self,
        name: impl Into<String>,
        flow: Flow<S, Inputs, Output>,
    ) -> Self {
        self.flows.push((name.into(), Box::new(move |task| Command::run(flow.clone(), task))));
        self
    }

    /// Chooses another search. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Passes after about this many model replies, over all conversations. The default is 30,000.
    pub fn max_steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Limits the replies, messages, decisions and actions in one conversation. The default is 40.
    pub fn max_depth(self, depth: usize) -> Self {
        Self { depth: depth.max(2), ..self }
    }

    /// Starts no further conversation after this long, in the search and again in shrinking. The
    /// default is a minute.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Searches until an invariant breaks, the swarm's code panics or a bound is reached.
    pub async fn run(&self) -> Result<Coverage, Counterexample> {
        search::search(self).await
    }

    /// Plays one script with the same checks. It passes if the swarm no longer follows the script.
    ///
    /// # Panics
    ///
    /// If the script names an agent, a flow or a tool to stop that the swarm lacks, and so would test nothing.
    pub async fn replay(&self, script: Script) -> Result<Coverage, Counterexample> {
        search::replay(self, script).await
    }
}

crate::impl_debug!(Explorer<'a, S: Declaration>, |it| {
    invariants: Vec::from_iter(it.invariants.iter().map(|invariant| &invariant.name)),
    seed: it.seed,
});

fn fingerprint(of: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(of)
}
