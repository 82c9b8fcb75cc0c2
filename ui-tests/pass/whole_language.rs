//! Every option and every statement, in one program.

use std::borrow::Cow;
use std::collections::HashMap;

use swarm_core::prelude::*;

#[data]
#[derive(Clone, Default)]
struct Shop {
    customer: Option<String>,
    trusted: bool,
    cart: Cart,
}

#[data]
#[derive(Clone, Default)]
struct Cart {
    items: Vec<String>,
}

impl Contains<Cart> for Shop {
    fn part(&self) -> &Cart {
        &self.cart
    }

    fn part_mut(&mut self) -> &mut Cart {
        &mut self.cart
    }
}

#[data]
struct Plan {
    steps: Vec<Plan>,
}

#[data]
struct Review {
    approved: bool,
}

struct Db;
struct Auth;
type Routed = Result<Goto<(orders, billing)>, ToolError>;

/// Sign the customer in.
#[tool(name = "log-in", timeout = "1.5s")]
async fn sign_in(
    /// The account name.
    #[param(length = 1..=40)]
    username: &str,
    ctx: &mut Shop,
    _db: &Db,
) -> Routed {
    ctx.customer = Some(username.to_owned());
    match username {
        "" => Err(ToolError::new("No such account.")),
        "debtor" => Ok(billing::goto("A-1".to_owned(), None, "Pay first.")),
        _ => Ok(orders::goto("Signed in.")),
    }
}

/// Refund an invoice.
#[tool(requires = ctx.customer.is_some(), approval = amount > 100 && !ctx.trusted)]
fn refund(
    #[param(default = 10, range = 1..=500)] amount: u32,
    ctx: &Shop,
    _auth: &Auth,
    key: &CallKey,
) -> Result<String, Box<dyn std::error::Error>> {
    Ok(format!("{amount} {}", key.as_str().parse::<u8>()?))
}

/// List the cart.
#[tool(concurrent, approval)]
async fn list<'a>(
    ctx: &'a Cart,
    #[param(default = "all")] filter: Option<&str>,
    #[param(default = [1, 2], length = 1..)] pages: &[u8],
    #[param(default, range = ..10)] depth: Option<i8>,
    #[param(default = -0.5, range = -1.0..=1.0)] bias: f32,
) -> &'a [String] {
    let _ = (filter, pages, depth, bias);
    &ctx.items
}

/// Count words.
#[tool]
fn count(
    texts: Vec<String>,
    _history: &History,
) -> Result<impl swarm_core::serde::Serialize, String> {
    if texts.is_empty() {
        return Err("nothing to count".to_owned());
    }
    Ok(HashMap::from([("texts", texts.len())]))
}

/// Split a topic.
#[tool]
fn split(topic: &str) -> std::io::Result<Vec<Cow<'_, str>>> {
    if topic.is_empty() {
        return Err(std::io::ErrorKind::InvalidInput.into());
    }
    Ok(topic.split(',').map(Cow::from).collect())
}

/// Finds out what the customer needs.
#[agent(tools = [sign_in])]
fn triage() -> &'static str {
    "Greet the customer."
}

/// Handles charges and refunds.
#[agent(tools = [refund])]
async fn billing(ctx: &Shop, invoice: String, message: Option<&str>) -> String {
    format!("Help {:?} with {invoice} {message:?}.", ctx.customer)
}

/// Handles orders.
#[agent(tools = [list], name = "order-desk")]
fn orders(ctx: &Cart) -> &str {
    ctx.items.first().map_or("Help.", String::as_str)
}

/// Takes over.
#[agent]
fn supervisor() -> &'static str {
    "Settle it."
}

/// Answers one question.
#[agent]
fn researcher(question: &str) -> String {
    format!("Answer {question}.")
}

/// Plans.
#[agent(output = Plan)]
fn planner() -> &'static str {
    "Plan."
}

/// Reviews.
#[agent(output = Review)]
fn critic(plan: Option<Plan>) -> String {
    format!("Review {:?} steps.", plan.map(|plan| plan.steps.len()))
}

