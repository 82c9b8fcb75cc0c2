//! Random graphs. They skip the validator, so they also hold loops that it would refuse.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use serde_json::Value;
use swarm_core::__private::{AgentCode, AgentItem, Arguments, Code, Scope};
use swarm_core::graph::{
    Agent, Branch, Callee, Carry, Expression, Field, Flow, Graph, Guard, Handoff, Member, Redirect,
    Repeat, Step, Target, Then, Try,
};
use swarm_core::{Declaration, hooks};

use super::items::*;
use super::nested;
use crate::support::*;

pub struct Random;

impl Declaration for Random {
    type Context = World;
    type ConversationDependencies = ();
}

pub const DESKS: usize = 4;
const WRITER: Callee = Callee::Agent(4);
const READER: Callee = Callee::Agent(5);
const LISTER: Callee = Callee::Agent(6);
const ITEM: Callee = Callee::Agent(7);
const PAIR: [Callee; 2] = [Callee::Agent(8), Callee::Agent(9)];
const ARM: Expression = Expression { id: 0, source: Cow::Borrowed("a flag") };
const REVERSED: Expression = Expression { id: 1, source: Cow::Borrowed("reversed") };
pub const INNER: usize = 0;
pub const OUTER: usize = 1;

static AGENTS: LazyLock<(Vec<Agent>, Vec<AgentCode>)> = LazyLock::new(|| {
    macro_rules! built {
        ($($agent:ident),*) => { (vec![$($agent::AGENT),*], vec![$($agent::build().0),*]) };
    }
    built![desk0, desk1, desk2, desk3, writer, reader, lister, item, left, right]
});

/// One swarm, with no other inside it.
pub fn declare(rng: &mut Rng) -> (Graph, Code) {
    let (agents, code) = AGENTS.clone();
    let graph = Graph {
        name: "Random".into(),
        description: "".into(),
        members: agents.into_iter().enumerate().map(|(at, agent)| member(rng, at, agent)).collect(),
        flows: vec![inner_flow(rng), outer_flow(rng)].into(),
        step_tools: Vec::new().into(),
        start: Some(0),
        escalate: rng.bool().then(|| rng.usize(..DESKS)),
        default_then: Then::User,
        swarms: Vec::new().into(),
        untrusted_notices: false,
    };
    let mut code = Code { agents: code, ..Code::default() };
    for id in 0..6 {
        let holds =
            move |scope: Scope<'_>, _: &Arguments| Ok(scope.context::<World>().satisfies(id));
        code.guards.push(Arc::new(holds));
    }
    let arm = |scope: Scope<'_>, _: &Arguments| {
        Ok(Value::from(u8::from(scope.context::<World>().flags[2])))
    };
    let reversed = |_: Scope<'_>, outputs: &Arguments| {
        Ok(outputs.get::<Vec<u8>>("lister")?.into_iter().rev().collect())
    };
    code.expressions = vec![vec![Arc::new(arm), Arc::new(reversed)]; 2];
    (graph, code)
}

pub fn swarm(seed: u64, slow_tools: bool) -> (Swarm<Random>, Arc<Watch>) {
    let rng = &mut Rng::with_seed(seed);
    let depth = if seed < nested::FIRST_SEED { 0 } else { 1 + seed % 2 };
    let (graph, code, mut environment) = nested::declare(rng, depth, String::new());
    let (started, approved, faults, seen) = Default::default();
    let watch =
        Arc::new(Watch { graph: graph.clone(), slow_tools, started, approved, faults, seen });
    environment.provide(Arc::clone(&watch));

    let swarm = Swarm::assemble(graph, code, environment, super::model::hostile(seed))
        .max_handoffs(rng.u64(1..4))
        .max_transfers(rng.u64(2..9))
        // A dropped request counts, so runs that are compared must not end at such a limit.
        .max_requests(rng.u64(4..12) + if slow_tools { 0 } else { 1 << 32 })
        .max_step_requests(u64::MAX)
        .each_concurrency(rng.usize(1..4));
    // With a hook, each transfer waits for its verdict.
    (if rng.bool() { swarm.hook(hooks::from_fn(|_, _| Ok(()))) } else { swarm }, watch)
}

