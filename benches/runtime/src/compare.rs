//! Clients against one server, interleaved, each in a process of its own.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;

use crate::server::{self, Totals};
use crate::{cargo, median};

struct Client {
    name: String,
    program: PathBuf,
    arguments: &'static [&'static str],
    /// Each kind of workload that it has no feature for, and what is printed in its place.
    lacks: &'static [(&'static str, &'static str)],
}

impl Client {
    fn why_not(&self, workload: Workload) -> Option<&'static str> {
        self.lacks.iter().find(|(kind, _)| workload.name.starts_with(kind)).map(|(_, why)| *why)
    }
}

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    runs: usize,
    concurrency: usize,
    /// Many short rounds, so that a machine whose speed drifts treats each client alike.
    rounds: usize,
}

#[derive(Deserialize)]
struct Metered {
    cpu_us: f64,
    lookups: usize,
    peak_in_flight: f64,
    memory_kib: f64,
}

struct Sample {
    cpu_us_per_request: f64,
    kib_per_run: f64,
    bytes_per_request: f64,
}

struct Bench {
    url: String,
    totals: Arc<Totals>,
}

impl Bench {
    fn new() -> Self {
        let totals = Arc::<Totals>::default();
        Self { url: server::start(Arc::clone(&totals)), totals }
    }

    fn sample(&self, client: &Client, workload: Workload) -> Sample {
        let Workload { name, runs, concurrency, .. } = workload;
        let arguments = [self.url.clone(), name.into(), runs.to_string(), concurrency.to_string()];
        let output = Command::new(&client.program)
            .args(client.arguments)
            .args(arguments)
            .stdout(Stdio::null())
            .output()
            .expect("a client");
        let log = String::from_utf8_lossy(&output.stderr);
        let metered = log.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let metered: Metered =
            metered.unwrap_or_else(|| panic!("{} failed on {name}: {log:.2000}", client.name));

        let steps: usize =
            name.split('-').nth(1).and_then(|steps| steps.parse().ok()).expect("steps");
        // The server also sees the run that warms the client up.
        let requests = self.totals.requests.swap(0, Relaxed);
        assert_eq!(
            requests,
            (runs + 1) * (steps + 1),
            "{} made the wrong number of requests",
            client.name
        );
        assert!(metered.lookups >= runs * steps / 2, "{} skipped calls", client.name);
        Sample {
            cpu_us_per_request: metered.cpu_us / (runs * (steps + 1)) as f64,
            kib_per_run: metered.memory_kib / metered.peak_in_flight,
            bytes_per_request: self.totals.bytes.swap(0, Relaxed) as f64 / requests as f64,
        }
    }

    /// Prints each client's median, and the median of its ratios to the floor in the same round.
    fn row(&self, clients: &[Client], workload: Workload, unit: &str, figure: fn(&Sample) -> f64) {
        let (clients, left_out): (Vec<_>, Vec<_>) =
            clients.iter().partition(|client| client.why_not(workload).is_none());
        let round = |_| clients.iter().map(|client| self.sample(client, workload)).collect();

        let rounds: Vec<Vec<Sample>> = (0..workload.rounds).map(round).collect();
        println!("{}, {} at once, {unit}", workload.name, workload.concurrency);
        for (index, client) in clients.iter().enumerate() {
            let own = median(rounds.iter().map(|round| figure(&round[index])).collect());
            let ratio = median(
                rounds.iter().map(|round| figure(&round[index]) / figure(&round[0])).collect(),
            );
            let bytes = rounds[0][index].bytes_per_request;
            println!("  {:<18}{own:>9.1}{ratio:>8.2}x  ({bytes:.0} bytes a request)", client.name);
        }
        for client in left_out {
            println!("  {:<18}{}", client.name, client.why_not(workload).unwrap_or_default());
        }
    }

    fn cpu_row(&self, clients: &[Client], workload: Workload) {
        self.row(clients, workload, "CPU µs a request", |it| it.cpu_us_per_request);
    }
}

fn own_clients() -> Vec<Client> {
    let program = std::env::current_exe().expect("this program");
    let client = |name: &str, arguments| Client {
        name: name.into(),
        program: program.clone(),
        arguments,
        lacks: &[],
    };
    vec![client("floor", &["floor-client"]), client("swarm-core", &["swarm-client"])]
}

fn build_peers() -> [Client; 3] {
    const MANIFEST: [&str; 3] = ["--locked", "--manifest-path", "benches/peers/Cargo.toml"];
    let target = std::env::args_os().nth(2).unwrap_or("benches/peers/target".into());
    let target = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(target);
    // rig asks for a newer compiler than it needs.
    let mut build = cargo();
    build.args(["build", "--release", "--ignore-rust-version"]).args(MANIFEST);
    let built = build.arg("--target-dir").arg(&target).status().expect("cargo");
    assert!(built.success(), "the peers did not build");

    let peer = |package: &str, program: &str, lacks| {
        let id = cargo().args(["pkgid", package]).args(MANIFEST).output().expect("cargo").stdout;
        let id = String::from_utf8_lossy(&id);
        let (_, version) = id.trim().rsplit_once('@').expect("a package's version");
        let program = target.join("release").join(program);
        Client { name: format!("{package} {version}"), program, arguments: &[], lacks }
    };
    [
        peer("rig", "bench-rig", &[("handoffs", "has no handoffs, only agents as tools")]),
        peer("swarms-rs", "bench-swarms", &[("streamed", "does not stream")]),
        peer("autoagents", "bench-autoagents", &[("handoffs", "has no handoffs, only topics")]),
    ]
}

pub fn against_floor(with_peers: bool) {
    let mut clients = own_clients();
    clients.extend(with_peers.then(build_peers).into_iter().flatten());
    // The slowest peer takes seconds over a round.
    let (bench, rounds) = (Bench::new(), if with_peers { 11 } else { 41 });
    let short = |name| Workload { name, runs: 128, concurrency: 1, rounds };
    bench.cpu_row(&clients, short("tools-10"));
    bench.cpu_row(&clients, Workload { concurrency: 32, ..short("tools-10") });
    bench.cpu_row(&clients, Workload { runs: 5, ..short("tools-200") });
    bench.cpu_row(&clients, short("handoffs-10"));
    bench.cpu_row(&clients, short("streamed-10"));
    bench.row(&clients, crowd("tools-2-500", 5_000), "KiB a conversation", |it| it.kib_per_run);
}

/// Ten times the history, and ten times the conversations.
pub fn scaling() {
    let (bench, clients) = (Bench::new(), own_clients());
    bench.cpu_row(&clients, Workload { name: "tools-200", runs: 5, concurrency: 1, rounds: 21 });
    bench.cpu_row(&clients, Workload { name: "tools-2000", runs: 1, concurrency: 1, rounds: 7 });
    bench.cpu_row(&clients, crowd("tools-2-100", 500));
    bench.cpu_row(&clients, crowd("tools-2-100", 5_000));
}

fn crowd(name: &'static str, at_once: usize) -> Workload {
    Workload { name, runs: at_once, concurrency: at_once, rounds: 3 }
}
