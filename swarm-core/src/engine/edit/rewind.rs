//! Taking the end of the history back.

use std::collections::HashSet;
use std::sync::Arc;

use super::remainder::Remainder;
use crate::engine::command::Recipient;
use crate::engine::state::Work;
use crate::engine::turn::TurnState;
use crate::engine::{Cursor, Engine, Error, ErrorKind};
use crate::graph::Callee;
use crate::history::{MessageId, Rewind, Role, UserMessage};

impl Engine<'_> {
    pub(super) fn rewind(&mut self, id: MessageId) -> Result<(), Error> {
        let messages = self.state.history.messages();
        let position = messages.iter().position(|it| it.id == id && it.role == Role::User);
        let position = position.ok_or_else(|| {
            Error::input(format!("the history has no message of the user's with the id `{id}`"))
        })?;
        let remainder = self.remainder(position, false);
        self.take_back(position, remainder);
        self.state.head.turn = TurnState::starting_at(self.state.cursor());
        Ok(())
    }

    pub(super) fn replace(&mut self, id: MessageId, message: UserMessage) -> Result<(), Error> {
        if self.program.graph.start.is_none() {
            return Err(Error::input("this swarm has no `start` agent to answer the new message"));
        }
        let message = self.accept_message(message)?;
        self.rewind(id)?;
        self.enqueue(message, Recipient::ActiveAgent);
        Ok(())
    }

    pub(super) fn regenerate(&mut self) -> Result<(), Error> {
        let messages = self.state.history.messages();
        let position = messages.iter().rposition(|message| message.role != Role::Agent);
        let position =
            position.ok_or_else(|| Error::input("there is no message to answer again"))?;
        if messages[position].role == Role::Person {
            return Err(Error::input("a person has replied since the last message"));
        }
        let remainder = self.remainder(position, true);
        let start = Cursor { messages: position + 1, ..remainder.start };
        let steps = &self.state.steps[start.steps..];
        let asks_user = |path| self.program.callee_at(path) == Some(Callee::User);
        if steps.iter().any(|step| !step.messages.is_empty() && asks_user(&step.path)) {
            return Err(Error::input(
                "the last message went to a flow's `user` step; rewind instead",
            ));
        }
        let flow = steps.iter().rfind(|it| it.parent.is_none() && it.call_id.is_none());
        let flow = flow.filter(|_| messages[position].role == Role::User).cloned();
        match &flow {
            Some(flow) if !remainder.steps.is_empty() => {
                let name = flow.path.name();
                return Err(Error::input(format!(
                    "the last message was a task for the flow `{name}`, whose tools would run again"
                )));
            }
            None if self.program.graph.start.is_none() => {
                return Err(Error::input(
                    "this swarm has no `start` agent to answer the last message",
                ));
            }
            _ => {}
        }
        // A stranger's task, which the history may lack, is in the flow's first record.
        let records = steps.iter().filter(|it| flow.as_ref().is_some_and(|flow| flow.id == it.id));
        let untrusted_task = records.flat_map(|it| &it.messages).next().cloned();
        self.take_back(position, remainder);
        self.state.head.turn = TurnState::starting_at(start);
        self.state.head.work = Some(match flow {
            None => Work::new_chat(),
            Some(flow) => {
                self.start_direct_flow(flow.path.name().into(), flow.inputs.clone(), untrusted_task)
            }
        });
        // The old answer must not be taken back if no budget is left for a new one.
        match self.spent_budget() {
            Some(limit) => Err(ErrorKind::Limit { limit, path: Vec::new() }.into()),
            None => Ok(()),
        }
    }

    /// Replaces the logs from the message at `position` onwards. What is unchanged stays in place,
    /// so that a store does not write it again.
    fn take_back(&mut self, position: usize, remainder: Remainder) {
        fn unchanged<T: PartialEq>(old: &[T], new: &[T]) -> usize {
            old.iter().zip(new).take_while(|(old, new)| old == new).count()
        }
        let Remainder { start, messages, transfers, steps, routed_at } = remainder;
        let state = &*self.state;
        let same = Cursor {
            messages: unchanged(&state.history.messages()[position..], &messages),
            transfers: unchanged(&state.history.transfers()[start.transfers..], &transfers),
            steps: unchanged(&state.steps[start.steps..], &steps),
        };
        let position = position + same.messages;
        let (transfer_position, step_position) =
            (start.transfers + same.transfers, start.steps + same.steps);
        self.restore_routing(position, routed_at);
        let (state, kept) = (&mut *self.state, &messages[same.messages..]);

        let inherited = state.history.messages().get(position..state.head.inherited);
        let inherited: HashSet<_> = inherited.into_iter().flatten().map(|it| it.id).collect();
        if !inherited.is_empty() {
            let last = kept.iter().rposition(|message| inherited.contains(&message.id));
            state.head.inherited = position + last.map_or(0, |last| last + 1);
        }
        let rewind = Rewind::new(self.now, position, transfer_position, step_position);
        state.cut(Rewind { inherited: inherited.len(), ..rewind });
        state.call_ids.reserve(kept.iter().flat_map(|it| &it.calls).map(|call| &*call.id));
        kept.iter().for_each(|message| state.history.push(Arc::clone(message)));
        transfers.into_iter().skip(same.transfers).for_each(|it| state.history.push_transfer(it));
        state.steps.extend(steps.iter().skip(same.steps).map(Arc::clone));
        state.withdraw_deferred();
        // A summary of words that were taken back would bring them back.
        state.head.summary.take_if(|summary| summary.covers > position);
        state.head.summary.iter_mut().for_each(|it| it.position = it.position.min(position));
        state.head.fit.iter_mut().for_each(|fit| fit.cut(position));
    }
}
