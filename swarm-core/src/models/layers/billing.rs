//! Prices each attempt at a request, whether it succeeds, fails or is dropped.

use std::sync::Mutex;

use crate::history::{Cost, Usage};
use crate::lock;
use crate::models::provider::BoxedProvider;
use crate::models::{Delta, ModelError, ModelErrorKind, Price, Reply, Request};

/// English has about four. An estimate should rather be too high.
const BYTES_PER_TOKEN: usize = 3;

type OnCharge = dyn Fn(&str, Cost) + Send + Sync;

/// Who is told of each attempt.
pub(crate) struct Payer {
    /// Takes the model's name and the attempt's cost.
    pub charge: Box<OnCharge>,
    /// Whether a cap depends on the server's counts, so that a reply without any is an error.
    pub needs_counts: bool,
}

/// Charges when it is dropped, so that a stop, a timeout and a panic are paid for too.
struct Bill<'a> {
    payer: &'a Payer,
    model: &'a str,
    price: Option<Price>,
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

/// Makes one attempt, and charges it to `payer`.
pub(crate) async fn attempt(
    payer: &Payer,
    price: Option<Price>,
    provider: &dyn BoxedProvider,
    request: &Request<'_>,
) -> Result<Box<Reply>, ModelError> {
    let model = provider.model_name();
    let bill = Bill { payer, model, price, request, seen: Mutex::default() };
    let on_progress = |usage: Usage| {
        lock(&bill.seen).progress(usage);
        request.report_progress(usage);
    };
    let on_delta = |delta: Delta<'_>| {
        if let Delta::Text(text) | Delta::Reasoning(text) | Delta::Arguments { text, .. } = delta {
            lock(&bill.seen).written_bytes += text.len();
        }
        request.emit(delta);
    };
    let mut watched = Request { on_progress: Some(&on_progress), ..request.borrowed() };
    if request.on_delta.is_some() {
        watched.on_delta = Some(&on_delta);
    }
    let outcome = provider.reply(&watched).await;
    lock(&bill.seen).finish(&outcome);

    let is_uncounted = outcome.as_ref().is_ok_and(|reply| reply.usage.total_tokens() == 0);
    if is_uncounted && payer.needs_counts && price.is_some_and(|it| !it.is_free()) {
        let why = format!(
            "the server of `{model}` reported no tokens, so the cap on cost cannot be kept; \
                 have it report usage, or give the model `Price::FREE`"
        );
        return Err(ModelError::new(ModelErrorKind::Config, why));
    }
    outcome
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

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        let Seen { reported, written_bytes, is_final, .. } = *lock(&self.seen);
        let usage = Usage { requests: 1, ..reported };
        let cost = match self.price {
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
        (self.payer.charge)(self.model, cost);
    }
}

fn estimate_input(request: &Request<'_>) -> u64 {
    let tools = request.tools.iter();
    let tools = tools.map(|tool| tool.description().len() + tool.parameters().to_string().len());
    let bytes: usize = request.messages.iter().map(|message| message.size()).chain(tools).sum();
    (request.instructions.len() + bytes).div_ceil(BYTES_PER_TOKEN) as u64
}
