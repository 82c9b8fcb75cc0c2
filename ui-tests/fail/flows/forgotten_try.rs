//! A step that takes the `Result`s of a `try` which is not there

use swarm_core::StepError;
use swarm_core::prelude::*;
use swarm_ui_tests::{critic, questions};

/// Count the failures.
#[tool]
fn count(reviews: Vec<Result<String, StepError>>) -> usize {
    reviews.iter().filter(|review| review.is_err()).count()
}

swarm! {
    Desk() {
        agents: [critic];
        flow review = questions -> each critic -> count;
    }
}

fn main() {}
