//! Each way in which text travels, one at a time, and the near misses that carry none.

use swarm_core::builder::{AgentSpec, SwarmBuilder};

use super::items::*;
use crate::support::*;

#[data]
#[derive(Clone)]
struct Office {
    desk: Desk,
    bill: Bill,
}

macro_rules! part {
    ($field:ident: $Part:ty) => {
        impl Contains<$Part> for Office {
            fn part(&self) -> &$Part {
                &self.$field
            }

            fn part_mut(&mut self) -> &mut $Part {
                &mut self.$field
            }
        }
    };
}

part!(desk: Desk);
part!(bill: Bill);

/// Reads digits.
#[tool(untrusted)]
fn digits() -> Vec<u8> {
    Vec::new()
}

/// Compares the draft with a mail.
#[tool(untrusted)]
fn compare(ctx: &Desk) -> bool {
    ctx.draft.is_empty()
}

/// Notes the amount of a mail.
#[tool(untrusted)]
fn note_amount(ctx: &mut Bill) {
    ctx.euros = 900;
}

/// Pays the usual.
#[tool(sensitive)]
fn pay_usual() {}

/// Pays an amount.
#[tool(sensitive)]
fn pay_euros(euros: u8) -> u8 {
    euros
}

/// Pays amounts.
#[tool(sensitive)]
fn pay_all(euros: Vec<u8>) -> usize {
    euros.len()
}

/// Pays what the draft says.
#[tool(sensitive)]
fn pay_draft(ctx: &Desk) -> usize {
    ctx.draft.len()
}

/// Pays what the conversation says.
#[tool(sensitive)]
fn pay_agreed(history: &History) -> usize {
    history.messages().len()
}

/// Keeps a text.
#[tool]
fn keep(text: String, ctx: &mut Desk) {
    ctx.draft = text;
}

/// Keeps a number.
#[tool]
fn keep_number(number: u8, ctx: &mut Desk) {
    ctx.draft = number.to_string();
}

/// Halves a number.
#[tool]
fn halve(number: u8) -> u8 {
    number / 2
}

/// Measures a text.
#[tool]
fn measure(text: String) -> usize {
    text.len()
}

/// Gives the fee.
#[tool]
fn fee() -> u8 {
    1
}

/// Pays what it is told.
#[agent(tools = [pay])]
fn told(text: String) -> String {
    text
}

/// Pays a bill.
#[agent(tools = [pay])]
fn settler(bill: Bill) -> String {
    format!("Pay {} euros.", bill.euros)
}

/// Pays what the draft says.
#[agent(tools = [pay])]
fn drafted(ctx: &Desk) -> String {
    ctx.draft.clone()
}

agents!(drafter[draft_from_mail]);

swarm! {
    Quoting(ctx: Desk) {
        agents: [payer, summariser];
        start: payer;
        payer -> summariser when "it is about {ctx.draft}";
    }
}

/// Declares `desk: TOOL ..`, `desk -> NAME` and `FLOW = STEPS`, with semicolons between them.
fn declare(statements: &str) -> SwarmBuilder<Office> {
    let mut builder = SwarmBuilder::new("Mail");
    builder.tool::<read_mail>().tool::<draft_from_mail>().tool::<pay>();
    builder.tool::<digits>().tool::<compare>().tool::<note_amount>().tool::<pay_usual>();
    builder.tool::<pay_euros>().tool::<pay_all>().tool::<pay_draft>().tool::<pay_agreed>();
    builder.tool::<keep>().tool::<keep_number>().tool::<halve>().tool::<measure>();
    builder.tool::<fee>();
    for word in statements.split([' ', ',', ';']) {
        match word {
            "payer" => builder.agent::<payer>(),
            "extract" => builder.agent::<extract>(),
            "told" => builder.agent::<told>(),
            "settler" => builder.agent::<settler>(),
            "drafted" => builder.agent::<drafted>(),
            "drafter" => builder.agent::<drafter>(),
            "Quoting" => builder.swarm::<Quoting>(),
            _ => continue,
        };
    }
    for statement in statements.split("; ") {
        if let Some(tools) = statement.strip_prefix("desk:") {
            let desk = AgentSpec::new("desk", "Work.").tools(tools.split_whitespace());
            builder.add_agent(desk).start("desk");
        } else if let Some(target) = statement.strip_prefix("desk -> ") {
            builder.handoffs("desk", [target]);
        } else {
            let (flow, steps) = statement.split_once(" = ").unwrap();
            builder.flow(flow, steps);
        }
    }
    builder
}

