//! Whose conversations they are, and deleting them.

use swarm_core::Error;
use swarm_core::store::StoreError;

use crate::database::{Sql, Value, name, sql};
use crate::store::{Store, conversation_id};

const SET_OWNER: Sql =
    sql!("UPDATE swarm_conversations SET owner = $2 WHERE id = $1 AND ($3 IS NULL OR owner = $3)");

/// Deletes the conversations that match, keeps their creators, and gives a row for each.
macro_rules! delete_where {
    ($($condition:tt)*) => { Sql {
        sqlite: sql!(
            "INSERT OR IGNORE INTO swarm_deleted SELECT creator FROM swarm_conversations
             WHERE creator IS NOT NULL AND" $($condition)* ";
             DELETE FROM swarm_conversations WHERE" $($condition)* "RETURNING key;
             INSERT INTO swarm_unwiped SELECT NULL WHERE changes() > 0"
        ).sqlite,
        postgres: sql!(
            "WITH deleted AS (
                 DELETE FROM swarm_conversations WHERE" $($condition)* "RETURNING key, creator
             ), kept AS (
                 INSERT INTO swarm_deleted SELECT creator FROM deleted WHERE creator IS NOT NULL
                 ON CONFLICT DO NOTHING
             ) SELECT key FROM deleted"
        ).postgres,
    } };
}

const DELETE_IDS: Sql = delete_where!(
    ["id IN (SELECT value FROM json_each($1))" | "id = ANY($1)"] "AND ($2 IS NULL OR owner = $2)"
);

const DELETE_OWNED: Sql = delete_where!("owner = $1");

impl Store {
    /// The same database as one owner sees it, such as a signed-in user.
    ///
    /// A conversation that is started through this handle belongs to the owner. It lists, stops
    /// and deletes only that owner's conversations, and fails to open or read any other. The name
    /// follows the rule for ids, and is checked when the handle is used.
    #[must_use]
    pub fn owned_by(&self, owner: impl AsRef<str>) -> Self {
        Self { database: self.database.clone(), owner: Some(owner.as_ref().into()) }
    }

    /// Gives a stored conversation to an owner, as when a visitor signs in, and says whether there
    /// was one. A turn that is running in it goes on.
    pub async fn set_owner(
        &self,
        id: impl AsRef<str>,
        owner: impl AsRef<str>,
    ) -> Result<bool, Error> {
        let values = [conversation_id(id.as_ref())?, owner_name(owner.as_ref())?, self.owner()?];
        Ok(self.database.write(SET_OWNER, &values).await?)
    }

    /// Deletes a conversation with its memories, and says whether there was one. A turn that is
    /// running in it starts no further tool, and fails with a conflict.
    ///
    /// On SQLite every delete then rebuilds the file, so that none of the text stays in it. That
    /// takes time in proportion to the file's size, during which commits wait.
    pub async fn delete(&self, id: impl AsRef<str>) -> Result<bool, Error> {
        Ok(self.delete_many([id.as_ref()]).await? > 0)
    }

    /// Deletes these conversations as [`delete`](Self::delete) does, all or none, and says how many
    /// there were. A SQLite file is rebuilt only once.
    pub async fn delete_many(
        &self,
        ids: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<usize, Error> {
        let checked = |id: &str| conversation_id(id).map(|_| id.to_owned());
        let ids = ids.into_iter().map(|id| checked(id.as_ref())).collect::<Result<Vec<_>, _>>()?;
        let deleted =
            self.database.delete(DELETE_IDS, &[Value::Texts(&ids), self.owner()?]).await?;
        self.database.wipe().await?;
        Ok(deleted)
    }

    /// Deletes a user: each of the owner's conversations as [`delete`](Self::delete) does, and all
    /// memories in the [`MemoryScope`](crate::MemoryScope) of the same name. Says how many
    /// conversations there were. After an error, call it again to finish.
    pub async fn delete_owner(&self, owner: impl AsRef<str>) -> Result<usize, Error> {
        let owner = owner.as_ref();
        if self.owner.as_deref().is_some_and(|own| own != owner) {
            return Err(StoreError::failed("one owner's handle cannot delete another owner").into());
        }
        let deleted = self.database.delete(DELETE_OWNED, &[owner_name(owner)?]).await?;
        self.forget(owner).await?;
        Ok(deleted)
    }

    /// The owner that this handle is limited to, or `NULL`.
    pub(crate) fn owner(&self) -> Result<Value<'_>, StoreError> {
        self.owner.as_deref().map_or(Ok(Value::Text(None)), owner_name)
    }
}

fn owner_name(owner: &str) -> Result<Value<'_>, StoreError> {
    name("owner's name", owner)
}
