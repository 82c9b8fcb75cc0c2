//! Rule 7: `then auto`, where a manager model picks who speaks next.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use super::reply::Attempts;
use super::routing::Phase;
use super::transfer::Verdict;
use super::{Blocking, Engine, Outcome, Place, Speaker, StepPath, Ticket};
use crate::graph::{Agent, Callee, Graph, Target, Then};
use crate::history::{Cause, Message, Role, USER};

/// The manager's name in requests, events and usage.
const MANAGER: &str = "(manager)";

static MANAGER_PATH: LazyLock<StepPath> = LazyLock::new(|| StepPath::root(MANAGER));

const TO_USER: Phase = Phase::Finished(Outcome::Answered);

fn manager() -> Place<'static> {
    Place { path: &MANAGER_PATH, snapshot: None }
}

impl Engine<'_> {
    pub(super) fn ask_manager(&mut self, attempts: &mut Attempts) -> Blocking<Phase> {
        let candidates = self.candidates()?;
        if candidates.is_empty() {
            return Ok(TO_USER);
        }
        let mut briefing =
            String::from("You choose who speaks next in a conversation. The choices:\n");
        let mut choices = Vec::new();
        for agent in candidates {
            let agent = &self.program.graph.members[agent].agent;
            _ = writeln!(briefing, "- {}: {}", agent.key.name, agent.description);
            choices.push(agent.key.name.to_string());
        }
        _ = write!(briefing, "- {USER}: The request is dealt with, or the user must say more.");
        choices.push(USER.into());
        let names = choices.join(", ");
        let question = format!("Who speaks next? Reply with one name and nothing else: {names}");
        let question = vec![Arc::new(Message::new(Role::User, USER, question))];
        let speaker = Speaker::Manager { choices };
        let ticket = self.ask_about_history(manager(), speaker, briefing, question, attempts)?;
        Ok(Phase::Pick { ticket })
    }

    pub(super) fn hear_manager(
        &mut self,
        ticket: Ticket,
        attempts: &mut Attempts,
    ) -> Blocking<Phase> {
        Ok(match self.collect(manager(), ticket, attempts)?.map(|asked| asked.reply) {
            Some(Ok(reply)) => Phase::Picked(reply.text),
            Some(Err(error)) => {
                self.halt(error);
                Phase::Then
            }
            None => Phase::Then,
        })
    }

    /// Anything but the name of a candidate means the user.
    pub(super) fn follow_pick(&mut self, reply: &str) -> Blocking<Phase> {
        self.unless_halted()?;
        let bare = |name: &str| name.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let (candidates, name_of) =
            (self.candidates()?, |agent: &&usize| self.program.agent_name(**agent));
        let exact = candidates.iter().find(|agent| name_of(agent) == reply.trim());
        let Some(&to) =
            exact.or_else(|| candidates.iter().find(|agent| bare(name_of(agent)) == bare(reply)))
        else {
            return Ok(TO_USER);
        };
        Ok(match self.propose(to, Cause::Manager, None)? {
            Verdict::Granted(entry) => self.enter(entry),
            Verdict::Refused(_) => TO_USER,
            Verdict::AtLimit(limit) => {
                self.escalate(limit)?.map_or(Phase::Then, |entry| self.enter(entry))
            }
        })
    }

    fn candidates(&mut self) -> Blocking<Vec<usize>> {
        let ((speaker, place), program) = (self.active(), self.program);
        let mut candidates = Vec::new();
        let mut declares_edges = false;
        for edge in program.graph.members[speaker].handoffs.iter() {
            let Target::Agent(to) = edge.to else { continue };
            declares_edges = true;
            if !needs_payload(&program.graph.members[to].agent)
                && self.may_follow(place, speaker, edge)?
            {
                candidates.push(to);
            }
        }
        if !declares_edges && !self.data.progress.tally.escalated {
            for &agent in &program.open_to_manager {
                if self.may_speak(place, agent)? {
                    candidates.push(agent);
                }
            }
        }
        Ok(candidates)
    }
}

fn needs_payload(agent: &Agent) -> bool {
    agent.parameters.iter().any(|parameter| parameter.required)
}

/// The start agent, and each that code does not gate, needs no payload and is not only a step.
pub(super) fn ungated_agents(graph: &Graph) -> Vec<usize> {
    #[derive(Clone, Copy, Default)]
    struct Ways {
        gated: bool,
        routed: bool,
        step: bool,
    }
    let mut ways = vec![Ways::default(); graph.members.len()];
    let mut route = |to: usize, gated: bool| {
        ways[to].routed = true;
        ways[to].gated |= gated;
    };
    for member in graph.members.iter() {
        for edge in member.handoffs.iter() {
            if let Target::Agent(to) = edge.to {
                route(to, edge.guard.is_some());
            }
        }
        member.redirects.iter().for_each(|redirect| route(redirect.to, redirect.guard.is_some()));
        if let Then::Agent(to) = member.then.unwrap_or(graph.default_then) {
            route(to, false);
        }
    }
    graph.escalate.into_iter().for_each(|to| route(to, false));
    for step in graph.flows.iter().flat_map(|flow| flow.steps.iter()) {
        if let Callee::Agent(agent) = step.callee {
            ways[agent].step = true;
        }
    }
    let tools = graph.members.iter().flat_map(|member| member.agent.tools.iter());
    let jumps: std::collections::HashSet<u64> =
        tools.flat_map(|tool| tool.jumps.iter().map(|key| key.hash)).collect();
    let is_open = |&index: &usize| {
        let (agent, Ways { gated, routed, step }) = (&graph.members[index].agent, ways[index]);
        let closed =
            gated || jumps.contains(&agent.key.hash) || needs_payload(agent) || (step && !routed);
        graph.start == Some(index) || !closed
    };
    (0..graph.members.len()).filter(is_open).collect()
}
