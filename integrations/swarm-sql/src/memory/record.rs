//! Stores the text of each finished turn. A search embeds it, so no turn waits for an embedder.

use swarm_core::history::{Message, Role};
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::store::StoreError;
use swarm_core::{Contains, Context, History, Outcome, Turn};

use super::passages::passages;
use super::{MemoryScope, scope_name};
use crate::Store;
use crate::database::{Sql, Value, sql};

const REMEMBER_UNSTORED: Sql = sql!(
    "INSERT INTO swarm_memories (scope, created, text)
     SELECT $1," NOW ", value FROM" ["json_each($2)" | "unnest($2) AS value"]
);

/// Writes nothing unless the conversation `$3` still holds the message `$5`, at position `$4` or
/// later. So a turn is not remembered once it is deleted, even if its id is in use again.
const REMEMBER: Sql = sql!(
    "INSERT INTO swarm_memories (scope, conversation, created, text)
     SELECT $1, owner.key," NOW ", value
     FROM swarm_conversations owner," ["json_each($2)" | "unnest($2) AS value"]
    "WHERE owner.id = $3 AND EXISTS (
         SELECT 1 FROM swarm_records
         WHERE conversation = owner.key AND position >= $4
             AND" ["instr" | "strpos"] "(record, $5) > 0
     )" ["" | "FOR KEY SHARE OF owner"]
);

pub(super) struct Recorder(pub Store);

impl<C: Context + Contains<MemoryScope>> Hook<C> for Recorder {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        let Some(scope) = at.context.part().name() else { return Ok(()) };
        match point {
            // A scope that cannot be stored is refused before the turn has any effect.
            Point::Message(_) => {
                scope_name(scope).map(drop).map_err(|error| Refusal::new(error.to_string()))
            }
            // A paused turn comes here again, whole, when it has finished.
            Point::Turn(turn)
                if turn.outcome() != Outcome::Paused && !MemoryScope::was_left_in(turn) =>
            {
                self.remember(scope, turn, at.history, at.conversation_id).await.map_err(|error| {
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
    async fn remember(
        &self,
        scope: &str,
        turn: &Turn,
        history: &History,
        conversation_id: Option<&str>,
    ) -> Result<(), StoreError> {
        let texts: Vec<String> = passages(&dialogue(turn, history)).map(Into::into).collect();
        let (Some(last), false) = (history.messages().last(), texts.is_empty()) else {
            return Ok(());
        };
        let (scope, texts) = (scope_name(scope)?, Value::Texts(&texts));
        let Some(id) = conversation_id else {
            return self.0.database.write(REMEMBER_UNSTORED, &[scope, texts]).await.map(drop);
        };
        let (position, message_id) = (history.messages().len() as i64 - 1, last.id.to_string());
        let values = [scope, texts, id.into(), position.into(), message_id.as_str().into()];
        self.0.database.write(REMEMBER, &values).await?.then_some(()).ok_or_else(|| {
            StoreError::failed(format!(
                "`{id}` has been deleted, or is kept in another database than the memory"
            ))
        })
    }
}

/// What the user and the agents said to each other. Calls and their results are left out, so what
/// was recalled is not remembered again.
fn dialogue(turn: &Turn, history: &History) -> String {
    let messages = history.messages();
    let first = messages.len().saturating_sub(turn.messages().len());
    let opening = messages[..first].last().filter(|message| message.role == Role::User);
    let said = opening.into_iter().chain(turn.messages()).map(|message| {
        let Message { author, text, .. } = &**message;
        (author.as_str(), text.as_str())
    });
    let mut said: Vec<_> = said.collect();
    // A typed answer is given through a call, and so is the text of no message.
    if said.iter().all(|&(_, text)| text != turn.text()) {
        said.push((turn.agent(), turn.text()));
    }
    let lines = said.iter().filter(|(_, text)| !text.trim().is_empty());
    let lines: Vec<_> = lines.map(|(author, text)| format!("{author}: {text}")).collect();
    // PostgreSQL's text cannot hold a NUL.
    lines.join("\n").replace('\0', "\u{fffd}")
}
