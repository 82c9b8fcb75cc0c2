//! Visiting the parts of the unfinished work.

use super::table::AnyTable;
use super::{Head, Work};
use crate::engine::StepPath;
use crate::engine::agent::AgentState;
use crate::engine::call::OpenReply;
use crate::engine::flow::{FlowState, RootFlow, StepState, StepWork};

impl StepState {
    pub fn reply(&self) -> Option<&OpenReply> {
        match &self.work {
            StepWork::Agent(agent) => agent.reply.as_deref(),
            StepWork::Tool(reply) => reply.as_deref(),
            _ => None,
        }
    }

    pub fn flow(&self) -> Option<&FlowState> {
        if let StepWork::Flow(flow) = &self.work { Some(flow) } else { None }
    }

    pub fn inner_steps(&self) -> &[Self] {
        match &self.work {
            StepWork::Flow(flow) => &flow.running,
            StepWork::Each(each) => &each.running,
            _ => &[],
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        let inner = match &mut self.work {
            StepWork::Flow(flow) => &mut flow.running,
            StepWork::Each(each) => &mut each.running,
            _ => return,
        };
        inner.iter_mut().for_each(|step| step.visit_mut(visit));
    }
}

impl Head {
    /// Whether there is anything to visit. Most turns start and end with nothing.
    pub fn has_open_work(&self) -> bool {
        self.work.is_some() || !self.deferred.is_empty()
    }

    pub fn chat_reply(&self) -> Option<&OpenReply> {
        if let Some(Work::Chat(chat)) = &self.work { chat.agent.reply.as_deref() } else { None }
    }

    pub fn root_flows(&self) -> &[RootFlow] {
        match &self.work {
            Some(Work::Flow(root)) => std::slice::from_ref(root),
            _ => self.chat_reply().map_or(&[], |reply| &reply.flows),
        }
    }

    fn root_flows_mut(&mut self) -> &mut [RootFlow] {
        match &mut self.work {
            Some(Work::Chat(chat)) => chat.agent.reply.as_mut().map_or(&mut [], |it| &mut it.flows),
            Some(Work::Flow(root)) => std::slice::from_mut(root),
            None => &mut [],
        }
    }

    /// The unfinished flows and steps, each flow before its steps.
    pub fn steps(&self) -> impl Iterator<Item = &StepState> {
        let mut stack: Vec<_> = self.root_flows().iter().rev().map(|root| &root.step).collect();
        std::iter::from_fn(move || {
            stack.pop().inspect(|step| stack.extend(step.inner_steps().iter().rev()))
        })
    }

    pub fn for_each_step_mut(&mut self, visit: &mut dyn FnMut(&mut StepState)) {
        self.root_flows_mut().iter_mut().for_each(|root| root.step.visit_mut(visit));
    }

    /// The open replies, deferred calls first. Each comes with its step, if it is inside a flow.
    pub fn replies(&self) -> impl Iterator<Item = (Option<&StepState>, &OpenReply)> {
        let outside_flows = self.deferred.iter().chain(self.chat_reply()).map(|it| (None, it));
        outside_flows.chain(self.steps().filter_map(|step| Some((Some(step), step.reply()?))))
    }

    /// Gives `visit` the same replies, each with the path of its step.
    pub fn for_each_reply_mut(&mut self, mut visit: impl FnMut(Option<&StepPath>, &mut OpenReply)) {
        self.deferred.iter_mut().for_each(|notice| visit(None, notice));
        if let Some(Work::Chat(chat)) = &mut self.work
            && let Some(reply) = &mut chat.agent.reply
        {
            visit(None, reply);
        }
        self.for_each_step_mut(&mut |step| {
            if let StepWork::Agent(AgentState { reply: Some(reply), .. })
            | StepWork::Tool(Some(reply)) = &mut step.work
            {
                visit(Some(&step.path), reply);
            }
        });
    }

    /// Stops at the first error.
    pub(super) fn for_each_table(
        &mut self,
        mut attempt: impl FnMut(&mut dyn AnyTable) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        let mut result = Ok(());
        let mut visit = |table: &mut dyn AnyTable| {
            if result.is_ok() {
                result = attempt(table);
            }
        };
        self.for_each_reply_mut(|_, reply| visit(&mut reply.calls));
        self.root_flows_mut().iter_mut().for_each(|root| visit(&mut root.inputs));
        self.for_each_step_mut(&mut |step| {
            visit(&mut step.messages);
            match &mut step.work {
                StepWork::Flow(flow) => {
                    visit(&mut flow.outputs);
                    visit(&mut flow.snapshot);
                }
                StepWork::Each(each) => visit(&mut each.outputs),
                _ => {}
            }
        });
        result
    }
}
