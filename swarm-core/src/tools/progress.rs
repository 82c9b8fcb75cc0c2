//! What a tool says about its work while it runs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::lock;

/// How many reports of one call may wait to be read. Beyond that, the oldest are dropped.
const MAX_WAITING: usize = 64;

/// Lets a tool tell whoever streams the turn how far it has got.
///
/// A tool takes `&ToolProgress` like a dependency. A clone can go to another task or thread. The
/// default value reports to nobody, for calling a tool directly in a test.
#[derive(Clone, Debug, Default)]
pub struct ToolProgress(Option<Arc<Inbox>>);

impl ToolProgress {
    pub(crate) const SILENT: &'static Self = &Self(None);

    pub(crate) fn to(inbox: &Arc<Inbox>) -> Self {
        Self(Some(Arc::clone(inbox)))
    }

    /// Emits [`EventKind::Progress`](crate::EventKind::Progress), without waiting. It does nothing
    /// if the turn is not streamed, or once the call has ended.
    pub fn report(&self, text: impl Into<String>) {
        if let Some(inbox) = &self.0 {
            inbox.push(text.into());
        }
    }
}

/// The reports of one call that have not become events yet.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    reports: Mutex<Reports>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct Reports {
    waiting: VecDeque<String>,
    is_closed: bool,
}

impl Inbox {
    fn push(&self, text: String) {
        let mut reports = lock(&self.reports);
        if !reports.is_closed {
            if reports.waiting.len() == MAX_WAITING {
                reports.waiting.pop_front();
            }
            reports.waiting.push_back(text);
            self.changed.notify_one();
        }
    }

    pub fn close(&self) {
        lock(&self.reports).is_closed = true;
        self.changed.notify_one();
    }

    /// The next report, or `None` once it is closed and empty.
    pub async fn next(&self) -> Option<String> {
        loop {
            {
                let mut reports = lock(&self.reports);
                if reports.is_closed || !reports.waiting.is_empty() {
                    return reports.waiting.pop_front();
                }
            }
            self.changed.notified().await;
        }
    }
}
