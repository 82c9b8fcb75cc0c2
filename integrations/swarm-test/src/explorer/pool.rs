//! Values worth trying as arguments: the user's own, or those that tools have returned.

use serde_json::Value;

use super::record::Record;

const MAX_LEARNT: usize = 256;
const MAX_LEARNT_RECORDS: usize = 32;

/// Values, sorted by the parameters that they could fill.
#[derive(Default)]
pub(super) struct Pool {
    pub strings: Vec<String>,
    pub numbers: Vec<Value>,
    /// Whole lists and objects.
    pub structures: Vec<Value>,
    pub records: Vec<Record>,
}

impl Pool {
    pub fn of(values: &[Value]) -> Self {
        let mut pool = Self::default();
        for value in values {
            match value {
                Value::String(text) => pool.add_text(text),
                Value::Number(number) => pool.add_text(&number.to_string()),
                other => pool.structures.push(other.clone()),
            }
            pool.records.extend(objects(value).map(Record::of));
        }
        pool
    }

    /// Keeps the parts of a result: its fields, and the words in its text that look like ids.
    pub fn learn(&mut self, result: &Value) {
        self.records.extend(objects(result).take(MAX_LEARNT_RECORDS).map(Record::of));
        self.records.drain(..self.records.len().saturating_sub(MAX_LEARNT_RECORDS));
        self.learn_parts(result);
    }

    fn learn_parts(&mut self, result: &Value) {
        if self.strings.len() >= MAX_LEARNT {
            self.strings.drain(..MAX_LEARNT / 2);
            self.numbers.drain(..self.numbers.len() / 2);
        }
        match result {
            Value::String(text) => self.learn_text(text),
            Value::Number(number) => self.add_text(&number.to_string()),
            Value::Array(items) => {
                items.iter().take(MAX_LEARNT).for_each(|item| self.learn_parts(item))
            }
            Value::Object(fields) => {
                fields.values().take(MAX_LEARNT).for_each(|field| self.learn_parts(field));
                fields.keys().take(MAX_LEARNT).for_each(|key| self.learn_ids(key));
                if self.structures.len() < MAX_LEARNT && !self.structures.contains(result) {
                    self.structures.push(result.clone());
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn learn_text(&mut self, text: &str) {
        let is_prose = text.len() > 200 || text.ends_with(['.', '?', '!']);
        if !is_prose {
            self.add_text(text);
        }
        self.learn_ids(text);
    }

    pub fn learn_ids(&mut self, text: &str) {
        let words = text.split(|c: char| c.is_whitespace() || ",;=\"()[]".contains(c));
        for written in words.take(MAX_LEARNT) {
            let word = written.trim_matches(|c: char| !c.is_alphanumeric());
            let is_id = written.starts_with(['`', '\''])
                || word.contains(|c: char| c.is_ascii_digit() || "-_@/".contains(c))
                || word.chars().skip(1).any(char::is_uppercase);
            if is_id {
                self.add_text(word);
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        if !self.strings.iter().any(|known| known == text) {
            self.strings.push(text.to_owned());
            self.numbers.extend(text.parse().map(Value::Number));
        }
    }
}

/// The value if it is an object, or else the objects that it lists.
fn objects(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter(|item| item.is_object())
}
