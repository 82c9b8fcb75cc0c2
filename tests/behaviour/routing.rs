//! Who speaks next, and which calls run.

use CallStatus::{NotRun, Ok as Ran, Refused};
use tokio::time::Instant;

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Keys {
    signed_in: bool,
    count: u32,
}

/// Signs in or out.
#[tool]
async fn sign(on: bool, ctx: &mut Keys) {
    ctx.signed_in = on;
}

/// Adds one.
#[tool]
async fn bump(ctx: &mut Keys) -> u32 {
    let before = ctx.count;
    sleep(1).await;
    ctx.count = before + 1;
    ctx.count
}

/// Shows the balance.
#[tool(requires = ctx.signed_in)]
async fn balance(ctx: &Keys) -> u32 {
    ctx.count
}

/// Waits beside others.
#[tool(concurrent)]
async fn fetch(ms: u64) -> u64 {
    sleep(ms).await;
    ms
}

/// Steers.
#[tool]
async fn go(to: &str) -> Goto<(vault, shop)> {
    match to {
        "vault" => vault::goto("Went."),
        "shop" => shop::goto("Went."),
        "user" => Goto::user("Went."),
        "end" => Goto::end("Went."),
        _ => Goto::stay("Stayed."),
    }
}

agents!(desk[sign, bump, balance, fetch, go], vault[sign, bump], shop, usher, guide[go]);

swarm! {
    Bank(ctx: Keys) {
        agents: [desk, vault, shop, usher];
        start: desk;
        desk -> vault;
        desk -> shop if ctx.count < 100;
        desk -> usher;
        shop -> usher;
        shop => vault if ctx.count == 7;
        usher then vault;
        vault requires ctx.signed_in;
    }
}

async fn play(replies: impl IntoIterator<Item = Reply>) -> (ScriptedModel, Conversation<Bank>) {
    play_from(Keys::default(), replies).await
}

async fn play_from(
    keys: Keys,
    replies: impl IntoIterator<Item = Reply>,
) -> (ScriptedModel, Conversation<Bank>) {
    let model = script(replies);
    let mut chat = Bank::new(model.model()).conversation(keys);
    chat.send("Hello.").await.unwrap();
    (model, chat)
}

const SIGN_IN: &str = r#"sign {"on":true}"#;
const SIGN_OUT: &str = r#"sign {"on":false}"#;

fn jump(to: &str) -> Reply {
    call("go", json!({ "to": to }))
}

