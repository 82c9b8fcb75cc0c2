//! Lists in unfinished work that a store writes once, and not again with every commit.
//!
//! A store replaces its head at each commit, so a long list there would cost the square of its
//! length. The rows that have changed stay in the head only until they fill a record.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::tools::SharedContext;

/// How many bytes of one table's rows the head holds before they move to a record.
const HEAD_BYTES: usize = 2048;

/// Rows as JSON, by their index.
pub(super) type EncodedRows = BTreeMap<usize, Box<RawValue>>;

/// A record with some rows of one table. A later row replaces an earlier one of the same index.
#[derive(Serialize, Deserialize)]
pub(super) struct RowsRecord {
    /// The position of the table's first record.
    pub table: u64,
    pub rows: EncodedRows,
}

/// Something that can be written and read one row at a time.
pub(in crate::engine) trait Rows: Default {
    fn count(&self) -> usize;
    fn encode(&self, row: usize) -> serde_json::Result<Box<RawValue>>;
    fn push_encoded(&mut self, row: &str) -> serde_json::Result<()>;

    /// Whether the row may hold text that is yet to be removed. A record could never forget it.
    fn stays_in_head(&self, _row: usize) -> bool {
        false
    }
}

impl<T: Serialize + DeserializeOwned> Rows for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn encode(&self, row: usize) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&self[row])
    }

    fn push_encoded(&mut self, row: &str) -> serde_json::Result<()> {
        serde_json::from_str(row).map(|row| self.push(row))
    }
}

impl Rows for Option<SharedContext> {
    fn count(&self) -> usize {
        self.iter().len()
    }

    fn encode(&self, _: usize) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(self)
    }

    fn push_encoded(&mut self, row: &str) -> serde_json::Result<()> {
        serde_json::from_str(row).map(|context| *self = Some(context))
    }

    fn stays_in_head(&self, _: usize) -> bool {
        true
    }
}

/// Rows that remember which of them a store already holds.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct Table<R> {
    rows: R,
    /// `None` until a store has asked for them.
    stored: Option<Box<InHead>>,
}

/// What a store's head says of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct InHead {
    count: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    table: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    rows: EncodedRows,
    /// For each row, whether a record has it as it is now.
    #[serde(skip)]
    recorded: Vec<bool>,
}

impl<R> Table<R> {
    /// The rows, to change the one at this index or to append.
    pub fn edit(&mut self, row: usize) -> &mut R {
        if let Some(recorded) = self.stored.as_mut().and_then(|it| it.recorded.get_mut(row)) {
            *recorded = false;
        }
        &mut self.rows
    }

    pub fn into_rows(self) -> R {
        self.rows
    }
}

impl<T> Table<Vec<T>> {
    pub fn push(&mut self, row: T) {
        self.rows.push(row);
    }
}

impl<R> From<R> for Table<R> {
    fn from(rows: R) -> Self {
        Self { rows, stored: None }
    }
}

impl<R> Deref for Table<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.rows
    }
}

/// A table, whatever its rows are.
pub(super) trait AnyTable {
    /// Readies it for the head, and gives the record to append at `position`, if one is due.
    fn split(&mut self, position: u64) -> serde_json::Result<Option<RowsRecord>>;

    /// Fills a table that was read from a head with its rows.
    fn fill(&mut self, records: &HashMap<u64, EncodedRows>) -> serde_json::Result<()>;

    /// Makes it serialise with all of its rows.
    fn detach(&mut self) -> serde_json::Result<()>;
}

impl<R: Rows> AnyTable for Table<R> {
    fn split(&mut self, position: u64) -> serde_json::Result<Option<RowsRecord>> {
        let stored = self.stored.get_or_insert_default();
        stored.count = self.rows.count();
        stored.recorded.resize(stored.count, false);
        let changed = (0..stored.count).filter(|row| !stored.recorded[*row]);
        let changed = changed.map(|row| Ok((row, self.rows.encode(row)?)));
        stored.rows = changed.collect::<serde_json::Result<_>>()?;

        let may_move = |row: &usize| !self.rows.stays_in_head(*row);
        let movable = stored.rows.iter().filter(|(row, _)| may_move(row));
        if movable.map(|(_, json)| json.get().len()).sum::<usize>() <= HEAD_BYTES {
            return Ok(None);
        }
        let rows: EncodedRows = stored.rows.extract_if(.., |row, _| may_move(row)).collect();
        rows.keys().for_each(|row| stored.recorded[*row] = true);
        Ok(Some(RowsRecord { table: *stored.table.get_or_insert(position), rows }))
    }

    fn fill(&mut self, records: &HashMap<u64, EncodedRows>) -> serde_json::Result<()> {
        let Some(stored) = &mut self.stored else { return Ok(()) };
        let recorded = stored.table.and_then(|table| records.get(&table));
        for row in 0..stored.count {
            let in_head = stored.rows.get(&row);
            let json = in_head.or_else(|| recorded?.get(&row));
            let json = json.ok_or_else(|| serde_json::Error::custom("a row is missing"))?;
            self.rows.push_encoded(json.get())?;
            stored.recorded.push(in_head.is_none());
        }
        Ok(())
    }

    fn detach(&mut self) -> serde_json::Result<()> {
        self.stored = None;
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Saved<R, S> {
    Rows(R),
    Stored(S),
}

impl<R: Serialize> Serialize for Table<R> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.as_ref().map_or(Saved::Rows(&self.rows), Saved::Stored).serialize(serializer)
    }
}

impl<'de, R: Default + Deserialize<'de>> Deserialize<'de> for Table<R> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Saved::deserialize(deserializer)? {
            Saved::Rows(rows) => Self { rows, stored: None },
            Saved::Stored(stored) => Self { rows: R::default(), stored: Some(stored) },
        })
    }
}
