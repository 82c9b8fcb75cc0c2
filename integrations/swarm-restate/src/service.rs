//! [`Conversations`] as a service of the SDK, whose macros cannot make one that is named at run time.

use std::sync::Arc;

use futures_util::FutureExt;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;
use restate_sdk::service::macro_support::{ServiceBoxFuture, service_definition};
use restate_sdk::service::{IntoServiceDefinition, Service, ServiceDefinition};
use serde_json::json;
use swarm_core::Declaration;

use crate::answer::{Answer, STATE_MIB, encode, nothing};
use crate::command::{Command, QUEUED, SHARED};
use crate::invocation::invoke;
use crate::object::{Head, Object};
use crate::signal::{self, Input};
use crate::{Conversations, Error, ErrorKind, fork, owner};

struct Dispatcher<S>(Arc<Conversations<S>>);

impl<S: Declaration> Service for Dispatcher<S> {
    type Future = ServiceBoxFuture;

    fn handle(&self, context: ContextInternal) -> Self::Future {
        let conversations = Arc::clone(&self.0);
        Box::pin(async move {
            let answer = dispatch(conversations, &context).await;
            context.handle_handler_result(answer.map(Json).map_err(|e| e.into_terminal().into()));
            context.end();
            Ok(())
        })
    }
}

async fn dispatch<S: Declaration>(
    conversations: Arc<Conversations<S>>,
    context: &ContextInternal,
) -> Answer {
    let (body, invocation) = context.input::<Vec<u8>>().await;
    let (id, command) = (&invocation.key, Command::parse(context.handler_name(), &body)?);
    let caller = invocation.headers.get(owner::HEADER).map(|it| owner::decode(it)).transpose()?;
    let head = match (&command, &caller) {
        // Not reading it lets a damaged conversation be deleted.
        (Command::Delete, None) => None,
        _ => Head::load(context).await?,
    };
    if caller.is_some() && head.as_ref().is_some_and(|head| head.owner != caller) {
        let message = format!("the conversation `{id}` does not belong to this owner");
        return Err(Error::new(ErrorKind::NotOwned, message));
    }
    match (command, head) {
        (Command::Stop, head) => signal::stop(context, head).await,
        (Command::Steer(it), head) => signal::steer(context, id, head, Input::Message(it)).await,
        (Command::SteerNotice(it), head) => {
            signal::steer(context, id, head, Input::Notice(it)).await
        }
        (Command::Read, None) => nothing(),
        (Command::Read, Some(head)) => {
            let stored = Object::load(context, head).await?.stored;
            encode("this conversation", &stored.map(|it| it.state()).transpose()?, STATE_MIB)
        }
        (Command::Delete, _) => {
            context.clear_all();
            nothing()
        }
        (Command::SetOwner { owner }, mut head) => {
            owner::check(&owner)?;
            if let Some(head) = &mut head {
                head.owner = Some(owner);
                head.save(context);
            }
            encode("the answer", &head.is_some(), STATE_MIB)
        }
        (Command::Create(_), Some(_)) => {
            Err(Error::new(ErrorKind::Input, format!("there is already a conversation `{id}`")))
        }
        (Command::Create(fork), None) => {
            Object::new(fork.owner).apply(context, &invocation.invocation_id, fork.commit);
            nothing()
        }
        (Command::ForkInto { .. }, None) => {
            Err(Error::new(ErrorKind::Input, format!("there is no conversation `{id}` to fork")))
        }
        (command, head) => {
            let object = match head {
                Some(head) => Object::load(context, head).await?,
                None => Object::new(caller),
            };
            let perform = |journal, it| Arc::clone(&conversations).perform(journal, it).boxed();
            let answer = invoke(context, &invocation, object, command.clone(), &perform).await?;
            match command {
                Command::ForkInto { id: copy } => fork::send(context, id, &copy, &answer).await,
                // A worker that took this over has called `proceed`, whose turn nobody expects.
                Command::Append { .. } => nothing(),
                _ => Ok(answer),
            }
        }
    }
}

impl<S: Declaration> IntoServiceDefinition for Conversations<S> {
    fn into_service_definition(self) -> ServiceDefinition {
        let handlers = QUEUED.iter().chain(SHARED).map(|&name| {
            json!({
                "name": name,
                "ty": if SHARED.contains(&name) { "SHARED" } else { "EXCLUSIVE" },
                "ingressPrivate": (name == "create").then_some(true),
                "input": { "contentType": "application/json", "required": false },
                "output": { "contentType": "application/json" },
            })
        });
        let manifest = json!({
            "name": self.name,
            "ty": "VIRTUAL_OBJECT",
            "handlers": handlers.collect::<Vec<_>>(),
            // Each journal holds a copy of the conversation, which must not outlast a `delete`.
            "journalRetention": 0,
        });
        let manifest = serde_json::from_value(manifest).expect("the manifest fits the pinned SDK");
        service_definition(Dispatcher(Arc::new(self)), manifest)
    }
}
