//! OpenAI's Responses format, with nothing stored at OpenAI.

use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{Body, WriteJson, continued, joined};
use super::breakpoints::write_instructions;
use super::draft::add_part;
use super::files::{Admitted, Parts, pdf_name};
use super::json::parse;
use super::layout::{Layout, Marks, PARAGRAPH_BREAK, Piece, marked, marks};
use super::options::Options;
use super::value::{Fields, count, into_items, into_text, list};
use super::{Attempt, Decoder, Draft, classify, failure, legal, strict};
use crate::history::{File, Usage};
use crate::models::view::is_blank;
use crate::models::{Delta, Entry, ModelError, Settings, Step, ToolCall, ToolSpec};

pub(super) fn encode(attempt: &Attempt<'_>) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let mut head = Vec::new();
    head.raw(r#"{"model":"#).json(&target.model);
    let model_end = head.len();
    head.raw(r#","input":["#);
    // From GPT-6.2, the top-level `instructions` go after the input, where they are never cached.
    if !is_blank(&request.instructions) {
        head.raw(r#"{"type":"message","role":"system","content":"#);
        write_instructions(&mut head, request, "input_text", attempt.openai_breakpoint());
        head.raw("}");
    }
    let (model, system) = head.split_at(model_end);

    let mut body = Body::new(model, request.messages.len());
    let strict = attempt.strict(true);
    body.list(r#","tools":["#, attempt.tools(strict, |spec| tool(spec, strict)), "]");
    body.push(system);
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => {
                body.item(r#"{"type":"message","role":"user","content":"#);
                body.list("[", inputs.iter().map(|i| attempt.parts(i, PARTS)), "]}");
            }
            Entry::Assistant(step) => {
                body.push(attempt.step(&step, |state, files| items(&step, state, files)));
            }
        }
    }

    let settings = request.settings;
    let mut options = Options::default();
    options.set(&["store"], Some(false));
    options.set(&["max_output_tokens"], output_cap(settings));
    options.set(&["temperature"], settings.temperature);
    options.set(&["top_p"], settings.top_p);
    options.set(&["parallel_tool_calls"], attempt.parallel_tool_calls());
    options.set(&["reasoning", "effort"], settings.reasoning_effort.as_deref());
    options.set(&["stream"], attempt.streams().then_some(true));
    body.finish(options, settings)
}

/// The API takes no cap under 16.
fn output_cap(settings: &Settings) -> Option<u64> {
    settings.max_output_tokens.map(|cap| cap.max(16).into())
}

fn tool(spec: &ToolSpec, strict: bool) -> Vec<u8> {
    let (parameters, strict) = strict::for_openai(spec.parameters(), strict);
    joined([json!({
        "type": "function",
        "name": spec.name(),
        "description": spec.description(),
        "parameters": parameters,
        "strict": strict,
    })])
}

const PARTS: Parts = Parts { text: text_part, file: file_part };

fn text_part(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn file_part(file: &File) -> Value {
    match file.base64() {
        _ if file.is_image() => {
            json!({ "type": "input_image", "image_url": file.url, "detail": "auto" })
        }
        Some(_) => {
            json!({ "type": "input_file", "filename": pdf_name(file), "file_data": file.url })
        }
        None => json!({ "type": "input_file", "file_url": file.url }),
    }
}

/// With an id, a message must have the form in which it was output.
fn message(text: &str, marks: Marks) -> Value {
    let mut message = json!({ "type": "message", "role": "assistant", "content": text });
    if marks.contains_key("id") {
        message["content"] = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        message["status"] = "completed".into();
    }
    marked(message, marks)
}

fn items(step: &Step<'_>, state: Option<&str>, files: Admitted) -> Vec<u8> {
    let said = Layout::pieces(step, state).into_iter().filter_map(|piece| match piece {
        Piece::Opaque(reasoning) => Some(reasoning),
        Piece::Text("", marks) if !marks.contains_key("id") => None,
        Piece::Text(text, marks) => Some(message(text, marks)),
        Piece::Call(call, marks) => {
            let call = json!({
                "type": "function_call",
                "call_id": legal::id(call),
                "name": legal::name(call),
                "arguments": call.arguments,
            });
            Some(marked(call, marks))
        }
    });
    continued(said.chain(step.calls().iter().map(|call| {
        let (id, output) = (legal::id(call), files.result(call, PARTS));
        json!({ "type": "function_call_output", "call_id": id, "output": output })
    })))
}

/// Leaves out the tools and instructions, which a response repeats.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    model: Value,
    status: Value,
    output: Value,
    usage: Value,
    error: Value,
    incomplete_details: Value,
}

#[derive(Default)]
pub(super) struct Reader {
    /// OpenAI says to replay these rather than the copies at the end, which some servers omit.
    streamed_items: Vec<Value>,
    response: Option<Response>,
    /// The index of the message whose text was shown last.
    shown_message: Option<u64>,
    /// The indices of the items that are calls.
    calls: Vec<u64>,
    /// Whether the messages so far are commentary, which a final answer replaces.
    in_commentary: bool,
}

impl Decoder for Reader {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        if data == "[DONE]" {
            return Ok(());
        }
        let mut event: Value = parse(data)?;
        match event.text("type") {
            "response.output_text.delta" => {
                draft.keep(event.text("delta").len())?;
                let index = count(&event["output_index"]);
                if self.shown_message.replace(index).is_some_and(|last| last != index) {
                    draft.show(PARAGRAPH_BREAK);
                }
                draft.show(event.text("delta"));
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                draft.keep(event.text("delta").len())?;
                let [item, part] = ["output_index", "summary_index"].map(|it| count(&event[it]));
                draft.show_reasoning("reasoning", item << 32 | part, event.text("delta"));
            }
            "response.function_call_arguments.delta" => {
                draft.keep(event.text("delta").len())?;
                let index = count(&event["output_index"]);
                if let Some(call) = self.calls.iter().rposition(|known| *known == index) {
                    draft.show_arguments(call, event.text("delta"));
                }
            }
            "response.output_item.added" if event["item"]["type"] == "function_call" => {
                let item = &event["item"];
                draft.keep(data.len())?;
                draft.show_call(self.calls.len(), item.text("call_id"), item.text("name"));
                add_part(&mut self.calls, count(&event["output_index"]))?;
            }
            "response.output_item.added" => match event["item"].text("phase") {
                "commentary" => self.in_commentary = true,
                "final_answer" if std::mem::take(&mut self.in_commentary) => {
                    self.shown_message = None;
                    draft.request.emit(Delta::Restart);
                }
                _ => {}
            },
            "response.output_item.done" => {
                draft.keep_json(data)?;
                note_refusal(&event["item"], draft);
                add_part(&mut self.streamed_items, event.remove("item"))?;
            }
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                let status = kind["response.".len()..].into();
                let response = serde_json::from_value(event.remove("response"));
                let response = response.map_err(|error| failure::malformed(&error.to_string()))?;
                self.response = Some(Response { status, ..response });
                draft.ended = true;
            }
            "response.refusal.delta" => draft.refuse(event.text("delta"))?,
            kind if kind.ends_with(".delta") => draft.keep(event.text("delta").len())?,
            kind if kind == "error" || !event["error"].is_null() => {
                return Err(classify::reported(&event));
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &str, _: &mut Draft<'_>) -> Result<(), ModelError> {
        let response: Response = parse(body)?;
        if !response.output.is_array() && response.error.is_null() {
            return Err(failure::malformed("it has no `output`"));
        }
        self.response = Some(response);
        Ok(())
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let response = self.response.take().ok_or_else(|| draft.cut())?;
        draft.reply.usage = usage(&response.usage);
        draft.set_model(response.model.as_str().unwrap_or_default());
        list(&response.output).iter().for_each(|it| note_refusal(it, draft));
        // llama.cpp calls a reply completed even when the cap stopped it.
        let at_cap = output_cap(draft.request.settings) == Some(draft.reply.usage.output_tokens);
        match (response.status.as_str(), response.incomplete_details.text("reason")) {
            _ if !response.error.is_null() => return Err(classify::reported(&response.error)),
            (Some("incomplete"), "max_output_tokens" | "") => return Err(failure::length()),
            (Some("incomplete"), reason) => failure::ending(reason)?,
            (Some("completed") | None, _) if at_cap => return Err(failure::length()),
            (Some("completed") | None, _) => {}
            (Some(status), why) => {
                let why = format!("the response is {status} {why}");
                return Err(classify::reported(&why.trim_end().into()));
            }
        }
        let mut items = into_items(response.output);
        if self.streamed_items.len() >= items.len() {
            items = std::mem::take(&mut self.streamed_items);
        }
        read_items(items, draft);
        Ok(())
    }
}

fn note_refusal(item: &Value, draft: &mut Draft<'_>) {
    if let Some(part) = list(&item["content"]).iter().find(|part| part["type"] == "refusal") {
        draft.refusal = Some(part.text("refusal").to_owned());
    }
}

fn read_items(items: Vec<Value>, draft: &mut Draft<'_>) {
    // Nothing is stored, so reasoning can go back only in its encrypted form. Reasoning is tied to
    // what follows it by id, and an id without its reasoning is refused.
    let mut reasoning = items.iter().filter(|item| item["type"] == "reasoning").peekable();
    let replayable = reasoning.peek().is_some()
        && reasoning.all(|item| !item.text("encrypted_content").is_empty());
    let kept: &[&str] = if replayable { &["id", "phase"] } else { &["phase"] };

    let has_final_answer =
        items.iter().any(|item| item["phase"] == "final_answer" && !is_blank(&text_of(item)));

    let mut layout = Layout::default();
    for mut item in items {
        let marks = marks(&item, kept);
        match item.text("type") {
            "reasoning" => {
                for part in list(&item["summary"]).iter().chain(list(&item["content"])) {
                    draft.add_reasoning(part.text("text"));
                }
                if replayable {
                    layout.opaque(item);
                }
            }
            "message" => {
                let text = text_of(&item);
                if has_final_answer && item["phase"] == "commentary" {
                    draft.add_reasoning(&text);
                    layout.opaque(message(&text, marks));
                } else {
                    layout.message(draft, &text, marks);
                }
            }
            "function_call" => {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| into_text(item.remove(field)));
                layout.call(draft, ToolCall { id, name, arguments }, marks);
            }
            _ => {}
        }
    }
    layout.save(draft);
}

fn text_of(message: &Value) -> String {
    list(&message["content"]).iter().map(|part| part.text("text")).collect()
}

fn usage(wire: &Value) -> Usage {
    Usage {
        input_tokens: count(&wire["input_tokens"]),
        output_tokens: count(&wire["output_tokens"]),
        cached_tokens: count(&wire["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&wire["input_tokens_details"]["cache_write_tokens"]),
        reasoning_tokens: count(&wire["output_tokens_details"]["reasoning_tokens"]),
        ..Usage::default()
    }
}
