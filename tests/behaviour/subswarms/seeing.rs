//! Subswarms in diagrams and under the explorer.

use swarm_test::explore;

use super::shop::*;
use crate::support::*;

/// The lines from the one that holds `opening` to the next that is indented as far.
fn block<'t>(text: &'t str, opening: &str) -> Vec<&'t str> {
    let mut lines = text.lines().skip_while(|line| !line.contains(opening));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let outer = indent(lines.next().unwrap());
    lines.take_while(|line| indent(line) > outer).collect()
}

#[test]
fn a_diagram_draws_each_swarm_around_its_agents_and_flows() {
    let (mermaid, dot) = (Shop::graph().to_mermaid(), Shop::graph().to_dot());
    for (text, start) in [(mermaid.replace("#58;", ":"), "subgraph s"), (dot, "subgraph cluster_s")]
    {
        let [billing, fraud] =
            [0, 1].map(|swarm| block(&text, &format!("{start}{swarm}")).join("\n"));
        assert_has!(billing, "Billing::triage", "flow Billing::audit", "end and return", &fraud);
        assert_has!(fraud, "Billing::Fraud::triage");
        assert_lacks!(fraud, "Billing::refunds");
        assert_lacks!(billing, "Shipping", "<b>triage");
    }
    assert_has!(mermaid, "requires !ctx.banned", "a2 -.->|\"verify()\"| a3", "<i>concurrent</i>");
}

#[tokio::test]
async fn the_explorer_finds_its_way_through_subswarms() {
    let shop = |model| (Shop::new(model, Log::default()), Caller("kim"));
    let explorer = || explore(shop, Customer::default()).max_steps(3_000);
    let found = explorer().invariant("no refund", |it| it.account.refunded == 0).run().await;
    assert_has!(found.unwrap_err(), "Billing::refunds");

    let coverage =
        explorer().invariant("an address is short", |it| it.parcel.to.city.len() < 1 << 20);
    let coverage = coverage.run().await.unwrap();
    for part in [
        "triage -> Billing::triage",
        "triage -> Billing::audit",
        "Billing::triage jumps to Billing::refunds",
    ] {
        assert!(!coverage.missed().contains(&part), "{coverage}");
    }
    assert!(coverage.missed().iter().all(|part| !part.ends_with("jumps to refunds")), "{coverage}");
}
