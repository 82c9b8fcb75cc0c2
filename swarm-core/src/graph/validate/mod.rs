//! The validator. `swarm!` runs it in the compiler, and the builder runs it in the program. It is
//! public only for generated code to call.
//!
//! Everything here is `const`, so there is no heap, iterator or `format!`: the caller lends
//! scratch memory, `each!` loops and `ConstString` formats. Indices are taken to be in range,
//! since both callers make them by looking names up.

/// A `for` loop over a slice and its indices, in a `const fn`.
macro_rules! each {
    ($index:pat, $item:pat in $slice:expr => $body:block) => {{
        let slice = $slice;
        let (mut next, count) = (0, slice.len());
        while next < count {
            let ($index, $item) = (next, &slice[next]);
            next += 1;
            $body
        }
    }};
}
pub(crate) use each;

mod agent_table;
mod aliases;
mod concurrent;
mod const_string;
mod flows;
mod inputs;
mod loops;
mod names;
mod nesting;
mod reach;
mod read;
mod report;
mod routes;
mod subswarms;
pub(crate) mod untrusted;

pub(crate) use const_string::ConstString;
pub use inputs::Fit;
pub(crate) use names::{MAX_WIRE_NAME, is_wire_name, tool_clash};
use read::clear;
pub(crate) use read::{hash, list, same, text};
pub use report::{Finding, Location, Report};

use super::Graph;
pub(super) use agent_table::AgentTable;
use nesting::Nesting;

/// What `swarm!` or the builder has found out before it calls the validator.
#[derive(Clone, Copy, Debug)]
pub struct Prechecks<'a> {
    /// False if a rule was left out of the graph because it has an error. The checks that need
    /// every route are then skipped.
    pub all_routes: bool,
    /// Whether each step's inputs have the right types, by flow and then by step. The inputs of a
    /// flow with no entries go unchecked.
    pub fits: &'a [&'a [Fit]],
}

/// How much scratch memory [`validate`] needs for this graph.
pub const fn scratch_len(graph: &Graph) -> usize {
    let members = list(&graph.members).len();
    AgentTable::slots(members)
        + 4 * members
        + 3 * list(&graph.flows).len()
        + untrusted::scratch_len(graph)
}

/// Adds each mistake in `graph` to `report`. `scratch` is [`scratch_len`] zeroes.
pub const fn validate(
    graph: &Graph,
    prechecks: Prechecks<'_>,
    scratch: &mut [usize],
    report: &mut Report,
) {
    let members = list(&graph.members).len();
    let (slots, scratch) = scratch.split_at_mut(AgentTable::slots(members));
    let (marks, scratch) = scratch.split_at_mut(members);
    let (work, scratch) = scratch.split_at_mut(3 * members);
    let (summaries, for_untrusted) = scratch.split_at_mut(3 * list(&graph.flows).len());

    let before = report.findings().len();
    let agent_table = names::check(graph, slots, report);
    let named = report.findings().len() == before;
    if named {
        aliases::check(graph, report);
    }
    let routed = routes::check(graph, &agent_table, prechecks.all_routes, work, report);
    // A mistake in a name or a rule would be reported again, as an unreachable agent or a loop.
    if named && routed && prechecks.all_routes {
        clear(work);
        reach::check(graph, &agent_table, marks, work, report);
        subswarms::check_used(graph, marks, report);
        clear(work);
        loops::check(graph, marks, work, report);
    }
    let nesting = Nesting::check(graph, summaries, report);
    flows::check(graph, &nesting, report);
    concurrent::check(graph, &nesting, report);
    if nesting.is_sound {
        inputs::check(graph, prechecks.fits, report);
    }
    // Text can be followed only through a graph that has no other mistake.
    if report.findings().len() == before && prechecks.all_routes {
        untrusted::check(graph, for_untrusted, report);
    }
    subswarms::blame_entries(graph, report);
}
