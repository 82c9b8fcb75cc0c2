//! Swarms that are put together at run time.

use std::collections::HashSet;

use swarm_core::builder::{
    AgentSpec, AnyAgent, AnyTool, BuildErrorKind as Kind, Route, SwarmBuilder, run_flow,
};
use swarm_core::graph::Carry;
use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;

use crate::support::{assert_says, plain};

#[data]
#[derive(Clone, Default)]
struct Account {
    name: Option<String>,
}

#[data]
#[derive(Clone, Default)]
struct Shop {
    account: Account,
}

impl Contains<Account> for Shop {
    fn part(&self) -> &Account {
        &self.account
    }

    fn part_mut(&mut self) -> &mut Account {
        &mut self.account
    }
}

struct Register(&'static str);

/// Signs the customer in.
#[tool]
fn sign_in(ctx: &mut Account, register: &Register) -> &'static str {
    ctx.name = Some(register.0.into());
    "Signed in."
}

/// Passes the customer on.
#[tool]
fn pass_on() -> Goto<orders> {
    orders::goto("Over to orders.")
}

/// Tracks orders.
#[agent]
fn orders(ctx: &Account) -> String {
    format!("Help {:?}.", ctx.name)
}

fn desk() -> SwarmBuilder<Shop> {
    let front =
        r#"{ "name": "Front Desk", "instructions": "Greet {them}.", "tools": ["Sign_In"] }"#;
    let mut builder = SwarmBuilder::new("Shop");
    builder
        .description("Sells bikes.")
        .start("front desk")
        .handoffs("Front Desk", ["orders"])
        .requires("orders", "signed in", |shop: &Shop, _| shop.account.name.is_some())
        .add_agent(serde_json::from_str::<AgentSpec>(front).unwrap())
        .agent::<orders>()
        .tool::<sign_in>()
        .provide(Register("Ada"));
    builder
}

#[tokio::test]
async fn compiled_items_and_plain_data_work_together() {
    let script = ScriptedModel::new([
        Reply::call("sign_in", json!({})),
        Reply::handoff("orders"),
        Reply::text("It ships today."),
    ]);
    let swarm = desk().build(script.model()).unwrap();
    assert_eq!((&*swarm.graph().name, &*swarm.graph().description), ("Shop", "Sells bikes."));
    let mut chat = swarm.conversation(Shop::default());
    assert_eq!(chat.send("Where is it?").await.unwrap().agent(), "orders");

    let requests = script.requests();
    assert_eq!(requests[0].instructions, "Greet {them}.");
    assert_eq!(requests[0].tool_names(), ["sign_in"]);
    assert_eq!(requests[1].tool_names(), ["sign_in", "transfer_to_orders"]);
    assert_says(&requests[2].instructions, "Help Some(\"Ada\").");
}

#[tokio::test]
async fn closures_guard_edges_and_every_requirement_holds() {
    let script = ScriptedModel::new(["One.", "Two.", "Three."].map(Reply::text));
    let mut builder = SwarmBuilder::new("Guards");
    builder
        .add_agents(["a", "b", "c", "d", "End"].map(plain))
        .start("a")
        .route(Route::new("a", "b").only_if("never", |_, _| false))
        .peers(["a", "b", "c", "d"])
        .requires("c", "never", |_, _| false)
        .requires("c", "always", |_, _| true)
        .redirect("a", "d", "urgent", |_, history| history.last_user_text() == "Now!")
        .then("d", "End")
        .then("End", "end");
    let mut chat = builder.build(script.model()).unwrap().conversation(());
    assert_eq!(chat.send("Hello.").await.unwrap().agent(), "a");
    assert_eq!(script.requests()[0].tool_names(), ["transfer_to_d"]);
    assert_eq!(chat.send("Now!").await.unwrap().agent(), "End");
}

