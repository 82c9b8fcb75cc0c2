//! How much a caller may send, and how often.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;
use crate::problem::{Code, Problem};

const MINUTE: Duration = Duration::from_secs(60);

/// Limits on sizes and rates. Each process counts for itself, and each caller apart.
///
/// ```
/// let mut limits = swarm_web::Limits::default();
/// limits.message_characters = 4_000;
/// limits.files = 0;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// A request's body, with any history that the client posts: 32 MiB.
    pub body_bytes: usize,
    /// The text of a message, or the reason for a rejection: 32,000.
    pub message_characters: usize,
    /// The files of a message: 10.
    pub files: usize,
    /// Their size together: 10 MiB.
    pub file_bytes: usize,
    /// Requests of any kind: 300.
    pub requests_per_minute: u32,
    /// Turns that are started or carried on: 30.
    pub turns_per_minute: u32,
    /// Requests that are open at once, streams included: 32.
    pub open_requests: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 32 << 20,
            message_characters: 32_000,
            files: 10,
            file_bytes: 10 << 20,
            requests_per_minute: 300,
            turns_per_minute: 30,
            open_requests: 32,
        }
    }
}

/// What each recent caller has used.
#[derive(Default)]
pub(crate) struct Quotas(Mutex<HashMap<String, Arc<Quota>>>);

/// Each open request holds one reference to its caller's quota, and the table holds another.
pub(crate) struct Quota(Mutex<Minute>);

struct Minute {
    began: Instant,
    requests: u32,
    turns: u32,
}

impl Minute {
    fn new() -> Self {
        Self { began: Instant::now(), requests: 0, turns: 0 }
    }
}

impl Quotas {
    /// Counts a request, which is open until the quota is dropped.
    pub fn admit(&self, caller: &str, limits: &Limits) -> Result<Arc<Quota>, Problem> {
        let mut callers = lock(&self.0);
        // Idle callers are forgotten whenever the table would have to grow.
        if callers.len() == callers.capacity() {
            callers
                .retain(|_, it| Arc::strong_count(it) > 1 || lock(&it.0).began.elapsed() < MINUTE);
            let room = callers.len();
            callers.reserve(room);
        }
        let quota = callers.entry(caller.into());
        let quota = quota.or_insert_with(|| Arc::new(Quota(Mutex::new(Minute::new()))));
        if Arc::strong_count(quota) > limits.open_requests {
            let most = limits.open_requests;
            let problem = Code::TooMany.because(format!("At most {most} requests can be open."));
            return Err(problem.retry_after(Duration::from_secs(1)));
        }
        quota.spend(|minute| &mut minute.requests, limits.requests_per_minute, "requests")?;
        Ok(Arc::clone(quota))
    }
}

impl Quota {
    pub fn spend_turn(&self, limits: &Limits) -> Result<(), Problem> {
        self.spend(|minute| &mut minute.turns, limits.turns_per_minute, "turns")
    }

    fn spend(
        &self,
        count: fn(&mut Minute) -> &mut u32,
        most: u32,
        of: &str,
    ) -> Result<(), Problem> {
        let mut minute = lock(&self.0);
        if minute.began.elapsed() >= MINUTE {
            *minute = Minute::new();
        }
        if *count(&mut minute) >= most {
            let problem = Code::TooMany.because(format!("The limit is {most} {of} a minute."));
            return Err(problem.retry_after(MINUTE.saturating_sub(minute.began.elapsed())));
        }
        *count(&mut minute) += 1;
        Ok(())
    }
}
