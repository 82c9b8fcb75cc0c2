//! Holds 1,000 streams open, and reports the server's memory for each and the delay of a token.
//!
//! `cargo run --release -p swarm-web --example streams [STREAMS]`, on Linux.
//!
//! The server is a process of its own, on loopback and with SQLite. Its model writes ten tokens a
//! second to each chat, and each token is the time at which it was written. Of the readers, 60% keep
//! up, 20% read 256 bytes a second, 10% never read and 10% vanish. Half speak each protocol.

use std::error::Error;
use std::net::SocketAddr;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use axum::serve::ListenerExt;
use swarm_core::Provider;
use swarm_core::models::{Delta, ModelError, Reply, Request};
use swarm_core::prelude::*;
use swarm_sql::{Listing, Store};
use swarm_web::{Caller, Chats};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::sleep;

type Result<T = (), E = Box<dyn Error + Send + Sync>> = std::result::Result<T, E>;

const TOKENS: usize = 120;
const TOKEN_INTERVAL: Duration = Duration::from_millis(100);
/// The streams open one by one over this time.
const RAMP: Duration = Duration::from_secs(3);

/// Talks.
#[agent]
fn talker() -> &'static str {
    "Talk."
}

swarm! { Talk() { agents: [talker]; start: talker; } }

fn microseconds() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros()
}

struct Clock;

impl Provider for Clock {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let is_short = request.messages.last().is_some_and(|it| it.text == "short");
        let mut text = String::new();
        for _ in 0..if is_short { 20 } else { TOKENS } {
            sleep(TOKEN_INTERVAL).await;
            let token = format!("<{}>", microseconds());
            request.emit(Delta::Text(&token));
            text += &token;
        }
        Ok(Reply::text(text))
    }
}

async fn serve(url: &str) -> Result {
    let (swarm, store) = (Talk::new(Model::new(Clock)), Store::connect(url).await?);
    let chats = Chats::new(move |headers: HeaderMap| {
        let user = headers.get("x-user")?.to_str().ok()?;
        Some(Caller::new(user, store.clone(), swarm.conversation(())))
    });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    Ok(axum::serve(listener, chats.router::<()>()).await?)
}

async fn connect(server: SocketAddr, user: usize, text: &str) -> Result<TcpStream> {
    let (path, body) = if (user / 10).is_multiple_of(2) {
        let message = json!({ "id": "m", "role": "user", "content": text });
        ("ag-ui", json!({ "threadId": "c", "runId": "r", "messages": [message] }))
    } else {
        let parts = json!([{ "type": "text", "text": text }]);
        (
            "ai-sdk",
            json!({ "id": "c", "messages": [{ "id": "m", "role": "user", "parts": parts }] }),
        )
    };
    let socket = TcpSocket::new_v4()?;
    // So that a reader who is behind soon pushes back on the server's socket.
    socket.set_recv_buffer_size(2048)?;
    let (mut stream, body) = (socket.connect(server).await?, body.to_string());
    let head = format!("POST /{path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n");
    let kind = format!("content-type: application/json\r\ncontent-length: {}", body.len());
    stream.write_all(format!("{head}x-user: {user}\r\n{kind}\r\n\r\n{body}").as_bytes()).await?;
    Ok(stream)
}

/// The delay of each token, in microseconds.
async fn keep_up(stream: TcpStream) -> Result<Vec<u128>> {
    let (mut lines, mut delays) = (BufReader::new(stream).lines(), Vec::new());
    while let Some(line) = lines.next_line().await? {
        let now = microseconds();
        let delta = line.split_once(r#""delta":""#).map_or("", |(_, delta)| delta);
        for (written, _) in delta.split('<').filter_map(|token| token.split_once('>')) {
            delays.push(now.saturating_sub(written.parse()?));
        }
    }
    Ok(delays)
}

/// Gives the delays of a reader who keeps up, and `None` for any other.
async fn read(server: SocketAddr, user: usize, streams: usize) -> Result<Option<Vec<u128>>> {
    sleep(RAMP.mul_f64(user as f64 / streams as f64)).await;
    let mut stream = connect(server, user, "long").await?;
    match user % 10 {
        0..6 => return keep_up(stream).await.map(Some),
        6..8 => {
            for _ in 0..14 {
                _ = stream.read(&mut [0; 256]).await?;
                sleep(Duration::from_secs(1)).await;
            }
        }
        8 => sleep(Duration::from_secs(14)).await,
        _ => sleep(Duration::from_secs(8)).await,
    }
    Ok(None)
}

fn resident_kib(process: u32) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn report(what: &str, mut delays: Vec<u128>) {
    delays.sort_unstable();
    let at = |percent: usize| delays[(delays.len() - 1) * percent / 100] as f64 / 1000.0;
    let (count, median, high, most) = (delays.len(), at(50), at(99), at(100));
    println!("{what}: median {median:.2} ms, p99 {high:.2} ms, most {most:.2} ms ({count} tokens)");
}

async fn measure(streams: usize) -> Result {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite://{}/chats.db", folder.path().display());
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    let mut child =
        command.args(["serve", &url]).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut output = BufReader::new(child.stdout.take().ok_or("no output")?).lines();
    let server = output.next_line().await?.ok_or("the server did not start")?.parse()?;
    let process = child.id().ok_or("the server has ended")?;

    let alone = keep_up(connect(server, streams, "short").await?).await?;
    report("delay of a token, one stream", alone);
    let idle = resident_kib(process)?;
    let readers: Vec<_> =
        (0..streams).map(|user| tokio::spawn(read(server, user, streams))).collect();
    for (wait, when) in [(7, "all are open"), (4, "a tenth have vanished")] {
        sleep(Duration::from_secs(wait)).await;
        let each = (resident_kib(process)? - idle) / streams as f64;
        println!("memory for each of {streams} streams with its turn, when {when}: {each:.0} KiB");
    }
    let mut delays = Vec::new();
    for reader in readers {
        let Some(own) = reader.await?? else { continue };
        if own.len() != TOKENS {
            return Err(format!("a reader got {} of {TOKENS} tokens", own.len()).into());
        }
        delays.extend(own);
    }
    report(&format!("delay of a token, {streams} streams"), delays);

    let store = Store::connect(&url).await?;
    for _ in 0..50 {
        let open = store.list(Listing::with_status(swarm_core::store::Status::Open)).await?;
        if open.conversations.is_empty() {
            for user in 0..streams {
                let state = store.read(&swarm_web::conversation_id(&user.to_string(), "c")).await?;
                let answer = state.and_then(|it| it.history().messages().get(1).cloned());
                if answer.is_none_or(|it| it.text.matches('>').count() != TOKENS) {
                    return Err(format!("the answer to reader {user} is not whole").into());
                }
            }
            println!("all {streams} answers are saved whole");
            return Ok(());
        }
        sleep(TOKEN_INTERVAL).await;
    }
    Err("some turns have not finished".into())
}

#[tokio::main]
async fn main() -> Result {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [role, url] if role == "serve" => serve(url).await,
        [streams] => measure(streams.parse::<std::num::NonZeroUsize>()?.get()).await,
        _ => measure(1_000).await,
    }
}
