//! Starting a conversation with messages from elsewhere.

use serde_json::Value;

use crate::engine::turn::TurnState;
use crate::engine::{Engine, Error};
use crate::history::{Call, CallKind, CallStatus, File, Message, Role, Timestamp, USER};
use crate::tools::parse_arguments;

impl Engine<'_> {
    pub(super) fn import(&mut self, messages: Vec<Message>) -> Result<(), Error> {
        // So that an import which is tried again cannot double the history.
        if self.state.is_open() || !self.state.history.messages().is_empty() {
            return Err(Error::input("only a conversation with no messages can import some"));
        }
        let messages = (1..).zip(messages).map(|(number, message)| {
            self.adopt(message)
                .map_err(|cause| Error::input(format!("cannot import message {number}: {cause}")))
        });
        for mut message in messages.collect::<Result<Vec<_>, _>>()? {
            self.state.call_ids.assign_in(&mut message, &[]);
            self.state.history.push(message);
        }
        self.state.rename(self.program);
        self.state.head.turn = TurnState::starting_at(self.state.cursor());
        Ok(())
    }

    /// The message with an id of its own, and without what another system spent or signed.
    fn adopt(&mut self, message: Message) -> Result<Message, String> {
        File::check_all(message.attachments()).map_err(|error| error.to_string())?;
        let Message { role, mut author, text, images, files, mut calls, time, .. } = message;
        if role != Role::Agent && !calls.is_empty() {
            return Err("it has calls, and is not an agent's".into());
        }
        if role == Role::Agent && !(images.is_empty() && files.is_empty()) {
            return Err("it is an agent's, and has attachments".into());
        }
        if role == Role::User {
            author = USER.into();
        } else if role == Role::Agent && author.trim().is_empty() {
            let start = self.program.graph.start.map(|agent| self.program.agent_name(agent));
            author = start.unwrap_or("assistant").into();
        }
        let time = if time == Timestamp::default() { self.now } else { time };
        calls.iter_mut().try_for_each(|call| adopt_call(call, time))?;
        Ok(Message { time, images, files, calls, ..self.new_message(role, &author, text) })
    }
}

fn adopt_call(call: &mut Call, time: Timestamp) -> Result<(), String> {
    use CallStatus::{Invalid, NotRun, Refused, Rejected};
    if call.name.trim().is_empty() {
        return Err("one of its calls has no name".into());
    }
    match parse_arguments(&call.arguments) {
        Ok(arguments) => call.arguments = Value::from(arguments).to_string(),
        Err(_) => {
            call.malformed_arguments = Some(std::mem::replace(&mut call.arguments, "{}".into()))
        }
    }
    let may_have_run = matches!(call.kind, CallKind::Tool | CallKind::Flow)
        && !matches!(call.status, Invalid | NotRun | Refused | Rejected);
    call.started = call.started.or(may_have_run.then_some(time));
    call.finished.get_or_insert(time);
    Ok(())
}
