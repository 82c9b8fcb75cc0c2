//! Holding the lease on a running turn, and listening for a stop from another process.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::control::{Control, Signal};
use crate::store::{BoxedStore, StoreError};

/// How often a running turn asks its store whether it is to stop.
const STOP_POLL: Duration = Duration::from_millis(500);

pub(super) struct Lease {
    pub store: Arc<dyn BoxedStore>,
    pub id: Arc<str>,
    pub writer: String,
    pub length: Duration,
    pub taken: Instant,
}

/// The lease is kept by a task of its own, so that it does not lapse while nobody polls the turn.
/// Dropping this ends that task.
pub(super) struct Keeper(AbortHandle);

impl Drop for Keeper {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Lease {
    pub fn keep(self, control: Arc<Control>) -> Keeper {
        let task = tokio::spawn(async move {
            let lost = match select(pin!(self.renew()), pin!(self.await_stop())).await {
                Either::Left((lost, _)) => lost,
                Either::Right(((), renewing)) => {
                    control.send(Signal::Stop);
                    renewing.await
                }
            };
            control.send(Signal::LeaseLost(lost));
        });
        Keeper(task.abort_handle())
    }

    /// Finishes only if the lease is lost.
    async fn renew(&self) -> StoreError {
        let interval = (self.length / 3).clamp(Duration::from_millis(1), Duration::from_secs(3600));
        let mut renewed = self.taken;
        loop {
            sleep_until(renewed + interval).await;
            renewed = Instant::now();
            match self.store.renew(&self.id, &self.writer, self.length).await {
                Ok(()) => {}
                Err(StoreError::Failed(error)) => tracing::warn!(%error, "could not renew a lease"),
                Err(lost) => return lost,
            }
        }
    }

    async fn await_stop(&self) {
        loop {
            sleep(STOP_POLL).await;
            match self.store.is_stopping(&self.id).await {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "could not ask whether a turn is to stop"),
            }
        }
    }
}
