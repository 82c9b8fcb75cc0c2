//! A request's body as a provider's cache sees it: blocks, in the order of that provider's prompt.

use serde_json::Value;
use swarm_core::models::Api;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Tools,
    Instructions,
    History,
}

pub struct Block {
    pub section: Section,
    /// Where its JSON ends in the prompt's text.
    pub end: usize,
    pub is_breakpoint: bool,
    /// Whether it ends a user's message or a result, where OpenAI may look for a cached prefix.
    pub ends_input: bool,
}

#[derive(Default)]
pub struct Prompt {
    /// The JSON of the blocks, without their breakpoints.
    pub text: String,
    pub blocks: Vec<Block>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Prompt {
    pub fn new(api: Api, body: &Value) -> Self {
        let (tools, (system, messages)) = match api {
            Api::Anthropic => (&body["tools"], (&body["system"], list(&body["messages"]))),
            Api::Gemini => {
                let tools = &body["tools"][0]["functionDeclarations"];
                (tools, (&body["systemInstruction"], list(&body["contents"])))
            }
            _ => {
                let messages = list(body.get("input").unwrap_or(&body["messages"]));
                (&body["tools"], messages.split_first().expect("a system message"))
            }
        };
        let mut sections = [(Section::Tools, tools), (Section::Instructions, system)];
        // Most chat templates write the tools after the system text. Google does not give its order.
        if matches!(api, Api::Gemini | Api::Ollama) {
            sections.reverse();
        }
        let mut prompt = Self::default();
        let history = messages.iter().map(|message| (Section::History, message));
        for (section, value) in sections.into_iter().chain(history).filter(|it| !it.1.is_null()) {
            prompt.add(section, value);
        }
        // Anthropic and OpenAI both put a breakpoint at the end, but Anthropic only if it is asked.
        let last = prompt.blocks.last_mut().expect("a message");
        last.is_breakpoint |= api == Api::OpenAi || body.get("cache_control").is_some();
        prompt
    }

    fn add(&mut self, section: Section, value: &Value) {
        let lists = [value, &value["content"], &value["parts"]].map(list);
        let parts = lists.into_iter().find(|parts| !parts.is_empty());
        let parts = parts.unwrap_or(std::slice::from_ref(value));
        let is_input = value["role"] == "user" || value["type"] == "function_call_output";
        for (position, part) in parts.iter().enumerate() {
            let mut part = part.as_object().expect("a block").clone();
            let marks = ["cache_control", "prompt_cache_breakpoint"].map(|it| part.remove(it));
            self.text += &Value::from(part).to_string();
            self.blocks.push(Block {
                section,
                end: self.text.len(),
                is_breakpoint: marks.iter().any(Option::is_some),
                ends_input: is_input && position + 1 == parts.len(),
            });
        }
    }

    /// Each block's section and text.
    pub fn pieces(&self) -> impl Iterator<Item = (Section, &str)> {
        let starts = [0].into_iter().chain(self.blocks.iter().map(|block| block.end));
        starts.zip(&self.blocks).map(|(start, block)| (block.section, &self.text[start..block.end]))
    }

    /// The first sentence of the instructions, which tells the agents apart.
    pub fn agent(&self) -> &str {
        let instructions = self.pieces().find(|(section, _)| *section == Section::Instructions);
        instructions.and_then(|(_, text)| text.split('.').next()).expect("instructions")
    }

    /// How many bytes the two share at their starts.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.text.bytes().zip(other.text.bytes()).take_while(|(a, b)| a == b).count()
    }
}
