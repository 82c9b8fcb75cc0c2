//! The values for a step's parameters. They are worked out from the flows around it, and not saved.

use std::collections::HashMap;

use serde_json::Value;

use super::{Output, StepState, StepWork, output_of};
use crate::engine::State;
use crate::graph::{Flow, Graph, Step};
use crate::history::StepId;

/// A step of the first stage takes the flow's own inputs, and a later one takes earlier outputs.
pub(super) fn step_inputs<'v>(
    graph: &Graph,
    flow: &Flow,
    step: &Step,
    flow_inputs: &[&'v Value],
    outputs: &'v [Output],
) -> Vec<&'v Value> {
    if !step.each && graph.parameters(step.callee).is_empty() {
        return Vec::new();
    }
    if step.stage == 0 {
        return flow_inputs.to_vec();
    }
    let mut inputs: Vec<_> = step.inputs.iter().map(|it| output_of(flow, outputs, *it).1).collect();
    for field in step.fields.iter() {
        let saved = outputs.iter().rfind(|output| output.field == Some(field.path.id));
        inputs[field.input] = saved.map_or(&Value::Null, |output| &output.value);
    }
    inputs
}

/// One run of an `each` takes its item in place of the list, which is the first input.
pub(super) fn item_inputs<'v>(inputs: &[&'v Value], item: usize) -> Vec<&'v Value> {
    let (&list, others) = inputs.split_first().unwrap_or((&&Value::Null, &[]));
    [&list[item]].into_iter().chain(others.iter().copied()).collect()
}

impl State {
    /// The values for the parameters of each of the [`open_steps`](Self::open_steps), in order.
    /// It leaves out the steps of a flow that `graph` lacks, or declares in another way.
    pub fn open_inputs(&self, graph: &Graph) -> HashMap<StepId, Vec<Value>> {
        let mut found = HashMap::new();
        for root in self.head.root_flows() {
            collect(graph, &root.step, &Vec::from_iter(root.inputs.iter()), &mut found);
        }
        found
    }
}

fn collect(
    graph: &Graph,
    step: &StepState,
    inputs: &[&Value],
    found: &mut HashMap<StepId, Vec<Value>>,
) {
    found.insert(step.id, inputs.iter().copied().cloned().collect());
    match &step.work {
        StepWork::Flow(state) => {
            let is_same = |index: &usize| graph.outline_at(*index).to_string() == *state.shape;
            let Some(index) = graph.flow_named(&state.name).filter(is_same) else { return };
            let flow = &graph.flows[index];
            for inner in &state.running {
                let Some(declared) = flow.steps.get(inner.index()) else { continue };
                let inputs = step_inputs(graph, flow, declared, inputs, &state.outputs);
                collect(graph, inner, &inputs, found);
            }
        }
        StepWork::Each(state) => {
            for inner in &state.running {
                collect(graph, inner, &item_inputs(inputs, inner.position()), found);
            }
        }
        _ => {}
    }
}
