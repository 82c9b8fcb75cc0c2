//! The validator's rules, each on the smallest swarms that keep it and break it.
//!
//! `ui-tests` shows how the compiler lays these findings out. Here they cost no compilation.

mod flows;
mod inputs;
mod loops;
mod names;
mod random;
mod reach;
mod report;
mod routes;
mod shorthand;

use swarm_core::graph::Graph;
use swarm_core::graph::validate::{Fit, Location, Prechecks, Report, scratch_len, validate};

use shorthand::graph;

fn report_with(graph: &Graph, prechecks: Prechecks) -> Report {
    let mut report = Report::EMPTY;
    validate(graph, prechecks, &mut vec![0; scratch_len(graph)], &mut report);
    report
}

/// The findings where each step's inputs have the right types, but for the `last` step of all.
fn report_ending_in(graph: &Graph, last: Fit) -> Report {
    let mut fits: Vec<_> = graph.flows.iter().map(|it| vec![Fit::Good; it.steps.len()]).collect();
    if let Some(fit) = fits.iter_mut().flatten().last() {
        *fit = last;
    }
    let fits: Vec<_> = fits.iter().map(Vec::as_slice).collect();
    report_with(graph, Prechecks { all_routes: true, fits: &fits })
}

fn report(graph: &Graph) -> Report {
    report_ending_in(graph, Fit::Good)
}

/// The report holds just these findings: each one's location, and some of its words.
#[track_caller]
fn assert_findings(report: &Report, expected: &[(Location, &str)]) {
    let places: Vec<_> = report.findings().iter().map(|finding| finding.location).collect();
    assert_eq!(places, expected.iter().map(|it| it.0).collect::<Vec<_>>(), "{report:#?}");
    for (finding, (_, words)) in report.findings().iter().zip(expected) {
        crate::support::assert_says(finding.message(), words);
    }
}

#[track_caller]
fn accepts(swarm: &str) {
    assert_findings(&report(&graph(swarm)), &[]);
}

/// The swarm has one mistake.
#[track_caller]
fn refuses(swarm: &str, location: Location, words: &str) {
    assert_findings(&report(&graph(swarm)), &[(location, words)]);
}
