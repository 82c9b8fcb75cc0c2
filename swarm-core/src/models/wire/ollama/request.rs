//! A request to `/api/chat`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{ContextSize, output_cap, own_option};
use crate::history::{File, Message};
use crate::models::files::binary_files;
use crate::models::view::is_blank;
use crate::models::wire::body::{Body, WriteJson, continued, joined};
use crate::models::wire::files::Admitted;
use crate::models::wire::options::Options;
use crate::models::wire::{Attempt, Cached, Draft, legal, schema};
use crate::models::{Entry, Input, ModelError, Step, ToolSpec};

pub(crate) fn encode(attempt: &Attempt<'_>, draft: &mut Draft<'_>) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let mut head = Vec::new();
    head.raw(r#"{"model":"#).json(&target.model);
    let model_end = head.len();
    head.raw(r#","messages":["#);
    if !is_blank(&request.instructions) {
        head.raw(r#"{"role":"system","content":"#).instructions(request).raw("}");
    }
    let (model, system) = head.split_at(model_end);

    let mut body = Body::new(model, request.messages.len());
    body.list(r#","tools":["#, attempt.tools(false, tool), "]");
    body.push(system);
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => user(&mut body, attempt, &inputs),
            Entry::Assistant(step) => {
                body.push(attempt.step(&step, |state, files| messages(&step, state, files)));
            }
        }
    }

    let settings = request.settings;
    draft.context = own_option(settings, "num_ctx").is_none().then(|| {
        let images = request.messages.iter().flat_map(|message| sent(attempt, message));
        let images: Vec<_> = images.filter_map(|image| Some(image.base64()?.len())).collect();
        let text = body.size().saturating_sub(images.iter().sum());
        let (cap, least) = (output_cap(settings), attempt.least_context);
        ContextSize::fitting(&target.origin, text as u64, images.len() as u64, cap, least)
    });
    let think = settings.reasoning_effort.as_deref().map(|effort| match effort {
        "none" => Value::from(false),
        level => level.into(),
    });
    let mut options = Options::default();
    options.set(&["stream"], Some(attempt.streams()));
    // Ollama would otherwise drop old messages, before the reply and during it.
    options.set(&["truncate"], Some(false));
    options.set(&["shift"], Some(false));
    options.set(&["think"], think);
    options.set(&["options", "num_ctx"], draft.context.map(|context| context.tokens));
    options.set(&["options", "num_predict"], settings.max_output_tokens);
    options.set(&["options", "temperature"], settings.temperature);
    options.set(&["options", "top_p"], settings.top_p);
    body.finish(options, settings)
}

fn tool(spec: &ToolSpec) -> Vec<u8> {
    let parameters = schema::ollama(spec.parameters());
    let function =
        json!({ "name": spec.name(), "description": spec.description(), "parameters": parameters });
    joined([json!({ "type": "function", "function": function })])
}

/// Writes one message for all the inputs.
fn user<'a>(body: &mut Body<'a>, attempt: &Attempt<'_>, inputs: &[Input<'a>]) {
    body.item(r#"{"role":"user","content":""#);
    body.joined_text(attempt, inputs);
    for input in inputs {
        let admitted = attempt.admitted(input.message);
        for file in input.files().filter(|file| !admitted.has(file)) {
            [r"\n\n", file.note()].into_iter().for_each(|piece| body.push(piece));
        }
    }
    body.push("\"");
    let with_images = inputs.iter().filter(|it| sent(attempt, it.message).next().is_some());
    let images = with_images.map(|input| {
        let encode = || joined(sent(attempt, input.message).map(|file| file.base64().into()));
        attempt.target.cached(input.message, Cached::Parts, [false; 2], encode)
    });
    body.list(r#","images":["#, images, "]");
    body.push("}");
}

/// The images that are sent with a message.
fn sent(attempt: &Attempt<'_>, message: &Arc<Message>) -> impl Iterator<Item = File> {
    let admitted = attempt.admitted(message);
    binary_files(message).filter(move |file| admitted.has(file))
}

fn messages(step: &Step<'_>, thinking: Option<&str>, files: Admitted) -> Vec<u8> {
    let mut said = json!({ "role": "assistant", "content": step.text() });
    if let Some(thinking) = thinking {
        said["thinking"] = thinking.into();
    }
    if !step.calls().is_empty() {
        let calls = step.calls().iter().map(|call| {
            let function =
                json!({ "name": legal::name(call), "arguments": legal::arguments(call) });
            json!({ "id": legal::id(call), "function": function })
        });
        said["tool_calls"] = calls.collect();
    }
    let results = step.calls().iter().map(|call| {
        let mut result = json!({
            "role": "tool",
            "tool_call_id": legal::id(call),
            "tool_name": legal::name(call),
            "content": files.result_text(call),
        });
        if files.result_files(call).next().is_some() {
            result["images"] = files.result_files(call).map(File::base64).collect();
        }
        result
    });
    continued([said].into_iter().chain(results))
}
