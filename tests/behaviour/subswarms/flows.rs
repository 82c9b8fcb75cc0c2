//! A subswarm's flows as steps and as the targets of edges.

use super::shop::*;
use crate::support::*;

fn finding(sound: bool) -> Reply {
    call("final_answer", json!({ "sound": sound }))
}

#[tokio::test]
async fn a_step_runs_with_its_types_and_its_until() {
    let model = script([say("INV-7"), finding(false), finding(true)]);
    let (mut chat, _) = shop(&model, Customer::default());
    let run = chat.run(Shop::audit, "Check it.").await.unwrap();
    assert_eq!(run.result().unwrap(), "sound: true");
    assert_has!(model.requests()[1].instructions, "Check INV-7.");
    assert_eq!(chat.state().steps()[1].path.to_string(), "audit/Billing::audit/Billing::auditor#1");
}

#[tokio::test]
async fn a_flow_from_another_crate_gives_its_typed_result() {
    let (mut chat, _) = shop(&script([say("socks")]), Customer::default());
    assert_eq!(chat.run(Shop::weights, "").await.unwrap().into_result().unwrap(), 5_usize);
}

#[tokio::test]
async fn an_edge_takes_the_flows_parameters() {
    let model =
        script([call("Billing_audit", json!({ "invoice": "INV-7" })), finding(true), say("Fine.")]);
    let (mut chat, _) = shop(&model, Customer::default());
    chat.send("Check it.").await.unwrap();
    assert_eq!(speakers(&model), "triage Billing::auditor triage");
    assert_eq!(results(&chat), [r#"{"sound":true}"#]);
}

#[tokio::test]
async fn a_step_that_waits_for_approval_is_saved_and_goes_on() {
    let log = Log::default();
    let swarm = Shop::new(script([]).model(), log.clone());
    let mut chat = swarm.conversation(Customer::default(), Caller("kim"));
    assert_eq!(chat.run(Shop::fee, "").await.unwrap().outcome(), Outcome::Paused);
    let mut chat = swarm.resume(reloaded(&chat), Caller("kim")).unwrap();
    chat.approve(chat.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Booked.");
    assert_eq!(log.entries(), ["booked"]);
}

mod expressions {
    use super::*;

    /// Say no.
    #[tool]
    fn refuse() -> String {
        "Refused.".into()
    }

    swarm! {
        Checks(ctx: Account, log: Log, caller: Caller) {
            swarms: [Billing];
            flow check = Billing::audit -> match audit.sound && ctx.verified {
                true => report(audit.sound),
                false => refuse,
            };
        }
    }

    swarm! {
        Office(ctx: Customer, log: Log, caller: Caller) {
            agents: [draft];
            swarms: [Shipping, Checks];
            flow check = draft -> try Shipping::weight -> Checks::check(draft);
        }
    }

    #[tokio::test]
    async fn a_match_and_a_field_read_their_own_swarms_outputs_and_context_two_levels_down() {
        for (customer, expected) in [(verified(), "sound: true"), (Customer::default(), "Refused.")]
        {
            let model = script([say("INV-7"), finding(true)]).model();
            let mut chat = Office::new(model, Log::default(), Caller("kim")).conversation(customer);
            assert_eq!(chat.run(Office::check, "").await.unwrap().text(), expected);
        }
    }
}
