//! Reading a chat that another system has saved in the form of a model's API.

use serde_json::Value;

use super::{Call, CallStatus, File, Image, Message, OUTCOME_UNKNOWN, Role, USER};

/// Why a transcript cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the transcript: {0}")]
pub struct TranscriptError(String);

/// What the APIs call a request's list of messages.
const LISTS: [&str; 3] = ["messages", "input", "contents"];

const TEXTS: [&str; 3] = ["text", "input_text", "output_text"];
const IMAGES: [&str; 3] = ["image", "image_url", "input_image"];
const FILES: [&str; 3] = ["file", "document", "input_file"];

/// Reads a chat for [`Conversation::import`](crate::Conversation::import).
///
/// The JSON is a list of messages, a request that holds such a list, or one message on each line.
/// The messages are those of OpenAI's Chat Completions or Responses API, or of Anthropic's, Gemini's
/// or Ollama's. System messages and reasoning are left out. Anything else that a history cannot
/// hold is an error, which names the message.
pub fn parse_transcript(json: &str) -> Result<Vec<Message>, TranscriptError> {
    let values = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
    let values: Result<Vec<Value>, _> = values.into_iter().collect();
    let values = values.map_err(|error| TranscriptError(error.to_string()))?;
    let entries = match (values.first().and_then(list), values.len()) {
        (_, 0) => return Err(TranscriptError("it is empty".into())),
        (None, _) => &values,
        (Some(list), 1) => list,
        (Some(_), count) => {
            let reason = format!("it holds {count} conversations; read one at a time");
            return Err(TranscriptError(reason));
        }
    };
    let mut reader = Reader::default();
    for (number, entry) in (1..).zip(entries) {
        reader
            .read(entry)
            .map_err(|cause| TranscriptError(format!("message {number}: {cause}")))?;
    }
    Ok(reader.messages)
}

fn list(whole: &Value) -> Option<&Vec<Value>> {
    whole.as_array().or(field(whole, &LISTS).as_array())
}

#[derive(Default)]
struct Reader {
    messages: Vec<Message>,
}

impl Reader {
    fn read(&mut self, entry: &Value) -> Result<(), String> {
        let Some(role) = entry["role"].as_str() else { return self.read_item(entry) };
        let mut message = match &*role.trim().to_lowercase() {
            "system" | "developer" => return Ok(()),
            "user" => Message::new(Role::User, USER, ""),
            // OpenAI's Swarm names the agent as `sender`.
            "assistant" | "model" => {
                Message::new(Role::Agent, text(field(entry, &["name", "sender"])), "")
            }
            "tool" | "function" if entry["parts"].is_array() => Message::new(Role::User, USER, ""),
            // AutoGen gathers the results of a reply in one message.
            "tool" | "function" => {
                let results = entry.get("tool_responses").filter(|it| it.is_array());
                return parts(results.unwrap_or(entry)).iter().try_for_each(|it| self.answer(it));
            }
            _ => return Err(format!("the role {role:.40?} is unknown")),
        };
        let content = parts(field(entry, &["parts", "content"]));
        let said = [&entry["refusal"], &entry["audio"]["transcript"]].into_iter().flat_map(parts);
        for part in content.iter().chain(said) {
            self.read_part(part, &mut message)?;
        }
        for data in parts(&entry["images"]) {
            let image = Image::from_url(format!("data:;base64,{}", text(data)));
            message.images.push(image.map_err(|error| error.to_string())?);
        }
        for listed in parts(&entry["tool_calls"]) {
            message.calls.push(call(&listed["id"], &listed["function"])?);
        }
        for function in parts(&entry["function_call"]) {
            message.calls.push(call(&Value::Null, function)?);
        }
        let has_attachments = message.attachments().next().is_some();
        if !message.text.is_empty() || !message.calls.is_empty() || has_attachments {
            self.messages.push(message);
        } else if content.is_empty() && entry.get("content").is_none() {
            return Err("it has no `content`".into());
        }
        Ok(())
    }

    /// The Responses API lists calls and results beside the messages.
    fn read_item(&mut self, item: &Value) -> Result<(), String> {
        match item["type"].as_str() {
            Some("reasoning") => Ok(()),
            Some("function_call_output") => self.answer(item),
            Some("function_call") => {
                let is_open =
                    |it: &mut Message| it.role == Role::Agent && it.calls.iter().all(waits);
                let reply = self.messages.pop_if(is_open);
                let mut reply = reply.unwrap_or_else(|| Message::new(Role::Agent, "", ""));
                reply.calls.push(call(&item["call_id"], item)?);
                self.messages.push(reply);
                Ok(())
            }
            Some(kind) => Err(format!("it has no `role`, and the type `{kind:.40}` is unknown")),
            None => Err("it has no `role`".into()),
        }
    }

