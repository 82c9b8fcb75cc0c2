//! A reply in each API's format, whole or as a stream.

use serde_json::{Value, json};
use swarm_core::models::Reply;

use super::{Format, Raw, Received};

const THOUGHT: &str = "Check the stock first. ";

pub(super) fn reply(request: &Received, reply: &Reply, number: usize) -> Raw {
    let mut reply = reply.clone();
    for (position, call) in reply.calls.iter_mut().enumerate().filter(|(_, c)| c.id.is_empty()) {
        call.id = format!("call_{number}_{position}");
    }
    let signature = request.thinks().then(|| request.signature(request.messages().len()));
    let (whole, events) = match request.format {
        Format::Chat | Format::Other => chat(&reply, signature, request.is_claude()),
        Format::Responses => responses(&reply, signature, number),
        Format::Anthropic => anthropic(&reply, signature),
        Format::Gemini => gemini(&reply, signature),
        Format::Ollama => ollama(&reply, signature),
    };
    let framed = events.iter().map(|event| match (request.format, event["type"].as_str()) {
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (Format::Ollama, _) => format!("{event}\n"),
        (Format::Gemini, _) => format!("data: {event}\r\n\r\n"),
        _ => format!("data: {event}\n\n"),
    });
    let done = (request.format == Format::Chat).then(|| "data: [DONE]\n\n".to_owned());
    let raw =
        if request.streams() { Raw::stream(framed.chain(done)) } else { Raw::json(200, &whole) };
    raw.header("x-request-id", &format!("req_{number}"))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// Three of the formats can only carry an object.
fn object(arguments: &str) -> Value {
    serde_json::from_str(arguments).ok().filter(Value::is_object).unwrap_or(json!({}))
}

fn with(mut value: Value, fields: Value) -> Value {
    value.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

fn chat(reply: &Reply, mut signature: Option<String>, claude: bool) -> (Value, Vec<Value>) {
    let content = (!reply.text.is_empty()).then_some(&reply.text);
    let mut message = json!({ "role": "assistant", "content": content });
    let mut deltas = vec![json!({ "role": "assistant" })];
    if let Some(signature) = signature.take_if(|_| claude) {
        let details =
            json!([{ "type": "reasoning.text", "text": THOUGHT, "signature": signature }]);
        deltas.push(json!({ "reasoning_details": details }));
        message["reasoning_details"] = details;
    }
    if let Some(signature) = &signature {
        message["reasoning_content"] = format!("{THOUGHT}{signature}").into();
        deltas.extend([THOUGHT, signature].map(|piece| json!({ "reasoning_content": piece })));
    }
    deltas.extend(words(&reply.text).map(|word| json!({ "content": word })));
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let function = json!({ "name": call.name, "arguments": "" });
        let mut wire = json!({ "id": call.id, "type": "function", "function": function });
        if index == 0 && signature.is_some() {
            wire["extra_content"] = json!({ "google": { "thought_signature": signature } });
        }
        deltas.push(json!({ "tool_calls": [with(wire.clone(), json!({ "index": index }))] }));
        deltas.extend(halves(&call.arguments).map(
            |half| json!({ "tool_calls": [{ "index": index, "function": { "arguments": half } }] }),
        ));
        wire["function"]["arguments"] = call.arguments.as_str().into();
        calls.push(wire);
    }
    let reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let usage = json!({
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.total_tokens(),
        "prompt_tokens_details": { "cached_tokens": reply.usage.cached_tokens, "cache_write_tokens": reply.usage.cache_write_tokens },
        "completion_tokens_details": { "reasoning_tokens": reply.usage.reasoning_tokens },
    });
    let envelope = |object: &str, choices: Value, usage: &Value| json!({ "id": "chatcmpl-1", "object": object, "created": 1, "model": "mock", "choices": choices, "usage": usage });
    let chunk = |delta: Value, reason: Option<&str>| {
        let choices = json!([{ "index": 0, "delta": delta, "finish_reason": reason }]);
        envelope("chat.completion.chunk", choices, &Value::Null)
    };
    let ending =
        [chunk(json!({}), Some(reason)), envelope("chat.completion.chunk", json!([]), &usage)];
    let events = deltas.into_iter().map(|delta| chunk(delta, None)).chain(ending).collect();
    let choices = json!([{ "index": 0, "message": message, "finish_reason": reason }]);
    (envelope("chat.completion", choices, &usage), events)
}

fn responses(reply: &Reply, signature: Option<String>, number: usize) -> (Value, Vec<Value>) {
    let phase = if reply.calls.is_empty() { "final_answer" } else { "commentary" };
    let phase = signature.is_some().then_some(phase);
    let mut items = Vec::from_iter(signature.map(|signature| {
        json!({ "type": "reasoning", "id": format!("rs_{number}"), "summary": [{ "type": "summary_text", "text": THOUGHT }], "encrypted_content": signature })
    }));
    let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
    if !reply.text.is_empty() {
        items.push(json!({
            "type": "message",
            "id": format!("msg_{number}"),
            "role": "assistant",
            "status": "completed",
            "phase": phase,
            "content": [part(&reply.text)],
        }));
    }
    items.extend(reply.calls.iter().enumerate().map(|(position, call)| {
        json!({
            "type": "function_call",
            "id": format!("fc_{number}_{position}"),
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        })
    }));
    let begun = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": "mock", "status": "in_progress",
        "output": [], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let usage = json!({
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.total_tokens(),
        "input_tokens_details": { "cached_tokens": reply.usage.cached_tokens, "cache_write_tokens": reply.usage.cache_write_tokens },
        "output_tokens_details": { "reasoning_tokens": reply.usage.reasoning_tokens },
    });
    let whole =
        with(begun.clone(), json!({ "status": "completed", "output": items, "usage": usage }));

    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    for (index, item) in items.iter().enumerate() {
        let event =
            |kind: &str, fields| with(json!({ "type": kind, "output_index": index }), fields);
        let empty = match item["type"].as_str() {
            Some("message") => json!({ "content": [] }),
            Some("reasoning") => json!({ "encrypted_content": "partial" }),
            _ => json!({ "arguments": "" }),
        };
        events.push(event(
            "response.output_item.added",
            json!({ "item": with(item.clone(), empty) }),
        ));
        let within = |fields| with(json!({ "item_id": item["id"], "content_index": 0 }), fields);
        if item["type"] == "message" {
            events.push(event("response.content_part.added", within(json!({ "part": part("") }))));
            events.extend(words(&reply.text).map(|word| {
                event(
                    "response.output_text.delta",
                    within(json!({ "delta": word, "logprobs": [] })),
                )
            }));
        }
        let pieces = [
            ("response.function_call_arguments.delta", &item["arguments"]),
            ("response.reasoning_summary_text.delta", &item["summary"][0]["text"]),
        ];
        for (kind, text) in pieces {
            let halves = text.as_str().into_iter().flat_map(halves);
            events.extend(halves.map(|half| event(kind, within(json!({ "delta": half })))));
        }
        events.push(event("response.output_item.done", json!({ "item": item })));
    }
    events.push(json!({ "type": "response.completed", "response": whole }));
    events.iter_mut().enumerate().for_each(|(n, event)| event["sequence_number"] = n.into());
    (whole, events)
}

fn anthropic(reply: &Reply, signature: Option<String>) -> (Value, Vec<Value>) {
    // Each block as it starts, its deltas, and the whole of it.
    let mut blocks: Vec<(Value, Vec<Value>, Value)> = Vec::new();
    if let Some(signature) = signature {
        let deltas = vec![
            json!({ "type": "thinking_delta", "thinking": THOUGHT }),
            json!({ "type": "signature_delta", "signature": signature }),
        ];
        let start = json!({ "type": "thinking", "thinking": "", "signature": "" });
        blocks.push((start, deltas, json!({ "thinking": THOUGHT, "signature": signature })));
    }
    if !reply.text.is_empty() {
        let deltas = words(&reply.text).map(|word| json!({ "type": "text_delta", "text": word }));
        blocks.push((
            json!({ "type": "text", "text": "" }),
            deltas.collect(),
            json!({ "text": reply.text }),
        ));
    }
    for call in &reply.calls {
        let start = json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} });
        let json = if call.arguments == "{}" { "" } else { &call.arguments };
        let deltas =
            halves(json).map(|half| json!({ "type": "input_json_delta", "partial_json": half }));
        blocks.push((start, deltas.into(), json!({ "input": object(&call.arguments) })));
    }
    let tokens = reply.usage;
    let input = json!({
        "input_tokens": tokens.input_tokens - tokens.cached_tokens - tokens.cache_write_tokens,
        "cache_read_input_tokens": tokens.cached_tokens,
        "cache_creation_input_tokens": tokens.cache_write_tokens,
        "output_tokens": 0,
    });
    let details = json!({ "thinking_tokens": tokens.reasoning_tokens });
    let output = json!({ "output_tokens": tokens.output_tokens, "output_tokens_details": details });
    let stop =
        json!({ "stop_reason": if reply.calls.is_empty() { "end_turn" } else { "tool_use" } });
    let begun = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": input });

    let mut events =
        vec![json!({ "type": "message_start", "message": begun }), json!({ "type": "ping" })];
    let mut content = Vec::new();
    for (index, (start, deltas, end)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas
                .iter()
                .map(|d| json!({ "type": "content_block_delta", "index": index, "delta": d })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
        content.push(with(start, end));
    }
    events.push(json!({ "type": "message_delta", "delta": stop, "usage": output }));
    events.push(json!({ "type": "message_stop" }));
    (with(with(begun, stop), json!({ "content": content, "usage": with(input, output) })), events)
}

