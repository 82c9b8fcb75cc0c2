//! Real processes to kill and to race. Each is this test program, started again with a job.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use swarm_core::store::{Commit, Store, StoreError, Stored};
use swarm_core::{data, serde_json};
use swarm_sql::Memory;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::database::Database;
use crate::desk::{self, Journal, desk};

const ORDERS: &str = "SWARM_TEST_WORKER";

#[data]
#[derive(Clone)]
pub enum Job {
    /// Works the conversation through. It reports a point before and after each commit, and stands
    /// still at `stop_at`.
    Work {
        stop_at: Option<usize>,
    },
    /// Notifies, steers and stops, with the same points.
    Interrupt {
        stop_at: Option<usize>,
    },
    /// Decides on deferred calls while the customer chats, with the same points.
    Decide {
        stop_at: Option<usize>,
    },
    /// Regenerates, rewinds and forks, with the same points.
    Edit {
        stop_at: Option<usize>,
    },
    Connect,
    Send(String),
    Approve,
    Example(Option<String>),
    /// Runs that example with these arguments, and with its bookings in place of the journal.
    Airline(Vec<String>),
}

#[data]
struct Orders {
    url: String,
    id: String,
    journal: PathBuf,
    job: Job,
}

pub struct Worker {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    /// The conversation's journal is the database's file of the same name.
    pub fn start(database: &Database, id: &str, job: Job) -> Self {
        let orders =
            Orders { url: database.url.clone(), id: id.into(), journal: database.file(id), job };
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "worker::works_a_conversation_through", "--nocapture", "--quiet"])
            .env(ORDERS, serde_json::to_string(&orders).unwrap())
            .env("SWARM_DATABASE", &database.url)
            .env_remove("SWARM_MODEL")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, output }
    }

    pub async fn wait_for(&mut self, line: &str) {
        assert!(self.prints(line).await, "the worker ended early");
    }

    /// Whether it prints this line before it ends.
    pub async fn prints(&mut self, line: &str) -> bool {
        while let Some(next) = self.output.next_line().await.unwrap() {
            if next == line {
                return true;
            }
        }
        false
    }

    pub async fn go(&mut self) {
        self.process.stdin.as_mut().unwrap().write_all(b"go\n").await.unwrap();
    }

    /// With SIGKILL.
    pub async fn kill(mut self) {
        self.process.kill().await.unwrap();
    }

    /// Waits for it to succeed, and gives the rest of what its job printed.
    pub async fn finish(mut self) -> Vec<String> {
        let mut lines = Vec::new();
        while let Some(line) = self.output.next_line().await.unwrap() {
            lines.push(line);
        }
        assert!(self.process.wait().await.unwrap().success(), "the worker failed: {lines:?}");
        let first = lines.iter().position(|line| line == "job begins").map_or(0, |at| at + 1);
        lines.into_iter().skip(first).take_while(|line| line != "job ends").collect()
    }
}

#[derive(Clone)]
struct Watched {
    store: swarm_sql::Store,
    points: Arc<AtomicUsize>,
    stop_at: Option<usize>,
}

impl Watched {
    fn pass_point(&self) {
        let point = self.points.fetch_add(1, Ordering::Relaxed);
        println!("point {point}");
        if self.stop_at == Some(point) {
            wait_for_go();
        }
    }
}

impl Store for Watched {
    async fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        self.store.load(id).await
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        self.pass_point();
        self.store.commit(commit).await?;
        self.pass_point();
        Ok(())
    }

    async fn renew(&self, id: &str, writer: &str, lease: Duration) -> Result<(), StoreError> {
        self.store.renew(id, writer, lease).await
    }
}

fn wait_for_go() {
    println!("ready");
    assert!(std::io::stdin().read_line(&mut String::new()).unwrap() > 0, "the test has gone");
}

async fn carry_out(Orders { url, id, journal, job }: Orders) {
    let journal = Journal(journal);
    let connect = async || swarm_sql::Store::connect(&url).await.unwrap();
    let report = |outcome: Result<_, swarm_core::Error>| match outcome {
        Ok(_) => println!("won"),
        Err(error) => println!("{:?}", error.kind()),
    };
    match job {
        Job::Work { stop_at } => {
            let store = Watched { store: connect().await, points: Arc::default(), stop_at };
            let swarm = desk(&journal).lease(Duration::from_millis(100));
            desk::take_over(&swarm, &store, &id, &journal).await;
        }
        Job::Interrupt { stop_at } => {
            let store = Watched { store: connect().await, points: Arc::default(), stop_at };
            let swarm = desk(&journal).lease(Duration::from_millis(100));
            crate::interruptions::interrupt(&swarm, &store, &id, &journal).await;
        }
        Job::Decide { stop_at } => {
            let store = Watched { store: connect().await, points: Arc::default(), stop_at };
            let swarm = desk(&journal).lease(Duration::from_millis(100));
            let name = std::process::id().to_string();
            crate::staff::work(&swarm, &store, &id, &journal, &name).await;
        }
        Job::Edit { stop_at } => {
            let store = Watched { store: connect().await, points: Arc::default(), stop_at };
            let swarm = desk(&journal).lease(Duration::from_millis(100));
            crate::edits::edit(&swarm, &store, &id, &journal).await;
        }
        Job::Connect => {
            wait_for_go();
            let store = connect().await;
            Memory::new(&store, crate::memory::Words::default().model()).await.unwrap();
            let id = format!("{id}-{}", std::process::id());
            report(desk::open(&store, &id, &journal).await.send("hello").await);
        }
        Job::Send(message) => {
            let mut chat = desk::open(&connect().await, &id, &journal).await;
            wait_for_go();
            report(chat.send(message).await);
        }
        Job::Approve => {
            let mut chat = desk::open(&connect().await, &id, &journal).await;
            chat.approve(chat.pending()[0].id()).unwrap();
            wait_for_go();
            report(chat.proceed().await);
        }
        Job::Example(argument) => crate::example::refunds::run(argument.as_deref()).await.unwrap(),
        Job::Airline(arguments) => {
            if let Err(error) = crate::example::airline::run(&arguments, &journal.0).await {
                println!("{error}");
            }
        }
    }
}

/// With orders in its environment, this test is the worker.
#[tokio::test]
async fn works_a_conversation_through() {
    if let Ok(orders) = std::env::var(ORDERS) {
        println!("job begins");
        carry_out(serde_json::from_str(&orders).unwrap()).await;
        return println!("job ends");
    }
    let database = Database::sqlite();
    Worker::start(&database, "t", Job::Work { stop_at: None }).finish().await;
    let state = database.store().await.read("t").await.unwrap().unwrap();
    let journal = Journal(database.file("t"));
    desk::assert_worked_through(&state, &journal, "undisturbed");
    assert!(desk::calls(&state).iter().all(|call| !call.status.is_error()));
}
