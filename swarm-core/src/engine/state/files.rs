//! Writes the bytes of each file to a store once.
//!
//! A file passes through the head, an open reply's rows and the history, and may be in a step's
//! output or the context too. Wherever the JSON for a store has a long `data:` URL, that becomes a
//! record of its own, and the JSON gets the position of the record instead.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

const URL_START: &str = "\"data:";
/// How the string that stands for a URL starts.
const REFERENCE: &str = "data:record,";
/// A shorter URL is not worth a record.
const MIN_BYTES: usize = 256;
const RECORD_START: &str = r#"{"file":""#;
const RECORD_END: &str = r#""}"#;

/// The URLs that the store has.
#[derive(Clone, Debug, Default)]
pub(super) struct StoredFiles {
    /// The position of each one's record, by its hashes.
    positions: HashMap<[u64; 2], u64>,
}

impl StoredFiles {
    /// Reads the records of files, and puts them back into the head and the other records. The
    /// record of a file itself becomes `None`.
    pub fn restore<'a>(
        head: &'a str,
        records: &'a [String],
    ) -> (Self, Cow<'a, str>, impl Iterator<Item = Option<Cow<'a, str>>>) {
        let mut files = Self::default();
        for (position, record) in (0..).zip(records) {
            if let Some(url) = url_in(record) {
                files.positions.insert(files.key(url), position);
            }
        }
        let restore = move |json| {
            replace_urls(json, |reference| {
                let position: usize = reference.strip_prefix(REFERENCE)?.parse().ok()?;
                url_in(records.get(position)?).map(Cow::Borrowed)
            })
        };
        let others = records.iter().map(move |it| url_in(it).is_none().then(|| restore(it)));
        (files, restore(head), others)
    }

    /// Forgets the files from this position on, which were in a commit that the store refused.
    pub fn truncate(&mut self, end: u64) {
        self.positions.retain(|_, position| *position < end);
    }

    /// Puts references into `json`, and appends the files that are new. The first of `records` has
    /// the position `first`.
    pub fn extract(&mut self, json: String, records: &mut Vec<String>, first: u64) -> String {
        let replaced = replace_urls(&json, |url| {
            // Text that looks like a reference gets a record too, so that it is never read as one.
            if url.len() < MIN_BYTES && !url.starts_with(REFERENCE) {
                return None;
            }
            let position = *self.positions.entry(self.key(url)).or_insert_with(|| {
                records.push([RECORD_START, url, RECORD_END].concat());
                first + records.len() as u64 - 1
            });
            Some(format!("{REFERENCE}{position}").into())
        });
        if let Cow::Owned(replaced) = replaced { replaced } else { json }
    }

    /// 128 bits under the map's secret key, which nobody can make collide.
    fn key(&self, url: &str) -> [u64; 2] {
        let hasher: &RandomState = self.positions.hasher();
        [0, 1].map(|half: u8| hasher.hash_one((half, url)))
    }
}

fn url_in(record: &str) -> Option<&str> {
    record.strip_prefix(RECORD_START)?.strip_suffix(RECORD_END)
}

/// Offers `replace` each string in the JSON that starts with `data:` and has no escapes.
fn replace_urls<'a>(
    json: &'a str,
    mut replace: impl FnMut(&str) -> Option<Cow<'a, str>>,
) -> Cow<'a, str> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for quote in memchr::memmem::find_iter(json.as_bytes(), URL_START) {
        // A letter never follows a closing quote, so this one opens a string unless it is escaped.
        let (before, rest) = json.split_at(quote + 1);
        if !before.ends_with("\\\"")
            && let Some(end) = memchr::memchr2(b'"', b'\\', rest.as_bytes())
            && rest[end..].starts_with('"')
            && let Some(other) = replace(&rest[..end])
        {
            replaced.extend([&before[copied..], &other]);
            copied = before.len() + end;
        }
    }
    if copied == 0 { json.into() } else { (replaced + &json[copied..]).into() }
}
