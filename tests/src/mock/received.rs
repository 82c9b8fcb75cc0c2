//! A request as the server got it, and what it says whatever its format.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::HeaderMap;
use serde_json::Value;

/// The protocol of a request, by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's generateContent.
    Gemini,
    /// Ollama's `/api/chat`.
    Ollama,
    /// Any other path. No rules apply.
    Other,
}

/// One request.
#[derive(Clone, Debug)]
pub struct Received {
    /// Its protocol.
    pub format: Format,
    /// Its path and query.
    pub uri: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body, or `null` if that is not JSON.
    pub body: Value,
    /// Its body as it was sent.
    pub text: String,
    server: String,
}

/// One thing in a request's history.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// Text in the user role.
    User(String),
    /// An image, as its URL or its base64.
    Image(String),
    /// A PDF, as its URL or its base64.
    Pdf(String),
    /// Text in the assistant role.
    Assistant(String),
    /// A call.
    Call {
        /// Its id.
        id: String,
        /// The tool's name.
        name: String,
        /// `null` if they are not JSON.
        arguments: Value,
    },
    /// A call's result.
    Result {
        /// The call's id.
        id: String,
        /// What the model reads.
        text: String,
    },
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Received {
    pub(super) fn new(server: &str, uri: String, headers: HeaderMap, text: String) -> Self {
        let format = match uri.split('?').next().unwrap_or_default() {
            path if path.ends_with("/chat/completions") => Format::Chat,
            path if path.ends_with("/responses") => Format::Responses,
            path if path.ends_with("/messages") => Format::Anthropic,
            path if path.ends_with("enerateContent") => Format::Gemini,
            path if path.ends_with("/api/chat") => Format::Ollama,
            _ => Format::Other,
        };
        let body = serde_json::from_str(&text).unwrap_or_default();
        Self { format, uri, headers, body, text, server: server.to_owned() }
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        let in_path = || self.uri.split_once("/models/")?.1.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// Whether it asks for a stream.
    pub fn streams(&self) -> bool {
        self.body["stream"] == true || self.uri.contains(":streamGenerateContent")
    }

    /// The system text, with its parts joined.
    pub fn instructions(&self) -> String {
        let system = match self.format {
            Format::Anthropic => &self.body["system"],
            Format::Gemini => &self.body["systemInstruction"]["parts"],
            _ => match self.messages().first().filter(|first| first["role"] == "system") {
                Some(system) => &system["content"],
                None => &Value::Null,
            },
        };
        list(system).iter().map(|part| text(&part["text"])).chain([text(system)]).collect()
    }

    /// Each tool's own object, which has its `name`.
    pub fn tools(&self) -> Vec<&Value> {
        let tools = &self.body["tools"];
        match self.format {
            Format::Chat | Format::Ollama => {
                list(tools).iter().map(|tool| &tool["function"]).collect()
            }
            Format::Gemini => list(&tools[0]["functionDeclarations"]).iter().collect(),
            _ => list(tools).iter().collect(),
        }
    }

    /// The names of the tools, in order.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools().into_iter().map(|tool| text(&tool["name"])).collect()
    }

    /// The schema of the tool at this position.
    pub fn schema(&self, position: usize) -> &Value {
        &self.tools()[position][match self.format {
            Format::Anthropic => "input_schema",
            Format::Gemini => "parametersJsonSchema",
            _ => "parameters",
        }]
    }

    /// The history's messages, in the request's own format.
    pub fn messages(&self) -> &[Value] {
        list(match self.format {
            Format::Responses => &self.body["input"],
            Format::Gemini => &self.body["contents"],
            _ => &self.body["messages"],
        })
    }

    /// The history, the same in every format.
    pub fn items(&self) -> Vec<Item> {
        self.messages().iter().flat_map(items).collect()
    }

    /// The images and PDFs inside results.
    pub fn result_files(&self) -> Vec<Item> {
        self.result_parts()
            .filter_map(file)
            .chain(self.messages().iter().flat_map(|message| {
                let images = list(&message["images"]).iter().filter(|_| message["role"] == "tool");
                images.map(|image| Item::Image(text(image).into()))
            }))
            .collect()
    }

    /// The parts of all messages.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Value> {
        let messages = self.messages().iter();
        messages
            .flat_map(|message| ["content", "parts"].map(|field| list(&message[field])))
            .flatten()
    }

    /// The parts of the results that are lists.
    pub(super) fn result_parts(&self) -> impl Iterator<Item = &Value> {
        let nested = self.parts().flat_map(|it| [&it["content"], &it["functionResponse"]["parts"]]);
        nested.chain(self.messages().iter().map(|item| &item["output"])).flat_map(list)
    }

    pub(super) fn thinks(&self) -> bool {
        self.model().contains("think")
    }

    pub(super) fn is_claude(&self) -> bool {
        self.model().contains("claude")
    }

    /// What this server signs for this model. Claude's also covers the first `before` messages,
    /// but for their breakpoints, and the system text and the tools.
    pub(super) fn signature(&self, before: usize) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.server, self.model(), self.format as u8).hash(&mut hasher);
        if self.format == Format::Anthropic || self.is_claude() {
            let mut messages = self.messages()[..before].to_vec();
            let blocks = messages.iter_mut().filter_map(|it| it.get_mut("content")?.as_array_mut());
            for block in blocks.flatten().filter_map(Value::as_object_mut) {
                block.shift_remove("cache_control");
            }
            (&self.body["system"], &self.body["tools"], messages).hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    }
}

