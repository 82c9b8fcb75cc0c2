//! Draws arguments from a schema, the user's values and what tools have returned.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::fingerprint;
use super::pool::Pool;
use super::record::stem;

/// Past this depth nothing optional is added, which ends a recursive schema.
const OPTIONAL_DEPTH: usize = 9;
/// Ends a schema that refers to itself with no way out.
const MAX_DEPTH: usize = 200;
const MAX_VALUES: usize = 10_000;
/// The longest list or string that is built to meet a lower bound.
const MAX_PADDING: u64 = 1_000;

const STRINGS: &[&str] = &["x", "", " ", "0", "-1", "*", "é🦀", "' OR 1=1", "x\ny"];
/// Nothing larger is tried unless the schema or the user names it, as a tool may loop that often.
const NUMBERS: &[f64] = &[0.0, 1.0, 2.0, 3.0, -1.0, 5.0, 10.0, 100.0, 1_000.0, 1_000_000.0];

pub(super) struct Generator<'a> {
    rng: &'a mut Rng,
    given: &'a Pool,
    learnt: &'a Pool,
    drawn: usize,
    /// The stem of the name of the field that is being filled.
    field: String,
    /// The fingerprints of the values that have been taken from records.
    taken: Vec<u64>,
}

impl<'a> Generator<'a> {
    pub fn new(rng: &'a mut Rng, given: &'a Pool, learnt: &'a Pool) -> Self {
        Self { rng, given, learnt, drawn: 0, field: String::new(), taken: Vec::new() }
    }

    pub fn arguments(&mut self, schema: &Value) -> Value {
        self.object(schema, schema, 0)
    }

    /// The same arguments with one drawn again, to fit the others.
    pub fn vary(&mut self, schema: &Value, mut arguments: Map<String, Value>) -> Value {
        if let Some((name, property)) =
            schema["properties"].as_object().and_then(|it| self.rng.choice(it))
        {
            let others = arguments.iter().filter(|(other, _)| *other != name).map(|(_, it)| it);
            let values =
                others.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            (self.taken, self.field) = (values.map(fingerprint).collect(), stem(name));
            arguments.insert(name.clone(), self.value(schema, property, 1));
        }
        arguments.into()
    }

    pub fn any(&mut self, schema: &Value) -> Value {
        self.value(schema, schema, 0)
    }

    /// Text that a user or a tool has used, most of the time that there is any.
    pub fn known_text(&mut self) -> Option<String> {
        self.known(|pool| &pool.strings)
    }

    fn known<T: Clone>(&mut self, kind: fn(&Pool) -> &Vec<T>) -> Option<T> {
        let (given, learnt) = (kind(self.given), kind(self.learnt));
        let from = match self.rng.u8(..10) {
            0 => return None,
            1..3 if !learnt.is_empty() => learnt,
            // A few learnt values must not crowd out those of the schema.
            3..8 if given.is_empty() => return None,
            _ if given.is_empty() => learnt,
            _ => given,
        };
        self.rng.choice(from).cloned()
    }

    /// A value that a record has under this field's name. Mostly that record also has a value which
    /// was drawn before, so that an order's id comes with its items, and a name with its address.
    fn recorded(&mut self, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let records = self.given.records.iter().chain(&self.learnt.records);
        let named: Vec<_> =
            records.filter_map(|it| Some((it, it.values_for(&self.field)?))).collect();
        if named.is_empty() {
            let record = self.rng.choice(&self.given.records).filter(|_| self.rng.u8(..4) == 0)?;
            return self.rng.choice(Vec::from_iter(record.values())).filter(|it| fits(it)).cloned();
        }
        let related = named.iter().filter(|(it, _)| self.taken.iter().any(|value| it.has(*value)));
        // Each counts once, however many records have it, and not at all if it is in the call already.
        let mut seen = HashSet::<u64>::from_iter(self.taken.iter().copied());
        let fresh =
            related.flat_map(|(_, values)| *values).filter(|it| seen.insert(fingerprint(it)));
        let fresh = Vec::from_iter(fresh);
        let value = match self.rng.u8(..16) {
            0 => None,
            2.. if !fresh.is_empty() => self.rng.choice(fresh),
            _ => self.rng.choice(named).and_then(|(_, values)| self.rng.choice(values)),
        };
        let value = value.filter(|it| fits(it))?;
        self.taken.push(fingerprint(value));
        Some(value.clone())
    }

    fn value(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        self.drawn += 1;
        if depth > MAX_DEPTH || self.drawn > MAX_VALUES {
            return Value::Null;
        }
        if let Some(target) = schema["$ref"].as_str().and_then(|to| root.pointer(to.get(1..)?)) {
            return self.value(root, target, depth + 1);
        }
        if let Some(choice) = self.one_of(&schema["enum"]) {
            return choice.clone();
        }
        if self.rng.u8(..4) == 0
            && let Some(example) = self.one_of(&schema["examples"]).or(schema.get("default"))
        {
            return example.clone();
        }
        let kind = self.one_of(&schema["type"]).unwrap_or(&schema["type"]).as_str();
        if kind != Some("object")
            && let Some(branch) = self.one_of(&schema["anyOf"])
        {
            return self.value(root, branch, depth + 1);
        }
        let any = ["string", "string", "integer", "boolean", "null"];
        match kind.unwrap_or_else(|| any[self.rng.usize(..any.len())]) {
            "string" => self.string(schema).into(),
            kind @ ("integer" | "number") => self.number(schema, kind == "integer"),
            "boolean" => self.rng.bool().into(),
            "array" => self
                .known_structure(Value::is_array)
                .unwrap_or_else(|| self.array(root, schema, depth)),
            "object" => self
                .known_structure(Value::is_object)
                .unwrap_or_else(|| self.object(root, schema, depth)),
            _ => Value::Null,
        }
    }

