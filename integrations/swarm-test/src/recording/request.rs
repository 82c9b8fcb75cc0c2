//! The part of a request that is the same in every run, and that a replay compares.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use swarm_core::history::Role;
use swarm_core::models::Request;
use swarm_core::{File, Message};

use super::secrets::Secrets;

tokio::task_local! {
    /// Names the run of an evaluation. Its runs overlap, and often make equal requests.
    pub(crate) static RUN: String;
}

#[derive(Clone)]
pub(super) struct RecordedRequest {
    pub run: Option<String>,
    pub agent: String,
    pub instructions: Arc<str>,
    pub tools: Arc<[Tool]>,
    pub messages: Vec<Arc<RecordedMessage>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    name: String,
    description: String,
    parameters: Value,
}

/// A message without its ids, times and costs.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordedMessage {
    from: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    images: Vec<String>,
    /// Its other files, and those of its results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    calls: Vec<RecordedCall>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordedCall {
    name: String,
    arguments: String,
    result: String,
}

impl From<&Request<'_>> for RecordedRequest {
    fn from(request: &Request<'_>) -> Self {
        let tools = request.tools.iter().map(|tool| Tool {
            name: tool.name().into(),
            description: tool.description().into(),
            parameters: Value::clone(tool.parameters()),
        });
        Self {
            run: RUN.try_with(String::clone).ok(),
            agent: request.agent.into(),
            instructions: request.instructions.as_ref().into(),
            tools: tools.collect(),
            messages: request.messages.iter().map(|message| Arc::new(recorded(message))).collect(),
        }
    }
}

fn recorded(message: &Message) -> RecordedMessage {
    let calls = message.calls.iter().map(|call| RecordedCall {
        name: call.name.clone(),
        arguments: call.arguments.clone(),
        result: call.result.clone(),
    });
    let mut attachments = message.attachments().map(|file| describe(&file));
    let kind = if message.role == Role::Person { "person " } else { "" };
    RecordedMessage {
        from: format!("{kind}{}", message.author),
        text: message.text.clone(),
        images: attachments.by_ref().take(message.images.len()).collect(),
        files: attachments.collect(),
        calls: calls.collect(),
    }
}

/// Tells files apart without their bytes, and without the parts of a link that can sign it.
fn describe(file: &File) -> String {
    if let Some(data) = file.base64() {
        // FNV-1a, as std's hash may change between releases.
        let hash = data.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        return format!("{} {hash:016x}", file.media_type);
    }
    let link = file.url.split(['?', '#']).next().unwrap_or_default();
    let link = link.split_once("//").map_or(link, |(_, rest)| rest);
    let (authority, path) = link.split_once('/').unwrap_or((link, ""));
    format!("{}/{path}", authority.rsplit('@').next().unwrap_or_default())
}

impl RecordedRequest {
    pub fn may_share_run(&self, other: &Self) -> bool {
        self.run.is_none() || other.run.is_none() || self.run == other.run
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.may_share_run(other)
            && (&self.agent, &self.instructions, &self.tools, &self.messages)
                == (&other.agent, &other.instructions, &other.tools, &other.messages)
    }

    /// Lines to take a difference of. Secrets go first, as indenting would disguise a long one.
    pub fn lines(&self, secrets: &Secrets) -> String {
        let mut lines = String::new();
        let mut section = |title: &str, text: &str| {
            let text = secrets.hide(text).replace('\n', "\n  ");
            lines += &format!("{}:\n  {text}\n", secrets.hide(title));
        };
        section(&format!("instructions of {}", self.agent), &self.instructions);
        for Tool { name, description, parameters } in self.tools.iter() {
            section(&format!("tool {name}"), &format!("{description}\n{parameters:#}"));
        }
        for RecordedMessage { from, text, images, files, calls } in
            self.messages.iter().map(Arc::as_ref)
        {
            if !text.is_empty() || calls.is_empty() {
                section(&format!("{from} says"), text);
            }
            images.iter().for_each(|image| section("image", image));
            files.iter().for_each(|file| section("file", file));
            for RecordedCall { name, arguments, result } in calls {
                section(&format!("{from} calls {name} {arguments}"), result);
            }
        }
        lines
    }
}
