//! The floor: the workloads on bare reqwest. Each message is serialised once and appended to a
//! buffer, and of each reply only the content and the calls are parsed.

use std::borrow::Cow;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: &'a RawValue,
}

#[derive(Deserialize)]
struct Chunk {
    choices: Vec<ChunkChoice>,
}

#[derive(Deserialize)]
struct ChunkChoice {
    delta: Message,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(tag = "role", rename = "assistant")]
struct Message {
    content: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call {
    id: String,
    function: Function,
}

#[derive(Deserialize, Serialize)]
struct Function {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
struct LookupArguments<'a> {
    #[serde(borrow)]
    key: Cow<'a, str>,
}

struct Floor {
    http: reqwest::Client,
    url: reqwest::Url,
    /// For each agent, the request up to and including the system message.
    prefixes: [Vec<u8>; 2],
    streamed: bool,
}

impl Floor {
    async fn run(&self, task: String) -> Result<String, Error> {
        let mut history = br#",{"role":"user","content":"#.to_vec();
        serde_json::to_writer(&mut history, &task)?;
        history.push(b'}');
        let mut agent = 0;
        loop {
            let request = (self.http.post(self.url.clone()))
                .header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
                .header(AUTHORIZATION, HeaderValue::from_static("Bearer unused"))
                .body([&self.prefixes[agent][..], &history, b"]}"].concat());
            let response = request.send().await?.error_for_status()?;
            history.push(b',');
            let message = if self.streamed {
                let message = read_stream(response).await?;
                serde_json::to_writer(&mut history, &message)?;
                message
            } else {
                let bytes = response.bytes().await?;
                let raw = serde_json::from_slice::<Reply>(&bytes)?.choices[0].message.get();
                history.extend_from_slice(raw.as_bytes());
                serde_json::from_str(raw)?
            };
            if message.tool_calls.is_empty() {
                return Ok(message.content.unwrap_or_default());
            }
            for call in message.tool_calls {
                history.extend_from_slice(br#",{"role":"tool","tool_call_id":"#);
                serde_json::to_writer(&mut history, &call.id)?;
                history.extend_from_slice(br#","content":"#);
                if call.function.name == "lookup" {
                    let arguments: LookupArguments =
                        serde_json::from_str(&call.function.arguments)?;
                    serde_json::to_writer(&mut history, &bench_harness::lookup(&arguments.key))?;
                } else {
                    agent = 1 - agent;
                    history.extend_from_slice(br#""Transferred.""#);
                }
                history.push(b'}');
            }
        }
    }
}

async fn read_stream(mut response: reqwest::Response) -> Result<Message, Error> {
    let (mut message, mut buffer) = (Message::default(), String::new());
    while let Some(bytes) = response.chunk().await? {
        buffer.push_str(std::str::from_utf8(&bytes)?);
        let complete = buffer.rfind('\n').map_or(0, |at| at + 1);
        let events = buffer[..complete].lines().filter_map(|line| line.strip_prefix("data: "));
        for event in events.filter(|event| *event != "[DONE]") {
            for ChunkChoice { delta } in serde_json::from_str::<Chunk>(event)?.choices {
                message
                    .content
                    .get_or_insert_default()
                    .push_str(&delta.content.unwrap_or_default());
                message.tool_calls.extend(delta.tool_calls);
            }
        }
        buffer.drain(..complete);
    }
    Ok(message)
}

fn prefix(model: &str, colleague: &str) -> Vec<u8> {
    let function = |name: &str, description: &str, parameters| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } });
    let key = json!({ "key": { "type": "string", "description": "What to act on." } });
    let mut tools = [
        ("lookup", "Look a value up by its key."),
        ("search", "Search the knowledge base."),
        ("refund", "Refund an order in full."),
        ("notify", "Send a note to a customer."),
        ("archive", "Archive a finished ticket."),
    ]
    .map(|(name, description)| {
        function(
            name,
            description,
            json!({ "type": "object", "properties": key, "required": ["key"] }),
        )
    })
    .to_vec();
    if model.starts_with("handoffs") {
        let parameters = json!({ "type": "object", "properties": {} });
        tools.push(function(&format!("transfer_to_{colleague}"), "Handles tickets.", parameters));
    }
    let stream = if model.starts_with("streamed") { r#""stream":true,"# } else { "" };
    let system = json!({ "role": "system", "content": bench_harness::system_prompt() });
    format!(r#"{{"model":{},{stream}"tools":{},"messages":[{system}"#, json!(model), json!(tools))
        .into_bytes()
}

/// Runs and meters the workload that the process's arguments name.
pub fn client() {
    let args = bench_harness::args();
    let floor: &Floor = Box::leak(Box::new(Floor {
        http: reqwest::Client::new(),
        url: format!("{}/chat/completions", args.base_url).parse().expect("a URL"),
        prefixes: ["west", "east"].map(|colleague| prefix(&args.model, colleague)),
        streamed: args.model.starts_with("streamed"),
    }));
    bench_harness::runtime().block_on(bench_harness::measure(&args, move |task| async move {
        bench_harness::expect_done(&floor.run(task).await.map_err(|error| format!("{error:?}"))?)
    }));
}
