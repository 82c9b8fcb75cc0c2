//! The 20 turns: what the customer writes, and what the model does before it answers.

use serde_json::{Value, json};

use Move::*;

#[derive(Clone, Copy)]
pub enum Move {
    Call(&'static str, &'static str),
    Handoff(&'static str),
    NestedChat(&'static str),
    Answer,
}

pub const TURNS: [(&str, &[Move]); 20] = [
    ("Hello, I have a few questions about things that I bought from you.", &[]),
    ("Sure, here are my address and the code from the email.", &[Call("sign_in", "account")]),
    ("Where is the lamp that I ordered?", &[Handoff("orders"), Call("list_orders", "all")]),
    ("It is the one from March.", &[Call("select_order", "A-17"), Call("track_parcel", "A-17")]),
    ("Can it go to my office instead, at 4 Quay Street?", &[Call("change_address", "A-17")]),
    ("Thanks. Will somebody have to sign for it there?", &[]),
    ("I was charged twice for it, I think.", &[Handoff("billing"), Call("get_invoice", "881")]),
    ("What is the second line on that invoice for?", &[]),
    ("Please pay the double charge back to my card.", &[Call("refund", "881")]),
    ("How long does a refund take to show up?", &[Call("search_help", "refund times")]),
    ("I also ordered a kettle. Did it ship?", &[Handoff("orders"), Call("select_order", "B-2")]),
    ("Oh, so a neighbour has it? When did it come?", &[Call("track_parcel", "B-2")]),
    (
        "I have it now, and its lid is cracked.",
        &[Handoff("returns"), Call("search_help", "damage")],
    ),
    ("Does the warranty cover that?", &[NestedChat("check_warranty"), Answer]),
    ("Then I would like to send it back.", &[Call("open_return", "B-2")]),
    ("Do I need the original box for that?", &[]),
    ("Will I get the postage back too?", &[Handoff("billing"), Call("get_invoice", "902")]),
    ("Good. Please refund that as well.", &[Call("refund", "902")]),
    ("Has the kettle's return been noted?", &[Handoff("orders"), Call("list_orders", "all")]),
    (
        "That is all. When is your shop in town open?",
        &[Handoff("triage"), Call("search_help", "hours")],
    ),
];

/// Each reply of the model, in order.
pub fn moves() -> impl Iterator<Item = Move> {
    TURNS.iter().flat_map(|(_, moves)| moves.iter().copied().chain([Answer]))
}

pub enum Reply {
    Call(String, Value),
    Text(String),
}

impl Move {
    /// No two customers get the same reply.
    pub fn reply(self, customer: &str, number: usize) -> Reply {
        let note = json!({ "note": format!("{customer} is signed in, and needs your help now ({number}).") });
        match self {
            Call(name, key) => {
                Reply::Call(name.into(), json!({ "key": format!("{customer}/{key}") }))
            }
            Handoff(agent) => Reply::Call(format!("transfer_to_{agent}"), note),
            NestedChat(flow) => Reply::Call(flow.into(), note),
            Answer => Reply::Text(format!(
                "Thank you, {customer}. I have looked into that, and our records agree with what \
                 you describe. You will get an email with the details within the hour, under the \
                 reference {number}. Is there anything else that I can help you with today?"
            )),
        }
    }
}
