//! A swarm with one tool, edge or flow for each feature. Whatever must not leak says `SECRET`.

use std::sync::Mutex;

use swarm_core::File;
use swarm_core::prelude::*;
use tokio::sync::Semaphore;

/// The tools that have run, with their arguments.
pub static RAN: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Holds a reply or a tool until a test lets it go on.
pub static GATE: Semaphore = Semaphore::const_new(0);

pub async fn pass_gate() {
    GATE.acquire().await.unwrap().forget();
}

pub fn ran(what: String) {
    RAN.lock().unwrap().push(what);
}

#[data]
#[derive(Clone)]
pub struct Account {
    pub refunded: u32,
    pub pin: String,
}

#[data]
struct Seat {
    row: u8,
}

#[data]
struct Review {
    stars: u8,
}

#[derive(serde::Serialize)]
struct Bill {
    total: u32,
    copy: File,
}

/// Looks an order up.
#[tool(read_only)]
fn look_up(order: &str) -> Vec<String> {
    ran(format!("look_up {order}"));
    vec!["SECRET result".into()]
}

/// Reports, and waits at the gate.
#[tool]
async fn search(progress: &ToolProgress) -> &'static str {
    progress.report("Halfway");
    pass_gate().await;
    "Found."
}

/// Fails with a hidden cause.
#[tool]
fn break_down() -> Result<(), std::io::Error> {
    Err(std::io::Error::other("SECRET cause"))
}

/// Gives a file.
#[tool]
fn invoice() -> Result<File, ToolError> {
    Ok(File::from_bytes("%PDF-1.7 invoice")?.named("invoice.pdf"))
}

/// Gives a file inside a struct.
#[tool]
fn bill() -> Result<Bill, ToolError> {
    Ok(Bill { total: 12, copy: File::from_bytes("%PDF-1.7 bill")?.named("bill.pdf") })
}

/// The customer approves this.
#[tool(approval)]
fn refund(euros: u32, ctx: &mut Account) -> &'static str {
    ran(format!("refund {euros}"));
    ctx.refunded += euros;
    "SECRET receipt"
}

/// Staff approve this while the turn waits.
#[tool(approval)]
fn waive(fee: &str) {
    ran(format!("waive {fee}"));
}

/// Staff approve this while the chat goes on.
#[tool(approval, deferred)]
fn pay_out(euros: u32) {
    ran(format!("pay_out {euros}"));
}

/// The page performs this.
#[tool(external)]
fn pick_seat(flight: &str) -> Seat;

/// The page performs this too.
#[tool(external)]
fn read_code() -> Option<String>;

/// A step that needs approval.
#[tool(approval)]
fn publish(text: &str) -> &'static str {
    ran(format!("publish {text}"));
    "Published."
}

/// A step that staff approve.
#[tool(approval, deferred)]
fn wire(text: &str) {
    ran(format!("wire {text}"));
}

/// Helps.
#[agent(tools = [look_up, search, break_down, invoice, refund, waive, pay_out, pick_seat, read_code])]
fn desk(ctx: &Account) -> String {
    format!("SECRET instructions. Refunded so far: {}.", ctx.refunded)
}

/// Handles bills.
#[agent]
fn billing() -> &'static str {
    "Explain the bill."
}

/// Gives a typed answer.
#[agent(output = Review)]
fn critic() -> &'static str {
    "Give stars."
}

/// Writes what only the flow reads.
#[agent]
fn left() -> &'static str {
    "Take notes."
}

/// Writes what only the flow reads.
#[agent]
fn right() -> &'static str {
    "Take notes."
}

/// Writes what the user may be shown.
#[agent]
fn writer() -> &'static str {
    "Write."
}

swarm! {
    pub Desk(ctx: Account) {
        agents: [desk, billing, critic, left, right, writer];
        start: desk;

        desk -> billing;
        desk -> critic;
        desk -> research;
        desk -> release;
        desk -> transfer;
        desk -> interview;
        desk -> summarise for user;
        desk -> print for user;
        desk -> settle for user;

        /// Takes notes side by side.
        flow research = left, right -> writer;
        /// Publishes a text.
        flow release = writer -> publish;
        /// Gives the user a file.
        flow print = invoice;
        /// Gives the user a bill.
        flow settle = bill;
        /// Sends money.
        flow transfer = writer -> wire;
        /// Asks the user.
        flow interview = writer -> user -> left;
        /// Shows the user a text.
        flow summarise = left -> writer;
    }
}
