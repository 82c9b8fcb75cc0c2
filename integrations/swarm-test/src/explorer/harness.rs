//! The explorer's side of a running conversation: the swarm's model, and its last hook.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Map, Value};
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request, ToolSpec};
use swarm_core::{Context, Conversation, Declaration, Model, Price, Provider};
use tokio::sync::Notify;

use super::audit::{Audit, Auditor};
use super::invariant::{AfterCall, Invariant};
use super::player::Player;
use crate::Subject;
use crate::support::lock;

/// The model's error once it has no move left.
pub(super) const SCRIPT_IS_OVER: &str = "the script is over";

/// Its error in a `Move::Outage`.
pub(super) const OUTAGE: &str = "the model is down";

/// A handle on the player, with the invariants that it checks.
pub(super) struct Harness<C>(Arc<Parts<C>>);

struct Parts<C> {
    player: Mutex<Player>,
    audit: Mutex<Audit>,
    stop: Notify,
    /// By the id of the call.
    started: Mutex<HashMap<String, Started<C>>>,
    invariants: Vec<Arc<Invariant<C>>>,
}

/// A fresh conversation.
pub(super) struct Start<S> {
    pub chat: Conversation<S>,
    /// For each agent, all that it can ever be offered.
    pub possible_tools: Vec<Vec<Arc<ToolSpec>>>,
}

/// What a call began with.
struct Started<C> {
    arguments: Map<String, Value>,
    /// `None` once its turn is over. Only an external call, which changes nothing, outlasts that.
    context: Option<C>,
}

impl<C> Harness<C> {
    pub fn new(player: Player, invariants: &[Arc<Invariant<C>>]) -> Self {
        let (player, invariants) = (Mutex::new(player), invariants.to_vec());
        Self(Arc::new(Parts {
            player,
            audit: Mutex::default(),
            stop: Notify::new(),
            started: Mutex::default(),
            invariants,
        }))
    }

    pub fn player(&self) -> MutexGuard<'_, Player> {
        lock(&self.0.player)
    }

    pub fn audit(&self) -> MutexGuard<'_, Audit> {
        lock(&self.0.audit)
    }

    fn started(&self) -> MutexGuard<'_, HashMap<String, Started<C>>> {
        lock(&self.0.started)
    }

    /// Finishes when the player has chosen to stop the turn.
    pub async fn stopped(&self) {
        // An earlier turn may have left a notification behind.
        while !self.player().is_stopping {
            self.0.stop.notified().await;
        }
    }

    /// Once the turn is to stop, nothing gets further before the stop drops it.
    async fn hold_if_stopping(&self) {
        if self.player().is_stopping {
            self.0.stop.notify_one();
            std::future::pending().await
        }
    }

    pub fn check_between_turns<S: Declaration<Context = C>>(&self, chat: &Conversation<S>) {
        self.started().values_mut().for_each(|call| call.context = None);
        self.check(chat.context(), None);
        let fault = self.audit().check_deeds(chat.state());
        self.player().blame(fault);
    }

    fn check(&self, context: &C, call: Option<&AfterCall<'_, C>>) {
        let fault = self.0.invariants.iter().find_map(|invariant| invariant.judge(context, call));
        self.player().blame(fault);
    }
}

impl<C: Context> Harness<C> {
    /// It has a price, since a swarm with a cap on cost refuses a model without one.
    pub fn model(&self) -> Model {
        Model::new(self.clone()).price(Price::FREE)
    }

    pub fn start<S>(&self, subject: impl Subject<S>, context: C) -> Start<S>
    where
        S: Declaration<Context = C>,
    {
        let mut possible_tools = Vec::new();
        let chat = subject.converse(context, |swarm| {
            // The items of an `each` step share a name, so only their order tells a script whose
            // reply is whose.
            let swarm = swarm.only_model(self.model()).each_concurrency(1);
            let swarm = swarm.audit(|rules| Auditor { harness: self.clone(), rules });
            let swarm = swarm.record_changes(true).hook(self.clone());
            let agents = swarm.graph().members.iter();
            possible_tools.extend(agents.map(|member| swarm.tool_specs(&member.agent.key.name)));
            swarm
        });
        Start { chat, possible_tools }
    }
}

impl<C> Clone for Harness<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<C: Context> Provider for Harness<C> {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let next = self.player().reply(request);
        self.hold_if_stopping().await;
        let reason = if next.is_some() { OUTAGE } else { SCRIPT_IS_OVER };
        next.and_then(|next| next.reply().cloned())
            .ok_or_else(|| ModelError::new(ModelErrorKind::Other, reason))
    }
}

impl<C: Context> Hook<C> for Harness<C> {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        match point {
            Point::Request(request) => self.player().observe(request.agent, at.context),
            // An earlier hook that withholds a result hides it from this one, so each context is
            // also checked before the next call can change it, and when the turn is over.
            Point::Call { arguments, .. } => {
                let started =
                    Started { arguments: arguments.clone(), context: Some(at.context.clone()) };
                self.started().insert(at.call_id.unwrap_or_default().into(), started);
                self.check(at.context, None);
                self.player().forget_context();
            }
            Point::Result { tool, result } => {
                let id = at.call_id.unwrap_or_default();
                let started = self.started().remove(id);
                let refused = self.audit().take_refusal(id);
                let is_refused = refused.is_some();
                let (arguments, before) = match refused {
                    Some(arguments) => (arguments, None),
                    None => started.map(|it| (it.arguments, it.context)).unwrap_or_default(),
                };
                let (context, history, arguments) = (at.context, at.history, &arguments);
                // An external call's answer is shown before its turn, where no stop can reach.
                let can_stop = before.is_some();
                let (before, at) = (before.as_ref().unwrap_or(context), &at);
                let call =
                    AfterCall { tool, arguments, result, before, context, history, is_refused, at };
                self.check(context, Some(&call));
                if can_stop {
                    self.player().consider_stopping(tool);
                }
                self.player().read_result(tool, result);
                self.hold_if_stopping().await;
            }
            _ => {}
        }
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}
