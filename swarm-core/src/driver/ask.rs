//! One model request: its instructions, its tools, and the text that it streams.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::Instrument;

use super::performer::{Moment, Performer, catching};
use super::{now, spans, window};
use crate::engine::{Ask, Asked, ErrorKind, Event, EventKind, Offer, Program, Speaker};
use crate::graph::{Handoff, Target};
use crate::history::Usage;
use crate::hooks::Point;
use crate::models::{Delta, Model, Reply, Request, ToolKind, ToolSpec};
use crate::tools::Scope;

/// All that each agent can be offered, described once so that providers encode it once.
pub(super) struct Catalogue(Vec<AgentSpecs>);

struct AgentSpecs {
    tools: Vec<Arc<ToolSpec>>,
    handoffs: Vec<Arc<ToolSpec>>,
    final_answer: Option<Arc<ToolSpec>>,
}

impl Catalogue {
    pub fn new(program: &Program) -> Self {
        let agents = program.graph.members.iter().zip(&program.code.agents).enumerate();
        let specs = agents.map(|(index, (member, code))| {
            let spec = |kind, offer, description: &str, parameters: &crate::tools::Parameters| {
                let name = program.offer_name(index, offer);
                Arc::new(ToolSpec::new(kind, name, description, Arc::clone(parameters.schema())))
            };
            let tools = member.agent.tools.iter().zip(&code.tools).enumerate();
            let handoffs = member.handoffs.iter().enumerate().map(|(at, edge)| {
                let (kind, parameters) = match edge.to {
                    Target::Agent(to) => (ToolKind::Handoff, &program.agents[to].handoff),
                    Target::Flow(to, _) => (ToolKind::Flow, &program.flows[to].nested_chat),
                };
                spec(kind, Offer::Handoff(at), &describe(program, edge), parameters)
            });
            let final_answer = "Gives your final answer. Call it once your work is done.";
            AgentSpecs {
                tools: tools
                    .map(|(at, (tool, code))| {
                        spec(ToolKind::Tool, Offer::Tool(at), &tool.description, &code.parameters)
                    })
                    .collect(),
                handoffs: handoffs.collect(),
                final_answer: (code.output.as_ref()).map(|output| {
                    spec(ToolKind::FinalAnswer, Offer::FinalAnswer, final_answer, output)
                }),
            }
        });
        Self(specs.collect())
    }

    pub fn of(&self, agent: usize) -> Vec<Arc<ToolSpec>> {
        let AgentSpecs { tools, handoffs, final_answer } = &self.0[agent];
        tools.iter().chain(handoffs).chain(final_answer).cloned().collect()
    }

    fn spec(
        &self,
        program: &Program,
        agent: usize,
        offer: Offer,
        scope: Scope<'_>,
    ) -> Option<Arc<ToolSpec>> {
        let specs = &self.0[agent];
        match offer {
            Offer::Tool(index) => Some(Arc::clone(&specs.tools[index])),
            Offer::FinalAnswer => specs.final_answer.clone(),
            Offer::Handoff(index) => {
                let (spec, when) =
                    (&specs.handoffs[index], &program.graph.members[agent].handoffs[index].when);
                let Some(template) = when.as_ref().and_then(|when| when.template) else {
                    return Some(Arc::clone(spec));
                };
                let description = program.code.templates[template](scope);
                Some(Arc::new(ToolSpec::new(
                    spec.kind(),
                    spec.name(),
                    description,
                    Arc::clone(spec.parameters()),
                )))
            }
        }
    }
}

/// An edge's `when`, or else its target's description. A flow without one borrows its steps'.
fn describe(program: &Program, edge: &Handoff) -> String {
    let graph = &program.graph;
    match (&edge.when, edge.to) {
        (Some(when), _) => when.text.to_string(),
        (None, Target::Agent(to)) => graph.members[to].agent.description.to_string(),
        (None, Target::Flow(to, _)) => {
            match (&*graph.flows[to].description, &*graph.flows[to].steps) {
                ("", [crate::graph::Step { callee: crate::graph::Callee::Agent(only), .. }]) => {
                    graph.members[*only].agent.description.to_string()
                }
                ("", _) => {
                    format!("Runs these steps and returns the result: {}", graph.outline_at(to))
                }
                (description, _) => description.to_owned(),
            }
        }
    }
}

