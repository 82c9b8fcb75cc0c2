//! Tells the values that the conversation supplied from those that the model made up.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use swarm_core::history::Role;
use swarm_core::models::ToolSpec;

use super::schema;
use super::situation::Situation;

/// People spell these out, so each stands for its position.
const NUMBER_WORDS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

/// The words of the instructions, the people's messages and the tools' results.
pub(super) struct Evidence {
    words: HashSet<String>,
    /// The numbers by value, however they were written.
    amounts: HashSet<String>,
}

impl Evidence {
    pub fn new(situation: &Situation) -> Self {
        let mut texts = vec![situation.instructions.as_str()];
        for message in &situation.messages {
            if message.role != Role::Agent {
                texts.push(&message.text);
            }
            texts.extend(message.calls.iter().map(|call| call.result.as_str()));
        }
        let amounts = texts.iter().copied().flat_map(amounts).collect();
        let mut words: HashSet<_> = texts.into_iter().flat_map(words).collect();
        for (number, word) in NUMBER_WORDS.iter().enumerate() {
            if words.contains(*word) {
                words.insert(number.to_string());
            }
        }
        Self { words, amounts }
    }

    /// Removes the arguments that the model made up, and names the first that `tool` requires.
    pub fn drop_invented(&self, arguments: &mut Value, tool: &ToolSpec) -> Option<String> {
        let mut missing = None;
        arguments.as_object_mut()?.retain(|name, value| {
            let is_supported = self.supports(name, value, tool.parameters());
            if !is_supported && schema::is_required(tool, name) {
                missing.get_or_insert_with(|| name.clone());
            }
            is_supported
        });
        missing
    }

    /// Whether `value` could have come from the conversation or from the tool's `schema`.
    fn supports(&self, parameter: &str, value: &Value, schema: &Value) -> bool {
        match value {
            Value::Null | Value::Bool(_) => true,
            Value::Array(items) => items.iter().all(|item| self.supports(parameter, item, schema)),
            Value::Object(fields) => {
                fields.iter().all(|(name, item)| self.supports(name, item, schema))
            }
            _ if schema::offers(schema, value) => true,
            Value::Number(number) => amounts(&number.to_string())
                .all(|amount| self.amounts.contains(&amount) || self.words.contains(&amount)),
            Value::String(text) => self.supports_text(parameter, text),
        }
    }

    /// A phrase is the model's to compose, its numbers aside. A short value has to be quoted, and
    /// has to say more than the parameter's name does.
    fn supports_text(&self, parameter: &str, text: &str) -> bool {
        let is_phrase = text.split_whitespace().count() > 2;
        let is_quoted = |word: String| self.words.contains(&word) || is_phrase && !is_number(&word);
        words(text).all(is_quoted)
            && words(text).any(|word| words(parameter).all(|name| name != word))
    }

    /// A pattern for text in which every run of digits is one from the conversation.
    pub fn text_with_known_numbers(&self) -> String {
        let known = self.words.iter().map(String::as_str).filter(|word| is_number(word));
        // A day or a month may lose its leading zero.
        let numbers: BTreeSet<_> =
            known.flat_map(|number| [number, number.trim_start_matches('0')]).collect();
        let number = format!("({})?", Vec::from_iter(numbers).join("|"));
        format!("{number}([^0-9]{number})+")
    }
}

/// The runs of letters and the runs of digits, in lower case: `a`, `17` for `A-17` and for `a17`.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let letters = text.split(|c: char| !c.is_alphabetic());
    let digits = text.split(|c: char| !c.is_ascii_digit());
    letters.chain(digits).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Each number in one spelling: `1250.5` for `1,250.50`, and `7` for `007`.
fn amounts(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
    runs.map(|run| run.trim_matches(['.', ','])).filter(|run| !run.is_empty()).map(|run| {
        let digits = run.replace(',', "");
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let whole = whole.trim_start_matches('0');
        format!("{whole:0>1}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
    })
}

pub(super) fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}
