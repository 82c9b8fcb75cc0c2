//! Runs the `Message` hooks on text that does not reach them as a turn's message: the reason for a
//! rejection, and a message that is posted again and must be compared with the stored one.

use swarm_core::history::Role;
use swarm_core::{Conversation, Declaration};

use crate::Limits;
use crate::ask::{Action, Answer, Ask, Output, check_length};
use crate::policy::Viewer;
use crate::problem::Problem;
use crate::view::is_known_as;

/// This comes before `chat` is changed, since it saves what the hooks spend.
pub(crate) async fn screen<S: Declaration>(
    ask: &mut Ask,
    chat: &mut Conversation<S>,
    viewer: Viewer<'_>,
    limits: &Limits,
) -> Result<(), Problem> {
    // A model reads the reason for a rejection. Only the first answer to a call can decide it.
    for call in chat.pending().iter().filter(|call| viewer.may_decide(call)) {
        if let Some(
            Answer::Approval { approved: false, reason: Some(reason), .. }
            | Answer::Output { output: Output::Failure(reason), .. },
        ) = ask.answers.iter_mut().find(|answer| answer.is_to(call))
            && !reason.trim().is_empty()
        {
            check_length(reason, limits)?;
            *reason = chat.screen(&**reason).await?.text;
        }
    }

    // A client that posts a message again has its own words, and the store has what the hooks left.
    let Some(posted) = &mut ask.message else { return Ok(()) };
    let history = chat.history();
    let mut taken_back = history.rewinds().iter().flat_map(|it| &it.messages);
    let is_compared = match (ask.action, &ask.key) {
        (Some(Action::Edit), None) => taken_back.any(|it| is_known_as(it, &posted.id)),
        (None, Some(_)) => true,
        _ => false,
    };
    let mut stored = history.messages().iter().filter(|it| it.role == Role::User);
    let stored = stored.rfind(|it| is_known_as(it, &posted.id)).map(|it| it.text.clone());
    if let Some(stored) = stored.filter(|text| is_compared && *text != posted.text())
        && chat.screen(posted.read(limits, viewer.policy.links)?).await?.text == stored
    {
        posted.texts = vec![stored];
    }
    Ok(())
}
