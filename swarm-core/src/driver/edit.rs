//! Editing a conversation: another answer, a rewind, a fork or an import.

use std::sync::Arc;

use super::session::{Session, Setup};
use super::writer::Writer;
use super::{Conversation, Declaration, now};
use crate::engine::{Command, Edit, Error, ErrorKind, Logs, Turn};
use crate::history::{Message, MessageId};
use crate::store::Store;

impl<S: Declaration> Conversation<S> {
    /// Takes back the answer to the last message, as [`rewind`](Self::rewind) does, and has that
    /// message answered again. If the turn fails, try again with `proceed`.
    pub async fn regenerate(&mut self) -> Result<Turn, Error> {
        self.session.run(Command::Edit(Edit::Regenerate), None).await
    }

    /// Goes back to just before this message of the user's. To edit a message, rewind to it and
    /// send the new text.
    ///
    /// Words are taken back, and deeds are not. A call that ran stays in the history with its
    /// result, unless its tool is `read_only`. The context stays as it is, and budgets stay spent.
    /// The pending calls that those words made are withdrawn, unless a deferred one has had a
    /// decision. While a paused turn has an approved call that has yet to run, this is refused.
    pub async fn rewind(&mut self, message: MessageId) -> Result<(), Error> {
        self.session.run(Command::Edit(Edit::Rewind(message)), None).await.map(drop)
    }

    /// Gives a conversation that has no messages those of another system, such as
    /// [`parse_transcript`](crate::history::parse_transcript) reads. No agent speaks and no tool
    /// runs. Each message gets a new id, and a reply without an author becomes the start agent's.
    pub async fn import(
        &mut self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Result<(), Error> {
        let command = Command::Edit(Edit::Import(messages.into_iter().collect()));
        self.session.run(command, None).await.map(drop)
    }

    /// An unstored copy that goes its own way, with this one's history, context and spent budgets.
    ///
    /// An unfinished turn is closed in the copy without running anything, so the two share no
    /// pending call and no [`CallKey`](crate::CallKey).
    pub fn fork(&self) -> Result<Self, Error> {
        let mut fork = self.copy();
        let Session { setup: Setup { shared, environment, .. }, state, .. } = &mut fork.session;
        shared.engine(environment, state).fork(now())?;
        Ok(fork)
    }

    /// As [`fork`](Self::fork), and saves the copy under an id that the store does not have yet.
    ///
    /// The copy has this conversation's owner, unless `store` is the handle of another. If this one
    /// has been deleted, the call fails with [`Conflict`](ErrorKind::Conflict).
    pub async fn fork_into(&self, store: &impl Store, id: impl AsRef<str>) -> Result<Self, Error> {
        let (mut fork, id) = (self.fork()?, id.as_ref());
        let (store, lease) = (Arc::new(store.clone()), self.session.setup.shared.settings.lease);
        let mut writer = Writer::new(store, id, None, Logs::default(), lease);
        if let Some(source) = &self.session.writer {
            writer.owner = source.stored_owner().await?;
        }
        fork.session.store_with(writer);
        match fork.save().await {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict) => {
                Err(ErrorKind::Input(format!("the store already has a conversation `{id}`")).into())
            }
            saved => saved.map(|()| fork),
        }
    }
}
