//! Which messages a request holds. Windows and summaries shape requests, never the history.

use std::borrow::Cow;
use std::sync::Arc;

use tracing::Span;

use super::drive::Session;
use super::now;
use super::performer::{Moment, Performer};
use crate::engine::{Ask, Error, Speaker, StepPath, Summary};
use crate::history::{History, Message, MessageId, Role, USER};
use crate::models::{ModelError, ModelErrorKind};

/// The name that compaction has in requests and usage.
const SUMMARISER: &str = "(summary)";

pub(super) fn messages<'a>(
    history: &'a History,
    ask: &'a Ask,
    window: Option<usize>,
) -> Cow<'a, [Arc<Message>]> {
    let history = if ask.sees_history { history.messages() } else { &[] };
    let summary = ask.summary.as_ref().filter(|_| ask.sees_history);
    let all = match (history, &ask.messages[..]) {
        (only, []) | ([], only) => Cow::Borrowed(only),
        (history, own) => Cow::Owned([history, own].concat()),
    };
    let before_window = window.map_or(0, |steps| all.len().saturating_sub(steps));
    let left_out = before_window.max(summary.map_or(0, |summary| summary.covers)).min(all.len());
    if left_out == 0 {
        return all;
    }
    // A step's task and brief are its own, and stay. Elsewhere the user's newest message does.
    let own_start = all.len() - ask.messages.len();
    let opening = ask.messages.iter().take_while(|message| message.role == Role::User).count();
    let newest = history.iter().rposition(|message| message.role == Role::User);
    let is_kept = |index: usize| {
        index >= left_out
            || Some(index) == newest
            || (own_start..own_start + opening).contains(&index)
    };
    let kept =
        all.iter().enumerate().filter(|(index, _)| is_kept(*index)).map(|(_, message)| message);
    summary.map(|summary| &summary.message).into_iter().chain(kept).cloned().collect()
}

impl Session {
    pub async fn compact(&mut self, keep: usize) -> Result<(), Error> {
        let data = &self.state.data;
        let (covered, covers) = (
            data.summary().map_or(0, |summary| summary.covers),
            data.history.messages().len().saturating_sub(keep),
        );
        if covers <= covered {
            return Ok(());
        }
        let earlier = data.summary().map(|summary| &summary.message).into_iter();
        let request = Arc::new(Message::new(Role::User, USER, "Write the summary now."));
        let ask = Ask {
            speaker: Speaker::Summariser,
            briefing: "Summarise this conversation for the agents who will carry it on. Keep every name, id, \
                       amount, decision and open question. Leave out pleasantries."
                .into(),
            sees_history: false,
            summary: None,
            messages: earlier.chain(&data.history.messages()[covered..covers]).cloned().chain([request]).collect(),
        };
        let (path, span) = (Cow::Owned(StepPath::root(SUMMARISER)), Span::current());
        let moment =
            Moment { path, context: data.context.clone(), history: data.history.clone(), span };
        let id = self.link.as_ref().map(|link| link.id());
        let performer =
            Performer::new(&self.shared, self.environment.as_ref(), None, id.as_deref());
        let asked = performer.ask(&moment, &ask).await;

        let summary = asked.reply.and_then(|reply| match reply.text.trim() {
            "" => {
                Err(ModelError::new(ModelErrorKind::Empty, "the model gave an empty summary")
                    .into())
            }
            text => {
                let text = format!("[summary of the conversation so far]\n{text}");
                let message = Message {
                    id: MessageId::random(),
                    time: now(),
                    ..Message::new(Role::User, SUMMARISER, text)
                };
                Ok(Summary { covers, message: Arc::new(message) })
            }
        });
        self.state.data.summarised(SUMMARISER, asked.usage, summary.as_ref().ok().cloned());
        self.save().await?;
        summary.map(drop)
    }
}
