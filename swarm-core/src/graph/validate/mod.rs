//! The one validator. `swarm!` runs it in the compiler, and the builder runs it in the program.
//!
//! Everything here is `const`, so there is no heap, iterator or `format!`: the caller lends
//! scratch memory, `each!` loops and `Message` formats. Indices are taken to be in range,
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

mod directory;
mod flows;
mod inputs;
mod loops;
mod message;
mod names;
mod nesting;
mod reach;
mod read;
mod report;
mod routes;

pub use inputs::Fit;
pub(crate) use message::Message;
pub(crate) use names::{MAX_WIRE_NAME, tool_clash};
use read::clear;
pub(crate) use read::{hash, list, same, step_name, text};
pub use report::{Finding, Place, Report};

use super::Graph;
pub(super) use directory::Directory;
use nesting::Nesting;

/// What the validator is told besides the graph.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    /// False if a rule was left out for a mistake of its own, so that a route may be missing.
    pub all_routes: bool,
    /// Whether each step's inputs have the right types, by flow and then by step. The inputs of a
    /// flow with no entries go unchecked.
    pub fits: &'a [&'a [Fit]],
}

/// How much scratch memory [`validate`] needs for this graph.
pub const fn scratch_len(graph: &Graph) -> usize {
    let members = list(&graph.members).len();
    Directory::slots(members) + 4 * members + 3 * list(&graph.flows).len()
}

/// Adds each mistake in `graph` to `report`. `scratch` is [`scratch_len`] zeroes.
pub const fn validate(
    graph: &Graph,
    evidence: Evidence<'_>,
    scratch: &mut [usize],
    report: &mut Report,
) {
    let members = list(&graph.members).len();
    let (slots, scratch) = scratch.split_at_mut(Directory::slots(members));
    let (marks, scratch) = scratch.split_at_mut(members);
    let (work, summaries) = scratch.split_at_mut(3 * members);

    let before = report.findings().len();
    let directory = names::check(graph, slots, report);
    let named = report.findings().len() == before;
    let routed = routes::check(graph, &directory, evidence.all_routes, work, report);
    // A mistake in a name or a rule would come back as a lost agent or a loop.
    if named && routed && evidence.all_routes {
        clear(work);
        reach::check(graph, &directory, marks, work, report);
        clear(work);
        loops::check(graph, marks, work, report);
    }
    let nesting = Nesting::check(graph, summaries, report);
    flows::check(graph, &nesting, report);
    if nesting.is_sound {
        inputs::check(graph, evidence.fits, report);
    }
}
