//! Decisions, and the flows that pause around them.

use super::*;

/// Reads the account.
#[tool]
async fn read_iban(ctx: &Account, log: &Log) {
    log.push(format!("read {}", ctx.iban));
}

/// Changes the account, with leave.
#[tool(approval)]
async fn move_account(ctx: &mut Account) {
    ctx.iban = "XX9".into();
}

agents!(host[refund], asker, mover[move_account], auditor[pay, read_iban]);

swarm! {
    Branch(ctx: Visit, bank: Bank, log: Log) {
        agents: [host, asker, mover, auditor];
        start: host;
        host -> survey;
        flow survey = asker -> user;
        flow audit = mover, auditor;
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_a_decision_opened_takes_in_no_earlier_message_after_a_user_step() {
    let model = script([
        calls([REFUND]),
        say("It waits."),
        calls(["survey"]),
        say("Content?"),
        say("Thanks."),
    ]);
    let mut chat =
        Branch::new(model.model(), Bank::default(), Log::default()).conversation(visit());
    chat.send("Refund me.").await.unwrap();
    decide(&mut chat, Decision::approve());
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);
    let turn = chat.send("Yes.").await.unwrap();
    assert!(turn.transcript().iter().all(|message| message.text != "It waits."));
}

#[tokio::test(start_paused = true)]
async fn after_an_edit_a_parallel_step_reads_the_edit_and_not_the_writer_beside_it() {
    let model = Paced::new(|request| {
        let made = request.messages.iter().flat_map(|message| &message.calls).count();
        match (&*request.agent, made) {
            ("mover", 0) => (1, Ok(calls(["move_account"]))),
            ("auditor", 0) => (1, Ok(calls([PAY]))),
            ("auditor", 1) => (50, Ok(calls(["read_iban"]))),
            _ => (500, Ok(say("Done."))),
        }
    });
    let log = Log::default();
    let mut chat = Branch::new(model.model(), Bank::default(), log.clone()).conversation(visit());
    chat.run(Branch::audit, "Go.").await.unwrap();
    chat.context_mut().account.iban = "DE2".into();
    chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["pay 80", "read DE2"]);
    assert_eq!(chat.context().account.iban, "XX9");
}