    fn read_part(&mut self, part: &Value, message: &mut Message) -> Result<(), String> {
        // Gemini's parts have no type, and its SDK for Python spells their fields in its own way.
        let called = field(part, &["functionCall", "function_call"]);
        let returned = field(part, &["functionResponse", "function_response"]);
        let attached = field(part, &["inlineData", "inline_data"]);
        match part["type"].as_str() {
            Some("tool_use") => message.calls.push(call(&part["id"], part)?),
            Some("tool_result") => self.answer(part)?,
            Some("thinking" | "redacted_thinking" | "reasoning") => {}
            None if part["thought"] == true => {}
            None if called.is_object() => message.calls.push(call(&called["id"], called)?),
            None if returned.is_object() => self.answer(returned)?,
            None if attached.is_object() => message.files.push(file(attached)?),
            _ => add_content(message, part)?,
        }
        Ok(())
    }

    /// Gives a result to the call that waits for it, in the latest message that has one. Where
    /// calls have no ids, a result names its tool or else comes in their order.
    fn answer(&mut self, result: &Value) -> Result<(), String> {
        let own_id = if result.get("response").is_some() { "id" } else { "call_id" };
        let id = text(field(result, &["tool_call_id", "tool_use_id", own_id]));
        let name = field(result, &["name", "tool_name"]).as_str();
        let is_its_call = |call: &&mut Call| match name {
            _ if !waits(call) => false,
            Some(name) if id.is_empty() || call.id.is_empty() => call.name == name,
            _ => call.id == id,
        };
        let mut replies = self.messages.iter_mut().rev();
        let call = replies.find_map(|reply| reply.calls.iter_mut().find(is_its_call));
        let call = call.ok_or("it holds a result that no earlier call waits for")?;
        call.status = if result["is_error"] == true { CallStatus::Failed } else { CallStatus::Ok };

        let content = field(result, &["content", "output", "response"]);
        let is_part = |part: &Value| {
            [TEXTS, IMAGES, FILES].as_flattened().iter().any(|kind| part["type"] == *kind)
        };
        match content.as_array().filter(|list| !list.is_empty() && list.iter().all(is_part)) {
            Some(parts) => {
                let mut whole = Message::new(Role::User, USER, "");
                parts.iter().try_for_each(|part| add_content(&mut whole, part))?;
                (call.files, call.result) = (whole.attachments().collect(), whole.text.clone());
            }
            // A program that saves its own messages often keeps a result as the JSON that it was.
            None => call.result = text(content),
        }
        Ok(())
    }
}

/// The first of these fields that is there and is not `null`.
fn field<'v>(object: &'v Value, names: &[&str]) -> &'v Value {
    names.iter().map(|name| &object[name]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// A list, one thing in place of a list, or nothing.
fn parts(value: &Value) -> &[Value] {
    match value {
        Value::Array(parts) => parts,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Adds a text, an image or a file.
fn add_content(message: &mut Message, part: &Value) -> Result<(), String> {
    match (part["type"].as_str(), part.as_str().or(field(part, &["text", "refusal"]).as_str())) {
        (Some(kind), _) if IMAGES.contains(&kind) => message.images.push(image(part)?),
        (Some(kind), _) if FILES.contains(&kind) => message.files.push(file(part)?),
        (_, Some(text)) => {
            message.text.extend([if message.text.is_empty() { "" } else { "\n\n" }, text]);
        }
        (Some(kind), None) => {
            return Err(format!("a part of the type `{kind:.40}` cannot be imported"));
        }
        (None, None) => return Err("its content is not text".into()),
    }
    Ok(())
}

/// Until its result is read, nobody can say whether it ran.
fn call(id: &Value, function: &Value) -> Result<Call, String> {
    let name = function["name"].as_str().ok_or("one of its calls names no function")?;
    Ok(Call {
        status: CallStatus::Interrupted,
        result: OUTCOME_UNKNOWN.into(),
        ..Call::new(text(id), name, text(field(function, &["arguments", "input", "args"])))
    })
}

fn waits(call: &Call) -> bool {
    call.status == CallStatus::Interrupted
}

fn image(part: &Value) -> Result<Image, String> {
    let (link, source) = (&part["image_url"], &part["source"]);
    let url = match source["data"].as_str() {
        Some(data) => format!("data:;base64,{data}"),
        None => {
            link.as_str().or(link["url"].as_str()).or(source["url"].as_str()).unwrap_or("").into()
        }
    };
    Image::from_url(url).map_err(|error| error.to_string())
}

/// One that is known only by a provider's id for it cannot be read.
fn file(part: &Value) -> Result<File, String> {
    let source = Some(field(part, &["file", "source"])).filter(|it| it.is_object()).unwrap_or(part);
    let data = field(source, &["file_data", "data"]).as_str();
    let file = match (data, field(source, &["file_url", "url"]).as_str()) {
        (Some(text), _) if source["type"] == "text" => File::from_bytes(text),
        (Some(url), _) if url.starts_with("data:") => File::from_url(url),
        (Some(data), _) => File::from_url(format!("data:;base64,{data}")),
        (None, Some(url)) => File::link(url, "application/pdf"),
        (None, None) => return Err("one of its files has no content".into()),
    };
    let name = source["filename"].as_str().or(part["title"].as_str()).unwrap_or_default();
    file.map(|file| file.named(name)).map_err(|error| error.to_string())
}
