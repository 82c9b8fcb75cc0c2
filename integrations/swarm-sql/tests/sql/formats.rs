//! Saved conversations that every later version must open and carry on.
//!
//! The files in `tests/fixtures` are never edited, and nor is the swarm here. For a new format, add
//! the pair that `this_build_carries_on_what_it_saves` leaves in `target/tmp/fixtures`.

use std::collections::HashSet;
use std::path::Path;

use swarm_core::history::{Cause, ProviderState, Role};
use swarm_core::models::{Reply, Request};
use swarm_core::prelude::*;
use swarm_core::{Image, UserMessage, serde_json};
use swarm_sql::{Listing, Memory, Store};

use crate::database::Database;
use crate::desk::Journal;
use crate::memory::Words;

const PHOTO: &[u8] = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;";

#[data]
#[derive(Clone, Default)]
struct Claim {
    customer: swarm_sql::MemoryScope,
}

impl Contains<swarm_sql::MemoryScope> for Claim {
    fn part(&self) -> &swarm_sql::MemoryScope {
        &self.customer
    }

    fn part_mut(&mut self) -> &mut swarm_sql::MemoryScope {
        &mut self.customer
    }
}

/// Sign in.
#[tool]
async fn sign_in(name: &str, ctx: &mut Claim) {
    ctx.customer = swarm_sql::MemoryScope::new(name);
}

/// Pay out.
#[tool(approval)]
async fn pay(euros: u32, journal: &Journal) {
    journal.note(&format!("pay {euros}"));
}

/// Notify the warehouse.
#[tool]
async fn notify(journal: &Journal) {
    journal.note("notify");
}

/// Greets.
#[agent(tools = [sign_in])]
fn triage() -> &'static str {
    "Greet."
}

/// Settles claims.
#[agent]
fn billing(invoice: String) -> String {
    format!("Settle {invoice}.")
}

/// Assesses.
#[agent]
fn assessor() -> &'static str {
    "Assess."
}

/// Pays.
#[agent(tools = [notify, pay])]
fn cashier() -> &'static str {
    "Pay."
}

/// Files.
#[agent]
fn archivist() -> &'static str {
    "File."
}

swarm! {
    Claims(ctx: Claim, journal: Journal) {
        agents: [triage, billing, assessor, cashier, archivist];
        start: triage;
        triage -> billing;
        billing -> settle when "a claim is clear";

        flow settle = assessor -> payout;
        flow payout = cashier, archivist;
    }
}

