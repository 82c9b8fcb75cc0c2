//! One model request: its instructions, its tools, and the hooks around it.

use tracing::{Instrument, Span};

use super::executor::{Executor, catching, panicked};
use super::relay::Relay;
use super::{now, spans, window};
use crate::engine::{Completion, Error, ErrorKind, Offer, Prompt, Speaker};
use crate::history::{CallStatus, Usage};
use crate::hooks::{Point, Site};
use crate::models::{Delta, Model, ModelError, ModelErrorKind, Reply, Request};
use crate::tools::{Arguments, ToolError};

/// How far a request got, which tells whose failure it is.
enum Reached {
    Instructions,
    Hooks,
    Model(Usage),
}

impl Executor<'_> {
    pub async fn complete(&self, site: &Site<'_>, prompt: &Prompt, span: &Span) -> Box<Completion> {
        let (asked, mut reached) = (now(), Reached::Instructions);
        let reply = self.request(site, prompt, span, &mut reached).await;
        let usage = if let Reached::Model(usage) = reached { Some(usage) } else { None };
        let instructions_broke = matches!(reached, Reached::Instructions)
            && !matches!(reply.as_ref().map_err(Error::kind), Err(ErrorKind::Instructions { .. }));
        let overflow = reply.as_ref().err().and_then(|error| {
            window::overflow(error, site.scope.history, prompt, &self.shared.settings)
        });
        Box::new(Completion { asked, usage, reply, instructions_broke, overflow })
    }

    async fn request(
        &self,
        site: &Site<'_>,
        prompt: &Prompt,
        span: &Span,
        reached: &mut Reached,
    ) -> Result<Box<Reply>, Error> {
        let settings = &self.shared.settings;
        let model = match &prompt.speaker {
            Speaker::Agent { index, .. } => &settings.agents[*index].model,
            Speaker::Manager { .. } => &settings.manager_model,
            Speaker::Summariser => &None,
        };
        let relay = match (&prompt.speaker, self.events) {
            (Speaker::Agent { index, .. }, Some(_)) => {
                Some(Box::new(Relay::new(self, site, *index)))
            }
            _ => None,
        };
        let on_progress = |usage| _ = self.control.inspect(|it| it.note_progress(site, usage));
        let on_delta = |delta: Delta<'_>| relay.iter().for_each(|relay| relay.relay(delta));
        let messages = window::messages(site.scope.history, prompt, settings);
        let mut request = Request::new(site.path.name(), prompt.instructions.as_str(), messages);
        match &prompt.speaker {
            Speaker::Agent { index, payload, offers } => {
                self.instruct(site, *index, payload.as_deref(), offers, &mut request).await?;
            }
            Speaker::Manager { choices } => request.choices = choices,
            Speaker::Summariser => {}
        }
        *reached = Reached::Hooks;
        if self.has_hooks() {
            self.run_hooks(Point::Request(&mut request), site).await?;
        }

        let is_reviewed = settings.hooks.iter().any(|hook| hook.sees_replies());
        let is_held = self.holds_replies();
        if relay.is_some() && !is_held {
            request.on_delta = Some(&on_delta);
        }
        if self.control.is_some() {
            request.on_progress = Some(&on_progress);
        }
        let model = model.as_ref().unwrap_or(&settings.model);
        let billed = self.meter.map(|meter| meter.billing(model, site.path.name())).transpose()?;
        let model = billed.as_ref().unwrap_or(model);
        let mut reply = self.call_model(span, model, &request, reached).await?;
        if is_reviewed {
            self.control.inspect(|control| control.note_total(site, reply.usage));
            relay.iter().for_each(|relay| relay.keep_ids(&mut reply));
            Box::pin(self.review_reply(site, &prompt.speaker, &mut reply)).await?;
            if is_held {
                reply.deltas().for_each(on_delta);
            }
        }
        if let Some(relay) = &relay {
            relay.finish(&mut reply);
        }
        Ok(reply)
    }

    /// Whether a guardrail must pass what the user is shown.
    pub fn holds_replies(&self) -> bool {
        self.shared.settings.hooks.iter().any(|hook| hook.holds_replies())
    }

    /// Runs an agent's function, and describes what it may call.
    async fn instruct<'r>(
        &'r self,
        &Site { scope, .. }: &Site<'_>,
        agent: usize,
        payload: Option<&Arguments>,
        offers: &[Offer],
        request: &mut Request<'r>,
    ) -> Result<(), ErrorKind> {
        let (program, name) = (&self.shared.program, request.agent);
        let payload = payload.unwrap_or(&program.agents[agent].default_payload);
        let written = catching(async {
            let own = (program.code.agents[agent].instructions)(scope, payload).await?;
            let catalogue = &self.shared.catalogue;
            request.tools = catalogue.offered(program, agent, offers, scope);
            catalogue.instruct(request, agent, &self.shared.settings.shared_instructions, own);
            Ok::<_, ToolError>(())
        });
        let written = written.await;
        let written =
            written.map_err(|it| panicked(format!("the instructions of `{name}`"), it))?;
        written.map_err(|error| match error.status() {
            CallStatus::Invalid => {
                ErrorKind::SavedState(format!("the payload of `{name}` does not load: {error}"))
            }
            _ => ErrorKind::Instructions { agent: name.into(), cause: error.into_cause() },
        })
    }

    async fn call_model(
        &self,
        parent: &Span,
        model: &Model,
        request: &Request<'_>,
        reached: &mut Reached,
    ) -> Result<Box<Reply>, Error> {
        let span = spans::chat(self, parent, model, request);
        let reply = match catching(model.route(request)).instrument(span.clone()).await {
            Ok(reply) => reply.map_err(Error::from),
            Err(panic) => Err(panicked("the model's provider".into(), panic).into()),
        };
        let tokens = match reply.as_ref().map_err(Error::kind) {
            Ok(reply) => reply.usage,
            Err(ErrorKind::Model(error)) => {
                self.meter.inspect(|meter| meter.report_failure(error));
                error.usage()
            }
            Err(panic) => {
                let error = ModelError::new(ModelErrorKind::Other, panic.to_string());
                self.meter.inspect(|meter| meter.report_failure(&error));
                Usage::default()
            }
        };
        *reached = Reached::Model(Usage { requests: 1, ..tokens });
        spans::record_reply(&span, reply.as_deref(), tokens, self.shared.settings.trace_content);
        reply
    }

    /// Shows a reply to the hooks. What they remove must not live on in the model's reasoning, or
    /// in the provider's own copy of the reply.
    async fn review_reply(
        &self,
        site: &Site<'_>,
        speaker: &Speaker,
        reply: &mut Reply,
    ) -> Result<(), ErrorKind> {
        // A hook sees the ids that the history will have.
        if let (Speaker::Agent { index: agent, .. }, Some(id)) = (speaker, site.message_id) {
            let tools = &self.shared.program.graph.members[*agent].agent.tools;
            let calls = reply.calls.iter_mut().map(|call| (&mut call.id, &*call.name));
            self.call_ids.assign(id, calls, tools);
        }
        let before = reply.clone();
        self.run_hooks(Point::Reply(reply), site).await?;
        let is_changed = reply.text != before.text || reply.calls != before.calls;
        if is_changed || reply.reasoning != before.reasoning {
            reply.provider_state = None;
        }
        if is_changed && reply.reasoning == before.reasoning {
            reply.reasoning = None;
        }
        Ok(())
    }
}
