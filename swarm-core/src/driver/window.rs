//! Which messages a request holds. Windows, summaries and caps shape requests, never the history.

use std::borrow::Cow;
use std::sync::Arc;

use super::settings::Settings;
use crate::engine::{Cap, Error, ErrorKind, Overflow, Prompt, Speaker};
use crate::history::{History, Message, Role};

pub(super) fn messages<'a>(
    history: &'a History,
    prompt: &'a Prompt,
    settings: &Settings,
) -> Cow<'a, [Arc<Message>]> {
    let window = match prompt.speaker {
        Speaker::Agent { index, .. } => settings.agents[index].window,
        _ => None,
    };
    let mut messages = select(history, prompt, window);
    if let Some(&Cap { size, before }) = prompt.cap.as_deref() {
        // The messages that the cap does not hold for are the newest.
        let seen = if prompt.sees_history { history.messages().len() } else { 0 };
        let whole = before.map_or(0, |before| seen.saturating_sub(before) + prompt.messages.len());
        for index in 0..messages.len().saturating_sub(whole) {
            if messages[index].size() > size {
                let short = Arc::new(messages[index].shortened(size));
                messages.to_mut()[index] = short;
            }
        }
    }
    messages
}

/// What the request held, if it failed for its size and a smaller one may succeed.
pub(super) fn overflow(
    error: &Error,
    history: &History,
    prompt: &Prompt,
    settings: &Settings,
) -> Option<Box<Overflow>> {
    let ErrorKind::Model(error) = error.kind() else { return None };
    // A reply that fills most of the window by itself would fill a larger part too.
    let is_endless = error.usage().output_tokens > error.usage().input_tokens;
    let may_help = error.is_overflow()
        && settings.policy.recovers_from_overflow
        && !is_endless
        && !matches!(prompt.speaker, Speaker::Summariser);
    may_help.then(|| {
        let messages = messages(history, prompt, settings);
        Box::new(Overflow { messages: messages.iter().map(|it| (it.id, it.size())).collect() })
    })
}

fn select<'a>(
    history: &'a History,
    prompt: &'a Prompt,
    window: Option<usize>,
) -> Cow<'a, [Arc<Message>]> {
    let history = if prompt.sees_history { history.messages() } else { &[] };
    let (own, summary) =
        (&prompt.messages[..], prompt.summary.as_ref().filter(|_| prompt.sees_history));
    let before_window = window.map_or(0, |size| window_start(history.len() + own.len(), size));
    let left_out = before_window.max(summary.map_or(0, |summary| summary.covers));
    if left_out == 0 {
        return match (history, own) {
            (only, []) | ([], only) => Cow::Borrowed(only),
            _ => Cow::Owned([history, own].concat()),
        };
    }
    // The user's newest message always stays, and so do a notice since, and a step's task and brief.
    let is_users = |message: &Arc<Message>| message.role == Role::User;
    let newest = history.iter().rposition(is_users);
    let notice = history.iter().rposition(|it| is_users(it) || it.role == Role::Notice);
    let kept = newest.into_iter().chain(notice.filter(|_| notice != newest));
    let (opening, rest) = own.split_at(own.iter().take_while(|it| is_users(it)).count());
    (summary.map(|summary| &summary.message).into_iter())
        .chain(kept.filter(|position| *position < left_out).map(|position| &history[position]))
        .chain(history.get(left_out..).unwrap_or_default())
        .chain(opening)
        .chain(rest.iter().skip(left_out.saturating_sub(history.len() + opening.len())))
        .cloned()
        .collect()
}

/// The start moves half a window at a time. If it moved with each message, no request would extend
/// the one before it, and a prompt cache could serve none of the history.
fn window_start(messages: usize, size: usize) -> usize {
    let (older, stride) = (messages.saturating_sub(size), (size / 2).max(1));
    older - older % stride
}
