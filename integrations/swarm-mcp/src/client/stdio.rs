//! Messages over a child's standard input and output, one to a line.

use std::io;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

use super::message::{self, EDGE_BYTES, MAX_BYTES};

/// How long the true answer may take to follow a line of a log that quotes it.
const AFTER_A_LOG_LINE: Duration = Duration::from_secs(2);

pub(crate) struct Pipes {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    messages: BoxStream<'static, ServerJsonRpcMessage>,
}

impl Pipes {
    /// Reading stops at `ended` too, since a process that the server started may hold the pipe open.
    pub fn new(
        stdin: ChildStdin,
        stdout: ChildStdout,
        ended: impl Future<Output: Send> + Send + 'static,
    ) -> Self {
        let lines = stream::unfold(BufReader::new(stdout), |mut stdout| async {
            Some((Line::read(&mut stdout).await?, stdout))
        });
        let messages = lines.take_until(ended).map(Line::into_message).buffer_unordered(1_024);
        Self {
            writer: AsyncRwTransport::new(tokio::io::empty(), stdin),
            messages: messages.filter_map(std::future::ready).boxed(),
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.next().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

struct Line {
    bytes: Vec<u8>,
    /// If so, `bytes` holds only the two ends of the line.
    too_long: bool,
}

impl Line {
    async fn read(stdout: &mut BufReader<ChildStdout>) -> Option<Self> {
        let (mut bytes, mut too_long) = (Vec::new(), false);
        while !bytes.ends_with(b"\n") {
            if bytes.len() > MAX_BYTES {
                bytes.drain(EDGE_BYTES..bytes.len() - EDGE_BYTES);
                too_long = true;
            }
            let mut limited = (&mut *stdout).take((MAX_BYTES + 1 - bytes.len()) as u64);
            // A last line without an end was cut short by the server's death.
            limited.read_until(b'\n', &mut bytes).await.ok().filter(|&length| length > 0)?;
        }
        Some(Self { bytes, too_long })
    }

    async fn into_message(self) -> Option<ServerJsonRpcMessage> {
        let text = String::from_utf8_lossy(&self.bytes);
        let (before, json) = text.split_at(text.find('{')?);
        if !before.trim_start_matches('\u{feff}').trim().is_empty() {
            // This is either a log, or an answer that stray output has run into.
            let error = message::unreadable(json, "other output is on the same line")?;
            tokio::time::sleep(AFTER_A_LOG_LINE).await;
            Some(error)
        } else if self.too_long {
            message::unreadable(json, &message::too_long("it"))
        } else {
            message::parse(json)
        }
    }
}
