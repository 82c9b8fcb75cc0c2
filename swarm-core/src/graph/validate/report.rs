//! Findings: what is wrong, where, and how to fix it.

use std::fmt;

use super::ConstString;
use super::read::same;

/// The part of a declaration that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The swarm as a whole.
    Swarm,
    /// The header's context, or the swarm's name if it has none.
    Context,
    /// `start`.
    Start,
    /// `escalate`.
    Escalate,
    /// `default then`.
    DefaultThen,
    /// The member at this index.
    Member(usize),
    /// A member's `->` edge, by position.
    Handoff(usize, usize),
    /// A member's `=>` edge, by position.
    Redirect(usize, usize),
    /// A member's `then`.
    Then(usize),
    /// A member's `requires`.
    Requires(usize),
    /// The flow at this index.
    Flow(usize),
    /// A flow's step, by position.
    Step(usize, usize),
    /// A flow's `repeat`.
    Repeat(usize),
    /// The entry of `swarms:` at this position.
    Subswarm(usize),
}

impl Location {
    /// `==`, for constants.
    #[doc(hidden)]
    pub const fn is(self, other: Self) -> bool {
        use Location::*;
        match (self, other) {
            (Swarm, Swarm) | (Context, Context) | (Start, Start) => true,
            (Escalate, Escalate) | (DefaultThen, DefaultThen) => true,
            (Member(a), Member(b)) | (Then(a), Then(b)) | (Requires(a), Requires(b)) => a == b,
            (Flow(a), Flow(b)) | (Repeat(a), Repeat(b)) | (Subswarm(a), Subswarm(b)) => a == b,
            (Handoff(a, i), Handoff(b, j))
            | (Redirect(a, i), Redirect(b, j))
            | (Step(a, i), Step(b, j)) => a == b && i == j,
            _ => false,
        }
    }
}

/// One mistake.
#[derive(Clone, Copy)]
pub struct Finding {
    /// Where it is.
    pub location: Location,
    message: ConstString,
}

impl Finding {
    /// The problem, and then a line that starts with `help:`.
    pub const fn message(&self) -> &str {
        self.message.as_str()
    }
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.location, self.message())
    }
}

/// The first 16 mistakes in a declaration.
#[derive(Clone)]
pub struct Report {
    findings: [Finding; 16],
    len: usize,
}

impl Report {
    /// A report with nothing in it.
    pub const EMPTY: Self = Self {
        findings: [Finding { location: Location::Swarm, message: ConstString::EMPTY }; 16],
        len: 0,
    };

    /// The mistakes, in the order that they were found.
    pub const fn findings(&self) -> &[Finding] {
        self.findings.split_at(self.len).0
    }

    pub(super) const fn findings_mut(&mut self) -> &mut [Finding] {
        self.findings.split_at_mut(self.len).0
    }

    pub(crate) const fn add(&mut self, location: Location, template: &str, parts: &[&str]) {
        self.push(location, ConstString::new(template, parts));
    }

    /// Adds a finding unless the same words stand at another location, as when agents share a tool.
    pub(crate) const fn add_once(&mut self, location: Location, template: &str, parts: &[&str]) {
        self.push_once(location, ConstString::new(template, parts));
    }

    pub(crate) const fn push_once(&mut self, location: Location, message: ConstString) {
        each!(_, finding in self.findings() => {
            if same(finding.message(), message.as_str()) {
                return;
            }
        });
        self.push(location, message);
    }

    pub(super) const fn push(&mut self, location: Location, message: ConstString) {
        if self.len < self.findings.len() {
            self.findings[self.len] = Finding { location, message };
            self.len += 1;
        }
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.findings()).finish()
    }
}
