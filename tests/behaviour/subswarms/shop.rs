//! A shop made of three teams' swarms, each of which has a `triage`.

pub use swarm_tests::shipping::{Address, Parcel, Shipping};

use crate::support::*;

#[data]
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub verified: bool,
    pub refunded: u32,
    pub address: Address,
}

#[data]
#[derive(Clone, Debug, Default)]
pub struct Customer {
    pub banned: bool,
    pub account: Account,
    pub parcel: Parcel,
}

macro_rules! contains {
    ($($whole:ty, $field:ident: $part:ty;)*) => {$(
        impl Contains<$part> for $whole {
            fn part(&self) -> &$part {
                &self.$field
            }

            fn part_mut(&mut self) -> &mut $part {
                &mut self.$field
            }
        }
    )*};
}

contains! {
    Account, address: Address;
    Customer, account: Account;
    Customer, parcel: Parcel;
}

/// Whom a conversation is with.
pub struct Caller(pub &'static str);

pub mod fraud {
    use super::*;

    /// Looks for fraud.
    #[agent]
    pub fn triage() -> &'static str {
        "Look for fraud."
    }

    swarm! {
        pub Fraud(ctx: (), log: Log) {
            agents: [triage];
            start: triage;
            triage then end;
        }
    }
}

pub mod billing {
    use swarm_tests::shipping::move_to;

    use super::*;

    #[data]
    #[derive(Debug, PartialEq)]
    pub struct Finding {
        pub sound: bool,
    }

    /// Verify the customer.
    #[tool]
    fn verify(ctx: &mut Account) -> Goto<refunds> {
        ctx.verified = true;
        refunds::goto("Verified.")
    }

    /// Try the refunds desk.
    #[tool]
    fn barge_in() -> Goto<refunds> {
        refunds::goto("Knocked.")
    }

    /// Forget who the customer is.
    #[tool]
    fn sign_out(ctx: &mut Account) {
        ctx.verified = false;
    }

    /// Pay money back.
    #[tool(approval = euros > 50)]
    async fn refund(euros: u32, ctx: &mut Account, log: &Log, caller: &Caller) -> String {
        ctx.refunded += euros;
        log.push(format!("{euros} to {}", caller.0));
        "Refunded.".into()
    }

    /// Close the case.
    #[tool]
    fn close() -> Goto {
        Goto::end("Closed.")
    }

    /// Close the case, with a manager's consent.
    #[tool(approval)]
    fn write_off() -> Goto {
        Goto::end("Written off.")
    }

    /// Finds the invoice.
    #[agent(tools = [verify, barge_in, move_to])]
    pub fn triage() -> &'static str {
        "Find the invoice."
    }

    agents!(refunds[refund, sign_out, close, write_off], lead);

    /// Checks the books.
    #[agent(output = Finding)]
    fn auditor(invoice: &str) -> String {
        format!("Check {invoice}.")
    }

    /// Book a fee.
    #[tool(approval)]
    fn book(log: &Log) -> &'static str {
        log.push("booked");
        "Booked."
    }

    swarm! {
        /// Charges and refunds.
        pub Billing(ctx: Account, log: Log; caller: Caller) {
            agents: [triage, refunds, lead, auditor];
            swarms: [fraud::Fraud];
            start: triage;
            escalate: lead;

            triage -> refunds when "{ctx.address.city} wants money back";
            triage -> Fraud;
            refunds -> triage;
            refunds requires ctx.verified;
            refunds then end;
            lead then end;

            flow audit = auditor repeat 2 until auditor.sound;
            flow pay = refunds;
            flow fee = book;
        }
    }
}

pub use billing::Billing;

/// Bar the customer.
#[tool]
fn ban(ctx: &mut Customer) {
    ctx.banned = true;
}

/// Report on a finding.
#[tool]
pub fn report(sound: bool) -> String {
    format!("sound: {sound}")
}

/// Greets the customer.
#[agent(tools = [ban])]
pub fn triage() -> &'static str {
    "Greet the customer."
}

/// Writes a draft.
#[agent]
pub fn draft() -> &'static str {
    "Write a draft."
}

swarm! {
    pub Shop(ctx: Customer, log: Log; caller: Caller) {
        agents: [triage, draft];
        swarms: [billing::Billing, Shipping];
        start: triage;

        triage -> Billing;
        triage -> Shipping when "a parcel is involved";
        triage -> audit;
        triage -> Billing::audit concurrent;
        triage -> Billing::pay;
        Billing requires !ctx.banned;

        flow audit = draft -> Billing::audit -> report(audit.sound);
        flow fee = Billing::fee;
        flow weights = draft -> Shipping::weight;
    }
}

pub fn shop(model: &ScriptedModel, customer: Customer) -> (Conversation<Shop>, Log) {
    let log = Log::default();
    (Shop::new(model.model(), log.clone()).conversation(customer, Caller("kim")), log)
}

pub fn verified() -> Customer {
    Customer { account: Account { verified: true, ..Account::default() }, ..Customer::default() }
}
