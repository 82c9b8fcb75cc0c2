//! Conditions that read dependencies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

#[derive(Clone, Default)]
struct Hours(Arc<AtomicBool>);

impl Hours {
    fn are_over(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

struct Plan {
    paid: bool,
    length: usize,
}

agents!(front, expert, lawyer, night, writer);

swarm! {
    Desk(ctx: (), hours: Hours; plan: Plan) {
        agents: [front, expert, lawyer, night, writer];
        start: front;

        front => night if hours.are_over();
        front -> expert if plan.paid;
        front -> lawyer;
        lawyer requires plan.paid && !hours.are_over();
        flow essay = writer repeat 5 until writer.len() >= plan.length;
    }
}

#[tokio::test]
async fn edges_and_requires_read_shared_dependencies_and_those_of_one_conversation() {
    let (model, hours) = (script(["a", "b", "c"].map(say)), Hours::default());
    let swarm = Desk::new(model.model(), hours.clone());
    for (paid, is_late) in [(false, false), (true, false), (true, true)] {
        hours.0.store(is_late, Ordering::Relaxed);
        swarm.conversation((), Plan { paid, length: 0 }).send("Hello").await.unwrap();
    }
    assert_eq!(offers(&model), ["front:", "front: >expert >lawyer", "night:"]);
}

#[tokio::test]
async fn until_reads_a_dependency_beside_an_output() {
    let swarm = Desk::new(script(["a", "ab", "abc"].map(say)).model(), Hours::default());
    let mut chat = swarm.conversation((), Plan { paid: false, length: 3 });
    assert_eq!(chat.run(Desk::essay, "Write.").await.unwrap().text(), "abc");
}