#[tokio::test]
async fn every_target_gets_a_legal_name_of_its_own() {
    let long = ["x".repeat(80), "x".repeat(81)];
    let names =
        ["Spare Parts", "spare-parts", "修理", "販売", "rentals", "Café", &long[0], &long[1]];
    let clash = AnyTool::new("transfer_to_rentals", "Clashes.", json!({}), async |it| Ok(it));
    let mut builder = SwarmBuilder::new("Names");
    builder.add_tool(clash).add_agent(plain("desk").tools(["transfer_to_rentals"]));
    builder.add_agents(names.map(plain)).flow("2 見積", "rentals").start("desk");
    builder.handoffs("desk", names).route(Route::new("desk", "2 見積").carry(Carry::Nothing));

    let script = ScriptedModel::new([Reply::text("Hello.")]);
    builder.build(script.model()).unwrap().conversation(()).send("Hi").await.unwrap();
    let offered = script.requests().remove(0).tools;
    assert_eq!(offered.iter().map(|tool| tool.name()).collect::<HashSet<_>>().len(), 10);
    for tool in &offered {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_';
        assert!(tool.name().len() <= 64 && tool.name().chars().all(is_legal), "{}", tool.name());
    }
    for (name, tool) in names.iter().zip(&offered[1..]) {
        assert_says(tool.description(), name);
        let script = ScriptedModel::new([Reply::call(tool.name(), json!({})), Reply::text("Yes?")]);
        let mut chat = builder.build(script.model()).unwrap().conversation(());
        assert_eq!(chat.send("Hi").await.unwrap().agent(), *name);
    }
    assert_eq!(
        [offered[1].name(), offered[6].name()],
        ["transfer_to_spare_parts", "transfer_to_cafe"]
    );
}

#[test]
fn mistakes_name_their_cause() {
    type Change = fn(&mut SwarmBuilder<Shop>) -> &mut SwarmBuilder<Shop>;
    let cases: [(Change, Kind, &str); 14] = [
        (
            |it| it.handoffs("orders", ["Front Dsk"]),
            Kind::UnknownName,
            "did you mean `Front Desk`?",
        ),
        (|it| it.start("nobody"), Kind::UnknownName, "in `start`: `nobody` is not an agent"),
        (|it| it.add_agent(plain("x").tools(["sign_on"])), Kind::UnknownName, "the tools of `x`"),
        (|it| it.add_agent(plain(" Front  Desk")), Kind::Duplicate, "are called `Front Desk`"),
        (|it| it.flow("orders", "user"), Kind::Duplicate, "are called `orders`"),
        (|it| it.tool::<sign_in>(), Kind::Duplicate, "two tools are called `sign_in`"),
        (|it| it.provide(Register("Bo")), Kind::Duplicate, "two dependencies of the type"),
        (|it| it.add_agent(plain(" ")), Kind::InvalidName, "an agent has no name"),
        (|it| it.add_agent(plain("User")), Kind::InvalidName, "stands for a person"),
        (|it| it.add_agent(plain(&"n".repeat(201))), Kind::Limit, "more than 200 characters"),
        (|it| it.add_agent(plain("Lost")), Kind::Wiring, "no conversation can reach `Lost`"),
        (|it| it.flow("f", "Front Desk, sign_in"), Kind::Wiring, "both can write the context"),
        (|it| it.flow("f", "user").until("f", "", |_, _| true), Kind::Wiring, "needs a `repeat`"),
        (|it| it.flow("sign_in", "user").flow("f", "sign_in"), Kind::AmbiguousName, "names a tool"),
    ];
    for (change, kind, cause) in cases {
        let error = change(&mut desk()).graph().unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(error, cause);
    }
    let error = SwarmBuilder::<Shop>::new("Bare").tool::<sign_in>().flow("f", "sign_in").graph();
    assert_eq!(error.unwrap_err().kind(), Kind::MissingDependency);
    assert_says(SwarmBuilder::<()>::new("Empty").graph().unwrap_err(), "no agents and no flows");
}

#[test]
fn a_model_cannot_supply_the_context() {
    #[data]
    struct Claim {
        owner: Account,
    }
    /// Takes a whole context from the model.
    #[tool]
    fn swap(shops: Vec<Shop>) -> usize {
        shops.len()
    }
    /// Takes a part of it inside another type.
    #[tool]
    fn claim(details: Claim) -> Option<String> {
        details.owner.name
    }
    for tool in [AnyTool::of::<swap>(), AnyTool::of::<claim>()] {
        let agent = plain("x").tools([tool.name()]);
        let error = desk().add_tool(tool).add_agent(agent).handoffs("orders", ["x"]).graph();
        assert_says(error.unwrap_err(), "from the model, which could then forge");
    }
}

#[tokio::test]
async fn an_agent_can_be_given_its_own_model_by_name() {
    let (idle, own) = (ScriptedModel::default(), ScriptedModel::new([Reply::text("Mine.")]));
    let swarm = desk().build(idle.model()).unwrap();
    assert_says(swarm.clone().window_for_agent("ordres", 2).unwrap_err(), "did you mean `orders`?");
    let swarm = swarm.model_for_agent("Front Desk", own.model()).unwrap();
    assert_eq!(swarm.conversation(Shop::default()).send("Hi").await.unwrap().text(), "Mine.");
}

