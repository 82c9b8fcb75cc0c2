//! Anthropic's Messages format.

use serde_json::{Value, json};

use super::body::{Body, WriteJson, continued, joined};
use super::breakpoints::{distant_reply, write_instructions};
use super::draft::{add_part, bound_origin};
use super::files::{Admitted, Parts};
use super::json::parse;
use super::layout::{Layout, Marks, Piece};
use super::options::Options;
use super::strict::{Vendor, strict};
use super::value::{Fields, count, into_items, into_text};
use super::{Attempt, Cached, Decoder, Draft, Workaround, classify, failure, legal, schema};
use crate::history::{File, Usage};
use crate::models::view::is_blank;
use crate::models::{Entry, ModelError, Settings, Step, ToolCall, ToolSpec};

/// How many strict tools, optional parameters and unions one request may have.
const STRICT_BUDGET: [u8; 3] = [20, 24, 16];

/// The API requires a cap, and thinking counts against it, so the default is all that the model
/// can write. Before 4.5 the cap had to fit in the context window beside the input.
fn output_cap(model: &str, settings: &Settings) -> u32 {
    settings.max_output_tokens.unwrap_or_else(|| match super::version::of(model, "claude") {
        Some((4, 5)) => 64_000,
        Some((4, 6..) | (5.., _)) => 128_000,
        None if model.starts_with("claude-") => 64_000,
        _ => 16_000,
    })
}

/// The API's own SDK streams any reply that could take over ten minutes.
pub(super) fn must_stream(model: &str, settings: &Settings) -> bool {
    output_cap(model, settings) > 21_333
}

/// The current version has no sampling settings.
pub(super) fn version(settings: &Settings) -> &'static str {
    let samples = settings.temperature.or(settings.top_p).is_some()
        || settings.body_fields.iter().any(|(name, _)| name == "top_k");
    if samples { "2023-06-01" } else { "2026-10-21" }
}

