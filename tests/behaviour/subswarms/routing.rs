//! Handing over to a subswarm, and coming back.

use super::shop::*;
use crate::memory_store::Memory;
use crate::support::*;

#[tokio::test]
async fn a_handoff_enters_at_the_start_and_the_end_returns_to_the_sender() {
    let model = script([
        to("Billing"),
        to("Fraud"),
        say("Clean."),
        calls(["verify"]),
        say("Paid."),
        say("Bye."),
    ]);
    let (mut chat, _) = shop(&model, Customer::default());
    let turn = chat.send("My money!").await.unwrap();
    assert_eq!((turn.outcome(), turn.agent(), turn.text()), (Outcome::Answered, "triage", "Bye."));
    assert_eq!(
        transfers(&chat),
        [
            "triage>Billing::triage handoff",
            "Billing::triage>Billing::Fraud::triage handoff",
            "Billing::Fraud::triage>Billing::triage then",
            "Billing::triage>Billing::refunds jump",
            "Billing::refunds>triage then",
        ]
    );
    assert_eq!(chat.state().usage_by_agent()["Billing::triage"].requests, 2);
    assert_eq!(chat.state().usage().requests, 6);
}

#[tokio::test]
async fn each_swarm_offers_its_own_names_and_descriptions() {
    let model = script([to("Billing"), say("Yes?")]);
    let mut customer = verified();
    customer.account.address.city = "Oslo".into();
    shop(&model, customer).0.send("Hello").await.unwrap();
    assert_eq!(
        offers(&model),
        [
            "triage: ban >Billing >Shipping audit Billing_audit Billing_pay",
            "Billing::triage: verify barge_in move_to >refunds >Fraud",
        ]
    );
    let requests = model.requests();
    assert_has!(requests[0].tools[1].description(), "Billing handles: Charges and refunds.");
    assert_has!(requests[1].tools[3].description(), "to refunds when Oslo wants money back");
}

#[tokio::test]
async fn two_swarms_each_find_their_own_part_of_one_type() {
    let move_to = |city| call("move_to", json!({ "city": city }));
    let model = script([
        to("Shipping"),
        move_to("Rome"),
        say("Moved."),
        to("Billing"),
        move_to("Oslo"),
        say("Moved."),
    ]);
    let (mut chat, _) = shop(&model, Customer::default());
    chat.send("I have moved.").await.unwrap();
    let Customer { account, parcel, .. } = chat.context();
    assert_eq!((&*parcel.to.city, &*account.address.city), ("Rome", "Oslo"));
    assert_has!(model.requests()[2].instructions, "goes to Rome");
}

#[tokio::test]
async fn an_inner_requires_holds_against_a_handoff_a_jump_and_an_outer_edge_to_a_flow() {
    let model = script([
        calls(["Billing_pay"]),
        to("Billing"),
        to("refunds"),
        calls(["barge_in"]),
        say("No."),
    ]);
    let (mut chat, _) = shop(&model, Customer::default());
    chat.send("My money!").await.unwrap();
    assert_lacks!(speakers(&model), "refunds");
    assert_eq!(
        statuses(&chat),
        [CallStatus::Failed, CallStatus::Ok, CallStatus::Refused, CallStatus::Ok]
    );
    assert_has!(results(&chat)[3], "Not transferred to Billing::refunds");
}

#[tokio::test]
async fn an_agent_that_may_no_longer_speak_yields_inside_its_swarm_which_still_returns() {
    let replies = [
        to("Billing"),
        to("refunds"),
        calls(["sign_out"]),
        calls(["verify"]),
        say("Done."),
        say("Bye."),
    ];
    let model = script(replies);
    let (mut chat, _) = shop(&model, verified());
    chat.send("My money!").await.unwrap();
    assert_eq!(transfers(&chat)[2], "Billing::refunds>Billing::triage requires");
    assert_eq!(transfers(&chat)[4], "Billing::refunds>triage then");
}

#[tokio::test]
async fn a_requires_on_a_swarm_closes_every_way_in() {
    let model = script([
        to("Billing"),
        say("Yes?"),
        calls(["transfer_to_Billing", "Billing_pay"]),
        say("No."),
    ]);
    let (mut chat, log) = shop(&model, verified());
    chat.send("Hello").await.unwrap();
    chat.context_mut().banned = true;
    chat.send("My money!").await.unwrap();
    assert_eq!(transfers(&chat)[1..], ["Billing::triage>triage requires"]);
    assert_eq!(offers(&model)[2], "triage: ban >Shipping audit");
    assert_eq!(statuses(&chat)[1..], [CallStatus::Refused; 2]);
    assert!(chat.run(Shop::fee, "").await.is_err());
    assert!(chat.pending().is_empty() && log.entries().is_empty());
}

