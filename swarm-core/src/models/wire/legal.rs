//! A call's id, name and arguments, in forms that every API accepts.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::history::Call;

/// A hash that is the same in every process and release, because it is saved and sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        let mut fingerprint = Self::default();
        fingerprint.add(bytes);
        fingerprint
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|word| self.mix(u64::from_le_bytes(*word)));
        rest.iter().for_each(|byte| self.mix(u64::from(*byte)));
        self.mix(bytes.len() as u64);
    }

    fn mix(&mut self, word: u64) {
        let product = (self.0 ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.0 = product ^ product >> 29;
    }

    pub fn value(self) -> u64 {
        self.0
    }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// The call's own id where that is legal everywhere but at Mistral.
pub(super) fn id(call: &Call) -> Cow<'_, str> {
    if (1..=40).contains(&call.id.len()) && call.id.chars().all(is_word) {
        call.id.as_str().into()
    } else {
        short_id(call)
    }
}

/// Nine letters or digits, which follow from the call's own id.
pub(super) fn short_id(call: &Call) -> Cow<'_, str> {
    const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return call.id.as_str().into();
    }
    let hash = Fingerprint::of(call.id.as_bytes()).value();
    (0..9).map(|place| char::from(DIGITS[(hash / 62_u64.pow(place) % 62) as usize])).collect()
}

/// A model can invent any name, and the APIs refuse it when it comes back as history.
pub(super) fn name(call: &Call) -> Cow<'_, str> {
    match call.name.as_str() {
        "" => "unnamed".into(),
        name if name.len() <= 64 && name.chars().all(is_word) => name.into(),
        name => name.chars().map(|c| if is_word(c) { c } else { '_' }).take(64).collect(),
    }
}

pub(super) fn arguments(call: &Call) -> Map<String, Value> {
    serde_json::from_str(&call.arguments).unwrap_or_default()
}
