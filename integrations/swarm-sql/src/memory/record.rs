//! Stores the text of each finished turn. A search embeds it, so no turn waits for an embedder.

use swarm_core::history::{Rewind, Role};
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::store::StoreError;
use swarm_core::{Contains, Context, History, Outcome, Turn};

use super::passages::passages;
use super::{Memory, MemoryScope, scope_name};
use crate::database::{Sql, Value, sql};

const FIND_CONVERSATION: Sql = sql!("SELECT key FROM swarm_conversations WHERE id = $1");

const REMEMBER_DETACHED: Sql = sql!(
    "INSERT INTO swarm_memories (scope, message, created, text)
     SELECT $1, $3," NOW ", value FROM" ["json_each($2)" | "unnest($2) AS value"]
);

/// Writes nothing unless the conversation `$3` still holds the message `$5`, at position `$4` or
/// later. So a turn is not remembered once it is deleted, even if its id is in use again.
const REMEMBER: Sql = sql!(
    "INSERT INTO swarm_memories (scope, conversation, message, created, text)
     SELECT $1, conversation.key, $5," NOW ", value
     FROM swarm_conversations conversation," ["json_each($2)" | "unnest($2) AS value"]
    "WHERE conversation.id = $3 AND EXISTS (
         SELECT 1 FROM swarm_records
         WHERE swarm_records.conversation = conversation.key AND position >= $4
             AND" ["instr" | "strpos"] "(record, $5) > 0
     )" ["" | "FOR KEY SHARE OF conversation"]
);

/// The next delete wipes the text, even one that finds no row left.
const TAKE_BACK: Sql = sql!(
    "DELETE FROM swarm_memories WHERE"
    ["message IN (SELECT value FROM json_each($1))" | "message = ANY($1)"]
    "AND (conversation = (SELECT key FROM swarm_conversations WHERE id = $2)
         OR conversation IS NULL AND $2 IS NULL)"
    ["; INSERT INTO swarm_unwiped SELECT NULL WHERE changes() > 0" | ""]
);

pub(super) struct Recorder(pub Memory);

impl<C: Context + Contains<MemoryScope>> Hook<C> for Recorder {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        // The conversation that the memories are deleted with.
        let tied_to = at.conversation_id.filter(|_| !self.0.detached);
        let refuse = |error: StoreError| Refusal::new(error.to_string());
        // A worker may have died between saving a rewind and telling us, so each turn checks.
        if matches!(point, Point::Rewind(_) | Point::Message(_) | Point::Request(_)) {
            self.take_back(at.history, tied_to).await.map_err(|error| {
                Refusal::new(format!("a turn is taken back, but is still remembered: {error}"))
            })?;
        }
        match (point, at.context.part().name(), tied_to) {
            // A scope that cannot be stored is refused before the turn has any effect.
            (Point::Message(_), Some(scope), _) => scope_name(scope).map(drop).map_err(refuse),
            // A new conversation has its row in the store only from this point on.
            (Point::Request(_), _, Some(tied_to)) if user_spoke_last(at.history) => {
                self.check_stored(tied_to).await.map_err(refuse)
            }
            // A paused turn comes here again, whole, when it has finished.
            (Point::Turn(turn), Some(scope), _)
                if turn.outcome() != Outcome::Paused && !MemoryScope::was_left_in(turn) =>
            {
                self.remember(scope, turn, at.history, tied_to).await.map_err(|error| {
                    Refusal::new(format!("the turn is finished, but is not remembered: {error}"))
                })
            }
            _ => Ok(()),
        }
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

impl Recorder {
    async fn check_stored(&self, id: &str) -> Result<(), StoreError> {
        let is_stored = self.0.store.database.finds(FIND_CONVERSATION, &[id.into()]).await?;
        if is_stored { Ok(()) } else { Err(absent(id)) }
    }

    /// Forgets what the rewinds since the last answer took back. A fork leaves its source's memories.
    async fn take_back(&self, history: &History, tied_to: Option<&str>) -> Result<(), StoreError> {
        let is_unanswered = |rewind: &&Rewind| {
            let mut since = history.messages().iter().skip(rewind.position);
            since.all(|message| message.role != Role::Agent || message.text.is_empty())
        };
        let rewinds = history.rewinds().iter().rev().take_while(is_unanswered);
        let taken = rewinds.flat_map(|rewind| rewind.messages.iter().skip(rewind.inherited));
        let ids: Vec<String> = taken.map(|message| message.id.to_string()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let values = [Value::Texts(&ids), Value::Text(tied_to)];
        self.0.store.database.write(TAKE_BACK, &values).await.map(drop)
    }

    async fn remember(
        &self,
        scope: &str,
        turn: &Turn,
        history: &History,
        tied_to: Option<&str>,
    ) -> Result<(), StoreError> {
        let texts: Vec<String> = passages(&dialogue(turn, history)).map(Into::into).collect();
        let Some(last) = history.messages().last().filter(|_| !texts.is_empty()) else {
            return Ok(());
        };
        let database = &self.0.store.database;
        let (scope, texts) = (scope_name(scope)?, Value::Texts(&texts));
        let (position, message_id) = (history.messages().len() as i64 - 1, last.id.to_string());
        let Some(id) = tied_to else {
            let values = [scope, texts, message_id.as_str().into()];
            return database.write(REMEMBER_DETACHED, &values).await.map(drop);
        };
        let values = [scope, texts, id.into(), position.into(), message_id.as_str().into()];
        if database.write(REMEMBER, &values).await? { Ok(()) } else { Err(absent(id)) }
    }
}

fn absent(id: &str) -> StoreError {
    StoreError::failed(format!(
        "the conversation `{id}` has been deleted, or is not in the memory's database; \
         if it is on Restate or in another database, use `Memory::detached`"
    ))
}

fn user_spoke_last(history: &History) -> bool {
    history.messages().last().is_some_and(|message| message.role == Role::User)
}

/// What the user and the agents said to each other. Calls and their results are left out, so what
/// was recalled is not remembered again.
fn dialogue(turn: &Turn, history: &History) -> String {
    let messages = history.messages();
    let first = messages.len().saturating_sub(turn.messages().len());
    let opening = messages[..first].last().filter(|message| message.role == Role::User);
    let messages = opening.into_iter().chain(turn.messages());
    let mut said: Vec<_> = messages.map(|message| (&*message.author, &*message.text)).collect();
    // A typed answer is given through a call, and so is the text of no message.
    if said.iter().all(|&(_, text)| text != turn.text()) {
        said.push((turn.agent(), turn.text()));
    }
    let lines = said.iter().filter(|(_, text)| !text.trim().is_empty());
    let lines: Vec<_> = lines.map(|(author, text)| format!("{author}: {text}")).collect();
    // PostgreSQL's text cannot hold a NUL.
    lines.join("\n").replace('\0', "\u{fffd}")
}
