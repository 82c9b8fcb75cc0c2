//! Graphs from one line of text, with the mistakes that the builder would stop at left in.
//!
//! The statements are those of `swarm!`, less colons and expressions: `start a; a -> b if`. Agents
//! are numbered in the order that they are first named. These statements describe items:
//!
//! | Statement | Meaning |
//! |---|---|
//! | `a` | An agent with no rules |
//! | `tool t`, `tool t writes` | A tool that is a flow's step |
//! | `a has t`, and then `writes`, `steers` or `jumps b` | An agent's tool |
//! | `a takes x y?` | Its parameters, of the types `X` and `Y`. The second is optional. |
//! | `a gives T` | Its output |

use swarm_core::__private::{NO_AGENT, NO_TOOL};
use swarm_core::graph::{
    Agent, AgentKey, Callee, Carry, Flow, Graph, Guard, Handoff, Member, Parameter, Redirect,
    Repeat, Step, Target, Then, Tool,
};

pub fn graph(text: &str) -> Graph {
    let statements: Vec<Vec<_>> =
        text.split(';').map(|statement| statement.split_whitespace().collect()).collect();
    let flows = statements.iter().filter(|words| words.first() == Some(&"flow"));
    let mut graph = Graph {
        name: "Desk".into(),
        description: "".into(),
        members: Vec::new().into(),
        flows: flows.map(|words| flow(words[1])).collect(),
        step_tools: Vec::new().into(),
        start: None,
        escalate: None,
        default_then: Then::User,
        swarms: Vec::new().into(),
        untrusted_notices: false,
    };
    let mut flows = 0..;
    for words in &statements {
        match words[..] {
            ["flow", _, "=", ref steps @ ..] => fill_flow(&mut graph, flows.next().unwrap(), steps),
            ["start", name] => graph.start = Some(agent(&mut graph, name)),
            ["escalate", name] => graph.escalate = Some(agent(&mut graph, name)),
            ["default", "then", next] => graph.default_then = then(&mut graph, next),
            ["tool", name, ref traits @ ..] => graph.step_tools.to_mut().push(tool(name, traits)),
            [name, ref rule @ ..] => match callee(&mut graph, name) {
                Callee::Tool(index) => describe(&mut graph.step_tools.to_mut()[index], rule),
                _ => add_rule(&mut graph, name, rule),
            },
            [] => {}
        }
    }
    graph
}

pub fn guard() -> Guard {
    Guard { id: 0, source: "flag".into() }
}

pub fn member(name: &str) -> Member {
    let agent = Agent {
        key: key(name),
        handoff_name: format!("transfer_to_{}", name.to_lowercase()).into(),
        description: "An agent.".into(),
        ..NO_AGENT
    };
    let (handoffs, redirects) = Default::default();
    Member { agent, handoffs, redirects, then: None, requires: None }
}

fn key(name: &str) -> AgentKey {
    AgentKey { hash: name.bytes().map(u64::from).sum(), name: name.to_owned().into() }
}

fn flow(name: &str) -> Flow {
    Flow {
        name: name.to_owned().into(),
        tool_name: name.to_owned().into(),
        aliases: Vec::new().into(),
        description: "".into(),
        steps: Vec::new().into(),
        repeat: None,
        yields: None,
        untrusted: false,
    }
}

fn tool(name: &str, traits: &[&str]) -> Tool {
    Tool {
        name: name.to_owned().into(),
        description: "A tool.".into(),
        parameters: Vec::new().into(),
        output: "()".into(),
        jumps: traits.iter().skip_while(|it| **it != "jumps").skip(1).map(|it| key(it)).collect(),
        steers: traits.contains(&"steers") || traits.contains(&"jumps"),
        writes: traits.contains(&"writes"),
        ..NO_TOOL
    }
}

fn parameter(word: &&str) -> Parameter {
    let name = word.trim_end_matches('?');
    let (type_name, required) = (name.to_uppercase().into(), name == *word);
    Parameter { name: name.to_owned().into(), type_name, required, closed: false, flattened: false }
}

