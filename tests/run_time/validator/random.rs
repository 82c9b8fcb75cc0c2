//! The validator on random graphs, against the plainest statement of each rule.

use std::collections::BTreeSet;

use fastrand::Rng;
use swarm_core::graph::{Callee, Flow, Graph, Handoff, Member, Redirect, Step, Target, Then};

use super::shorthand::{self, guard};

fn findings(graph: &Graph) -> Vec<String> {
    super::report(graph).findings().iter().map(|finding| finding.message().to_owned()).collect()
}

fn has(findings: &[String], words: &str) -> bool {
    findings.iter().any(|finding| finding.contains(words))
}

fn member(index: usize) -> Member {
    shorthand::member(&format!("a{index}"))
}

fn graph(members: Vec<Member>, flows: Vec<Flow>) -> Graph {
    Graph { members: members.into(), flows: flows.into(), ..shorthand::graph("start a0") }
}

/// Agents whose rules are each valid on their own. Returns where each one leads as well.
fn routes(rng: &mut Rng) -> (Graph, Vec<Vec<usize>>) {
    let count = rng.usize(2..7);
    let (mut members, mut edges) = (Vec::new(), Vec::new());
    for index in 0..count {
        let (mut member, mut targets) = (member(index), Vec::new());
        let mut other = |rng: &mut Rng| {
            targets.push((index + rng.usize(1..count)) % count);
            targets[targets.len() - 1]
        };
        let always = rng.u8(..6) == 0;
        if always || rng.u8(..4) == 0 {
            let guard = (!always).then(guard);
            member.redirects.to_mut().push(Redirect { to: other(rng), guard });
        }
        if !always && rng.bool() {
            let to = Target::Agent(other(rng));
            member.handoffs.to_mut().push(Handoff::to(to));
        }
        member.then = match rng.u8(..6) {
            _ if always => None,
            0 => Some(Then::Stay),
            1 => Some(Then::End),
            _ => Some(Then::Agent(other(rng))),
        };
        members.push(member);
        edges.push(targets);
    }
    (graph(members, Vec::new()), edges)
}

fn closure(edges: &[Vec<usize>], from: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let mut reached = BTreeSet::from_iter(from);
    for _ in edges {
        reached.extend(reached.clone().iter().flat_map(|index| &edges[*index]));
    }
    reached
}

#[test]
fn unreachable_agents_and_closed_loops_are_found_exactly() {
    let mut valid = 0;
    for seed in 0..5000 {
        let (graph, edges) = routes(&mut Rng::with_seed(seed));
        let findings = findings(&graph);
        let ends = |index: usize| graph.members[index].then == Some(Then::End);
        let trapped = (0..edges.len()).any(|index| !closure(&edges, [index]).into_iter().any(ends));
        let lost = closure(&edges, [0]).len() < edges.len();
        assert_eq!(has(&findings, "no way out"), trapped, "seed {seed}: {findings:?}");
        assert_eq!(has(&findings, "no conversation can reach"), lost, "seed {seed}: {findings:?}");
        assert_eq!(findings.is_empty(), !trapped && !lost, "seed {seed}: {findings:?}");
        valid += usize::from(findings.is_empty());
    }
    assert!(valid > 500, "only {valid} graphs were valid");
}

#[test]
fn flows_inside_themselves_are_found_exactly() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..6);
        let edges: Vec<Vec<_>> =
            (0..count).map(|_| (0..count).filter(|_| rng.u8(..5) == 0).collect()).collect();
        let flows = edges.iter().enumerate().map(|(index, inner)| {
            let callees = inner.iter().copied().map(Callee::Flow).chain([Callee::User]);
            let steps = callees.enumerate().map(|(stage, callee)| {
                let inputs = stage.checked_sub(1).into_iter().collect();
                Step::new(callee, stage, inputs)
            });
            Flow {
                name: format!("f{index}").into(),
                tool_name: format!("f{index}").into(),
                aliases: Vec::new().into(),
                description: "".into(),
                steps: steps.collect(),
                repeat: None,
                yields: None,
                untrusted: false,
            }
        });
        let findings = findings(&graph(vec![member(0)], flows.collect()));
        let cyclic = (0..count).any(|index| closure(&edges, edges[index].clone()).contains(&index));
        assert_eq!(has(&findings, "a step of itself"), cyclic, "seed {seed}: {findings:?}");
        assert_eq!(findings.is_empty(), !cyclic, "seed {seed}: {findings:?}");
    }
}
