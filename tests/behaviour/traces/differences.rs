use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Counts {
    sent: u32,
    ticks: u32,
    attempts: u32,
}

/// Sends the request to stock.
#[tool]
fn send_to_stock(ctx: &mut Counts) -> Goto<stock> {
    ctx.sent += 1;
    stock::goto("Sent.")
}

/// Counts.
#[tool]
fn tick(ctx: &mut Counts) -> &'static str {
    ctx.ticks += 1;
    "Counted."
}

/// Charges a card.
#[tool]
fn charge(card: &str, ctx: &mut Counts) -> std::io::Result<Goto<receipts>> {
    ctx.attempts += 1;
    match card {
        "expired" => Err(std::io::Error::other("card was declined")),
        _ => Ok(receipts::goto("Charged.")),
    }
}

agents!(desk[send_to_stock], porter, stock, accounts);
agents!(counter[tick], cashier[charge, tick], receipts);

swarm! {
    Depot(ctx: Counts) {
        agents: [desk, stock, accounts];
        start: desk;
        desk -> accounts;
        stock then desk;
        default then end;
    }
}

swarm! {
    Lobby() {
        agents: [porter, stock, accounts];
        start: porter;
        porter -> stock;
        porter -> accounts;
        default then end;
    }
}

swarm! { Tally(ctx: Counts) { agents: [counter]; start: counter; default then end; } }

swarm! { Till(ctx: Counts) { agents: [cashier, receipts]; start: cashier; receipts then end; } }

#[tokio::test]
async fn a_jump_outranks_a_handoff_in_either_order() {
    let model = script([
        calls(["transfer_to_accounts", "send_to_stock"]),
        say("Restocked."),
        calls(["send_to_stock", "transfer_to_accounts"]),
        say("Restocked again."),
        say("Done."),
    ]);
    let mut chat = Depot::new(model.model()).conversation(Counts::default());
    chat.send("Restock and invoice, please.").await.unwrap();

    use CallStatus::{NotRun, Ok};
    assert_eq!(speakers(&model), "desk stock desk stock desk");
    assert_eq!(statuses(&chat), [NotRun, Ok, Ok, NotRun]);
    assert_has!(results(&chat)[0], "Not transferred");
    assert_eq!(chat.context().sent, 2);
}

#[tokio::test]
async fn the_first_of_two_handoffs_wins() {
    let model = script([to("stock").and_handoff("accounts"), say("Restocked.")]);
    let mut chat = Lobby::new(model.model()).conversation(());
    let (events, _) = drain(chat.stream("Restock and invoice, please.")).await;

    assert_eq!(offers(&model), ["porter: >stock >accounts", "stock:"]);
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::NotRun]);
    assert_has!(results(&chat)[1], "Not transferred");
    assert_eq!(events.iter().filter(|e| matches!(e.kind, EventKind::Transfer(_))).count(), 1);
}

#[tokio::test]
async fn the_limit_counts_requests_and_leaves_no_call_unanswered() {
    let model = script(["tick"; 3].map(|name| calls([name])));
    let mut chat = Tally::new(model.model()).max_requests(3).conversation(Counts::default());
    let error = chat.send("Count for me.").await.unwrap_err();

    assert_kind!(error, ErrorKind::Limit { limit: Limit::Requests(3), .. });
    assert_eq!(results(&chat), ["Counted."; 3]);
    assert_eq!(chat.context().ticks, 3);
}

#[tokio::test]
async fn a_failing_tool_keeps_its_writes_and_hides_its_error() {
    let model = script([
        calls([r#"charge {"card":"expired"}"#, "tick"]),
        calls([r#"charge {"card":"spare"}"#]),
        say("Here is your receipt."),
    ]);
    let mut chat = Till::new(model.model()).conversation(Counts::default());
    chat.send("I would like to pay.").await.unwrap();

    assert_eq!(offers(&model), ["cashier: charge tick", "cashier: charge tick", "receipts:"]);
    assert_eq!(results(&chat), ["Error: the tool failed.", "Counted.", "Charged."]);
    assert_eq!((chat.context().attempts, chat.context().ticks), (2, 1));
    assert_lacks!(saved(&chat), "declined");
}
