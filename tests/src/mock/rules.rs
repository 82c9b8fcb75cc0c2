//! The histories that the hosted APIs answer with a 400. Where servers differ, the strictest wins.

use std::collections::HashSet;

use serde_json::Value;

use super::received::{items, list, text};
use super::{Format, Item, Received, file_rules, schema_rules};

pub(super) type Verdict = Result<(), String>;

pub(super) fn require(holds: bool, otherwise: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) fn is_word(word: &str, longest: usize) -> bool {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=longest).contains(&word.len()) && word.bytes().all(legal)
}

/// Gemini's rule for the first character of a name.
pub(super) fn starts_well(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

pub(super) fn check(request: &Received) -> Verdict {
    if request.format == Format::Other {
        return Ok(());
    }
    require(request.body.is_object(), "the body is not a JSON object")?;
    require(!request.model().is_empty(), "no model is named")?;
    schema_rules::check(request)?;
    file_rules::check(request)?;
    pairing(request)?;
    match request.format {
        Format::Chat => chat(request),
        Format::Responses => responses(request),
        Format::Anthropic => anthropic(request),
        Format::Ollama => ollama(request),
        _ => gemini(request),
    }
}

fn pairing(request: &Received) -> Verdict {
    let history = request.items();
    let (first, last) = (history.first(), history.last());
    require(
        matches!(first, Some(Item::User(_) | Item::Image(_) | Item::Pdf(_))),
        "the user must come first",
    )?;
    require(!matches!(last, Some(Item::Assistant(_))), "the last message is the assistant's")?;
    let (mut seen, mut open, mut answering) = (HashSet::new(), Vec::new(), false);
    for item in &history {
        match item {
            Item::Call { id, name, arguments } => {
                require(!answering || open.is_empty(), format!("no result for {open:?}"))?;
                require(is_word(id, 40), format!("illegal call id {id:?}"))?;
                require(seen.insert(id), format!("repeated call id {id:?}"))?;
                require(is_word(name, 64), format!("illegal name {name:?} in a call"))?;
                require(arguments.is_object(), format!("the arguments of {id} are no object"))?;
                open.push(id);
            }
            Item::Result { id, .. } => {
                require(open.first() == Some(&id), format!("the result {id:?} has no call"))?;
                open.remove(0);
            }
            Item::Assistant(_) if !answering => {}
            _ => require(open.is_empty(), format!("no result for {open:?}"))?,
        }
        require(!matches!(item, Item::User(words) if words.trim().is_empty()), "blank user text")?;
        answering = matches!(item, Item::Result { .. });
    }
    require(open.is_empty(), format!("no result for {open:?}"))
}

fn chat(request: &Received) -> Verdict {
    let usage_alone = request.body.get("stream_options").is_some() && !request.streams();
    require(!usage_alone, "`stream_options` needs `stream`")?;
    let picky = ["mistral", "picky"].iter().any(|habit| request.model().contains(habit));
    let (mut previous, signature) = ("", request.signature(0));
    for (before, message) in request.messages().iter().enumerate() {
        let (role, calls) = (text(&message["role"]), list(&message["tool_calls"]));
        let may_follow: &[&str] = match role {
            "system" => &[""],
            "user" if picky => &["", "system", "assistant"],
            "user" => &["", "system", "assistant", "tool"],
            "assistant" => &["user", "tool"],
            "tool" => &["assistant", "tool"],
            _ => &[],
        };
        require(may_follow.contains(&previous), format!("role {role:?} after role {previous:?}"))?;
        require(!items(message).is_empty() || role == "system", "an empty message")?;
        previous = role;

        for detail in list(&message["reasoning_details"]).iter().filter(|_| request.is_claude()) {
            let bound = detail["signature"] == request.signature(before);
            require(bound, "a signature is bound to a different conversation")?;
        }
        let reasoning = message.get("reasoning_content");
        let is_own = reasoning.is_some_and(|reasoning| text(reasoning).ends_with(&signature));
        require(is_own || reasoning.is_none_or(|r| r == ""), "another model's reasoning")?;
        let deepseek = request.model().contains("deepseek") && !calls.is_empty();
        require(!deepseek || reasoning.is_some(), "calls without their reasoning")?;
        for (position, call) in calls.iter().enumerate() {
            let signed = &call["extra_content"]["google"]["thought_signature"];
            let expected =
                if is_own && position == 0 { signature.as_str().into() } else { Value::Null };
            require(*signed == expected, "a call's `extra_content` is lost or misplaced")?;
            let id = text(&call["id"]);
            let short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(short || !request.model().contains("mistral"), "an id must be nine letters")?;
        }
    }
    Ok(())
}

fn responses(request: &Received) -> Verdict {
    require(request.body["store"] == false, "the conversation would be stored")?;
    require(
        request.body["max_output_tokens"].as_u64().is_none_or(|cap| cap >= 16),
        "cap under 16",
    )?;
    let input = request.messages();
    let mut reasoned = false;
    for (position, item) in input.iter().enumerate() {
        if item["type"] == "reasoning" {
            require(
                item["encrypted_content"] == request.signature(0),
                "invalid_encrypted_content",
            )?;
            let follows = input.get(position + 1).is_some_and(|next| next["id"].is_string());
            require(follows, "reasoning without its required following item")?;
            reasoned = true;
        } else if item["id"].is_string() {
            require(reasoned, "an item's id without its reasoning")?;
            require(item["type"] != "message" || item["phase"].is_string(), "a lost `phase`")?;
        } else {
            reasoned = false;
        }
    }
    Ok(())
}

fn anthropic(request: &Received) -> Verdict {
    require(request.text.matches(r#""cache_control":"#).count() <= 4, "over four breakpoints")?;
    let body = &request.body;
    let version = request.headers.get("anthropic-version").ok_or("no `anthropic-version`")?;
    let samples = ["temperature", "top_p", "top_k"].iter().any(|field| body.get(field).is_some());
    require(!samples || version == "2023-06-01", "this version has no sampling settings")?;
    let cap = body["max_tokens"].as_u64().ok_or("no `max_tokens`")?;
    require(cap <= 21_333 || request.streams(), "a reply this long must be streamed")?;
    for (position, message) in request.messages().iter().enumerate() {
        let blocks = list(&message["content"]);
        require(!items(message).is_empty(), "an empty message")?;
        require(blocks.last().is_none_or(|b| b["type"] != "thinking"), "thinking comes last")?;
        for block in blocks {
            let blank = block["type"] == "text" && text(&block["text"]).trim().is_empty();
            require(!blank, "a blank text block")?;
            let unbound =
                block["type"] == "thinking" && block["signature"] != request.signature(position);
            require(!unbound, "a signature is bound to a different conversation")?;
        }
    }
    results_come_together(request)
}

fn gemini(request: &Received) -> Verdict {
    const PLACEHOLDER: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";
    for content in request.messages() {
        let parts = list(&content["parts"]);
        require(!parts.is_empty(), "empty parts")?;
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        require(first_call.is_none_or(|c| c["thoughtSignature"].is_string()), "an unsigned call")?;
        for signature in parts.iter().filter_map(|part| part["thoughtSignature"].as_str()) {
            let valid = signature == PLACEHOLDER || signature == request.signature(0);
            require(valid, "a corrupted thought signature")?;
        }
        for part in parts {
            let mut names = ["functionCall", "functionResponse"].iter().filter_map(|f| part.get(f));
            require(names.all(|named| starts_well(text(&named["name"]))), "a name starts badly")?;
        }
    }
    results_come_together(request)
}

fn ollama(request: &Received) -> Verdict {
    let body = &request.body;
    require(body["stream"].is_boolean(), "`stream` is implied")?;
    require(body["truncate"] == false && body["shift"] == false, "messages would be dropped")?;
    for message in request.messages() {
        require(message["content"].is_string(), "content that is no string")?;
        require(
            message["role"] != "tool" || message["tool_name"].is_string(),
            "a nameless result",
        )?;
        let mut calls = list(&message["tool_calls"]).iter();
        require(calls.all(|call| call["function"]["arguments"].is_object()), "arguments as text")?;
        let thinking = message.get("thinking");
        let is_own = thinking.is_none_or(|it| text(it).ends_with(&request.signature(0)));
        require(is_own, "another model's reasoning")?;
    }
    Ok(())
}

fn results_come_together(request: &Received) -> Verdict {
    let mut calls = 0;
    for message in request.messages().iter().map(items) {
        let results = message.iter().filter(|item| matches!(item, Item::Result { .. })).count();
        require(results == calls, "results must all be in the message after their calls")?;
        calls = message.iter().filter(|item| matches!(item, Item::Call { .. })).count();
    }
    Ok(())
}
