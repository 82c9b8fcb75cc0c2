//! A few rules in place of a model, so that the page works with no key. They look for words.

use swarm_core::history::{Call, CallStatus, Message, Role};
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
            let finding = lines.rfind(|line| line.starts_with(FINDING)).unwrap_or_default();
            Reply::text(format!("I found your parcel. {finding}"))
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
    if let Some(call) = just_called(request) {
        match (call.name.as_str(), call.status) {
            ("select_order", CallStatus::Ok) => {}
            ("cancel_order", CallStatus::Ok) => return Reply::text("That order is now cancelled."),
            (_, CallStatus::Ok) => return Reply::text(&call.result),
            (_, CallStatus::Rejected) => return Reply::text("All right, the order stands."),
            _ => {
                let cause = call.result.rsplit("Error: ").next().unwrap_or_default();
                return Reply::text(format!("Sorry. {cause}"));
            }
        }
    }
    let words = words_since(request, &["select_order"]).concat();
    if let Some(id) = words.iter().find_map(|word| order_id(word)) {
        return Reply::call("select_order", json!({ "id": id }));
    }
    let selected = request.instructions.split_once("order: ").unwrap_or_default().1;
    match (wish, selected.split('.').next().and_then(order_id)) {
        (Some(Wish::Leave), _) => Reply::handoff("triage"),
        (_, None) => Reply::text("Which order is it? Its number looks like A-1."),
        (Some(Wish::Cancel), Some(id)) => Reply::call("cancel_order", json!({ "id": id })),
        (Some(Wish::Track), Some(_)) => Reply::call("delivery_report", json!({})),
        (_, Some(id)) => Reply::text(format!("Shall I track {id}, or cancel it?")),
    }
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
fn words_since(request: &Request<'_>, calls: &[&str]) -> Vec<Vec<String>> {
    let settles = |message: &Message| message.calls.iter().any(|call| calls.contains(&&*call.name));
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let recent = request.messages.iter().rev().take_while(|message| !settles(message));
    recent.filter(|message| message.role == Role::User).map(|it| words(&it.text)).collect()
}
