//! A `user` step, which pauses the turn and takes the next message as its output.

use std::sync::Arc;

use super::brief::add_entry;
use super::{Frame, StepState, StepWork};
use crate::engine::turn::{Answer, TurnState};
use crate::engine::{Engine, Error, State};
use crate::history::UserMessage;
use crate::tools::json::into_text;

impl StepState {
    pub(super) fn awaits_user(&self) -> bool {
        matches!(self.work, StepWork::User) && self.messages.is_empty()
    }
}

impl State {
    /// Whether a flow waits at a `user` step for the next message.
    pub fn awaits_user(&self) -> bool {
        self.head.steps().any(StepState::awaits_user) && !self.is_closing()
    }
}

impl Engine<'_> {
    /// Makes what the step's sources gave the text of the paused turn, since that is what the
    /// person is to answer. Gives that question.
    pub(super) fn ask_user(&mut self, frame: Frame<'_>, position: usize) -> Option<Box<str>> {
        let earlier = frame.earlier?;
        let step = earlier.flow.steps.get(position)?;
        let (graph, answer) = (&self.program.graph, &mut self.state.head.turn.answer);
        if step.inputs.len() > 1 {
            let mut text = String::new();
            for (author, value) in step.inputs.iter().map(|&step| earlier.output(graph, step)) {
                add_entry(&mut text, graph, author, value);
            }
            *answer = Some(Answer::remark(&earlier.flow.name, &text));
        } else if let Some((author, value)) = earlier.latest(graph) {
            *answer = Some(Answer::remark(author, &into_text(value.clone())));
        }
        answer.as_ref().map(|answer| answer.text().into())
    }

    pub(in crate::engine) fn answer_user_step(
        &mut self,
        message: UserMessage,
    ) -> Result<(), Error> {
        if !message.is_text_alone() {
            return Err(Error::input(
                "a flow's `user` step takes text alone, and this message has images or files",
            ));
        }
        let mut answer = Some(Arc::new(self.user_message(message)));
        self.state.head.for_each_step_mut(&mut |step| {
            if let Some(answer) = answer.take_if(|_| step.awaits_user()) {
                step.messages.push(answer);
            }
        });
        // The turn goes on, but its counts start again: the pause has already reported its cost.
        let turn = &mut self.state.head.turn;
        *turn = TurnState {
            closed_from: turn.closed_from,
            has_no_opening: turn.has_no_opening,
            shown: turn.shown.take(),
            ..TurnState::starting_at(turn.start)
        };
        Ok(())
    }
}
