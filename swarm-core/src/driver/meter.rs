//! Collects what a conversation spends, for its ledger and for its hooks to read.

use std::sync::{Arc, Mutex, MutexGuard};

use super::settings::Settings;
use super::swarm::Shared;
use crate::engine::{Account, Command, Error, ErrorKind, Limit, Spending, SpendingSource, State};
use crate::history::{Charge, Cost, Costs, MANAGER, Money, Usage};
use crate::hooks::BoxedHook;
use crate::models::{Model, ModelError, Payer, Price, Reply, Request};

/// Only a swarm with hooks, prices or a cap on cost has one. A clone is a handle to the same meter.
#[derive(Clone)]
pub(crate) struct Meter(Arc<Parts>);

struct Parts {
    has_prices: bool,
    is_capped: bool,
    conversation_cap: Option<Money>,
    hooks: Vec<Arc<dyn BoxedHook>>,
    readings: Mutex<Readings>,
}

#[derive(Default)]
struct Readings {
    unbooked: Vec<Spending>,
    /// Those of the conversation and of the turn, without what is unbooked.
    accounts: [Account; 2],
    /// What the conversation had spent when the run began.
    spent_before: Money,
}

/// Whose total a hook asks for.
#[derive(Clone, Copy)]
pub(crate) enum Period {
    Conversation,
    Turn,
}

impl Settings {
    /// Every model that the swarm may ask first.
    pub(super) fn models(&self) -> impl Iterator<Item = &Model> {
        let own = self.agents.iter().filter_map(|agent| agent.model.as_ref());
        own.chain(&self.manager_model).chain([&self.model])
    }
}

impl Meter {
    pub(super) fn new(settings: &Settings) -> Option<Self> {
        let has_prices =
            settings.models().any(|model| model.find(|it| it.own_price().is_some()).is_some());
        let conversation_cap = settings.policy.conversation_cost;
        let is_capped = settings.policy.cost.is_some() || conversation_cap.is_some();
        (has_prices || is_capped || !settings.hooks.is_empty()).then(|| {
            let (hooks, readings) = (settings.hooks.clone(), Mutex::default());
            Self(Arc::new(Parts { has_prices, is_capped, conversation_cap, hooks, readings }))
        })
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        crate::lock(&self.0.readings)
    }

    /// Begins a run, or refuses one whose cap could not be kept before it has any effect.
    pub(super) fn begin(
        &self,
        Shared { settings, program, .. }: &Shared,
        state: &mut State,
        command: &mut Command,
    ) -> Result<(), Error> {
        self.book(state, false);
        if self.0.is_capped && (command.is_turn() || matches!(command, Command::Compact(_))) {
            settings.models().try_for_each(require_price)?;
            state.estimate_unpriced(&|agent| {
                let own =
                    program.agent_named(agent).and_then(|it| settings.agents[it].model.as_ref());
                let own = own.or(settings.manager_model.as_ref().filter(|_| agent == MANAGER));
                own.unwrap_or(&settings.model).own_price().unwrap_or(Price::FREE)
            });
        }
        let opens_turn = matches!(command, Command::Notify(_) | Command::HandTo(_))
            || command.user_message().is_some();
        let [conversation, turn] = state.accounts();
        let mut readings = self.readings();
        readings.spent_before = conversation.spent();
        readings.accounts = [conversation, if opens_turn { Account::default() } else { turn }];
        Ok(())
    }

    /// Lets the hooks read the state as it is now.
    pub(super) fn show(&self, state: &State) {
        self.readings().accounts = state.accounts();
    }

    /// Books what was spent outside the engine's run, and says whether there was any.
    pub(super) fn book(&self, state: &mut State, is_of_turn: bool) -> bool {
        let unbooked = self.take();
        unbooked.iter().for_each(|spending| state.book(spending, is_of_turn));
        !unbooked.is_empty()
    }

    /// The model, with each attempt charged to `agent`.
    pub(super) fn billing(&self, model: &Model, agent: &str) -> Result<Model, Error> {
        self.billing_as(model, agent, Spending::Attempt)
    }

    fn billing_as(
        &self,
        model: &Model,
        agent: &str,
        used: fn(String, Usage) -> Spending,
    ) -> Result<Model, Error> {
        if self.0.is_capped {
            require_price(model)?;
        }
        let (meter, agent) = (self.clone(), agent.to_owned());
        let charge = move |model: &str, cost: Cost| {
            let unbooked = &mut meter.readings().unbooked;
            unbooked.push(used(agent.clone(), cost.usage));
            if meter.0.has_prices || cost.amount.is_some() {
                let (agent, model) = (agent.clone(), model.into());
                unbooked.push(Spending::Charge(Charge { agent, model, cost }));
            }
        };
        let payer = Payer { charge: Box::new(charge), needs_counts: self.0.is_capped };
        Ok(model.billed_to(&Arc::new(payer)))
    }

    /// Makes a hook's own request. A run that began within the cap may finish its checks, so that
    /// the answer which reaches the cap is not refused for want of one.
    pub async fn ask(&self, model: &Model, request: &Request<'_>) -> Result<Reply, Error> {
        let spent = self.readings().spent_before;
        if let Some(cap) = self.0.conversation_cap.filter(|cap| spent >= *cap) {
            let limit = Limit::ConversationCost(cap);
            return Err(ErrorKind::Limit { limit, path: Vec::new() }.into());
        }
        let reply = self.billing_as(model, request.agent, Spending::ByHook)?.reply(request).await;
        Ok(reply.inspect_err(|error| self.report_failure(error))?)
    }

    pub(super) fn report_failure(&self, error: &ModelError) {
        self.0.hooks.iter().for_each(|hook| hook.on_model_error(error));
    }

    pub fn usage(&self, period: Period) -> Usage {
        self.account(period).usage()
    }

    pub fn costs(&self, period: Period) -> Costs {
        self.account(period).costs(self.0.has_prices)
    }

    fn account(&self, period: Period) -> Account {
        let readings = self.readings();
        let mut account = readings.accounts[period as usize].clone();
        readings.unbooked.iter().for_each(|spending| account.add(spending));
        account
    }
}

impl SpendingSource for Meter {
    fn take(&self) -> Vec<Spending> {
        std::mem::take(&mut self.readings().unbooked)
    }
}

fn require_price(model: &Model) -> Result<(), Error> {
    match model.unpriced() {
        Some(model) => Err(ErrorKind::Unpriced(model.name().into()).into()),
        None => Ok(()),
    }
}
