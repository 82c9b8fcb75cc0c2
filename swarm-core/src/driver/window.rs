//! Which messages a request holds. Windows and summaries shape requests, never the history.

use std::borrow::Cow;
use std::sync::Arc;

use crate::engine::Prompt;
use crate::history::{History, Message, Role};

pub(super) fn messages<'a>(
    history: &'a History,
    prompt: &'a Prompt,
    window: Option<usize>,
) -> Cow<'a, [Arc<Message>]> {
    let history = if prompt.sees_history { history.messages() } else { &[] };
    let (own, summary) =
        (&prompt.messages[..], prompt.summary.as_ref().filter(|_| prompt.sees_history));
    let before_window = window.map_or(0, |steps| (history.len() + own.len()).saturating_sub(steps));
    let left_out = before_window.max(summary.map_or(0, |summary| summary.covers));
    if left_out == 0 {
        return match (history, own) {
            (only, []) | ([], only) => Cow::Borrowed(only),
            _ => Cow::Owned([history, own].concat()),
        };
    }
    // The user's newest message always stays, and so do a step's task and brief.
    let is_users = |message: &Arc<Message>| message.role == Role::User;
    let newest = history.iter().rposition(is_users).filter(|position| *position < left_out);
    let (opening, rest) = own.split_at(own.iter().take_while(|it| is_users(it)).count());
    (summary.map(|summary| &summary.message).into_iter())
        .chain(newest.map(|position| &history[position]))
        .chain(history.get(left_out..).unwrap_or_default())
        .chain(opening)
        .chain(rest.iter().skip(left_out.saturating_sub(history.len() + opening.len())))
        .cloned()
        .collect()
}
