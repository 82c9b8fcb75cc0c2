//! Names: each is legal, and means one thing to the model that is offered it.

use super::read::{hash, list, same, text};
use super::{Message, Place, Report};
use crate::graph::{Agent, AgentKey, FINAL_ANSWER_TOOL, Graph, Member, Target};

/// What no agent or flow may be called, because the language uses these words.
pub const RESERVED_NAMES: [&str; 7] = ["user", "end", "stay", "back", "auto", "each", "default"];

/// The longest tool name that every provider accepts.
pub const MAX_WIRE_NAME: usize = 64;

/// The most tools and handoffs that every provider accepts in one request.
pub const MAX_OFFERS: usize = 128;

/// Finds a member by its key. A linear search would make large swarms slow to compile.
pub(super) struct Directory<'a> {
    members: &'a [Member],
    /// An open-addressed table of indices, each plus one.
    slots: &'a [usize],
}

impl Directory<'_> {
    pub(super) const fn slots(members: usize) -> usize {
        2 * members + 1
    }

    pub(super) const fn find(&self, key: &AgentKey) -> Option<usize> {
        match self.slots[slot(self.members, self.slots, text(&key.name), false)].checked_sub(1) {
            Some(index) if self.members[index].agent.key.hash == key.hash => Some(index),
            _ => None,
        }
    }
}

const fn label(agent: &Agent, by_handoff: bool) -> &str {
    text(if by_handoff { &agent.handoff_name } else { &agent.key.name })
}

/// The slot that holds `name`, or else the empty one where it belongs.
const fn slot(members: &[Member], slots: &[usize], name: &str, by_handoff: bool) -> usize {
    let mut slot = (hash(name) % slots.len() as u64) as usize;
    while slots[slot] != 0 && !same(label(&members[slots[slot] - 1].agent, by_handoff), name) {
        slot = (slot + 1) % slots.len();
    }
    slot
}

pub(super) const fn check<'a>(
    graph: &'a Graph,
    slots: &'a mut [usize],
    report: &mut Report,
) -> Directory<'a> {
    let members = list(&graph.members);
    each!(index, member in members => {
        let (name, handoff) = (label(&member.agent, false), label(&member.agent, true));
        let slot = slot(members, slots, handoff, true);
        if slots[slot] == 0 {
            slots[slot] = index + 1;
            check_agent(&member.agent, Place::Member(index), report);
            check_offers(graph, index, member, report);
        } else if !same(label(&members[slots[slot] - 1].agent, false), name) {
            report.add(
                Place::Member(index),
                "the handoffs to `{}` and `{}` would both be called `{}`\nhelp: rename one of the agents",
                &[label(&members[slots[slot] - 1].agent, false), name, handoff],
            );
        }
    });

    let mut index = 0;
    while index < slots.len() {
        slots[index] = 0;
        index += 1;
    }
    each!(index, member in members => {
        let name = label(&member.agent, false);
        let slot = slot(members, slots, name, false);
        if slots[slot] == 0 {
            slots[slot] = index + 1;
        } else {
            report.add(
                Place::Member(index),
                "two agents of this swarm are called `{}`\nhelp: give one of them another `name`",
                &[name],
            );
        }
    });

    let flows = list(&graph.flows);
    each!(index, flow in flows => {
        let (name, place) = (text(&flow.name), Place::Flow(index));
        let mut taken = slots[slot(members, slots, name, false)] != 0;
        each!(_, earlier in flows.split_at(index).0 => { taken |= same(text(&earlier.name), name) });
        if taken {
            report.add(place, "`{}` already names an agent or a flow\nhelp: rename this flow", &[name]);
        } else if is_reserved(name) {
            report.add(place, "a flow cannot be called `{}`, which is a reserved word\nhelp: rename it", &[name]);
        }
    });
    Directory { members, slots }
}

const fn check_agent(agent: &Agent, place: Place, report: &mut Report) {
    let name = label(agent, false);
    if is_reserved(name) {
        report.add(
            place,
            "an agent cannot be called `{}`, which is a reserved word\nhelp: rename it",
            &[name],
        );
    }
    check_wire_name(label(agent, true), place, report);
    each!(position, tool in list(&agent.tools) => {
        check_wire_name(text(&tool.name), place, report);
        if let Some(template) = tool_clash(agent, position) {
            report.add(place, template, &[name, text(&tool.name)]);
        }
    });
}

/// The message, over the names of the agent and the tool, if this tool's name is taken.
pub(crate) const fn tool_clash(agent: &Agent, position: usize) -> Option<&'static str> {
    let tools = list(&agent.tools);
    let name = text(&tools[position].name);
    if agent.output.is_some() && same(name, FINAL_ANSWER_TOOL) {
        return Some(
            "`{}` gives its `output` through a tool called `{}`, so it cannot have another\n\
             help: give this tool another `name`",
        );
    }
    each!(_, earlier in tools.split_at(position).0 => {
        if same(text(&earlier.name), name) {
            return Some("`{}` has two tools called `{}`\nhelp: remove one, or give it another `name`");
        }
    });
    None
}

const fn check_offers(graph: &Graph, index: usize, member: &Member, report: &mut Report) {
    let (agent, handoffs) = (&member.agent, list(&member.handoffs));
    let name = label(agent, false);
    let offers = list(&agent.tools).len() + handoffs.len() + agent.output.is_some() as usize;
    if offers > MAX_OFFERS {
        return report.add(
            Place::Member(index),
            "`{}` has {} tools and handoffs, and some providers refuse more than {}\n\
             help: split its work between several agents",
            &[name, Message::number(offers).as_str(), Message::number(MAX_OFFERS).as_str()],
        );
    }
    each!(position, handoff in handoffs => {
        let (offered, place) = (offered_name(graph, handoff.to), Place::Handoff(index, position));
        let mut taken = agent.output.is_some() && same(offered, FINAL_ANSWER_TOOL);
        each!(_, tool in list(&agent.tools) => { taken |= same(text(&tool.name), offered) });
        if let Target::Flow(flow, _) = handoff.to {
            check_wire_name(offered, place, report);
            each!(_, other in handoffs => {
                let repeated = matches!(other.to, Target::Flow(other, _) if other == flow);
                taken |= !repeated && same(offered_name(graph, other.to), offered);
            });
        }
        if taken {
            report.add(
                place,
                "this edge is offered to `{}` as the tool `{}`, and it has a tool of that name already\n\
                 help: give the tool another `name`",
                &[name, offered],
            );
        }
    });
}

const fn offered_name(graph: &Graph, target: Target) -> &str {
    match target {
        Target::Agent(index) => label(&list(&graph.members)[index].agent, true),
        Target::Flow(index, _) => text(&list(&graph.flows)[index].tool_name),
    }
}

const fn is_reserved(name: &str) -> bool {
    each!(_, word in &RESERVED_NAMES => {
        if same(word, name) {
            return true;
        }
    });
    false
}

const fn check_wire_name(name: &str, place: Place, report: &mut Report) {
    let mut bytes = name.as_bytes();
    let starts_well = matches!(bytes, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]);
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-', rest @ ..] = bytes {
        bytes = rest;
    }
    if !starts_well || !bytes.is_empty() || name.len() > MAX_WIRE_NAME {
        report.add(
            place,
            "some providers would refuse the tool name `{}`\n\
             help: use at most {} ASCII letters, digits, `_` and `-`, and start with a letter",
            &[name, Message::number(MAX_WIRE_NAME).as_str()],
        );
    }
}