#[tokio::test(start_paused = true)]
async fn twenty_writes_in_one_reply_all_count() {
    let (_, chat) = play([calls(["bump"; 20]), say("Done.")]).await;
    assert_eq!(chat.context().count, 20);
    assert_eq!(results(&chat), (1..=20).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn only_adjacent_concurrent_calls_overlap() {
    let (slow, quick, began) = (r#"fetch {"ms":90}"#, r#"fetch {"ms":10}"#, Instant::now());
    let (_, chat) = play([calls([slow, quick, slow, "bump", quick, slow]), say("Done.")]).await;
    assert_eq!(began.elapsed().as_millis(), 90 + 1 + 90);
    assert_eq!(results(&chat), ["90", "10", "90", "1", "10", "90"]);
}

#[tokio::test]
async fn a_tools_requires_is_judged_just_before_each_call() {
    let reply = calls(["balance", SIGN_IN, "balance", SIGN_OUT, "balance"]);
    let (model, chat) = play([reply, say("Done.")]).await;
    assert_eq!(statuses(&chat), [Refused, Ran, Ran, Ran, Refused]);
    assert_eq!(offers(&model)[0], "desk: sign bump fetch go >shop >usher");
}

#[tokio::test]
async fn ending_skips_the_rest_and_returns_to_the_start_agent() {
    let model = script([jump("end").and_call("bump", json!({})).and_handoff("shop"), say("Hi.")]);
    let mut chat = Bank::new(model.model()).conversation(Keys::default());
    let turn = chat.send("Bye.").await.unwrap();
    assert_eq!((turn.outcome(), turn.agent(), turn.text()), (Outcome::Ended, "desk", ""));
    assert_eq!(statuses(&chat), [Ran, NotRun, NotRun]);
    assert_eq!(chat.context().count, 0);
    assert_eq!(chat.send("Wait.").await.unwrap().agent(), "desk");
}

#[tokio::test]
async fn another_agents_tools_and_edges_are_refused() {
    let theirs = calls(["bump", "transfer_to_vault", "transfer_to_shop", "final_answer"]);
    let keys = Keys { signed_in: true, count: 0 };
    let (model, chat) = play_from(keys, [to("shop"), theirs, say("Sorry.")]).await;
    assert_eq!(statuses(&chat)[1..], [Refused; 4]);
    assert_has!(results(&chat)[1], "`bump`", "transfer_to_usher");
    assert_eq!((speakers(&model), chat.context().count), ("desk shop shop".into(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_handoffs_guard_is_judged_after_the_replys_calls() {
    let (model, _) = play([calls(["transfer_to_vault", SIGN_IN]), say("In.")]).await;
    assert_eq!(speakers(&model), "desk vault");

    let keys = Keys { signed_in: false, count: 99 };
    let (model, chat) = play_from(keys, [calls(["transfer_to_shop", "bump"]), say("No.")]).await;
    assert_eq!(speakers(&model), "desk desk");
    assert_eq!(statuses(&chat), [Refused, Ran]);
}

#[tokio::test]
async fn the_first_permitted_handoff_wins() {
    let (_, chat) = play([to("vault").and_handoff("shop").and_handoff("usher"), say("Hi.")]).await;
    assert_eq!(statuses(&chat), [Refused, Ran, NotRun]);
    assert_eq!(transfers(&chat), ["desk>shop handoff"]);
}

#[tokio::test]
async fn any_jump_cancels_the_handoffs_and_the_last_jump_wins() {
    for target in ["stay", "vault"] {
        let (model, chat) = play([jump(target).and_handoff("shop"), say("Still me.")]).await;
        assert_eq!(speakers(&model), "desk desk");
        assert_eq!(results(&chat)[0].contains("Not transferred"), target == "vault");
        assert_has!(results(&chat)[1], "Not transferred");
    }
    let (_, chat) = play([jump("user").and_call("go", json!({ "to": "shop" })), say("Hi.")]).await;
    assert_eq!(transfers(&chat), ["desk>shop jump"]);
    assert_has!(results(&chat)[0], "Not followed");

    let (model, chat) = play([jump("shop").and_call("go", json!({ "to": "user" }))]).await;
    assert_eq!((speakers(&model), chat.active_agent()), ("desk".into(), Some("desk")));
}

#[tokio::test]
async fn a_false_requires_skips_a_redirect_and_turns_then_into_user() {
    let (model, _) = play_from(Keys { signed_in: false, count: 7 }, [to("shop"), say("Hi.")]).await;
    assert_eq!(speakers(&model), "desk shop");
    let (model, _) = play_from(Keys { signed_in: true, count: 7 }, [to("shop"), say("Hi.")]).await;
    assert_eq!(speakers(&model), "desk vault");

    let (_, chat) = play([to("usher"), say("This way.")]).await;
    assert_eq!(chat.active_agent(), Some("usher"));
}

#[tokio::test]
async fn an_agent_whose_requires_lapses_yields_at_once() {
    let keys = Keys { signed_in: true, count: 0 };
    let (_, chat) =
        play_from(keys.clone(), [to("vault"), calls([SIGN_OUT, "bump"]), say("Out.")]).await;
    assert_eq!(statuses(&chat), [Ran, Ran, Refused]);
    assert_eq!(transfers(&chat), ["desk>vault handoff", "vault>desk requires"]);

    let (model, mut chat) = play_from(keys, [to("vault"), say("In."), say("Who?")]).await;
    chat.context_mut().signed_in = false;
    chat.send("My balance?").await.unwrap();
    assert_eq!(speakers(&model), "desk vault desk");
}

#[tokio::test]
async fn the_receiver_sees_the_note_and_the_whole_history() {
    let handoff = call("transfer_to_shop", json!({ "note": "Wants a bell." }));
    let (model, chat) = play([calls([SIGN_IN]), handoff, say("Bells!")]).await;
    assert_has!(shown(&model.requests()[2]), "Hello.", "Wants a bell.");
    assert_eq!(model.requests()[2].messages.len(), 3);
    let transfer = &chat.history().transfers()[0];
    assert_eq!((transfer.cause, transfer.note.as_deref()), (Cause::Handoff, Some("Wants a bell.")));
}

mod back {
    use crate::support::*;

    agents!(first, second, third);

    swarm! {
        Chain() {
            agents: [first, second, third];
            start: first;
            peers: [first, second, third];
            default then back;
        }
    }

    #[tokio::test]
    async fn unwinds_through_the_senders_and_then_means_the_user() {
        let model = script([to("second"), to("third"), say("3"), say("2"), say("1")]);
        let turn = Chain::new(model.model()).conversation(()).send("Go.").await.unwrap();
        assert_eq!(speakers(&model), "first second third second first");
        assert_eq!((turn.text(), turn.outcome()), ("1", Outcome::Answered));
    }
}

mod auto {
    use super::*;

    agents!(host, poet, gated, step);

    /// Needs a payload.
    #[agent]
    fn clerk(case: u32) -> String {
        format!("Case {case}.")
    }

    swarm! {
        Panel(ctx: Keys) {
            agents: [host, poet, gated, guide, vault, shop, clerk, step];
            start: host;
            guide -> gated if ctx.signed_in;
            guide -> poet;
            guide -> clerk;
            guide -> aside;
            default then auto;
            flow aside = step;
        }
    }

    /// The choices of the manager's first and second request.
    async fn choices(signed_in: bool) -> Vec<String> {
        let (agents, manager) =
            (script(["Hi.", "Hm."].map(say)), script(["guide", "user"].map(say)));
        let swarm = Panel::new(agents.model()).manager_model(manager.model());
        let mut chat = swarm.conversation(Keys { signed_in, count: 0 });
        let turn = chat.send("Hello.").await.unwrap();
        assert_eq!(transfers(&chat), ["host>guide manager"]);
        assert_eq!((turn.text(), turn.usage_by_agent()["(manager)"].requests), ("Hm.", 2));
        let listed = |request: &RecordedRequest| shown(request).rsplit(": ").next().unwrap().into();
        manager.requests().iter().map(listed).collect()
    }

    #[tokio::test]
    async fn offers_the_speakers_edges_or_else_every_ungated_agent() {
        assert_eq!(choices(false).await, ["host, poet, guide, user", "poet, user"]);
        assert_eq!(choices(true).await, ["host, poet, guide, user", "gated, poet, user"]);
    }

    #[tokio::test]
    async fn an_invalid_pick_means_the_user() {
        for pick in [say("gated"), say("step"), say("nobody"), say(""), to("poet")] {
            let model = script([say("Hi."), pick]);
            let mut chat = Panel::new(model.model()).conversation(Keys::default());
            assert_eq!(chat.send("Hello.").await.unwrap().text(), "Hi.");
            assert_eq!((chat.active_agent(), chat.history().messages().len()), (Some("host"), 2));
        }
    }

    #[tokio::test]
    async fn a_pick_is_read_as_models_write_it_and_is_not_streamed() {
        let model = script(["Hi.", " **Poet**.\n", "A verse.", "user"].map(say));
        let mut chat = Panel::new(model.model()).conversation(Keys::default());
        let (events, _) = drain(chat.stream("Hello.")).await;
        assert_eq!(streamed(&events, "poet"), "A verse.");
        assert_eq!(streamed(&events, "(manager)"), "");
    }
}

mod handovers {
    use crate::support::*;

    /// Lets a member in.
    #[tool(requires = *ctx >= 2)]
    fn admit(ctx: &u8) -> Goto<(vault,)> {
        vault::goto(format!("Level {ctx}."))
    }

    agents!(door, hall[admit], lounge, vault);

    swarm! {
        Club(ctx: u8) {
            agents: [door, hall, lounge, vault];
            start: door;
            door -> hall;
            hall -> door;
            hall -> lounge;
            hall requires *ctx >= 1;
        }
    }

    #[tokio::test]
    async fn the_application_cannot_skip_the_guard_of_an_agent_or_a_tool_on_the_way() {
        let swarm = Club::new(Model::from_fn(|_| Ok(say("Welcome."))));
        for (agent, level) in [("lounge", 1), ("vault", 2)] {
            assert_has!(
                swarm.conversation(level - 1).hand_to(agent).await.unwrap_err(),
                "no route"
            );
            assert_eq!(swarm.conversation(level).hand_to(agent).await.unwrap().agent(), agent);
        }
    }

    swarm! {
        Tour() {
            agents: [door, lounge, vault];
            start: door;
            door -> lounge;
            lounge -> vault;
            vault then end;
        }
    }

    #[tokio::test]
    async fn an_ending_forgets_who_handed_over_and_so_does_a_handover() {
        let senders =
            |chat: &Conversation<Tour>| json!(chat.state())["progress"]["senders"].clone();
        let model = script([to("lounge"), to("vault"), say("Bye."), to("lounge")]);
        let swarm = Tour::new(model.then(say("Here.")).then(say("Back.")).model());
        let mut chat = swarm.conversation(());
        chat.send("Hi.").await.unwrap();
        assert_eq!((senders(&chat), chat.active_agent()), (json!([]), Some("door")));
        chat.send("Again.").await.unwrap();
        chat.hand_to("door").await.unwrap();
        assert_eq!(senders(&chat), json!([]));
    }
}