fn signature() -> ProviderState {
    ProviderState { origin: "gemini".into(), data: r#"{"signature":"c2lnLTAx"}"#.into() }
}

fn reply(request: &Request<'_>) -> Reply {
    let last = request.messages.last().unwrap();
    let has_spoken = last.role == Role::Agent && last.author == request.agent;
    let mut reply = match (request.agent, has_spoken) {
        ("triage", false) if last.images.is_empty() => {
            Reply::call("sign_in", json!({ "name": "ada" }))
        }
        ("triage", false) => {
            Reply::call("transfer_to_billing", json!({ "invoice": "A-17", "note": "cracked" }))
        }
        ("billing", false) => {
            let settle = request.tool_names().into_iter().find(|name| name.contains("settle"));
            Reply::call(settle.unwrap(), json!({}))
        }
        ("cashier", false) => {
            Reply::call("notify", json!({})).and_call("pay", json!({ "euros": 120 }))
        }
        (agent, _) => Reply::text(format!("{agent} is done: {}", request.instructions)),
    };
    reply.provider_state = Some(signature());
    reply.with_usage(10, 2)
}

fn claims(journal: &Journal) -> Swarm<Claims> {
    let asked = journal.clone();
    let model = Model::from_fn(move |request| {
        let mut own = request.messages.iter().filter(|message| message.author == request.agent);
        let signed = own.all(|message| message.provider_state.as_deref() == Some(&signature()));
        asked.note(&format!("ask {}{}", request.agent, if signed { "" } else { " unsigned" }));
        Ok(reply(request))
    });
    Claims::new(model, journal.clone())
}

/// Stops at a pause in a parallel stage, in a flow, in a flow that an agent called.
async fn save(directory: &Path) {
    let scratch = Database::sqlite();
    let store = scratch.store().await;
    let memory = Memory::new(&store, Words::default().model()).await.unwrap();
    let swarm = memory.equip(|_| claims(&Journal(scratch.file("journal"))));
    let mut chat = swarm.open(&store, "claim-1", Claim::default()).await.unwrap();
    chat.send("I am Ada, and I ride a tandem.").await.unwrap();
    memory.search("ada", "tandem", 1).await.unwrap();
    let photo = UserMessage::new("Le cadre est fêlé 🚲").image(Image::from_bytes(PHOTO).unwrap());
    assert_eq!(chat.send(photo).await.unwrap().outcome(), Outcome::Paused);
    store.close().await;
    std::fs::create_dir_all(directory).unwrap();
    std::fs::copy(scratch.file("desk.db"), directory.join("store.sqlite")).unwrap();
    let json = serde_json::to_string_pretty(chat.state()).unwrap();
    std::fs::write(directory.join("state.json"), json + "\n").unwrap();
}

async fn carry_on(mut chat: Conversation<Claims>, journal: &Journal) {
    assert_eq!(chat.context().customer.name(), Some("ada"));
    assert_eq!(chat.active_agent(), Some("billing"));
    let asking = chat.history().messages().iter().rfind(|m| m.role == Role::User).unwrap();
    assert_eq!(asking.text, "Le cadre est fêlé 🚲");
    assert_eq!(asking.images, [Image::from_bytes(PHOTO).unwrap()]);
    let [transfer] = chat.history().transfers() else { panic!("there was one transfer") };
    assert_eq!((transfer.cause, transfer.note.as_deref()), (Cause::Handoff, Some("cracked")));
    let [call] = &chat.pending()[..] else { panic!("one call waits") };
    let path: Vec<_> = call.path().segments().iter().map(|segment| &*segment.name).collect();
    assert_eq!(path, ["billing", "settle", "payout", "cashier"]);

    chat.approve(call.id()).unwrap();
    let turn = chat.proceed().await.unwrap();
    assert_eq!(turn.text(), "billing is done: Settle A-17.");
    assert_eq!(journal.lines(""), ["pay 120", "ask cashier", "ask billing"]);
    assert_eq!(chat.usage().input_tokens, 90);
    let settled = &chat.history().calls().next_back().unwrap().result;
    assert!(settled.contains("cashier is done") && settled.contains("archivist is done"));
}

async fn carry_on_both(directory: &Path) {
    let scratch = Database::sqlite();
    let journal = Journal(scratch.file("json"));
    let state = serde_json::from_slice(&std::fs::read(directory.join("state.json")).unwrap());
    carry_on(claims(&journal).resume(state.unwrap()).unwrap(), &journal).await;

    std::fs::copy(directory.join("store.sqlite"), scratch.file("desk.db")).unwrap();
    let (store, journal) =
        (Store::connect(&scratch.url).await.unwrap(), Journal(scratch.file("db")));
    let waiting = store.list(Listing::awaiting_approval()).await.unwrap().conversations;
    let chat = claims(&journal).open(&store, &waiting[0].id, Claim::default()).await.unwrap();
    carry_on(chat, &journal).await;
    let reread = store.read("claim-1").await.unwrap().unwrap();
    assert!(!reread.is_open());
    let ids: HashSet<_> = reread.steps().iter().map(|step| Some(step.id)).chain([None]).collect();
    assert!(ids.len() == 6 && reread.steps().iter().all(|step| ids.contains(&step.parent)));

    let words = Words::default();
    let memory = Memory::new(&store, words.model()).await.unwrap();
    let found = memory.search("ada", "tandem", 1).await.unwrap();
    assert!(found[0].text.starts_with("user: I am Ada") && found[0].similarity > 0.99);
    assert_eq!(words.embedded(), ["tandem"], "the saved vector is used");
}

#[tokio::test]
async fn this_build_carries_on_what_it_saves() {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures");
    save(&directory).await;
    carry_on_both(&directory).await;
}

#[tokio::test]
async fn every_released_format_is_carried_on() {
    for format in ["format-1", "format-2"] {
        carry_on_both(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(format))
            .await;
    }
}

#[tokio::test]
async fn a_paused_conversation_of_every_format_can_be_regenerated_and_forked() {
    for format in ["format-1", "format-2"] {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let scratch = Database::sqlite();
        std::fs::copy(fixtures.join(format).join("store.sqlite"), scratch.file("desk.db")).unwrap();
        let (store, journal) = (scratch.store().await, Journal(scratch.file("journal")));
        let mut chat = claims(&journal).open(&store, "claim-1", Claim::default()).await.unwrap();
        let fork = chat.fork_into(&store, "fork").await.unwrap();
        assert_eq!(store.read("fork").await.unwrap().unwrap().history(), fork.history());

        // The flow had notified the warehouse, so its call stays, and the handoff does not.
        let first = chat.history().messages()[0].id;
        chat.regenerate().await.unwrap();
        let names: Vec<_> = chat.history().calls().map(|call| &*call.name).collect();
        assert_eq!(names[..2], ["sign_in", "settle"], "{format}");
        chat.rewind(first).await.unwrap();
        let reread = store.read("claim-1").await.unwrap().unwrap();
        assert_eq!(reread.history().messages(), chat.history().messages(), "{format}");
        assert_eq!(reread.steps(), chat.state().steps(), "{format}");
        assert_eq!((chat.active_agent(), journal.count("pay")), (Some("triage"), 0));
    }
}
