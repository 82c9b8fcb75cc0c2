//! A response in the Chat Completions format. A body is read like a stream of one chunk.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json};
use serde_json_borrow::Value as Borrowed;

use super::State;
use super::calls::{self, Fragment};
use super::json::Json;
use crate::history::Usage;
use crate::models::wire::draft::add_part;
use crate::models::wire::json::parse;
use crate::models::wire::value::{Fields, into_items};
use crate::models::wire::{Decoder, Draft, classify, failure, markup};
use crate::models::{ModelError, ModelErrorKind};

/// What is not named here is passed over unread, such as `logprobs`, whose tokens can be half a
/// character.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "Borrowed<'a>: Deserialize<'de>"))]
struct Chunk<'a> {
    model: Borrowed<'a>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Borrowed<'a>,
    error: Borrowed<'a>,
    /// An error without its envelope.
    #[serde(alias = "detail")]
    message: Borrowed<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "Borrowed<'a>: Deserialize<'de>"))]
struct Choice<'a> {
    index: Borrowed<'a>,
    delta: Borrowed<'a>,
    message: Borrowed<'a>,
    finish_reason: Borrowed<'a>,
    error: Borrowed<'a>,
}

/// The fields of a message: first what the conversation reads, then what only goes back.
const MESSAGE: [&str; 8] = [
    "content",
    "refusal",
    "tool_calls",
    "function_call",
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "extra_content",
];

#[derive(Default)]
pub(crate) struct Reader {
    text: markup::Text,
    calls: Vec<Fragment>,
    echo: Option<State>,
    streamed: bool,
    has_choice: bool,
    /// What the finish reason meant, once there has been one.
    outcome: Option<Result<(), ModelError>>,
}

impl Decoder for Reader {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        if data == "[DONE]" {
            draft.ended = true;
            return Ok(());
        }
        self.chunk(data, draft).map(drop)
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        draft.ended = true;
        match self.chunk(body, draft)? {
            true => Ok(()),
            false => Err(failure::malformed("it has no `choices`")),
        }
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        // Either sign of the end will do, since some servers leave out one of them.
        match self.outcome.take() {
            Some(outcome) => outcome?,
            None if draft.ended && draft.skipped.is_empty() => {}
            None => return Err(draft.cut()),
        }
        // No model has answered, not even with nothing.
        if !self.has_choice {
            return Err(ModelError::new(ModelErrorKind::Server, "the response held no reply"));
        }
        if self.streamed {
            calls::settle(&mut self.calls);
        }
        if self.calls.iter().any(|fragment| fragment.extra_content.is_some()) {
            let extra = |call: &mut Fragment| call.extra_content.take().map_or(Value::Null, |e| *e);
            self.echo.get_or_insert_default().calls = self.calls.iter_mut().map(extra).collect();
        }
        if let Some(echo) = &self.echo {
            add_reasoning(echo, draft);
            serde_json::to_string(echo).into_iter().for_each(|data| draft.set_state(data));
        }
        draft.reply.calls = self.calls.drain(..).map(|fragment| fragment.call).collect();
        std::mem::take(&mut self.text).finish(draft);
        Ok(())
    }
}

impl Reader {
    /// Says whether the chunk had choices, even an empty list of them.
    fn chunk(&mut self, json: &str, draft: &mut Draft<'_>) -> Result<bool, ModelError> {
        let Chunk { model, choices, usage, error, message } = &parse(json)?;
        draft.set_model(model.as_str().unwrap_or_default());
        // Usage is cumulative, and some servers pad every other chunk with zeros.
        if !usage.is_null()
            && let Some(usage) = Some(read_usage(Json(usage))?).filter(|usage| !usage.is_zero())
        {
            draft.reply.usage = usage;
        }
        if !error.is_null() || choices.is_none() && !message.is_null() {
            return Err(classify::reported(&parse(json)?));
        }
        let Some(choices) = choices else {
            return if usage.is_null() {
                draft.unknown_event(json).map(|()| false)
            } else {
                Ok(false)
            };
        };
        for choice in choices.iter().filter(|it| choices.len() == 1 || Json(&it.index).count() == 0)
        {
            self.choice(choice, draft)?;
        }
        Ok(true)
    }

