//! A request in the words and tags that SmolLM3 was trained on.

use std::io;
use std::iter::once;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use serde_json::{Value, json};
use swarm_core::models::{Entry, Request, Step, ToolSpec};

use super::{CALL_END, CALL_START};
use crate::runtime::{MESSAGE_END, MESSAGE_START, Piece};

/// Follows the tools. Without it the model is nearly as likely to talk about a call as to make it.
const ADVICE: &str = "To call a function, reply with the call alone. Never announce a call or ask \
                      for permission to make it. Take each argument from the conversation, and \
                      never make one up. Keep calling functions until you have all that the user \
                      asked for, and then answer briefly.";

/// How a model's messages are laid out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Template {
    /// Plain ChatML.
    ChatMl,
    /// ChatML with a header and empty `<think>` blocks, which switch the model's reasoning off.
    SmolLm3,
}

pub(crate) fn prompt(request: &Request<'_>, template: Template) -> Vec<Piece> {
    let mut prompt = Prompt { pieces: Vec::new(), template };
    prompt.system(request);
    for entry in request.entries() {
        match entry {
            Entry::User(inputs) => {
                let texts = Vec::from_iter(inputs.iter().flat_map(|input| {
                    once(input.text()).chain(input.files().map(|file| file.note().into()))
                }));
                prompt.open("user").text(texts.join("\n\n")).close();
            }
            Entry::Assistant(step) => prompt.step(&step),
        }
    }
    prompt.open_assistant();
    prompt.pieces
}

struct Prompt {
    pieces: Vec<Piece>,
    template: Template,
}

impl Prompt {
    fn system(&mut self, request: &Request<'_>) {
        self.open("system");
        if self.template == Template::SmolLm3 {
            self.text("## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n");
        }
        self.text(request.instructions.trim());
        if !request.tools.is_empty() {
            self.text(
                "\n\n### Tools\n\nYou may call one or more functions to assist with the user \
                 query.\nYou are provided with function signatures within <tools></tools> XML \
                 tags:\n\n<tools>\n",
            );
            for tool in request.tools.iter() {
                self.text(spaced(&signature(tool))).text("\n");
            }
            self.text("</tools>\n\nFor each function call, return a json object with function ");
            self.text("name and arguments within ").marker(CALL_START).marker(CALL_END);
            self.text(" XML tags:\n").call("<function-name>", "<args-json-object>").text("\n\n");
            self.text(ADVICE).text("\n\n");
        }
        self.close();
    }

    fn step(&mut self, step: &Step<'_>) {
        self.open_assistant().text(step.text());
        for (index, call) in step.calls().iter().enumerate() {
            if index > 0 || !step.text().is_empty() {
                self.text("\n");
            }
            let arguments = serde_json::from_str(&call.arguments).unwrap_or(json!({}));
            self.call(&spaced(&json!(call.name)), &spaced(&arguments));
        }
        self.close();
        for call in step.calls() {
            self.open("user").marker("<tool_response>").text(format!("\n{}\n", call.result_text()));
            call.result_files().for_each(|file| _ = self.text(file.note()).text("\n"));
            self.marker("</tool_response>").close();
        }
    }

    fn call(&mut self, name: &str, arguments: &str) -> &mut Self {
        let json = format!("\n{{\"name\": {name}, \"arguments\": {arguments}}}\n");
        self.marker(CALL_START).text(json).marker(CALL_END)
    }

    fn open_assistant(&mut self) -> &mut Self {
        self.open("assistant");
        if self.template == Template::SmolLm3 {
            self.marker("<think>").text("\n\n").marker("</think>").text("\n");
        }
        self
    }

    fn open(&mut self, role: &str) -> &mut Self {
        self.marker(MESSAGE_START).text(role).text("\n")
    }

    fn close(&mut self) {
        self.marker(MESSAGE_END).text("\n");
    }

    fn marker(&mut self, name: &'static str) -> &mut Self {
        self.pieces.push(Piece::Marker(name));
        self
    }

    fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.pieces.push(Piece::Text(text.into()));
        self
    }
}

fn signature(tool: &ToolSpec) -> Value {
    let parameters: &Value = tool.parameters();
    json!({"name": tool.name(), "description": tool.description(), "parameters": parameters})
}

/// JSON on one line, with a space after each comma and colon, as the model writes it.
fn spaced(value: &Value) -> String {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Spaced)).expect("it is JSON");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