    fn one_of<'v>(&mut self, list: &'v Value) -> Option<&'v Value> {
        self.rng.choice(list.as_array()?)
    }

    fn known_structure(&mut self, fits: fn(&Value) -> bool) -> Option<Value> {
        self.known(|pool| &pool.structures).filter(|it| fits(it) && self.rng.u8(..3) == 0)
    }

    fn object(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        let mut object = Map::new();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if required.iter().any(|it| it == name) || depth < OPTIONAL_DEPTH && self.rng.bool() {
                self.field = stem(name);
                object.insert(name.clone(), self.value(root, property, depth + 1));
            }
        }
        if let others @ Value::Object(_) = &schema["additionalProperties"] {
            for _ in 0..self.rng.usize(..if depth < OPTIONAL_DEPTH { 3 } else { 1 }) {
                let key = self.string(&schema["propertyNames"]);
                object.entry(key).or_insert_with(|| self.value(root, others, depth + 1));
            }
        }
        // An enum that is flattened into a struct.
        if let Some(branch) = self.one_of(&schema["anyOf"])
            && let Value::Object(more) = self.value(root, branch, depth + 1)
        {
            object.extend(more);
        }
        object.into()
    }

    fn array(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        let extra =
            if depth < OPTIONAL_DEPTH { [0, 1, 1, 1, 2, 3][self.rng.usize(..6)] } else { 0 };
        let least = schema["minItems"].as_u64().unwrap_or(0).min(MAX_PADDING);
        let length = (least.saturating_sub(1) + extra)
            .max(least)
            .min(schema["maxItems"].as_u64().unwrap_or(u64::MAX));
        let item = |index| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
        (0..length as usize).map(|index| self.value(root, item(index), depth + 1)).collect()
    }

    fn string(&mut self, schema: &Value) -> String {
        if let Some(Value::String(text)) = self.recorded(Value::is_string) {
            return text;
        }
        let formatted = match schema["format"].as_str() {
            Some("date") => Some("2024-02-29"),
            Some("date-time") => Some("2024-02-29T12:00:00Z"),
            Some("time") => Some("12:00:00"),
            Some("uuid") => Some("00000000-0000-4000-8000-000000000000"),
            Some("email") => Some("someone@example.invalid"),
            Some("uri") => Some("https://example.invalid/"),
            Some("ipv4") => Some("192.0.2.1"),
            _ => None,
        };
        if let Some(formatted) = formatted.filter(|_| self.rng.bool()) {
            return formatted.to_owned();
        }
        let text = self.known_text();
        let text = text.unwrap_or_else(|| STRINGS[self.rng.usize(..STRINGS.len())].to_owned());
        let least = schema["minLength"].as_u64().unwrap_or(0).min(MAX_PADDING);
        format!("{text:x<0$}", least as usize)
    }

    fn number(&mut self, schema: &Value, whole: bool) -> Value {
        let bound = |inclusive: &str, exclusive: &str, inward: f64| {
            schema[inclusive].as_f64().or_else(|| Some(schema[exclusive].as_f64()? + inward))
        };
        let step = if whole { 1.0 } else { 0.001 };
        let least = bound("minimum", "exclusiveMinimum", step);
        let most = bound("maximum", "exclusiveMaximum", -step);
        let fits = |number: f64| {
            least.is_none_or(|least| number >= least) && most.is_none_or(|most| number <= most)
        };
        let is_usable =
            |known: &Value| known.as_f64().is_some_and(fits) && !(whole && known.is_f64());
        if let Some(recorded) = self.recorded(is_usable) {
            return recorded;
        }
        if let Some(known) = self.known(|pool| &pool.numbers)
            && is_usable(&known)
            && self.rng.u8(..4) > 0
        {
            return known;
        }
        let usual = NUMBERS[self.rng.usize(..NUMBERS.len())];
        let (low, high) = match (least, most) {
            (Some(least), Some(most)) => (least, most),
            (Some(least), None) => (least, least + 20.0),
            (None, Some(most)) => (most - 20.0, most),
            (None, None) => (-5.0, 20.0),
        };
        let number = match self.rng.u8(..8) {
            0..4 if fits(usual) => usual,
            4 => [low, high][self.rng.usize(..2)],
            _ => low + self.rng.f64() * (high - low + if whole { 1.0 } else { 0.0 }),
        };
        if whole { json!(number.floor() as i64) } else { json!(number) }
    }
}
