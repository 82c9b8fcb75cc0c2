//! Checks that names are legal, and that no model is offered two tools of one name.

use super::agent_table::{AgentTable, NameKind};
use super::read::{agent_name, list, same, text};
use super::{ConstString, Location, Report};
use crate::graph::{Agent, FINAL_ANSWER_TOOL, Flow, Graph, Handoff, Member, Target};

/// What no agent or flow may be called, because the language uses these words.
const RESERVED_NAMES: [&str; 7] = ["user", "end", "stay", "back", "auto", "each", "default"];

/// The longest tool name that every provider accepts.
pub(crate) const MAX_WIRE_NAME: usize = 64;

/// The most tools and handoffs that every provider accepts in one request.
const MAX_OFFERS: usize = 128;

/// Returns the agents by name.
pub(super) const fn check<'a>(
    graph: &'a Graph,
    slots: &'a mut [usize],
    report: &mut Report,
) -> AgentTable<'a> {
    let members = list(&graph.members);
    let mut handoffs = AgentTable::new(members, NameKind::Handoff, slots);
    each!(index, member in members => {
        let (name, location) = (agent_name(graph, index), Location::Member(index));
        // No agent is offered the handoffs of another swarm, so those cannot clash with ours.
        match if graph.is_own(index) { handoffs.insert(index) } else { None } {
            None => {
                check_agent(&member.agent, location, report);
                check_offers(graph, index, member, report);
            }
            // Reported below.
            Some(other) if same(agent_name(graph, other), name) => {}
            Some(other) => report.add(
                location,
                "the handoffs to `{}` and `{}` would both be called `{}`\nhelp: rename one of the agents",
                &[agent_name(graph, other), name, text(&member.agent.handoff_name)],
            ),
        }
    });

    let mut agents = AgentTable::new(members, NameKind::Name, slots);
    each!(index, _ in members => {
        if agents.insert(index).is_some() {
            report.add(
                Location::Member(index),
                "two agents of this swarm are called `{}`\nhelp: give one of them another `name`",
                &[agent_name(graph, index)],
            );
        }
    });
    check_flows(list(&graph.flows), &agents, report);
    agents
}

const fn check_flows(flows: &[Flow], agents: &AgentTable<'_>, report: &mut Report) {
    each!(index, flow in flows => {
        let (name, location) = (text(&flow.name), Location::Flow(index));
        let mut taken = agents.get(name).is_some();
        each!(_, earlier in flows.split_at(index).0 => { taken |= same(text(&earlier.name), name) });
        if taken {
            report.add(location, "`{}` already names an agent or a flow\nhelp: rename this flow", &[name]);
        } else if is_reserved(name) {
            report.add(location, "a flow cannot be called `{}`, which is a reserved word\nhelp: rename it", &[name]);
        }
    });
}

const fn check_agent(agent: &Agent, location: Location, report: &mut Report) {
    let name = text(&agent.key.name);
    if is_reserved(name) {
        report.add(
            location,
            "an agent cannot be called `{}`, which is a reserved word\nhelp: rename it",
            &[name],
        );
    }
    check_wire_name(text(&agent.handoff_name), location, report);
    each!(position, tool in list(&agent.tools) => {
        check_wire_name(text(&tool.name), location, report);
        if let Some(template) = tool_clash(agent, position) {
            report.add(location, template, &[name, text(&tool.name)]);
        }
    });
}

/// If the tool at `position` has a name that is taken, gives a message template that takes the
/// agent's name and the tool's.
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
    let name = text(&agent.key.name);
    let offers = list(&agent.tools).len() + handoffs.len() + agent.output.is_some() as usize;
    if offers > MAX_OFFERS {
        return report.add(
            Location::Member(index),
            "`{}` has {} tools and handoffs, and some providers refuse more than {}\n\
             help: split its work between several agents",
            &[name, ConstString::number(offers).as_str(), ConstString::number(MAX_OFFERS).as_str()],
        );
    }
    each!(position, handoff in handoffs => {
        let (offered, location) = (graph.offered_name(handoff), Location::Handoff(index, position));
        let mut taken = agent.output.is_some() && same(offered, FINAL_ANSWER_TOOL);
        each!(_, tool in list(&agent.tools) => { taken |= same(text(&tool.name), offered) });
        if has_own_name(handoff) {
            check_wire_name(offered, location, report);
            each!(at, other in handoffs => {
                let repeated = match (handoff.to, other.to) {
                    (Target::Agent(to), Target::Agent(other))
                    | (Target::Flow(to, _), Target::Flow(other, _)) => to == other,
                    _ => false,
                };
                // Of two edges that both get here, the later one has the finding.
                let is_ours = at < position || !has_own_name(other);
                taken |= is_ours && !repeated && same(graph.offered_name(other), offered);
            });
        }
        if taken {
            report.add(
                location,
                "this edge is offered to `{}` as the tool `{}`, and it has a tool of that name already\n\
                 help: give the tool another `name`",
                &[name, offered],
            );
        }
    });
}

/// Whether the edge is offered under another name than that of a handoff to an agent.
const fn has_own_name(handoff: &Handoff) -> bool {
    handoff.tool_name.is_some() || matches!(handoff.to, Target::Flow(..))
}

pub(super) const fn is_reserved(name: &str) -> bool {
    each!(_, word in &RESERVED_NAMES => {
        if same(word, name) {
            return true;
        }
    });
    false
}

/// Whether every provider accepts this as the name of a tool.
pub(crate) const fn is_wire_name(name: &str) -> bool {
    let mut bytes = name.as_bytes();
    let starts_well = matches!(bytes, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]);
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-', rest @ ..] = bytes {
        bytes = rest;
    }
    starts_well && bytes.is_empty() && name.len() <= MAX_WIRE_NAME
}

const fn check_wire_name(name: &str, location: Location, report: &mut Report) {
    if !is_wire_name(name) {
        report.add(
            location,
            "some providers would refuse the tool name `{}`\n\
             help: use at most {} ASCII letters, digits, `_` and `-`, and start with a letter",
            &[name, ConstString::number(MAX_WIRE_NAME).as_str()],
        );
    }
}
