//! The share of input tokens that a prefix cache could serve, over a support conversation.
//!
//! Two customers have the same 20 turns in other words, one after the other. The requests go to a
//! loopback server, and each provider's rule is applied to their bodies. These are counts, so a
//! debug build gives the same figures.

mod desk;
mod prompt;
mod rules;
mod script;
mod server;

use std::collections::HashSet;
use std::ops::Range;

use swarm_core::history::CallStatus;
use swarm_core::models::{Api, Endpoint};

use desk::{Desk, Visit, billing, orders, returns};
use prompt::{Prompt, Section};
use rules::Rule;

/// Tokens are estimated from the JSON of the tools, the instructions and the messages.
const BYTES_PER_TOKEN: usize = 4;
const CUSTOMERS: [&str; 2] = ["ada@example.com", "bob@example.org"];
const WINDOW: usize = 20;

const MODELS: [(Api, &str, Rule); 5] = [
    (Api::Anthropic, "claude-sonnet-5-6", Rule::Anthropic),
    (Api::OpenAi, "gpt-6.2-sol", Rule::OpenAi),
    (Api::OpenAiChat, "gpt-5.5", Rule::Automatic { least: 2048, step: 2048 }),
    (Api::Gemini, "gemini-3.8-flash", Rule::Automatic { least: 4096, step: 1 }),
    (Api::Ollama, "ollama", Rule::PreviousRequest),
];

/// The requests of both conversations.
async fn converse(api: Api, model: &str, window: Option<usize>) -> Vec<Prompt> {
    let bodies = server::Bodies::default();
    let url = server::start(api, CUSTOMERS, bodies.clone()).await;
    let model = Endpoint::new(api).base_url(url).key("unused").model(model).expect("a model");
    // With a cap this low, Claude is not asked for a stream.
    let mut swarm = Desk::new(model.max_output_tokens(4096));
    if let Some(size) = window {
        swarm = swarm.window_for::<orders>(size).window_for::<billing>(size);
        swarm = swarm.window_for::<returns>(size);
    }
    for customer in CUSTOMERS {
        let mut chat = swarm.conversation(Visit::default());
        for (message, _) in script::TURNS {
            chat.send(format!("{customer}: {message}")).await.expect("an answer");
        }
        assert!(chat.history().calls().all(|call| call.status == CallStatus::Ok), "a call failed");
    }
    let bodies = bodies.lock().expect("no panic");
    assert_eq!(bodies.len(), CUSTOMERS.len() * script::moves().count());
    bodies.iter().map(|body| Prompt::new(api, body)).collect()
}

/// The bytes of one conversation's requests.
#[derive(Default)]
struct Totals {
    input: usize,
    served: usize,
    /// What the agent had been sent before, wherever it stood. A perfect cache would serve it all.
    ceiling: usize,
    /// What was under the ceiling and not served, by the [`Section`] in which the request left the
    /// agent's previous one. The last is for requests that extend it, or are the agent's first.
    lost: [usize; 4],
}

impl Totals {
    fn new(rule: Rule, prompts: &[Prompt], conversation: Range<usize>) -> Self {
        let (mut totals, mut seen) = (Self::default(), HashSet::new());
        for (at, prompt) in prompts[..conversation.end].iter().enumerate() {
            let agent = prompt.agent();
            let paragraphs = prompt.pieces().flat_map(|(_, text)| text.split_inclusive(r"\n\n"));
            let paragraphs: Vec<_> = paragraphs.map(|text| (agent, text)).collect();
            let old = paragraphs.iter().filter(|it| seen.contains(*it)).map(|it| it.1.len()).sum();
            seen.extend(paragraphs);
            if at < conversation.start {
                continue;
            }
            let served = rule.served(prompt, &prompts[..at]);
            let ceiling = served.max(old);
            let previous = prompts[conversation.start..at].iter().rfind(|it| it.agent() == agent);
            let change = previous.and_then(|previous| first_change(previous, prompt));
            totals.input += prompt.text.len();
            totals.served += served;
            totals.ceiling += ceiling;
            totals.lost[change.map_or(3, |section| section as usize)] += ceiling - served;
        }
        totals
    }
}

fn first_change(previous: &Prompt, prompt: &Prompt) -> Option<Section> {
    let shared = prompt.shared_with(previous);
    previous.blocks.iter().find(|block| block.end > shared).map(|block| block.section)
}

pub fn report() {
    let (runtime, requests) = (bench_harness::runtime(), script::moves().count());
    println!("{} turns and {requests} requests. The last four columns say", script::TURNS.len());
    println!("what was lost because the tools, the instructions or the history changed, and what");
    println!("to the cache's own rule.");
    let (first, second) = (0..requests, requests..2 * requests);
    for (title, window, conversation) in [
        ("The first customer, on an empty cache".into(), None, first),
        ("The next customer".into(), None, second.clone()),
        (format!("The next customer, with windows of {WINDOW} messages"), Some(WINDOW), second),
    ] {
        println!("\n{title}");
        println!("{:20}  tokens  served ceiling   tools  instr. history    rule", "");
        for (api, model, rule) in MODELS {
            let prompts = runtime.block_on(converse(api, model, window));
            let Totals { input, served, ceiling, lost } =
                Totals::new(rule, &prompts, conversation.clone());
            let share = |bytes: usize| format!("{:>7.1}%", 100.0 * bytes as f64 / input as f64);
            let shares: String = [served, ceiling].into_iter().chain(lost).map(share).collect();
            println!("  {model:<18}{:>8}{shares}", input / BYTES_PER_TOKEN);
        }
    }
}
