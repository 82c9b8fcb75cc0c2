//! A swarm with something of every kind, and conversations with it.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use swarm_core::Provider;
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::prelude::*;

#[data]
#[derive(Clone, Default)]
pub struct Shop {
    pub customer: Option<String>,
    pub order: Option<String>,
    pub refunds: Vec<u64>,
}

/// Sign the customer in.
#[tool]
async fn sign_in(account: &str, ctx: &mut Shop) -> &'static str {
    ctx.customer = Some(account.into());
    "Signed in."
}

/// Select an order.
#[tool]
async fn select_order(id: &str, ctx: &mut Shop) -> String {
    ctx.order = Some(id.into());
    format!("Selected {id}: a brass telescope.")
}

/// Look an item up.
#[tool(concurrent)]
async fn stock(item: &str) -> Result<&'static str, ToolError> {
    Err(ToolError::new(format!("No {item} in stock.")))
}

/// Refund an amount.
#[tool(approval = amount > 100)]
async fn refund(amount: u64, ctx: &mut Shop) -> &'static str {
    ctx.refunds.push(amount);
    "Refunded."
}

/// List the parcels.
#[tool]
async fn parcels() -> Vec<&'static str> {
    vec!["tube", "tripod"]
}

/// Finds out what the customer needs.
#[agent(tools = [sign_in])]
fn triage() -> &'static str {
    "Route."
}

/// Handles orders.
#[agent(tools = [select_order, stock])]
fn orders() -> &'static str {
    "Help."
}

/// Handles refunds.
#[agent(tools = [refund])]
fn billing() -> &'static str {
    "Refund."
}

/// Asks the carrier.
#[agent]
fn carrier() -> &'static str {
    "Track."
}

/// Makes up for delays.
#[agent(tools = [refund])]
fn goodwill() -> &'static str {
    "Be fair."
}

/// Words a report.
#[agent]
fn explain() -> &'static str {
    "Explain."
}

/// Weighs one parcel.
#[agent]
fn scales(parcel: String) -> String {
    format!("Weigh the {parcel}.")
}

swarm! {
    pub Support(ctx: Shop) {
        agents: [triage, orders, billing, carrier, goodwill, explain];
        start: triage;
        triage -> orders if ctx.customer.is_some();
        triage -> billing when "money is involved" if ctx.customer.is_some();
        orders -> triage;
        orders -> delivery;
        billing then back;
        flow delivery = goodwill, carrier -> explain;
    }
}

swarm! {
    pub Depot(ctx: Shop) {
        agents: [scales, explain, carrier];
        flow check = weigh -> user -> carrier;
        flow weigh = parcels -> each scales -> explain repeat 2;
    }
}

/// Gives each agent its own replies in order, and fails one that has none left.
struct Cast(Mutex<VecDeque<(&'static str, Reply)>>, Duration);

impl Provider for Cast {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let reply = {
            let mut replies = self.0.lock().unwrap();
            let at = replies.iter().position(|(agent, _)| *agent == request.agent);
            at.and_then(|at| replies.remove(at))
        };
        let (_, reply) = reply.ok_or(ModelError::new(ModelErrorKind::Server, "it is down"))?;
        let written = 12 + reply.text.len() as u32 / 4;
        if !self.1.is_zero() {
            tokio::time::sleep(self.1 * written).await;
        }
        Ok(reply.with_usage(200 + 40 * request.messages.len() as u64, written.into()))
    }
}

pub fn cast(
    replies: impl IntoIterator<Item = (&'static str, Reply)>,
    per_token: Duration,
) -> Model {
    Model::new(Cast(Mutex::new(replies.into_iter().collect()), per_token))
}

/// A late parcel, for which `goodwill` refunds this amount.
pub async fn late_parcel(amount: u64, per_token: Duration) -> Conversation<Support> {
    let note = json!({ "note": "Ada is signed in, and asks about A-1." });
    let replies = [
        ("triage", Reply::handoff("orders").and_call("select_order", json!({ "id": "A-1" }))),
        (
            "triage",
            Reply::call("sign_in", json!({ "account": "ada" }))
                .and_call("transfer_to_orders", note),
        ),
        (
            "orders",
            Reply::call("select_order", json!({ "id": "A-1" })).and_call("delivery", json!({})),
        ),
        ("goodwill", Reply::call("refund", json!({ "amount": amount }))),
        ("goodwill", Reply::text("Postage refunded.")),
        ("carrier", Reply::text("It left Ghent two days late, and is due on Thursday.")),
        ("explain", Reply::text("It comes on Thursday, and the postage is on us.")),
        ("orders", Reply::text("Your telescope comes on Thursday. We have refunded the postage.")),
    ];
    let mut chat =
        Support::new(cast(replies, per_token)).record_changes(true).conversation(Shop::default());
    chat.send("This is Ada. Where is order A-1?").await.unwrap();
    chat
}

/// Two rounds of an `each` step in an inner flow, a person's answer, and then a step that fails.
pub async fn failed_check() -> Conversation<Depot> {
    let round = [("scales", "2 kg"), ("scales", "3 kg"), ("explain", "5 kg in all")];
    let replies = round.repeat(2).into_iter().map(|(agent, text)| (agent, Reply::text(text)));
    let mut chat = Depot::new(cast(replies, Duration::ZERO))
        .record_changes(true)
        .conversation(Shop::default());
    chat.run(Depot::check, "Check A-1.").await.unwrap();
    chat.send("Go on.").await.unwrap_err();
    chat
}

/// Give a voucher.
#[tool(approval, deferred)]
async fn voucher(amount: u64) -> String {
    format!("Gave {amount}.")
}

/// Gives vouchers.
#[agent(tools = [voucher])]
fn vouchers() -> &'static str {
    "Be generous."
}

swarm! { pub Counter() { agents: [vouchers]; start: vouchers; } }

/// A conversation in which a deferred call waits, and whose model has one more thing to say.
pub async fn waiting_voucher() -> Conversation<Counter> {
    let replies = [
        Reply::call("voucher", json!({ "amount": 50 })),
        Reply::text("Soon."),
        Reply::text("Here."),
    ];
    let model = cast(replies.map(|reply| ("vouchers", reply)), Duration::ZERO);
    let mut chat = Counter::new(model).conversation(());
    chat.send("A voucher, please.").await.unwrap();
    chat
}