#[test]
fn an_agent_in_use_cannot_be_removed() {
    let mut builder = desk();
    builder.flow("report", "typo -> each Orders");
    builder.tool::<pass_on>().add_agent(plain("Porter").tools(["pass_on"])).then("Porter", "end");
    let refusal = |builder: &mut SwarmBuilder<Shop>, name| {
        let error = builder.remove_agent(name).unwrap_err();
        assert_eq!(error.kind(), Kind::InUse);
        error
    };
    assert_says(refusal(&mut builder, "Front Desk"), "it is the start agent");
    let error = refusal(&mut builder, "orders");
    assert_eq!((error.flow(), error.span()), (Some("report"), Some(13..19)));
    builder.remove_flow("report").unwrap();
    assert_says(refusal(&mut builder, "orders"), "an edge from `Front Desk` leads to it");
    builder.handoffs("FRONT DESK", Vec::<String>::new());
    assert_says(refusal(&mut builder, "orders"), "the tool `pass_on` of `Porter` can jump to it");

    builder.remove_agent("porter").unwrap().remove_agent("orders").unwrap();
    assert_eq!(builder.agents().iter().map(AnyAgent::name).collect::<Vec<_>>(), ["Front Desk"]);
    assert_eq!(builder.graph().unwrap().members.len(), 1);
    assert_eq!(builder.remove_agent("orders").unwrap_err().kind(), Kind::UnknownName);
}

#[test]
fn a_word_after_then_keeps_no_agent_of_a_like_name() {
    let mut builder = SwarmBuilder::<()>::new("Insurer");
    builder.add_agents(["Desk", "Auto", "End"].map(plain)).start("Desk").default_then("end");
    assert_says(builder.then("Desk", "Auto").remove_agent("Auto").unwrap_err(), "leads to it");
    builder.then("Desk", "auto").remove_agent("Auto").unwrap().remove_agent("End").unwrap();
    assert_eq!(builder.graph().unwrap().members.len(), 1);
}

#[tokio::test]
async fn a_json_flow_of_another_built_swarm_goes_by_name() {
    let script = ScriptedModel::new([Reply::text("Done.")]);
    let swarm = |flows: &[&str]| {
        let mut builder = SwarmBuilder::<()>::new("Studio");
        for name in flows {
            builder.add_agent(plain(&format!("{name} step"))).flow(name, format!("{name} step"));
        }
        builder.build(script.model()).unwrap()
    };
    let edit =
        swarm(&["draft", "edit"]).json_flow("edit").unwrap().with(Default::default()).unwrap();
    let error = swarm(&["draft"]).conversation(()).run(edit.clone(), "Go.").await.unwrap_err();
    assert_says(error, "this swarm has no flow `edit`");
    swarm(&["edit", "draft"]).conversation(()).run(edit, "Go.").await.unwrap();
    assert_says(&script.requests()[0].instructions, "You are edit step.");
}

#[tokio::test]
async fn until_reads_each_round_and_a_misspelt_step_is_an_error() {
    let review = async |critic: &'static str, replies: &[&str]| {
        let script = ScriptedModel::new(replies.iter().copied().map(Reply::text));
        let swarm = SwarmBuilder::new("Review")
            .add_agents(["Unused", "Writer", "The Critic"].map(plain))
            .flow("Review", "Writer -> The Critic repeat 3 yield Writer")
            .until("review", "approved", move |_, round| round.text(critic) == "Yes.")
            .build(script.model())
            .unwrap();
        assert_says(swarm.flow("Reviw").err().unwrap(), "did you mean `Review`?");
        let run = swarm.conversation(()).run(swarm.flow("review").unwrap(), "Write.").await;
        run.map(|run| run.result().cloned()).map_err(|error| error.to_string())
    };
    let replies = ["Draft 1.", "No.", "Draft 2.", "Yes."];
    assert_eq!(review("the critic", &replies).await, Ok(Some(json!("Draft 2."))));
    assert_says(review("Critic", &replies[..2]).await.unwrap_err(), "did you mean `The Critic`?");
}

#[tokio::test]
async fn one_call_runs_agents_through_a_flow() {
    let agents = || ["Director", "Worker 1", "flow"].map(plain);
    let script = ScriptedModel::new(["Plan.", "Done.", "Done."].map(Reply::text));
    let run = run_flow(script.model(), agents(), "Director -> Worker 1, flow", "Build a shed.");
    assert_eq!(run.await.unwrap().result(), Some(&json!(["Done.", "Done."])));
    assert_eq!(script.requests()[1].instructions.lines().next(), Some("You are Worker 1."));

    let idle = || ScriptedModel::default().model();
    assert_says(run_flow(idle(), agents(), "Directr", "").await.unwrap_err(), "did you mean");
    assert_says(run_flow(idle(), agents(), "Director -> user", "").await.unwrap_err(), "a person");
}
