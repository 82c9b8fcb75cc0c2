//! What a search reached, and what it never did.

use std::fmt;

use crate::terminal::one_line;

/// What a search that found no fault reached. It is evidence, and no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub(super) steps: u64,
    pub(super) conversations: u64,
    pub(super) contexts: usize,
    pub(super) out_of_time: bool,
    pub(super) parts: Vec<Part>,
    /// The actions that the search was not given.
    pub(super) untried: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub kind: Kind,
    pub name: String,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Agent,
    Edge,
    Tool,
    Flow,
    Branch,
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Never,
    OnlyFailed,
    Reached,
}

impl Coverage {
    /// The model replies that were played, each with all of its calls.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The conversations that were played, each with a fresh swarm.
    pub fn conversations(&self) -> u64 {
        self.conversations
    }

    /// The different contexts that were seen.
    pub fn contexts(&self) -> usize {
        self.contexts
    }

    /// The agents that never spoke, the edges never taken, and the tools and flows that never ran
    /// or never succeeded: `billing`, `triage -> billing`, `billing.refund`, `flow status`.
    /// An action that the swarm always refused, or that was never tried, is `rewind` or the like.
    /// An arm or a fallback that was never taken is `handle: Kind::Bug => fix` or `look_up: or ask`.
    pub fn missed(&self) -> Vec<&str> {
        let missed = self.parts.iter().filter(|part| part.reach != Reach::Reached);
        missed.map(|part| &*part.name).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, conversations, contexts, .. } = self;
        let cut = if self.out_of_time { " before the time limit cut it short" } else { "" };
        writeln!(f, "No fault found{cut}. This is a search, not a proof.")?;
        write!(f, "  steps: {steps}, conversations: {conversations}, contexts: {contexts}")?;
        for (kind, title) in [
            (Kind::Agent, "agents"),
            (Kind::Edge, "edges"),
            (Kind::Tool, "tools"),
            (Kind::Flow, "flows"),
            (Kind::Branch, "branches"),
            (Kind::Action, "actions"),
        ] {
            let parts = || self.parts.iter().filter(|part| part.kind == kind);
            let names = |reach| -> Vec<_> {
                parts().filter(|part| part.reach == reach).map(|it| one_line(&it.name)).collect()
            };
            let (reached, total) = (names(Reach::Reached), parts().count());
            if total > 0 {
                write!(f, "\n  {title}: {} of {total}", reached.len())?;
            }
            for (label, names) in [
                ("reached", reached),
                ("NEVER succeeded", names(Reach::OnlyFailed)),
                ("NEVER reached", names(Reach::Never)),
            ] {
                if !names.is_empty() {
                    write!(f, "\n    {label}: {}", names.join(", "))?;
                }
            }
        }
        if !self.untried.is_empty() {
            write!(f, "\n  actions that were not asked for: {}", self.untried.join(", "))?;
        }
        Ok(())
    }
}
