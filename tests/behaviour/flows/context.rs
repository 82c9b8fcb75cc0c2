//! The context, guards and routing rules inside flows.

use crate::support::*;

/// Adds one.
#[tool]
async fn bump(ctx: &mut u32) {
    *ctx += 1;
}

/// Reads the count.
#[tool]
async fn read(ctx: &u32) -> u32 {
    *ctx
}

/// Works only on a count.
#[tool(requires = *ctx > 0)]
async fn audit(ctx: &u32) -> u32 {
    *ctx
}

/// Jumps.
#[tool]
async fn flee() -> Goto<desk> {
    desk::goto("Gone.")
}

/// Waits for a person.
#[tool(approval)]
async fn sign() {}

agents!(desk, writer[bump], reader[read], runner[flee], vault);

swarm! {
    Office(ctx: u32) {
        agents: [desk, writer, reader, runner, vault];
        start: desk;
        desk -> runner;
        runner -> desk;
        runner => desk if *ctx == 0;
        runner then end;
        vault requires *ctx > 0;
        flow race = writer, reader -> read;
        flow errand = runner;
        flow pair = runner, sign;
        flow escape = flee;
        flow guarded = vault;
        flow audited = audit;
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_sees_the_stage_as_it_began_and_the_write_is_kept() {
    let model = Paced::new(|request| match (&*request.agent, &request.messages[1..]) {
        ("writer", []) => (10, Ok(calls(["bump"]))),
        ("reader", []) => (90, Ok(calls(["read"]))),
        (_, own) => (10, Ok(say(&own[0].calls[0].result))),
    });
    let swarm = Office::new(model.model());
    for saved_midway in [false, true] {
        let mut chat = swarm.conversation(5);
        let turn = if saved_midway {
            cancel_after(50, chat.run(Office::race, "Go.")).await;
            chat = swarm.resume(reloaded(&chat)).unwrap();
            chat.proceed().await.unwrap()
        } else {
            (*chat.run(Office::race, "Go.").await.unwrap()).clone()
        };
        assert_eq!(turn.outputs_by_step()["reader"], "5");
        assert_eq!((turn.output::<u32>().unwrap(), *chat.context()), (6, 6));
    }
}

#[tokio::test]
async fn a_step_ignores_edges_and_then() {
    let model = script([to("desk"), say("Done.")]);
    let mut chat = Office::new(model.model()).conversation(0);
    let run = chat.run(Office::errand, "Go.").await.unwrap();
    assert_eq!(offers(&model), ["runner: flee"; 2]);
    assert_eq!((run.outcome(), chat.active_agent()), (Outcome::Answered, Some("desk")));
    assert!(transfers(&chat).is_empty());
}

#[tokio::test]
async fn a_jump_or_a_false_requires_fails_the_step() {
    let model = script([calls(["flee"]), say("Hello.")]);
    let mut chat = Office::new(model.model()).conversation(0);
    assert_has!(chat.run(Office::errand, "Go.").await.unwrap_err(), "errand/runner", "jump");
    assert_has!(chat.run(Office::escape, "Go.").await.unwrap_err(), "escape/flee", "jump");
    assert_has!(chat.run(Office::guarded, "Go.").await.unwrap_err(), "guarded/vault", "requires");
    assert_has!(chat.run(Office::audited, "Go.").await.unwrap_err(), "audited/audit", "Refused");
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "desk");
}

#[tokio::test]
async fn a_jump_still_fails_its_step_after_a_pause_beside_it() {
    let model = script([calls(["flee"])]);
    let swarm = Office::new(model.model());
    let mut chat = swarm.conversation(0);
    let id = chat.run(Office::pair, "Go.").await.unwrap().pending()[0].id().to_owned();
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.approve(&id).unwrap();
    assert_has!(chat.proceed().await.unwrap_err(), "pair/runner", "jump");
}
