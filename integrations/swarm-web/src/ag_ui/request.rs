//! Reading a `RunAgentInput`. Its `state`, `context` and `tools` are never read.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{AgUi, result_id};
use crate::ask::{Action, Answer, Ask, List, MAX_ANSWERS, Output, Posted, Upload};
use crate::problem::{Code, Problem};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input<'b> {
    thread_id: String,
    run_id: String,
    #[serde(borrow)]
    messages: List<Message<'b>>,
    forwarded_props: Option<&'b RawValue>,
    resume: Option<List<Resume>>,
}

#[derive(Deserialize)]
struct Props {
    action: Option<Action>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'b> {
    id: String,
    role: String,
    #[serde(borrow)]
    content: Option<&'b RawValue>,
    tool_call_id: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct ContentPart {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    source: Option<Source>,
    metadata: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    #[serde(rename = "type")]
    kind: String,
    value: String,
    mime_type: Option<String>,
}

#[derive(Deserialize)]
struct FileMetadata {
    filename: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resume {
    interrupt_id: String,
    status: ResumeStatus,
    payload: Option<Payload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ResumeStatus {
    Resolved,
    Cancelled,
}

/// Another field may be an edit, and then the call must not run as it was listed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Payload {
    approved: bool,
    reason: Option<String>,
}

pub(super) fn read(body: &[u8]) -> Result<(Ask, AgUi), Problem> {
    let Input { thread_id, run_id, messages: List(messages), forwarded_props, resume } =
        serde_json::from_slice(body)?;
    let props = forwarded_props.map(RawValue::get).filter(|it| it.starts_with('{'));
    let action = props.map(serde_json::from_str::<Props>).transpose()?.and_then(|it| it.action);

    let resume = resume.into_iter().flat_map(|it| it.0).map(Resume::answer);
    let outputs = messages.iter().rev().filter_map(Message::output);
    let answers = resume.chain(outputs.map(Ok)).take(MAX_ANSWERS).collect::<Result<_, _>>()?;
    let last = messages.iter().rfind(|it| matches!(&*it.role, "user" | "assistant" | "tool"));
    let message = last.filter(|it| it.role == "user").map(Message::posted).transpose()?;

    let ask = Ask {
        chat: thread_id.clone(),
        key: Some(run_id.clone()),
        action,
        expects_last: false,
        replaces: None,
        message,
        answers,
    };
    let posted = messages.into_iter().filter(|it| !matches!(&*it.role, "tool" | "activity"));
    let posted = posted.map(|message| message.id).collect();
    Ok((ask, AgUi { thread_id, run_id, posted, open: Vec::new() }))
}

impl Resume {
    fn answer(self) -> Result<Answer, Problem> {
        let (approved, reason) = match (self.status, self.payload) {
            (ResumeStatus::Cancelled, _) => (false, None),
            (ResumeStatus::Resolved, Some(Payload { approved, reason })) => (approved, reason),
            (ResumeStatus::Resolved, None) => {
                return Err(Code::Malformed.because("A resume needs a payload with `approved`."));
            }
        };
        Ok(Answer::Approval { id: self.interrupt_id, approved, reason })
    }
}

impl Message<'_> {
    fn posted(&self) -> Result<Posted, Problem> {
        let mut posted = Posted { id: self.id.clone(), texts: Vec::new(), files: Vec::new() };
        let content = self.content.map_or("[]", RawValue::get);
        if content.starts_with('"') {
            posted.texts.push(serde_json::from_str(content)?);
            return Ok(posted);
        }
        for part in serde_json::from_str::<List<ContentPart>>(content)?.0 {
            match (&*part.kind, part.text, part.source) {
                ("text", Some(text), _) => posted.texts.push(text),
                ("image" | "document", _, Some(Source { kind, value, mime_type }))
                    if kind != "file" =>
                {
                    let url = if kind == "data" { format!("data:;base64,{value}") } else { value };
                    let metadata = part.metadata.and_then(|it| serde_json::from_str(it.get()).ok());
                    let name = metadata.map(|it: FileMetadata| it.filename);
                    posted.files.push(Upload { url, media_type: mime_type, name });
                }
                _ => return Err(Posted::unreadable()),
            }
        }
        Ok(posted)
    }

    /// The result of a front-end tool. Those that this server sent have ids of its own.
    fn output(&self) -> Option<Answer> {
        let call_id = self.tool_call_id.clone();
        let call_id = call_id.filter(|id| self.role == "tool" && self.id != result_id(id))?;
        let output = match (&self.error, self.posted()) {
            (Some(reason), _) => Output::Failure(reason.clone()),
            (None, Ok(content)) if content.files.is_empty() => Output::Text(content.text()),
            _ => Output::Unreadable,
        };
        Some(Answer::Output { call_id, output })
    }
}
