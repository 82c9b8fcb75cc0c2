//! What an agent step is told: the earlier outputs, and its place in the flow.

use std::fmt::Write;

use serde_json::Value;

use super::{Frame, Output, output_of};
use crate::engine::{Engine, StepPath};
use crate::graph::{Flow, Graph};
use crate::history::{File, USER, escape_headings};

/// The heading of the item in one run of an `each`.
const ITEM: &str = "your item";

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
    pub past_rounds: &'f str,
    pub round: usize,
    /// The first step of the current stage.
    pub stage_start: usize,
    /// In one run of an `each`: the step that gave the list, and the item that stands in for it.
    pub item: Option<(Option<usize>, &'f Value)>,
}

/// The outputs of a flow's finished rounds as text, so that each is written only once.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct PastRounds {
    pub text: String,
    /// How many outputs the text holds.
    covers: usize,
}

impl PastRounds {
    pub(super) fn update(&mut self, graph: &Graph, flow: &Flow, outputs: &[Output], round: usize) {
        let mut new: Vec<_> = outputs[self.covers..].iter().filter(|it| it.round < round).collect();
        new.sort_by_key(|output| (output.round, output.step));
        self.covers += new.len();
        for Output { round, step, value, .. } in new.into_iter().filter(|it| it.field.is_none()) {
            let author = graph.step_name(flow.steps[*step].callee);
            add_entry(&mut self.text, graph, &format!("{author}, round {round}"), value);
        }
    }
}

impl<'f> Earlier<'f> {
    /// The outputs of this flow's round so far, by their authors, in declared order.
    fn this_round(&self, graph: &'f Graph) -> impl Iterator<Item = (&'f str, &'f Value)> {
        let list = self.item.and_then(|(list, _)| list);
        let steps = self.flow.leading(0..self.stage_start).filter(move |step| Some(*step) != list);
        let item = self.item.map(|(_, item)| (ITEM, item));
        steps.map(|step| self.output(graph, step)).chain(item)
    }

    pub fn output(&self, graph: &'f Graph, step: usize) -> (&'f str, &'f Value) {
        let (author, value) = output_of(self.flow, self.outputs, step);
        (graph.step_name(self.flow.steps[author].callee), value)
    }

    /// The output just before the step, from whichever round or flow.
    pub fn latest(&self, graph: &'f Graph) -> Option<(&'f str, &'f Value)> {
        let last_round = || (self.round > 1).then(|| self.output(graph, self.flow.steps.len() - 1));
        self.this_round(graph).last().or_else(last_round).or_else(|| self.outer?.latest(graph))
    }

    /// Whether a brief holds text that many steps share, which is not saved with each of them.
    pub fn is_shared(&self) -> bool {
        self.round > 1 || self.item.is_some() || self.outer.is_some_and(Self::is_shared)
    }

    fn write(&self, graph: &'f Graph, shared: bool, this_round: bool, text: &mut String) {
        if let Some((_, item)) = self.item.filter(|_| this_round && !shared) {
            return add_entry(text, graph, ITEM, item);
        }
        if let Some(outer) = self.outer {
            outer.write(graph, shared, this_round, text);
        }
        if shared && !self.past_rounds.is_empty() {
            text.push_str(if text.is_empty() { "" } else { "\n\n" });
            text.push_str(self.past_rounds);
        }
        for (author, value) in self.this_round(graph).filter(|_| this_round) {
            add_entry(text, graph, author, value);
        }
    }
}

pub(super) fn add_entry(text: &mut String, graph: &Graph, heading: &str, value: &Value) {
    let steps = graph.flows.iter().flat_map(|flow| flow.steps.iter());
    let authors = steps.map(|step| graph.step_name(step.callee)).chain([USER, ITEM]);
    let output = File::readable(value.clone());
    let gap = if text.is_empty() { "" } else { "\n\n" };
    _ = write!(text, "{gap}[{heading}]\n{}", escape_headings(&output, authors));
}

impl Engine<'_> {
    /// Every step is told the outputs of past rounds, and one without parameters those of this
    /// round too. Without `shared`, it leaves out past rounds and all that came before an `each`.
    pub(super) fn brief(&self, frame: Frame<'_>, shared: bool) -> Option<String> {
        let (graph, mut text) = (&self.program.graph, String::new());
        frame.earlier?.write(graph, shared, graph.parameters(frame.callee).is_empty(), &mut text);
        (!text.is_empty()).then_some(text)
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
        let before = places().map(|(_, step)| step.before_text()).find(|names| !names.is_empty());
        let after = places().map(|(_, step)| step.after_text()).find(|names| !names.is_empty());
        let Some((flow, step)) = places().next() else { return String::new() };
        if places().all(|(flow, _)| flow.steps().len() == 1) {
            return String::new();
        }
        let mut text =
            format!("You are `{}`, one step of the flow `{}`.", step.name(), flow.name());
        for (label, names) in [("Before you", before), ("After you", after)] {
            if let Some(names) = names {
                _ = write!(text, " {label}: {names}.");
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
