//! `format!` for a `const fn`.

const CAPACITY: usize = 640;

/// Text built without a heap. What does not fit is cut off.
#[derive(Clone, Copy)]
pub(crate) struct ConstString {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl ConstString {
    pub(crate) const EMPTY: Self = Self { bytes: [0; CAPACITY], len: 0 };

    pub(crate) const fn of(text: &str) -> Self {
        Self::new(text, &[])
    }

    /// `template` with each `{}` replaced by the next of `parts`.
    pub(crate) const fn new(template: &str, parts: &[&str]) -> Self {
        let mut message = Self::EMPTY;
        message.write(template, parts);
        message
    }

    pub(crate) const fn number(number: usize) -> Self {
        let mut message = if number < 10 { Self::EMPTY } else { Self::number(number / 10) };
        message.push(b'0' + (number % 10) as u8);
        message
    }

    /// Appends what [`Self::new`] would make.
    pub(crate) const fn write(&mut self, template: &str, mut parts: &[&str]) {
        let mut template = template.as_bytes();
        loop {
            match (template, parts) {
                ([b'{', b'}', rest @ ..], [part, later @ ..]) => {
                    each!(_, byte in part.as_bytes() => { self.push(*byte) });
                    (template, parts) = (rest, later);
                }
                ([byte, rest @ ..], _) => {
                    self.push(*byte);
                    template = rest;
                }
                ([], _) => return,
            }
        }
    }

    const fn push(&mut self, byte: u8) {
        if self.len < CAPACITY {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
    }

    pub(crate) const fn as_str(&self) -> &str {
        let mut len = self.len;
        loop {
            match str::from_utf8(self.bytes.split_at(len).0) {
                Ok(text) => return text,
                // The text was cut off inside a character.
                Err(cut) => len = cut.valid_up_to(),
            }
        }
    }
}
