//! Responses in each wire format. An input's first byte picks the format, its second says how to cut
//! the body into chunks, and the rest is the body.
//!
//! The outcome is the same however the body is cut, the deltas add up to the reply's text, and the
//! reply can be sent back as history.

#![no_main]

use std::sync::{Arc, Mutex};

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use swarm_core::history::{Call, Role};
use swarm_core::models::{Delta, Reply, Request, ToolKind, ToolSpec};
use swarm_core::{Message, json};
use swarm_fuzz::{mutate, run, server};

fn request() -> Request<'static> {
    let message = Arc::new(Message::new(Role::User, "user", "Go."));
    let mut request = Request::new("desk", "Work.", vec![message]);
    request.tools.to_mut().push(Arc::new(ToolSpec::new(ToolKind::Tool, "stock", "", json!({}))));
    request
}

async fn ask<'a>(format: usize, chunks: impl Iterator<Item = &'a [u8]>) -> Result<Reply, String> {
    let shown = Mutex::new(String::new());
    let on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(text) => shown.lock().unwrap().push_str(text),
        Delta::Restart => shown.lock().unwrap().clear(),
        _ => {}
    };
    let mut request = request();
    request.on_delta = Some(&on_delta);
    let outcome = server::ask(format, &request, chunks).await;
    if let Ok(reply) = &outcome {
        assert_eq!(*shown.lock().unwrap(), reply.text);
    }
    outcome.map_err(|error| format!("{:?} after {:?}: {error}", error.kind(), error.usage()))
}

async fn send_back(format: usize, reply: Reply) {
    let mut message = Message::new(Role::Agent, "desk", reply.text);
    message.calls.extend(reply.calls.into_iter().map(|it| Call::new(it.id, it.name, it.arguments)));
    message.provider_state = reply.provider_state.map(Box::new);
    let mut request = request();
    request.messages.to_mut().push(Arc::new(message));
    server::send(format, &request).await;
}

fuzz_target!(|input: &[u8]| {
    let [format, cut, body @ ..] = input else { return };
    let format = usize::from(format.wrapping_sub(b'0'));
    let (start, rest) = body.split_at(body.len().min(usize::from(cut % 4)));
    let pieces = start.chunks(1).chain(rest.chunks(usize::from(cut / 4) + 1));
    run(async {
        let outcome = ask(format, body.chunks(usize::MAX)).await;
        assert_eq!(outcome, ask(format, pieces).await);
        if let Ok(reply) = outcome {
            send_back(format, reply).await;
        }
    });
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::paragraphs(input, size, max_size, seed)
});
