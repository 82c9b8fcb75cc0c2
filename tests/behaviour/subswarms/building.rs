//! Subswarms in the builder.

use swarm_core::builder::{AgentSpec, AnySwarm, BuildErrorKind, Route, SwarmBuilder};

use super::shop::*;
use crate::support::*;

fn desk<C: swarm_core::Context>(name: &str) -> SwarmBuilder<C> {
    let mut builder = SwarmBuilder::new(name);
    builder.add_agent(AgentSpec::new("triage", "Help.")).start("triage");
    builder
}

fn shop_builder() -> SwarmBuilder<Customer> {
    let mut builder = desk("Shop");
    builder.swarm::<Billing>().handoffs("triage", ["Billing"]).provide(Caller("kim"));
    builder
}

#[test]
fn the_builder_and_the_macro_join_graphs_alike() {
    let mut builder = SwarmBuilder::<Customer>::new("Shop");
    builder.agent::<triage>().agent::<draft>().tool::<report>().start("triage");
    builder.swarm::<Billing>().swarm::<Shipping>().provide(Log::default()).provide(Caller("kim"));
    builder.handoffs("triage", ["Billing", "Shipping", "Billing::pay"]);
    builder.flow("audit", "draft -> Billing::audit").flow("fee", "Billing::fee");
    let built = builder.flow("weights", "draft -> Shipping::weight").graph().unwrap();
    let declared = Shop::graph();
    // All but the ids of conditions, and the shop's own step tool.
    let inner = |graph: &swarm_core::Graph| {
        let swarms = graph
            .swarms
            .iter()
            .map(|it| (&it.name, it.parent, &it.members, &it.flows, it.start, it.escalate));
        let edges = graph.members[2..].iter().map(|member| {
            let edges = member.handoffs.iter().map(|edge| (edge.to, graph.offered_name(edge)));
            (&member.agent.key, member.then, Vec::from_iter(edges))
        });
        let flows = graph.flows[1..].iter().map(|flow| graph.outline(&flow.name));
        format!("{:#?}", (Vec::from_iter(swarms), Vec::from_iter(edges), Vec::from_iter(flows)))
    };
    assert_eq!(inner(&built), inner(declared));
}

#[tokio::test]
async fn builders_nest_with_their_own_contexts_conditions_and_dependencies() {
    let mut post = desk::<Address>("Post");
    post.add_agent(AgentSpec::new("sorter", "Sort.")).then("sorter", "end");
    post.route(
        Route::new("triage", "sorter").only_if("in Rome", |it: &Address, _| it.city == "Rome"),
    );
    let mut parcels = desk::<Parcel>("Parcels");
    parcels.add_swarm(&post).handoffs("triage", ["Post"]).then("triage", "end");
    let mut builder = shop_builder();
    builder.add_swarm(&parcels).handoffs("triage", ["Billing", "Parcels"]).provide(Log::default());

    let model = script([
        to("Parcels"),
        to("Post"),
        to("sorter"),
        say("Sorted."),
        say("Sent."),
        say("Bye."),
    ]);
    let mut customer = Customer::default();
    customer.parcel.to.city = "Rome".into();
    builder.build(model.model()).unwrap().conversation(customer).send("Hello").await.unwrap();
    let inside = "Parcels::triage Parcels::Post::triage Parcels::Post::sorter Parcels::triage";
    assert_eq!(speakers(&model), format!("triage {inside} triage"));
}

#[tokio::test]
async fn one_swarm_can_join_twice_under_two_names_each_with_its_own_guard() {
    let mut builder = desk::<Parcel>("Shop");
    builder.swarm::<Shipping>().add_swarm(AnySwarm::of::<Shipping>().named("Air Mail"));
    builder
        .handoffs("triage", ["Shipping", "air mail"])
        .requires("Shipping", "never", |_, _| false);
    let model = script([say("Yes?")]);
    builder.build(model.model()).unwrap().conversation(Parcel::default()).send("Hi").await.unwrap();
    assert_eq!(offers(&model), ["triage: >air_mail"]);
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    type Change = fn(&mut SwarmBuilder<Customer>) -> &mut SwarmBuilder<Customer>;
    let cases: [(Change, &str); 8] = [
        (|it| it.swarm::<Billing>(), "two swarms, agents or flows are called `Billing`"),
        (|it| it.swarm::<Shipping>(), "no conversation can reach `Shipping`"),
        (|it| it.then("Billing", "triage"), "`Billing` is a swarm, whose own declaration"),
        (
            |it| it.flow("f", "Billing::auditor"),
            "`Billing::auditor` is not an agent, a tool or a flow",
        ),
        (
            |it| it.tool::<report>().flow("f", "Billing::audit -> report"),
            "`Billing::audit` gives `Finding`",
        ),
        (|it| it.route(Route::new("triage", "Billing::pay").concurrent()), "can write the context"),
        (|it| it.add_swarm(desk::<Customer>("Post").start("nobody")), "the swarm `Post`"),
        (
            |it| {
                let mut tools = SwarmBuilder::<Customer>::new("Tools");
                it.add_swarm(tools.tool::<report>().flow("f", "report"))
                    .handoffs("triage", ["Tools"])
            },
            "`Tools` has no start agent",
        ),
    ];
    for (change, expected) in cases {
        let error = change(shop_builder().provide(Log::default())).graph().unwrap_err();
        assert_has!(error, expected);
    }
    let error = shop_builder().graph().unwrap_err();
    assert_eq!(error.kind(), BuildErrorKind::MissingDependency);
    assert_has!(error, "`Billing` needs a", "Log");
}
