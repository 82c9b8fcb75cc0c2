//! What the application lets its callers see and do.

use std::collections::HashSet;

use swarm_core::PendingCall;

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
}

impl Viewer<'_> {
    pub fn may_decide(self, call: &PendingCall) -> bool {
        (self.policy.decides_deferred || !call.is_deferred())
            && self.policy.deciders.iter().any(|rule| rule(self.name, call))
    }
}