    fn choice(&mut self, choice: &Choice<'_>, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let Choice { delta, message, finish_reason, error, .. } = choice;
        let [delta, message, reason, error] = [delta, message, finish_reason, error].map(Json);
        if !error.is_null() {
            return Err(classify::reported(&error.to_value()));
        }
        self.has_choice = true;
        let is_delta = !delta.is_null() && !draft.ended;
        self.streamed |= is_delta;
        // After deltas, a whole message only repeats them.
        if is_delta || !self.streamed {
            self.message(if is_delta || message.is_null() { delta } else { message }, draft)?;
        }
        let reason = reason.text();
        if !reason.is_empty() && !matches!(self.outcome, Some(Err(_))) {
            let outcome = self.outcome.insert(failure::ending(&reason));
            if outcome.as_ref().is_err_and(|error| error.kind() == ModelErrorKind::Refusal) {
                draft.refusal.get_or_insert(reason.into());
            }
        }
        Ok(())
    }

    fn message(&mut self, message: Json<'_>, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let [content, refusal, listed, legacy, echoed @ ..] = &message.fields(&MESSAGE)?;
        for (name, value) in MESSAGE[MESSAGE.len() - echoed.len()..].iter().zip(echoed) {
            if !value.is_null() {
                let value = value.to_value();
                show_reasoning(name, &value, draft);
                self.keep_for_echo(name, value, draft)?;
            }
        }
        if !content.is_null() {
            let parts = content.0.as_array().into_iter().flatten();
            for part in parts.filter(|part| part.get("type").as_str() == Some("thinking")) {
                draft.keep_json(&part.to_string())?;
                let part = Value::from(part);
                show_reasoning("thinking", &part["thinking"], draft);
                merge_thinking(&mut self.echo.get_or_insert_default().thinking, part)?;
            }
            let text = text_of(*content);
            draft.keep(text.len())?;
            self.text.push(&text, draft);
        }
        if !refusal.is_null() {
            draft.refuse(&refusal.text())?;
        }

        let listed = listed.items()?;
        if listed.len() == 0 && !legacy.is_null() {
            self.call(Fragment::of_function(*legacy)?, draft)?;
        }
        for call in listed {
            self.call(Fragment::of_call(call)?, draft)?;
        }

        Ok(())
    }

    fn call(&mut self, fragment: Fragment, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        draft.keep(fragment.size())?;
        if let Some(extra) = &fragment.extra_content {
            draft.keep_json(&extra.to_string())?;
        }
        if self.streamed {
            let index = calls::absorb(&mut self.calls, fragment)?;
            self.calls[index].show(index, draft);
            Ok(())
        } else if fragment.size() > 0 || fragment.extra_content.is_some() {
            add_part(&mut self.calls, fragment)
        } else {
            Ok(())
        }
    }

    fn keep_for_echo(
        &mut self,
        name: &str,
        value: Value,
        draft: &mut Draft<'_>,
    ) -> Result<(), ModelError> {
        match value.as_str() {
            Some(text) => draft.keep(text.len())?,
            None => draft.keep_json(&value.to_string())?,
        }
        let fields = &mut self.echo.get_or_insert_default().message;
        match (fields.entry(name).or_insert(Value::Null), value) {
            (Value::String(text), Value::String(more)) => text.push_str(&more),
            (Value::Array(details), more) => merge_details(details, into_items(more)),
            (field, value) => *field = value,
        }
        Ok(())
    }
}