pub(super) fn encode(attempt: &Attempt<'_>, draft: &mut Draft<'_>) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let plain = attempt.uses(Workaround::NoReasoning);
    let (settings, caches) = (request.settings, attempt.asks_for_caching());
    let breakpoint = attempt.anthropic_breakpoint();
    let mut head = Vec::new();
    head.raw(r#"{"model":"#).json(&target.model);
    if !is_blank(&request.instructions) {
        write_instructions(head.raw(r#","system":"#), request, "text", breakpoint.as_deref());
    }
    let mut body = Body::new(&head, request.messages.len());
    let mut budget = if attempt.strict(true) { STRICT_BUDGET } else { [0; 3] };
    let tools = request.tools.iter().map(|spec| {
        let cost = target.cached(spec, Cached::StrictCost, [false; 2], || strict_cost(spec));
        let strict = budget.iter().zip(cost).all(|(left, cost)| left >= cost);
        if strict {
            budget.iter_mut().zip(cost).for_each(|(left, cost)| *left -= cost);
        }
        target.cached(spec, Cached::Tool, [strict, false], || tool(spec, strict))
    });
    body.list(r#","tools":["#, tools, "]");
    body.push(r#","messages":["#);
    let entries = request.entries();
    let (distant_reply, mut previous_end) = (distant_reply(&entries), None);
    for (position, entry) in entries.into_iter().enumerate() {
        if distant_reply == Some(position) {
            // Every reply follows a user's message, whose last block closes here.
            previous_end = Some(body.size() - "}]}".len());
        }
        match entry {
            Entry::User(inputs) => {
                body.item(r#"{"role":"user","content":"#);
                body.list("[", inputs.iter().map(|i| attempt.parts(i, PARTS)), "]}");
            }
            Entry::Assistant(step) => {
                // Thinking is valid only after the very system text, tools and messages that it
                // first followed, so it goes back only while those bytes are the same.
                let state = (!plain && step.message.provider_state.is_some())
                    .then(|| step.state(&bound_origin(&target.origin, body.fingerprint())))
                    .flatten();
                let files = attempt.admitted(step.message);
                let flags = [state.is_some(), files.is_withheld];
                let encode = || messages(&step, state, files);
                body.push(target.cached(step.message, Cached::Step, flags, encode));
            }
        }
    }
    draft.prefix = Some(body.fingerprint());

    let mut options = Options::default();
    options.set(&["max_tokens"], Some(output_cap(&target.model, settings)));
    options.set(&["cache_control", "type"], caches.then_some("ephemeral"));
    options.set(&["temperature"], settings.temperature);
    options.set(&["top_p"], settings.top_p);
    if let Some(parallel) = attempt.parallel_tool_calls() {
        options.set(&["tool_choice", "type"], Some("auto"));
        options.set(&["tool_choice", "disable_parallel_tool_use"], Some(!parallel));
    }
    options.set(&["output_config", "effort"], settings.reasoning_effort.as_deref());
    options.set(&["stream"], attempt.streams().then_some(true));
    let mut bytes = body.finish(options, settings)?;
    // This breakpoint moves, and thinking is not bound to it, so it stays out of the fingerprint.
    if let (Some(at), Some(breakpoint)) = (previous_end, breakpoint) {
        bytes.splice(at..at, breakpoint.bytes());
    }
    Ok(bytes)
}

/// What making this tool strict takes from [`STRICT_BUDGET`].
fn strict_cost(spec: &ToolSpec) -> Vec<u8> {
    let cost = strict(spec.parameters(), Vendor::Anthropic)
        .map_or([usize::MAX; 3], |(_, counts)| [1, counts.optional, counts.unions]);
    cost.map(|amount| u8::try_from(amount).unwrap_or(u8::MAX)).into()
}

fn tool(spec: &ToolSpec, wants_strict: bool) -> Vec<u8> {
    let mut tool = json!({ "name": spec.name(), "description": spec.description() });
    match wants_strict.then(|| strict(spec.parameters(), Vendor::Anthropic)).flatten() {
        Some((schema, _)) => (tool["input_schema"], tool["strict"]) = (schema, true.into()),
        None => tool["input_schema"] = schema::anthropic(spec.parameters()),
    }
    joined([tool])
}

const PARTS: Parts = Parts { text: text_part, file: file_part };

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn file_part(file: &File) -> Value {
    let source = match file.base64() {
        Some(data) => json!({ "type": "base64", "media_type": file.media_type, "data": data }),
        None => json!({ "type": "url", "url": file.url }),
    };
    json!({ "type": if file.is_image() { "image" } else { "document" }, "source": source })
}

fn messages(step: &Step<'_>, state: Option<&str>, files: Admitted) -> Vec<u8> {
    let blocks = Layout::pieces(step, state).into_iter().filter_map(|piece| match piece {
        Piece::Opaque(thinking) => Some(thinking),
        Piece::Text(text, _) => (!is_blank(text)).then(|| text_part(text)),
        Piece::Call(call, _) => Some(json!({
            "type": "tool_use",
            "id": legal::id(call),
            "name": legal::name(call),
            "input": legal::arguments(call),
        })),
    });
    let results = step.calls().iter().map(|call| {
        json!({
            "type": "tool_result",
            "tool_use_id": legal::id(call),
            "content": files.result(call, PARTS),
            "is_error": call.status.is_error(),
        })
    });
    let said = json!({ "role": "assistant", "content": blocks.collect::<Value>() });
    let results = (results.len() > 0)
        .then(|| json!({ "role": "user", "content": results.collect::<Value>() }));
    continued([said].into_iter().chain(results))
}

#[derive(Default)]
pub(super) struct Reader {
    /// Each with its index in the stream.
    blocks: Vec<(Option<u64>, Value)>,
    /// The indices in the stream of the blocks that are calls.
    calls: Vec<Option<u64>>,
    /// The object that holds `stop_reason` and `stop_details`.
    stop: Value,
    usage: Value,
}

impl Reader {
    fn message(&mut self, mut message: Value, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        draft.set_model(message.text("model"));
        self.update_usage(message.remove("usage"), draft);
        for block in into_items(message.remove("content")) {
            add_part(&mut self.blocks, (None, block))?;
        }
        self.set_stop(message, draft);
        Ok(())
    }

    fn set_stop(&mut self, stop: Value, draft: &mut Draft<'_>) {
        if stop["stop_reason"] == "refusal" {
            let explanation = stop["stop_details"]["explanation"].as_str();
            draft.refusal = Some(explanation.unwrap_or("it gave no reason").to_owned());
        }
        self.stop = stop;
    }

    /// Later counts replace earlier ones, field by field.
    fn update_usage(&mut self, mut newer: Value, draft: &mut Draft<'_>) {
        let mut latest = |name| {
            if !newer[name].is_null() {
                self.usage[name] = newer.remove(name);
            }
            self.usage[name].clone()
        };
        let fresh = count(&latest("input_tokens"));
        let cached_tokens = count(&latest("cache_read_input_tokens"));
        let cache_write_tokens = count(&latest("cache_creation_input_tokens"));
        draft.reply.usage = Usage {
            input_tokens: fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens),
            output_tokens: count(&latest("output_tokens")),
            cached_tokens,
            cache_write_tokens,
            reasoning_tokens: count(&latest("output_tokens_details")["thinking_tokens"]),
            ..Usage::default()
        };
    }

    fn delta(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let index = event["index"].as_u64();
        let open = self.blocks.iter_mut().rfind(|(known, _)| *known == index);
        let (_, block) = open.ok_or_else(|| failure::malformed("a delta has no block"))?;
        let delta = &event["delta"];
        let mut was_read = false;
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(more) = delta[field].as_str() else { continue };
            draft.keep(more.len())?;
            block.append(field, more);
            match field {
                "text" => draft.show(more),
                "thinking" => draft.show_reasoning(field, index.unwrap_or_default(), more),
                "partial_json" => {
                    if let Some(call) = self.calls.iter().rposition(|known| *known == index) {
                        draft.show_arguments(call, more);
                    }
                }
                _ => {}
            }
            was_read = true;
        }
        if !was_read && matches!(delta.text("type"), "text_delta" | "input_json_delta" | "") {
            return Err(failure::damaged(&event.to_string()));
        }
        Ok(())
    }
}

impl Decoder for Reader {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        if data == "[DONE]" {
            return Ok(());
        }
        let mut event: Value = parse(data)?;
        match event.text("type") {
            // A gateway has made the request again, and what follows would repeat the text.
            "message_start" if !self.blocks.is_empty() => {
                return Err(failure::damaged("a second `message_start`"));
            }
            "message_start" => {
                draft.keep_json(data)?;
                self.message(event.remove("message"), draft)?;
            }
            "content_block_start" => {
                draft.keep_json(data)?;
                let block = event.remove("content_block");
                let index = event["index"].as_u64();
                draft.show_reasoning("thinking", index.unwrap_or_default(), block.text("thinking"));
                draft.show(block.text("text"));
                if block["type"] == "tool_use" {
                    draft.show_call(self.calls.len(), block.text("id"), block.text("name"));
                    self.calls.push(index);
                }
                add_part(&mut self.blocks, (index, block))?;
            }
            "content_block_delta" => self.delta(&event, draft)?,
            "message_delta" => {
                self.update_usage(event.remove("usage"), draft);
                if event["delta"]["stop_reason"].is_string() {
                    self.set_stop(event.remove("delta"), draft);
                }
            }
            "message_stop" => draft.ended = true,
            _ if !event["error"].is_null() => return Err(classify::reported(&event)),
            "content_block_stop" | "ping" => {}
            _ => draft.unknown_event(data)?,
        }
        Ok(())
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let message: Value = parse(body)?;
        if !message["error"].is_null() {
            return Err(classify::reported(&message));
        }
        if !message["content"].is_array() {
            return Err(failure::malformed("it has no `content`"));
        }
        draft.ended = true;
        self.message(message, draft)
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        match self.stop["stop_reason"].as_str().unwrap_or("null") {
            _ if !draft.ended => return Err(draft.cut()),
            "pause_turn" => return Err(failure::cut()),
            reason => failure::ending(reason)?,
        }
        let mut layout = Layout::default();
        for (_, mut block) in self.blocks.drain(..) {
            match block.text("type") {
                "text" => layout.text(draft, block.text("text"), Marks::new()),
                "thinking" | "redacted_thinking" => {
                    draft.add_reasoning(block.text("thinking"));
                    layout.opaque(block);
                }
                "tool_use" => {
                    let [id, name, input, streamed] = ["id", "name", "input", "partial_json"]
                        .map(|field| into_text(block.remove(field)));
                    let arguments = if streamed.is_empty() { input } else { streamed };
                    layout.call(draft, ToolCall { id, name, arguments }, Marks::new());
                }
                _ => {}
            }
        }
        layout.save(draft);
        Ok(())
    }
}
