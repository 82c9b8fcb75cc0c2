//! [`Conversations`] as a service of the SDK, whose macros cannot make one that is named at run time.

use std::sync::Arc;

use futures_util::FutureExt;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;
use restate_sdk::service::macro_support::{ServiceBoxFuture, service_definition};
use restate_sdk::service::{IntoServiceDefinition, Service, ServiceDefinition};
use serde_json::json;
use swarm_core::Declaration;

use crate::Conversations;
use crate::answer::{Answer, STATE_MIB, encode, nothing};
use crate::invocation::invoke;
use crate::object::Object;
use crate::request::Request;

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
    match context.handler_name() {
        "read" => {
            let stored = Object::load(context).await?.stored;
            let state = stored.map(|stored| stored.state()).transpose()?;
            encode("this conversation", &state, STATE_MIB)
        }
        "delete" => {
            context.clear_all();
            nothing()
        }
        handler => {
            let perform =
                |journal, request| Arc::clone(&conversations).perform(journal, request).boxed();
            invoke(context, &invocation.key, Request::parse(handler, &body)?, &perform).await
        }
    }
}

impl<S: Declaration> IntoServiceDefinition for Conversations<S> {
    fn into_service_definition(self) -> ServiceDefinition {
        let handlers = Request::HANDLERS.into_iter().chain(["read", "delete"]).map(|name| {
            json!({
                "name": name,
                "ty": if name == "read" { "SHARED" } else { "EXCLUSIVE" },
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
