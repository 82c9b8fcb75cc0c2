//! The workloads on this library, with default settings but for the limit on requests.

use std::sync::LazyLock;

use swarm_core::models::{Api, Endpoint};
use swarm_core::prelude::*;
use swarm_core::{Declaration, Error};

static PROMPT: LazyLock<String> = LazyLock::new(bench_harness::system_prompt);

/// Look a value up by its key.
#[tool]
async fn lookup(
    /// What to act on.
    key: &str,
) -> String {
    bench_harness::lookup(key)
}

macro_rules! unused_tools {
    ($($name:ident: $description:literal),*) => {$(
        #[doc = $description]
        #[tool]
        async fn $name(
            /// What to act on.
            key: String,
        ) -> String {
            key
        }
    )*};
}

unused_tools! {
    search: "Search the knowledge base.",
    refund: "Refund an order in full.",
    notify: "Send a note to a customer.",
    archive: "Archive a finished ticket."
}

/// Handles tickets.
#[agent(tools = [lookup, search, refund, notify, archive])]
fn east() -> &'static str {
    &PROMPT
}

/// Handles tickets.
#[agent(tools = [lookup, search, refund, notify, archive])]
fn west() -> &'static str {
    &PROMPT
}

swarm! {
    pub Solo() { agents: [east]; start: east; }
}

swarm! {
    Pair() { agents: [east, west]; start: east; peers: [east, west]; }
}

pub fn run() {
    let args = bench_harness::args();
    let endpoint = Endpoint::new(Api::OpenAiChat).base_url(&args.base_url).key("unused");
    let model = endpoint.model(&args.model).expect("a model");
    if args.model.starts_with("handoffs") {
        meter(Pair::new(model), &args)
    } else {
        meter(Solo::new(model), &args)
    }
}

fn meter<S: Declaration<Context = ()>>(swarm: Swarm<S, ()>, args: &bench_harness::Args) {
    let swarm: &Swarm<S, ()> = Box::leak(Box::new(swarm.max_requests(args.steps as u64 + 1)));
    let streamed = args.model.starts_with("streamed");
    bench_harness::runtime().block_on(bench_harness::measure(args, move |task| async move {
        let mut chat = swarm.conversation(());
        let turn =
            if streamed { last_event(chat.stream(task)).await } else { chat.send(task).await };
        bench_harness::expect_done(turn.map_err(|error| error.to_string())?.text())
    }));
}

async fn last_event(mut events: swarm_core::Events<'_>) -> Result<swarm_core::Turn, Error> {
    loop {
        if let EventKind::Finished(turn) = events.next().await.expect("a last event")?.kind {
            return Ok(*turn);
        }
    }
}
