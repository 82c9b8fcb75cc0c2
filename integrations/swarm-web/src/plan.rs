//! What a request means for the stored conversation.

use std::sync::Arc;

use serde_json::Value;
use swarm_core::history::{DecisionRecord, Role, Verdict};
use swarm_core::{Command, Conversation, Decision, Declaration, Message, State};
use swarm_core::{PendingCall, UserMessage};

use crate::Limits;
use crate::ask::{Action, Answer, Ask, Output, Posted, check_length};
use crate::policy::Viewer;
use crate::problem::{Code, Problem};
use crate::view::{id_of, is_known_as, times_taken_back};

/// The size of a front-end tool's result. JSON takes many times its size once it is parsed.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

/// The turn to start, with the request's decisions recorded in `chat`. `None` if the request asks
/// for nothing new, and so only watches.
pub(crate) fn plan<S: Declaration>(
    ask: &Ask,
    chat: &mut Conversation<S>,
    viewer: Viewer<'_>,
    limits: &Limits,
    is_taken_over: bool,
) -> Result<Option<Command<S>>, Problem> {
    let is_repeat = ask.key.as_ref().is_some_and(|key| !chat.note_request(key));
    let read = |posted: &Posted| posted.read(limits, viewer.policy.links);
    let messages = all_messages(chat.state());
    let posted = ask.message.as_ref().map(|posted| {
        let is_it = |it: &&Arc<Message>| it.role == Role::User && is_known_as(it, &posted.id);
        (posted, messages.iter().rfind(is_it))
    });

    // Whatever the action, a message that never arrived is sent.
    if let Some((posted, None)) = posted {
        let mut taken_back = chat.history().rewinds().iter().flat_map(|it| &it.messages);
        if taken_back.any(|it| is_known_as(it, &posted.id)) {
            return Err(Code::Conflict.because("That message was taken back. Load the chat again."));
        }
        let message = read(posted)?;
        if is_taken_over {
            return Ok(Some(Command::append_message(message)));
        }
        // A client goes on posting an answer that came too late, which must not block its chat.
        let pending = chat.pending();
        for answer in ask.answers.iter().filter(|it| it.find(&pending).is_some()) {
            decide(answer, chat, viewer, limits)?;
        }
        return Ok(Some(Command::send(message)));
    }

    let is_followed_by = |role: Role, old: &Message| {
        let history = chat.history().messages().iter();
        history.skip_while(|it| it.id != old.id).skip(1).any(|it| it.role == role)
    };
    let command = match (ask.action, posted) {
        (Some(_), _) if is_repeat => Ok(None),
        (Some(Action::Edit | Action::Regenerate), Some((_, Some(old))))
            if is_followed_by(Role::Person, old) =>
        {
            Err(Code::Refused.because("A person has replied since, which cannot be taken back."))
        }
        (Some(Action::Edit), Some((posted, Some(old)))) => {
            let new = read(posted)?;
            let is_same = new.text == old.text && new.files.iter().cloned().eq(old.attachments());
            // The client has dropped the later messages, which a late copy must not take back.
            if is_same && is_followed_by(Role::User, old) {
                return Err(Code::Conflict.because("That changes nothing. Load the chat again."));
            }
            Ok((!is_same).then(|| Command::edit(old.id, new)))
        }
        (Some(Action::Regenerate), Some((posted, Some(old)))) => {
            // The answer that it names is gone if this request, or another tab's, has come before.
            let current = times_taken_back(chat.history()).remove(&posted.id).unwrap_or(0);
            let is_done = ask.replaces.is_some_and(|named| named < current);
            if (ask.expects_last || is_done) && is_followed_by(Role::User, old) {
                return Err(Code::Conflict.because("The chat has gone on. Load it again."));
            }
            Ok((!is_done).then(|| regenerate(chat.state(), old)))
        }
        (Some(Action::Edit | Action::Regenerate), _) => {
            Err(Code::Malformed.because("The messages must end in one of the user's."))
        }
        (action, posted) => {
            let mut has_decided = false;
            for answer in &ask.answers {
                has_decided |= decide(answer, chat, viewer, limits)?;
            }
            let proceeds = has_decided || (action.is_some() && chat.state().is_open());
            // A hook may have changed the stored text, so only a key can prove that this is new.
            let is_changed = matches!(posted, Some((new, Some(old))) if new.text() != old.text);
            if is_changed && !proceeds && ask.key.is_some() && !is_repeat {
                let text = "Another message has that id. To replace it, use the action `edit`.";
                return Err(Code::Conflict.because(text));
            }
            Ok(proceeds.then(Command::proceed))
        }
    }?;
    if is_taken_over && command.is_some() {
        return Err(Code::Refused.because("A person has this chat. Write to them instead."));
    }
    Ok(command)
}

