//! A conversation as one HTML file that loads nothing: see [`html`].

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
/// that was said and called, the context at each step, and the tokens and time of each agent.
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
        context: context::Tree::new(&state.context_json()?),
        pending: state.pending().iter().map(describe).collect(),
        awaits_user: state.awaits_user(),
        is_open: state.is_open(),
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
    context: context::Tree,
    pending: Vec<String>,
    awaits_user: bool,
    is_open: bool,
}

fn describe(call: &PendingCall) -> String {
    let arguments = serde_json::Value::from(call.arguments().clone());
    format!("{} calls {} {arguments}", call.path(), call.tool())
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/report.md")]
struct Manual;
