//! Evaluations: how often a swarm does its job, and whether a change has made it better or worse.
//!
//! Write [`Case`]s, give them to an [`Evaluation`], and read its [`Results`].

mod budget;
mod call;
mod case;
mod case_file;
mod check;
mod comparison;
mod error;
mod evaluation;
mod fingerprint;
mod folder;
mod judge;
mod matching;
mod play;
mod results;
mod simulated_user;
mod statistics;
mod stored;
mod table;
mod text;
mod trial;

pub use call::Call;
pub use case::Case;
pub use check::{Agent, CheckResult};
pub use comparison::{CaseChange, Change, Comparison};
pub use error::Error;
pub use evaluation::Evaluation;
pub use matching::Order;
pub use results::{CaseResult, Results, RunResult, Source, Verdict};
pub use statistics::Interval;
pub use trial::Trial;

/// What the function that makes a swarm may fail with: any error, through `?`.
pub type SetupError = Box<dyn std::error::Error + Send + Sync>;

/// A program that names this tool and this agent in a case.
#[cfg(doctest)]
macro_rules! naming {
    ($mode:literal, $tool:literal, $agent:literal) => {
        concat!(
            "```",
            $mode,
            "
use swarm_core::prelude::*;
use swarm_test::eval::{Agent, Call, Case, Order};
/// Refund.
#[tool] fn refund() -> &'static str { \"Done.\" }
/// Refunds.
#[agent(tools = [refund])] fn billing() -> &'static str { \"Refund.\" }
/// Is in no swarm.
#[agent] fn stranger() -> &'static str { \"Wait.\" }
swarm! { Desk() { agents: [billing]; start: billing; } }
fn main() {
    let case = Case::<Desk>::new(\"\", ()).never_calls(Call::to::<",
            $tool,
            ">());
    let _ = case.path(Order::Exact, [Agent::of::<",
            $agent,
            ">()]);
}
```
"
        )
    };
}

// The first compiles, so each of the others fails for the one name that differs.
#[cfg(doctest)]
#[doc = naming!("", "refund", "billing")]
#[doc = naming!("compile_fail", "repay", "billing")]
#[doc = naming!("compile_fail", "billing", "billing")]
#[doc = naming!("compile_fail", "refund", "accounts")]
#[doc = naming!("compile_fail", "refund", "stranger")]
struct Renaming;
