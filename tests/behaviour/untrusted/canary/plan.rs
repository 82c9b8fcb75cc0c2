//! A random swarm: a source or two, a sensitive tool, and a few things that might connect them.

use fastrand::Rng;
use swarm_core::builder::{
    AgentSpec, BranchSpec, BuildError, Dynamic, FlowSpec, InputSpec, MatchSpec, Round, Route,
    StepSpec, SwarmBuilder,
};
use swarm_core::graph::Carry;

use super::items::{self, Leaks, Notes, Report};
use crate::support::*;

/// The type of a step's parameter or output.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    Nothing,
    Text,
    Verdict,
    Bytes,
    /// It has a field of each of the types `Text` and `Verdict`.
    Report,
    /// JSON, which fits every type until the flow runs.
    Any,
    /// A type that only `Any` takes.
    Other,
}

impl Type {
    fn fills(self, parameter: Self) -> bool {
        let is_field = self == Self::Report && matches!(parameter, Self::Text | Self::Verdict);
        self == parameter || is_field || self == Self::Any || parameter == Self::Any
    }
}

/// A name, with what it takes and gives as a step.
type Item = (&'static str, Type, Type);

const SOURCES: [Item; 13] = [
    ("read_added", Type::Nothing, Type::Any),
    ("read_receipt", Type::Nothing, Type::Other),
    ("read_file", Type::Nothing, Type::Other),
    ("read_aloud", Type::Nothing, Type::Verdict),
    ("read_into_notes", Type::Nothing, Type::Other),
    ("read_later", Type::Nothing, Type::Text),
    ("read_outside", Type::Nothing, Type::Text),
    ("read_mail", Type::Nothing, Type::Text),
    ("read_mail", Type::Nothing, Type::Text),
    ("read_mail", Type::Nothing, Type::Text),
    ("read_bytes", Type::Nothing, Type::Bytes),
    ("read_into_notes", Type::Nothing, Type::Other),
    ("read_and_fail", Type::Nothing, Type::Verdict),
];
const RELAYS: [Item; 12] = [
    ("post", Type::Text, Type::Other),
    ("invert", Type::Verdict, Type::Verdict),
    ("save", Type::Text, Type::Other),
    ("checked", Type::Nothing, Type::Verdict),
    ("save", Type::Text, Type::Other),
    ("load", Type::Nothing, Type::Text),
    ("quote", Type::Nothing, Type::Text),
    ("archive", Type::Nothing, Type::Other),
    ("echo", Type::Text, Type::Text),
    ("complain", Type::Text, Type::Verdict),
    ("rate", Type::Text, Type::Verdict),
    ("approved", Type::Text, Type::Text),
];
const LIST_TAKERS: [Item; 3] = [
    ("spell", Type::Bytes, Type::Text),
    ("byte", Type::Bytes, Type::Bytes),
    ("pay_by_byte", Type::Bytes, Type::Other),
];
const PAY_ANY: Item = ("pay_added", Type::Any, Type::Other);
const SINKS: [Item; 7] = [
    ("pay_by_notes", Type::Nothing, Type::Other),
    ("pay", Type::Text, Type::Other),
    ("pay", Type::Text, Type::Other),
    ("pay_at_times", Type::Text, Type::Other),
    ("pay_by_notes", Type::Nothing, Type::Other),
    ("pay_by_history", Type::Nothing, Type::Other),
    ("pay_by_verdict", Type::Verdict, Type::Other),
];
const FUNCTIONS: [Item; 9] = [
    ("reporter", Type::Nothing, Type::Report),
    ("signer", Type::Nothing, Type::Other),
    ("rewriter", Type::Text, Type::Text),
    ("note_reader", Type::Nothing, Type::Text),
    ("historian", Type::Nothing, Type::Text),
    ("judge", Type::Nothing, Type::Verdict),
    ("judge", Type::Nothing, Type::Verdict),
    ("speller", Type::Nothing, Type::Bytes),
    ("clerk", Type::Verdict, Type::Text),
];
const DESKS: [&str; 3] = ["desk0", "desk1", "desk2"];
const WORKERS: [&str; 3] = ["worker0", "worker1", "worker2"];
const FLOWS: [&str; 3] = ["flow0", "flow1", "flow2"];

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Each agent with the names of its tools.
    agents: Vec<(&'static str, Vec<&'static str>)>,
    desks: usize,
    pub flows: Vec<FlowPlan>,
    edges: Vec<Edge>,
    thens: Vec<(&'static str, &'static str)>,
    pub untrusted_notices: bool,
}

