//! Responses in each wire format, served over a Unix socket. An input's first byte picks the
//! format, its second says how to cut the body into chunks, and the rest is the body.
//!
//! The outcome is the same however the body is cut, and the deltas add up to the reply's text.

#![no_main]

mod mutate;

use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use swarm_core::history::Role;
use swarm_core::models::{Api, Delta, Endpoint, Reply, Request, ToolKind, ToolSpec};
use swarm_core::{Message, Model, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::runtime::{Builder, Runtime};

struct Rig {
    runtime: Runtime,
    listener: UnixListener,
    models: [Model; 5],
    _folder: TempDir,
}

static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let folder = TempDir::new().unwrap();
    let socket = folder.path().join("socket");
    let listener = runtime.block_on(async { UnixListener::bind(&socket).unwrap() });
    let formats = [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini, Api::Ollama];
    let models = formats.map(|api| {
        let client = reqwest::Client::builder().unix_socket(&*socket).no_proxy().tls_certs_only([]);
        let model = Endpoint::new(api).base_url("http://localhost").model("fuzz").unwrap();
        // Ollama's context would otherwise grow, so that one input changed the outcome of the next.
        let model = model.body_field("options", json!({ "num_ctx": 8192 }));
        model.retries(0).http_client(client).unwrap()
    });
    Rig { runtime, listener, models, _folder: folder }
});

/// Answers every request alike. The client is handed each HTTP chunk on its own.
async fn serve<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> ! {
    let mut response =
        b"HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
    for chunk in chunks.chain([&[][..]]) {
        write!(response, "{:x}\r\n", chunk.len()).unwrap();
        response.extend([chunk, b"\r\n"].concat());
    }
    loop {
        let (mut socket, _) = RIG.listener.accept().await.unwrap();
        // The client may hang up at any point.
        let _ = socket.read_u8().await;
        let _ = socket.write_all(&response).await;
        let _ = socket.read_to_end(&mut Vec::new()).await;
    }
}

async fn ask<'a>(model: &Model, chunks: impl Iterator<Item = &'a [u8]>) -> Result<Reply, String> {
    let shown = Mutex::new(String::new());
    let on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(text) => shown.lock().unwrap().push_str(text),
        Delta::Restart => shown.lock().unwrap().clear(),
        _ => {}
    };
    let message = Arc::new(Message::new(Role::User, "user", "Go."));
    let mut request = Request::new("desk", "Work.", vec![message]);
    request.tools.to_mut().push(Arc::new(ToolSpec::new(ToolKind::Tool, "stock", "", json!({}))));
    request.on_delta = Some(&on_delta);
    let outcome = tokio::select! {
        outcome = model.reply(&request) => outcome,
        never = serve(chunks) => never,
    };
    if let Ok(reply) = &outcome {
        assert_eq!(*shown.lock().unwrap(), reply.text);
    }
    outcome.map_err(|error| format!("{:?} after {:?}: {error}", error.kind(), error.usage()))
}

fuzz_target!(|input: &[u8]| {
    let [format, cut, body @ ..] = input else { return };
    let model = &RIG.models[usize::from(format.wrapping_sub(b'0')) % RIG.models.len()];
    let (start, rest) = body.split_at(body.len().min(usize::from(cut % 4)));
    let pieces = start.chunks(1).chain(rest.chunks(usize::from(cut / 4) + 1));
    RIG.runtime.block_on(async {
        assert_eq!(ask(model, body.chunks(usize::MAX)).await, ask(model, pieces).await);
    });
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.u8(..4) > 0
        && let Some(Ok(body)) = input.get(2..size).map(str::from_utf8)
        && let Some(body) = mutate::events(body, &mut random)
        && let Some(room) = input[..max_size].get_mut(2..2 + body.len())
    {
        room.copy_from_slice(body.as_bytes());
        return 2 + body.len();
    }
    fuzzer_mutate(input, size, max_size)
});
