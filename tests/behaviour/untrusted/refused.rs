//! What the builder says when untrusted text can reach a sensitive tool.

use swarm_core::builder::{AgentSpec, AnyTool, Route, SwarmBuilder};

use super::items::*;
use crate::support::*;

fn builder() -> SwarmBuilder<Desk> {
    let mut builder = SwarmBuilder::new("Mail");
    builder.tool::<read_mail>().tool::<draft_from_mail>().tool::<pay>();
    builder
}

fn spec(name: &str, tools: &[&str]) -> AgentSpec {
    AgentSpec::new(name, "Work.").tools(tools.iter().copied())
}

#[track_caller]
fn refusal(builder: &SwarmBuilder<Desk>) -> (String, String) {
    let error = builder.graph().unwrap_err();
    (error.message().into(), error.help().unwrap().into())
}

#[test]
fn the_error_names_the_shortest_path_and_the_ways_out() {
    let mut builder = builder();
    builder.add_agents([
        spec("inbox", &["read_mail"]),
        spec("triage", &[]),
        spec("billing", &["pay"]),
    ]);
    builder.start("inbox").handoffs("inbox", ["triage"]).handoffs("triage", ["billing"]);
    let (message, help) = refusal(&builder);
    assert_eq!(
        message,
        "text from `read_mail` can reach `pay`: read_mail -> inbox -> billing -> pay"
    );
    assert_eq!(
        help,
        "give `pay` an `approval`, or call `read_mail` in a flow that returns only closed types"
    );
}

#[test]
fn a_result_that_returns_to_a_payer_is_told_of_for_user() {
    let mut builder = builder();
    builder.agent::<payer>().agent::<summariser>().start("payer");
    builder.flow("summary", "read_mail -> summariser").handoffs("payer", ["summary"]);
    let (message, help) = refusal(&builder);
    assert_has!(message, "read_mail -> summariser -> summary -> payer -> pay");
    assert_has!(help, "`payer -> summary for user;`");
    builder.route(Route::new("payer", "summary").for_user()).graph().unwrap();
}

#[test]
fn in_a_flow_the_help_offers_a_step_with_closed_parameters() {
    let mut by_agent = builder();
    by_agent.agent::<payer>().flow("settle", "read_mail -> payer");
    assert_has!(refusal(&by_agent).1, "or make it a step of its own that takes only closed types");
    let (_, help) = refusal(builder().flow("settle", "read_mail -> pay"));
    assert_has!(help, "or have it take only closed types");
}

#[test]
fn a_long_path_keeps_its_ends_and_its_help() {
    let (mut builder, mut flow) = (builder(), String::from("read_mail"));
    for index in 0..40 {
        let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
        let name = format!("step{index}");
        flow += &format!(" -> {name}");
        builder.add_tool(AnyTool::new(name, "Relays.", schema, |_| async { Ok(json!("")) }));
    }
    let (message, help) = refusal(builder.flow("chain", flow + " -> pay"));
    assert_has!(
        message,
        ": read_mail -> step0 -> step1 -> step2 -> step3 -> … -> step35 -> ",
        "step39 -> pay"
    );
    assert_has!(help, "closed types");
}

#[test]
fn a_flows_input_and_a_notice_are_sources() {
    let mut flows = builder();
    flows.flow("incoming", "pay").graph().unwrap();
    assert_has!(refusal(flows.untrusted_flow("incoming")).0, ": incoming -> pay");
    flows.remove_flow("incoming").unwrap().flow("other", "pay").graph().unwrap();

    let mut chat = builder();
    chat.agent::<payer>().start("payer").untrusted_notices();
    assert_has!(refusal(&chat).0, ": notices -> payer -> pay");
}

#[test]
fn an_approval_with_a_condition_is_no_guard() {
    let mut builder = SwarmBuilder::<Desk>::new("Mail");
    builder.tool::<read_mail>().add_tool(AnyTool::of::<pay>().approval_if(|_| true));
    builder.flow("direct", "read_mail -> pay");
    assert_has!(refusal(&builder).1, "an `approval` with no condition");
}

swarm! {
    Bank() {
        agents: [payer];
        start: payer;
    }
}

