//! Adding a subswarm's code to that of the swarm around it.
//!
//! Each function is wrapped to run in its own swarm's `Scope`, so the engine and the driver need
//! not know whose it is. The patterns name every field, so that a new function cannot be missed.

use std::sync::Arc;

use super::{AgentCode, Awaited, Body, Code, ContextUse, Evaluate, Invocation, Template, ToolCode};
use crate::graph::Offsets;

impl Code {
    /// Appends the code of the entry of `swarms:` at this position, whose graph goes `at`.
    pub fn include(&mut self, position: usize, inner: Self, at: Offsets) {
        let Self { agents, step_tools, guards, templates, expressions } = inner;
        let within = Within(position);
        self.agents.extend(agents.into_iter().map(|it| within.agent(it)));
        self.step_tools.extend(step_tools.into_iter().map(|it| within.tool(it)));
        self.guards.extend(guards.into_iter().map(|it| within.expression(it)));
        self.templates.extend(templates.into_iter().map(|it| within.template(it)));
        self.expressions.resize(at.flows, Vec::new());
        let of_flow = |flow: Vec<_>| flow.into_iter().map(|it| within.expression(it)).collect();
        self.expressions.extend(expressions.into_iter().map(of_flow));
    }
}

/// The position of a swarm in `swarms:`.
#[derive(Clone, Copy)]
struct Within(usize);

impl Within {
    fn agent(self, AgentCode { instructions, parameters, output, tools }: AgentCode) -> AgentCode {
        let tools = tools.into_iter().map(|tool| self.tool(tool)).collect();
        AgentCode { instructions: self.awaited(instructions), parameters, output, tools }
    }

    fn tool(self, code: ToolCode) -> ToolCode {
        let ToolCode {
            body,
            parameters,
            timeout,
            requires,
            approval,
            awaited_approval,
            check,
            context,
        } = code;
        ToolCode {
            body: self.body(body),
            parameters,
            timeout,
            requires: requires.map(|it| self.expression(it)),
            approval: approval.map(|it| self.expression(it)),
            awaited_approval: awaited_approval.map(|it| self.awaited(it)),
            check: check.map(|it| self.awaited(it)),
            context: match context {
                ContextUse::None | ContextUse::Whole => context,
                part => ContextUse::Within(self.0, Box::new(part)),
            },
        }
    }

    fn body(self, body: Body) -> Body {
        match body {
            Body::Async(run) => Body::Async(Arc::new(move |call| run(self.invocation(call)))),
            Body::Blocking(run) => Body::Blocking(Arc::new(move |call| run(self.invocation(call)))),
            Body::External(_) => body,
        }
    }

    fn invocation(self, call: Invocation<'_>) -> Invocation<'_> {
        Invocation { scope: call.scope.within(self.0), ..call }
    }

    fn expression<T: 'static>(self, code: Evaluate<T>) -> Evaluate<T> {
        Arc::new(move |scope, arguments| code(scope.within(self.0), arguments))
    }

    fn awaited<T: 'static>(self, code: Awaited<T>) -> Awaited<T> {
        Arc::new(move |scope, arguments| code(scope.within(self.0), arguments))
    }

    fn template(self, code: Template) -> Template {
        Arc::new(move |scope| code(scope.within(self.0)))
    }
}
