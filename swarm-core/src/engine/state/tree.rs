//! Visiting the parts of the unfinished work.

use super::table::AnyTable;
use super::{Head, Work};
use crate::engine::agent::AgentState;
use crate::engine::call::OpenReply;
use crate::engine::flow::{RootFlow, StepState, StepWork};
use crate::engine::{Place, StepPath};

impl StepState {
    pub fn reply(&self) -> Option<&OpenReply> {
        match &self.work {
            StepWork::Agent(agent) => agent.reply.as_deref(),
            StepWork::Tool(reply) => reply.as_deref(),
            _ => None,
        }
    }

    fn visit(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        match &self.work {
            StepWork::Flow(flow) => flow.running.iter().for_each(|step| step.visit(visit)),
            StepWork::Each(each) => each.running.iter().for_each(|step| step.visit(visit)),
            _ => {}
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        match &mut self.work {
            StepWork::Flow(flow) => flow.running.iter_mut().for_each(|step| step.visit_mut(visit)),
            StepWork::Each(each) => each.running.iter_mut().for_each(|step| step.visit_mut(visit)),
            _ => {}
        }
    }
}

impl Head {
    pub fn chat_reply(&self) -> Option<&OpenReply> {
        if let Some(Work::Chat(chat)) = &self.work { chat.agent.reply.as_deref() } else { None }
    }

    fn root_flows_mut(&mut self) -> &mut [RootFlow] {
        match &mut self.work {
            Some(Work::Chat(chat)) => chat.agent.reply.as_mut().map_or(&mut [], |it| &mut it.flows),
            Some(Work::Flow(root)) => std::slice::from_mut(root),
            None => &mut [],
        }
    }

    /// Each flow comes before its steps.
    pub fn for_each_step(&self, visit: &mut dyn FnMut(&StepState)) {
        let roots = match &self.work {
            Some(Work::Flow(root)) => std::slice::from_ref(&**root),
            _ => self.chat_reply().map_or(&[][..], |reply| &reply.flows),
        };
        roots.iter().for_each(|root| root.step.visit(visit));
    }

    pub fn for_each_step_mut(&mut self, visit: &mut dyn FnMut(&mut StepState)) {
        self.root_flows_mut().iter_mut().for_each(|root| root.step.visit_mut(visit));
    }

    pub fn for_each_reply(&self, mut visit: impl FnMut(Place<'_>, &OpenReply)) {
        for reply in self.deferred.iter().chain(self.chat_reply()) {
            visit(Place::outside_flows(&StepPath::root(reply.message().author.clone())), reply);
        }
        self.for_each_step(&mut |step| {
            if let Some(reply) = step.reply() {
                visit(Place { path: &step.path, step: Some(step.id), snapshot: None }, reply);
            }
        });
    }

    pub fn for_each_reply_mut(&mut self, mut visit: impl FnMut(&StepPath, &mut OpenReply)) {
        let in_chat = match &mut self.work {
            Some(Work::Chat(chat)) => chat.agent.reply.as_deref_mut(),
            _ => None,
        };
        for reply in self.deferred.iter_mut().chain(in_chat) {
            visit(&StepPath::root(reply.message().author.clone()), reply);
        }
        self.for_each_step_mut(&mut |step| {
            if let StepWork::Agent(AgentState { reply: Some(reply), .. })
            | StepWork::Tool(Some(reply)) = &mut step.work
            {
                visit(&step.path, reply);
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
