//! The benchmark's hash of a database: SHA-256 of the JSON that Python writes, with sorted keys.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

use crate::records::Records;

/// Holds the text of each original record, so that only those which have changed are written again.
pub struct Hasher([Table; 3]);

/// The text `"id": {..}` of each record, by its id.
type Table = BTreeMap<String, Vec<u8>>;

impl Hasher {
    pub fn new(original: &Records) -> Self {
        Self(tables(original))
    }

    /// The hash of the original records with these in place of theirs.
    pub fn hash(&self, changed: &Records) -> String {
        let openings = [r#"{"orders": {"#, r#"}, "products": {"#, r#"}, "users": {"#];
        let mut hash = Sha256::new();
        for ((opening, original), changed) in openings.iter().zip(&self.0).zip(tables(changed)) {
            let entries = original.iter().map(|(id, text)| &**changed.get(id).unwrap_or(text));
            hash.update(opening);
            hash.update(Vec::from_iter(entries).join(&b", "[..]));
        }
        hash.update("}}");
        hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn tables(records: &Records) -> [Table; 3] {
    fn table(records: &BTreeMap<String, impl Serialize>) -> Table {
        let entry = |id, record| [python_json(id), python_json(record)].join(&b": "[..]);
        records.iter().map(|(id, record)| (id.clone(), entry(id, record))).collect()
    }
    [table(&records.orders), table(&records.products), table(&records.users)]
}

fn python_json(value: &impl Serialize) -> Vec<u8> {
    let (mut value, mut text) = (serde_json::json!(value), Vec::new());
    value.sort_all_objects();
    let written = value.serialize(&mut Serializer::with_formatter(&mut text, Python));
    written.expect("writing to memory does not fail");
    text
}

/// A space after each comma and colon, and nothing but printable ASCII.
struct Python;

impl Formatter for Python {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(ascii @ ..=b'~') => out.write_all(&[ascii]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
