//! The swarm that workers serve. It tells a test what it does through files in a shared folder.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use swarm_core::history::Role;
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{ModelError, ModelErrorKind, Provider, Reply, Request};
use swarm_core::prelude::*;
use swarm_core::{Price, StepError};
use swarm_restate::Conversations;

#[derive(Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    fn note(&self, line: &str) {
        let mut file = std::fs::File::options();
        let mut file = file.create(true).append(true).open(self.0.join("log")).unwrap();
        file.write_all(format!("{line}\t{}\n", std::process::id()).as_bytes()).unwrap();
    }

    /// Each note that starts so, with the process that made it.
    pub fn notes(&self, start: &str) -> Vec<(String, u32)> {
        let log = std::fs::read_to_string(self.0.join("log")).unwrap_or_default();
        let lines = log.lines().filter(|line| line.starts_with(start));
        let note = |(line, pid): (&str, &str)| Some((line.to_owned(), pid.parse().ok()?));
        lines.filter_map(|line| note(line.split_once('\t')?)).collect()
    }

    pub fn open_gate(&self) {
        std::fs::write(self.0.join("gate"), "").unwrap();
    }

    async fn pass(&self, item: &str) {
        while item.starts_with("held") && !self.0.join("gate").exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

#[data]
#[derive(Clone, Default)]
pub struct Till {
    charged: Vec<String>,
}

pub struct Caller(String);

/// Charge for an item.
#[tool]
async fn charge(item: &str, ctx: &mut Till, folder: &Folder) -> &'static str {
    folder.note(&format!("charge {item}"));
    folder.pass(item).await;
    ctx.charged.push(item.to_owned());
    "charged"
}

/// Ship an item.
#[tool]
async fn ship(item: &str, key: &CallKey, folder: &Folder) -> &'static str {
    folder.note(&format!("ship {key}"));
    folder.pass(item).await;
    "shipped"
}

/// Refund an item.
#[tool(approval, alias = "repay")]
async fn refund(item: &str, folder: &Folder) -> &'static str {
    folder.note(&format!("refund {item}"));
    folder.pass(item).await;
    "refunded"
}

/// Pay for an item, once staff have agreed.
#[tool(approval, deferred)]
async fn pay(item: &str, ctx: &Till, folder: &Folder) -> usize {
    folder.note(&format!("pay {item}"));
    folder.pass(item).await;
    ctx.charged.len()
}

/// Let the customer choose how many.
#[tool(external)]
fn choose(item: &str) -> u8;

/// Give a result that overflows the model.
#[tool]
async fn dump() -> String {
    "x".repeat(900_000)
}

/// Say who is calling.
#[tool]
async fn who(caller: &Caller) -> String {
    caller.0.clone()
}

/// Fill the context past what Restate can carry.
#[tool]
async fn bloat(ctx: &mut Till, folder: &Folder) {
    folder.note("bloat");
    ctx.charged.push("x".repeat(16 << 20));
}

/// Double a number.
#[tool]
async fn double(number: u32) -> u32 {
    number * 2
}

/// Halve an even number.
#[tool]
async fn halve(number: u32) -> Result<u32, ToolError> {
    if number.is_multiple_of(2) { Ok(number / 2) } else { Err(ToolError::new("it is odd")) }
}

/// Take the number, or else 7.
#[tool]
async fn or_seven(tried: Result<u32, StepError>) -> u32 {
    tried.unwrap_or(7)
}

/// Double a number, once somebody has agreed.
#[tool(approval)]
async fn raise(number: u32) -> u32 {
    number * 2
}

/// Keeps the books.
#[agent(tools = [refund])]
fn keeper() -> &'static str {
    "Do as asked."
}

swarm! {
    /// The back office.
    pub Office(ctx: Till, folder: Folder) {
        agents: [keeper];
        start: keeper;
    }
}

/// Runs the desk.
#[agent(alias = "front", tools = [charge, ship, refund, pay, choose, dump, who, bloat])]
fn clerk() -> &'static str {
    "Do as asked."
}

swarm! {
    pub Desk(ctx: Till, folder: Folder; caller: Caller) {
        agents: [clerk];
        swarms: [Office];
        start: clerk;
        clerk -> Office;
        flow doubling = double;
        flow either = halve or double;
        flow sorting = try halve -> or_seven -> either -> match either {
            0..=9 => double,
            _ => raise,
        };
    }
}