#[test]
fn tools_for_runs_the_check() {
    let search = || AnyTool::new("search", "Searches.", json!({}), |_| async { Ok(json!("")) });
    let bank = || Bank::new(script([]).model());
    bank().tools_for::<payer>([search()]).unwrap();
    let error = bank().tools_for::<payer>([search().untrusted()]).unwrap_err();
    assert_has!(error, "search -> payer -> pay");
}

#[test]
fn for_user_needs_a_flow() {
    let mut builder = builder();
    builder.agent::<payer>().agent::<summariser>().start("payer");
    let error = builder.route(Route::new("payer", "summariser").for_user()).graph().unwrap_err();
    assert_has!(error, "`for_user` is for nested chats");
}

swarm! {
    Post() {
        agents: [careful, summariser];
        start: careful;
        untrusted: [incoming];
        careful -> summary for user;
        flow summary = read_mail -> summariser;
        flow incoming = summariser;
    }
}

#[test]
fn the_check_sees_into_subswarms() {
    let mut chat = builder();
    chat.add_agent(spec("desk", &[])).swarm::<Post>().swarm::<Bank>().start("desk");
    chat.handoffs("desk", ["Post", "Bank"]);
    assert_has!(refusal(&chat).0, "read_mail -> Post::careful -> Bank::payer -> pay");

    // Only a flow of `Post` is used, so its reading agent never speaks.
    chat.handoffs("desk", ["Bank"]).route(Route::new("desk", "Post::summary").for_user());
    chat.graph().unwrap();
    chat.flow("forward", "Post::incoming -> pay");
    assert_has!(refusal(&chat).0, "text from `Post::incoming` can reach `pay`");
}

/// Fetch an attachment.
#[tool(untrusted)]
fn attachment() -> Option<swarm_core::File> {
    None
}

#[test]
fn a_file_in_a_result_is_text() {
    let mut builder = builder();
    builder.tool::<attachment>().add_agent(spec("desk", &["attachment", "pay"])).start("desk");
    assert_has!(refusal(&builder).0, "attachment -> desk -> pay");
}

agents!(greeter);

swarm! {
    Branch() {
        agents: [greeter, payer];
        start: greeter;
        escalate: payer;
    }
}

#[test]
fn an_agent_that_a_subswarm_only_escalates_to_is_in_the_chat() {
    let mut builder = builder();
    builder.add_agent(spec("desk", &["read_mail"])).swarm::<Branch>().start("desk");
    builder.handoffs("desk", ["Branch"]);
    assert_has!(refusal(&builder).0, "read_mail -> desk -> Branch::payer -> pay");
}

/// Pay what the conversation says.
#[tool(sensitive)]
fn pay_as_agreed(history: &History) -> usize {
    history.messages().len()
}

#[test]
fn a_change_to_the_context_can_be_read_from_the_history() {
    let mut builder = builder();
    builder.tool::<pay_as_agreed>().start("desk");
    builder.add_agent(spec("desk", &["draft_from_mail", "pay_as_agreed"]));
    assert_has!(refusal(&builder).0, "draft_from_mail -> ctx -> pay_as_agreed");
}

/// Ask a customer for a rating.
#[tool(untrusted, external)]
fn rating() -> u8;

/// Have the bank pay.
#[tool(sensitive, external)]
fn wire(iban: String) -> bool;

#[test]
fn the_rejection_of_an_external_call_is_its_error() {
    let mut builder = builder();
    builder.tool::<rating>().add_agent(spec("desk", &["rating", "pay"])).start("desk");
    assert_has!(refusal(&builder).0, "rating -> desk -> pay");
}

#[test]
fn an_external_tool_is_not_told_to_take_an_approval() {
    let mut builder = builder();
    builder.tool::<wire>().flow("direct", "read_mail -> wire");
    assert_has!(refusal(&builder).1, "remove `sensitive` from `wire` if a person vets");
}

/// Pays a bill.
#[agent(tools = [pay])]
fn settler(bill: Bill) -> String {
    format!("Pay {} euros.", bill.euros)
}

#[test]
fn the_help_says_that_every_agent_step_reads_an_untrusted_task() {
    let mut builder = builder();
    builder.agent::<extract>().agent::<settler>().untrusted_flow("incoming");
    builder.flow("incoming", "extract -> settler");
    assert_has!(refusal(&builder).1, "every agent step reads the task of `incoming`");
}
