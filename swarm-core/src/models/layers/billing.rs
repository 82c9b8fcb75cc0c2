//! Prices each attempt at a request, whether it succeeds, fails or is dropped.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::history::{Cost, Usage};
use crate::lock;
use crate::models::provider::{BoxedProvider, Replying};
use crate::models::{Delta, ModelError, ModelErrorKind, Price, Reply, Request};

/// English has about four. An estimate should rather be too high.
const BYTES_PER_TOKEN: usize = 3;

type Charge = dyn Fn(&str, Cost) + Send + Sync;

/// Who is told of each attempt.
pub(crate) struct Payer {
    /// Takes the model's name and the attempt's cost.
    pub charge: Box<Charge>,
    /// Whether a cap depends on the server's counts, so that a reply without any is an error.
    pub needs_counts: bool,
}

/// A provider whose attempts are charged to a payer.
pub(crate) struct Billed {
    pub provider: Arc<dyn BoxedProvider>,
    pub price: Option<Price>,
    pub payer: Arc<Payer>,
}

/// Charges when it is dropped, so that a stop, a timeout and a panic are paid for too.
struct Attempt<'a> {
    billed: &'a Billed,
    request: &'a Request<'a>,
    seen: Mutex<Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    reported: Usage,
    written_bytes: usize,
    has_begun: bool,
    /// Whether `reported` is all that the server will bill.
    is_final: bool,
}

impl Billed {
    async fn attempt(&self, request: &Request<'_>) -> Result<Box<Reply>, ModelError> {
        let attempt = Attempt { billed: self, request, seen: Mutex::default() };
        let on_progress = |usage: Usage| {
            lock(&attempt.seen).progress(usage);
            request.report_progress(usage);
        };
        let on_delta = |delta: Delta<'_>| {
            if let Delta::Text(text) | Delta::Reasoning(text) | Delta::Arguments { text, .. } =
                delta
            {
                lock(&attempt.seen).written_bytes += text.len();
            }
            request.emit(delta);
        };
        let mut watched = Request { on_progress: Some(&on_progress), ..request.borrowed() };
        if request.on_delta.is_some() {
            watched.on_delta = Some(&on_delta);
        }
        let outcome = self.provider.reply(&watched).await;
        lock(&attempt.seen).finish(&outcome);

        let is_uncounted = outcome.as_ref().is_ok_and(|reply| reply.usage.total_tokens() == 0);
        if is_uncounted && self.payer.needs_counts && self.price.is_some_and(|it| !it.is_free()) {
            let name = self.provider.model_name();
            let why = format!(
                "the server of `{name}` reported no tokens, so the cap on cost cannot be kept; \
                 have it report usage, or give the model `Price::FREE`"
            );
            return Err(ModelError::new(ModelErrorKind::Config, why));
        }
        outcome
    }
}

impl Seen {
    fn progress(&mut self, usage: Usage) {
        (self.reported, self.has_begun) = (usage, true);
    }

    fn finish(&mut self, outcome: &Result<Box<Reply>, ModelError>) {
        use ModelErrorKind::{Connection, Cut, Length, Malformed, Refusal, Timeout};
        match outcome {
            Ok(reply) => {
                let calls = reply.calls.iter().map(|call| call.name.len() + call.arguments.len());
                let reasoning = reply.reasoning.as_ref().map_or(0, String::len);
                self.written_bytes = reply.text.len() + reasoning + calls.sum::<usize>();
                (self.reported, self.is_final) = (reply.usage, reply.usage.total_tokens() > 0);
            }
            Err(error) => {
                let has_counts = error.usage().total_tokens() > 0;
                // A request that was turned away before the model began is not billed.
                let has_run = self.has_begun
                    || self.written_bytes > 0
                    || matches!(error.kind(), Cut | Length | Timeout)
                    || (matches!(error.kind(), Malformed | Refusal) && error.status().is_none());
                let broke_off = matches!(error.kind(), Connection | Cut | Timeout);
                self.is_final = !has_run || (has_counts && !broke_off);
                if has_counts {
                    self.reported = error.usage();
                }
            }
        }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Seen { reported, written_bytes, is_final, .. } = *lock(&self.seen);
        let usage = Usage { requests: 1, ..reported };
        let cost = match self.billed.price {
            None => Cost { amount: None, usage, estimated: false },
            Some(price) if is_final || price.is_free() => price.of(usage),
            Some(price) => {
                let input_tokens = match usage.input_tokens {
                    0 => estimate_input(self.request),
                    reported => reported,
                };
                let written = written_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
                let output_tokens = usage.output_tokens.max(written);
                let estimate = price.of(Usage { input_tokens, output_tokens, ..usage });
                Cost { usage, estimated: true, ..estimate }
            }
        };
        (self.billed.payer.charge)(self.billed.provider.model_name(), cost);
    }
}

fn estimate_input(request: &Request<'_>) -> u64 {
    let tools = request.tools.iter();
    let tools = tools.map(|tool| tool.description().len() + tool.parameters().to_string().len());
    let bytes: usize = request.messages.iter().map(|message| message.size()).chain(tools).sum();
    (request.instructions.len() + bytes).div_ceil(BYTES_PER_TOKEN) as u64
}

impl BoxedProvider for Billed {
    fn reply<'a>(&'a self, request: &'a Request<'a>) -> Replying<'a> {
        Box::pin(self.attempt(request))
    }

    fn provider_name(&self) -> &str {
        self.provider.provider_name()
    }

    fn model_name(&self) -> &str {
        self.provider.model_name()
    }

    fn vendor(&self) -> &str {
        self.provider.vendor()
    }

    fn default_retries(&self) -> usize {
        self.provider.default_retries()
    }

    fn default_timeout(&self, request: &Request<'_>) -> Option<Duration> {
        self.provider.default_timeout(request)
    }
}
