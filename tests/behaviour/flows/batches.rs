//! Many tasks through one flow.

use tokio::time::Instant;

use crate::support::*;

/// Notes a task's answer.
#[tool]
async fn note(answer: String, ctx: &mut Vec<String>) -> String {
    ctx.push(answer.clone());
    answer
}

agents!(worker);

swarm! { Mill(ctx: Vec<String>) { agents: [worker]; flow grind = worker -> note; } }

/// Takes as many milliseconds as the task says, and fails if it is no number.
fn timed() -> Paced {
    Paced::new(|request| match request.messages[0].text.parse() {
        Ok(delay) => (delay, Ok(say(&format!("took {delay}")))),
        Err(_) => (0, Err(outage())),
    })
}

#[tokio::test(start_paused = true)]
async fn results_come_in_input_order_and_one_failure_spoils_no_other() {
    let (swarm, log, began) = (Mill::new(timed().model()), Log::default(), Instant::now());
    let reports = log.clone();
    let batch = swarm.batch(Mill::grind, Vec::new(), ["90", "oops", "40", "60"]).concurrency(2);
    let items = batch
        .on_progress(move |p| reports.push(format!("{}-{}/{:?}", p.finished, p.failed, p.total)))
        .collect()
        .await;

    assert_eq!(began.elapsed().as_millis(), 100);
    let texts: Vec<_> = items.iter().map(|item| Some(item.result.as_ref().ok()?.text())).collect();
    assert_eq!(texts, [Some("took 90"), None, Some("took 40"), Some("took 60")]);
    assert_eq!(*items[3].conversation.context(), ["took 60"]);
    assert_eq!(log.entries(), ["1-1/Some(4)", "2-1/Some(4)", "3-1/Some(4)", "4-1/Some(4)"]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_gives_items_as_they_finish_and_reads_tasks_only_as_needed() {
    let model = timed();
    let tasks = ["90", "10", "40"].into_iter().chain(std::iter::repeat("500"));
    let mut items = Mill::new(model.model()).batch(Mill::grind, Vec::new(), tasks).stream();
    for expected in [1, 2, 0] {
        assert_eq!(items.next().await.unwrap().index, expected);
    }
    drop(items);
    sleep(5000).await;
    assert_eq!(model.requests().len(), 8 + 2);
}
