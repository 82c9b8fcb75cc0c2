//! `Clone` for the parts of a constant graph. The copies borrow each text and list.

use std::borrow::Cow;

use crate::graph::validate::{list, text};
use crate::graph::{
    Agent, AgentKey, Branch, Expression, Flow, Guard, Handoff, List, Member, Redirect, Repeat,
    Step, Subswarm, Text, Tool, When,
};

/// `Option::map`, which is not `const`.
macro_rules! map {
    ($option:expr, |$value:ident| $copy:expr) => {
        match $option {
            Some($value) => Some($copy),
            None => None,
        }
    };
}

pub const fn borrow_text(it: &'static Text) -> Text {
    Cow::Borrowed(text(it))
}

const fn borrow_list<T: Clone>(it: &'static List<T>) -> List<T> {
    Cow::Borrowed(list(it))
}

pub const fn guard(guard: &'static Option<Guard>) -> Option<Guard> {
    map!(guard, |it| Guard { source: borrow_text(&it.source), ..*it })
}

pub const fn handoff(it: &'static Handoff) -> Handoff {
    Handoff {
        when: map!(&it.when, |when| When { text: borrow_text(&when.text), ..*when }),
        guard: guard(&it.guard),
        tool_name: map!(&it.tool_name, |name| borrow_text(name)),
        ..*it
    }
}

pub const fn redirect(it: &'static Redirect) -> Redirect {
    Redirect { guard: guard(&it.guard), ..*it }
}

pub const fn member(
    it: &'static Member,
    name: &'static str,
    handoffs: &'static [Handoff],
    redirects: &'static [Redirect],
) -> Member {
    Member {
        agent: agent(&it.agent, name),
        handoffs: Cow::Borrowed(handoffs),
        redirects: Cow::Borrowed(redirects),
        requires: guard(&it.requires),
        ..*it
    }
}

const fn agent(it: &'static Agent, name: &'static str) -> Agent {
    Agent {
        key: AgentKey { name: Cow::Borrowed(name), ..it.key },
        aliases: borrow_list(&it.aliases),
        handoff_name: borrow_text(&it.handoff_name),
        description: borrow_text(&it.description),
        parameters: borrow_list(&it.parameters),
        output: map!(&it.output, |output| borrow_text(output)),
        tools: borrow_list(&it.tools),
        ..*it
    }
}

pub const fn tool(it: &'static Tool) -> Tool {
    Tool {
        name: borrow_text(&it.name),
        aliases: borrow_list(&it.aliases),
        description: borrow_text(&it.description),
        parameters: borrow_list(&it.parameters),
        output: borrow_text(&it.output),
        jumps: borrow_list(&it.jumps),
        requires: map!(&it.requires, |requires| borrow_text(requires)),
        origin: map!(&it.origin, |origin| borrow_text(origin)),
        ..*it
    }
}

pub const fn flow(it: &'static Flow, name: &'static str, steps: &'static [Step]) -> Flow {
    Flow {
        name: Cow::Borrowed(name),
        aliases: borrow_list(&it.aliases),
        tool_name: borrow_text(&it.tool_name),
        description: borrow_text(&it.description),
        steps: Cow::Borrowed(steps),
        repeat: map!(&it.repeat, |repeat| Repeat { until: guard(&repeat.until), ..*repeat }),
        ..*it
    }
}

pub const fn step(it: &'static Step) -> Step {
    Step {
        inputs: borrow_list(&it.inputs),
        fields: borrow_list(&it.fields),
        branch: match &it.branch {
            Branch::Always => Branch::Always,
            Branch::Match { subject, pattern } => Branch::Match {
                subject: Expression { source: borrow_text(&subject.source), ..*subject },
                pattern: borrow_text(pattern),
            },
            Branch::Arm { pattern } => Branch::Arm { pattern: borrow_text(pattern) },
            Branch::Fallback => Branch::Fallback,
        },
        ..*it
    }
}

pub const fn subswarm(it: &'static Subswarm, name: &'static str) -> Subswarm {
    Subswarm {
        name: Cow::Borrowed(name),
        description: borrow_text(&it.description),
        members: it.members.start..it.members.end,
        flows: it.flows.start..it.flows.end,
        step_tools: it.step_tools.start..it.step_tools.end,
        requires: guard(&it.requires),
        ..*it
    }
}
