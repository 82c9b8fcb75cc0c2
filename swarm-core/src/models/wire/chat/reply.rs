//! A response in the Chat Completions format. A body is read like a stream of one chunk.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::{self, Fragment, Function, WireCall};
use super::{Echo, markup};
use crate::history::Usage;
use crate::models::ModelError;
use crate::models::wire::draft::{Fields, add_part, count, into_items, into_text, parse};
use crate::models::wire::{Decoder, Draft, failure};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<WireUsage>,
    error: Option<Box<Value>>,
    /// An error without its envelope.
    #[serde(borrow, alias = "detail")]
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u32>,
    delta: Option<Box<Content>>,
    message: Option<Box<Content>>,
    #[serde(borrow)]
    finish_reason: Option<Word<'a>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Content {
    content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<WireCall>>,
    function_call: Option<Function>,
    reasoning_content: Option<Box<Value>>,
    reasoning: Option<Box<Value>>,
    reasoning_details: Option<Box<Value>>,
    extra_content: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireUsage {
    prompt_tokens: Value,
    completion_tokens: Value,
    total_tokens: Value,
    prompt_tokens_details: Value,
    completion_tokens_details: Value,
}

impl From<WireUsage> for Usage {
    fn from(wire: WireUsage) -> Self {
        let input_tokens = count(&wire.prompt_tokens);
        // Some servers count reasoning only in the total.
        let beyond_input = count(&wire.total_tokens).saturating_sub(input_tokens);
        Self {
            input_tokens,
            output_tokens: count(&wire.completion_tokens).max(beyond_input),
            cached_tokens: count(&wire.prompt_tokens_details["cached_tokens"]),
            cache_write_tokens: count(&wire.prompt_tokens_details["cache_write_tokens"]),
            reasoning_tokens: count(&wire.completion_tokens_details["reasoning_tokens"]),
            ..Self::default()
        }
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    text: markup::Text,
    refusal: String,
    calls: Vec<Fragment>,
    echo: Option<Echo>,
    streamed: bool,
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
        if !self.refusal.is_empty() {
            return Err(failure::refusal(&self.refusal));
        }
        if self.streamed {
            calls::settle(&mut self.calls);
        }
        if self.calls.iter().any(|fragment| fragment.extra_content.is_some()) {
            let extra = |call: &mut Fragment| call.extra_content.take().map_or(Value::Null, |e| *e);
            self.echo.get_or_insert_default().calls = self.calls.iter_mut().map(extra).collect();
        }
        if let Some(data) = self.echo.as_ref().and_then(|echo| serde_json::to_string(echo).ok()) {
            draft.set_state(data);
        }
        draft.reply.calls = self.calls.drain(..).map(|fragment| fragment.call).collect();
        let parsed = self.echo.iter().flat_map(|echo| echo.message.values()).any(|v| v != "");
        draft.reply.text = std::mem::take(&mut self.text).into_answer(parsed);
        if draft.reply.calls.is_empty()
            && let Some(calls) = markup::calls(&draft.reply.text, draft.request)
        {
            draft.reply.text.clear();
            draft.reply.calls = calls;
        }
        Ok(())
    }
}

impl Reader {
    /// Says whether the chunk had choices, even an empty list of them.
    fn chunk(&mut self, json: &str, draft: &mut Draft<'_>) -> Result<bool, ModelError> {
        let chunk: Chunk<'_> = parse(json)?;
        let counts = chunk.usage.is_some();
        // Usage is cumulative, and some servers pad every other chunk with zeros.
        if let Some(usage) = chunk.usage.map(Usage::from).filter(|usage| !usage.is_zero()) {
            draft.reply.usage = usage;
        }
        if chunk.error.is_some() || chunk.choices.is_none() && chunk.message.is_some() {
            return Err(failure::reported(&parse(json)?));
        }
        let Some(choices) = chunk.choices else {
            return if counts { Ok(false) } else { draft.skip(json).map(|()| false) };
        };
        let only_one = choices.len() == 1;
        for choice in choices.into_iter().filter(|c| only_one || c.index.unwrap_or(0) == 0) {
            if let Some(error) = choice.error {
                return Err(failure::reported(&error));
            }
            match (choice.delta, choice.message) {
                (Some(delta), _) if !draft.ended => {
                    self.streamed = true;
                    self.content(*delta, draft)?;
                }
                // After deltas, a whole message only repeats them.
                (_, Some(whole)) | (Some(whole), None) if !self.streamed => {
                    self.content(*whole, draft)?
                }
                _ => {}
            }
            if let Some(Word(reason)) = choice.finish_reason.filter(|word| !word.0.is_empty())
                && !matches!(self.outcome, Some(Err(_)))
            {
                self.outcome = Some(failure::ending(&reason));
            }
        }
        Ok(true)
    }

    fn content(&mut self, content: Content, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let text = content.content.map(text_of).unwrap_or_default();
        let refusal = content.refusal.unwrap_or_default();
        draft.keep(text.len() + refusal.len())?;
        self.refusal.push_str(&refusal);
        if !text.is_empty() {
            draft.show(self.text.push(text));
        }

        let listed = content.tool_calls.unwrap_or_default();
        let legacy = content.function_call.filter(|_| listed.is_empty());
        let legacy = legacy.map(|f| WireCall { function: Some(f), ..WireCall::default() });
        for fragment in listed.into_iter().chain(legacy).map(Fragment::from) {
            draft.keep(fragment.size())?;
            if let Some(extra) = &fragment.extra_content {
                draft.keep_json(&extra.to_string())?;
            }
            if self.streamed {
                calls::absorb(&mut self.calls, fragment)?;
            } else if fragment.size() > 0 || fragment.extra_content.is_some() {
                add_part(&mut self.calls, fragment)?;
            }
        }

        for (name, value) in [
            ("reasoning_content", content.reasoning_content),
            ("reasoning", content.reasoning),
            ("reasoning_details", content.reasoning_details),
            ("extra_content", content.extra_content),
        ] {
            let Some(value) = value else { continue };
            match value.as_str() {
                Some(text) => draft.keep(text.len())?,
                None => draft.keep_json(&value.to_string())?,
            }
            let fields = &mut self.echo.get_or_insert_default().message;
            match (fields.entry(name).or_insert(Value::Null), *value) {
                (Value::String(text), Value::String(more)) => text.push_str(&more),
                (Value::Array(details), more) => merge_details(details, into_items(more)),
                (field, value) => *field = value,
            }
        }
        Ok(())
    }
}

/// Content is a string, or from some servers a list of parts.
fn text_of(content: Value) -> String {
    let Value::Array(parts) = content else { return into_text(content) };
    let spoken =
        parts.iter().filter(|part| matches!(part.text("type"), "text" | "output_text" | ""));
    spoken.map(|part| part.as_str().unwrap_or(part.text("text"))).collect()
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