fn ollama(reply: &Reply, signature: Option<String>) -> (Value, Vec<Value>) {
    let line = |fields: Value| {
        let message = with(json!({ "role": "assistant", "content": "" }), fields);
        json!({ "model": "mock", "message": message, "done": false })
    };
    let thinking = signature.map(|signature| format!("{THOUGHT}{signature}"));
    let calls = reply.calls.iter().map(|call| {
        json!({ "id": call.id, "function": { "name": call.name, "arguments": object(&call.arguments) } })
    });
    let calls: Value = calls.collect();
    let end = json!({
        "done": true,
        "done_reason": "stop",
        "prompt_eval_count": reply.usage.input_tokens,
        "eval_count": reply.usage.output_tokens,
    });
    let mut lines = vec![line(json!({ "thinking": thinking }))];
    lines.extend(words(&reply.text).map(|word| line(json!({ "content": word }))));
    lines.extend([line(json!({ "tool_calls": calls })), with(line(json!({})), end.clone())]);
    let whole = line(json!({ "content": reply.text, "thinking": thinking, "tool_calls": calls }));
    (with(whole, end), lines)
}

fn gemini(reply: &Reply, signature: Option<String>) -> (Value, Vec<Value>) {
    let thought = signature.as_ref().map(|_| json!({ "text": THOUGHT, "thought": true }));
    let mut parts = Vec::from_iter(thought);
    parts.extend(words(&reply.text).map(|word| json!({ "text": word })));
    let signed = parts.len();
    parts.extend(reply.calls.iter().map(|call| {
        json!({ "functionCall": { "id": call.id, "name": call.name, "args": object(&call.arguments) } })
    }));
    if reply.calls.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    if let Some(signature) = signature {
        parts[signed]["thoughtSignature"] = signature.into();
    }
    let usage = json!({
        "promptTokenCount": reply.usage.input_tokens,
        "cachedContentTokenCount": reply.usage.cached_tokens,
        "candidatesTokenCount": reply.usage.output_tokens - reply.usage.reasoning_tokens,
        "thoughtsTokenCount": reply.usage.reasoning_tokens,
    });
    let response = |parts: &[Value], last: bool| {
        let mut candidate = json!({ "content": { "role": "model", "parts": parts }, "index": 0 });
        if last {
            candidate["finishReason"] = "STOP".into();
        }
        json!({ "candidates": [candidate], "usageMetadata": usage, "modelVersion": "mock" })
    };
    let events = parts.chunks(1).enumerate().map(|(n, part)| response(part, n + 1 == parts.len()));
    (response(&parts, true), events.collect())
}
