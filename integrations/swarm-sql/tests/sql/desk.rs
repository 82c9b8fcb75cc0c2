//! A swarm whose tools write down each run, and whose model needs no script to stay in step.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use swarm_core::history::{Call, CallStatus, Role};
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_core::store::Store;
use swarm_core::{ErrorKind, State};

use crate::staff::CLAIMS;

pub const MESSAGES: [&str; 3] = ["hello", "order", "thanks"];
pub const UNKEYED_TOOLS: [&str; 4] = ["charge", "refund", "label", "weigh"];

/// The world outside: a file that outlives the processes that append to it.
#[derive(Clone)]
pub struct Journal(pub PathBuf);

impl Journal {
    pub fn note(&self, line: &str) {
        let mut file = std::fs::File::options().create(true).append(true).open(&self.0).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn lines(&self, start: &str) -> Vec<String> {
        let text = std::fs::read_to_string(&self.0).unwrap_or_default();
        text.lines().filter(|line| line.starts_with(start)).map(Into::into).collect()
    }

    pub fn count(&self, start: &str) -> usize {
        self.lines(start).len()
    }

    async fn check(&self) -> Result<(), ToolError> {
        self.act("looked").await;
        Ok(())
    }

    async fn act(&self, line: &str) -> &'static str {
        self.note(line);
        tokio::time::sleep(Duration::from_millis(2)).await;
        "Done."
    }
}

#[data]
#[derive(Clone, Default)]
pub struct Till {
    pub charges: usize,
}

/// Charge the card.
#[tool]
async fn charge(ctx: &mut Till, journal: &Journal) -> &'static str {
    ctx.charges += 1;
    journal.act("charge").await
}

/// Ship the order.
#[tool]
async fn ship(key: &CallKey, journal: &Journal) -> &'static str {
    journal.act(&format!("ship {key}")).await
}

/// Refund the postage.
#[tool(approval)]
async fn refund(euros: u32, journal: &Journal) -> &'static str {
    journal.act(&format!("refund {euros}")).await
}

/// Make up for a delay.
#[tool(check = journal.check().await, approval, deferred)]
async fn compensate(euros: u32, journal: &Journal) -> &'static str {
    journal.act(&format!("compensate {euros}")).await
}

/// Print a label.
#[tool]
async fn label(journal: &Journal) -> &'static str {
    journal.act("label").await
}

/// Weigh the parcel.
#[tool]
async fn weigh(journal: &Journal) -> &'static str {
    journal.act("weigh").await
}

/// Take until the journal says `go on`.
#[tool]
async fn linger(journal: &Journal) -> &'static str {
    journal.note("linger");
    while journal.count("go on") == 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    "Done."
}

/// Serves the customer.
#[agent(tools = [charge, ship, refund, compensate, linger])]
fn clerk() -> &'static str {
    "Serve."
}

swarm! {
    pub Desk(ctx: Till, journal: Journal) {
        agents: [clerk];
        start: clerk;
        clerk -> pack when "a parcel is ready";

        flow pack = label, weigh;
    }
}

pub fn desk(journal: &Journal) -> Swarm<Desk> {
    let asked = journal.clone();
    let model = Model::from_fn(move |request| {
        let messages = request.messages.iter().rev();
        let (replies, said) = messages.enumerate().find(|(_, m)| m.role == Role::User).unwrap();
        let call = |name| Reply::call(name, json!({}));
        asked.note("asked");
        Ok(match (said.text.as_str(), replies) {
            ("order", 0) => {
                call("charge").and_call("ship", json!({})).and_call("refund", json!({ "euros": 4 }))
            }
            ("order", 1) => call(request.tool_names().iter().find(|n| n.contains("pack")).unwrap()),
            ("complain", 0) => CLAIMS.iter().fold(Reply::default(), |reply, (euros, _)| {
                reply.and_call("compensate", json!({ "euros": euros }))
            }),
            ("pay", 0) => call("charge"),
            ("wait, then pay", 0) => call("linger").and_call("charge", json!({})),
            ("two refunds", 0) => call("charge")
                .and_call("refund", json!({ "euros": 40 }))
                .and_call("refund", json!({ "euros": 75 })),
            _ => Reply::text("Anything else?"),
        })
    });
    Desk::new(model, journal.clone())
}

pub async fn open(store: &impl Store, id: &str, journal: &Journal) -> Conversation<Desk> {
    desk(journal).open(store, id, Till::default()).await.unwrap()
}

/// Takes a conversation through [`MESSAGES`] from wherever it stands, approving all that it asks.
pub async fn work(
    chat: &mut Conversation<Desk>,
    journal: &Journal,
) -> Result<(), swarm_core::Error> {
    loop {
        for call in chat.pending() {
            chat.approve(call.id())?;
        }
        match MESSAGES.get(user_texts(chat.state()).len()) {
            _ if chat.state().is_open() => chat.proceed().await?,
            Some(message) => chat.send(*message).await?,
            None => return Ok(()),
        };
        journal.note(&format!("acknowledged {}", chat.history().messages().len()));
    }
}

/// The same for a newcomer, who may have to wait for a lease to lapse.
pub async fn take_over(swarm: &Swarm<Desk>, store: &impl Store, id: &str, journal: &Journal) {
    crate::database::until(async || {
        let mut chat = swarm.open(store, id, Till::default()).await.unwrap();
        match work(&mut chat, journal).await {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict) => false,
            outcome => outcome.map(|()| true).unwrap(),
        }
    })
    .await;
}

pub fn user_texts(state: &State) -> Vec<&str> {
    let messages = state.history().messages().iter();
    messages.filter(|message| message.role == Role::User).map(|m| m.text.as_str()).collect()
}

/// Every call on record: in the history, in the open reply and in the finished steps of flows.
pub fn calls(state: &State) -> Vec<&Call> {
    let in_steps = state.steps().iter().flat_map(|step| &step.messages).flat_map(|m| &m.calls);
    let open = state.open_reply().into_iter().flat_map(|message| &message.calls);
    state.history().calls().chain(open).chain(in_steps).collect()
}

/// What must hold once [`work`] is through, whatever befell it on the way.
pub fn assert_worked_through(state: &State, journal: &Journal, case: &str) {
    assert_eq!(user_texts(state), MESSAGES, "{case}");
    assert!(!state.is_open(), "{case}");
    let calls = calls(state);
    let status = |tool| calls.iter().rfind(|call| call.name == tool).unwrap().status;
    for tool in UNKEYED_TOOLS {
        match (status(tool), journal.count(tool)) {
            (CallStatus::Ok, 1) | (CallStatus::Interrupted, 0 | 1) => {}
            (status, runs) => panic!("{case}: `{tool}` is {status:?} after {runs} runs"),
        }
    }
    let mut keys = journal.lines("ship");
    keys.dedup();
    assert_eq!((status("ship"), keys.len()), (CallStatus::Ok, 1), "{case}");
    let charges = usize::from(status("charge") == CallStatus::Ok);
    assert_eq!(state.context_json().unwrap()["charges"], charges, "{case}");
}
