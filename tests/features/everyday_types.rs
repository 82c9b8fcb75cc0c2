//! Ids, dates, money and addresses, as parameters, in contexts and as outputs.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use jiff::civil::Date;
use rust_decimal::Decimal;
use serde_json::Value;
use swarm_core::builder::AnyTool;
use swarm_core::models::{Api, Reply};
use swarm_core::prelude::*;
use swarm_tests::mock::MockServer;
use url::Url;
use uuid::Uuid;

use crate::support::{assert_says, call, echo, refusal, shown};

#[data]
#[derive(Clone, Debug, PartialEq)]
struct Booking {
    id: Uuid,
    link: Url,
    price: Decimal,
    day: NaiveDate,
    paid: DateTime<Utc>,
    start: NaiveDateTime,
    back: Option<Date>,
    stops: Vec<jiff::Timestamp>,
    pickup: jiff::ZonedDateTime,
    old: jiff02::Timestamp,
}

fn booking() -> Value {
    json!({
        "id": "67e55044-10b1-426f-9247-bb680e5fe0c8",
        "link": "https://example.com/a",
        "price": "12.50",
        "day": "2031-03-14",
        "paid": "2031-03-01T08:00:00Z",
        "start": "2031-03-14T09:30:00",
        "back": "2031-03-15",
        "stops": ["2031-03-14T12:00:00Z"],
        "pickup": "2031-03-14T09:30:00+00:00[UTC]",
        "old": "2031-03-14T12:00:00Z",
    })
}

#[data]
#[derive(Clone, Default)]
struct Diary {
    last: Option<(Uuid, Url, NaiveDate)>,
    prices: BTreeMap<Date, Decimal>,
}

/// Books.
#[tool]
fn book(
    booking: Booking,
    id: Uuid,
    on: Date,
    #[param(range = 0..=100)] tip: Option<Decimal>,
    ctx: &mut Diary,
) -> Booking {
    ctx.prices.insert(on, booking.price + tip.unwrap_or_default());
    ctx.last = Some((id, booking.link.clone(), booking.day));
    booking
}

#[data]
struct Receipt {
    total: Decimal,
    due: jiff::Timestamp,
}

/// Takes bookings.
#[agent(tools = [book], output = Receipt)]
fn clerk() -> &'static str {
    "Book."
}

swarm! {
    Desk(ctx: Diary) {
        agents: [clerk];
        flow take = clerk;
    }
}

#[tokio::test]
async fn they_are_parameters_contexts_and_outputs_on_every_api() {
    let id = &booking()["id"];
    let given = json!({ "booking": booking(), "id": id, "on": "2031-03-14", "tip": 0.1 });
    let receipt = json!({ "total": "12.60", "due": "2031-04-01T00:00:00Z" });
    for api in [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini] {
        let script = [Reply::call("book", given.clone()), Reply::answer(receipt.clone())];
        let server = MockServer::script(script).await;
        let mut chat = Desk::new(server.model(api)).conversation(Diary::default());
        let run = chat.run(Desk::take, "Book it.").await.unwrap();
        server.finish();
        assert_eq!(json!(run.result()), receipt);
        // Its quotes are escaped once more inside the request.
        let sent = server.last_request().body.to_string().replace('\\', "");
        assert_eq!(sent.matches(&booking().to_string()).count(), 2, "the call and its result");
        let last = json!([id, "https://example.com/a", "2031-03-14"]);
        let diary = json!({ "last": last, "prices": { "2031-03-14": "12.60" } });
        assert_says(json!(chat.state()), &diary.to_string());
    }
}

#[tokio::test]
async fn a_malformed_value_is_refused_with_its_path_and_an_odd_format_is_explained() {
    /// Checks.
    #[tool]
    fn check(booking: Booking) -> Booking {
        booking
    }
    let tool = AnyTool::of::<check>();
    for field in booking().as_object().unwrap().keys() {
        let mut given = booking();
        given[field] = "soon".into();
        let error = call(&tool, json!({ "booking": given })).await.unwrap_err();
        assert_says(error, &format!("`booking.{field}`"));
    }
    for (field, date) in [("day", "31-03-14"), ("start", "31-03-14T09:30:00")] {
        let mut given = booking();
        given[field] = date.into();
        let error = call(&tool, json!({ "booking": given })).await.unwrap_err();
        assert_says(error, "must start with a year of four digits");
    }
    let fields = &shown(tool).await["properties"]["booking"]["properties"];
    assert_eq!(fields["back"], json!({ "type": "string", "format": "date" }));
    assert_eq!(fields["start"]["description"], "Written like 2031-03-14T09:30:00");
}

