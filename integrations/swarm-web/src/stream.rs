//! One response: the changes to a transcript, as server-sent events.
//!
//! A response holds no queue. Whenever its connection has room, it writes the difference between
//! the transcript and what it has sent, so a slow reader costs neither memory nor the turn's time.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::Value;

use crate::ask::Ask;
use crate::limits::Quota;
use crate::problem::Problem;
use crate::turns::Watch;
use crate::view::{CallState, Entry, Status, Streamed, Transcript};

/// Proxies close a silent connection, and only a write finds out that a reader has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A wire format, and the state of one response in it.
pub(crate) trait Protocol: Sized + Send + 'static {
    const HEADERS: &[(&str, &str)] = &[];

    fn read(body: &[u8]) -> Result<(Ask, Self), Problem>;

    /// The answer to a request that was understood and not carried out.
    fn refuse(self, problem: Problem) -> Response;

    fn history(transcript: &Transcript) -> Value;

    /// Opens the stream, and notes in `sent` what the client has already.
    fn begin(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events);

    /// Takes back what was sent of entries that are gone, or that have started again.
    fn retract(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events);

    /// Writes the entries that have changed since the transcript had this version.
    fn write(&mut self, transcript: &Transcript, since: u64, sent: &mut SentById, out: &mut Events);

    fn end(&mut self, transcript: &Transcript, status: &Status, out: &mut Events);
}

pub(crate) type SentById = HashMap<Arc<str>, Sent>;

/// How much of an entry a client has.
#[derive(Default)]
pub(crate) struct Sent {
    /// The version at which the entry was added. One that starts again has a later one.
    pub added: u64,
    /// How much it has of the text, or of a call's arguments.
    pub bytes: usize,
    /// It has been started, and perhaps ended since.
    pub is_started: bool,
    pub is_ended: bool,
    pub state: Option<CallState>,
    pub reports: usize,
    /// The number of the AI SDK's step that holds it.
    pub step: usize,
    /// Whether the AI SDK's client came with the files of this call's result, or with its refusal.
    pub has_files: bool,
    pub is_declined: bool,
}

impl Sent {
    pub fn of<'s>(entry: &Entry, sent: &'s mut SentById) -> &'s mut Self {
        let new = || Self { added: entry.added, ..Self::default() };
        sent.entry(Arc::clone(&entry.part.id)).or_insert_with(new)
    }

    /// Whether the entry has left the transcript, or has started again.
    pub fn is_void(&self, id: &str, transcript: &Transcript) -> bool {
        transcript.get(id).is_none_or(|entry| entry.added != self.added)
    }

    /// Says whether it is yet to be started, and notes that it now is.
    pub fn start(&mut self) -> bool {
        !std::mem::replace(&mut self.is_started, true)
    }

    pub fn end(&mut self) -> bool {
        !std::mem::replace(&mut self.is_ended, true)
    }

    /// Notes that the client has it from a snapshot, so that it is not announced again.
    pub fn complete(&mut self) {
        (self.is_started, self.is_ended) = (true, true);
    }

    /// Says whether this state of a call is new.
    pub fn reach(&mut self, state: &CallState) -> bool {
        self.state.replace(state.clone()).as_ref() != Some(state)
    }

    /// The part of the text that is new.
    pub fn rest<'t>(&mut self, text: &'t str) -> Option<&'t str> {
        let rest = text.get(self.bytes..).filter(|rest| !rest.is_empty() && !self.is_ended)?;
        self.bytes = text.len();
        Some(rest)
    }

    /// The tool's newest report, if that is new.
    pub fn report<'e>(&mut self, entry: &'e Entry) -> Option<&'e str> {
        let Streamed { report, reports, .. } = &entry.streamed;
        (std::mem::replace(&mut self.reports, *reports) < *reports).then_some(report)
    }
}

/// Events in their wire form.
#[derive(Default)]
pub(crate) struct Events(pub Vec<u8>);

impl Events {
    /// Both clients fail on `null` in an optional field, so such fields are left out.
    pub fn push(&mut self, event: Value) {
        self.0.extend(b"data: ");
        serde_json::to_writer(&mut self.0, &without_nulls(event)).expect("a `Value` is JSON");
        self.0.extend(b"\n\n");
    }

    pub fn extend(&mut self, events: impl IntoIterator<Item = Value>) {
        events.into_iter().for_each(|event| self.push(event));
    }
}

pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

struct Reader<P> {
    protocol: P,
    watch: Watch,
    sent: SentById,
    /// The transcript's version when it was last read.
    version: Option<u64>,
    _open: Arc<Quota>,
}

impl<P: Protocol> Reader<P> {
    /// Says whether more will follow.
    fn read(&mut self, out: &mut Events) -> bool {
        let Self { protocol, watch, sent, version, .. } = self;
        let is_abandoned = watch.has_changed().is_err();
        let transcript = &*watch.borrow_and_update();
        let since = match version.replace(transcript.version) {
            None => {
                protocol.begin(transcript, sent, out);
                0
            }
            Some(version) if version < transcript.last_removal => {
                protocol.retract(transcript, sent, out);
                0
            }
            Some(version) => version,
        };
        protocol.write(transcript, since, sent, out);
        match &transcript.status {
            Status::Running if !is_abandoned => return true,
            Status::Running => protocol.end(transcript, &Status::Failed(Problem::internal()), out),
            status => protocol.end(transcript, status, out),
        }
        false
    }
}

pub(crate) fn respond<P: Protocol>(protocol: P, watch: Watch, quota: Arc<Quota>) -> Response {
    let reader = Reader { protocol, watch, sent: SentById::new(), version: None, _open: quota };
    let chunks = futures_util::stream::unfold(Some(reader), |reader| async {
        let (mut reader, mut out) = (reader?, Events::default());
        let deadline = tokio::time::Instant::now() + KEEP_ALIVE;
        let mut goes_on = reader.read(&mut out);
        while goes_on && out.0.is_empty() {
            match tokio::time::timeout_at(deadline, reader.watch.changed()).await {
                Ok(_) => goes_on = reader.read(&mut out),
                Err(_) => out.0.extend(b":\n\n"),
            }
        }
        Some((Ok::<_, Infallible>(out.0), goes_on.then_some(reader)))
    });
    event_stream::<P>(Body::from_stream(chunks))
}

pub(crate) fn event_stream<P: Protocol>(body: Body) -> Response {
    // nginx holds a response back unless it is told not to.
    let headers =
        [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    (headers, AppendHeaders(P::HEADERS.iter().copied()), body).into_response()
}