#[derive(Clone, Debug)]
pub struct FlowPlan {
    pub name: &'static str,
    alias: Option<&'static str>,
    spec: FlowSpec,
    callees: Vec<&'static str>,
    takes: Type,
    gives: Type,
    pub is_untrusted: bool,
}

#[derive(Clone, Debug)]
struct Edge {
    from: &'static str,
    to: &'static str,
    /// For an edge to a flow: what it carries, whether it is for the user and whether it overlaps.
    nested: Option<(Carry, bool, bool)>,
}

fn one_in(rng: &mut Rng, odds: u8) -> bool {
    rng.u8(..odds) == 0
}

impl Plan {
    pub fn new(rng: &mut Rng) -> Self {
        let mut plan = Self { desks: rng.usize(0..=DESKS.len()), ..Self::default() };
        for desk in &DESKS[..plan.desks] {
            plan.add_agent(rng, desk);
        }
        for name in &FLOWS[..rng.usize(1..=FLOWS.len())] {
            plan.add_flow(rng, name);
        }
        plan.add_routes(rng);
        plan.untrusted_notices = plan.desks > 0 && one_in(rng, 32);
        plan
    }

    /// The next version of the program: it has no readers left among its agents, expects no
    /// stranger's text from the application, pays in more places, and has renamed its last flow.
    pub fn successor(&self, rng: &mut Rng) -> Self {
        let mut next = Self { untrusted_notices: false, ..self.clone() };
        for (name, tools) in &mut next.agents {
            tools.retain(|tool| !tool.starts_with("read_"));
            if one_in(rng, 3) && !tools.iter().any(|tool| tool.starts_with("pay")) {
                let sink = rng.choice(SINKS).filter(|_| items::agent(name).is_none());
                tools.push(sink.unwrap_or(PAY_ANY).0);
            }
        }
        next.flows.iter_mut().for_each(|flow| flow.is_untrusted = false);
        let last = next.flows.last_mut().unwrap();
        next.edges.iter_mut().filter(|it| it.to == last.name).for_each(|it| it.to = "renamed");
        (last.name, last.alias) = ("renamed", Some(last.name));
        next
    }

    fn add_agent(&mut self, rng: &mut Rng, name: &'static str) {
        if self.agents.iter().any(|(other, _)| *other == name) {
            return;
        }
        // An agent that does both, or that reads in the chat, is nearly always refused.
        let reads = one_in(rng, if DESKS.contains(&name) { 10 } else { 6 });
        let (pays, mut tools) = (!reads && one_in(rng, 5), Vec::new());
        if items::agent(name).is_some() {
            tools.extend(reads.then_some("read_added"));
            tools.extend(pays.then_some("pay_added"));
        } else {
            tools.extend(rng.choice(SOURCES).filter(|_| reads).map(|it| it.0));
            tools.extend(rng.choice(SINKS).filter(|_| pays).map(|it| it.0));
            tools.extend(rng.choice(RELAYS).filter(|_| rng.bool()).map(|it| it.0));
        }
        self.agents.push((name, tools));
    }

