//! The marks that tell Claude, and GPT from 5.6, where a prefix to cache ends.
//!
//! A request may have four: two in the instructions, one at its end, and for Claude one where the
//! speaker's previous request ended.

use std::borrow::Cow;

use super::Attempt;
use super::body::WriteJson;
use crate::models::view::is_blank;
use crate::models::{Entry, Request};

impl Attempt<'_> {
    /// The field that marks a block in Anthropic's way, after a comma.
    ///
    /// It follows a `cache_control` among the body fields, because the API refuses an entry that
    /// expires sooner than a later one.
    pub(super) fn anthropic_breakpoint(&self) -> Option<Cow<'static, str>> {
        let fields = &self.request.settings.body_fields;
        let own = fields.iter().rfind(|(name, _)| name == "cache_control").map(|(_, value)| value);
        if !self.asks_for_caching() || own.is_some_and(|value| value.is_null()) {
            return None;
        }
        Some(match own.and_then(|value| value.get("ttl")) {
            Some(ttl) => format!(r#","cache_control":{{"type":"ephemeral","ttl":{ttl}}}"#).into(),
            None => r#","cache_control":{"type":"ephemeral"}"#.into(),
        })
    }

    /// The field that marks a part in OpenAI's way, after a comma, if the model needs it.
    pub(super) fn openai_breakpoint(&self) -> Option<&'static str> {
        (self.target.needs_cache_breakpoint && self.asks_for_caching())
            .then_some(r#","prompt_cache_breakpoint":{"mode":"explicit"}"#)
    }
}

/// Writes the instructions as a list of parts of the type `kind`, each ending in the breakpoint.
///
/// What is likely to be the same for every customer gets a part of its own, so that all
/// conversations share it.
pub(super) fn write_instructions(
    out: &mut Vec<u8>,
    request: &Request<'_>,
    kind: &str,
    breakpoint: Option<&str>,
) {
    // A hook may have changed the text since its length was noted.
    let halves = (request.instructions.split_at_checked(request.stable_length))
        .filter(|(stable, rest)| stable.ends_with("\n\n") && !is_blank(stable) && !is_blank(rest));
    let opening = [r#"{"type":""#, kind, r#"","text":"#].concat();
    out.raw("[").raw(&opening);
    if let (Some(breakpoint), Some((stable, rest))) = (breakpoint, halves) {
        out.json(stable).raw(breakpoint).raw("},").raw(&opening).json(rest);
    } else {
        out.instructions(request);
    }
    out.raw(breakpoint.unwrap_or_default()).raw("}]");
}

/// The position of the speaker's last reply, if so much has happened since that Claude may not find
/// the request which led to it. Claude looks back only 20 blocks from a breakpoint.
pub(super) fn distant_reply(entries: &[Entry<'_>]) -> Option<usize> {
    /// Leaves room for the reply's thinking and text, and for the files of results.
    const NEAR: usize = 12;
    let blocks = |entry: &Entry<'_>| match entry {
        Entry::Assistant(step) => 2 * step.calls().len(),
        Entry::User(inputs) => inputs.iter().map(|input| 1 + input.files().count()).sum(),
    };
    let last = entries.iter().rposition(|entry| matches!(entry, Entry::Assistant(_)))?;
    (entries[last..].iter().map(blocks).sum::<usize>() > NEAR).then_some(last)
}