/// Adds the agent if it is new.
fn agent(graph: &mut Graph, name: &str) -> usize {
    graph.members.iter().position(|it| it.agent.key.name == name).unwrap_or_else(|| {
        graph.members.to_mut().push(member(name));
        graph.members.len() - 1
    })
}

fn callee(graph: &mut Graph, name: &str) -> Callee {
    let flow = graph.flows.iter().position(|it| it.name == name).map(Callee::Flow);
    let tool = graph.step_tools.iter().position(|it| it.name == name).map(Callee::Tool);
    let user = (name == "user").then_some(Callee::User);
    user.or(flow).or(tool).unwrap_or_else(|| Callee::Agent(agent(graph, name)))
}

fn then(graph: &mut Graph, word: &str) -> Then {
    match word {
        "user" => Then::User,
        "end" => Then::End,
        "stay" => Then::Stay,
        "back" => Then::Back,
        "auto" => Then::Auto,
        name => Then::Agent(agent(graph, name)),
    }
}

fn describe(tool: &mut Tool, rule: &[&str]) {
    match rule {
        ["takes", names @ ..] => tool.parameters = names.iter().map(parameter).collect(),
        ["gives", output] => tool.output = output.to_string().into(),
        _ => panic!("{rule:?} does not describe a tool"),
    }
}

fn add_rule(graph: &mut Graph, name: &str, rule: &[&str]) {
    let index = agent(graph, name);
    let mut member = graph.members[index].clone();
    let condition = rule.ends_with(&["if"]).then(guard);
    match rule {
        [] => {}
        ["->", to, ..] => {
            let to = match callee(graph, to) {
                Callee::Flow(flow) => Target::Flow(flow, Carry::Recent),
                _ => Target::Agent(agent(graph, to)),
            };
            member.handoffs.to_mut().push(Handoff { guard: condition, ..Handoff::to(to) });
        }
        ["=>", to, ..] => {
            member.redirects.to_mut().push(Redirect { to: agent(graph, to), guard: condition });
        }
        ["then", next] => member.then = Some(then(graph, next)),
        ["requires"] => member.requires = Some(guard()),
        ["has", name, traits @ ..] => member.agent.tools.to_mut().push(tool(name, traits)),
        ["takes", names @ ..] => member.agent.parameters = names.iter().map(parameter).collect(),
        ["gives", output] => member.agent.output = Some(output.to_string().into()),
        _ => panic!("{rule:?} is not a rule"),
    }
    graph.members.to_mut()[index] = member;
}

/// Named inputs are written without spaces: `d(a,c)`.
fn fill_flow(graph: &mut Graph, index: usize, words: &[&str]) {
    let (mut flow, mut steps, mut names) = (graph.flows[index].clone(), Vec::new(), Vec::new());
    let (mut words, mut stage, mut each) = (words.iter(), 0, false);
    let position = |names: &[&str], name: &str| names.iter().position(|it| *it == name).unwrap();
    while let Some(word) = words.next() {
        match *word {
            "->" => stage += 1,
            "each" => each = true,
            "yield" => flow.yields = Some(position(&names, words.next().unwrap())),
            "repeat" => {
                let rounds = words.next().unwrap().parse().unwrap();
                flow.repeat = Some(Repeat { rounds, until: None });
            }
            step => {
                let mut parts = step.split(['(', ',', ')']).filter(|part| !part.is_empty());
                let (name, named) = (parts.next().unwrap(), step.contains('('));
                let follows =
                    |at: &usize| matches!(&steps[*at], Step { stage: s, .. } if s + 1 == stage);
                let inputs = match named {
                    true => parts.map(|input| position(&names, input)).collect(),
                    false => (0..steps.len()).filter(follows).collect(),
                };
                steps.push(Step { each, named, ..Step::new(callee(graph, name), stage, inputs) });
                names.push(name);
                each = false;
            }
        }
    }
    graph.flows.to_mut()[index] = Flow { steps: steps.into(), ..flow };
}