impl Performer<'_> {
    pub async fn ask(&self, moment: &Moment, ask: &Ask) -> Box<Asked> {
        let (at, mut usage) = (now(), Usage::default());
        let reply = self.request(moment, ask, &mut usage).await;
        Box::new(Asked { at, usage, reply })
    }

    async fn request(
        &self,
        moment: &Moment,
        ask: &Ask,
        usage: &mut Usage,
    ) -> Result<Reply, ErrorKind> {
        let (settings, name) = (&self.shared.settings, moment.path.name());
        let (model, steps) = match &ask.speaker {
            Speaker::Agent { index, .. } => {
                (&settings.agents[*index].model, settings.agents[*index].window)
            }
            Speaker::Manager { .. } => (&settings.manager_model, None),
            Speaker::Summariser => (&None, None),
        };
        let mut request = Request::new(
            name,
            ask.briefing.as_str(),
            window::messages(&moment.history, ask, steps),
        );
        if let Speaker::Manager { choices } = &ask.speaker {
            request.choices = choices;
        }
        let culprit = || format!("the instructions of `{name}`");
        catching(self.instruct(moment, ask, &mut request), culprit).await??;
        self.consult(Point::Request(&mut request), self.site_of(moment)).await?;

        let speaks_aloud = self.events.is_some() && matches!(ask.speaker, Speaker::Agent { .. });
        let streamed = AtomicBool::new(false);
        let relay = |delta: Delta<'_>| {
            streamed.store(delta != Delta::Restart, Relaxed);
            let kind = match delta {
                Delta::Text("") => return,
                Delta::Text(text) => EventKind::Text(text.into()),
                Delta::Restart => EventKind::Restart,
            };
            self.publish(Event::new(moment.path.clone(), kind));
        };
        if speaks_aloud && !settings.hooks.iter().any(|hook| hook.sees_replies()) {
            request.on_delta = Some(&relay);
        }
        let model = model.as_ref().unwrap_or(&settings.model);
        let mut reply = self.call_model(moment, model, &request, usage).await?;
        self.consult(Point::Reply(&mut reply), self.site_of(moment)).await?;
        if speaks_aloud && !streamed.load(Relaxed) {
            relay(Delta::Text(&reply.text));
        }
        Ok(reply)
    }

    /// Runs an agent's body, and describes what it may call.
    async fn instruct(
        &self,
        moment: &Moment,
        ask: &Ask,
        request: &mut Request<'_>,
    ) -> Result<(), ErrorKind> {
        let Speaker::Agent { index, payload, offers } = &ask.speaker else { return Ok(()) };
        let (program, scope) = (&self.shared.program, self.site_of(moment).scope);
        let own =
            (program.code.agents[*index].instructions)(scope, payload).await.map_err(|error| {
                ErrorKind::SavedState(format!(
                    "the payload of `{}` does not load: {error}",
                    request.agent
                ))
            })?;
        request.instructions =
            match [&*self.shared.settings.shared_instructions, &own, &ask.briefing] {
                ["", _, ""] => own,
                parts => Cow::Owned(
                    parts
                        .into_iter()
                        .filter(|part| !part.is_empty())
                        .collect::<Vec<_>>()
                        .join("\n\n"),
                ),
            };
        request.tools.reserve_exact(offers.len());
        request.tools.extend(
            offers
                .iter()
                .filter_map(|offer| self.shared.catalogue.spec(program, *index, *offer, scope)),
        );
        Ok(())
    }

    async fn call_model(
        &self,
        moment: &Moment,
        model: &Model,
        request: &Request<'_>,
        usage: &mut Usage,
    ) -> Result<Reply, ErrorKind> {
        let content = self.shared.settings.trace_content;
        let span = spans::chat(&moment.span, model, request, content);
        let replying = catching(model.reply(request), || "the model's provider".into());
        let reply = replying
            .instrument(span.clone())
            .await
            .and_then(|reply| reply.map_err(ErrorKind::Model));
        let tokens = match &reply {
            Ok(reply) => reply.usage,
            Err(ErrorKind::Model(error)) => error.usage(),
            Err(_) => Usage::default(),
        };
        *usage = Usage { requests: 1, ..tokens };
        spans::record_reply(&span, &reply, tokens, content);
        reply
    }
}
