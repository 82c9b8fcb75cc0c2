//! Tells types apart in a constant, where `TypeId`s cannot be compared.

use super::Tree;
use crate::graph::validate::{each, same};

/// A type as the user wrote it.
#[derive(Clone, Copy)]
pub struct WrittenType {
    pub(crate) text: &'static str,
    /// Zero unless it is itself a `#[data]` type.
    pub(crate) id: u64,
    /// The types that come with a parameter that the model supplies: its own, and its fields'.
    /// Empty for text and numbers, for a rejected parameter and for anything but a parameter.
    supplied: &'static [Tree],
    /// The compiler's name for it, with full paths and no aliases. A constant cannot know this.
    full_name: Option<&'static str>,
}

impl WrittenType {
    pub const fn new(text: &'static str, id: u64) -> Self {
        Self { text, id, supplied: &[], full_name: None }
    }

    /// A parameter, which is `accepted` if it has a schema.
    pub const fn input(text: &'static str, accepted: bool, trees: &'static [Tree]) -> Self {
        Self { text, id: 0, supplied: if accepted { trees } else { &[] }, full_name: None }
    }

    pub(crate) const fn with_full_name(self, full_name: &'static str) -> Self {
        Self { full_name: Some(full_name), ..self }
    }

    /// Whether the model, in supplying this parameter, would supply the `#[data]` type `id`.
    const fn supplies(&self, id: u64) -> bool {
        id != 0 && Tree { id: 0, fields: self.supplied }.holds(id)
    }

    /// Whether the model, in supplying this parameter, would supply a `trusted`.
    pub(super) const fn holds(&self, trusted: &Self) -> bool {
        if let (Some(outer), Some(inner)) = (self.full_name, trusted.full_name) {
            return self.supplies(trusted.id) || !is_common(inner) && mentions(outer, inner);
        }
        if trusted.id != 0 {
            return self.supplies(trusted.id);
        }
        // The trusted type is not `#[data]`, so only its spelling is known. Common types are
        // exempt: a `String` dependency must not forbid `String` parameters.
        const COMMON: [&str; 6] = ["String", "Value", "PathBuf", "Duration", "Url", "Uuid"];
        let mut has_unknown = false;
        each!(_, tree in self.supplied => { has_unknown |= tree.id == 0 });
        has_unknown
            && trusted.is_named_in(self.text)
            && matches!(trusted.name().as_bytes(), [b'A'..=b'Z', ..])
            && !trusted.is_among(&COMMON)
    }

    /// Whether two types look like one: by id if they have them, or else by spelling.
    pub(super) const fn is_like(&self, other: &Self) -> bool {
        self.id == other.id && (self.id != 0 || self.is_spelt_like(other))
    }

    pub(super) const fn is_spelt_like(&self, other: &Self) -> bool {
        same(self.name(), other.name())
    }

    /// Whether it is one of `names`, with or without a path or arguments.
    pub(super) const fn is_among(&self, names: &[&str]) -> bool {
        let head = self.name().split_at(word_end(self.name(), 0)).0;
        each!(_, name in names => {
            if same(name, head) {
                return true;
            }
        });
        false
    }

    /// Whether its name is a word of `text`, as `Db` is of `Arc<Db>`.
    pub(super) const fn is_named_in(&self, text: &str) -> bool {
        let mut start = 0;
        while start < text.len() {
            let end = word_end(text, start);
            if same(text.split_at(end).0.split_at(start).1, self.name()) {
                return true;
            }
            start = end + 1;
        }
        false
    }

    /// `Db` for `crate::store::Db`.
    const fn name(&self) -> &str {
        let mut start = 0;
        loop {
            match self.text.as_bytes().split_at(word_end(self.text, start)) {
                (path, [b':', b':', ..]) => start = path.len() + 2,
                _ => return self.text.split_at(start).1,
            }
        }
    }
}

/// Whether a full name is that of a primitive or of a type that any program uses for plain data.
const fn is_common(full_name: &str) -> bool {
    let (origin, rest) = full_name.split_at(word_end(full_name, 0));
    let mut common = !matches!(rest.as_bytes(), [b':', b':', ..]);
    each!(_, name in &["alloc", "core", "std", "serde_json", "url", "uuid"] => {
        common |= same(name, origin);
    });
    common
}

/// Whether the full name `outer` is `inner`, or has it inside as `Vec<a::Db>` has `a::Db`.
const fn mentions(outer: &str, inner: &str) -> bool {
    let (mut start, mut end) = (0, 0);
    while end <= outer.len() {
        if end == outer.len()
            || matches!(
                outer.as_bytes()[end],
                b'<' | b'>' | b'(' | b')' | b'[' | b']' | b',' | b';' | b' '
            )
        {
            if same(outer.split_at(end).0.split_at(start).1, inner) {
                return true;
            }
            start = end + 1;
        }
        end += 1;
    }
    same(outer, inner)
}

const fn word_end(text: &str, mut position: usize) -> usize {
    let (bytes, len) = (text.as_bytes(), text.len());
    while position < len
        && matches!(bytes[position], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 128..)
    {
        position += 1;
    }
    position
}