swarm! {
    /// A shop's desk.
    Support(ctx: Shop, db: Db; auth: Auth) {
        agents: [triage, billing, orders, supervisor, researcher, planner, critic];
        start: triage;
        escalate: supervisor;
        peers: [triage, orders, supervisor];

        triage -> billing when "{ctx.customer:?} asks about {{money}}" if ctx.customer.is_some();
        triage -> orders if history.messages().len() > 1 when "it is about an order";
        triage => supervisor if ctx.trusted;
        billing then back;
        supervisor then auto;
        default then end;
        orders requires ctx.customer.is_some();
        orders -> research when "research is needed" with nothing;

        /// Looks into a topic.
        flow research = split -> each researcher -> count, refine -> user -> supervisor;
        flow refine = planner -> critic(planner) repeat 3 until critic.approved || ctx.trusted yield planner;
        flow both = split, researcher;
        flow route = planner -> critic -> match critic.approved {
            true => each try critic(planner.steps) or critic,
            false => each try critic(planner.steps),
        };
    }
}

swarm! {
    /// The same desk, inside a larger swarm.
    Mall(ctx: Shop, db: Db, auth: Auth) {
        agents: [supervisor];
        swarms: [Support];
        start: supervisor;

        supervisor -> Support if !ctx.trusted;
        supervisor -> Support::both concurrent;
        Support requires std::mem::size_of_val(db) == 0;
        flow wrapped = supervisor -> Support::both;
    }
}

#[cfg(test)]
mod tests {
    use swarm_core::models::{Reply, ScriptedModel};
    use swarm_core::{Destination, Flow};

    use super::*;

    #[test]
    fn flows_have_the_types_of_their_steps() {
        let _: Flow<Support, (String, ()), String> = Support::research;
        let _: Flow<Support, (), Plan> = Support::refine;
        let _: Flow<Support, (String, ()), (Vec<String>, String)> = Support::both;
        let stages: Vec<_> =
            Support::graph().flows[0].steps.iter().map(|step| step.stage).collect();
        assert_eq!(stages, [0, 1, 2, 2, 3, 4]);
    }

    #[tokio::test]
    async fn tools_stay_callable() {
        let mut shop = Shop::default();
        let goto = sign_in("ada", &mut shop, &Db).await.unwrap();
        assert_eq!(goto.destination(), Some(Destination::Agent("order-desk")));
        assert_eq!(shop.customer.as_deref(), Some("ada"));
    }

    #[tokio::test]
    async fn a_jump_carries_its_payload_and_conditions_read_arguments() {
        let script = ScriptedModel::new([
            Reply::call("log-in", json!({ "username": "debtor" })),
            Reply::call("refund", json!({})).and_call("refund", json!({ "amount": 101 })),
        ]);
        let swarm = Support::new(script.model(), Db);
        let mut chat = swarm.conversation(Shop::default(), Auth);
        chat.send("Hello").await.unwrap();
        assert!(
            script.requests()[1].instructions.contains(r#"Help Some("debtor") with A-1 None."#)
        );
        assert_eq!(chat.pending().len(), 1, "only the larger refund waits");
    }

    #[tokio::test]
    async fn a_when_text_quotes_the_context() {
        let script = ScriptedModel::new([Reply::text("Hello.")]);
        let shop = Shop { customer: Some("ada".to_owned()), ..Shop::default() };
        Support::new(script.model(), Db).conversation(shop, Auth).send("Hello").await.unwrap();
        let tools = &script.requests()[0].tools;
        let handoff = tools.iter().find(|tool| tool.name() == "transfer_to_billing").unwrap();
        assert!(handoff.description().contains(r#"Some("ada") asks about {money}"#));
    }

    #[tokio::test]
    async fn until_reads_a_typed_output() {
        let plan = || Reply::answer(json!({ "steps": [] }));
        let verdict = |approved| Reply::answer(json!({ "approved": approved }));
        let script = ScriptedModel::new([plan(), verdict(false), plan(), verdict(true)]);
        let mut chat = Support::new(script.model(), Db).conversation(Shop::default(), Auth);
        chat.run(Support::refine, "Plan a trip").await.unwrap();
        script.finish();
    }
}
