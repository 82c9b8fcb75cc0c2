//! Keeping keys out of errors. Servers echo them, and a URL can hold one.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;

/// Anything shorter is a stand-in like `x`, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 4;
const LONGEST_MESSAGE: usize = 2000;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        // In `Bearer abc`, the last word may be echoed alone.
        for secret in [secret, secret.rsplit(' ').next().unwrap_or_default()] {
            if secret.len() >= SHORTEST_SECRET {
                let in_a_url = utf8_percent_encode(secret, RESERVED).to_string();
                self.0.extend([secret.to_owned(), in_a_url, secret.replace('/', "\\/")]);
            }
        }
    }

    pub fn add_strings(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                let quoted = value.to_string();
                self.add(text);
                self.add(&quoted[1..quoted.len() - 1]);
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_strings(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add_strings(field)),
            _ => {}
        }
    }

    pub fn add_url(&mut self, url: &Url) {
        self.add(url.password().unwrap_or(url.username()));
        let written = url.query().unwrap_or_default().split('&');
        for (pair, (name, decoded)) in written.filter(|p| !p.is_empty()).zip(url.query_pairs()) {
            if name != "api-version" {
                self.add(pair.split_once('=').map_or(pair, |(_, value)| value));
                self.add(&decoded);
            }
        }
    }

    /// The text without secrets, on one line and of a length fit for a log.
    pub fn scrub(&self, text: &str) -> String {
        let mut secrets: Vec<_> = self.0.iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let mut text = secrets.into_iter().fold(text.to_owned(), |t, s| t.replace(s, "[hidden]"));
        if text.len() > LONGEST_MESSAGE {
            text.replace_range(text.floor_char_boundary(LONGEST_MESSAGE).., "…");
        }
        text.replace(char::is_control, " ")
    }
}
