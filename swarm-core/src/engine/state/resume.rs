//! Whether a swarm can carry a saved conversation on.

use std::sync::Arc;

use super::{State, Work};
use crate::engine::call::CallIds;
use crate::engine::flow::{FlowState, StepWork};
use crate::engine::{Error, Program};
use crate::tools::json::first_difference;
use crate::tools::{Context, ContextUse, SharedContext};

/// Follows a name that the program does not have.
pub(in crate::engine) const IF_RENAMED: &str = "; if it was renamed, keep that name as an `alias`";

/// Gives a loaded context the swarm's type.
type Typed = fn(&SharedContext) -> Result<SharedContext, String>;

impl State {
    /// Checks that this swarm can carry the conversation on, and gives its context the type `C`.
    pub(crate) fn resume<C: Context>(mut self, program: &Program) -> Result<Self, Error> {
        self.check_version()?;
        let typed: Typed = |context| {
            context.typed::<C>().map_err(|cause| format!("its context does not load: {cause}"))
        };
        self.fit(program, typed).map_err(Error::saved_state)?;
        Ok(self)
    }

    fn fit(&mut self, program: &Program, typed: Typed) -> Result<(), String> {
        self.head.finish_context_edit();
        if self.head.deferred.iter().any(|notice| notice.len() != 1) {
            return Err("a deferred call is damaged".into());
        }
        self.rename(program);
        self.reserve_call_ids();
        self.fit_context(program, typed)?;
        self.fit_chat(program)?;
        let mut flows = Ok(());
        self.head.for_each_step_mut(&mut |step| {
            if let (Ok(()), StepWork::Flow(flow)) = (&flows, &mut step.work) {
                flows = flow.fit(program, typed);
            }
        });
        flows?;
        self.fit_untrusted(program)
    }

    /// Collects the ids that calls and their listings have taken.
    fn reserve_call_ids(&mut self) {
        let finished = self.steps.iter().flat_map(|step| &step.messages);
        let running = self.head.steps().flat_map(|step| step.messages.iter());
        let messages = self.history.messages().iter().chain(finished).chain(running);
        let open = self.head.replies().map(|(_, reply)| reply.message());
        let calls = messages.map(Arc::as_ref).chain(open).flat_map(|message| &message.calls);
        let ids = calls.flat_map(|call| {
            call.decisions.iter().map(|decision| &*decision.pending_id).chain([&*call.id])
        });
        self.call_ids = CallIds::default();
        self.call_ids.reserve(ids.chain(self.head.listings().map(|listing| listing.id)));
    }

    /// If the context's type has lost or gained a value, a pending call would not read what was
    /// shown.
    fn fit_context(&mut self, program: &Program, typed: Typed) -> Result<(), String> {
        let context = typed(&self.head.context)?;
        let saved = std::mem::replace(&mut self.head.context, context.clone());
        let has_changed = std::cell::LazyCell::new(|| match (saved.to_json(), context.to_json()) {
            (Ok(saved), Ok(loaded)) => first_difference(&saved, &loaded).is_some(),
            _ => true,
        });
        self.mark_stale(program, |code| !matches!(code.context, ContextUse::None) && *has_changed);
        Ok(())
    }

    fn fit_chat(&mut self, program: &Program) -> Result<(), String> {
        let head = &mut self.head;
        let has_reply = head.chat_reply().is_some();
        let is_gone = |agent: &str| program.agent_named(agent).is_none();
        head.active.take_if(|active| active.is_start && !has_reply && is_gone(&active.agent));
        if let Some(active) = &mut head.active {
            active.fit(program)?;
        }
        let is_chat = matches!(head.work, Some(Work::Chat(_)))
            || head.queued.iter().any(|queued| queued.recipient.is_agent());
        if is_chat && program.graph.start.is_none() {
            return Err(format!("`{}` has no `start` agent", program.graph.name));
        }
        Ok(())
    }
}

impl FlowState {
    fn fit(&mut self, program: &Program, typed: Typed) -> Result<(), String> {
        let (name, shape, swarm) = (&self.name, &self.shape, &program.graph.name);
        let Some(flow) = program.flow_named(name) else {
            return Err(format!(
                "it stopped inside the flow `{name}`, which `{swarm}` lacks{IF_RENAMED}"
            ));
        };
        let (now, steps) = (&program.flows[flow].shape, program.graph.flows[flow].steps.len());
        let running = self.running.iter().map(|step| step.position());
        let mut positions = running.chain(self.outputs.iter().map(|output| output.step));
        let is_same = now == shape || program.aliases.is_same_flow(shape, now);
        if !is_same || positions.any(|position| position >= steps) {
            return Err(format!(
                "it stopped inside the flow `{name}`, which was `{shape}` and is now `{now}`"
            ));
        }
        self.shape = Arc::clone(now);
        self.snapshot = (*self.snapshot).as_ref().map(typed).transpose()?.into();
        Ok(())
    }
}
