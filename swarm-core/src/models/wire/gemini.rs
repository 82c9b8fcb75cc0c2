//! Google's generateContent format.

use serde_json::{Value, json};

use super::body::{Body, WriteJson, continued, joined};
use super::draft::add_part;
use super::files::{Admitted, Parts};
use super::json::parse;
use super::layout::{Layout, Piece, marked, marks};
use super::options::Options;
use super::value::{Fields, count, into_items, into_text};
use super::{Attempt, Decoder, Draft, classify, failure, legal, schema, version};
use crate::history::{Call, File, Usage};
use crate::models::view::is_blank;
use crate::models::{Entry, ModelError, Step, ToolCall, ToolSpec};

const SIGNATURE: &str = "thoughtSignature";
/// Google's stand-in on a call that Gemini did not make: `skip_thought_signature_validator`.
pub(super) const FOREIGN_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";
/// The finish reasons after which another attempt may go better.
const BOTCHED: [&str; 6] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
    "OTHER",
];

pub(super) fn encode(
    attempt: &Attempt<'_>,
    continuation: Option<String>,
) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let mut head = b"{".to_vec();
    if !is_blank(&request.instructions) {
        head.raw(r#""systemInstruction":{"parts":[{"text":"#).instructions(request).raw("}]},");
    }
    let mut body = Body::new(&head, request.messages.len());
    body.list(r#""tools":[{"functionDeclarations":["#, attempt.tools(false, tool), "]}],");
    body.push(r#""contents":["#);
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => {
                body.item(r#"{"role":"user","parts":"#);
                body.list("[", inputs.iter().map(|i| attempt.parts(i, PARTS)), "]}");
            }
            Entry::Assistant(step) => {
                let encode =
                    |state: Option<&str>, files| contents(&target.model, &step, state, files);
                body.push(attempt.step(&step, encode));
            }
        }
    }

    let settings = request.settings;
    let effort = settings.reasoning_effort.as_deref();
    let budget = effort.map(|effort| thinking_budget(&target.model, effort)).transpose()?.flatten();
    let level = effort.filter(|_| budget.is_none()).map(str::to_uppercase);
    let validated = attempt.strict(false) && !request.tools.is_empty();
    let mut options = Options::default();
    options.set(&["generationConfig", "maxOutputTokens"], settings.max_output_tokens);
    options.set(&["generationConfig", "temperature"], settings.temperature);
    options.set(&["generationConfig", "topP"], settings.top_p);
    options.set(&["generationConfig", "thinkingConfig", "thinkingLevel"], level);
    options.set(&["generationConfig", "thinkingConfig", "thinkingBudget"], budget);
    options.set(&["toolConfig", "functionCallingConfig", "mode"], validated.then_some("VALIDATED"));
    options.set(&["continuationToken"], continuation);
    body.finish(options, settings)
}

/// The effort as a number of tokens, for a model before Gemini 3, which knows no levels.
fn thinking_budget(model: &str, effort: &str) -> Result<Option<i32>, ModelError> {
    if version::of(model, "gemini").is_none_or(|(major, _)| major >= 3) {
        return Ok(None);
    }
    Ok(Some(match &*effort.to_lowercase() {
        "none" => 0,
        "minimal" => 512,
        "low" => 2048,
        "medium" => 8192,
        "high" | "xhigh" | "max" => 24_576,
        other => other.parse().map_err(|_| {
            ModelError::config(format!(
                "the reasoning effort `{other}` is unknown; use none, minimal, low, medium, high \
                 or a number of tokens"
            ))
        })?,
    }))
}

fn tool(spec: &ToolSpec) -> Vec<u8> {
    joined([json!({
        "name": spec.name(),
        "description": spec.description(),
        "parametersJsonSchema": schema::gemini(spec.parameters()),
    })])
}

const PARTS: Parts = Parts { text: text_part, file: file_part };

fn text_part(text: &str) -> Value {
    json!({ "text": text })
}

fn file_part(file: &File) -> Value {
    match file.base64() {
        Some(data) => json!({ "inlineData": { "mimeType": file.media_type, "data": data } }),
        None => json!({ "fileData": { "mimeType": file.media_type, "fileUri": file.url } }),
    }
}

/// Gemini also wants a letter or `_` first.
fn name(call: &Call) -> String {
    let name = legal::name(call);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well { name.into_owned() } else { format!("_{name:.63}") }
}

fn contents(model: &str, step: &Step<'_>, state: Option<&str>, files: Admitted) -> Vec<u8> {
    // A response holds files from Gemini 3 on, and only as bytes.
    let mut sent = step.calls().iter().flat_map(|call| files.result_files(call));
    let holds_files = sent.all(|file| file.base64().is_some())
        && version::of(model, "gemini").is_none_or(|(major, _)| major >= 3);
    let mut first_call = true;
    let parts = Layout::pieces(step, state).into_iter().filter_map(|piece| match piece {
        Piece::Opaque(thought) => Some(thought),
        Piece::Text("", marks) if marks.is_empty() => None,
        Piece::Text(text, marks) => Some(marked(text_part(text), marks)),
        Piece::Call(call, mut marks) => {
            if std::mem::take(&mut first_call) {
                marks.entry(SIGNATURE).or_insert(FOREIGN_SIGNATURE.into());
            }
            let (id, name, args) = (legal::id(call), name(call), legal::arguments(call));
            Some(marked(json!({ "functionCall": { "id": id, "name": name, "args": args } }), marks))
        }
    });
    let results = step.calls().iter().map(|call| {
        let key = if call.status.is_error() { "error" } else { "output" };
        let response = json!({ key: files.result_text(call) });
        let mut result = json!({ "id": legal::id(call), "name": name(call), "response": response });
        if holds_files && files.result_files(call).next().is_some() {
            result["parts"] = files.result_files(call).map(file_part).collect();
        }
        json!({ "functionResponse": result })
    });
    let said = json!({ "role": "model", "parts": parts.collect::<Value>() });
    let results =
        (results.len() > 0).then(|| json!({ "role": "user", "parts": results.collect::<Value>() }));
    let after = if holds_files { Vec::new() } else { files.after_results(step, PARTS) };
    let after = (!after.is_empty()).then(|| json!({ "role": "user", "parts": after }));
    continued([said].into_iter().chain(results).chain(after))
}

#[derive(Default)]
pub(super) struct Reader {
    parts: Vec<Value>,
    thoughts: String,
    /// The candidate that came with a finish reason, less its content.
    last: Option<Value>,
    /// What the responses before a continuation cost.
    earlier: Usage,
}

impl Reader {
    fn response(&mut self, mut response: Value, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        draft.set_model(response.text("modelVersion"));
        if response["usageMetadata"].is_object() {
            draft.reply.usage = self.earlier + usage(&response["usageMetadata"]);
        }
        if !response["error"].is_null() {
            return Err(classify::reported(&response));
        }
        if let Some(reason) = response["promptFeedback"]["blockReason"].as_str() {
            return Err(failure::refusal(reason));
        }
        let Some(mut candidate) = into_items(response.remove("candidates")).into_iter().next()
        else {
            return draft.unknown_event(&response.to_string());
        };
        for part in into_items(candidate.remove("content").remove("parts")) {
            self.part(part, draft)?;
        }
        match candidate.text("finishReason") {
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" | "MAX_TOKENS" | "CONTINUATION" => {}
            reason if BOTCHED.contains(&reason) => {}
            // The other reasons are filters, and their list keeps growing.
            _ => draft.refusal = Some(why_finished(&candidate)),
        }
        self.last = Some(candidate);
        Ok(())
    }

    fn part(&mut self, part: Value, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let is_bare_text = |part: &Value| {
            part["text"].is_string() && part["thought"] != true && part[SIGNATURE].is_null()
        };
        if part["thought"] != true {
            draft.show(part.text("text"));
        } else {
            draft.show_reasoning("thought", 0, part.text("text"));
            self.thoughts.push_str(part.text("text"));
            if part[SIGNATURE].is_null() {
                return draft.keep(part.text("text").len());
            }
        }
        match self.parts.last_mut() {
            Some(open) if is_bare_text(open) && is_bare_text(&part) => {
                open.append("text", part.text("text"));
                draft.keep(part.text("text").len())
            }
            _ => {
                draft.keep_json(&part.to_string())?;
                add_part(&mut self.parts, part)
            }
        }
    }
}

impl Decoder for Reader {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        if data == "[DONE]" { Ok(()) } else { self.response(parse(data)?, draft) }
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        // A proxy that drops `alt=sse` gives the stream as an array.
        let responses = match parse(body)? {
            Value::Array(responses) => responses,
            response => vec![response],
        };
        responses.into_iter().try_for_each(|response| self.response(response, draft))?;
        self.last.as_ref().map(drop).ok_or_else(|| failure::malformed("it has no `finishReason`"))
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let last = self.last.take().ok_or_else(|| draft.cut())?;
        match last.text("finishReason") {
            "STOP" => {}
            "MAX_TOKENS" => return Err(failure::length()),
            "CONTINUATION" => {
                let token = last["continuationToken"].as_str().ok_or_else(failure::cut)?;
                (draft.continuation, self.earlier) = (Some(token.to_owned()), draft.reply.usage);
                return Ok(());
            }
            _ => return Err(failure::botched(&why_finished(&last))),
        }
        draft.add_reasoning(&self.thoughts);
        let mut layout = Layout::default();
        for mut part in self.parts.drain(..) {
            let marks = marks(&part, &[SIGNATURE]);
            if let mut call @ Value::Object(_) = part.remove("functionCall") {
                let [id, name, arguments] =
                    ["id", "name", "args"].map(|f| into_text(call.remove(f)));
                layout.call(draft, ToolCall { id, name, arguments }, marks);
            } else if part["thought"] == true {
                layout.opaque(part);
            } else {
                layout.text(draft, part.text("text"), marks);
            }
        }
        layout.save(draft);
        Ok(())
    }
}

fn why_finished(candidate: &Value) -> String {
    let (reason, message) = (candidate.text("finishReason"), candidate.text("finishMessage"));
    format!("{reason} {message}").trim_end().to_owned()
}

fn usage(wire: &Value) -> Usage {
    let reasoning_tokens = count(&wire["thoughtsTokenCount"]);
    Usage {
        input_tokens: count(&wire["promptTokenCount"]),
        output_tokens: count(&wire["candidatesTokenCount"]).saturating_add(reasoning_tokens),
        cached_tokens: count(&wire["cachedContentTokenCount"]),
        reasoning_tokens,
        ..Usage::default()
    }
}
