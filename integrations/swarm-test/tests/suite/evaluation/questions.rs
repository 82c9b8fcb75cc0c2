//! What the user answers to a flow's `user` step, which the history does not hold.

use super::*;

/// Asks for the order.
#[agent]
fn asker() -> &'static str {
    "Ask."
}

/// Starts the interview.
#[agent]
fn host() -> &'static str {
    "Interview."
}

swarm! {
    Interview() {
        agents: [host, asker];
        start: host;
        host -> ask;
        flow ask = asker -> user;
    }
}

fn interview() -> Swarm<Interview> {
    Interview::new(Model::from_fn(|request| {
        let last = request.messages.last().unwrap();
        Ok(match (request.agent, last.calls.first()) {
            ("asker", _) => Reply::text("Which order?"),
            (_, None) => Reply::call("ask", json!({})),
            (_, Some(call)) => Reply::text(format!("Noted {}.", call.result)),
        })
    }))
}

async fn run(case: Case<Interview>, judge: Model) -> Verdict {
    let folder = folder();
    let evaluation = Evaluation::new("interview", async |_| Ok(interview())).folder(folder.path());
    let results = evaluation.case(case).judge_model(judge).run().await.unwrap();
    results.cases[0].runs[0].verdict.clone()
}

fn judge() -> Model {
    Model::from_fn(|request| {
        let evidence = String::from_iter(request.messages.iter().map(|it| it.text.as_str()));
        let holds = evidence.contains(r#"{"from":"user","says":"A-1"}"#);
        Ok(Reply::answer(json!({ "reason": evidence, "holds": holds })))
    })
}

#[tokio::test]
async fn the_judge_reads_the_answer() {
    let case = Case::new("order", ()).user("Hello.").user("A-1").judge("The user names an order.");
    assert_eq!(run(case, judge()).await, Verdict::Passed);
}

#[tokio::test]
async fn a_case_from_a_conversation_gives_each_answer_again() {
    let mut chat = interview().conversation(());
    for message in ["Hello.", "A-1", "Once more.", "B-2"] {
        chat.send(message).await.unwrap();
    }
    let case = Case::from_conversation("orders", (), chat.state()).unwrap();
    let said = ["Which order?", "Noted A-1.", "Which order?", "Noted B-2."];
    let case = case.check("the same", move |trial| assert_eq!(trial.said(), said));
    assert_eq!(run(case, judge()).await, Verdict::Passed);
}
