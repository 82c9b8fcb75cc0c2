//! Reading a chat that another system has saved in the form of OpenAI's or Anthropic's API.

use serde_json::Value;

use super::{Call, CallStatus, File, Image, Message, Role, USER};

/// Why a transcript cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the transcript: {0}")]
pub struct TranscriptError(String);

/// Reads a chat for [`Conversation::import`](crate::Conversation::import).
///
/// The JSON is a list of messages, an object with such a list under `messages`, or one message on
/// each line. The messages are those of OpenAI's Chat Completions or of Anthropic's Messages API.
/// System messages and reasoning are left out. Anything else that a history cannot hold is an
/// error, which names the message.
pub fn parse_transcript(json: &str) -> Result<Vec<Message>, TranscriptError> {
    let values = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
    let values: Result<Vec<Value>, _> = values.into_iter().collect();
    let values = values.map_err(|error| TranscriptError(error.to_string()))?;
    let entries = match &values[..] {
        [] => return Err(TranscriptError("it is empty".into())),
        [whole] => whole.get("messages").unwrap_or(whole).as_array().unwrap_or(&values),
        _ => &values,
    };
    let mut reader = Reader::default();
    for (number, entry) in (1..).zip(entries) {
        reader
            .read(entry)
            .map_err(|cause| TranscriptError(format!("message {number}: {cause}")))?;
    }
    Ok(reader.messages)
}

#[derive(Default)]
struct Reader {
    messages: Vec<Message>,
}

impl Reader {
    fn read(&mut self, entry: &Value) -> Result<(), String> {
        let role = entry["role"].as_str().ok_or("it has no `role`")?;
        let mut message = match &*role.trim().to_lowercase() {
            "system" | "developer" => return Ok(()),
            "user" => Message::new(Role::User, USER, ""),
            // OpenAI's Swarm names the agent as `sender`.
            "assistant" => {
                let name = entry["name"].as_str().or(entry["sender"].as_str());
                Message::new(Role::Agent, name.unwrap_or_default(), "")
            }
            "tool" => return self.answer(|it| it.id == text(&entry["tool_call_id"]), entry),
            "function" => return self.answer(|it| it.name == text(&entry["name"]), entry),
            _ => return Err(format!("the role {role:.40?} is unknown")),
        };
        for part in parts(&entry["content"]) {
            match part["type"].as_str() {
                Some("tool_use") => message.calls.push(call(&part["id"], part, "input")?),
                Some("tool_result") => {
                    self.answer(|it| it.id == text(&part["tool_use_id"]), part)?
                }
                Some("image_url" | "image") => message.images.push(image(part)?),
                Some("file" | "document") => message.files.push(file(part)?),
                Some("thinking" | "redacted_thinking") => {}
                _ => add_text(&mut message.text, part)?,
            }
        }
        for part in parts(&entry["refusal"]) {
            add_text(&mut message.text, part)?;
        }
        for listed in parts(&entry["tool_calls"]) {
            message.calls.push(call(&listed["id"], &listed["function"], "arguments")?);
        }
        for function in parts(&entry["function_call"]) {
            message.calls.push(call(&Value::Null, function, "arguments")?);
        }
        if !message.text.is_empty() || !message.images.is_empty() || !message.calls.is_empty() {
            self.messages.push(message);
        } else if entry.get("content").is_none() {
            return Err("it has no `content`".into());
        }
        Ok(())
    }

    /// Gives a result to the call that waits for it, in the latest message that has one.
    fn answer(
        &mut self,
        is_its_call: impl Fn(&Call) -> bool,
        result: &Value,
    ) -> Result<(), String> {
        let waits = |call: &&mut Call| call.status == CallStatus::Interrupted && is_its_call(call);
        let found = self.messages.iter_mut().rev().find_map(|it| it.calls.iter_mut().find(waits));
        let call = found.ok_or("it holds a result that no earlier call waits for")?;
        call.status = if result["is_error"] == true { CallStatus::Failed } else { CallStatus::Ok };
        let content = result.get("content").unwrap_or(&Value::Null);
        call.result.clear();
        if parts(content).iter().all(|part| part.is_string() || part["type"].is_string())
            && (content.is_string() || content.is_array() || content.is_null())
        {
            return parts(content).iter().try_for_each(|part| add_text(&mut call.result, part));
        }
        // A program that saves its own messages often keeps a result as the JSON that it was.
        call.result = content.to_string();
        Ok(())
    }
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

fn add_text(whole: &mut String, part: &Value) -> Result<(), String> {
    let found = part.as_str().or(part["text"].as_str()).or(part["refusal"].as_str());
    let found = found.ok_or_else(|| match part["type"].as_str() {
        Some(kind) => format!("a part of the type `{kind:.40}` cannot be imported"),
        None => "its content is not text".into(),
    })?;
    whole.extend([if whole.is_empty() { "" } else { "\n\n" }, found]);
    Ok(())
}

/// Until its result is read, nobody can say whether it ran.
fn call(id: &Value, function: &Value, arguments: &str) -> Result<Call, String> {
    let name = function["name"].as_str().ok_or("one of its calls names no function")?;
    Ok(Call {
        status: CallStatus::Interrupted,
        result: "Interrupted: the outcome is unknown.".into(),
        ..Call::new(text(id), name, text(&function[arguments]))
    })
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
    let (given, source) = (&part["file"], &part["source"]);
    let data = given["file_data"].as_str().or(source["data"].as_str());
    let file = match (data, source["url"].as_str()) {
        (Some(text), _) if source["type"] == "text" => File::from_bytes(text),
        (Some(url), _) if url.starts_with("data:") => File::from_url(url),
        (Some(data), _) => File::from_url(format!("data:;base64,{data}")),
        (None, Some(url)) => File::link(url, "application/pdf"),
        (None, None) => return Err("one of its files has no content".into()),
    };
    let name = given["filename"].as_str().or(part["title"].as_str()).unwrap_or_default();
    file.map(|file| file.named(name)).map_err(|error| error.to_string())
}
