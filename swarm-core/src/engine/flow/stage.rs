//! Starting a stage: choosing the arm of each `match`, and reading the fields that steps take.

use serde_json::Value;

use super::{FlowState, Output, StepWork, output_of};
use crate::engine::{Engine, Error, Place, Segment};
use crate::graph::{Branch, Callee, Expression};
use crate::tools::Arguments;

impl Engine<'_> {
    /// The application's code runs before the state changes, so after a failure in it the next run
    /// starts the stage afresh.
    pub(super) fn start_stage(
        &mut self,
        place: Place<'_>,
        index: usize,
        state: &mut FlowState,
    ) -> Result<(), Error> {
        let (graph, writers) = (&self.program.graph, &self.program.flows[index].writers);
        let flow = &graph.flows[index];
        let stage = flow.stage(flow.steps[state.next_step].stage);
        let (mut taken, mut fields, mut has_writer) = (Vec::new(), Vec::new(), false);
        for first in flow.leading(stage.clone()) {
            let position = self.choose(place, index, first, state)?;
            for candidate in flow.with_fallbacks(position) {
                has_writer |= writers[candidate];
                self.read_fields(place, index, candidate, state, &mut fields)?;
            }
            taken.push(position);
        }

        fields.into_iter().for_each(|field| state.outputs.push(field));
        let needs_snapshot = has_writer && taken.len() > 1;
        state.snapshot = needs_snapshot.then(|| self.state.head.context.clone()).into();
        state.next_step = stage.end;
        for position in taken {
            let step = &flow.steps[position];
            let path = place.path.join(Segment {
                round: flow.repeat.as_ref().map(|_| state.round),
                index: Some(position),
                ..Segment::named(graph.step_name(step.callee).to_owned().into())
            });
            let work = match step.each {
                true => StepWork::Each(Box::default()),
                false => self.new_work(step.callee),
            };
            state.running.push(self.start_step(path, place.step, work));
        }
        Ok(())
    }

    /// The position of the step to run: the arm that a `match` takes, or else `first` itself.
    fn choose(
        &self,
        place: Place<'_>,
        index: usize,
        first: usize,
        state: &FlowState,
    ) -> Result<usize, Error> {
        let flow = &self.program.graph.flows[index];
        let Branch::Match { subject, .. } = &flow.steps[first].branch else { return Ok(first) };
        let earlier = flow.leading(0..flow.stage(flow.steps[first].stage).start);
        let outputs = self.named_outputs(index, state, earlier);
        let describe = || format!("`match {}`", subject.source);
        let arm = self.evaluate(place, index, subject, &outputs, describe)?;
        let mut arms =
            flow.alternatives(first).filter(|it| flow.steps[*it].branch != Branch::Fallback);
        let taken = arm.as_u64().and_then(|arm| arms.nth(arm as usize));
        Ok(taken.expect("the code of a `match` is made from its arms"))
    }

    /// Adds the values of the step's fields to `fields`. A fallback may share those of its step.
    fn read_fields(
        &self,
        place: Place<'_>,
        index: usize,
        position: usize,
        state: &FlowState,
        fields: &mut Vec<Output>,
    ) -> Result<(), Error> {
        let graph = &self.program.graph;
        let (flow, step) = (&graph.flows[index], &graph.flows[index].steps[position]);
        for field in step.fields.iter() {
            let (id, source) = (Some(field.path.id), step.inputs[field.input]);
            if fields.iter().all(|known| known.field != id) {
                let output = self.named_outputs(index, state, [source]);
                let describe =
                    || format!("`{}`", graph.input_text(flow, step, field.input).as_str());
                let value = self.evaluate(place, index, &field.path, &output, describe)?;
                fields.push(Output { round: state.round, step: position, field: id, value });
            }
        }
        Ok(())
    }

    fn evaluate(
        &self,
        place: Place<'_>,
        flow: usize,
        expression: &Expression,
        outputs: &Arguments,
        describe: impl FnOnce() -> String,
    ) -> Result<Value, Error> {
        self.judge(place, &self.program.code.expressions[flow][expression.id], outputs, describe)
    }

    /// The latest outputs of these steps, as the application's expressions read them.
    pub(super) fn named_outputs(
        &self,
        index: usize,
        state: &FlowState,
        steps: impl IntoIterator<Item = usize>,
    ) -> Arguments {
        let (graph, flow) = (&self.program.graph, &self.program.graph.flows[index]);
        let named = steps.into_iter().map(|step| {
            let name = graph.local_name(Callee::Flow(index), graph.output_name(flow, step));
            (name.to_owned(), output_of(flow, &state.outputs, step).1.clone())
        });
        Arguments(named.collect())
    }
}
