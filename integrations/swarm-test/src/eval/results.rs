//! What an evaluation found.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use swarm_core::Cost;

use super::case_file::read_text;
use super::statistics::{self, Count};
use super::{Error, Interval};
use crate::support::save_json;

const VERSION: u32 = 1;

/// What an evaluation found. It displays as a table, and serialises as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    version: u32,
    /// The evaluation's name.
    pub name: String,
    /// The folder that holds its `results.json` and its reports.
    pub folder: PathBuf,
    /// All that it cost: the swarm, the judge, the simulated user, and runs that were tried again.
    pub total_cost: Cost,
    /// The cases, in the order that they were given.
    pub cases: Vec<CaseResult>,
}

/// The runs of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// A digest of its messages, context, data and checks, to tell whether it was edited.
    #[serde(default)]
    pub(super) definition: Option<String>,
    /// One for each repeat.
    pub runs: Vec<RunResult>,
}

/// One run of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult {
    /// Which repeat, counted from 1.
    pub repeat: usize,
    /// How it ended.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The run report of a failure or an error, if its conversation had begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<PathBuf>,
    /// What the swarm cost.
    pub cost: Cost,
    /// What the judge and the simulated user cost.
    pub helper_cost: Cost,
    /// How long the swarm's turns took.
    pub time: Duration,
    /// How much of that passed before the user saw the first word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_word: Option<Duration>,
    /// Whether it was kept from before an interruption.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
    /// Whether it replaces one from before an interruption, because something had changed since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaced: bool,
}

/// How a run ended. Only passes and failures are scored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every check held.
    Passed,
    /// The swarm did not do its job.
    Failed {
        /// What was wrong.
        reasons: Vec<String>,
    },
    /// Something other than the swarm broke.
    Error {
        /// What broke.
        source: Source,
        /// Its error.
        message: String,
    },
    /// The cap on cost was reached before the run was over.
    Skipped,
}

/// What broke in a [`Verdict::Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The server of one of the swarm's models.
    Server,
    /// The judge.
    Judge,
    /// The simulated user.
    User,
    /// The function that makes the swarm, or a message or decision that the swarm cannot take.
    Setup,
}

impl Verdict {
    pub(super) fn failed(reason: String) -> Self {
        Self::Failed { reasons: vec![reason] }
    }

    pub(super) fn error(source: Source, cause: impl ToString) -> Self {
        Self::Error { source, message: cause.to_string() }
    }

    pub(super) fn add_note(&mut self, note: String) {
        match self {
            Self::Failed { reasons } => reasons.push(note),
            Self::Error { message, .. } => *message += &format!("\n{note}"),
            Self::Passed | Self::Skipped => {}
        }
    }

    /// Whether it is a pass or a failure.
    pub fn is_scored(&self) -> bool {
        matches!(self, Self::Passed | Self::Failed { .. })
    }
}

impl RunResult {
    pub(super) fn new(repeat: usize, verdict: Verdict) -> Self {
        let (report, cost, helper_cost, time, first_word, resumed, replaced) = Default::default();
        Self { repeat, verdict, report, cost, helper_cost, time, first_word, resumed, replaced }
    }
}

impl CaseResult {
    pub(super) fn new(name: &str, definition: String) -> Self {
        Self { name: name.into(), definition: Some(definition), runs: Vec::new() }
    }

    /// How many of its runs passed.
    pub fn passed(&self) -> usize {
        self.runs.iter().filter(|run| run.verdict == Verdict::Passed).count()
    }

    /// How many of its runs passed or failed.
    pub fn scored(&self) -> usize {
        self.runs.iter().filter(|run| run.verdict.is_scored()).count()
    }

    /// The 95% interval of its chance to pass. `None` if no run was scored.
    pub fn interval(&self) -> Option<Interval> {
        statistics::interval(self.count().as_slice())
    }

    pub(super) fn count(&self) -> Option<Count> {
        let (passed, runs) = (self.passed(), self.scored());
        (runs > 0).then_some(Count { passed, runs })
    }
}

impl Results {
    pub(super) fn new(name: &str, cases: Vec<CaseResult>, total_cost: Cost, folder: &Path) -> Self {
        Self { version: VERSION, name: name.into(), folder: folder.into(), total_cost, cases }
    }

    /// Reads saved results, such as a baseline.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let (path, text) = (path.as_ref(), read_text(path.as_ref())?);
        let damaged = |error| Error::file(path, format!("these are no saved results: {error}"));
        match serde_json::from_str::<Head>(&text).map_err(damaged)?.version {
            VERSION => serde_json::from_str(&text).map_err(damaged),
            other => Err(Error::file(
                path,
                format!("it is in format {other}; this build reads {VERSION}"),
            )),
        }
    }

    /// Writes them as JSON. The file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save_json(path.as_ref(), self).map_err(Error::io(path.as_ref()))
    }

    /// The runs of all cases.
    pub fn runs(&self) -> impl Iterator<Item = &RunResult> {
        self.cases.iter().flat_map(|case| &case.runs)
    }

    /// Whether every run passed. An error or a skipped run is no pass.
    pub fn all_passed(&self) -> bool {
        self.runs().all(|run| run.verdict == Verdict::Passed)
    }

    /// Whether every run passed or failed.
    pub fn is_complete(&self) -> bool {
        self.runs().all(|run| run.verdict.is_scored())
    }

    /// The share of scored runs that passed, with each case weighing the same. `None`, here and
    /// below, if no run was scored.
    pub fn pass_rate(&self) -> Option<f64> {
        self.pass_k(1)
    }

    /// The 95% interval of the pass rate on these very cases. More repeats narrow it.
    pub fn interval(&self) -> Option<Interval> {
        statistics::interval(&self.counts())
    }

    /// The 95% interval of the pass rate on further cases like these. It takes more cases to narrow
    /// it, and is `None` with fewer than two.
    pub fn interval_for_similar_cases(&self) -> Option<Interval> {
        statistics::clustered_interval(&self.counts())
    }

    /// pass^k: the chance that `k` runs of a case all pass, averaged over the cases that have at
    /// least `k` scored runs.
    pub fn pass_k(&self, k: usize) -> Option<f64> {
        statistics::pass_k(&self.counts(), k)
    }

    /// What the swarm cost in these runs, without the judge and the simulated user.
    pub fn swarm_cost(&self) -> Cost {
        self.runs().fold(Cost::default(), |total, run| total + run.cost)
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        self.cases.iter().filter_map(CaseResult::count).collect()
    }
}
