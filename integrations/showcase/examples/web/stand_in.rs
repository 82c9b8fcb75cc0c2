//! A few rules in place of a model, so that the page works with no key. They look for words.

use serde_json::Value;
use swarm_core::history::{Call, CallStatus, Role};
use swarm_core::models::{Reply, Request};
use swarm_core::{Model, json};

const FINDING: &str = "The latest scan is";

pub fn model() -> Model {
    Model::from_fn(|request| Ok(reply(request)))
}

pub fn reply(request: &Request<'_>) -> Reply {
    let words = words_since(request, &["cancel_order", "delivery_report", "transfer_to_triage"]);
    let wish = words.iter().find_map(|message| wish(message));
    let names_order =
        words.iter().flatten().any(|word| word == "order" || order_id(word).is_some());
    match request.agent {
        "door" => door(request),
        "triage" if wish.map_or(names_order, |wish| wish != Wish::Leave) => {
            Reply::handoff("orders")
        }
        "triage" => Reply::text("If you need anything, I can have an order tracked or cancelled."),
        "orders" => orders(request, wish),
        "locate" => {
            let scans = request.instructions.split_once("scans: ").unwrap_or_default().1;
            let latest = scans.lines().next().and_then(|scans| scans.rsplit("; ").next());
            Reply::text(format!("{FINDING} “{}”.", latest.unwrap_or_default()))
        }
        _ => {
            let mut lines = request.messages.iter().flat_map(|message| message.text.lines());
            Reply::text(lines.rfind(|line| line.starts_with(FINDING)).unwrap_or_default())
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wish {
    Cancel,
    Track,
    Leave,
}

fn wish(words: &[String]) -> Option<Wish> {
    let has = |stems: &[&str]| words.iter().any(|word| stems.iter().any(|it| word.starts_with(it)));
    let wishes = [
        (Wish::Cancel, has(&["cancel"])),
        (Wish::Track, has(&["where", "when", "track", "status", "deliver", "arriv", "ship"])),
        (Wish::Leave, has(&["thank", "bye", "goodbye", "done"])),
    ];
    wishes.into_iter().find_map(|(wish, holds)| holds.then_some(wish))
}

fn door(request: &Request<'_>) -> Reply {
    if request.tools.is_empty() {
        return Reply::text("That was too many wrong PINs. Please telephone the shop.");
    }
    if just_called(request).is_some() {
        return Reply::text("That account and PIN do not match. Please give me both again.");
    }
    let words = words_since(request, &["sign_in"]).concat();
    let account = words.iter().find(|word| ["ada", "bo"].contains(&word.as_str()));
    let pin = words.iter().find(|word| word.len() == 4 && word.parse::<u16>().is_ok());
    match (account, pin) {
        (Some(account), Some(pin)) => {
            Reply::call("sign_in", json!({ "account": account, "pin": pin }))
        }
        (Some(_), None) => Reply::text("Thank you. And your PIN?"),
        (None, _) => Reply::text("Welcome. What are your account name and PIN?"),
    }
}

fn orders(request: &Request<'_>, wish: Option<Wish>) -> Reply {
    let selected = request.instructions.split_once("order: ").unwrap_or_default().1;
    let selected = selected.split('.').next().and_then(order_id);
    if let Some(outcome) = just_called(request).and_then(|it| outcome(it, selected.as_deref())) {
        return Reply::text(outcome);
    }
    let words = words_since(request, &["select_order"]).concat();
    if let Some(id) = words.iter().find_map(|word| order_id(word)) {
        return Reply::call("select_order", json!({ "id": id }));
    }
    // A failed selection leaves the earlier order selected, but "it" no longer means that one.
    let mut calls = request.messages.iter().flat_map(|message| &message.calls);
    let is_current = calls.rfind(|it| it.name == "select_order").is_some_and(is_ok);
    match (wish, selected.filter(|_| is_current)) {
        (Some(Wish::Leave), _) => Reply::handoff("triage"),
        (_, None) => Reply::text("Which order is it? Its number looks like A-1."),
        (Some(Wish::Cancel), Some(id)) => Reply::call("cancel_order", json!({ "id": id })),
        (Some(Wish::Track), Some(_)) => Reply::call("delivery_report", json!({})),
        (_, Some(id)) => Reply::text(format!("Shall I track {id}, or cancel it?")),
    }
}

/// What to tell the customer about a call, unless it has only selected their order.
fn outcome(call: &Call, selected: Option<&str>) -> Option<String> {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let id = arguments["id"].as_str().or(selected)?;
    let cause = call.result.rsplit("Error: ").next().unwrap_or_default();
    Some(match (call.name.as_str(), call.status) {
        ("select_order", CallStatus::Ok) => return None,
        ("select_order", _) => format!("Sorry, your account has no order {id}."),
        ("cancel_order", CallStatus::Ok) => format!("Order {id} is now cancelled."),
        ("cancel_order", CallStatus::Rejected) => format!("All right, order {id} stands."),
        ("cancel_order", _) => format!("Sorry, I cannot cancel {id}. {cause}"),
        (_, CallStatus::Ok) => format!("I found order {id}. {}", call.result),
        _ => format!("Sorry, I cannot track {id}. {cause}"),
    })
}

fn is_ok(call: &Call) -> bool {
    call.status == CallStatus::Ok
}

/// `a-1` or `A1`, as `A-1`.
fn order_id(word: &str) -> Option<String> {
    let (letter, rest) = word.split_at_checked(1)?;
    let number: u16 = rest.trim_start_matches('-').parse().ok()?;
    letter.chars().all(char::is_alphabetic).then(|| format!("{}-{number}", letter.to_uppercase()))
}

/// The call whose result this agent is being shown.
fn just_called<'r>(request: &'r Request<'_>) -> Option<&'r Call> {
    request.messages.last().filter(|message| message.author == request.agent)?.calls.last()
}

/// The words of each message that the user wrote after the last of these calls, newest first.
/// Asking for an order that is not theirs also ends whatever they wanted done with it.
fn words_since(request: &Request<'_>, calls: &[&str]) -> Vec<Vec<String>> {
    let settles =
        |call: &Call| calls.contains(&&*call.name) || (call.name == "select_order" && !is_ok(call));
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let recent = request.messages.iter().rev().take_while(|it| !it.calls.iter().any(settles));
    recent.filter(|message| message.role == Role::User).map(|it| words(&it.text)).collect()
}