/// The image or the PDF in a part.
pub(super) fn file(part: &Value) -> Option<Item> {
    let places = [
        "/image_url/url",
        "/image_url",
        "/file/file_data",
        "/file_data",
        "/file_url",
        "/source/data",
        "/source/url",
        "/inlineData/data",
        "/fileData/fileUri",
    ];
    let content = text(places.iter().find_map(|path| part.pointer(path))?).to_owned();
    let is_pdf = matches!(text(&part["type"]), "file" | "input_file" | "document")
        || ["inlineData", "fileData"].iter().any(|it| part[it]["mimeType"] == "application/pdf");
    Some(if is_pdf { Item::Pdf(content) } else { Item::Image(content) })
}

pub(super) fn items(message: &Value) -> Vec<Item> {
    let owned = |value: &Value| text(value).to_owned();
    let said = |words: &Value| match text(&message["role"]) {
        "user" => Some(Item::User(owned(words))),
        "assistant" | "model" if words != "" => Some(Item::Assistant(owned(words))),
        "tool" => Some(Item::Result { id: owned(&message["tool_call_id"]), text: owned(words) }),
        _ => None,
    };
    let call = |id: &Value, holder: &Value, arguments: &Value| Item::Call {
        id: owned(id),
        name: owned(&holder["name"]),
        arguments: match arguments {
            Value::String(json) => serde_json::from_str(json).unwrap_or_default(),
            object => object.clone(),
        },
    };
    let result = |id: &Value, content: &Value| {
        let words = content.pointer("/0/text").unwrap_or(content);
        Item::Result { id: owned(id), text: owned(words) }
    };
    let part = |part: &Value| {
        if let Some(file) = file(part) {
            return Some(file);
        }
        if let Some(made) = part.get("function") {
            return Some(call(&part["id"], made, &made["arguments"]));
        }
        if let Some(made) = part.get("functionCall") {
            return Some(call(&made["id"], made, &made["args"]));
        }
        if let Some(given) = part.get("functionResponse") {
            return Some(result(&given["id"], given["response"].as_object()?.values().next()?));
        }
        match text(&part["type"]) {
            "tool_use" => Some(call(&part["id"], part, &part["input"])),
            "tool_result" => Some(result(&part["tool_use_id"], &part["content"])),
            "function_call" => Some(call(&part["call_id"], part, &part["arguments"])),
            "function_call_output" => Some(result(&part["call_id"], &part["output"])),
            _ => said(part.get("text")?),
        }
    };
    let parts = ["content", "parts", "tool_calls"].iter().flat_map(|field| list(&message[field]));
    let whole = message.get("content").filter(|content| content.is_string()).and_then(said);
    let images = if message["role"] == "tool" { &[] } else { list(&message["images"]) };
    let images = images.iter().map(|image| Item::Image(owned(image)));
    let is_blank = |item: &Item| matches!(item, Item::User(words) if words.trim().is_empty());
    let whole = whole.filter(|text| images.len() == 0 || !is_blank(text));
    whole.into_iter().chain(images).chain(parts.chain([message]).filter_map(part)).collect()
}