/// Reads a message or a notice as steps such as `charge:tea`, takes one in each reply, and then
/// answers with the status of each call. `wait:ITEM`, `fail:` and `die:` are steps of the model
/// itself. Each reply takes 1,000 tokens.
struct Obedient(Folder);

impl Provider for Obedient {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let results = request.messages.iter().flat_map(|m| &m.calls).map(|call| call.result.len());
        if results.sum::<usize>() > 300_000 {
            return Err(ModelError::new(ModelErrorKind::ContextOverflow, "too long"));
        }
        Ok(self.obey(request).await?.with_usage(1_000, 0))
    }
}

impl Obedient {
    async fn obey(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let is_input = |role| matches!(role, Role::User | Role::Notice);
        let asked = request.messages.iter().rposition(|m| is_input(m.role)).unwrap();
        let calls: Vec<_> = request.messages[asked..].iter().flat_map(|m| &m.calls).collect();
        let text = &request.messages[asked].text;
        let mut done = calls.len();
        for step in text.split_whitespace().filter_map(|step| step.split_once(':')) {
            match step {
                ("wait" | "fail", _) if done > 0 => {}
                ("wait", item) => {
                    self.0.note("wait");
                    self.0.pass(item).await;
                }
                ("fail", _) if !self.0.0.join("gate").exists() => {
                    self.0.note("fail");
                    return Err(ModelError::new(ModelErrorKind::Server, "overloaded"));
                }
                ("die", _) if self.0.notes("die").is_empty() => {
                    self.0.note("die");
                    std::process::exit(9);
                }
                ("fail" | "die", _) => {}
                _ if done > 0 => done -= 1,
                ("to", agent) => return Ok(Reply::handoff(agent)),
                (tool, item) => return Ok(Reply::call(tool, json!({ "item": item }))),
            }
        }
        let statuses: Vec<_> = calls.iter().map(|call| call.status).collect();
        Ok(Reply::text(format!("{statuses:?}")))
    }
}

/// Refuses rude messages, and hides a card's number.
struct Screen(Folder);

impl Hook<Till> for Screen {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, Till>) -> Result<(), Refusal> {
        let Point::Message(message) = point else { return Ok(()) };
        message.text = message.text.replace("4111", "****");
        if message.text == "die:" {
            // A held tool finishes meanwhile, so the model is asked as soon as this is saved.
            self.0.open_gate();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        if message.text == "rude" { Err(Refusal::new("rude")) } else { Ok(()) }
    }
}

pub fn service(name: &str, folder: Folder) -> Conversations<Desk> {
    let model = Model::new(Obedient(folder.clone()));
    let unpriced = Desk::new(model.clone(), folder.clone()).max_cost("1".parse().unwrap());
    let price = Price::per_million("1".parse().unwrap(), "1".parse().unwrap());
    let swarm = Desk::new(model.price(price), folder.clone()).hook(Screen(folder.clone()));
    let conversations = Conversations::new(name, swarm, move |swarm, journal| {
        let swarm = match journal.id() {
            "unpriced" => unpriced.clone(),
            "capped" => swarm.max_conversation_cost("0.002".parse().unwrap()),
            _ => swarm,
        };
        async move {
            let caller = Caller(journal.owner().unwrap_or(journal.id()).to_owned());
            match journal.id() {
                "stranger" => Err("no such customer".into()),
                "panics" => panic!("in the closure"),
                "unstored" => Ok(swarm.conversation(Till::default(), caller)),
                id => Ok(swarm.open(&journal, id, Till::default(), caller).await?),
            }
        }
    });
    let conversations = conversations.unwrap().watch(move |id, mut events| {
        let folder = folder.clone();
        async move {
            while let Some(Ok(event)) = events.next().await {
                if let EventKind::Shortened { .. } = event.kind {
                    folder.note(&format!("shortened {id}"));
                }
            }
        }
    });
    conversations
        .flow("doubling", |number: u32| Desk::doubling.with(number))
        .flow("sorting", |number: u32| Desk::sorting.with(number))
}
