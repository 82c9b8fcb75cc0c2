//! Keeping untrusted text from models along the ways that the validator takes to be closed.

use std::sync::Arc;

use serde_json::Value;

use super::{Assumptions, Exposure, Holder};
use crate::engine::call::{CallResult, OpenCall};
use crate::engine::chat::Phase;
use crate::engine::command::Recipient;
use crate::engine::turn::Answer;
use crate::engine::{Engine, Error, ErrorKind, Event, EventKind, Outcome, State, StepPath};
use crate::graph::validate::untrusted::{Node, Part, Site};
use crate::history::{Call, CallKind, File, Message, Role, USER};
use crate::tools::json::into_text;

/// What a model reads in place of the cause of a failure, or of a result inside a stopped flow.
pub(in crate::engine) const WITHHELD: &str = "the details are withheld";
const SHOWN: &str = "The user has been shown the result. You cannot read it.";
const WITHHELD_TASK: &str = "(A text from a stranger, which you cannot read.)";

impl State {
    /// What the user was shown, if this call ran a flow along a `for user` edge.
    pub fn shown_to_user(&self, call: &Call) -> Option<String> {
        if call.kind != CallKind::Flow || call.result != SHOWN {
            return None;
        }
        let flow = self.steps.iter().rfind(|step| step.call_id.as_ref() == Some(&call.id))?;
        flow.output.clone().ok().map(into_text)
    }
}

impl Engine<'_> {
    /// Whether to withhold a failure of the flow or step at `path`, because it may quote untrusted
    /// text where a success would not have carried any. With `is_private`, no success would.
    pub(in crate::engine) fn withholds_failure(&self, path: &StepPath, is_private: bool) -> bool {
        if self.state.head.untrusted.is_empty() {
            return false;
        }
        let (flow, failure, success) = match self.program.site_at(path) {
            Some(Site::Step(flow, step)) => {
                let first = self.program.graph.flows[flow].alternatives(step).start;
                (Some(flow), Part::StepFailure(step), Part::StepOutput(first))
            }
            _ => (self.program.flow_named(path.name()), Part::Failure, Part::Result),
        };
        let Some(flow) = flow else { return true };
        self.state.search(self.program, Assumptions::default(), |Exposure { spread, .. }| {
            spread.reaches(Node::Flow(flow, failure))
                && (is_private || !spread.reaches(Node::Flow(flow, success)))
        })
    }

    /// The source of the untrusted text that this part of a flow may hold.
    fn source_in(&self, flow: &str, part: Part) -> Option<String> {
        self.state.head.untrusted.iter().find_map(|mark| match &mark.holder {
            Holder::Flow(name, it) if name == flow && *it == part => Some(mark.source.clone()),
            _ => None,
        })
    }

    /// Whether this part of a directly run flow may join the history, which is then marked if need
    /// be. Untrusted text stays out of a history from which it could reach a sensitive tool.
    fn admit_to_history(&mut self, flow: &str, part: Part) -> bool {
        let Some(source) = self.source_in(flow, part) else { return true };
        let (program, seed) = (self.program, Some((Node::History, &*source)));
        let assumptions = Assumptions { seed, ..Assumptions::default() };
        let is_safe = self.state.search(program, assumptions, |it| it.spread.breach().is_none());
        if is_safe {
            self.state.mark(program, seed);
        }
        is_safe
    }

    /// What the history keeps of the result of a directly run flow.
    pub(in crate::engine) fn result_for_history(&mut self, flow: &str, result: &Value) -> String {
        if self.admit_to_history(flow, Part::Result) {
            File::readable(result.clone())
        } else {
            SHOWN.into()
        }
    }

    /// Gives a turn's opening message as the history may keep it, and the real one too if that is a
    /// stranger's task. The flow's record keeps such a task, so a later version knows it for one.
    pub(in crate::engine) fn screen_opening(
        &mut self,
        message: Arc<Message>,
        recipient: &Recipient,
    ) -> (Arc<Message>, Option<Arc<Message>>) {
        // The flows of the last turn are closed, and hold nothing any more. Tasks may still wait.
        if !matches!(recipient, Recipient::RunningTurn) {
            let head = &mut self.state.head;
            let waiting = || head.queued.iter().map(|it| &it.recipient).chain([recipient]);
            head.untrusted.retain(|mark| match &mark.holder {
                Holder::Flow(name, Part::Given) => waiting().any(|it| it.flow() == Some(name)),
                holder => holder.outlasts_turn(),
            });
        }
        let Some(flow) = recipient.flow() else { return (message, None) };
        self.mark_flow(flow, true);
        if self.source_in(flow, Part::Given).is_none() {
            (message, None)
        } else if self.admit_to_history(flow, Part::Given) {
            (Arc::clone(&message), Some(message))
        } else {
            (Arc::new(self.new_message(Role::User, USER, WITHHELD_TASK.into())), Some(message))
        }
    }

    /// A step's typed answer is the model's own JSON, which may hold keys that its type ignores.
    /// Where there is untrusted text, a closed answer is therefore written afresh from its type.
    pub(in crate::engine) fn rewrite_closed_answer(
        &self,
        agent: usize,
        answer: Value,
    ) -> Result<Value, Error> {
        let output = self.program.code.agents[agent].output.as_ref();
        match output.and_then(|output| output.rewrite) {
            Some(rewrite) if !self.state.head.untrusted.is_empty() => {
                let (agent, reason) =
                    (self.program.agent_name(agent), "it cannot be written as JSON");
                let invalid =
                    || ErrorKind::InvalidOutput { agent: agent.into(), reason: reason.into() };
                Ok(rewrite(&answer).ok_or_else(invalid)?)
            }
            _ => Ok(answer),
        }
    }

    /// Keeps the result of a `for user` edge as the turn's answer, and gives what the caller reads.
    pub(in crate::engine) fn show_to_user(
        &mut self,
        call: &OpenCall<'_>,
        result: Value,
    ) -> CallResult {
        let shown = &mut self.state.head.turn.shown;
        let is_first = shown.is_none() && call.reply.message().text.is_empty();
        let text = into_text(result.clone());
        *shown = Some(Box::new(match shown.take() {
            Some(earlier) => format!("{}\n\n{text}", into_text(*earlier)).into(),
            None => result,
        }));
        self.emit(|| {
            let text = if is_first { text } else { format!("\n\n{text}") };
            Event { call_kind: None, ..call.event(EventKind::Text(text)) }
        });
        CallResult::ok(SHOWN)
    }

    /// Ends the turn if the reply that has just been followed has shown the user a result.
    pub(in crate::engine) fn end_if_shown(&mut self, author: &str, next: Phase) -> Phase {
        let turn = &mut self.state.head.turn;
        let Some(shown) = turn.shown.take() else { return next };
        turn.answer = Some(Answer::result(author, *shown));
        if let Phase::Finished(_) = next { next } else { Phase::Finished(Outcome::Answered) }
    }
}