#[tokio::test]
async fn a_bound_on_a_decimal_holds_however_it_is_written() {
    type Money = Decimal;
    const MOST: Decimal = Decimal::ONE_HUNDRED;
    #[data]
    struct Line {
        #[schemars(range(min = 0.01, max = 100))]
        price: Decimal,
    }
    /// Pays.
    #[tool]
    fn pay(
        #[param(range = 0.01..=100)] plain: Option<Decimal>,
        #[param(range = 0.01..=100)] aliased: Option<Money>,
        #[param(default = 2.50, range = 0.01..=MOST)] named: Decimal,
        line: Option<Line>,
    ) -> [Decimal; 1] {
        [plain.or(aliased).or(line.map(|line| line.price)).unwrap_or(named)]
    }
    let tool = AnyTool::of::<pay>();
    assert_eq!(call(&tool, json!({ "plain": "" })).await, Ok(json!(["2.50"])));
    for name in ["plain", "aliased", "named", "line"] {
        let send = async |amount: &Value| {
            let given = if name == "line" { json!({ "price": amount }) } else { amount.clone() };
            call(&tool, json!({ name: given })).await
        };
        for (amount, paid) in [
            (json!(100), "100"),
            (json!(19.99), "19.99"),
            (json!("0.010"), "0.010"),
            (json!("99.99999999999999999999"), "99.99999999999999999999"),
        ] {
            assert_eq!(send(&amount).await, Ok(json!([paid])));
        }
        for (amount, cause) in [
            (json!(9000), "at most 100"),
            (json!("9000"), "at most 100"),
            (json!("9e3"), "at most 100"),
            (json!("100.00000000000000000001"), "at most 100"),
            (json!("-5"), "at least 0.01"),
            (json!("0.00999999999999999999999"), "at least 0.01"),
            (json!("0.00000000000000000000000000000001e31"), "at most 28 decimal places"),
            (json!(1e-30), "at most 28 decimal places"),
            (json!("9_000"), "must be a decimal number"),
            (json!(0.123_456_789_012_345_67), "give it as a string"),
            (json!(1e23), "give it as a string"),
        ] {
            assert_says(send(&amount).await.unwrap_err(), cause);
        }
    }
}

#[tokio::test]
async fn a_rule_on_a_rust_type_that_needs_the_full_validator_holds() {
    #[data]
    struct Login {
        #[schemars(regex(pattern = "^(?!root$)"))]
        user: String,
    }
    /// Signs in.
    #[tool]
    fn sign_in(login: Login) -> Login {
        login
    }
    let send =
        async |user| call(&AnyTool::of::<sign_in>(), json!({ "login": { "user": user } })).await;
    assert_eq!(send("ada").await, Ok(json!({ "user": "ada" })));
    assert_says(send("root").await.unwrap_err(), "`login.user`: the value does not match");
}

#[tokio::test]
async fn the_full_validator_lets_null_reach_a_nullable_property() {
    let step = json!({ "type": "integer", "multipleOf": 5, "nullable": true });
    let tool = echo(json!({ "properties": { "step": step } }));
    assert_eq!(call(&tool, json!({ "step": null })).await, Ok(json!({ "step": null })));
    assert_says(call(&tool, json!({ "step": 7 })).await.unwrap_err(), "multiple of 5");
}

#[test]
fn a_schema_is_not_taken_for_draft_4_if_that_would_ignore_one_of_its_rules() {
    let old = json!({ "maximum": 5, "exclusiveMaximum": true, "multipleOf": 2 });
    assert!(refusal(&echo(json!({ "properties": { "if": old } }))).is_none());
    let new = json!({ "if": { "type": "integer" }, "then": { "maximum": 3 } });
    let mixed = echo(json!({ "properties": { "old": old, "new": new } }));
    assert_says(refusal(&mixed).unwrap(), "exclusiveMaximum");
}