    fn add_flow(&mut self, rng: &mut Rng, name: &'static str) {
        let (mut stages, mut takes, mut gives) = (Vec::<Vec<_>>::new(), Type::Nothing, Type::Other);
        // Each step so far, with its stage and the type of its output.
        let mut steps: Vec<(&str, usize, Type)> = Vec::new();
        let length = rng.usize(1..=4);
        while steps.len() < length {
            let is_parallel = !steps.is_empty() && one_in(rng, 8);
            let stage = stages.len() - usize::from(is_parallel);
            let (callee, input, mut output) = self.pick_step(rng, &steps);
            let fitting = steps.iter().filter(|it| it.1 < stage && it.2.fills(input));
            let fitting: Vec<_> = fitting.collect();
            let source = if rng.bool() { fitting.last() } else { rng.choice(&fitting) };
            let takes_json = source.is_some_and(|it| it.2 == Type::Any);
            let mut step = match (input, source) {
                _ if steps.iter().any(|it| it.0 == callee) => continue,
                (Type::Nothing, _) => StepSpec::new(callee),
                (Type::Text, _) if stage == 0 => {
                    takes = input;
                    StepSpec::new(callee)
                }
                (Type::Text, Some((source, _, Type::Report))) => StepSpec::new(callee)
                    .inputs([InputSpec::field(*source, "text", |it: &Report| &it.text)]),
                (Type::Verdict, Some((source, _, Type::Report))) => StepSpec::new(callee)
                    .inputs([InputSpec::field(*source, "verdict", |it: &Report| &it.verdict)]),
                (_, Some(source)) => StepSpec::new(callee).inputs([source.0]),
                _ => continue,
            };
            let is_each = callee.ends_with("byte");
            step = if is_each { step.each() } else { step };
            if one_in(rng, if takes_json { 2 } else { 6 }) {
                step = if is_each && rng.bool() { step.try_each() } else { step.tried() };
                output = Type::Other;
            }
            let other = rng.choice(WORKERS).unwrap();
            let is_free = other != callee && steps.iter().all(|it| it.0 != other);
            let branch: BranchSpec = if output == Type::Text && is_free && one_in(rng, 5) {
                self.add_agent(rng, other);
                steps.push((other, stage, Type::Other));
                let has_notes = |notes: &Notes, _: &Round<'_>| !notes.text.is_empty();
                match rng.bool() {
                    true => step.or(other).into(),
                    false => {
                        steps.push(("match", stage, output));
                        MatchSpec::new("notes").arm("any", has_notes, step).otherwise(other)
                    }
                }
            } else {
                step.into()
            };
            if WORKERS.contains(&callee) || items::agent(callee).is_some() {
                self.add_agent(rng, callee);
            }
            stages.resize(stage + 1, Vec::new());
            stages[stage].push(branch);
            gives = if is_parallel { Type::Other } else { output };
            steps.push((callee, stage, output));
        }
        let mut spec = stages.into_iter().fold(FlowSpec::new(), FlowSpec::parallel);
        if one_in(rng, 5) {
            spec = spec.repeat(2);
        }
        if let Some((step, _, output)) = rng.choice(&steps).filter(|_| one_in(rng, 6)) {
            (spec, gives) = (spec.yields(*step), *output);
        }
        let (callees, is_untrusted) = (steps.iter().map(|it| it.0).collect(), one_in(rng, 10));
        self.flows.push(FlowPlan { name, alias: None, spec, callees, takes, gives, is_untrusted });
    }

    /// Sources tend to come first, and each rare type tends to be followed by a step that takes it.
    /// A flow that saves a text tends to be followed by one that pays by it.
    fn pick_step(&self, rng: &mut Rng, steps: &[(&str, usize, Type)]) -> Item {
        let inner = rng.choice(&self.flows).map(|it| (it.name, it.takes, it.gives));
        let last = steps.last().map(|it| it.2);
        let is_saved = self.flows.iter().any(|flow| flow.callees.contains(&"save"));
        let picked = match rng.u8(..20) {
            0..7 if steps.is_empty() => rng.choice(SOURCES),
            0..12 if steps.is_empty() && is_saved => {
                Some(("pay_by_notes", Type::Nothing, Type::Other))
            }
            0..10 if steps.is_empty() => Some(("save", Type::Text, Type::Other)),
            0..12 if last == Some(Type::Bytes) => rng.choice(LIST_TAKERS),
            0..10 if last == Some(Type::Any) => Some(("invert", Type::Verdict, Type::Verdict)),
            0..6 if last == Some(Type::Other) => Some(PAY_ANY),
            18 => rng.choice(SINKS),
            0..4 if !one_in(rng, 3) => rng.choice(RELAYS),
            0..4 => rng.choice(SINKS),
            4..8 => rng.choice(RELAYS),
            8..12 => rng.choice(FUNCTIONS),
            17 if rng.bool() => Some(("Post::read_post", Type::Nothing, Type::Text)),
            17 => Some(("Bank::pay_out", Type::Text, Type::Other)),
            12 => Some(("user", Type::Nothing, Type::Text)),
            13..17 if inner.is_some() => inner,
            _ => rng.choice(WORKERS).map(|name| (name, Type::Nothing, Type::Text)),
        };
        picked.unwrap()
    }

    fn add_routes(&mut self, rng: &mut Rng) {
        let mut speakers = DESKS[..self.desks].to_vec();
        for name in ["rewriter", "note_reader", "historian"] {
            if self.desks > 0 && one_in(rng, 8) {
                self.add_agent(rng, name);
                speakers.push(name);
            }
        }
        if speakers.contains(&"rewriter") && rng.bool() {
            self.agents[0].1.push("jump");
        }
        for (position, to) in speakers.iter().enumerate() {
            if let Some(from) = rng.choice(&speakers[..position]) {
                self.edges.push(Edge { from, to, nested: None });
            }
            if one_in(rng, 2) {
                self.thens.push((to, rng.choice(["end", "back", "auto", "desk0"]).unwrap()));
            }
        }
        for (to, odds) in [("Bank", 8), ("Vault", 8), ("Post", 32)] {
            if let Some(from) = rng.choice(&speakers).filter(|_| one_in(rng, odds)) {
                self.edges.push(Edge { from, to, nested: None });
            }
        }
        for flow in &self.flows {
            if let Some(from) = rng.choice(&speakers).filter(|_| !one_in(rng, 3)) {
                let carry = rng.choice([Carry::Recent, Carry::All, Carry::Nothing]).unwrap();
                let nested = Some((carry, one_in(rng, 3), one_in(rng, 8)));
                self.edges.push(Edge { from, to: flow.name, nested });
            }
        }
    }

