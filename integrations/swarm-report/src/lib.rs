#![doc = include_str!("../README.md")]

mod context;
mod item;
mod jobs;
mod layout;
mod map;
mod page;
mod routes;
mod timeline;

use std::collections::BTreeMap;

use serde::Serialize;
use swarm_core::history::{Cost, Costs};
use swarm_core::{Graph, PendingCall, State};

/// Why a state has no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It was saved in a newer format.
    #[error(transparent)]
    State(#[from] swarm_core::Error),
    /// Its context cannot be written as JSON.
    #[error("cannot write the context as JSON: {0}")]
    Context(#[from] serde_json::Error),
}

/// The report of a conversation, live or saved: its graph with the path taken, a timeline of all
/// that was said and called, the context, and the tokens and time of each agent. With
/// `Swarm::record_changes` it shows the context at each step.
///
/// It holds the whole conversation and its context, so share it as you would the saved state.
pub fn html(graph: &Graph, state: &State) -> Result<String, Error> {
    state.check_version()?;
    let timeline::Timeline { items, costs } = timeline::Timeline::new(graph, state);
    let report = Report {
        swarm: &graph.name,
        map: layout::arrange(map::Map::new(graph, state.history().transfers())),
        items,
        costs,
        money: money(&state.costs()),
        context: context::Tree::new(&state.context_json()?),
        changes_unknown: has_unknown_changes(state),
        pending: state.pending().iter().map(describe).collect(),
        awaits_user: state.awaits_user(),
        is_open: state.is_open(),
        is_stopped: state.is_stopped(),
        has_failed: state.has_failed(),
    };
    Ok(page::page(&serde_json::to_string(&report)?))
}

/// All that the page's script is given.
#[derive(Serialize)]
struct Report<'a> {
    swarm: &'a str,
    map: map::Map,
    items: Vec<item::Item>,
    costs: BTreeMap<String, timeline::Cost>,
    money: Option<Money>,
    context: context::Tree,
    /// Some call's changes were not recorded, so the context at an earlier step cannot be shown.
    changes_unknown: bool,
    /// The id of each call that waits, and what it is.
    pending: Vec<(String, String)>,
    awaits_user: bool,
    is_open: bool,
    is_stopped: bool,
    has_failed: bool,
}

/// Amounts as text, since a script would round them.
#[derive(Serialize)]
struct Money {
    total: String,
    by_agent: BTreeMap<String, String>,
}

/// `None` if no request had a price.
fn money(costs: &Costs) -> Option<Money> {
    let text = |cost: Cost| match cost.amount {
        Some(amount) => format!("{}{amount}", if cost.estimated { "about " } else { "" }),
        None => "unknown".into(),
    };
    let by_agent = costs.by_agent().into_iter().map(|(who, cost)| (who.into(), text(cost)));
    let is_priced = costs.charges().iter().any(|charge| charge.cost.amount.is_some());
    is_priced.then(|| Money { total: text(costs.total()), by_agent: by_agent.collect() })
}

fn has_unknown_changes(state: &State) -> bool {
    let open = state.open_steps();
    let in_flows = state.steps().iter().flat_map(|step| &step.messages);
    let all = in_flows.chain(open.iter().flat_map(|step| &step.messages));
    let all = all.chain(state.history().messages()).map(|message| &**message);
    all.chain(state.open_reply()).flat_map(|it| &it.calls).any(|call| call.changes_unknown)
}

fn describe(call: &PendingCall) -> (String, String) {
    let arguments = serde_json::Value::from(call.arguments().clone());
    (call.call_id().into(), format!("{} calls {} {arguments}", call.path(), call.tool()))
}
