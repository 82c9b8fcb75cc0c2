//! Text that must stay out of a recording.

use serde_json::Value;

/// A shorter value in the environment is likely a plain word, which a prompt may hold by chance.
const SHORTEST_IN_ENVIRONMENT: usize = 12;

/// Each secret with the placeholder that stands for it, longest first.
pub(super) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn from_environment() -> Self {
        let mut secrets = Self(Vec::new());
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let upper = name.to_uppercase();
            if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| upper.contains(word))
                && value.trim().len() >= SHORTEST_IN_ENVIRONMENT
            {
                secrets.add(&name, value.trim());
            }
        }
        secrets
    }

    pub fn add(&mut self, name: &str, value: &str) {
        // Arguments and results are JSON text, in which a secret may be spelt with escapes.
        let quoted = Value::from(value).to_string();
        for (spelling, suffix) in [(&quoted[1..quoted.len() - 1], " in JSON"), (value, "")] {
            let placeholder = format!("[secret {name}{suffix}]");
            self.0.retain(|(_, known)| *known != placeholder);
            // A value's last name wins, since a replay may lack the variable that it came from.
            if !value.is_empty() {
                self.0.insert(0, (spelling.to_owned(), placeholder));
            }
        }
        self.0.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
    }

    pub fn hide(&self, text: &str) -> String {
        replace(text, self.0.iter().map(|(secret, placeholder)| (secret, placeholder)))
    }

    pub fn reveal(&self, text: &str) -> String {
        replace(text, self.0.iter().map(|(secret, placeholder)| (placeholder, secret)))
    }
}

/// Makes one pass, so that nothing is found inside a replacement.
fn replace<'s>(mut text: &str, pairs: impl Iterator<Item = (&'s String, &'s String)>) -> String {
    let pairs: Vec<_> = pairs.filter(|(from, _)| text.contains(*from)).collect();
    let mut replaced = String::new();
    while let Some((at, from, to)) = (pairs.iter())
        .filter_map(|(from, to)| Some((text.find(*from)?, from, to)))
        .min_by_key(|(at, ..)| *at)
    {
        replaced.extend([&text[..at], to]);
        text = &text[at + from.len()..];
    }
    replaced + text
}

/// The same JSON with each string rewritten.
pub(super) fn map_strings(value: Value, rewrite: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| map_strings(item, rewrite)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key, map_strings(field, rewrite))).collect()
        }
        other => other,
    }
}
