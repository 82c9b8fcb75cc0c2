//! Gives a loaded conversation the present names of its agents, tools and flows.
//!
//! The history is renamed too, so that an agent knows its earlier replies as its own and a guard
//! counts the earlier calls of a tool. A store's records are never rewritten, so this happens at
//! every load. A name that is only looked up, as that of a jump is, needs no change: the program
//! finds agents and flows by their aliases too.

use std::sync::Arc;

use super::State;
use crate::engine::aliases::Aliases;
use crate::engine::call::OpenReply;
use crate::engine::command::Recipient;
use crate::engine::flow::StepWork;
use crate::engine::{Program, StepPath};
use crate::graph::Target;
use crate::history::{Message, Role};

impl State {
    pub(in crate::engine) fn rename(&mut self, program: &Program) {
        let aliases = &program.aliases;
        if aliases.is_empty() {
            return;
        }
        self.history.messages_mut().iter_mut().for_each(|it| aliases.rename_shared(it));
        for transfer in self.history.transfers_mut() {
            aliases.rename(&mut transfer.from);
            aliases.rename(&mut transfer.to);
        }
        for step in self.steps.iter_mut().map(Arc::make_mut) {
            aliases.rename_path(&mut step.path);
            step.messages.iter_mut().for_each(|it| aliases.rename_shared(it));
        }

        let head = &mut self.head;
        head.active
            .iter_mut()
            .chain(&mut head.senders)
            .for_each(|it| aliases.rename(&mut it.agent));
        for queued in &mut head.queued {
            aliases.rename_shared(&mut queued.message);
            if let Recipient::Flow { name, .. } = &mut queued.recipient {
                aliases.rename(name);
            }
        }
        head.turn.answer.iter_mut().for_each(|answer| aliases.rename(&mut answer.author));
        head.update_accounts(true, |account| account.rename(|agent| aliases.callee(agent)));
        head.for_each_step_mut(&mut |step| {
            aliases.rename_path(&mut step.path);
            for index in 0..step.messages.len() {
                if let Some(renamed) = aliases.renamed(&step.messages[index]) {
                    step.messages.edit(index)[index] = Arc::new(renamed);
                }
            }
            if let StepWork::Flow(flow) = &mut step.work {
                aliases.rename(&mut flow.name);
            }
        });
        head.for_each_reply_mut(|_, reply| rename_reply(program, reply));
    }
}

fn rename_reply(program: &Program, reply: &mut OpenReply) {
    if let Some(renamed) = program.aliases.renamed(reply.message()) {
        reply.replace_message(renamed);
    }
    // The tool name of a flow cannot always be worked out from its alias, but a running one is
    // known.
    let Some(agent) = program.agent_named(&reply.message().author) else { return };
    for position in 0..reply.flows.len() {
        let step = &reply.flows[position].step;
        let call = reply.iter().position(|(call, _)| Some(&call.id) == step.call_id.as_ref());
        let flow = program.flow_named(step.path.name());
        let mut edges = program.graph.members[agent].handoffs.iter();
        let edge = edges.find(|it| matches!(it.to, Target::Flow(to, _) if Some(to) == flow));
        if let Some((call, name)) = call.zip(edge.map(|edge| program.graph.offered_name(edge)))
            && reply.message().calls[call].name != name
        {
            reply.edit(call).0.name = name.into();
            reply.forget_reasoning();
        }
    }
}

impl Aliases {
    fn rename(&self, name: &mut String) {
        if let Some(present) = self.callee(name) {
            *name = present.into();
        }
    }

    fn rename_path(&self, path: &mut StepPath) {
        *path = path.with_names(|name| self.callee(name));
    }

    fn rename_shared(&self, message: &mut Arc<Message>) {
        if let Some(renamed) = self.renamed(message) {
            *message = Arc::new(renamed);
        }
    }

    /// `None` if it has no old name. A person's name is never an alias.
    fn renamed(&self, message: &Message) -> Option<Message> {
        if message.role != Role::Agent && message.calls.is_empty() {
            return None;
        }
        let author = self.callee(&message.author).unwrap_or(&message.author);
        let has_old_call = message.calls.iter().any(|it| self.call(author, &it.name).is_some());
        (has_old_call || author != message.author).then(|| {
            let mut renamed = Message { author: author.into(), ..message.clone() };
            for call in &mut renamed.calls {
                if let Some(name) = self.call(author, &call.name) {
                    // The provider's own copy of the reply would disagree with its results.
                    (call.name, renamed.provider_state) = (name.into(), None);
                }
            }
            renamed
        })
    }
}
