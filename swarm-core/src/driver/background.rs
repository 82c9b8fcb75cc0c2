//! Work that outlives the turn which started it, so that later work in this process can wait.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Notify;

use crate::tools::CallKey;

#[derive(Clone, PartialEq)]
pub(super) enum Task {
    /// Saving a cancelled turn, in a store whose latest commit may be this writer's. An id alone
    /// would also match a conversation in another store.
    Save { id: Arc<str>, writer: Option<String> },
    /// The thread of a sync tool that may be repeated.
    Tool(CallKey),
}

static RUNNING: Mutex<Vec<Task>> = Mutex::new(Vec::new());
static FINISHED: Notify = Notify::const_new();

fn running() -> MutexGuard<'static, Vec<Task>> {
    crate::lock(&RUNNING)
}

/// Its job counts as running until this is dropped.
pub(super) struct Running(Task);

impl Drop for Running {
    fn drop(&mut self) {
        let mut jobs = running();
        if let Some(position) = jobs.iter().position(|job| *job == self.0) {
            jobs.swap_remove(position);
        }
        FINISHED.notify_waiters();
    }
}

pub(super) fn start(job: Task) -> Running {
    running().push(job.clone());
    Running(job)
}

/// The saves of conversations with this id that are under way, in any store.
pub(super) fn saves_of(id: &str) -> Vec<Task> {
    let is_its = |job: &&Task| matches!(job, Task::Save { id: saved, .. } if **saved == *id);
    running().iter().filter(is_its).cloned().collect()
}

pub(super) async fn wait_for(job: &Task) {
    loop {
        let finished = FINISHED.notified();
        if !running().contains(job) {
            return;
        }
        finished.await;
    }
}

pub(super) async fn start_after_others(job: Task) -> Running {
    wait_for(&job).await;
    start(job)
}

/// Runs it on the current runtime. Without one, the process is shutting down, and it is dropped.
pub(super) fn spawn(work: impl Future<Output: Send> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(work);
    }
}
