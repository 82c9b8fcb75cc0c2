//! What tools, agents and the swarm value do at run time.

use std::collections::HashSet;
use std::time::SystemTime;

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Shop {
    customer: Option<String>,
    secret: String,
    cart: basket::Cart,
}

mod basket {
    use swarm_core::prelude::*;

    #[data]
    #[derive(Clone, Default)]
    pub struct Cart {
        pub items: Vec<String>,
    }

    /// Adds to the cart.
    #[tool(name = "add-item")]
    pub fn add(item: &str, #[param(default = 1, range = 1..=3)] count: usize, ctx: &mut Cart) {
        ctx.items.extend(vec![item.to_owned(); count]);
    }

    /// Fills carts.
    #[agent(tools = [add], name = "cart-desk")]
    pub async fn packer(ctx: &Cart) -> String {
        tokio::task::yield_now().await;
        format!("The cart holds {:?}.", ctx.items)
    }
}

impl Contains<basket::Cart> for Shop {
    fn part(&self) -> &basket::Cart {
        &self.cart
    }

    fn part_mut(&mut self) -> &mut basket::Cart {
        &mut self.cart
    }
}

struct Db(&'static str);
struct Auth(&'static str);

#[data]
#[derive(Debug, PartialEq)]
struct Quote {
    price: u32,
}

/// Reads all that it can reach.
#[tool]
async fn look(db: &Db, auth: &Auth, history: &History) -> (usize, String) {
    (auth.0.len(), format!("{} {}", db.0, history.last_user_text()))
}

/// Jumps with a payload.
#[tool]
fn overdue() -> Goto<billing> {
    billing::goto("Z-9".to_owned(), "Pay first.")
}

/// Finds out what the customer needs.
#[agent(tools = [look, overdue])]
fn triage(history: &History, db: &Db) -> String {
    format!("{} messages in {}.", history.messages().len(), db.0)
}

/// Handles charges.
#[agent]
fn billing(invoice: String) -> String {
    format!("Help with {invoice}.")
}

/// Quotes prices.
#[agent(tools = [look], output = Quote)]
fn pricer() -> &'static str {
    "Quote."
}

swarm! {
    Support(ctx: Shop, db: Db; auth: Auth) {
        agents: [triage, billing, pricer, basket::packer];
        start: triage;
        peers: [triage, pricer, packer];
        triage -> billing when "{ctx.customer:?} asks about {{money}}";
        triage -> pricer when "a price is wanted" if history.last_user_text().contains("price");
        billing -> triage;
        billing -> packer;
        packer then back;
        pricer then end;
    }
}

fn desk(model: &ScriptedModel) -> Swarm<Support> {
    Support::new(model.model(), Db("stockroom"))
}

fn start(swarm: &Swarm<Support>) -> Conversation<Support> {
    swarm.conversation(Shop { secret: "PIN-4417".into(), ..Shop::default() }, Auth("TOKEN-1"))
}

fn bill(invoice: &str) -> Reply {
    call("transfer_to_billing", json!({ "invoice": invoice }))
}

#[tokio::test]
async fn items_for_a_part_of_the_context_read_and_write_that_part() {
    let adds = [r#"add-item {"item":"bell"}"#, r#"add-item {"item":"nut","count":4}"#];
    let model = script([to("cart-desk"), calls(adds), say("Added."), say("More?")]);
    let mut chat = start(&desk(&model).record_changes(true));
    chat.send("A bell.").await.unwrap();

    assert_eq!(chat.context().cart.items, ["bell"]);
    assert_eq!(statuses(&chat)[1..], [CallStatus::Ok, CallStatus::Invalid]);
    assert_has!(model.requests()[1].instructions, "The cart holds [].");
    assert_has!(model.requests()[2].instructions, r#"The cart holds ["bell"]."#);
    assert_eq!(chat.history().calls().nth(1).unwrap().changes[0].path, "/cart/items/0");
}

#[tokio::test]
async fn dependencies_belong_to_their_conversation_and_are_never_saved() {
    let model = script([calls(["look"]), say("One."), calls(["look"]), say("Two.")]);
    let swarm = desk(&model);
    let mut chat = start(&swarm);
    chat.send("first").await.unwrap();
    assert_lacks!(saved(&chat), "TOKEN-1");

    let mut chat = swarm.resume(reloaded(&chat), Auth("T2")).unwrap();
    chat.send(String::from("second")).await.unwrap();
    assert_eq!(results(&chat), [r#"[7,"stockroom first"]"#, r#"[2,"stockroom second"]"#]);
    assert_has!(model.requests()[3].instructions, "5 messages in stockroom.");
    assert_lacks!(format!("{:?}", model.requests()), "PIN-4417");
}

#[tokio::test]
async fn a_handoff_is_described_by_its_when_or_else_by_its_target() {
    let model = script([say("Hello."), say("Hello.")]);
    let mut chat = start(&desk(&model));
    chat.send("Hi.").await.unwrap();
    chat.context_mut().customer = Some("Ada".into());
    chat.send("The price?").await.unwrap();

    let described = |request: usize, agent: &str| {
        let (tools, name) = (&model.requests()[request].tools, format!("transfer_to_{agent}"));
        tools.iter().find(|tool| tool.name() == name).map(|tool| tool.description().to_owned())
    };
    assert_has!(described(0, "billing").unwrap(), "billing when None asks about {money}");
    assert_has!(described(1, "billing").unwrap(), r#"billing when Some("Ada") asks about {money}"#);
    assert_has!(described(0, "cart-desk").unwrap(), "cart-desk", "Fills carts.");
    assert_eq!(described(0, "pricer"), None);
    assert_has!(described(1, "pricer").unwrap(), "a price is wanted");
}

#[tokio::test]
async fn a_payload_is_saved_lasts_while_its_agent_is_active_and_is_replaced_on_entry() {
    let model = script([
        to("billing"),
        bill("A-1"),
        say("Yes?"),
        to("cart-desk"),
        say("Packed."),
        to("triage"),
        calls(["overdue"]),
        say("Pay."),
    ]);
    let swarm = desk(&model);
    let mut chat = start(&swarm);
    chat.send("My bill.").await.unwrap();
    let mut chat = swarm.resume(reloaded(&chat), Auth("")).unwrap();
    chat.send("And then?").await.unwrap();

    assert_has!(results(&chat)[0], "Invalid arguments", "invoice");
    let by_billing = model.requests().into_iter().filter(|request| request.agent == "billing");
    let told: Vec<_> =
        by_billing.map(|it| it.instructions.lines().next().unwrap().to_owned()).collect();
    assert_eq!(told, ["Help with A-1.", "Help with A-1.", "Help with A-1.", "Help with Z-9."]);
}

#[tokio::test]
async fn a_typed_answer_leaves_tools_working_and_then_waits_for_it() {
    let model = script([
        to("pricer"),
        say("Which size?"),
        calls(["look"]),
        Reply::answer(json!({ "price": "cheap" })),
        Reply::answer(json!({})),
        Reply::answer(json!({ "price": 40 })),
    ]);
    let mut chat = start(&desk(&model));
    let turn = chat.send("The price?").await.unwrap();
    assert_eq!((turn.text(), turn.outcome()), ("Which size?", Outcome::Answered));

    let turn = chat.send("Large.").await.unwrap();
    assert_eq!(turn.output::<Quote>().unwrap(), Quote { price: 40 });
    assert_eq!((turn.agent(), turn.outcome()), ("pricer", Outcome::Ended));
    assert_eq!(offers(&model)[2], "pricer: look >triage >cart-desk final_answer");
}

#[tokio::test]
async fn a_typed_answer_is_retried_twice_and_no_more() {
    let bad = || Reply::answer(json!({ "price": -1 }));
    let model = script([to("pricer"), bad(), bad(), bad(), Reply::answer(json!({ "price": 1 }))]);
    let mut chat = start(&desk(&model));
    let error = chat.send("The price?").await.unwrap_err();
    assert_kind!(error, ErrorKind::InvalidOutput { agent, reason } if agent == "pricer" && reason.contains("price"));
    assert_eq!(chat.proceed().await.unwrap().output::<Quote>().unwrap().price, 1);
}

#[tokio::test]
async fn settings_reach_their_agent_and_leave_earlier_clones_alone() {
    let cheap = script([bill("A-1").with_usage(10, 1), say("Plain.")]);
    let strong = script([say("Paid.").with_usage(200, 20), say("Again.").with_usage(300, 30)]);
    let plain = desk(&cheap);
    let tuned = plain.clone().model_for::<billing>(strong.model()).shared_instructions("Be kind.");
    let mut chat = start(&tuned);
    let first = chat.send("My bill.").await.unwrap();
    let second = chat.send("Sure?").await.unwrap();
    start(&plain).send("Hi.").await.unwrap();

    assert_has!(strong.requests()[0].instructions, "Be kind.\n\nHelp with A-1.");
    assert_has!(cheap.requests()[0].instructions, "Be kind.");
    assert_lacks!(cheap.requests()[1].instructions, "Be kind.");
    assert_eq!(first.usage_by_agent()["triage"].total_tokens(), 11);
    assert_eq!(first.usage_by_agent()["billing"].total_tokens(), 220);
    assert_eq!((second.usage().requests, second.usage().total_tokens()), (1, 330));
    assert_eq!(chat.state().usage_by_agent()["billing"].input_tokens, 500);
    assert_eq!((chat.usage().requests, chat.usage().total_tokens()), (3, 561));
}

#[tokio::test]
async fn every_message_has_its_own_id_and_a_time_that_survive_saving() {
    let model = script([calls(["look"]), say("One."), say("Two."), say("Three.")]);
    let (swarm, before) = (desk(&model), SystemTime::now().into());
    let (mut one, mut other) = (start(&swarm), start(&swarm));
    assert_eq!(one.send("a").await.unwrap().messages().len(), 2);
    one.send("b").await.unwrap();
    other.send("a").await.unwrap();

    let all = [one.history().messages(), other.history().messages()].concat();
    assert_eq!(all.iter().map(|message| message.id).collect::<HashSet<_>>().len(), 7);
    assert!(all.iter().all(|message| (before..=SystemTime::now().into()).contains(&message.time)));
    assert_eq!(reloaded(&one).history(), one.history());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn swarms_conversations_and_streams_fit_spawn() {
    let echo = Model::from_fn(|request| Ok(say(&request.messages.last().unwrap().text)));
    let swarm = Support::new(echo, Db(""));
    let tasks = ["tandem", "unicycle"].map(|word| {
        let swarm = swarm.clone();
        tokio::spawn(async move {
            let mut chat = start(&swarm);
            let turn = chat.send(word).await.unwrap();
            (turn.text().to_owned(), streamed(&drain(chat.stream(word)).await.0, "triage"), chat)
        })
    });
    for (task, word) in tasks.into_iter().zip(["tandem", "unicycle"]) {
        let (sent, streamed, chat) = task.await.unwrap();
        assert_eq!((&*sent, &*streamed, chat.history().messages().len()), (word, word, 4));
    }
}

#[tokio::test]
async fn a_state_that_does_not_fit_fails_resume_clearly() {
    let model = script([bill("A-1"), say("Yes?")]);
    let swarm = desk(&model);
    let mut chat = start(&swarm);
    chat.send("My bill.").await.unwrap();

    for (old, new, named) in [
        (r#""billing""#, r#""invoicing""#, "`invoicing`"),
        (r#""version":2"#, r#""version":99"#, "format 99"),
        (r#""PIN-4417""#, "4417", "secret"),
    ] {
        let state = serde_json::from_str(&saved(&chat).replace(old, new)).unwrap();
        let error = swarm.resume(state, Auth("")).unwrap_err();
        assert_kind!(error, ErrorKind::SavedState(_));
        assert_has!(error, named);
    }
}
