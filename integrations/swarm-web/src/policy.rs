//! What the application lets its callers see and do.

use std::collections::HashSet;

use swarm_core::graph::Tool;
use swarm_core::{Graph, PendingCall};

type Rule = Box<dyn Fn(&str, &PendingCall) -> bool + Send + Sync>;

#[derive(Default)]
pub(crate) struct Policy {
    pub deciders: Vec<Rule>,
    pub decides_deferred: bool,
    /// The tools whose arguments are shown.
    pub arguments: HashSet<String>,
    /// The tools whose results are shown.
    pub results: HashSet<String>,
    pub reasoning: bool,
    pub links: bool,
}

/// The policy as it applies to one caller.
#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    pub name: &'a str,
    pub policy: &'a Policy,
    pub graph: &'a Graph,
}

impl Viewer<'_> {
    pub fn may_decide(self, call: &PendingCall) -> bool {
        (self.policy.decides_deferred || !self.is_left_to_staff(call))
            && self.policy.deciders.iter().any(|rule| rule(self.name, call))
    }

    /// In a flow, the call of a `deferred` tool pauses like any other, and is still for staff.
    fn is_left_to_staff(self, call: &PendingCall) -> bool {
        let is_its = |tool: &Tool| tool.deferred && tool.name == call.tool();
        call.is_deferred() || (call.step_id().is_some() && self.graph.tools().any(is_its))
    }
}