/// An earlier message is sent again as the store has it, whatever the client says that it was.
fn regenerate<S>(state: &State, message: &Message) -> Command<S> {
    let inputs = state.history().messages().iter().map(|it| &**it).chain(state.queued_messages());
    let last = inputs.filter(|it| it.role != Role::Agent).last();
    if last.is_some_and(|last| last.id == message.id) {
        return Command::regenerate();
    }
    let mut again = UserMessage::new(&*message.text).client_id(id_of(message));
    (again.images, again.files) = (message.images.clone(), message.files.clone());
    Command::edit(message.id, again)
}

/// Says whether the answer is a new decision.
fn decide<S: Declaration>(
    answer: &Answer,
    chat: &mut Conversation<S>,
    viewer: Viewer<'_>,
    limits: &Limits,
) -> Result<bool, Problem> {
    let pending = chat.pending();
    let Some(call) = answer.find(&pending) else {
        let Answer::Approval { id, approved, .. } = answer else { return Ok(false) };
        let is_same = |record: &DecisionRecord| match record.verdict {
            Verdict::Approved => *approved && record.pending_id == *id,
            Verdict::Rejected(_) => !*approved && record.pending_id == *id,
            _ => false,
        };
        let messages = all_messages(chat.state());
        let mut records = messages.iter().flat_map(|it| &it.calls).flat_map(|it| &it.decisions);
        return records.any(is_same).then_some(false).ok_or_else(Problem::not_pending);
    };
    if !viewer.may_decide(call) {
        return Err(Code::Refused.because("That call is not yours to decide."));
    }
    let reject = |what: &str, reason: Option<&str>| {
        let reason = reason.unwrap_or_default().trim();
        let text = if reason.is_empty() { format!("{what}.") } else { format!("{what}: {reason}") };
        check_length(reason, limits).map(|()| Decision::reject(text))
    };
    let decision = match answer {
        Answer::Approval { approved: true, .. } => Decision::approve(),
        Answer::Approval { reason, .. } => reject("The user declined", reason.as_deref())?,
        Answer::Output { output, .. } => match output {
            Output::Failure(reason) => reject("It failed", Some(reason))?,
            Output::Json(text) | Output::Text(text) if text.len() > MAX_OUTPUT_BYTES => {
                return Err(Code::TooLarge.because("The result of a call can have 1 MiB."));
            }
            Output::Json(json) => Decision::answer(serde_json::from_str::<Value>(json)?),
            Output::Text(text) => {
                let schema = chat.preview(call.id()).map_err(Problem::of_refusal)?.answer;
                Decision::answer(read_text(text, &schema.unwrap_or_default()))
            }
            Output::Unreadable => {
                return Err(Code::Refused.because("The result of a call must be text."));
            }
        },
    };
    chat.decide(call.id(), decision.by(viewer.name)).map_err(Problem::of_refusal)?;
    Ok(true)
}

/// A tool that returns a `String` must get `1.50` as it was written, and not as a number.
fn read_text(text: &str, schema: &Value) -> Value {
    let kind = &schema["type"];
    let takes =
        |name: &str| kind == name || kind.as_array().is_some_and(|it| it.contains(&name.into()));
    match serde_json::from_str(text) {
        Ok(Value::Null) if takes("null") => Value::Null,
        Ok(json) if !takes("string") => json,
        _ => text.into(),
    }
}

impl Answer {
    pub fn is_to(&self, call: &PendingCall) -> bool {
        match self {
            Self::Approval { id, .. } => call.id() == id,
            Self::Output { call_id, .. } => call.call_id() == call_id,
        }
    }

    fn find<'p>(&self, pending: &'p [PendingCall]) -> Option<&'p PendingCall> {
        pending.iter().find(|call| self.is_to(call))
    }
}

/// Those in the history, in flows, and in the unfinished turn.
fn all_messages(state: &State) -> Vec<Arc<Message>> {
    let in_steps = state.steps().iter().flat_map(|step| &step.messages);
    let open =
        state.open_reply().into_iter().chain(state.deferred()).chain(state.queued_messages());
    (in_steps.chain(state.history().messages()).cloned())
        .chain(state.open_steps().into_iter().flat_map(|step| step.messages))
        .chain(open.cloned().map(Arc::new))
        .collect()
}
