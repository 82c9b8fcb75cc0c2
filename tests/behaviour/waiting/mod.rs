//! Calls that wait: checks, decisions, deferred and external calls.

mod built;
mod checks;
mod decisions;
mod deferred;
mod external;
mod in_flows;
mod staff;
mod stored;
mod wires;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use swarm_core::history::{Call, Verdict};
use swarm_core::{Command, Decision, Declaration};

use crate::support::*;

#[data]
#[derive(Clone, Default)]
pub struct Account {
    iban: String,
    refunded: u32,
}

#[data]
#[derive(Clone, Default)]
pub struct Visit {
    account: Account,
    clicks: u32,
    locked: bool,
}

impl Contains<Account> for Visit {
    fn part(&self) -> &Account {
        &self.account
    }

    fn part_mut(&mut self) -> &mut Account {
        &mut self.account
    }
}

/// What a check looks up, and what can change behind the conversation's back.
#[derive(Clone, Default)]
pub struct Bank(Arc<AtomicBool>);

impl Bank {
    fn close(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    async fn allows(&self, euros: u32) -> Result<(), ToolError> {
        sleep(10).await;
        match euros {
            _ if self.0.load(Ordering::SeqCst) => Err(ToolError::new("The bank is closed.")),
            1000.. => Err(ToolError::new("Too much.")),
            _ => Ok(()),
        }
    }
}

/// Refunds money.
#[tool(check = bank.allows(euros).await, approval = euros > 50, deferred)]
async fn refund(
    #[param(range = 1..)] euros: u32,
    ctx: &mut Account,
    bank: &Bank,
    log: &Log,
) -> String {
    log.push(format!("refund {euros} to {}", ctx.iban));
    sleep(100).await;
    ctx.refunded += euros;
    format!("Sent {euros}.")
}

/// Pays money.
#[tool(check = bank.allows(euros).await, approval = euros > 50)]
async fn pay(#[param(range = 1..)] euros: u32, bank: &Bank, log: &Log) -> String {
    log.push(format!("pay {euros}"));
    format!("Paid {euros}.")
}

/// Changes the account.
#[tool]
async fn set_iban(iban: String, ctx: &mut Account) {
    ctx.iban = iban;
}

/// Counts a click.
#[tool]
async fn click(ctx: &mut Visit) {
    ctx.clicks += 1;
}

#[data]
#[derive(Debug, PartialEq)]
pub struct Seat {
    row: u8,
    letter: String,
}

/// Lets the customer choose a seat.
#[tool(external)]
fn pick_seat(flight: &str) -> Seat;

/// Has the customer sign.
#[tool(external, deferred, check = bank.allows(0).await)]
fn sign(bank: &Bank);

/// Ends the conversation.
#[tool(approval)]
fn hang_up() -> Goto {
    Goto::end("Bye.")
}

agents!(door, front, cashier[refund]);
agents!(desk[refund, pay, set_iban, click, pick_seat, sign, hang_up]);

swarm! {
    Shop(ctx: Visit, bank: Bank, log: Log) {
        agents: [door, desk, front, cashier];
        start: door;
        door => desk if !ctx.locked;
        desk -> front;
        desk -> till;
        front -> desk;
        desk requires !ctx.locked;
        flow till = cashier;
        flow payout = refund;
        flow seating = pick_seat;
    }
}

const REFUND: &str = r#"refund {"euros":80}"#;
const PAY: &str = r#"pay {"euros":80}"#;

struct Fixture {
    swarm: Swarm<Shop>,
    model: ScriptedModel,
    bank: Bank,
    log: Log,
}

fn visit() -> Visit {
    Visit { account: Account { iban: "DE1".into(), refunded: 0 }, ..Visit::default() }
}

fn shop(replies: impl IntoIterator<Item = Reply>) -> (Fixture, Conversation<Shop>) {
    let (model, bank, log) = (script(replies), Bank::default(), Log::default());
    let swarm = Shop::new(model.model(), bank.clone(), log.clone());
    let chat = swarm.conversation(visit());
    (Fixture { swarm, model, bank, log }, chat)
}

/// The id of the one pending call.
#[track_caller]
fn pending_id<S: Declaration>(chat: &Conversation<S>) -> String {
    let [call] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
    call.id().to_owned()
}

#[track_caller]
fn decide<S: Declaration>(chat: &mut Conversation<S>, decision: Decision) {
    chat.decide(&pending_id(chat), decision).unwrap();
}

fn last_call<S: Declaration>(chat: &Conversation<S>) -> &Call {
    chat.history().calls().next_back().unwrap()
}

fn verdicts(call: &Call) -> Vec<&'static str> {
    call.decisions.iter().map(|decision| Verdict::as_str(&decision.verdict)).collect()
}