#[test]
fn each_way_carries_text() {
    let cases = [
        ("desk: read_mail; desk -> f; f = pay_usual", "read_mail -> desk -> pay_usual"),
        ("desk: read_mail; desk -> f; f = g; g = pay_usual", "read_mail -> desk -> pay_usual"),
        ("desk: read_mail; desk -> f; f = payer", "read_mail -> desk -> payer -> pay"),
        ("desk: read_mail; desk -> f; f = g; g = payer", "read_mail -> desk -> payer -> pay"),
        ("desk: read_mail; desk -> f; f = keep; g = pay_draft", "desk -> keep -> ctx -> pay_draft"),
        ("desk: read_mail keep; f = pay_draft", "desk -> keep -> ctx -> pay_draft"),
        ("desk: read_mail; f = pay_agreed", "read_mail -> desk -> pay_agreed"),
        ("desk:; desk -> Quoting; f = draft_from_mail", "ctx -> Quoting::payer -> pay"),
        ("f = draft_from_mail; g = drafted", "draft_from_mail -> ctx -> drafted -> pay"),
        ("f = read_mail -> told", "read_mail -> told -> pay"),
        ("f = read_mail -> g; g = pay", "read_mail -> pay"),
        ("f = read_mail -> g; g = payer", "read_mail -> payer -> pay"),
        ("f = payer -> read_mail repeat 2", "read_mail -> payer -> pay"),
        ("f = g -> payer; g = read_mail, fee", "read_mail -> g -> payer -> pay"),
        ("f = digits -> each pay_euros", "digits -> pay_euros"),
        ("f = digits -> each halve -> pay_all", "digits -> pay_all"),
        // Of several ways the shortest is named, whichever is declared first.
        ("f = read_mail -> told; g = digits -> pay_all", "digits -> pay_all"),
        ("f = digits -> pay_all; g = read_mail -> told", "digits -> pay_all"),
        ("desk: read_mail keep; f = draft_from_mail; g = pay_draft", ": draft_from_mail -> ctx"),
    ];
    let wrong = cases.into_iter().filter_map(|(swarm, path)| match declare(swarm).graph() {
        Err(error) if error.message().contains(path) => None,
        other => Some(format!("{swarm}: {:?}", other.err().map(|it| it.to_string()))),
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn nothing_else_does() {
    let cases = [
        "desk: read_mail; f = pay_usual",
        "desk: read_mail keep_number; f = pay_draft",
        "desk: compare pay_agreed pay_draft",
        "desk: note_amount pay_agreed pay_draft",
        "f = drafter; g = pay_agreed",
        "f = read_mail -> extract -> settler",
        "f = payer -> read_mail",
        "f = payer, read_mail",
        "f = read_mail -> user -> pay",
        "f = g -> payer; g = read_mail -> measure, fee",
    ];
    let refusal = |swarm| Some(format!("{swarm}: {}", declare(swarm).graph().err()?));
    assert_eq!(Vec::from_iter(cases.into_iter().filter_map(refusal)), [""; 0]);
}

#[test]
fn the_help_names_the_context_if_the_text_comes_through_it() {
    let error = declare("f = draft_from_mail; g = pay_draft").graph().unwrap_err();
    assert_has!(error.help().unwrap(), "keep the text out of the context");
    let error = declare("f = pay").untrusted_flow("f").graph().unwrap_err();
    assert_has!(error.help().unwrap(), "let only closed types from `f` go on");
}
