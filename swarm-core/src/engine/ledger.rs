//! The saved record of what a turn or a conversation has cost.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::usage::UsageByAgent;
use super::{Engine, Event, EventKind, State, StepPath};
use crate::history::{Charge, Cost, Costs, Money, Usage};
use crate::models::Price;

/// The model of the tokens that were used while the swarm had no prices.
const UNKNOWN_MODEL: &str = "(unknown)";

/// Empty, and not saved, in a swarm without prices. Cheap to clone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Ledger(Option<Arc<Entries>>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Entries {
    charges: Costs,
    /// What had been spent when the turn's cap last failed it.
    allowed_before: Money,
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn entries(&mut self) -> &mut Entries {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// What counts against a cap.
    pub fn spent(&self) -> Money {
        let Some(entries) = &self.0 else { return Money::ZERO };
        let amounts = entries.charges.charges().iter().filter_map(|charge| charge.cost.amount);
        amounts.sum::<Money>().saturating_sub(entries.allowed_before)
    }

    /// Starts the count against the cap again.
    pub fn renew_allowance(&mut self) {
        let spent = self.spent();
        let entries = self.entries();
        entries.allowed_before = entries.allowed_before + spent;
    }

    pub fn rename(&mut self, rename: impl Fn(&mut String)) {
        let Some(entries) = self.0.as_mut().map(Arc::make_mut) else { return };
        for mut charge in std::mem::take(&mut entries.charges).0 {
            rename(&mut charge.agent);
            entries.charges.add(charge);
        }
    }

    /// The charges, and as unpriced ones whatever of `usage` they leave out.
    pub fn costs(&self, usage: &UsageByAgent) -> Costs {
        let mut costs = self.0.as_ref().map(|it| it.charges.clone()).unwrap_or_default();
        for (agent, usage) in usage.iter() {
            let own = costs.charges().iter().filter(|charge| charge.agent == agent);
            let usage = usage.saturating_sub(own.map(|charge| charge.cost.usage).sum());
            // Beside other charges, a request without tokens is one that is still in flight.
            if usage.total_tokens() > 0 || self.is_empty() {
                let cost = Cost { amount: None, usage, estimated: false };
                costs.add(Charge { agent: agent.into(), model: UNKNOWN_MODEL.into(), cost });
            }
        }
        costs
    }

    fn estimate_unpriced(&mut self, usage: &UsageByAgent, price_of: &dyn Fn(&str) -> Price) {
        let mut costs = Costs::default();
        for mut charge in self.costs(usage).0 {
            if charge.cost.amount.is_none() {
                let estimate = price_of(&charge.agent).of(charge.cost.usage);
                charge.cost = Cost { estimated: true, ..estimate };
            }
            costs.add(charge);
        }
        self.entries().charges = costs;
    }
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

/// The usage and the ledger of a conversation or of a turn, as hooks read them.
#[derive(Clone, Default)]
pub(crate) struct Account {
    usage: UsageByAgent,
    ledger: Ledger,
}

impl Account {
    pub fn add(&mut self, spending: &Spending) {
        if let Spending::Attempt(agent, usage) = spending {
            self.usage.update(agent, |total| *total += Usage { requests: 0, ..*usage });
        }
        book(&mut self.usage, &mut self.ledger, spending);
    }

    pub fn usage(&self) -> Usage {
        self.usage.total()
    }

    pub fn spent(&self) -> Money {
        self.ledger.spent()
    }

    /// With prices, a first request that is in flight does not make the total unknown.
    pub fn costs(mut self, has_prices: bool) -> Costs {
        if has_prices {
            self.ledger.entries();
        }
        self.ledger.costs(&self.usage)
    }
}

fn book(usage: &mut UsageByAgent, ledger: &mut Ledger, spending: &Spending) {
    match spending {
        Spending::Attempt(..) => {}
        Spending::ByHook(agent, used) => usage.update(agent, |total| *total += *used),
        Spending::Charge(charge) => ledger.entries().charges.add(charge.clone()),
    }
}

impl State {
    /// What the conversation has cost, at the prices that its models had when they were asked.
    pub fn costs(&self) -> Costs {
        self.head.ledger.costs(&self.head.usage)
    }

    /// Those of the conversation and of its latest turn.
    pub(crate) fn accounts(&self) -> [Account; 2] {
        let head = &self.head;
        [(&head.usage, &head.ledger), (&head.turn.usage, &head.turn.ledger)]
            .map(|(usage, ledger)| Account { usage: usage.clone(), ledger: ledger.clone() })
    }

    pub(crate) fn book(&mut self, spending: &Spending, is_of_turn: bool) {
        let head = &mut self.head;
        book(&mut head.usage, &mut head.ledger, spending);
        if is_of_turn {
            book(&mut head.turn.usage, &mut head.turn.ledger, spending);
            if let Spending::ByHook(_, usage) = spending {
                head.turn.tokens = head.turn.tokens.saturating_add(usage.total_tokens());
            }
        }
    }

    /// Under a cap nothing is free, so what was used before there were prices is estimated.
    pub(crate) fn estimate_unpriced(&mut self, price_of: &dyn Fn(&str) -> Price) {
        let head = &mut self.head;
        head.ledger.estimate_unpriced(&head.usage, price_of);
        head.turn.ledger.estimate_unpriced(&head.turn.usage, price_of);
    }
}

/// Where the driver collects what is spent while effects run.
pub(crate) trait Till: Sync {
    fn take(&self) -> Vec<Spending>;
}

impl Engine<'_> {
    /// Books what has been spent since the last time. Each check of a budget starts with this.
    pub(crate) fn settle(&mut self) {
        let Some(till) = self.till else { return };
        for spending in till.take() {
            self.state.book(&spending, self.compaction.is_none());
            if let Spending::ByHook(name, usage) = spending {
                self.emit(|| Event::new(StepPath::root(name), EventKind::Usage(usage)));
            }
        }
    }
}
