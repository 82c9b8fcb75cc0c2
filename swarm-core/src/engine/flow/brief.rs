//! What an agent step is told: the earlier outputs, and its place in the flow.

use std::fmt::Write;

use serde_json::Value;

use super::{Frame, Output};
use crate::engine::{Engine, StepPath};
use crate::graph::{Flow, Graph};
use crate::tools::json::into_text;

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

/// What came before a step: in its own flow, and through `outer` in the flows around it.
#[derive(Clone, Copy)]
pub(super) struct Earlier<'f> {
    pub outer: Option<&'f Earlier<'f>>,
    pub flow: &'f Flow,
    pub outputs: &'f [Output],
    pub round: usize,
    /// The first step of the current stage.
    pub stage_start: usize,
    /// In one run of an `each`: the step that gave the list, and the item that stands in for it.
    pub item: Option<(Option<usize>, &'f Value)>,
}

/// One earlier output.
pub(super) struct Entry<'f> {
    pub author: &'f str,
    pub value: &'f Value,
    /// Its round, if that is over.
    pub round: Option<usize>,
}

impl<'f> Earlier<'f> {
    /// The outputs of this round, and those of earlier `rounds` if asked, in declared order.
    pub fn entries(&self, graph: &'f Graph, rounds: bool) -> Vec<Entry<'f>> {
        let mut entries = self.outer.map_or_else(Vec::new, |outer| outer.entries(graph, rounds));
        let list = self.item.and_then(|(list, _)| list);
        let is_earlier = |output: &&Output| {
            output.round < self.round
                || (output.step < self.stage_start && Some(output.step) != list)
        };
        let recent = self.outputs.iter().rev().take_while(|it| rounds || it.round == self.round);
        let mut outputs: Vec<_> = recent.filter(is_earlier).collect();
        outputs.sort_by_key(|output| (output.round, output.step));
        entries.extend(outputs.into_iter().map(|output| Entry {
            author: graph.step_name(self.flow.steps[output.step].callee),
            value: &output.value,
            round: Some(output.round).filter(|round| *round < self.round),
        }));
        entries.extend(self.item.map(|(_, value)| Entry {
            author: "your item",
            value,
            round: None,
        }));
        entries
    }

    pub fn has_earlier_rounds(&self) -> bool {
        self.round > 1 || self.outer.is_some_and(Self::has_earlier_rounds)
    }
}

/// The entries as one text, or `None` if there are none.
pub(super) fn write_entries<'f>(entries: impl IntoIterator<Item = Entry<'f>>) -> Option<String> {
    let mut text = String::new();
    for Entry { author, value, round } in entries {
        let gap = if text.is_empty() { "" } else { "\n\n" };
        let round = round.map(|round| format!(", round {round}")).unwrap_or_default();
        _ = write!(text, "{gap}[{author}{round}]\n{}", into_text(value.clone()));
    }
    (!text.is_empty()).then_some(text)
}

impl Engine<'_> {
    /// A step without parameters is told this round's outputs. Every step is told those of earlier
    /// `rounds`, which are written for each request and never saved with the step.
    pub(super) fn brief(&self, frame: Frame<'_>, rounds: bool) -> Option<String> {
        let graph = &self.program.graph;
        let this_round = graph.parameters(frame.callee).is_empty();
        let entries = frame.earlier?.entries(graph, rounds);
        write_entries(entries.into_iter().filter(|entry| this_round || entry.round.is_some()))
    }

    pub(super) fn awareness(&self, path: &StepPath) -> String {
        let program = self.program;
        if self.policy.awareness == Awareness::Off {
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
