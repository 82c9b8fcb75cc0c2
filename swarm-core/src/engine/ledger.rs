//! The saved record of what a turn or a conversation has cost.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state::Head;
use super::usage::UsageByAgent;
use super::{Engine, Event, EventKind, State, StepPath};
use crate::history::{Charge, Cost, Costs, Money, Usage};
use crate::models::Price;

/// The model of the tokens that were used while the swarm had no prices.
const UNKNOWN_MODEL: &str = "(unknown)";

/// The tokens and the money that a conversation, or one turn, has used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Account {
    pub(super) usage: UsageByAgent,
    /// `None` in a swarm without prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ledger: Option<Arc<Ledger>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Ledger {
    charges: Costs,
    /// What had been spent when the turn's cap last failed it.
    allowed_before: Money,
}

/// Something spent that the state does not hold yet.
#[derive(Clone)]
pub(crate) enum Spending {
    /// An attempt at a request, with its tokens. The engine counts those when the request ends.
    Attempt(String, Usage),
    /// What a hook's own request used, which the engine learns of in no other way.
    ByHook(String, Usage),
    Charge(Charge),
}

impl Account {
    pub fn add(&mut self, spending: &Spending) {
        match spending {
            Spending::Attempt(agent, used) => self.usage.add(agent, Usage { requests: 0, ..*used }),
            Spending::ByHook(agent, used) => self.usage.add(agent, *used),
            Spending::Charge(charge) => self.ledger_mut().charges.add(charge.clone()),
        }
    }

    pub fn usage(&self) -> Usage {
        self.usage.total()
    }

    /// What counts against a cap.
    pub fn spent(&self) -> Money {
        let Some(ledger) = &self.ledger else { return Money::ZERO };
        let amounts = ledger.charges.charges().iter().filter_map(|charge| charge.cost.amount);
        amounts.sum::<Money>().saturating_sub(ledger.allowed_before)
    }

    /// The charges, and as unpriced ones whatever usage they leave out. With `awaits_charges`, or
    /// beside other charges, a request without tokens is taken to be still in flight.
    pub fn costs(&self, awaits_charges: bool) -> Costs {
        let mut costs = self.ledger.as_ref().map(|it| it.charges.clone()).unwrap_or_default();
        for (agent, usage) in self.usage.iter() {
            let own = costs.charges().iter().filter(|charge| charge.agent == agent);
            let usage = usage.saturating_sub(own.map(|charge| charge.cost.usage).sum());
            if usage.total_tokens() > 0 || (!awaits_charges && self.ledger.is_none()) {
                let cost = Cost { amount: None, usage, estimated: false };
                costs.add(Charge { agent: agent.into(), model: UNKNOWN_MODEL.into(), cost });
            }
        }
        costs
    }

    /// Starts the count against the cap again.
    pub(super) fn renew_allowance(&mut self) {
        let spent = self.spent();
        let ledger = self.ledger_mut();
        ledger.allowed_before = ledger.allowed_before + spent;
    }

    /// Gives each agent the name that `rename` has for it, if any.
    pub(super) fn rename<'n>(&mut self, rename: impl Fn(&str) -> Option<&'n str>) {
        for (agent, used) in std::mem::take(&mut self.usage).iter() {
            self.usage.add(rename(agent).unwrap_or(agent), used);
        }
        let Some(ledger) = self.ledger.as_mut().map(Arc::make_mut) else { return };
        for mut charge in std::mem::take(&mut ledger.charges).0 {
            charge.agent = rename(&charge.agent).map_or(charge.agent, String::from);
            ledger.charges.add(charge);
        }
    }

    fn estimate_unpriced(&mut self, price_of: &dyn Fn(&str) -> Price) {
        let mut costs = Costs::default();
        for mut charge in self.costs(false).0 {
            if charge.cost.amount.is_none() {
                let estimate = price_of(&charge.agent).of(charge.cost.usage);
                charge.cost = Cost { estimated: true, ..estimate };
            }
            costs.add(charge);
        }
        self.ledger_mut().charges = costs;
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        Arc::make_mut(self.ledger.get_or_insert_default())
    }
}

impl From<UsageByAgent> for Account {
    fn from(usage: UsageByAgent) -> Self {
        Self { usage, ledger: None }
    }
}

impl Head {
    /// Changes the account of the conversation, and that of its turn too if `is_of_turn`.
    pub fn update_accounts(&mut self, is_of_turn: bool, update: impl Fn(&mut Account)) {
        update(&mut self.account);
        if is_of_turn {
            update(&mut self.turn.account);
        }
    }

    /// Adds to the accounts, and to the tokens that count against the turn's limit.
    pub fn add_usage(&mut self, is_of_turn: bool, agent: &str, used: Usage) {
        self.update_accounts(is_of_turn, |account| account.usage.add(agent, used));
        if is_of_turn {
            self.turn.tokens = self.turn.tokens.saturating_add(used.total_tokens());
        }
    }
}

impl State {
    /// What the conversation has cost, at the prices that its models had when they were asked.
    pub fn costs(&self) -> Costs {
        self.head.account.costs(false)
    }

    /// The accounts of the conversation and of its latest turn.
    pub(crate) fn accounts(&self) -> [Account; 2] {
        [self.head.account.clone(), self.head.turn.account.clone()]
    }

    pub(crate) fn book(&mut self, spending: &Spending, is_of_turn: bool) {
        match spending {
            Spending::Attempt(..) => {}
            Spending::ByHook(agent, used) => self.head.add_usage(is_of_turn, agent, *used),
            Spending::Charge(_) => self.head.update_accounts(is_of_turn, |it| it.add(spending)),
        }
    }

    /// Under a cap nothing is free, so what was used before there were prices is estimated.
    pub(crate) fn estimate_unpriced(&mut self, price_of: &dyn Fn(&str) -> Price) {
        self.head.update_accounts(true, |account| account.estimate_unpriced(price_of));
    }
}

/// Where the driver collects what is spent while effects run.
pub(crate) trait SpendingSource: Sync {
    fn take(&self) -> Vec<Spending>;
}

impl Engine<'_> {
    /// Books what has been spent since the last time. Each check of a budget starts with this.
    pub(crate) fn book_spending(&mut self) {
        let Some(source) = self.spending_source else { return };
        for spending in source.take() {
            self.state.book(&spending, self.compaction.is_none());
            if let Spending::ByHook(name, usage) = spending {
                self.emit(|| Event::new(StepPath::root(name), EventKind::Usage(usage)));
            }
        }
    }
}
