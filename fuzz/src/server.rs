//! A server on a Unix socket for each wire format, which insists that every request is JSON.

use std::io::Write;
use std::sync::LazyLock;

use swarm_core::models::{Api, Endpoint, ModelError, Reply, Request};
use swarm_core::serde::de::IgnoredAny;
use swarm_core::{Model, json, serde_json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

struct Server {
    listener: UnixListener,
    models: [Model; 5],
    _folder: TempDir,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();
    let formats = [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini, Api::Ollama];
    let models = formats.map(|api| {
        let client = reqwest::Client::builder().unix_socket(&*socket).no_proxy().tls_certs_only([]);
        let model = Endpoint::new(api).base_url("http://localhost").model("fuzz").unwrap();
        // Ollama's context would otherwise grow, so that one input changed the outcome of the next.
        let model = model.body_field("options", json!({ "num_ctx": 8192 }));
        model.retries(0).http_client(client).unwrap()
    });
    Server { listener, models, _folder: folder }
});

/// Asks in the wire format of this number. The client is handed each chunk of the body on its own.
pub async fn ask<'a>(
    format: usize,
    request: &Request<'_>,
    chunks: impl Iterator<Item = &'a [u8]>,
) -> Result<Reply, ModelError> {
    tokio::select! {
        outcome = SERVER.models[format % SERVER.models.len()].reply(request) => outcome,
        never = serve(chunks) => never,
    }
}

/// Has the request encoded and sent, and ignores the outcome.
pub async fn send(format: usize, request: &Request<'_>) {
    _ = ask(format, request, std::iter::empty()).await;
}

async fn serve<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> ! {
    let mut response =
        b"HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
    for chunk in chunks.chain([&[][..]]) {
        write!(response, "{:x}\r\n", chunk.len()).unwrap();
        response.extend([chunk, b"\r\n"].concat());
    }
    loop {
        let mut socket = BufReader::new(SERVER.listener.accept().await.unwrap().0);
        serde_json::from_slice::<IgnoredAny>(&read_body(&mut socket).await).unwrap();
        // The client may hang up at any point of the response.
        _ = socket.write_all(&response).await;
    }
}

async fn read_body(socket: &mut BufReader<UnixStream>) -> Vec<u8> {
    let (mut lines, mut body) = (socket.lines(), Vec::new());
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        if let Some(length) = line.strip_prefix("content-length: ") {
            body.resize(length.parse().unwrap(), 0);
        }
    }
    lines.into_inner().read_exact(&mut body).await.unwrap();
    body
}
