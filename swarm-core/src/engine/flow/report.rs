//! What the caller of a nested chat that failed is told of the steps that finished.

use serde_json::Value;

use super::{StepState, StepWork};
use crate::engine::Engine;
use crate::history::{File, escape_headings};

const HEADING: &str = "result of";
const LEFT_OUT: &str = "\n\nOther results are too long to show.";

impl Engine<'_> {
    /// Adds the outputs inside the failed step to `text`, as far as the limit on a result allows.
    pub(in crate::engine) fn add_finished_outputs(&self, step: &StepState, text: &mut String) {
        let (mut outputs, mut is_whole) = (Vec::new(), true);
        self.finished_outputs(step, &mut outputs);
        for (name, output) in outputs {
            let output = File::readable(output.clone());
            let entry = format!("\n\n[{HEADING} {name}]\n{}", escape_headings(&output, [HEADING]));
            let fits = text.len() + entry.len() + LEFT_OUT.len() <= self.policy.result_bytes;
            text.push_str(if fits { &entry } else { "" });
            is_whole &= fits;
        }
        if !is_whole && text.len() + LEFT_OUT.len() <= self.policy.result_bytes {
            text.push_str(LEFT_OUT);
        }
    }

    /// The latest output of each step and item, in declared order.
    fn finished_outputs<'s>(&self, step: &'s StepState, found: &mut Vec<(String, &'s Value)>) {
        let graph = &self.program.graph;
        match &step.work {
            // A flow with no step left has run out of rounds, and that error holds its result.
            StepWork::Flow(state) if !state.running.is_empty() => {
                let Some(flow) = self.program.flow_named(&state.name) else { return };
                let flow = &graph.flows[flow];
                for first in flow.leading(0..flow.steps.len()) {
                    let latest = super::find_output(flow, &state.outputs, first);
                    found.extend(latest.map(|output| {
                        (graph.step_name(flow.steps[output.step].callee).to_owned(), &output.value)
                    }));
                }
            }
            StepWork::Each(state) => {
                let mut items: Vec<_> = state.outputs.iter().collect();
                items.sort_by_key(|(item, _)| item);
                let name = step.path.name();
                found.extend(items.into_iter().map(|(item, it)| (format!("{name}[{item}]"), it)));
            }
            _ => {}
        }
        step.inner_steps().iter().for_each(|inner| self.finished_outputs(inner, found));
    }
}
