//! A conversation that breaks a swarm.

use std::fmt;

use super::invariant::{Culprit, Fault};
use super::script::Script;
use super::story::Story;
use crate::terminal::one_line;

/// A conversation that breaks an invariant or makes the swarm's code panic.
///
/// It displays as a story and a test to paste. So does `Debug`, which is what `unwrap` prints.
#[derive(Clone)]
pub struct Counterexample(Box<Details>);

#[derive(Clone)]
struct Details {
    fault: Fault,
    script: Script,
    /// `None` if the script did not fail again.
    story: Option<Story>,
    /// `None` for a replay.
    origin: Option<Origin>,
}

/// The search that found a fault.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub seed: u64,
    pub steps: u64,
}

impl Counterexample {
    pub(super) fn new(
        fault: Fault,
        script: Script,
        story: Option<Story>,
        origin: Option<Origin>,
    ) -> Self {
        Self(Box::new(Details { fault, script, story, origin }))
    }

    /// The name of the broken invariant, or `None` for a panic.
    pub fn invariant(&self) -> Option<&str> {
        if let Culprit::Invariant(name) = &self.0.fault.culprit { Some(name) } else { None }
    }

    /// The moves that lead to it.
    pub fn script(&self) -> &Script {
        &self.0.script
    }

    /// The model replies that the search had played when it found it. Zero for a replay.
    pub fn steps(&self) -> u64 {
        self.0.origin.map_or(0, |origin| origin.steps)
    }

    /// The source of a test that fails until the fault is fixed. It calls `explorer()`, a function
    /// of yours that returns the same [`Explorer`](super::Explorer).
    pub fn test(&self) -> String {
        let (prefix, subject) = match &self.0.fault.culprit {
            Culprit::Invariant(name) => ("keeps", name),
            Culprit::Panic(code) => ("no_panic_in", code),
        };
        let words = subject.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let name = [prefix].into_iter().chain(words).collect::<Vec<_>>().join("_").to_lowercase();
        let import = match self.script().replies().next() {
            Some(_) => "    use swarm_core::models::Reply;\n",
            None => "",
        };
        let script = self.script().to_string().replace('\n', "\n    ");
        format!(
            "#[tokio::test]\nasync fn {name}() {{\n{import}    let script = {script};\n    \
             explorer().replay(script).await.unwrap();\n}}\n"
        )
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", one_line(&self.0.fault.to_string()))?;
        match &self.0.story {
            Some(story) => story.fmt(f)?,
            None => writeln!(
                f,
                "  It did not happen again when the script was replayed. Do the tools use chance, \
                 the time,\n  or a dependency that one conversation leaves to the next?"
            )?,
        }
        let Some(Origin { seed, steps }) = self.0.origin else { return Ok(()) };
        writeln!(
            f,
            "\nFound after {steps} steps, with seed {seed}. In this test, `explorer()` is"
        )?;
        write!(f, "your `explore(..)` with its invariants, up to `.run()`:\n\n{}", self.test())
    }
}

crate::impl_debug!(Counterexample as Display);

impl std::error::Error for Counterexample {}
