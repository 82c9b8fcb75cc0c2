//! Runs every case several times.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use swarm_core::{Conversation, Declaration, Model, Money};

use super::budget::{Budget, Monitor};
use super::check::catching;
use super::fingerprint::{PROGRAM, digest};
use super::folder::{Entry, Folder, default_root};
use super::play::{Helpers, Play};
use super::text::name_key;
use super::{Case, CaseResult, Error, Results, RunResult, SetupError, Source, Verdict};
use crate::Subject;
use crate::recording::RUN;

type Started<S> = Result<Conversation<S>, SetupError>;
/// The last parameter only tells the compiler that `'a` outlives `'c`.
type Setup<'a, S> =
    Box<dyn for<'c> Fn(&'c Case<S>, Monitor, &'c &'a ()) -> LocalBoxFuture<'c, Started<S>> + 'a>;

/// Some cases, and how to run them.
#[must_use = "call `run`"]
pub struct Evaluation<'a, S: Declaration> {
    name: String,
    setup: Setup<'a, S>,
    cases: Vec<Case<S>>,
    helpers: Helpers,
    repeats: usize,
    concurrency: usize,
    max_cost: Option<Money>,
    root: Option<PathBuf>,
    resumes: bool,
}

/// What the runs of one call of [`Evaluation::run`] share.
struct Shared {
    budget: Arc<Budget>,
    folder: Folder,
    has_valid_names: Cell<bool>,
}

impl<'a, S: Declaration> Evaluation<'a, S> {
    /// An evaluation of the swarm that `setup` makes. It is called for each run, so each can have
    /// dependencies of its own: `async |_| Ok(Desk::new(model.clone(), Db::fresh().await?))`.
    ///
    /// Dependencies after the semicolon of the swarm's header follow the swarm in a tuple.
    pub fn new<T: Subject<S>>(
        name: impl Into<String>,
        setup: impl AsyncFn(&Case<S>) -> Result<T, SetupError> + 'a,
    ) -> Self {
        let setup = Rc::new(setup);
        Self {
            name: name.into(),
            setup: Box::new(move |case, monitor, _| {
                let setup = Rc::clone(&setup);
                Box::pin(async move {
                    let subject = setup(case).await?;
                    Ok(subject.converse(case.context.clone(), |swarm| swarm.hook(monitor)))
                })
            }),
            cases: Vec::new(),
            helpers: Helpers::default(),
            repeats: 1,
            concurrency: 4,
            max_cost: None,
            root: None,
            resumes: false,
        }
    }

    /// Adds a case.
    pub fn case(self, case: Case<S>) -> Self {
        self.cases([case])
    }

    /// Adds several cases.
    pub fn cases(mut self, cases: impl IntoIterator<Item = Case<S>>) -> Self {
        self.cases.extend(cases);
        self
    }

    /// Sets the model that judges by the cases' [rubrics](Case::judge).
    pub fn judge_model(mut self, model: Model) -> Self {
        self.helpers.judge = Some(model);
        self
    }

    /// Sets the model that plays the user in cases with a [goal](Case::goal).
    pub fn user_model(mut self, model: Model) -> Self {
        self.helpers.user = Some(model);
        self
    }

    /// Sets how often each case is run (at least once). The default is 1.
    pub fn repeats(self, runs: usize) -> Self {
        Self { repeats: runs.max(1), ..self }
    }

    /// Sets how many runs are under way at once (at least one). The default is 4.
    pub fn concurrency(self, runs: usize) -> Self {
        Self { concurrency: runs.max(1), ..self }
    }

    /// Makes no further request once the swarm, the judge and the simulated user have together
    /// cost this much. Every model then needs a [price](Model::price).
    pub fn max_cost(self, cap: Money) -> Self {
        Self { max_cost: Some(cap), ..self }
    }

