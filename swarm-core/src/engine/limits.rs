//! The bounds on a turn and on a conversation.

use std::fmt;

use super::{Awareness, Blocked, Engine, Error, ErrorKind, Place};
use crate::history::{Cause, Money};

/// The settings that the engine reads.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub handoffs: u64,
    pub transfers: u64,
    pub requests: u64,
    pub step_requests: u64,
    pub each_items: u64,
    pub tokens: u64,
    pub cost: Option<Money>,
    pub conversation_handoffs: u64,
    pub conversation_requests: u64,
    pub conversation_tokens: u64,
    pub conversation_cost: Option<Money>,
    pub calls_per_reply: usize,
    pub result_bytes: usize,
    pub each_concurrency: usize,
    pub awareness: Awareness,
    pub recovers_from_overflow: bool,
    pub compact_at: Option<u64>,
    /// Whether hooks want a say in each transfer.
    pub reviews_transfers: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            handoffs: 8,
            transfers: 64,
            requests: 50,
            step_requests: 50,
            each_items: 1_000,
            tokens: u64::MAX,
            cost: None,
            conversation_handoffs: u64::MAX,
            conversation_requests: u64::MAX,
            conversation_tokens: u64::MAX,
            conversation_cost: None,
            calls_per_reply: 256,
            result_bytes: 1 << 20,
            each_concurrency: 8,
            awareness: Awareness::default(),
            recovers_from_overflow: true,
            compact_at: None,
            reviews_transfers: false,
        }
    }
}

/// A limit that was reached, with its value. Each is set by the [`Swarm`](crate::Swarm) method
/// that its message names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Model-chosen handoffs in a turn, the manager's picks included.
    Handoffs(u64),
    /// Transfers made by code in a turn: jumps, `=>` and `then`.
    Transfers(u64),
    /// Model requests in a turn, outside flows.
    Requests(u64),
    /// Model requests in one step of a flow.
    StepRequests(u64),
    /// Items in the list of an `each` step.
    EachItems(u64),
    /// Tokens in a turn, flows included.
    Tokens(u64),
    /// Money in a turn, flows included.
    Cost(Money),
    /// Model-chosen handoffs in the conversation.
    ConversationHandoffs(u64),
    /// Model requests in the conversation, flows included.
    ConversationRequests(u64),
    /// Tokens in the conversation, flows included.
    ConversationTokens(u64),
    /// Money in the conversation, flows included.
    ConversationCost(Money),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, what, setter): (&dyn fmt::Display, _, _) = match self {
            Self::Handoffs(n) => (n, "handoffs in a turn", "max_handoffs"),
            Self::Transfers(n) => (n, "code-made transfers in a turn", "max_transfers"),
            Self::Requests(n) => (n, "model requests in a turn", "max_requests"),
            Self::StepRequests(n) => (n, "model requests in a step", "max_step_requests"),
            Self::EachItems(n) => (n, "items for `each`", "max_each_items"),
            Self::Tokens(n) => (n, "tokens in a turn", "max_tokens"),
            Self::Cost(cap) => (cap, "on the cost of a turn", "max_cost"),
            Self::ConversationCost(cap) => {
                (cap, "on the cost of a conversation", "max_conversation_cost")
            }
            Self::ConversationHandoffs(n) => {
                (n, "handoffs in a conversation", "max_conversation_handoffs")
            }
            Self::ConversationRequests(n) => {
                (n, "requests in a conversation", "max_conversation_requests")
            }
            Self::ConversationTokens(n) => {
                (n, "tokens in a conversation", "max_conversation_tokens")
            }
        };
        write!(f, "the limit of {value} {what} (`{setter}`)")
    }
}

impl Engine<'_> {
    /// The budget that forbids another model request. A compaction belongs to no turn.
    pub(super) fn spent_budget(&self) -> Option<Limit> {
        let (policy, head) = (self.policy, &self.state.head);
        if let Some(limit) = self.spent_conversation_budget() {
            return Some(limit);
        }
        let turn_cap = policy.cost.filter(|_| self.compaction.is_none());
        if let Some(cap) = turn_cap.filter(|cap| head.turn.account.spent() >= *cap) {
            return Some(Limit::Cost(cap));
        }
        (self.compaction.is_none() && head.turn.tokens >= policy.tokens)
            .then_some(Limit::Tokens(policy.tokens))
    }

    /// The budget that forbids any request, in this turn or a later one.
    pub(super) fn spent_conversation_budget(&self) -> Option<Limit> {
        let (policy, head) = (self.policy, &self.state.head);
        if let Some(cap) = policy.conversation_cost.filter(|cap| head.account.spent() >= *cap) {
            return Some(Limit::ConversationCost(cap));
        }
        let total = head.account.usage();
        if total.requests >= policy.conversation_requests {
            return Some(Limit::ConversationRequests(policy.conversation_requests));
        }
        let tokens = policy.conversation_tokens;
        (tokens < u64::MAX && total.total_tokens() >= tokens)
            .then_some(Limit::ConversationTokens(tokens))
    }

    /// The limit that forbids another transfer of this kind.
    pub(super) fn transfer_limit(&self, cause: Cause) -> Option<Limit> {
        let (policy, head) = (self.policy, &self.state.head);
        match cause {
            Cause::Handoff | Cause::Manager if head.handoffs >= policy.conversation_handoffs => {
                Some(Limit::ConversationHandoffs(policy.conversation_handoffs))
            }
            Cause::Handoff | Cause::Manager if head.turn.handoffs >= policy.handoffs => {
                Some(Limit::Handoffs(policy.handoffs))
            }
            Cause::Jump | Cause::Redirect | Cause::Then
                if head.turn.transfers >= policy.transfers =>
            {
                Some(Limit::Transfers(policy.transfers))
            }
            _ => None,
        }
    }

    pub(super) fn count_transfer(&mut self, cause: Cause) {
        let head = &mut self.state.head;
        match cause {
            Cause::Handoff | Cause::Manager => {
                head.handoffs = head.handoffs.saturating_add(1);
                head.turn.handoffs += 1;
            }
            Cause::Jump | Cause::Redirect | Cause::Then => head.turn.transfers += 1,
            Cause::Application | Cause::Escalation | Cause::Requires | Cause::Recovery => {}
        }
    }

    /// The error for a limit. A turn's own count starts again, so that `proceed` can go on.
    pub(super) fn limit_reached(
        &mut self,
        place: Place<'_>,
        limit: Limit,
    ) -> Result<Error, Blocked> {
        // A run that has failed would never report this error, so its counts must stay as they are.
        self.ensure_running()?;
        let turn = &mut self.state.head.turn;
        match limit {
            Limit::Handoffs(_) => turn.handoffs = 0,
            Limit::Transfers(_) => turn.transfers = 0,
            Limit::Tokens(_) => turn.tokens = 0,
            Limit::Cost(_) => turn.account.renew_allowance(),
            _ => {}
        }
        let transfers = self.state.history.transfers().get(turn.start.transfers..);
        let transfers = transfers.filter(|_| self.compaction.is_none()).unwrap_or_default();
        let first = transfers.first().map(|transfer| transfer.from.as_str());
        let active = self.state.head.active.as_ref().filter(|_| place.step.is_none());
        let outermost = place.path.segments().first().map(|segment| &*segment.name);
        let first = first.or(active.map(|active| &*active.agent)).or(outermost);
        let path = first.into_iter().chain(transfers.iter().map(|transfer| transfer.to.as_str()));
        Ok(place.blame(ErrorKind::Limit { limit, path: path.map(String::from).collect() }))
    }
}