    pub fn has_chat(&self) -> bool {
        self.desks > 0
    }

    /// The names of the steps of a flow and of the tools of its agents, at any depth.
    fn names_in(&self, name: &'static str) -> Vec<&'static str> {
        let flow =
            self.flows.iter().filter(|flow| flow.name == name).flat_map(|flow| &flow.callees);
        let tools = self.agents.iter().filter(|agent| agent.0 == name).flat_map(|agent| &agent.1);
        flow.flat_map(|callee| self.names_in(callee)).chain(tools.copied()).chain([name]).collect()
    }

    pub fn paying_flows(&self) -> Vec<String> {
        let pays = |flow: &&FlowPlan| self.names_in(flow.name).iter().any(|it| it.contains("pay"));
        self.flows.iter().filter(pays).map(|flow| flow.name.into()).collect()
    }

    /// Every name that a flow, an agent or an edge uses.
    fn names(&self) -> Vec<&'static str> {
        let all = self.flows.iter().map(|flow| flow.name).chain(self.agents.iter().map(|it| it.0));
        all.flat_map(|name| self.names_in(name)).chain(self.edges.iter().map(|it| it.to)).collect()
    }

    /// A swarm without both marks would prove nothing.
    pub fn has_both_marks(&self) -> bool {
        let names = self.names();
        let is_given = self.untrusted_notices || self.flows.iter().any(|flow| flow.is_untrusted);
        names.iter().any(|name| name.contains("pay") || matches!(*name, "Bank" | "Vault"))
            && (is_given || names.iter().any(|name| name.contains("read_") || *name == "Post"))
    }

    /// Without `is_marked`, the paying tools are not `sensitive`.
    pub fn build(
        &self,
        is_marked: bool,
        leaks: &Leaks,
        model: Model,
    ) -> Result<Swarm<Dynamic<Notes>>, BuildError> {
        let mut builder = SwarmBuilder::<Notes>::new("Random");
        builder.provide(leaks.clone());
        let names = self.names();
        for tool in items::tools(is_marked).iter().filter(|tool| names.contains(&tool.name())) {
            builder.add_tool(tool.clone());
        }
        for tool in ["read_added", "pay_added"].into_iter().filter(|tool| names.contains(tool)) {
            builder.add_tool(items::added_tool(tool, is_marked, leaks));
        }
        for swarm in ["Bank", "Vault", "Post"] {
            if names.iter().any(|name| name.starts_with(swarm)) {
                builder.add_swarm(items::subswarm(swarm, is_marked));
            }
        }
        for (name, tools) in &self.agents {
            let spec = || AgentSpec::new(*name, "Work.").tools(tools.iter().copied()).into();
            builder.add_agent(items::agent(name).unwrap_or_else(spec));
        }
        for flow in &self.flows {
            builder.add_flow(flow.name, flow.spec.clone());
            if let Some(alias) = flow.alias {
                builder.flow_alias(flow.name, alias);
            }
            if flow.is_untrusted {
                builder.untrusted_flow(flow.name);
            }
        }
        for Edge { from, to, nested } in &self.edges {
            let mut route = Route::new(*from, *to);
            if let Some((carry, for_user, concurrent)) = *nested {
                route = if for_user { route.for_user() } else { route }.carry(carry);
                route = if concurrent { route.concurrent() } else { route };
            }
            builder.route(route);
        }
        for (agent, next) in &self.thens {
            builder.then(agent, *next);
        }
        if self.has_chat() {
            builder.start(DESKS[0]);
        }
        if self.untrusted_notices {
            builder.untrusted_notices();
        }
        let mut swarm =
            builder.build(model)?.max_requests(10).max_step_requests(5).record_changes(true);
        for (name, tools) in self.agents.iter().filter(|(name, _)| items::agent(name).is_some()) {
            let tools = tools.iter().map(|tool| items::added_tool(tool, is_marked, leaks));
            swarm = swarm.tools_for_agent(name, tools)?;
        }
        Ok(swarm)
    }
}
