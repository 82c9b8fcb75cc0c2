//! Opening a new session when the last one has ended.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::{self, BoxFuture, FutureExt, Shared};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::session::{Endpoint, Session};

/// After a start that failed, calls fail at once for this long.
const PAUSE: Duration = Duration::from_secs(1);

type Start = Shared<BoxFuture<'static, Result<Arc<Session>, FailedStart>>>;

#[derive(Clone)]
struct FailedStart {
    cause: String,
    at: Instant,
}

/// The latest session with a server. Calls that need a new one share a single start.
pub(crate) struct Sessions {
    latest: Mutex<Start>,
    /// `None` for a transport that the application made, which cannot be made again.
    endpoint: Option<Arc<tokio::sync::Mutex<Endpoint>>>,
}

impl Sessions {
    pub fn new(first: Session, endpoint: Option<Endpoint>) -> Self {
        Self {
            latest: Mutex::new(future::ready(Ok(Arc::new(first))).boxed().shared()),
            endpoint: endpoint.map(|endpoint| Arc::new(endpoint.into())),
        }
    }

    /// A session that can take a call, or the reason why there is none.
    pub async fn current(&self, name: &str) -> Result<Arc<Session>, String> {
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let seen = latest().clone();
        let endpoint = match (seen.clone().await, &self.endpoint) {
            (Ok(session), Some(endpoint)) if session.has_ended() => endpoint,
            (Err(failed), Some(endpoint)) if failed.at.elapsed() >= PAUSE => endpoint,
            (Ok(session), None) if session.is_closed() => return Err("it has closed".into()),
            (outcome, _) => return outcome.map_err(|failed| failed.cause),
        };
        let start = {
            let mut latest = latest();
            if latest.ptr_eq(&seen) {
                *latest = start_again(name.to_owned(), Arc::clone(endpoint));
            }
            latest.clone()
        };
        drop(seen);
        start.await.map_err(|failed| failed.cause)
    }
}

/// The start is a task, so that it outlasts a call that times out. It ends with the connection.
fn start_again(name: String, endpoint: Arc<tokio::sync::Mutex<Endpoint>>) -> Start {
    tracing::warn!(server = name, "an MCP server has gone, so it is started or reached again");
    let failed =
        |cause| FailedStart { cause: format!("it did not come back: {cause}"), at: Instant::now() };
    let mut task = JoinSet::new();
    task.spawn(
        async move { endpoint.lock().await.open(&name).await.map(Arc::new).map_err(failed) },
    );
    let outcome = async move {
        let outcome = task.join_next().await.and_then(Result::ok);
        outcome.unwrap_or_else(|| Err(failed("its start was cut short".into())))
    };
    outcome.boxed().shared()
}
