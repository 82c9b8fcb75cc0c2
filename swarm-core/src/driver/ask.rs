//! One model request: its instructions, its tools, and the text that it streams.

use std::borrow::Cow;

use tracing::Instrument;

use super::performer::{Moment, Performer, catching, panicked};
use super::{now, spans, window};
use crate::engine::{Ask, Asked, Error, ErrorKind, EventKind, Offer, Speaker};
use crate::history::{CallStatus, Usage};
use crate::hooks::Point;
use crate::models::{Delta, Model, Reply, Request};
use crate::tools::Arguments;

impl Performer<'_> {
    pub async fn ask(&self, moment: &Moment<'_>, ask: &Ask) -> Box<Asked> {
        let (at, mut usage) = (now(), Usage::default());
        let reply = self.request(moment, ask, &mut usage).await;
        Box::new(Asked { at, usage, reply })
    }

    async fn request(
        &self,
        moment: &Moment<'_>,
        ask: &Ask,
        usage: &mut Usage,
    ) -> Result<Box<Reply>, Error> {
        let (settings, name) = (&self.shared.settings, moment.path.name());
        let (model, steps) = match &ask.speaker {
            Speaker::Agent { index, .. } => {
                (&settings.agents[*index].model, settings.agents[*index].window)
            }
            Speaker::Manager { .. } => (&settings.manager_model, None),
            Speaker::Summariser => (&None, None),
        };
        let messages = window::messages(&moment.history, ask, steps);
        let mut request = Request::new(name, ask.briefing.as_str(), messages);
        match &ask.speaker {
            Speaker::Agent { index, payload, offers } => {
                let payload = payload.as_deref();
                catching(self.instruct(moment, *index, payload, offers, &mut request))
                    .await
                    .map_err(|panic| panicked(format!("the instructions of `{name}`"), panic))??
            }
            Speaker::Manager { choices } => request.choices = choices,
            Speaker::Summariser => {}
        }
        if self.has_hooks() {
            self.consult(Point::Request(&mut request), self.site_of(moment)).await?;
        }

        let speaks_aloud = self.events.is_some() && matches!(ask.speaker, Speaker::Agent { .. });
        let relay = |delta: Delta<'_>| match delta {
            Delta::Text("") => {}
            Delta::Text(text) => self.report(moment, EventKind::Text(text.into())),
            Delta::Restart => self.report(moment, EventKind::Restart),
        };
        if speaks_aloud && !settings.hooks.iter().any(|hook| hook.sees_replies()) {
            request.on_delta = Some(&relay);
        }
        let model = model.as_ref().unwrap_or(&settings.model);
        let mut reply = self.call_model(moment, model, &request, usage).await?;
        if self.has_hooks() {
            self.consult(Point::Reply(&mut reply), self.site_of(moment)).await?;
        }
        if speaks_aloud && request.on_delta.is_none() {
            relay(Delta::Text(&reply.text));
        }
        Ok(reply)
    }

    /// Runs an agent's body, and describes what it may call.
    async fn instruct<'r>(
        &'r self,
        moment: &Moment<'_>,
        agent: usize,
        payload: Option<&Arguments>,
        offers: &[Offer],
        request: &mut Request<'r>,
    ) -> Result<(), Error> {
        let (program, scope) = (&self.shared.program, self.site_of(moment).scope);
        let payload = payload.unwrap_or(&program.agents[agent].default_payload);
        let own =
            (program.code.agents[agent].instructions)(scope, payload).await.map_err(|error| {
                let agent = request.agent.into();
                if error.status() != CallStatus::Invalid {
                    return ErrorKind::Instructions { agent, cause: error.into_cause() };
                }
                ErrorKind::SavedState(format!("the payload of `{agent}` does not load: {error}"))
            })?;
        if let Cow::Borrowed(text) = own {
            request.constant = Some(self.shared.catalogue.constant(agent, text));
        }
        request.instructions =
            match [&*self.shared.settings.shared_instructions, &own, &request.instructions] {
                ["", _, ""] => own,
                parts => {
                    let parts: Vec<_> = parts.into_iter().filter(|it| !it.is_empty()).collect();
                    parts.join("\n\n").into()
                }
            };
        request.tools = self.shared.catalogue.offered(program, agent, offers, scope);
        Ok(())
    }

    async fn call_model(
        &self,
        moment: &Moment<'_>,
        model: &Model,
        request: &Request<'_>,
        usage: &mut Usage,
    ) -> Result<Box<Reply>, Error> {
        let span = spans::chat(self, &moment.span, model, request);
        let reply = match catching(model.route(request)).instrument(span.clone()).await {
            Ok(reply) => reply.map_err(Error::from),
            Err(panic) => Err(panicked("the model's provider".into(), panic).into()),
        };
        let tokens = match reply.as_ref().map_err(Error::kind) {
            Ok(reply) => reply.usage,
            Err(ErrorKind::Model(error)) => error.usage(),
            Err(_) => Usage::default(),
        };
        *usage = Usage { requests: 1, ..tokens };
        spans::record_reply(&span, reply.as_deref(), tokens, self.shared.settings.trace_content);
        reply
    }
}
