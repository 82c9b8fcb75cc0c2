//! Asking a store for its conversations, a page at a time.

use super::Status;

const MAX_LIMIT: usize = 1000;

/// Which page of which conversations to list. Each store has its own kind of `Cursor`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Listing<Cursor> {
    status: Option<Status>,
    limit: usize,
    after: Option<Cursor>,
}

/// Some conversations, in the order that their store lists them.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Page<Summary, Cursor> {
    /// Those on this page.
    pub conversations: Vec<Summary>,
    /// What to give [`Listing::after`] for the next page. `None` on the last one.
    pub next: Option<Cursor>,
}

impl<Cursor> Listing<Cursor> {
    /// The first page of all conversations.
    pub fn all() -> Self {
        Self { status: None, limit: 100, after: None }
    }

    /// The first page of those in which a call waits for a decision.
    pub fn awaiting_approval() -> Self {
        Self::with_status(Status::AwaitingApproval)
    }

    /// The first page of those with this status.
    pub fn with_status(status: Status) -> Self {
        Self { status: Some(status), ..Self::all() }
    }

    /// Sets the size of a page, which is kept within 1 to 1,000. The default is 100.
    pub fn limit(self, conversations: usize) -> Self {
        Self { limit: conversations.clamp(1, MAX_LIMIT), ..self }
    }

    /// Asks for the page after the one that gave this [`Page::next`]. `None` is the first page.
    pub fn after(self, cursor: impl Into<Option<Cursor>>) -> Self {
        Self { after: cursor.into(), ..self }
    }

    /// For a store: the status that its rows must have, the cursor that they must follow, and how
    /// many to read. That is one more than a page holds, which shows whether there is another.
    pub fn query(&self) -> (Option<Status>, Option<&Cursor>, usize) {
        (self.status, self.after.as_ref(), self.limit + 1)
    }

    /// For a store: the page of the rows that [`query`](Self::query) found, each with its cursor.
    pub fn page<Summary>(&self, mut rows: Vec<(Cursor, Summary)>) -> Page<Summary, Cursor> {
        let has_more = rows.len() > self.limit;
        rows.truncate(self.limit);
        let (mut cursors, conversations): (Vec<_>, _) = rows.into_iter().unzip();
        Page { conversations, next: cursors.pop().filter(|_| has_more) }
    }
}
