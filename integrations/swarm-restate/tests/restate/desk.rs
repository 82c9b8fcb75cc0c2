//! The swarm that workers serve. It tells a test what it does through files in a shared folder.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use swarm_core::history::Role;
use swarm_core::models::{ModelError, ModelErrorKind, Provider, Reply, Request};
use swarm_core::prelude::*;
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
#[tool(approval)]
async fn refund(item: &str, folder: &Folder) -> &'static str {
    folder.note(&format!("refund {item}"));
    folder.pass(item).await;
    "refunded"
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

/// Runs the desk.
#[agent(tools = [charge, ship, refund, who, bloat])]
fn clerk() -> &'static str {
    "Do as asked."
}

swarm! {
    pub Desk(ctx: Till, folder: Folder; caller: Caller) {
        agents: [clerk];
        start: clerk;
        flow doubling = double;
    }
}

/// Reads a message as steps such as `charge:tea`, takes one in each reply, and then answers with
/// the status of each call. `wait:ITEM` and `fail:` are steps of the model itself.
struct Obedient(Folder);

impl Provider for Obedient {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let asked = request.messages.iter().rposition(|m| m.role == Role::User).unwrap();
        let calls: Vec<_> = request.messages[asked..].iter().flat_map(|m| &m.calls).collect();
        let text = &request.messages[asked].text;
        let mut done = calls.len();
        for step in text.split(' ').filter_map(|step| step.split_once(':')) {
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
                ("fail", _) => {}
                _ if done > 0 => done -= 1,
                (tool, item) => return Ok(Reply::call(tool, json!({ "item": item }))),
            }
        }
        let statuses: Vec<_> = calls.iter().map(|call| call.status).collect();
        Ok(Reply::text(format!("{statuses:?}")))
    }
}

pub fn service(name: &str, folder: Folder) -> Conversations<Desk> {
    let swarm = Desk::new(Model::new(Obedient(folder.clone())), folder);
    let conversations = Conversations::new(name, swarm, |swarm, journal| async move {
        let caller = Caller(journal.id().to_owned());
        match journal.id() {
            "stranger" => Err("no such customer".into()),
            "panics" => panic!("in the closure"),
            "unstored" => Ok(swarm.conversation(Till::default(), caller)),
            id => Ok(swarm.open(&journal, id, Till::default(), caller).await?),
        }
    });
    conversations.unwrap().flow("doubling", |number: u32| Desk::doubling.with(number))
}
