//! The builder of the router.

use std::sync::Arc;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use serde_json::Value;
use swarm_core::store::Store;
use swarm_core::{Conversation, Declaration, PendingCall};

use crate::origin::Origins;
use crate::policy::Policy;
use crate::{Caller, Limits};

type Identify<S, St> = Box<
    dyn for<'r> Fn(&'r mut Parts) -> BoxFuture<'r, Result<Option<Caller<S, St>>, Response>>
        + Send
        + Sync,
>;
type ShowContext<Context> = Box<dyn Fn(&Context) -> Value + Send + Sync>;
type ChatRule<S> = Box<dyn Fn(&Conversation<S>) -> bool + Send + Sync>;

/// The chats of a swarm `S` in a store `St`, with what their callers may see and do.
///
/// By default a caller sees messages, who speaks, the steps of flows, progress reports, and the
/// name and status of each call. They can decide no call.
#[must_use = "it serves nothing until it is made into a router"]
pub struct Chats<S: Declaration, St> {
    pub(crate) identify: Identify<S, St>,
    pub(crate) context: Option<ShowContext<S::Context>>,
    pub(crate) is_taken_over: ChatRule<S>,
    pub(crate) policy: Policy,
    pub(crate) origins: Origins,
    pub(crate) limits: Limits,
}

impl<S: Declaration, St: Store> Chats<S, St> {
    /// `identify` says who has sent each request, and `None` answers it with status 401.
    ///
    /// Its parameter is any axum extractor that leaves the body alone, such as `HeaderMap`,
    /// `Extension<User>` or one of your own, which can await. If that fails, its rejection is sent.
    pub fn new<Extractor>(
        identify: impl Fn(Extractor) -> Option<Caller<S, St>> + Send + Sync + 'static,
    ) -> Self
    where
        Extractor: FromRequestParts<()> + 'static,
    {
        let identify = Arc::new(identify);
        Self {
            identify: Box::new(move |request| {
                let identify = Arc::clone(&identify);
                Box::pin(async move {
                    let extracted = Extractor::from_request_parts(request, &()).await;
                    extracted.map(&*identify).map_err(IntoResponse::into_response)
                })
            }),
            context: None,
            is_taken_over: Box::new(|_| false),
            policy: Policy::default(),
            origins: Origins::default(),
            limits: Limits::default(),
        }
    }

    /// Lets callers approve, reject or answer their own calls of these tools, unless the call is
    /// deferred. A caller is shown the arguments of each call that they may decide.
    pub fn let_decide(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        let tools: Vec<String> = tools.into_iter().map(Into::into).collect();
        self.let_decide_if(move |_, call| tools.iter().any(|tool| tool == call.tool()))
    }

    /// As [`let_decide`](Self::let_decide), wherever this holds for the caller's name and the call.
    pub fn let_decide_if(
        mut self,
        rule: impl Fn(&str, &PendingCall) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.policy.deciders.push(Box::new(rule));
        self
    }

    /// Applies those rules to the calls of `deferred` tools too, which are otherwise left to staff.
    pub fn let_decide_deferred(mut self) -> Self {
        self.policy.decides_deferred = true;
        self
    }

    /// Leaves a chat to a person while this holds for its context, history or dependencies.
    ///
    /// The caller's messages are then stored, and no agent answers them. A request to edit,
    /// regenerate, proceed or decide is refused, since it would make an agent speak.
    pub fn taken_over_if(
        self,
        rule: impl Fn(&Conversation<S>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { is_taken_over: Box::new(rule), ..self }
    }

    /// Sends the arguments of these tools' calls, as the model writes them.
    pub fn show_arguments(mut self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.policy.arguments.extend(tools.into_iter().map(Into::into));
        self
    }

    /// Sends what these tools return, and their files. Any other outcome shows only as its status.
    pub fn show_results(mut self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.policy.results.extend(tools.into_iter().map(Into::into));
        self
    }

    /// Sends the agents' reasoning, which can quote their instructions and any result.
    pub fn show_reasoning(mut self) -> Self {
        self.policy.reasoning = true;
        self
    }

    /// Sends this view of the context with the history, and at the end of each turn.
    pub fn show_context(
        mut self,
        view: impl Fn(&S::Context) -> Value + Send + Sync + 'static,
    ) -> Self {
        self.context = Some(Box::new(view));
        self
    }

    /// Answers at this origin, such as `https://shop.example`, and to its pages. Until one is
    /// given, only requests to `localhost` or a loopback address are answered.
    ///
    /// # Panics
    ///
    /// If it is not an `http` or `https` URL without a path.
    #[track_caller]
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.origins.allow(origin);
        self
    }

    /// Takes `http` and `https` links in place of files. Your model's server will fetch them.
    pub fn allow_links(mut self) -> Self {
        self.policy.links = true;
        self
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The routes under `/ag-ui` and `/ai-sdk`, to serve, merge or nest.
    pub fn router<State: Clone + Send + Sync + 'static>(self) -> Router<State> {
        crate::routes::router(self)
    }
}

impl<S: Declaration, St> std::fmt::Debug for Chats<S, St> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { origins, limits, .. } = self;
        f.debug_struct("Chats")
            .field("origins", origins)
            .field("limits", limits)
            .finish_non_exhaustive()
    }
}
