//! Judging the application's conditions. A panic in one is an error, and decides nothing.

mod included_flow;
mod reach;

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Engine, Error, ErrorKind, Offer, Place, ToolId};
use crate::graph::{Callee, Guard, Handoff, Target};
use crate::tools::{Arguments, Evaluate, Scope, panic_text};

impl Engine<'_> {
    /// Runs a condition or an expression of the application's. `describe` names it in an error.
    pub(super) fn judge<T>(
        &self,
        place: Place<'_>,
        condition: &Evaluate<T>,
        values: &Arguments,
        describe: impl FnOnce() -> String,
    ) -> Result<T, Error> {
        let (context, history) = (self.context_at(place), &self.state.history);
        let scope = Scope::new(self.environment, context, history);
        let error = match catch_unwind(AssertUnwindSafe(|| condition(scope, values))) {
            Ok(Ok(holds)) => return Ok(holds),
            Ok(Err(cause)) => ErrorKind::Step(format!("{} cannot be judged: {cause}", describe())),
            Err(panic) => {
                ErrorKind::Panic { source_code: describe(), message: panic_text(&*panic) }
            }
        };
        Err(place.blame(error))
    }

    /// An absent guard holds.
    pub(super) fn holds(&self, place: Place<'_>, guard: Option<&Guard>) -> Result<bool, Error> {
        guard.map_or(Ok(true), |guard| self.holds_for(place, guard, &Arguments::default()))
    }

    pub(super) fn holds_for(
        &self,
        place: Place<'_>,
        guard: &Guard,
        values: &Arguments,
    ) -> Result<bool, Error> {
        let condition = &self.program.code.guards[guard.id];
        self.judge(place, condition, values, || format!("the condition `{}`", guard.source))
    }

    /// Whether the `requires` of each subswarm around this agent, flow or step tool holds.
    fn is_open(&self, place: Place<'_>, callee: Callee) -> Result<bool, Error> {
        // From the outside in, as an inner condition may count on an outer one.
        for swarm in self.program.graph.swarms.iter().filter(|swarm| swarm.contains(callee)) {
            if !self.holds(place, swarm.requires.as_ref())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the agent's `requires` holds, and that of its swarm.
    pub(super) fn may_speak(&self, place: Place<'_>, agent: usize) -> Result<bool, Error> {
        Ok(self.is_open(place, Callee::Agent(agent))?
            && self.holds(place, self.program.graph.members[agent].requires.as_ref())?)
    }

    /// Whether the tool's `requires` holds, and that of its agent.
    pub(super) fn may_run(&self, place: Place<'_>, id: ToolId) -> Result<bool, Error> {
        let owner_may = match id {
            ToolId::OfAgent { agent, .. } => self.may_speak(place, agent)?,
            ToolId::Step(tool) => self.is_open(place, Callee::Tool(tool))?,
        };
        if !owner_may {
            return Ok(false);
        }
        // A nested chat works for its caller, whose `requires` can stop holding during a pause.
        if let [caller, _, ..] = place.path.segments()
            && let Some(caller) = self.program.agent_named(&caller.name)
            && !self.may_speak(place, caller)?
        {
            return Ok(false);
        }
        if !self.program.graph.swarms.is_empty() && !self.included_flows_may_go_on(place)? {
            return Ok(false);
        }
        let (tool, code) = self.program.tool(id);
        let Some(requires) = &code.requires else { return Ok(true) };
        let describe = || format!("the `requires` of `{}`", tool.name);
        self.judge(place, requires, &Arguments::default(), describe)
    }

    /// Whether the agent `from` may take this `->` edge.
    pub(super) fn may_follow(
        &self,
        place: Place<'_>,
        from: usize,
        edge: &Handoff,
    ) -> Result<bool, Error> {
        let open = self.may_speak(place, from)? && self.holds(place, edge.guard.as_ref())?;
        Ok(match edge.to {
            Target::Agent(to) => {
                open && !self.state.head.turn.escalated && self.may_speak(place, to)?
            }
            Target::Flow(to, _) => {
                open && self.is_open(place, Callee::Flow(to))?
                    && self.may_start_flow(place, Callee::Agent(from), to)?
            }
        })
    }

    /// What the agent may call now.
    pub(super) fn offers(&self, place: Place<'_>, agent: usize) -> Result<Vec<Offer>, Error> {
        let edges = &self.program.graph.members[agent].handoffs;
        let all = self.program.all_offers(agent, place.step.is_some());
        let mut offers = Vec::with_capacity(all.size_hint().0);
        for offer in all {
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
