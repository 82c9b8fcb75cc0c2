//! Three desks that hand off to each other with notes, and no supervisor.
//!
//! `cargo run --example helpdesk`

mod tour;

use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_core::{Console, ErrorKind, Limit};

#[data]
#[derive(Clone, Default)]
struct Ticket {
    /// The records that the desks have opened.
    looked_up: Vec<String>,
}

impl Ticket {
    fn look_up(
        &mut self,
        id: &str,
        records: &[(&str, &'static str)],
    ) -> Result<&'static str, ToolError> {
        let record = records.iter().find(|(known, _)| known.eq_ignore_ascii_case(id.trim()));
        let (id, facts) =
            record.ok_or_else(|| ToolError::new(format!("There is no record {id}.")))?;
        self.looked_up.push((*id).to_owned());
        Ok(facts)
    }
}

/// Look up an invoice, such as INV-7.
#[tool]
fn find_invoice(id: &str, ctx: &mut Ticket) -> Result<&'static str, ToolError> {
    ctx.look_up(id, &[("INV-7", "89 EUR, charged twice. The second charge is refunded on Monday.")])
}

/// Look up a router's error code, such as E42.
#[tool]
fn find_error_code(code: &str, ctx: &mut Ticket) -> Result<&'static str, ToolError> {
    ctx.look_up(code, &[("E42", "The power supply has failed. A new one was sent as parcel P-19.")])
}

/// Look up a parcel, such as P-19.
#[tool]
fn find_parcel(id: &str, ctx: &mut Ticket) -> Result<&'static str, ToolError> {
    ctx.look_up(id, &[("P-19", "At the Leipzig depot, due tomorrow before noon.")])
}

/// Handles invoices, charges and refunds.
#[agent(tools = [find_invoice])]
fn billing() -> &'static str {
    "You are the billing desk. You know about invoices only."
}

/// Handles faults and error codes.
#[agent(tools = [find_error_code])]
fn technical() -> &'static str {
    "You are the technical desk. You know about faults only."
}

/// Handles parcels and deliveries.
#[agent(tools = [find_parcel])]
fn shipping() -> &'static str {
    "You are the shipping desk. You know about parcels only."
}

swarm! {
    Helpdesk(ctx: Ticket) {
        agents: [billing, technical, shipping];
        start: billing;
        peers: [billing, technical, shipping];
    }
}

fn helpdesk(model: Model) -> Swarm<Helpdesk> {
    Helpdesk::new(model).max_conversation_handoffs(8).shared_instructions(
        "You work for a router shop. Look facts up, and answer in a sentence or two. \
         Transfer other desks' questions to them, with a note of what is settled and what is open.",
    )
}

/// Takes turns until the input ends, or the desks have passed the customer round too often.
async fn serve(
    chat: &mut Conversation<Helpdesk>,
    console: &mut Console,
) -> Result<(), Box<dyn std::error::Error>> {
    let needs_person = |error: &swarm_core::Error| {
        matches!(error.kind(), ErrorKind::Limit { limit: Limit::ConversationHandoffs(_), .. })
    };
    if console.run_until(chat, needs_person).await?.is_none() {
        return Ok(());
    }
    println!("A member of staff takes over.");
    while let Some(reply) = console.read("staff:").await? {
        chat.append_reply("staff", reply).await?;
        let Some(message) = console.read("you:").await? else { break };
        chat.append_message(message).await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (model, mut console) = script().unless_live()?;
    let mut chat = helpdesk(model).conversation(Ticket::default());
    serve(&mut chat, &mut console).await?;

    println!("\nTransfer log:");
    for transfer in chat.history().transfers() {
        // A note is model text, which `{:?}` keeps from acting on the terminal.
        let note = transfer.note.as_deref().unwrap_or_default();
        println!("  {} -> {}: {note:?}", transfer.from, transfer.to);
    }
    Ok(())
}

fn script() -> tour::Script {
    let hand_off = |desk: &str, note: &str| {
        Reply::call(format!("transfer_to_{desk}"), json!({ "note": note }))
    };
    tour::Script {
        user: &[
            "I was charged twice for INV-7.",
            "Also, my router shows E42.",
            "Where is that parcel?",
        ],
        model: vec![
            Reply::call("find_invoice", json!({ "id": "INV-7" })),
            Reply::text("Sorry about that. The second 89 EUR goes back to you on Monday."),
            hand_off("technical", "The double charge is settled. Open: error E42."),
            Reply::call("find_error_code", json!({ "code": "E42" })),
            Reply::text("E42 is a failed power supply. We have sent a new one as parcel P-19."),
            hand_off("shipping", "E42 is explained. Open: where parcel P-19 is."),
            Reply::call("find_parcel", json!({ "id": "P-19" })),
            Reply::text("It is at the Leipzig depot, and reaches you tomorrow before noon."),
        ],
    }
}

#[tokio::test]
async fn the_script_visits_each_desk() {
    let (model, mut console) = script().play();
    let mut chat = helpdesk(model).conversation(Ticket::default());
    serve(&mut chat, &mut console).await.unwrap();
    assert_eq!(chat.context().looked_up, ["INV-7", "E42", "P-19"]);
    let log = ["billing -> technical (handoff)", "technical -> shipping (handoff)"];
    assert_eq!(tour::transfers(chat.history()), log);
}

#[tokio::test]
async fn a_person_takes_over_after_eight_transfers() {
    let model = ["technical", "billing"].into_iter().cycle().take(9).map(Reply::handoff).collect();
    let (model, mut console) =
        tour::Script { user: &["Help!", "I am here.", "Thanks."], model }.play();
    let mut chat = helpdesk(model).conversation(Ticket::default());
    serve(&mut chat, &mut console).await.unwrap();
    assert_eq!(chat.history().transfers().len(), 8);
    let last: Vec<_> =
        chat.history().messages().iter().rev().take(2).map(|m| (&*m.author, &*m.text)).collect();
    assert_eq!(last, [("user", "Thanks."), ("staff", "I am here.")]);
}
