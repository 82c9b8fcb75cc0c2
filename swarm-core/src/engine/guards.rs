//! Judging the application's conditions. A panic in one fails the turn and decides nothing.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Blocking, Engine, ErrorKind, Offer, Place, ToolId};
use crate::graph::{Guard, Handoff, Target};
use crate::tools::{Arguments, Condition, Scope};

impl Engine<'_> {
    pub(super) fn judge(
        &mut self,
        place: Place<'_>,
        condition: &Condition,
        values: &Arguments,
        describe: impl FnOnce() -> String,
    ) -> Blocking<bool> {
        let scope = Scope {
            environment: self.environment,
            context: place.snapshot.unwrap_or(&self.data.context),
            history: &self.data.history,
            key: None,
        };
        let error = match catch_unwind(AssertUnwindSafe(|| condition(scope, values))) {
            Ok(Ok(holds)) => return Ok(holds),
            Ok(Err(cause)) => ErrorKind::Step(format!("{} cannot be judged: {cause}", describe())),
            Err(panic) => {
                ErrorKind::Panic { source_code: describe(), message: panic_text(&*panic) }
            }
        };
        // A broken guard must not keep a new message from closing the old turn.
        if self.closing() {
            return Ok(false);
        }
        self.stop(place.blame(error))
    }

    /// An absent guard holds.
    pub(super) fn holds(&mut self, place: Place<'_>, guard: Option<&Guard>) -> Blocking<bool> {
        guard.map_or(Ok(true), |guard| self.holds_for(place, guard, &Arguments::default()))
    }

    pub(super) fn holds_for(
        &mut self,
        place: Place<'_>,
        guard: &Guard,
        values: &Arguments,
    ) -> Blocking<bool> {
        let condition = &self.program.code.guards[guard.id];
        self.judge(place, condition, values, || format!("the condition `{}`", guard.source))
    }

    pub(super) fn may_speak(&mut self, place: Place<'_>, agent: usize) -> Blocking<bool> {
        self.holds(place, self.program.graph.members[agent].requires.as_ref())
    }

    /// Whether the tool's `requires` holds, and that of its agent.
    pub(super) fn may_run(&mut self, place: Place<'_>, id: ToolId) -> Blocking<bool> {
        if let ToolId::OfAgent { agent, .. } = id
            && !self.may_speak(place, agent)?
        {
            return Ok(false);
        }
        // A nested chat works for its caller, whose `requires` can lapse while it is paused.
        if let [caller, _, ..] = place.path.segments()
            && let Some(caller) = self.program.agent_named(&caller.name)
            && !self.may_speak(place, caller)?
        {
            return Ok(false);
        }
        let (tool, code) = self.program.tool(id);
        let describe = || format!("the `requires` of `{}`", tool.name);
        let requires = code.requires.as_ref();
        requires.map_or(Ok(true), |requires| {
            self.judge(place, requires, &Arguments::default(), describe)
        })
    }

    pub(super) fn may_follow(
        &mut self,
        place: Place<'_>,
        from: usize,
        edge: &Handoff,
    ) -> Blocking<bool> {
        let open = self.may_speak(place, from)? && self.holds(place, edge.guard.as_ref())?;
        Ok(match edge.to {
            Target::Agent(to) => {
                open && !self.data.progress.tally.escalated && self.may_speak(place, to)?
            }
            Target::Flow(..) => open,
        })
    }

    /// All that the agent could ever call from here. A step ignores its edges.
    pub(super) fn repertoire(
        &self,
        place: Place<'_>,
        agent: usize,
    ) -> impl Iterator<Item = Offer> + use<> {
        let member = &self.program.graph.members[agent];
        let in_flow = place.path.is_in_flow();
        let tools = (0..member.agent.tools.len()).map(Offer::Tool);
        let handoffs = (0..if in_flow { 0 } else { member.handoffs.len() }).map(Offer::Handoff);
        tools.chain(handoffs).chain(member.agent.output.as_ref().map(|_| Offer::FinalAnswer))
    }

    /// What the agent may call now.
    pub(super) fn offers(&mut self, place: Place<'_>, agent: usize) -> Blocking<Vec<Offer>> {
        let edges = &self.program.graph.members[agent].handoffs;
        let repertoire = self.repertoire(place, agent);
        let mut offers = Vec::with_capacity(repertoire.size_hint().0);
        for offer in repertoire {
            let permitted = match offer {
                Offer::Tool(index) => self.may_run(place, ToolId::OfAgent { agent, index })?,
                Offer::Handoff(index) => self.may_follow(place, agent, &edges[index])?,
                Offer::FinalAnswer => true,
            };
            if permitted {
                offers.push(offer);
            }
        }
        Ok(offers)
    }
}

pub(crate) fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| panic.downcast_ref().copied());
    text.unwrap_or("no message").to_owned()
}