fn read_usage(usage: Json<'_>) -> Result<Usage, ModelError> {
    let [input, output, total, of_input, of_output, hits, also_cached] = usage.fields(&[
        "prompt_tokens",
        "completion_tokens",
        "total_tokens",
        "prompt_tokens_details",
        "completion_tokens_details",
        // DeepSeek's and Moonshot's names for the tokens read from the cache.
        "prompt_cache_hit_tokens",
        "cached_tokens",
    ])?;
    let [cached, written] =
        of_input.fields(&["cached_tokens", "cache_write_tokens"]).unwrap_or_default();
    let [reasoning] = of_output.fields(&["reasoning_tokens"]).unwrap_or_default();
    let input_tokens = input.count();
    Ok(Usage {
        input_tokens,
        // Some servers count reasoning only in the total.
        output_tokens: output.count().max(total.count().saturating_sub(input_tokens)),
        cached_tokens: cached.count().max(hits.count()).max(also_cached.count()),
        cache_write_tokens: written.count(),
        reasoning_tokens: reasoning.count(),
        ..Usage::default()
    })
}

/// Content is a string, or from some servers a list of parts.
fn text_of(content: Json<'_>) -> Cow<'_, str> {
    let Some(parts) = content.0.as_array() else { return content.text() };
    let spoken = parts.iter().filter(|part| {
        matches!(part.get("type").as_str(), Some("text" | "output_text" | "") | None)
    });
    spoken.filter_map(|part| part.as_str().or(part.get("text").as_str())).collect()
}

/// A field of reasoning is text, or a list of pieces with text.
fn show_reasoning(field: &'static str, value: &Value, draft: &mut Draft<'_>) {
    draft.show_reasoning(field, 0, value.as_str().unwrap_or_default());
    for piece in value.as_array().into_iter().flatten() {
        let text = piece["text"].as_str().unwrap_or(piece.text("summary"));
        draft.show_reasoning(field, piece["index"].as_u64().unwrap_or_default(), text);
    }
}

/// Servers give the same reasoning under several names, so only the first is read.
fn add_reasoning(echo: &State, draft: &mut Draft<'_>) {
    let field = |name| echo.message.get(name).unwrap_or(&Value::Null);
    let mut whole =
        ["reasoning_content", "reasoning"].into_iter().filter_map(|n| field(n).as_str());
    if let Some(text) = whole.find(|text| !text.is_empty()) {
        return draft.add_reasoning(text);
    }
    for detail in field("reasoning_details").as_array().into_iter().flatten() {
        draft.add_reasoning(detail["text"].as_str().unwrap_or(detail.text("summary")));
    }
    for part in &echo.thinking {
        draft.add_reasoning(part["thinking"][0].text("text"));
    }
}

/// Mistral streams a `thinking` part in pieces, the last of which may have a signature.
fn merge_thinking(parts: &mut Vec<Value>, piece: Value) -> Result<(), ModelError> {
    if parts.last().is_none_or(|last| last.get("signature").is_some()) {
        add_part(
            parts,
            json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "" }] }),
        )?;
    }
    let Some(open) = parts.last_mut() else { return Ok(()) };
    open["thinking"][0].append("text", piece.text("thinking"));
    for inner in piece["thinking"].as_array().into_iter().flatten() {
        open["thinking"][0].append("text", inner.text("text"));
    }
    if !piece.text("signature").is_empty() {
        open["signature"] = piece["signature"].clone();
    }
    Ok(())
}

/// OpenRouter streams each block of reasoning in pieces, and wants it back whole.
fn merge_details(details: &mut Vec<Value>, pieces: Vec<Value>) {
    for piece in pieces {
        let continued = details.last_mut().filter(|open| {
            let same_block = open["type"] == piece["type"] && open["index"] == piece["index"];
            same_block && open.get("data").is_none() && open.text("signature").is_empty()
        });
        match (continued, piece) {
            (Some(open @ Value::Object(_)), Value::Object(fields)) => {
                for (name, value) in fields {
                    match (name.as_str(), value) {
                        ("text" | "summary", Value::String(more)) => open.append(&name, &more),
                        (_, Value::Null) => {}
                        (_, value) => open[&name] = value,
                    }
                }
            }
            (_, piece) => details.push(piece),
        }
    }
}
