//! A swarm, and the ways to start a conversation with it.

use std::marker::PhantomData;
use std::sync::Arc;

use super::catalogue::Catalogue;
use super::conversation::IfMissing;
use super::session::Session;
use super::settings::Settings;
use super::{Batch, Command, Conversation, Declaration, Flow, Runnable};
use crate::engine::{Engine, Error, Lapse, Program, State, StepPath, Turn};
use crate::graph::Graph;
use crate::history::{MessageId, UserMessage};
use crate::models::{Model, ToolSpec};
use crate::store::Store;
use crate::tools::{Code, Environment, SharedContext};

/// A swarm with its model, dependencies and settings. Immutable and cheap to clone.
///
/// `Support::new(..)` gives a `Swarm<Support>`. Its `conversation`, `resume`, `open`, `deliver` and
/// `batch` also take the dependencies that follow the semicolon in the header, if there are any.
pub struct Swarm<S: Declaration, D = <S as Declaration>::ConversationDependencies> {
    pub(super) shared: Arc<Shared>,
    types: PhantomData<fn(D) -> S>,
}

/// What all conversations of a swarm share.
#[derive(Clone)]
pub(super) struct Shared {
    pub program: Arc<Program>,
    pub catalogue: Arc<Catalogue>,
    pub environment: Arc<Environment>,
    /// Stands for the swarm itself, where no one agent is at work.
    pub path: StepPath,
    pub settings: Settings,
}

impl<S: Declaration> Swarm<S> {
    /// Joins a graph that the validator passed to its code.
    #[doc(hidden)]
    pub fn assemble(graph: Graph, code: Code, environment: Environment, model: Model) -> Self {
        if let Some(fault) = code.fault(&graph) {
            panic!("{fault}");
        }
        Self { shared: Shared::new(graph, code, environment, model), types: PhantomData }
    }
}

impl Shared {
    fn new(graph: Graph, code: Code, environment: Environment, model: Model) -> Arc<Self> {
        let program = Program::new(graph, code);
        Arc::new(Self {
            catalogue: Arc::new(Catalogue::new(&program)),
            environment: Arc::new(environment),
            path: StepPath::root(program.graph.name.clone()),
            settings: Settings::new(model, program.agents.len()),
            program: Arc::new(program),
        })
    }

    /// An engine for one run on this state, with ids of its own.
    pub fn engine<'a>(&'a self, environment: &'a Environment, state: &'a mut State) -> Engine<'a> {
        Engine::new(&self.program, &self.settings.policy, environment, state, MessageId::random())
    }
}

impl<S: Declaration, D> Swarm<S, D> {
    /// Its declaration, for diagrams and for questions about its flows.
    pub fn graph(&self) -> &Graph {
        &self.shared.program.graph
    }

    /// All that the agent of this name can ever be offered, whatever its guards say now.
    pub fn tool_specs(&self, agent: &str) -> Vec<Arc<ToolSpec>> {
        let agent = self.shared.program.agent_named(agent);
        agent.map_or_else(Vec::new, |agent| self.shared.catalogue.of(agent).to_vec())
    }

    /// Tries this version on a conversation that another has saved, without running anything.
    ///
    /// It fails if the conversation could not go on, and otherwise gives each waiting or approved
    /// call that would not run as it was shown.
    pub fn check_upgrade(&self, state: State) -> Result<Vec<Lapse>, Error> {
        let mut state = state.resume::<S::Context>(self.program())?;
        self.shared.engine(&self.shared.environment, &mut state).foresee_lapses()
    }

    pub(crate) fn program(&self) -> &Program {
        &self.shared.program
    }

    /// The same agents and settings, with a changed graph that the validator passed.
    pub(crate) fn with_program(mut self, graph: Graph, code: Code) -> Self {
        let (shared, program) = (Arc::make_mut(&mut self.shared), Program::new(graph, code));
        shared.catalogue = Arc::new(Catalogue::new(&program));
        shared.program = Arc::new(program);
        self
    }
}

