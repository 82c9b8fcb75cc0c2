//! Reading what `useChat` posts.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{AiSdk, Held, HeldCall, answer_id};
use crate::ask::{Action, Answer, Ask, List, MAX_ANSWERS, Output, Posted, Upload};
use crate::problem::{Code, Problem};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'b> {
    id: String,
    #[serde(borrow)]
    messages: Option<List<Message<'b>>>,
    /// The SDK's manual has a client post its last message alone, under this name.
    message: Option<Message<'b>>,
    trigger: Option<Trigger>,
    message_id: Option<String>,
    action: Option<Action>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Trigger {
    SubmitMessage,
    RegenerateMessage,
}

#[derive(Deserialize)]
struct Message<'b> {
    id: String,
    role: String,
    #[serde(borrow)]
    parts: &'b RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'b> {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    state: Option<String>,
    text: Option<String>,
    url: Option<String>,
    media_type: Option<String>,
    filename: Option<String>,
    tool_call_id: Option<String>,
    provider_executed: Option<bool>,
    tool_metadata: Option<Metadata>,
    approval: Option<Approval>,
    #[serde(borrow)]
    output: Option<&'b RawValue>,
    error_text: Option<String>,
}

#[derive(Deserialize)]
struct Metadata {
    status: Option<String>,
}

#[derive(Deserialize)]
struct Approval {
    id: String,
    approved: Option<bool>,
    reason: Option<String>,
}

pub(super) fn read(body: &[u8]) -> Result<(Ask, AiSdk), Problem> {
    let Body { id, messages, message, trigger, message_id, action } = serde_json::from_slice(body)?;
    let missing = || Code::Malformed.because("The request has no `messages`.");
    let mut messages =
        messages.map(|it| it.0).or(message.map(|it| vec![it])).ok_or_else(missing)?;
    messages.retain(|it| matches!(&*it.role, "user" | "assistant"));
    let is_named = |message: &&Message<'_>| message_id.as_ref() == Some(&message.id);
    let is_assistant = |message: &&Message<'_>| message.role == "assistant";

    // An approval can be in any message, which the request then names.
    let named = messages.iter().filter(is_assistant).rfind(is_named);
    let user = messages.last().filter(|it| it.role == "user" && named.is_none());
    let assistant = named.or_else(|| messages.iter().rfind(is_assistant));
    let parts = assistant.map(Message::parts).transpose()?.unwrap_or_default();
    let action = action.or(match trigger {
        Some(Trigger::RegenerateMessage) => Some(Action::Regenerate),
        _ => user.filter(is_named).map(|_| Action::Edit),
    });
    let answers = parts.iter().rev().filter_map(Part::answer).take(MAX_ANSWERS).collect();
    let message = user.map(Message::posted).transpose()?;

    let named_answer = message_id.as_deref().and_then(answer_id::parse);
    let replaces = named_answer.filter(|(question, _)| user.is_some_and(|it| it.id == *question));
    let ask = Ask {
        chat: id,
        key: None,
        action,
        expects_last: message_id.is_none(),
        replaces: replaces.map(|(_, number)| number),
        message,
        answers,
    };

    let mut protocol = AiSdk { question: user.map(|it| it.id.clone()), ..AiSdk::default() };
    if let (None, Some(Message { id, .. })) = (user, assistant)
        && let Some((question, _)) = answer_id::parse(id)
    {
        (protocol.question, protocol.held) = (Some(question.into()), Some(held(id, &parts)));
    }
    Ok((ask, protocol))
}

/// What the client has of the message that it asks to carry on.
fn held(id: &str, parts: &[Part<'_>]) -> Held {
    let is_streaming =
        |it: &Part<'_>| matches!(it.state.as_deref(), Some("streaming" | "input-streaming"));
    let last_step = parts.iter().rposition(|it| it.kind == "step-start").map_or(0, |it| it + 1);
    let is_cut = parts[last_step..].iter().any(is_streaming);
    let mut held = Held { id: id.into(), is_cut, ..Held::default() };
    for part in if is_cut { &parts[..last_step] } else { parts } {
        match (&*part.kind, &part.tool_call_id) {
            ("step-start", _) => held.steps += 1,
            ("data-speaker", _) => held.replies.extend(part.id.clone().zip(Some(held.steps))),
            ("text", _) => held.texts += 1,
            ("reasoning", _) => held.reasonings += 1,
            (_, Some(id)) => {
                let status = part.tool_metadata.as_ref().and_then(|it| it.status.as_deref());
                let call = HeldCall {
                    step: held.steps,
                    has_files: status == Some("ok"),
                    is_declined: part.approval.as_ref().and_then(|it| it.approved) == Some(false),
                };
                held.calls.insert(id.clone(), call);
            }
            _ => {}
        }
    }
    held
}

impl<'b> Message<'b> {
    fn parts(&self) -> Result<Vec<Part<'b>>, Problem> {
        Ok(serde_json::from_str::<List<_>>(self.parts.get())?.0)
    }

    fn posted(&self) -> Result<Posted, Problem> {
        let mut posted = Posted { id: self.id.clone(), texts: Vec::new(), files: Vec::new() };
        for Part { kind, text, url, media_type, filename, .. } in self.parts()? {
            match (&*kind, text, url) {
                ("text", Some(text), _) => posted.texts.push(text),
                ("file", _, Some(url)) => {
                    posted.files.push(Upload { url, media_type, name: filename })
                }
                // The SDK does not show these to a model either.
                _ if kind.starts_with("data-") => {}
                _ => return Err(Posted::unreadable()),
            }
        }
        Ok(posted)
    }
}

impl Part<'_> {
    fn answer(&self) -> Option<Answer> {
        let call_id = self.tool_call_id.clone()?;
        let output = match (self.state.as_deref()?, &self.approval) {
            ("approval-responded", Some(Approval { id, approved: Some(approved), reason })) => {
                let (id, approved, reason) = (id.clone(), *approved, reason.clone());
                return Some(Answer::Approval { id, approved, reason });
            }
            // This server marks each output that it sends.
            _ if self.provider_executed == Some(true) => return None,
            ("output-available", _) => {
                Output::Json(self.output.map_or("null", RawValue::get).into())
            }
            ("output-error", _) => Output::Failure(self.error_text.clone().unwrap_or_default()),
            _ => return None,
        };
        Some(Answer::Output { call_id, output })
    }
}
