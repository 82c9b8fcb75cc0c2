//! What an agent step is told: the earlier outputs, and its place in the flow.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tool_call::into_text;
use super::{Engine, StepPath};
use crate::graph::Callee;

/// What each agent step is told about its flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Awareness {
    /// Nothing.
    Off,
    /// Who came before it and who follows.
    #[default]
    Neighbours,
    /// That, and the whole flow in the notation of `swarm!`.
    Structure,
}

/// An earlier output, as text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Said {
    pub author: String,
    pub text: Arc<str>,
    /// Its step, if it is from the current round of the flow that holds it.
    pub step: Option<usize>,
    /// Its round, if that is over.
    round: Option<usize>,
}

impl Said {
    pub fn by_step(author: &str, step: usize, output: &Value) -> Self {
        Self {
            author: author.into(),
            text: into_text(output.clone()).into(),
            step: Some(step),
            round: None,
        }
    }

    pub fn item(item: &Value) -> Self {
        Self::by_step("your item", 0, item).inherited()
    }

    /// The same, as a flow inside this one holds it.
    pub fn inherited(&self) -> Self {
        Self { step: None, ..self.clone() }
    }

    pub fn retire(&mut self, round: usize) {
        if self.step.take().is_some() {
            self.round = Some(round);
        }
    }
}

/// Every step sees earlier rounds. One without parameters also sees this round's outputs.
pub(super) fn brief(said: &[Said], with_this_round: bool) -> Option<String> {
    let entries = said.iter().filter_map(|Said { author, text, round, .. }| match round {
        Some(round) => Some(format!("[{author}, round {round}]\n{text}")),
        None => with_this_round.then(|| format!("[{author}]\n{text}")),
    });
    Some(entries.collect::<Vec<_>>().join("\n\n")).filter(|brief| !brief.is_empty())
}

impl Engine<'_> {
    pub(super) fn awareness(&self, callee: Callee, path: &StepPath) -> String {
        let program = self.program;
        if self.policy.awareness == Awareness::Off || !matches!(callee, Callee::Agent(_)) {
            return String::new();
        }
        // Its place in its own flow, then that flow's place in the one around it, and so on.
        let places = || {
            path.segments().windows(2).rev().filter_map(|pair| {
                let outline = program.graph.outline_at(program.flow_named(&pair[0].name)?);
                Some((outline, outline.step_at(pair[1].index?)))
            })
        };
        let before = places().map(|(_, step)| step.before()).find(|names| !names.is_empty());
        let after = places().map(|(_, step)| step.after()).find(|names| !names.is_empty());
        let Some((flow, step)) = places().next() else { return String::new() };
        if places().all(|(flow, _)| flow.steps().len() == 1) {
            return String::new();
        }
        let mut text =
            format!("You are `{}`, one step of the flow `{}`.", step.name(), flow.name());
        for (label, names) in [("Before you", before), ("After you", after)] {
            if let Some(names) = names {
                _ = write!(text, " {label}: {}.", names.join(", "));
            }
        }
        if self.policy.awareness == Awareness::Structure {
            _ = write!(text, " The whole flow: {flow}");
            for (outer, _) in places().skip(1) {
                _ = write!(text, "; within `{}`: {outer}", outer.name());
            }
        }
        text
    }
}