pub fn guard(rng: &mut Rng, percent: u8) -> Option<Guard> {
    (rng.u8(..100) < percent).then(|| Guard { id: rng.usize(..6), source: "a flag".into() })
}

fn member(rng: &mut Rng, index: usize, agent: Agent) -> Member {
    let (mut handoffs, mut redirects) = (Vec::new(), Vec::new());
    let carry = rng.choice([Carry::Recent, Carry::All, Carry::Nothing]).unwrap();
    let others = (0..DESKS).filter(|to| *to != index).map(Target::Agent);
    for to in others.chain([Target::Flow(INNER, carry), Target::Flow(OUTER, carry)]) {
        match (rng.u8(..10), to) {
            (0..6, _) => handoffs.push(Handoff { guard: guard(rng, 40), ..Handoff::to(to) }),
            (6, Target::Agent(to)) => redirects.push(Redirect { to, guard: guard(rng, 100) }),
            _ => {}
        }
    }
    let next = Then::Agent((index + rng.usize(1..DESKS)) % DESKS);
    let then = rng.choice([next, Then::User, Then::End, Then::Stay, Then::Back, Then::Auto]);
    let requires = guard(rng, [0, 40, 40, 40].get(index).copied().unwrap_or(8));
    Member { agent, handoffs: handoffs.into(), redirects: redirects.into(), then, requires }
}

fn inner_flow(rng: &mut Rng) -> Flow {
    let mut steps = Vec::new();
    for callee in PAIR {
        add(&mut steps, callee, rng.bool());
        vary(rng, &mut steps);
    }
    flow(rng, "inner", steps)
}

fn outer_flow(rng: &mut Rng) -> Flow {
    let (mut steps, mut callees) = (Vec::new(), [WRITER, READER, Callee::Flow(INNER)]);
    rng.shuffle(&mut callees);
    for callee in callees {
        add(&mut steps, callee, rng.u8(..4) > 0);
        vary(rng, &mut steps);
    }
    if rng.u8(..4) == 0 {
        add(&mut steps, Callee::User, false);
    }
    if rng.bool() {
        add(&mut steps, LISTER, false);
        add(&mut steps, ITEM, false);
        if let Some(each) = steps.last_mut().filter(|_| rng.bool()) {
            (each.fields, each.named) = (vec![Field { input: 0, path: REVERSED }].into(), true);
        }
        vary(rng, &mut steps);
    }
    flow(rng, "outer", steps)
}

fn add(steps: &mut Vec<Step>, callee: Callee, parallel: bool) {
    let stage = steps.last().map_or(0, |last| last.stage + usize::from(!parallel));
    let is_input = |step: &Step| step.stage + 1 == stage && !step.is_alternative();
    let inputs = (0..steps.len()).filter(|step| is_input(&steps[*step])).collect();
    steps.push(Step { each: callee == ITEM, ..Step::new(callee, stage, inputs) });
}

/// Perhaps gives the last step a `try`, a fallback or a second arm.
fn vary(rng: &mut Rng, steps: &mut Vec<Step>) {
    let Some(mut step) = steps.pop() else { return };
    let whole = if step.each { Try::List } else { Try::Run };
    step.tries = rng.choice([Try::Never, Try::Never, Try::Run, whole]).unwrap();
    let mut branches = Vec::from_iter((rng.u8(..3) == 0).then_some(Branch::Fallback));
    if rng.u8(..3) == 0 {
        step.branch = Branch::Match { subject: ARM, pattern: "false".into() };
        branches.push(Branch::Arm { pattern: "true".into() });
    }
    steps.push(step.clone());
    for branch in branches {
        steps.push(Step { callee: rng.choice(PAIR).unwrap(), branch, ..step.clone() });
    }
}

fn flow(rng: &mut Rng, name: &'static str, steps: Vec<Step>) -> Flow {
    Flow {
        name: name.into(),
        tool_name: name.into(),
        aliases: Vec::new().into(),
        description: "".into(),
        repeat: (rng.u8(..4) == 0).then(|| Repeat { rounds: 2, until: guard(rng, 50) }),
        yields: rng.bool().then(|| rng.usize(..steps.len())),
        steps: steps.into(),
        untrusted: false,
    }
}
