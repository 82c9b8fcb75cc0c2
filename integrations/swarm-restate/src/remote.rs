//! One conversation, as a caller sees it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use swarm_core::history::MessageId;
use swarm_core::{
    Decision, Handover, Message, Notice, PendingCall, Preview, State, Turn, UserMessage,
};

use crate::client::not_json;
use crate::command::{Command, Import};
use crate::decision::Decided;
use crate::{Client, Error};

/// A conversation on Restate, with the methods of a [`Conversation`](swarm_core::Conversation).
/// Requests that change it queue, and run one at a time.
///
/// # Cancel safety
///
/// A request that Restate has taken runs to its end, whether or not the caller still waits.
#[derive(Clone, Debug)]
pub struct Remote {
    client: Client,
    id: String,
    idempotency_key: Option<String>,
}

impl Remote {
    pub(crate) fn new(client: Client, id: String) -> Self {
        Self { client, id, idempotency_key: None }
    }

    /// Makes a request safe to repeat: `chat.once("mail-17").send(text)`. The same request under
    /// the same key gets the first one's answer, for as long as Restate keeps it (a day by default).
    #[must_use]
    pub fn once(&self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self.clone() }
    }

    /// Gives the user's message to the active agent, and waits for the turn.
    ///
    /// If the agent's turn is paused for an approval, the message is saved and the result is that
    /// paused turn. The agent answers the message after the decision.
    pub async fn send(&self, message: impl Into<UserMessage>) -> Result<Turn, Error> {
        self.call(Command::Send(message.into())).await
    }

    /// Tells the active agent of something that has happened, and waits for the turn. A notice
    /// waits for an approval as a message does.
    pub async fn notify(&self, notice: impl Into<Notice>) -> Result<Turn, Error> {
        self.call(Command::Notify(notice.into())).await
    }

    /// Gives the conversation to the agent of this name, which answers what is still open.
    pub async fn hand_to(&self, agent: impl Into<Handover>) -> Result<Turn, Error> {
        self.call(Command::HandTo(agent.into())).await
    }

    /// Records a decision on a pending call, and carries the turn on.
    pub async fn decide(&self, id: impl Into<String>, decision: Decision) -> Result<Turn, Error> {
        self.decide_all([(id.into(), decision)]).await
    }

    /// Records several decisions, and carries the turn on. If one of them fails, none is recorded.
    pub async fn decide_all(
        &self,
        decisions: impl IntoIterator<Item = (impl Into<String>, Decision)>,
    ) -> Result<Turn, Error> {
        let decisions = decisions
            .into_iter()
            .map(|(id, decision)| Decided::Decision { id: id.into(), decision });
        let command = Command::Decide(decisions.collect());
        self.call(command).await
    }

    /// Short for [`decide`](Self::decide) with [`Decision::approve`].
    pub async fn approve(&self, id: impl Into<String>) -> Result<Turn, Error> {
        self.decide(id, Decision::approve()).await
    }

    /// Short for [`decide`](Self::decide) with [`Decision::reject`].
    pub async fn reject(
        &self,
        id: impl Into<String>,
        reason: impl Into<String>,
    ) -> Result<Turn, Error> {
        self.decide(id, Decision::reject(reason)).await
    }

    /// Carries on a turn that failed or was stopped. After a worker's death Restate does this.
    pub async fn proceed(&self) -> Result<Turn, Error> {
        self.call(Command::Proceed).await
    }

    /// Runs a flow that [`Conversations::flow`](crate::Conversations::flow) serves.
    pub async fn run(
        &self,
        flow: impl Into<String>,
        input: impl Serialize,
        task: impl Into<UserMessage>,
    ) -> Result<Turn, Error> {
        let input = serde_json::to_value(input).map_err(not_json)?;
        self.call(Command::Run { flow: flow.into(), input, task: task.into() }).await
    }

    /// Adds a message of the user's to the running turn, and gives its id once it is saved. If no
    /// turn takes it, this fails with [`RunEnded`](crate::ErrorKind::RunEnded): send it instead.
    pub async fn steer(&self, message: impl Into<UserMessage>) -> Result<MessageId, Error> {
        self.call(Command::Steer(message.into())).await
    }

    /// As [`steer`](Self::steer), with a notice from the application.
    pub async fn steer_notice(&self, notice: impl Into<Notice>) -> Result<MessageId, Error> {
        self.call(Command::SteerNotice(notice.into())).await
    }

    /// Stops the running turn, which fails with [`Stopped`](crate::ErrorKind::Stopped). It returns
    /// once the turn is saved, and says whether it stopped one. Queued requests still run.
    pub async fn stop(&self) -> Result<bool, Error> {
        self.call(Command::Stop).await
    }

    /// Adds a reply by a person whom the application brought in. No agent speaks.
    pub async fn append_reply(
        &self,
        person: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<(), Error> {
        let (person, message) = (Some(person.into()), UserMessage::new(text));
        self.call(Command::Append { person, message }).await
    }

    /// Adds a message that the user wrote to such a person. No agent speaks.
    pub async fn append_message(&self, message: impl Into<UserMessage>) -> Result<(), Error> {
        self.call(Command::Append { person: None, message: message.into() }).await
    }

    /// Takes back the answer to the last message, and has that message answered again.
    pub async fn regenerate(&self) -> Result<Turn, Error> {
        self.call(Command::Regenerate).await
    }

    /// Rewinds to a message of the user's and sends this one in its place, as one request. If a
    /// hook refuses the new message, nothing is taken back.
    pub async fn edit(&self, old: MessageId, new: impl Into<UserMessage>) -> Result<Turn, Error> {
        self.call(Command::Edit { old, new: new.into() }).await
    }

    /// Goes back to just before this message of the user's. Calls that ran stay in the history.
    pub async fn rewind(&self, message: MessageId) -> Result<(), Error> {
        self.call(Command::Rewind { message }).await
    }

    /// Copies the conversation as of its latest step to an id that is not taken, and gives the
    /// copy. It has the same owner, and shares no pending call and no call key.
    pub async fn fork_into(&self, id: impl Into<String>) -> Result<Self, Error> {
        let id = id.into();
        self.call::<()>(Command::ForkInto { id: id.clone() }).await?;
        Ok(self.client.conversation(id))
    }

    /// Gives a conversation that has no messages those of another system. No agent speaks.
    pub async fn import(&self, messages: impl IntoIterator<Item = Message>) -> Result<(), Error> {
        let messages = Import::Messages(messages.into_iter().collect());
        self.call(Command::Import(messages)).await
    }

    /// Has all but the last `keep` messages summarised for later requests. The history stays whole.
    pub async fn compact(&self, keep: usize) -> Result<(), Error> {
        self.call(Command::Compact { keep }).await
    }

    /// The conversation as of its latest step, without waiting for a running turn. `None` if
    /// there is none with this id.
    pub async fn read(&self) -> Result<Option<State>, Error> {
        self.call(Command::Read).await
    }

    /// The calls that wait for a decision, as of the latest step.
    pub async fn pending(&self) -> Result<Vec<PendingCall>, Error> {
        Ok(self.read().await?.map_or_else(Vec::new, |state| state.pending()))
    }

    /// A pending call's tool, and the context that it will read, for the person who decides. It
    /// does not wait for a running turn.
    pub async fn preview(&self, id: impl Into<String>) -> Result<Preview, Error> {
        self.call(Command::Preview { id: id.into() }).await
    }

    /// Deletes the conversation, after the requests that are queued before this one.
    pub async fn delete(&self) -> Result<(), Error> {
        self.call(Command::Delete).await
    }

    async fn call<T: DeserializeOwned>(&self, command: Command) -> Result<T, Error> {
        self.client.call(&self.id, self.idempotency_key.as_deref(), command).await
    }
}
