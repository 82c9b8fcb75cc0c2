//! A case from a conversation that has taken place.

use std::collections::HashSet;

use swarm_core::history::{self, CallStatus, Cause, Role, Verdict};
use swarm_core::{Decision, Declaration, Message, State, UserMessage};

use super::case::{Input, Rule};
use super::trial::{tool_calls, user_steps};
use super::{Call, Case, Error};

impl<S: Declaration> Case<S> {
    /// A case with the messages, notices and decisions of a saved conversation, and no checks yet.
    /// A state holds only its latest context, so give the one that it started with.
    ///
    /// It fails if the application ran a flow or chose an agent in that conversation.
    pub fn from_conversation(
        name: impl Into<String>,
        context: S::Context,
        state: &State,
    ) -> Result<Self, Error> {
        let mut case = Self::new(name, context);
        let refuse = |why: &str| Error::Case {
            name: case.name.clone(),
            reason: format!("cannot be made from this conversation: {why}"),
        };
        state.check_version().map_err(|error| refuse(&error.to_string()))?;
        let finished = state.steps().iter().map(|step| (step.parent, step.call_id.is_some()));
        let open = state.open_steps().into_iter().map(|step| (step.parent, step.call_id.is_some()));
        if finished.chain(open).any(|(parent, was_called)| parent.is_none() && !was_called) {
            return Err(refuse("the application ran a flow in it, so write the case with `run`"));
        }
        if state.history().transfers().iter().any(|it| it.cause == Cause::Application) {
            return Err(refuse("the application chose an agent in it, with `hand_to`"));
        }

        let messages = state.history().messages();
        let role = |index: usize| messages.get(index).map(|message| message.role);
        let rewound = state.history().rewinds().iter().flat_map(|rewind| &rewind.messages);
        let taken_back: HashSet<_> = rewound.map(|message| message.id).collect();
        let mut is_with_person = false;
        for index in 0..=messages.len() {
            // A reply joins the history after the flow that it called, and so after these answers.
            if messages.get(index).is_none_or(|reply| !taken_back.contains(&reply.id)) {
                let steps = user_steps(state).filter(|step| step.position == index);
                let answers = steps.flat_map(|step| &step.messages);
                case.inputs.extend(answers.map(|answer| Input::Message(as_sent(answer))));
            }
            let Some(message) = messages.get(index) else { break };
            is_with_person =
                message.role == Role::Person || is_with_person && role(index) != Some(Role::Agent);
            case.inputs.push(match (message.role, role(index + 1)) {
                (Role::User, Some(Role::Agent)) => Input::Message(as_sent(message)),
                (Role::User, next) if is_with_person || next == Some(Role::Person) => {
                    Input::MessageToPerson(as_sent(message))
                }
                (Role::User, _) => Input::Message(as_sent(message)),
                (Role::Person, _) => Input::ReplyByPerson {
                    person: message.author.clone(),
                    text: message.text.clone(),
                },
                // A notice with a call is the outcome of a deferred one.
                (Role::Notice, _) if message.calls.is_empty() => {
                    Input::Notice((&message.text).into())
                }
                _ => continue,
            });
        }
        for call in tool_calls(state) {
            let decisions = call.decisions.iter().filter_map(|it| decision(&it.verdict));
            let rule = |decision| Rule { call: describe(&call), decision, is_for_one_call: true };
            case.rules.extend(decisions.map(rule));
        }
        Ok(case)
    }
}

impl Call {
    /// The calls that succeeded in a saved conversation, with their arguments.
    pub fn all_in(state: &State) -> Vec<Self> {
        tool_calls(state)
            .iter()
            .filter(|call| call.status == CallStatus::Ok)
            .map(describe)
            .collect()
    }
}

fn describe(call: &history::Call) -> Call {
    let arguments: serde_json::Map<_, _> =
        serde_json::from_str(&call.arguments).unwrap_or_default();
    let mut described = Call::named(&call.name).with(arguments.into());
    described.is_as_sent = true;
    described
}

fn as_sent(message: &Message) -> UserMessage {
    let mut sent = UserMessage::new(&message.text);
    (sent.images, sent.files) = (message.images.clone(), message.files.clone());
    sent
}

fn decision(verdict: &Verdict) -> Option<Decision> {
    match verdict.clone() {
        Verdict::Approved => Some(Decision::approve()),
        Verdict::Edited(arguments) => Some(Decision::approve().arguments(arguments)),
        Verdict::Rejected(reason) => Some(Decision::reject(reason)),
        Verdict::Answered(answer) => Some(Decision::answer(answer)),
        _ => None,
    }
}
