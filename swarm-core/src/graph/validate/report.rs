//! Findings: what is wrong, where, and how to fix it.

use std::fmt;

/// The part of a declaration that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The swarm as a whole.
    Swarm,
    /// The header's context.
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
}

impl Place {
    /// `==`, for constants.
    pub(crate) const fn is(self, other: Self) -> bool {
        use Place::*;
        match (self, other) {
            (Swarm, Swarm) | (Context, Context) | (Start, Start) => true,
            (Escalate, Escalate) | (DefaultThen, DefaultThen) => true,
            (Member(a), Member(b)) | (Then(a), Then(b)) | (Requires(a), Requires(b)) => a == b,
            (Flow(a), Flow(b)) | (Repeat(a), Repeat(b)) => a == b,
            (Handoff(a, i), Handoff(b, j))
            | (Redirect(a, i), Redirect(b, j))
            | (Step(a, i), Step(b, j)) => a == b && i == j,
            _ => false,
        }
    }
}

/// Text built without a heap. What does not fit is cut off.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    bytes: [u8; 640],
    len: usize,
}

impl Message {
    pub(crate) const EMPTY: Self = Self { bytes: [0; 640], len: 0 };

    /// `template` with each `{}` replaced by the next of `parts`.
    pub(crate) const fn new(template: &str, parts: &[&str]) -> Self {
        let mut message = Self::EMPTY;
        message.write(template, parts);
        message
    }

    pub(crate) const fn number(number: usize) -> Self {
        let mut message = if number < 10 { Self::EMPTY } else { Self::number(number / 10) };
        message.push(b'0' + (number % 10) as u8);
        message
    }

    pub(crate) const fn write(&mut self, template: &str, mut parts: &[&str]) {
        let mut template = template.as_bytes();
        loop {
            match (template, parts) {
                ([b'{', b'}', rest @ ..], [part, later @ ..]) => {
                    each!(_, byte in part.as_bytes() => { self.push(*byte) });
                    (template, parts) = (rest, later);
                }
                ([byte, rest @ ..], _) => {
                    self.push(*byte);
                    template = rest;
                }
                ([], _) => return,
            }
        }
    }

    const fn push(&mut self, byte: u8) {
        if self.len < self.bytes.len() {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
    }

    pub(crate) const fn as_str(&self) -> &str {
        let mut len = self.len;
        loop {
            match str::from_utf8(self.bytes.split_at(len).0) {
                Ok(text) => return text,
                Err(cut) => len = cut.valid_up_to(),
            }
        }
    }
}

/// One mistake.
#[derive(Clone, Copy)]
pub struct Finding {
    /// Where it is.
    pub place: Place,
    message: Message,
}

impl Finding {
    /// The problem, and then a line that starts with `help:`.
    pub const fn message(&self) -> &str {
        self.message.as_str()
    }
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.place, self.message())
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
    pub const EMPTY: Self =
        Self { findings: [Finding { place: Place::Swarm, message: Message::EMPTY }; 16], len: 0 };

    /// The mistakes, in the order that they were found.
    pub const fn findings(&self) -> &[Finding] {
        self.findings.split_at(self.len).0
    }

    pub(crate) const fn add(&mut self, place: Place, template: &str, parts: &[&str]) {
        if self.len < self.findings.len() {
            self.findings[self.len] = Finding { place, message: Message::new(template, parts) };
            self.len += 1;
        }
    }

    /// Adds a finding unless the same words stand at another place, as when agents share a tool.
    pub(crate) const fn add_once(&mut self, place: Place, template: &str, parts: &[&str]) {
        let message = Message::new(template, parts);
        each!(_, finding in self.findings() => {
            if super::same(finding.message(), message.as_str()) {
                return;
            }
        });
        self.add(place, template, parts);
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.findings()).finish()
    }
}