macro_rules! with_conversation_dependencies {
    ($(#[$attribute:meta])* $($name:ident: $Type:ident),*) => {
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments, reason = "there is one for each dependency")]
        impl<S: Declaration, $($Type: Send + Sync + 'static),*> Swarm<S, ($($Type,)*)> {
            fn start(&self, state: State, $($name: $Type),*) -> Conversation<S> {
                #[allow(unused_mut, reason = "there may be no dependencies")]
                let mut environment = Arc::clone(&self.shared.environment);
                $(Arc::make_mut(&mut environment).provide($name);)*
                Conversation::new(Session::new(Arc::clone(&self.shared), environment, state))
            }

            /// Starts a conversation.
            pub fn conversation(&self, context: S::Context, $($name: $Type),*) -> Conversation<S> {
                self.start(State::new(SharedContext::new(context)), $($name),*)
            }

            /// Carries a saved conversation on.
            ///
            /// Fails if the state is in a newer format, names an agent that this swarm lacks,
            /// stopped inside a flow that has changed since, or has a context that does not load.
            pub fn resume(&self, state: State, $($name: $Type),*) -> Result<Conversation<S>, Error> {
                Ok(self.start(state.resume::<S::Context>(&self.shared.program)?, $($name),*))
            }

            /// Loads the conversation with this id, or else starts one with this context. From
            /// then on it saves itself at every step. Opening writes nothing, and is cancel safe.
            pub async fn open(
                &self,
                store: &impl Store,
                id: impl AsRef<str>,
                context: S::Context,
                $($name: $Type),*
            ) -> Result<Conversation<S>, Error> {
                let start = self.conversation(context, $($name),*);
                start.attach(store, id.as_ref(), IfMissing::Start).await
            }

            /// As [`open`](Self::open), but it fails with `NotFound` where that would start a
            /// conversation, and so needs no context. Use it in jobs and in tools for staff.
            pub async fn open_existing(
                &self,
                store: &impl Store,
                id: impl AsRef<str>,
                $($name: $Type),*
            ) -> Result<Conversation<S>, Error> {
                let blank = self.start(State::new(SharedContext::default()), $($name),*);
                blank.attach(store, id.as_ref(), IfMissing::Fail).await
            }

            /// Opens the conversation as [`open`](Self::open) does, and takes one turn in it. If
            /// another turn is running or gets in first, it waits and opens the conversation again,
            /// for as long as that takes. The command is taken at most once. A person's reply
            /// starts no conversation, and fails with `NotFound`.
            pub async fn deliver(
                &self,
                store: &impl Store,
                id: impl AsRef<str>,
                context: S::Context,
                $($name: $Type,)*
                command: impl Into<Command<S>>,
            ) -> Result<Turn, Error> {
                let start = self.conversation(context, $($name),*);
                start.deliver(store, id.as_ref(), IfMissing::Start, command.into()).await
            }

            /// As [`deliver`](Self::deliver), to a conversation that
            /// [must exist](Self::open_existing).
            pub async fn deliver_existing(
                &self,
                store: &impl Store,
                id: impl AsRef<str>,
                $($name: $Type,)*
                command: impl Into<Command<S>>,
            ) -> Result<Turn, Error> {
                let blank = self.start(State::new(SharedContext::default()), $($name),*);
                blank.deliver(store, id.as_ref(), IfMissing::Fail, command.into()).await
            }

            /// Runs a flow once for each task, each in a conversation of its own that starts
            /// with this context.
            pub fn batch<Inputs: Runnable, Output, Tasks>(
                &self,
                flow: Flow<S, Inputs, Output>,
                context: S::Context,
                $($name: $Type,)*
                tasks: Tasks,
            ) -> Batch<S, Inputs, Output, Tasks::IntoIter>
            where
                Tasks: IntoIterator<Item: Into<UserMessage>>,
            {
                Batch::new(self.conversation(context, $($name),*), flow, tasks.into_iter())
            }
        }
    };
}

with_conversation_dependencies!();
with_conversation_dependencies!(a: A);
with_conversation_dependencies!(#[doc(hidden)] a: A, b: B);
with_conversation_dependencies!(#[doc(hidden)] a: A, b: B, c: C);
with_conversation_dependencies!(#[doc(hidden)] a: A, b: B, c: C, d: D);
with_conversation_dependencies!(#[doc(hidden)] a: A, b: B, c: C, d: D, e: E);
with_conversation_dependencies!(#[doc(hidden)] a: A, b: B, c: C, d: D, e: E, f: F);

impl<S: Declaration, D> Clone for Swarm<S, D> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), types: PhantomData }
    }
}

crate::impl_debug!(Swarm<S: Declaration, D>, |it| {
    name: it.graph().name,
    model: it.shared.settings.model,
});
