//! `#[param(flatten)]`.

use std::sync::{Arc, Mutex};

use swarm_core::history::CallStatus;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;

#[data]
struct Address {
    /// Such as `Oslo`.
    #[schemars(length(min = 2))]
    city: String,
    zip: u32,
    #[serde(default)]
    #[schemars(skip)]
    is_verified: bool,
}

fn serves(address: &Address) -> Result<(), ToolError> {
    if address.zip == 0 { Err(ToolError::new("Not there.")) } else { Ok(()) }
}

/// Ship it.
#[tool(check = serves(&address))]
async fn ship(order: &str, #[param(flatten)] address: Address, is_verified: bool) -> String {
    format!("{order} {} {} {} {is_verified}", address.city, address.zip, address.is_verified)
}

/// Ship it.
#[tool]
async fn spelt_out(
    _order: &str,
    /// Such as `Oslo`.
    #[param(length = 2..)]
    _city: String,
    _zip: u32,
    _is_verified: bool,
) {
}

/// Label it.
#[tool(approval)]
async fn label(#[param(flatten)] address: Address, copies: u8) -> String {
    format!("{copies} for {} {}", address.zip, address.city)
}

/// Ships.
#[agent(tools = [ship, spelt_out])]
fn clerk() -> &'static str {
    "Ship."
}

swarm! {
    Post() {
        agents: [clerk];
        start: clerk;
        /// Prints labels.
        flow labels = label;
        clerk -> labels;
    }
}

#[tokio::test]
async fn the_schema_is_that_of_the_fields_as_parameters() {
    let schemas = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&schemas);
    let model = Model::from_fn(move |request| {
        seen.lock().unwrap().extend(request.tools.iter().map(|it| it.parameters().clone()));
        Ok(Reply::text("Hi."))
    });
    Post::new(model).conversation(()).send("Hello.").await.unwrap();
    let schemas = schemas.lock().unwrap();
    assert_eq!(schemas[0], schemas[1]);
    assert_eq!(schemas[0]["required"], json!(["order", "city", "zip", "is_verified"]));
}

#[tokio::test]
async fn fields_are_converted_bounded_and_checked_and_a_hidden_one_is_not_set() {
    for (city, zip, status, result) in [
        ("Oslo", json!("150"), CallStatus::Ok, "A1 Oslo 150 false true"),
        ("Oslo", json!(0), CallStatus::Refused, "Not there."),
        ("O", json!(150), CallStatus::Invalid, "`city`"),
        ("Oslo", json!(null), CallStatus::Invalid, "`zip`"),
    ] {
        let arguments = json!({ "order": "A1", "city": city, "zip": zip, "is_verified": true });
        let model = ScriptedModel::new([Reply::call("ship", arguments), Reply::text("Done.")]);
        let mut chat = Post::new(model.model()).conversation(());
        chat.send("Ship it.").await.unwrap();
        let call = chat.history().calls().last().unwrap();
        assert!(call.status == status && call.result.contains(result), "{call:?}");
    }
}

#[tokio::test]
async fn a_flow_passes_the_struct_as_one_input_and_an_unnamed_key_stays_out() {
    let arguments = json!({ "city": "Oslo", "zip": 150, "copies": 2, "is_verified": true });
    let model = ScriptedModel::new([Reply::call("labels", arguments), Reply::text("Done.")]);
    let mut chat = Post::new(model.model()).conversation(());
    chat.send("Label it.").await.unwrap();
    let call = chat.pending()[0].clone();
    assert_eq!(json!(call.arguments()), json!({ "city": "Oslo", "zip": 150, "copies": 2 }));
    chat.decide(call.id(), swarm_core::Decision::approve()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.history().calls().last().unwrap().result, "2 for 150 Oslo");
}

macro_rules! refused {
    ($test:ident, $cause:literal, $($parameters:tt)*) => {
        mod $test {
            use super::*;

            /// Move.
            #[tool]
            async fn relocate($($parameters)*) {}

            /// Moves.
            #[agent(tools = [relocate])]
            fn mover() -> &'static str {
                "Move."
            }

            swarm! { Movers() { agents: [mover]; start: mover; } }

            #[test]
            #[should_panic(expected = $cause)]
            fn is_refused() {
                let _ = Movers::new(Model::from_fn(|_| Ok(Reply::text("Hi."))));
            }
        }
    };
}

refused!(a_name_twice, "two parameters called `zip`", _zip: u32, #[param(flatten)] _to: Address);
refused!(an_option, "must be a struct", #[param(flatten)] _to: Option<Address>);
