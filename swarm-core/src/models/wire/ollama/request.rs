//! A request to `/api/chat`.

use serde_json::{Value, json};

use super::{ContextSize, output_cap, own_option};
use crate::models::view::is_blank;
use crate::models::wire::body::{Body, WriteJson, continued, joined};
use crate::models::wire::images::IMAGE_NOTE;
use crate::models::wire::options::Options;
use crate::models::wire::{Attempt, Cached, Draft, Workaround, legal, schema};
use crate::models::{Entry, Input, ModelError, Step, ToolSpec};

pub(crate) fn encode(attempt: &Attempt<'_>, draft: &mut Draft<'_>) -> Result<Vec<u8>, ModelError> {
    let Attempt { target, request, .. } = *attempt;
    let plain = attempt.uses(Workaround::NoReasoning);
    let mut head = Vec::new();
    head.raw(r#"{"model":"#).json(&target.model);
    let model_end = head.len();
    head.raw(r#","messages":["#);
    if !is_blank(&request.instructions) {
        head.raw(r#"{"role":"system","content":"#).instructions(request).raw("}");
    }
    let (model, system) = head.split_at(model_end);

    let mut body = Body::new(model, request.messages.len());
    let tools = request.tools.iter();
    let tools = tools.map(|spec| target.cached(spec, Cached::Tool, [false; 2], || tool(spec)));
    body.list(r#","tools":["#, tools, "]");
    body.push(system);
    let mut images = Vec::new();
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => images.extend(user(&mut body, attempt, &inputs)),
            Entry::Assistant(step) => {
                let encode = || messages(&step, step.state(&target.origin).filter(|_| !plain));
                body.push(target.cached(step.message, Cached::Step, [plain, false], encode));
            }
        }
    }

    let settings = request.settings;
    draft.context = own_option(settings, "num_ctx").is_none().then(|| {
        let text = body.size() - images.iter().map(|image| image.len()).sum::<usize>();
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

/// Writes one message for all the inputs, and gives the base64 of the images that it holds.
fn user<'a>(body: &mut Body<'a>, attempt: &Attempt<'_>, inputs: &[Input<'a>]) -> Vec<&'a str> {
    body.item(r#"{"role":"user","content":""#);
    body.joined_text(attempt, inputs);
    let mut sent = Vec::new();
    for input in inputs {
        for image in input.images() {
            let allowed =
                attempt.target.image_rules().allow(image) && !attempt.withholds_images(input);
            match image.inline().filter(|_| allowed) {
                Some((_, base64)) => sent.push(base64),
                None => [r"\n\n", IMAGE_NOTE].into_iter().for_each(|piece| body.push(piece)),
            }
        }
    }
    body.push("\"");
    for (position, base64) in sent.iter().enumerate() {
        let before = if position == 0 { r#","images":[""# } else { ",\"" };
        [before, base64, "\""].into_iter().for_each(|piece| body.push(piece));
    }
    body.push(if sent.is_empty() { "}" } else { "]}" });
    sent
}

fn messages(step: &Step<'_>, thinking: Option<&str>) -> Vec<u8> {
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
        json!({
            "role": "tool",
            "tool_call_id": legal::id(call),
            "tool_name": legal::name(call),
            "content": legal::result(call),
        })
    });
    continued([said].into_iter().chain(results))
}
