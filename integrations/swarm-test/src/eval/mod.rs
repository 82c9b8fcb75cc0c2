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
mod folder;
mod judge;
mod matching;
mod play;
mod results;
mod simulated_user;
mod statistics;
mod stored;
mod table;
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

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/evaluations.md")]
struct Manual;