    /// Sets where results and reports go. The default is `evaluations` in Cargo's target folder.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { root: Some(folder.into()), ..self }
    }

    /// Carries on the latest evaluation of this name, if it left any run without a score.
    ///
    /// A run is kept unless the program has been built again, or its case, a model or the swarm's
    /// instructions, tools or settings have changed.
    pub fn resume(self, resume: bool) -> Self {
        Self { resumes: resume, ..self }
    }

    /// Runs the cases. Each run is saved when it ends, so dropping this future or ending the
    /// process loses only those under way.
    pub async fn run(&self) -> Result<Results, Error> {
        self.validate()?;
        let root = self.root.clone().unwrap_or_else(default_root);
        let folder = Folder::open(&root, &self.name, self.resumes)?;
        let mut total_cost = folder.cost();
        let budget = Budget::new(self.max_cost, folder.spending()?);
        let shared = Shared { budget, folder, has_valid_names: Cell::new(false) };

        // Every case gets its first run before any gets a second, in case the cap is reached.
        let jobs =
            (1..=self.repeats).flat_map(|run| (0..self.cases.len()).map(move |it| (it, run)));
        let job = async |(index, repeat)| (index, self.run_once(&shared, index, repeat).await);
        let mut finished = stream::iter(jobs).map(job).buffer_unordered(self.concurrency);

        let mut cases = Vec::from_iter(
            self.cases.iter().map(|case| CaseResult::new(&case.name, digest(&format!("{case:?}")))),
        );
        let bar = progress_bar(self.repeats.saturating_mul(cases.len()));
        let (mut failed, mut unscored) = (0, 0);
        while let Some((index, run)) = finished.next().await {
            let run = run?;
            if !run.resumed {
                total_cost = total_cost + run.cost + run.helper_cost;
            }
            failed += usize::from(matches!(run.verdict, Verdict::Failed { .. }));
            unscored += usize::from(!run.verdict.is_scored());
            let spent = total_cost.amount.map(|amount| format!(", cost {amount:.2}"));
            bar.set_message(format!(
                ", {failed} failed, {unscored} unscored{}",
                spent.unwrap_or_default()
            ));
            bar.inc(1);
            cases[index].runs.push(run);
        }
        if let Some(model) = shared.budget.unpriced.get() {
            return Err(Error::Unpriced(model.clone()));
        }
        // Runs that an interruption cut off were paid for too.
        total_cost.amount = total_cost.amount.map(|amount| amount.max(shared.budget.spent()));
        cases.iter_mut().for_each(|case| case.runs.sort_by_key(|run| run.repeat));
        let results = Results::new(&self.name, cases, total_cost, shared.folder.path());
        shared.folder.finish(&results)?;
        Ok(results)
    }

    fn validate(&self) -> Result<(), Error> {
        let mut names = HashSet::new();
        self.each_case(|case| {
            let fault = if !names.insert(name_key(&case.name)) {
                "has the name of an earlier one"
            } else if case.goal.is_some() && self.helpers.user.is_none() {
                "has a goal, so the evaluation needs a `user_model`"
            } else if !case.rubrics.is_empty() && self.helpers.judge.is_none() {
                "has a rubric, so the evaluation needs a `judge_model`"
            } else {
                return case.validate();
            };
            Err(fault.into())
        })?;
        if names.is_empty() { Err(Error::NoCases) } else { Ok(()) }
    }

    fn each_case(&self, mut test: impl FnMut(&Case<S>) -> Result<(), String>) -> Result<(), Error> {
        self.cases.iter().try_for_each(|case| {
            test(case).map_err(|reason| Error::Case { name: case.name.clone(), reason })
        })
    }

    async fn run_once(
        &self,
        Shared { budget, folder, has_valid_names }: &Shared,
        index: usize,
        repeat: usize,
    ) -> Result<RunResult, Error> {
        let (case, monitor) = (&self.cases[index], Monitor::new(budget));
        let skipped = || Ok(RunResult::new(repeat, Verdict::Skipped));
        if budget.is_spent() && folder.scored(&case.name, repeat).next().is_none() {
            return skipped();
        }
        let started = catching((self.setup)(case, monitor.clone(), &&())).await;
        let chat = match started.and_then(|it| it.map_err(|error| error.to_string())) {
            Ok(started) => started,
            Err(cause) => return Ok(RunResult::new(repeat, Verdict::error(Source::Setup, cause))),
        };
        // Only a swarm knows its names, and every case is checked before any model is asked.
        if !has_valid_names.get() {
            self.each_case(|case| case.validate_names(chat.graph()))?;
            has_valid_names.set(true);
        }

        let helpers = [&self.helpers.judge, &self.helpers.user].map(Option::as_ref);
        if self.max_cost.is_some()
            && let Some(model) =
                chat.models().chain(helpers.into_iter().flatten()).find_map(Model::unpriced)
        {
            return Err(Error::Unpriced(model.name().into()));
        }

        let (swarm, helpers) = (chat.describe().await, helpers.map(|it| it.map(Model::describe)));
        let fingerprint = digest(&format!("{:?}", (&*PROGRAM, &self.name, case, swarm, helpers)));
        let saved = folder.scored(&case.name, repeat).find(|it| it.fingerprint == fingerprint);
        if let Some(Entry { run, .. }) = saved {
            return Ok(RunResult { resumed: true, ..run.clone() });
        }
        if budget.is_spent() {
            return skipped();
        }

        let play = Play::new(case, &self.helpers, budget, monitor, chat).run(repeat);
        let (mut run, chat) =
            RUN.scope(format!("{} #{repeat}", name_key(&case.name)), Box::pin(play)).await;
        run.replaced = folder.scored(&case.name, repeat).next().is_some();
        if matches!(run.verdict, Verdict::Failed { .. } | Verdict::Error { .. }) {
            match swarm_report::html(chat.graph(), chat.state()) {
                Ok(html) => run.report = Some(folder.write_report(&case.name, repeat, &html)?),
                Err(error) => run.verdict.add_note(format!("it has no report: {error}")),
            }
        }
        folder.append(&Entry { case: case.name.clone(), fingerprint, run: run.clone() })?;
        Ok(run)
    }
}

/// A bar on standard error, drawn only when that is a terminal.
fn progress_bar(runs: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} runs{msg}, {eta} left");
    let bar = ProgressBar::new(runs as u64)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    bar
}

crate::impl_debug!(Evaluation<'a, S: Declaration>, |it| {
    name: it.name,
    cases: it.cases.len(),
    repeats: it.repeats,
});
