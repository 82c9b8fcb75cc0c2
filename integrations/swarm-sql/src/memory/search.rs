//! Embeds what a scope has gained since its last search, and scans it exactly.

use futures_util::future::try_join_all;
use swarm_core::Error;
use swarm_core::models::{EmbeddingModel, ModelError, ModelErrorKind};
use swarm_core::store::StoreError;

use super::passages::passages;
use super::{Memory, Recollection, scope_name};
use crate::database::{Database, Sql, Value, sql, timestamp};

const TEXTS_PER_BATCH: i64 = 32;
const VECTORS_PER_READ: i64 = 512;

const UNEMBEDDED: Sql = sql!(
    "SELECT key, text FROM swarm_memories
     WHERE scope = $1 AND key > $3
         AND NOT EXISTS (SELECT 1 FROM swarm_embeddings WHERE memory = key AND space = $2)
     ORDER BY key LIMIT $4"
);

/// Writes nothing if the memory was deleted while it was being embedded.
const SAVE_VECTOR: Sql = sql!(
    "INSERT INTO swarm_embeddings (memory, space, embedding)
     SELECT key, $2," ["$3" | "$3::vector"] "FROM swarm_memories WHERE key = $1"
    ["" | "FOR KEY SHARE"] "ON CONFLICT DO NOTHING"
);

/// SQLite's rows are scored here.
const VECTORS: Sql = sql!(
    "SELECT key, text, created, embedding FROM swarm_memories JOIN swarm_embeddings ON memory = key
     WHERE scope = $1 AND space = $2 AND key > $3 ORDER BY key LIMIT $4"
);

/// PostgreSQL's are scored by pgvector, whose `<#>` is the negative inner product.
const NEAREST: Sql = sql!(
    "SELECT text, created, -(embedding <#> $3::vector)::real AS similarity
     FROM swarm_memories JOIN swarm_embeddings ON memory = key
     WHERE scope = $1 AND space = $2 ORDER BY similarity DESC, key DESC LIMIT $4"
);

/// One search, over the vectors that can be compared: those of one scope, in one embedding space.
struct Search<'a> {
    database: &'a Database,
    embedder: &'a EmbeddingModel,
    scope: Value<'a>,
    space: Value<'a>,
    query: &'a [f32],
    limit: usize,
}

impl Memory {
    /// Gives at most `limit` passages of a scope, the closest to `query` first and then the newest.
    ///
    /// It first embeds those that this embedder has not seen. Cancel safe: what has been embedded
    /// stays so.
    pub async fn search(
        &self,
        scope: &str,
        query: &str,
        limit: usize,
    ) -> Result<Vec<Recollection>, Error> {
        let scope = scope_name(scope)?;
        let Some(query) = passages(query).next() else { return Ok(Vec::new()) };
        let query = normalised(self.embedder.embed(&[query]).await?.concat());
        // A server can change the model behind a name. Vectors of another length are kept apart.
        let space = format!("{}/{}", self.embedder.name(), query.len());
        let (database, embedder) = (&self.store.database, &self.embedder);
        let space = space.as_str().into();
        let search = Search { database, embedder, scope, space, query: &query, limit };
        search.embed_new().await?;
        Ok(match database {
            Database::Sqlite(_) => search.scan().await?,
            Database::Postgres(_) => search.nearest().await?,
        })
    }
}

impl Search<'_> {
    async fn embed_new(&self) -> Result<(), Error> {
        let mut after = 0;
        loop {
            let values = [self.scope, self.space, after.into(), TEXTS_PER_BATCH.into()];
            let batch: Vec<(i64, String)> = self.database.read(UNEMBEDDED, &values).await?;
            let Some(&(last, _)) = batch.last() else { return Ok(()) };
            after = last;
            match self.embed(&batch).await {
                Err(error) if blames_text(&error) => self.embed_each(&batch).await?,
                outcome => outcome?,
            }
        }
    }

    /// One passage that the embedder refuses must not put its whole scope out of reach.
    async fn embed_each(&self, batch: &[(i64, String)]) -> Result<(), Error> {
        for memory in batch.chunks(1) {
            match self.embed(memory).await {
                Err(error) if blames_text(&error) => {
                    tracing::warn!(key = memory[0].0, "the embedder refuses a memory");
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn embed(&self, batch: &[(i64, String)]) -> Result<(), Error> {
        let texts: Vec<&str> = batch.iter().map(|(_, text)| text.as_str()).collect();
        let vectors = self.embedder.embed(&texts).await?;
        if vectors.iter().any(|vector| vector.len() != self.query.len()) {
            let reason = format!("`{}` gave vectors of different lengths", self.embedder.name());
            return Err(ModelError::new(ModelErrorKind::Malformed, reason).into());
        }
        let saves = batch.iter().zip(vectors).map(|(&(key, _), vector)| async move {
            let values = [key.into(), self.space, Value::Vector(&normalised(vector))];
            self.database.write(SAVE_VECTOR, &values).await
        });
        try_join_all(saves.collect::<Vec<_>>()).await?;
        Ok(())
    }

    async fn scan(&self) -> Result<Vec<Recollection>, StoreError> {
        let (mut best, mut after) = (Vec::new(), 0);
        loop {
            let values = [self.scope, self.space, after.into(), VECTORS_PER_READ.into()];
            let rows: Vec<(i64, String, i64, Vec<u8>)> =
                self.database.read(VECTORS, &values).await?;
            if rows.is_empty() {
                return Ok(best.into_iter().map(|(_, found)| found).collect());
            }
            for (key, text, created, bytes) in rows {
                if bytes.len() != size_of_val(self.query) {
                    return Err(StoreError::failed(format!("memory {key} has a damaged vector")));
                }
                let vector = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
                let similarity = vector.zip(self.query).fold(0.0, |sum, (a, b)| sum + a * b);
                best.push((key, Recollection { text, time: timestamp(created), similarity }));
                after = key;
            }
            best.sort_by(|(a_key, a), (b_key, b)| {
                b.similarity.total_cmp(&a.similarity).then(b_key.cmp(a_key))
            });
            best.truncate(self.limit);
        }
    }

    async fn nearest(&self) -> Result<Vec<Recollection>, StoreError> {
        let limit = i64::try_from(self.limit).unwrap_or(i64::MAX);
        let values = [self.scope, self.space, Value::Vector(self.query), limit.into()];
        let rows = self.database.read(NEAREST, &values).await?;
        let found = |(text, created, similarity)| Recollection {
            text,
            time: timestamp(created),
            similarity,
        };
        Ok(rows.into_iter().map(found).collect())
    }
}

fn blames_text(error: &Error) -> bool {
    use ModelErrorKind::{BadRequest, ContextOverflow, Refusal};
    matches!(
        error.kind(),
        swarm_core::ErrorKind::Model(error)
            if matches!(error.kind(), BadRequest | ContextOverflow | Refusal)
    )
}

/// Gives it length 1, so that an inner product is a cosine. A zero vector stays as it is.
fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|&number| f64::from(number).powi(2)).sum::<f64>().sqrt();
    if length > 0.0 {
        vector.iter_mut().for_each(|number| *number = (f64::from(*number) / length) as f32);
    }
    vector
}
