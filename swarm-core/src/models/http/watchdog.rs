//! The limits on the time that one attempt takes.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::models::settings::TIMEOUT;
use crate::models::{ModelError, ModelErrorKind, Settings, retry};

/// One timer for both limits. Reading only notes the time, and the timer looks when it goes off.
pub(super) struct Watchdog {
    started: Instant,
    whole: Option<Duration>,
    /// Only a stream has a limit on silence.
    idle: Option<Duration>,
    /// When bytes last came, and when content did, in microseconds from the start.
    heard: AtomicU64,
    progressed: AtomicU64,
}

impl Watchdog {
    pub fn start(settings: &Settings, streams: bool) -> Self {
        Self {
            started: Instant::now(),
            whole: settings.timeout,
            idle: streams.then_some(settings.idle_timeout),
            heard: AtomicU64::new(0),
            progressed: AtomicU64::new(0),
        }
    }

    pub fn note_bytes(&self) {
        if self.idle.is_some() {
            self.note(&self.heard);
        }
    }

    /// A failure's status is the answer, whether or not its body arrives.
    pub fn allow_silence(&self) {
        self.heard.store(u64::MAX, Relaxed);
    }

    /// The default limit starts again for a stream that is delivering.
    pub fn note_content(&self) {
        if self.whole.is_none() {
            self.note(&self.progressed);
        }
    }

    fn note(&self, moment: &AtomicU64) {
        moment.store(self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    /// Awaits `work` until a limit is reached.
    pub async fn watch<F: Future>(&self, mut work: Pin<&mut F>) -> Result<F::Output, Expired> {
        let whole = self.whole.unwrap_or(TIMEOUT);
        let mut wait = self.idle.map_or(whole, |idle| idle.min(whole));
        loop {
            match timeout(wait, work.as_mut()).await {
                Ok(output) => return Ok(output),
                Err(_) => wait = self.time_left()?,
            }
        }
    }

    fn time_left(&self) -> Result<Duration, Expired> {
        let now = self.started.elapsed();
        let left = |limit: Duration, since: &AtomicU64| {
            let deadline = Duration::from_micros(since.load(Relaxed)).saturating_add(limit);
            deadline.checked_sub(now).filter(|left| !left.is_zero())
        };
        let whole = self.whole.unwrap_or(TIMEOUT);
        let in_all = left(whole, &self.progressed).ok_or(Expired::Whole(whole))?;
        let Some(idle) = self.idle else { return Ok(in_all) };
        Ok(in_all.min(left(idle, &self.heard).ok_or(Expired::Silence(idle))?))
    }
}

/// The limit that was reached.
pub(super) enum Expired {
    Whole(Duration),
    Silence(Duration),
}

impl Expired {
    pub fn into_error(self, has_content: bool) -> ModelError {
        match self {
            Self::Whole(limit) => {
                let mut error = retry::too_slow(limit);
                // After content, another try would be as slow, and be paid for again.
                error.0.passing = !has_content;
                error
            }
            Self::Silence(limit) => {
                let why = format!(
                    "the stream was silent for {limit:?}, which is the limit that `Model::idle_timeout` sets"
                );
                ModelError::new(ModelErrorKind::Timeout, why)
            }
        }
    }
}
