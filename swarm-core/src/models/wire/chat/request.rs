//! A request in the Chat Completions format.

use std::borrow::Cow;
use std::mem::take;

use serde_json::{Value, json};

use super::{Quirks, State};
use crate::history::{Call, File};
use crate::models::view::is_blank;
use crate::models::wire::body::{Body, WriteJson, joined};
use crate::models::wire::breakpoints::write_instructions;
use crate::models::wire::draft::bound_origin;
use crate::models::wire::files::{Admitted, Parts, pdf_name};
use crate::models::wire::options::Options;
use crate::models::wire::{Attempt, Cached, Draft, Workaround, gemini, legal, strict};
use crate::models::{Entry, Input, ModelError, Step, ToolSpec};

/// Mistral's chat templates refuse a user message directly after a tool's.
/// Other servers get none of this, because small models copy it as their answer.
const BRIDGE: &str = r#",{"role":"assistant","content":"One moment."}"#;

pub(crate) fn encode(
    attempt: &Attempt<'_>,
    quirks: Quirks,
    draft: &mut Draft<'_>,
) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let reasons = !attempt.uses(Workaround::NoReasoning);
    let bridged = quirks.needs_bridge || attempt.uses(Workaround::Bridge);
    let mut head = Vec::with_capacity(target.model.len() + request.instructions.len() * 9 / 8 + 96);
    head.raw(r#"{"model":"#).json(&target.model);
    let model_end = head.len();
    head.raw(r#","messages":["#);
    if !is_blank(&request.instructions) {
        head.raw(r#"{"role":"system","content":"#);
        match cache_breakpoint(attempt, quirks) {
            Some(breakpoint) => write_instructions(&mut head, request, "text", Some(&breakpoint)),
            None => _ = head.instructions(request),
        }
        head.raw("}");
    }
    let (model, system) = head.split_at(model_end);

    let mut body = Body::new(model, request.messages.len());
    let strict = attempt.strict(quirks.openai);
    body.list(r#","tools":["#, attempt.tools(strict, |spec| tool(spec, strict)), "]");
    body.push(system);
    let mut after = AfterResults::default();
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => user(&mut body, attempt, take(&mut after), &inputs),
            Entry::Assistant(step) => {
                if !after.files.is_empty() {
                    user(&mut body, attempt, take(&mut after), &[]);
                }
                after.needs_bridge = bridged && !step.calls().is_empty();
                let bound = (quirks.claude && step.message.provider_state.is_some())
                    .then(|| bound_origin(&target.origin, body.fingerprint()));
                let origin = bound.as_deref().unwrap_or(&target.origin);
                let echoes = reasons && (bound.is_none() || step.state(origin).is_some());
                let files = attempt.admitted(step.message);
                let flags = [echoes, files.is_withheld];
                let encode =
                    || assistant(&step, step.state(origin).filter(|_| echoes), quirks, files);
                body.push(target.cached(step.message, Cached::Step, flags, encode));
                if step.calls().iter().any(|call| files.result_files(call).next().is_some()) {
                    let encode = || joined(files.after_results(&step, PARTS));
                    after.files =
                        target.cached(step.message, Cached::ResultFiles, [false; 2], encode);
                }
            }
        }
    }
    if !after.files.is_empty() {
        user(&mut body, attempt, after, &[]);
    }
    draft.prefix = quirks.claude.then(|| body.fingerprint());
    body.finish(options(attempt, quirks), request.settings)
}

/// The field that lets all conversations share the cached instructions, for a model that needs one.
fn cache_breakpoint(attempt: &Attempt<'_>, quirks: Quirks) -> Option<Cow<'static, str>> {
    if !quirks.openrouter {
        return attempt.openai_breakpoint().map(Cow::Borrowed);
    }
    attempt
        .anthropic_breakpoint()
        .filter(|_| quirks.claude || attempt.target.needs_cache_breakpoint)
}

fn options(attempt: &Attempt<'_>, quirks: Quirks) -> Options {
    let settings = attempt.request.settings;
    let mut options = Options::default();
    let cap = if quirks.openai { &["max_completion_tokens"] } else { &["max_tokens"] };
    options.set(cap, settings.max_output_tokens);
    options.set(&["temperature"], settings.temperature);
    options.set(&["top_p"], settings.top_p);
    options.set(&["parallel_tool_calls"], attempt.parallel_tool_calls());
    let effort: &[_] =
        if quirks.openrouter { &["reasoning", "effort"] } else { &["reasoning_effort"] };
    options.set(effort, settings.reasoning_effort.as_deref());
    let caches = quirks.openrouter && quirks.claude && attempt.asks_for_caching();
    options.set(&["cache_control", "type"], caches.then_some("ephemeral"));
    if attempt.streams() {
        let counts = !attempt.uses(Workaround::NoStreamOptions);
        options.set(&["stream"], Some(true));
        options.set(&["stream_options", "include_usage"], counts.then_some(true));
    }
    options
}

fn tool(spec: &ToolSpec, strict: bool) -> Vec<u8> {
    let (parameters, strict) = strict::for_openai(spec.parameters(), strict);
    let mut function =
        json!({ "name": spec.name(), "description": spec.description(), "parameters": parameters });
    if strict {
        function["strict"] = true.into();
    }
    joined([json!({ "type": "function", "function": function })])
}

/// What the results of a reply leave to the user's message after them.
#[derive(Default)]
struct AfterResults<'a> {
    needs_bridge: bool,
    /// Their files as parts, since a tool's message holds only text.
    files: &'a [u8],
}

/// One message for the files of the results before it and all the inputs, since many chat templates
/// insist that roles alternate.
fn user<'a>(
    body: &mut Body<'a>,
    attempt: &Attempt<'_>,
    after: AfterResults<'a>,
    inputs: &[Input<'a>],
) {
    let AfterResults { needs_bridge, files } = after;
    if needs_bridge {
        body.push(BRIDGE);
    }
    body.item(r#"{"role":"user","content":"#);
    if !files.is_empty() || inputs.iter().any(|input| input.files().next().is_some()) {
        let parts = inputs.iter().map(|input| attempt.parts(input, PARTS));
        let parts = [files].into_iter().filter(|files| !files.is_empty()).chain(parts);
        return body.list("[", parts, "]}");
    }
    body.push("\"");
    body.joined_text(attempt, inputs);
    body.push("\"}");
}

const PARTS: Parts = Parts { text: text_part, file: file_part };

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn file_part(file: &File) -> Value {
    if file.is_image() {
        return json!({ "type": "image_url", "image_url": { "url": file.url } });
    }
    json!({ "type": "file", "file": { "filename": pdf_name(file), "file_data": file.url } })
}

fn assistant(step: &Step<'_>, state: Option<&str>, quirks: Quirks, files: Admitted) -> Vec<u8> {
    let calls = step.calls();
    let echo = echo(state, calls, quirks);
    let id = if quirks.mistral { legal::short_id } else { legal::id };
    let size = |call: &Call| 256 + call.arguments.len() + call.result.len();
    let mut out =
        Vec::with_capacity(64 + step.text().len() + calls.iter().map(size).sum::<usize>());

    out.raw(r#",{"role":"assistant","content":"#);
    match echo.as_ref().filter(|echo| !echo.thinking.is_empty()) {
        Some(State { thinking, .. }) => {
            let text = (!step.text().is_empty()).then(|| text_part(step.text()));
            out.json(&thinking.iter().chain(&text).collect::<Vec<_>>())
        }
        // Not `null` beside calls, which several chat templates fail on.
        None => out.json(step.text()),
    };
    for (name, value) in echo.iter().flat_map(|echo| &echo.message) {
        out.raw(",").json(name).raw(":").json(value);
    }
    for (position, call) in calls.iter().enumerate() {
        out.raw(if position == 0 { r#","tool_calls":["# } else { "," });
        out.raw(r#"{"id":""#).raw(&id(call)).raw(r#"","type":"function","function":{"name":""#);
        out.raw(&legal::name(call)).raw(r#"","arguments":"#).json(&call.arguments).raw("}");
        let extra = echo.as_ref().and_then(|echo| echo.calls.get(position));
        if let Some(extra) = extra.filter(|extra| !extra.is_null()) {
            out.raw(r#","extra_content":"#).json(extra);
        }
        out.raw("}");
    }
    out.raw(if calls.is_empty() { "}" } else { "]}" });
    for call in calls {
        out.raw(r#",{"role":"tool","tool_call_id":""#).raw(&id(call));
        out.raw(r#"","content":"#).json(&files.result_text(call)).raw("}");
    }
    out
}

/// What the server sent with this reply, with stand-ins where it insists on something.
fn echo(state: Option<&str>, calls: &[Call], quirks: Quirks) -> Option<State> {
    let mut echo: Option<State> = state.and_then(|state| serde_json::from_str(state).ok());
    if let Some(blank) = quirks.reasoning_placeholder.filter(|_| !calls.is_empty()) {
        echo.get_or_insert_default().message.entry("reasoning_content").or_insert(blank.into());
    }
    if quirks.google && echo.as_ref().is_none_or(|echo| echo.calls.is_empty()) {
        let unsigned = json!({ "google": { "thought_signature": gemini::FOREIGN_SIGNATURE } });
        echo.get_or_insert_default().calls.push(unsigned);
    }
    echo
}
