//! A swarm as a value, to be part of one that is built at run time.

use std::marker::PhantomData;
use std::sync::Arc;

use super::assemble::Assembled;
use super::names::tidy;
use super::types::ItemTypes;
use super::{BuildError, SwarmBuilder};
use crate::__private::{AsSwarm, Facts, Joins, SwarmItem, TypeInfo, Types, WithContext};
use crate::graph::{Callee, NAME_SEPARATOR};
use crate::tools::{Contains, Context, Environment};

/// A swarm that can be part of one with the context `C`: the type that a `swarm!` declares, or what
/// a [`SwarmBuilder`] holds now. It is to the builder what an entry of `swarms:` is to `swarm!`.
#[derive(Clone)]
pub struct AnySwarm<C = ()> {
    name: String,
    /// A builder's mistake waits for the `build` of the swarm that includes it.
    assembled: Result<Arc<Assembled>, BuildError>,
    pub(super) context: Option<TypeInfo>,
    pub(super) expose: Arc<dyn Fn(&mut Environment) + Send + Sync>,
    whole: PhantomData<fn(&C)>,
}

impl<C: Context> AnySwarm<C> {
    /// The swarm `S`. The builder that includes it must `provide` each dependency in its header.
    pub fn of<S: SwarmItem + Joins<WithContext<C>, AsSwarm>>() -> Self {
        let (built, types) = (S::build(), S::types());
        let signatures = |items: &[Types]| -> Vec<_> {
            items.iter().map(|it| ItemTypes::of(Facts::UNKNOWN, it).signature()).collect()
        };
        let assembled = Assembled {
            graph: S::GRAPH.clone(),
            environment: Environment::default(),
            agents: signatures(&built.agents),
            step_tools: signatures(&built.step_tools),
            needs: types.dependencies.iter().map(|needed| (S::FACTS.name, *needed)).collect(),
            code: built.code,
        };
        Self {
            name: S::GRAPH.name.to_string(),
            assembled: Ok(Arc::new(assembled)),
            context: types.context,
            expose: Arc::new(S::expose),
            whole: PhantomData,
        }
    }

    /// Gives it another name, as `use … as …` does for `swarm!`.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: tidy(name), ..self }
    }

    /// The name that edges know it by. Its flows are called `Name::flow`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn assembled(&self) -> Result<&Assembled, BuildError> {
        let blame = |error: &BuildError| error.clone().about(&format!("the swarm `{}`", self.name));
        self.assembled.as_deref().map_err(blame)
    }
}

/// Its context is `C` or a part of `C`. A dependency that it does not `provide` comes from the
/// builder that includes it.
impl<C: Context + Contains<Part>, Part: Context> From<&SwarmBuilder<Part>> for AnySwarm<C> {
    fn from(builder: &SwarmBuilder<Part>) -> Self {
        let assembled = builder.assemble_part().map(Arc::new);
        let own = assembled.as_ref().map(|it| it.environment.clone()).unwrap_or_default();
        let expose = Arc::new(move |environment: &mut Environment| {
            environment.expose::<C, Part>();
            environment.include::<Part>(own.clone());
        });
        let (name, context) = (builder.name.clone(), Some(TypeInfo::of::<Part>()));
        Self { name, assembled, context, expose, whole: PhantomData }
    }
}

/// For the end of a chain of calls, which gives a `&mut`.
impl<C: Context + Contains<Part>, Part: Context> From<&mut SwarmBuilder<Part>> for AnySwarm<C> {
    fn from(builder: &mut SwarmBuilder<Part>) -> Self {
        Self::from(&*builder)
    }
}

impl<C> std::fmt::Debug for AnySwarm<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnySwarm").field(&self.name).finish()
    }
}

impl<C: Context> SwarmBuilder<C> {
    /// Makes the `swarm!` type `S` a part of this swarm, as `swarms: [S];` does.
    pub fn swarm<S: SwarmItem + Joins<WithContext<C>, AsSwarm>>(&mut self) -> &mut Self {
        self.add_swarm(AnySwarm::of::<S>())
    }

    /// Makes another builder's swarm, or an [`AnySwarm`], a part of this one.
    ///
    /// An edge, a `then`, `start` and `escalate` can lead to its name, and `requires` can guard it.
    /// Steps and edges name its flows as `Billing::audit`.
    pub fn add_swarm(&mut self, swarm: impl Into<AnySwarm<C>>) -> &mut Self {
        self.swarms.push(swarm.into());
        self
    }

    /// The name of each subswarm that has a start agent and of each flow that one declares, with
    /// its place in the whole graph.
    pub(super) fn included(&self) -> Vec<(String, Callee)> {
        let (mut found, mut members, mut flows) = (Vec::new(), self.agents.len(), self.flows.len());
        for swarm in &self.swarms {
            let Ok(Assembled { graph, .. }) = swarm.assembled() else { continue };
            found.extend(
                graph.start.map(|start| (swarm.name.clone(), Callee::Agent(members + start))),
            );
            found.extend(graph.own_flows().iter().zip(flows..).map(|(flow, index)| {
                ([&swarm.name, NAME_SEPARATOR, &flow.name].concat(), Callee::Flow(index))
            }));
            (members, flows) = (members + graph.members.len(), flows + graph.flows.len());
        }
        found
    }
}
