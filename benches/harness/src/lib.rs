//! What every benchmark client shares: its arguments, the workload's text, the run loop and the
//! meter. A client takes `BASE_URL WORKLOAD RUNS CONCURRENCY`, and prints one line of JSON to
//! standard error. The meter needs Linux.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

static LOOKUPS: AtomicUsize = AtomicUsize::new(0);

/// A client's arguments.
pub struct Args {
    /// The loopback server.
    pub base_url: String,
    /// The workload, `KIND-STEPS[-DELAY_MS]`, which is sent as the model's name.
    pub model: String,
    /// How many conversations to run.
    pub runs: usize,
    /// How many run at once.
    pub concurrency: usize,
    /// The calls in one conversation, which makes one more request than that.
    pub steps: usize,
}

/// Reads the last four arguments of the process.
pub fn args() -> Args {
    let all: Vec<String> = std::env::args().collect();
    let [.., base_url, model, runs, concurrency] = &all[..] else {
        panic!("expected BASE_URL WORKLOAD RUNS CONCURRENCY");
    };
    assert!(base_url.starts_with("http://127.0.0.1:"), "loopback only");
    let number = |text: &str| text.parse().expect("a whole number");
    Args {
        base_url: base_url.clone(),
        model: model.clone(),
        runs: number(runs),
        concurrency: number(concurrency),
        steps: number(model.split('-').nth(1).expect("a workload is KIND-STEPS[-DELAY_MS]")),
    }
}

/// The instructions: 1,024 bytes.
pub fn system_prompt() -> String {
    "You are a careful support agent. Look facts up before you reply ".repeat(16)
}

/// The body of the `lookup` tool, whose result is 200 bytes.
pub fn lookup(key: &str) -> String {
    LOOKUPS.fetch_add(1, Relaxed);
    let mut value = String::with_capacity(200);
    value.push_str(key);
    value.extend(std::iter::repeat_n('x', 200 - key.len()));
    value
}

/// The CPU time of this process so far: user and system, over all threads.
#[allow(unsafe_code, reason = "the standard library has no such clock")]
pub fn cpu_time() -> Duration {
    const CLOCK_PROCESS_CPUTIME_ID: i32 = 2;
    unsafe extern "C" {
        fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
    }
    let mut time = [0; 2];
    // SAFETY: `time` has the size and layout of a 64-bit `timespec`.
    assert_eq!(unsafe { clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time[0] as u64, time[1] as u32)
}

/// A memory figure of this process in KiB: `VmRSS` for now, or `VmHWM` for the peak.
pub fn memory_kib(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find(|line| line.starts_with(field)).expect("a known field");
    line.split_whitespace().nth(1).and_then(|kib| kib.parse().ok()).expect("a number")
}

/// A runtime with one thread.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime")
}

/// Meters `args.runs` calls of `run`, made by `args.concurrency` workers.
///
/// One more call comes first and is not metered, because a client may set itself up on first use.
pub async fn measure<F, R>(args: &Args, run: F)
where
    F: Fn(String) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), String>> + Send + 'static,
{
    let (runs, run) = (args.runs, Arc::new(run));
    run("Please warm up.".into()).await.expect("a finished run");
    LOOKUPS.store(0, Relaxed);
    let [next, live, peak] = [(); 3].map(|()| &*Box::leak(Box::new(AtomicUsize::new(0))));
    let (memory, cpu) = (memory_kib("VmRSS"), cpu_time());
    let mut workers = tokio::task::JoinSet::new();
    for _ in 0..args.concurrency {
        let run = Arc::clone(&run);
        workers.spawn(async move {
            while let Some(ticket) = Some(next.fetch_add(1, Relaxed)).filter(|at| *at < runs) {
                peak.fetch_max(live.fetch_add(1, Relaxed) + 1, Relaxed);
                run(format!("Please handle ticket {ticket:06}.")).await.expect("a finished run");
                live.fetch_sub(1, Relaxed);
            }
        });
    }
    workers.join_all().await;
    eprintln!(
        r#"{{"cpu_us":{},"lookups":{},"peak_in_flight":{},"memory_kib":{}}}"#,
        (cpu_time() - cpu).as_micros(),
        LOOKUPS.load(Relaxed),
        peak.load(Relaxed),
        memory_kib("VmHWM") - memory,
    );
}

/// Checks a conversation's last answer.
pub fn expect_done(output: &str) -> Result<(), String> {
    if output == "done" { Ok(()) } else { Err(format!("unexpected output: {output:.200}")) }
}
