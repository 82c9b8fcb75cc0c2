//! A scored message, and what makes a turn right.

use serde_json::{Map, Value};
use swarm_core::Turn;
use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::history::{Call, Role};

pub struct Case {
    pub message: &'static str,
    /// Every agent that is handed the conversation, in order.
    agents: &'static [&'static str],
    /// Every call, in order: the tool and its one argument.
    calls: &'static [(&'static str, &'static str)],
    /// What the agents must tell the user, in any letter case. `|` separates a fact's spellings.
    facts: &'static [&'static str],
}

pub const fn case(
    message: &'static str,
    agents: &'static [&'static str],
    calls: &'static [(&'static str, &'static str)],
    facts: &'static [&'static str],
) -> Case {
    Case { message, agents, calls, facts }
}

impl Case {
    /// The right handoffs and calls and no others, and every fact in the answer.
    pub fn is_met_by(&self, turn: &Turn) -> bool {
        let replies = turn.messages().iter().filter(|message| message.role == Role::Agent);
        let calls = replies.clone().flat_map(|reply| &reply.calls);
        let calls = Vec::from_iter(calls.filter(|call| !call.name.starts_with(HANDOFF_PREFIX)));
        let is_expected = |(call, (tool, argument)): (&&Call, &(&str, &str))| {
            let arguments: Map<String, Value> =
                serde_json::from_str(&call.arguments).unwrap_or_default();
            call.name == *tool && arguments.values().eq([argument])
        };
        let answer = String::from_iter(replies.map(|reply| reply.text.to_lowercase()));
        let is_told = |fact: &&str| fact.to_lowercase().split('|').any(|it| answer.contains(it));

        turn.transfers().iter().map(|transfer| &transfer.to).eq(self.agents)
            && calls.len() == self.calls.len()
            && calls.iter().zip(self.calls).all(is_expected)
            && self.facts.iter().all(is_told)
            // An echo of the prompt holds the facts too, but is no answer.
            && !answer.contains(['{', '<', '['])
    }
}