#[tokio::test]
async fn its_approval_is_ours_and_survives_a_store() {
    let refund = call("refund", json!({ "euros": 60 }));
    let model =
        script([to("Billing"), to("refunds"), refund, calls(["close", "sign_out"]), say("Bye.")]);
    let (log, store) = (Log::default(), Memory::default());
    let swarm = Shop::new(model.model(), log.clone());
    let mut chat = swarm.open(&store, "id", verified(), Caller("kim")).await.unwrap();
    assert_eq!(chat.send("My money!").await.unwrap().outcome(), Outcome::Paused);

    let mut chat = swarm.open(&store, "id", verified(), Caller("lee")).await.unwrap();
    let pending = chat.pending().remove(0);
    chat.approve(pending.id()).unwrap();
    let (events, error) = drain(chat.stream_proceed()).await;
    assert!(error.is_none());
    assert_eq!(streamed(&events, "triage"), "Bye.");
    assert_eq!((log.entries(), chat.context().account.refunded), (vec!["60 to lee".into()], 60));
    assert_eq!(transfers(&chat)[2], "Billing::refunds>triage then");
    assert!(chat.context().account.verified, "a call after `Goto::end` ran");
}

#[tokio::test]
async fn an_end_that_runs_as_a_new_message_arrives_returns_too() {
    let model = script([
        to("Shipping"),
        say("Sent."),
        to("Billing"),
        to("Fraud"),
        say("Clean."),
        to("refunds"),
        calls(["write_off"]),
        say("Hi."),
    ]);
    let (mut chat, _) = shop(&model, verified());
    chat.send("My money!").await.unwrap();
    chat.approve(chat.pending()[0].id()).unwrap();
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "triage");
    assert_eq!(transfers(&chat).last().unwrap(), "Billing::refunds>triage then");
}

#[tokio::test]
async fn one_budget_covers_both_and_the_nearest_escalate_takes_over() {
    let model = script([to("Billing"), to("refunds"), to("triage"), say("Sorry."), say("Bye.")]);
    let swarm = Shop::new(model.model(), Log::default()).max_handoffs(2);
    let mut chat = swarm.conversation(verified(), Caller("kim"));
    assert_eq!(chat.send("My money!").await.unwrap().outcome(), Outcome::Escalated);
    assert_eq!(
        transfers(&chat)[2..],
        ["Billing::refunds>Billing::lead escalation", "Billing::lead>triage then"]
    );
}

#[tokio::test]
async fn the_sender_is_remembered_however_long_the_visit() {
    let rounds = (0..40).flat_map(|_| [to("refunds"), to("triage")]);
    let last = [to("refunds"), say("Done."), say("Bye.")];
    let model = script([to("Billing")].into_iter().chain(rounds).chain(last));
    let swarm = Shop::new(model.model(), Log::default()).max_handoffs(100).max_requests(100);
    let turn = swarm.conversation(verified(), Caller("kim")).send("My money!").await.unwrap();
    assert_eq!((turn.outcome(), turn.agent()), (Outcome::Answered, "triage"));
}

#[tokio::test]
async fn the_application_can_hand_over_to_a_swarm_as_far_as_its_guards_allow() {
    let (mut chat, _) = shop(&script([say("Which invoice?")]), Customer::default());
    assert!(chat.hand_to("Billing::refunds").await.is_err());
    assert_eq!(chat.hand_to("Billing").await.unwrap().agent(), "Billing::triage");
    chat.context_mut().banned = true;
    assert!(chat.hand_to("Billing::Fraud").await.is_err());
}

#[tokio::test]
async fn an_inner_agent_can_have_its_own_model() {
    let (ours, theirs) =
        (script([to("Billing"), to("Fraud"), say("Yes?")]), script([say("Clean.")]));
    let swarm = Shop::new(ours.model(), Log::default())
        .model_for::<(Billing, (fraud::Fraud, fraud::triage))>(theirs.model());
    swarm.conversation(verified(), Caller("kim")).send("Hello").await.unwrap();
    assert_eq!(speakers(&theirs), "Billing::Fraud::triage");
}

mod managed {
    use super::*;

    agents!(host, guest, first, second);

    swarm! {
        Inner() {
            agents: [first, second];
            start: first;
            default then auto;
            second then end;
        }
    }

    swarm! {
        Outer() {
            agents: [host, guest, second];
            swarms: [Inner];
            start: host;
            default then auto;
            guest -> Inner;
            second then user;
        }
    }

    swarm! {
        Shell() {
            swarms: [Inner];
            start: Inner;
        }
    }

    #[tokio::test]
    async fn a_manager_picks_within_the_speakers_swarm() {
        let replies = ["Hi.", "guest", "Hi.", "Inner", "Hi.", "second", "Hi.", "Hi.", "user"];
        let model = script(replies.map(say));
        Outer::new(model.model()).conversation(()).send("Hello").await.unwrap();
        let requests = model.requests();
        let choices = |at: usize| shown(&requests[at]).rsplit(": ").next().unwrap().to_owned();
        assert_eq!(
            [1, 3, 5].map(choices),
            ["host, guest, second, user", "Inner, user", "first, second, user"]
        );
        assert_eq!([&*requests[6].agent, &*requests[7].agent], ["Inner::second", "guest"]);
    }

    #[tokio::test]
    async fn with_no_sender_its_end_is_ours() {
        let model = script(["Hi.", "second", "Bye."].map(say));
        let turn = Shell::new(model.model()).conversation(()).send("Hello").await.unwrap();
        assert_eq!((turn.outcome(), turn.agent()), (Outcome::Ended, "Inner::second"));
    }
}
