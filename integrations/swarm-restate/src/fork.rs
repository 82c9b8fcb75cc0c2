//! A fork on its way from one object to another.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use restate_sdk::context::RequestTarget;
use restate_sdk::endpoint::ContextInternal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use swarm_core::store::{Commit, Store, StoreError, Stored};
use swarm_core::{Conversation, Declaration};

use crate::answer::{Answer, STATE_MIB, encode, nothing};
use crate::command::check_id;
use crate::{Error, ErrorKind};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fork {
    /// The source's, so that deleting an owner leaves no copy of their words.
    pub owner: Option<String>,
    pub commit: Commit,
}

/// Gives the [`Fork`] as JSON.
pub(crate) async fn prepare<S: Declaration>(
    chat: &Conversation<S>,
    id: &str,
    owner: Option<&str>,
) -> Answer {
    check_id(id)?;
    let first = FirstCommit::default();
    chat.fork_into(&first, id).await?;
    let fork = |commit: &Commit| Fork { owner: owner.map(String::from), commit: commit.clone() };
    encode("this fork", &first.0.get().map(fork), STATE_MIB)
}

/// Has the object `id` save a prepared fork of `source`.
pub(crate) async fn send(
    context: &ContextInternal,
    source: &str,
    id: &str,
    fork: &RawValue,
) -> Answer {
    let call = |id: &str, handler: &str, body: &str| {
        let target = RequestTarget::object(context.service_name(), id, handler);
        context.request::<_, Vec<u8>>(target, body.as_bytes().to_vec()).call()
    };
    call(id, "create", fork.get()).await?;
    // A deletion does not wait for a fork, which must not bring the deleted words back.
    if call(source, "read", "").await? == b"null" {
        call(id, "delete", "").await?;
        let message = format!("the conversation `{source}` was deleted while it was forked");
        return Err(Error::new(ErrorKind::Input, message));
    }
    nothing()
}

/// A store that only keeps what it is given.
#[derive(Clone, Default)]
struct FirstCommit(Arc<OnceLock<Commit>>);

impl Store for FirstCommit {
    async fn load(&self, _: &str) -> Result<Option<Stored>, StoreError> {
        Ok(None)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        self.0.set(commit.clone()).map_err(|_| StoreError::Conflict)
    }

    async fn renew(&self, _: &str, _: &str, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }
}
