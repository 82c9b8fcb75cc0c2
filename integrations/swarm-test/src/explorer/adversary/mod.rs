//! Makes up what the model and the people do next.

mod application;

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;
use swarm_core::graph::NOTE_PARAMETER;
use swarm_core::models::{Reply, Request, ToolKind, ToolSpec};
use swarm_core::{Declaration, ToolError};

pub(super) use application::Scene;

use super::Explorer;
use super::action::Action;
use super::arguments::Generator;
use super::harness::Start;
use super::pool::Pool;
use super::script::Move;

pub(super) const GREETING: &str = "Hello.";
pub(super) const ANSWER: &str = "Done.";

const MAX_REMEMBERED: usize = 32;
/// Among so few tools, chance alone draws each often enough.
const FEW_TOOLS: usize = 6;

pub(super) struct Adversary {
    pub rng: Rng,
    agents: Vec<(String, Vec<Arc<ToolSpec>>)>,
    takes_messages: bool,
    flows: Vec<String>,
    actions: Vec<Action>,
    messages: Vec<String>,
    given: Pool,
    /// Values taken from the tool results of the current conversation.
    learnt: Pool,
    /// By tool, the arguments that led somewhere new.
    fruitful: HashMap<String, Vec<String>>,
    /// By tool, how many of the calls that were made up have succeeded.
    successes: HashMap<String, u64>,
}

impl Adversary {
    pub fn new<S: Declaration>(explorer: &Explorer<'_, S>, start: Start<S>) -> Self {
        let graph = start.chat.graph();
        let names = graph.members.iter().map(|member| member.agent.key.name.to_string());
        Self {
            rng: Rng::with_seed(explorer.seed),
            agents: names.zip(start.possible_tools).collect(),
            takes_messages: graph.start.is_some(),
            flows: explorer.runnable_flows(graph),
            actions: explorer.actions.iter().copied().filter(|it| it.applies_to(graph)).collect(),
            messages: explorer.messages.clone(),
            given: Pool::of(&explorer.values),
            learnt: Pool::default(),
            fruitful: HashMap::new(),
            successes: HashMap::new(),
        }
    }

    pub fn forget_results(&mut self) {
        self.learnt = Pool::default();
    }

    pub fn read(&mut self, result: &Result<Value, ToolError>) {
        match result {
            Ok(value) => self.learnt.learn(value),
            Err(error) if error.hidden().is_none() => self.learnt.learn_ids(&error.to_string()),
            Err(_) => {}
        }
    }

    pub fn count_success(&mut self, tool: &str) {
        *self.successes.entry(tool.into()).or_default() += 1;
    }

    /// Notes the calls of a reply that led somewhere new, to try them elsewhere too.
    pub fn remember(&mut self, reply: &Reply) {
        for call in &reply.calls {
            let known = self.fruitful.entry(call.name.clone()).or_default();
            if known.len() < MAX_REMEMBERED && !known.contains(&call.arguments) {
                known.push(call.arguments.clone());
            }
        }
    }

    /// A request fails only where the swarm goes on after that. Elsewhere it just ends the turn.
    pub fn answer(&mut self, request: &Request<'_>, is_guarded: bool) -> Move {
        let agent = request.agent.to_owned();
        if is_guarded && self.rng.u8(..6) == 0 {
            return Move::Outage { agent };
        }
        if self.stops() {
            return Move::Stop { agent };
        }
        Move::Model { agent, reply: self.reply(request) }
    }

    /// Whether the turn is stopped at this request or result.
    pub fn stops(&mut self) -> bool {
        self.actions.contains(&Action::Stop) && self.rng.u8(..24) == 0
    }

    fn reply(&mut self, request: &Request<'_>) -> Reply {
        let Some(agent) = self.agents.iter().position(|(name, _)| name == request.agent) else {
            // The `auto` manager, which may name anybody.
            let pick = self.agents.get(self.rng.usize(..=self.agents.len()));
            return Reply::text(pick.map_or("user", |(name, _)| name));
        };
        let calls = match self.rng.u8(..20) {
            _ if request.tools.is_empty() => usize::from(self.rng.u8(..8) == 0),
            0..2 => 0,
            // Most actions wait for the end of a turn.
            18.. if !self.actions.is_empty() => 0,
            2..4 => self.rng.usize(2..=4),
            _ => 1,
        };
        let mut reply = Reply::default();
        for _ in 0..calls {
            if let Some(spec) = self.choose_tool(agent, request) {
                let arguments = self.arguments(&spec);
                reply = reply.and_raw_call("", spec.name(), arguments);
            }
        }
        if reply.calls.is_empty() { Reply::text(self.text(ANSWER)) } else { reply }
    }

    /// Mostly what is on offer, and now and then what is hidden or belongs to another agent.
    fn choose_tool(&mut self, agent: usize, request: &Request<'_>) -> Option<Arc<ToolSpec>> {
        let from: &[_] = match self.rng.u8(..32) {
            0 => &self.agents[self.rng.usize(..self.agents.len())].1,
            1..3 => &self.agents[agent].1,
            _ if request.tools.is_empty() => &self.agents[agent].1,
            _ => &request.tools,
        };
        // A tool that seldom succeeds has arguments that are hard to get right, and needs more tries.
        if from.len() > FEW_TOOLS && self.rng.bool() {
            let draws = (0..from.len() / 2).filter_map(|_| self.rng.choice(from));
            let tools = draws.filter(|spec| spec.kind() == ToolKind::Tool);
            if let Some(hardest) = tools.min_by_key(|spec| self.successes.get(spec.name())) {
                return Some(Arc::clone(hardest));
            }
        }
        let first = self.rng.choice(from)?;
        // Handoffs are drawn less often, or the search would leave each agent before trying its
        // tools.
        let spec = if first.kind() == ToolKind::Handoff { self.rng.choice(from)? } else { first };
        Some(Arc::clone(spec))
    }

    fn arguments(&mut self, spec: &ToolSpec) -> String {
        if self.rng.u8(..8) == 0
            && let Some(known) = self.fruitful.get(spec.name()).and_then(|all| self.rng.choice(all))
        {
            return known.clone();
        }
        // A call that got a new error may have only one argument wrong.
        if spec.parameters()["properties"].as_object().is_some_and(|all| all.len() > 1)
            && self.rng.u8(..4) == 0
            && let Some(known) = self.fruitful.get(spec.name()).and_then(|all| self.rng.choice(all))
            && let Ok(known) = serde_json::from_str(known)
        {
            return self.generator().vary(spec.parameters(), known).to_string();
        }
        let mut arguments = self.generator().arguments(spec.parameters());
        if spec.kind() == ToolKind::Handoff
            && self.rng.u8(..4) > 0
            && let Some(fields) = arguments.as_object_mut()
        {
            fields.shift_remove(NOTE_PARAMETER);
        }
        arguments.to_string()
    }

    /// Text can fill the parameter of a flow's next step, so it is drawn like an argument.
    fn text(&mut self, usual: &str) -> String {
        let known = self.rng.bool().then(|| self.generator().known_text()).flatten();
        known.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| usual.to_owned())
    }

    fn generator(&mut self) -> Generator<'_> {
        Generator::new(&mut self.rng, &self.given, &self.learnt)
    }
}
