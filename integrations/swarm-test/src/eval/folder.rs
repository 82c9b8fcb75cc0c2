//! An evaluation on disk: a journal of its runs, their reports and its results.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use swarm_core::{Cost, Money};

use super::{Error, Results, RunResult};

const JOURNAL: &str = "runs.jsonl";
const SPENT: &str = "spent.txt";
const RESULTS: &str = "results.json";

/// One line of the journal.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub case: String,
    /// Of the program, the case, the swarm and the models.
    pub fingerprint: String,
    pub run: RunResult,
}

/// `ROOT/NAME/NUMBER`. Each evaluation takes a new number, so none replaces another's files.
pub(super) struct Folder {
    path: PathBuf,
    journal: File,
    /// The runs from before an interruption, by case.
    earlier: HashMap<String, Vec<Entry>>,
}

/// The money spent so far. It is saved as it grows, since the journal has only runs that ended.
pub(super) struct Spending {
    pub total: Money,
    file: File,
}

impl Spending {
    pub fn add(&mut self, amount: Money) {
        if amount > Money::ZERO {
            self.total = self.total + amount;
            // A disk that fails is reported when the run is written to the journal.
            _ = self.file.write_all(format!("\n{}", self.total).as_bytes());
        }
    }
}

/// Inside the target folder that holds this program, which Cargo marks as a cache.
pub(super) fn default_root() -> PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    let target = program.ancestors().find(|folder| folder.join("CACHEDIR.TAG").is_file());
    target.unwrap_or(Path::new("target")).join("evaluations")
}

impl Folder {
    pub fn open(root: &Path, name: &str, resume: bool) -> Result<Self, Error> {
        let parent = std::path::absolute(root.join(file_name(name))).map_err(Error::io(root))?;
        let path = choose(&parent, resume).map_err(Error::io(&parent))?;
        let journal_path = path.join(JOURNAL);
        let failed = Error::io(&journal_path);
        let options = File::options().read(true).append(true).create(true).clone();
        let mut journal = options.open(&journal_path).map_err(&failed)?;
        if let Err(fs::TryLockError::WouldBlock) = journal.try_lock() {
            return Err(Error::file(&journal_path, "this evaluation is still running elsewhere"));
        }
        let mut bytes = Vec::new();
        journal.read_to_end(&mut bytes).map_err(&failed)?;
        // A process that dies may leave half a line.
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let mut earlier = HashMap::<_, Vec<_>>::new();
        for entry in serde_json::Deserializer::from_slice(&bytes[..whole]).into_iter::<Entry>() {
            let entry = entry.map_err(|error| Error::file(&journal_path, error))?;
            earlier.entry(entry.case.clone()).or_default().push(entry);
        }
        if whole < bytes.len() {
            journal.set_len(whole as u64).map_err(&failed)?;
        }
        Ok(Self { path, journal, earlier })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn earlier_costs(&self) -> impl Iterator<Item = Cost> {
        self.earlier.values().flatten().flat_map(|entry| [entry.run.cost, entry.run.helper_cost])
    }

    /// What was spent before an interruption.
    pub fn cost(&self) -> Cost {
        self.earlier_costs().fold(Cost::default(), |total, cost| total + cost)
    }

    pub fn spending(&self) -> Result<Spending, Error> {
        let path = self.path.join(SPENT);
        let file = File::options().read(true).append(true).create(true).open(&path);
        let file = file.map_err(Error::io(&path))?;
        let text = std::io::read_to_string(&file).map_err(Error::io(&path))?;
        let in_journal: Money = self.earlier_costs().filter_map(|cost| cost.amount).sum();
        let totals = text.lines().filter_map(|line| line.parse::<Money>().ok());
        Ok(Spending { total: totals.fold(in_journal, Money::max), file })
    }

    /// The earlier attempts at this run that passed or failed.
    pub fn scored(&self, case: &str, repeat: usize) -> impl Iterator<Item = &Entry> {
        let entries = self.earlier.get(case).into_iter().flatten();
        entries.filter(move |entry| entry.run.repeat == repeat && entry.run.verdict.is_scored())
    }

    pub fn append(&self, entry: &Entry) -> Result<(), Error> {
        let line = serde_json::to_string(entry).map_err(std::io::Error::from);
        line.and_then(|line| (&self.journal).write_all((line + "\n").as_bytes()))
            .map_err(Error::io(&self.path.join(JOURNAL)))
    }

    pub fn write_report(&self, case: &str, repeat: usize, html: &str) -> Result<PathBuf, Error> {
        let stem = format!("{}-{repeat}", file_name(case));
        let mut path = self.path.join(format!("{stem}.html"));
        // Two cases can share a file name, and a run can be tried again.
        let mut attempt = 1;
        while path.exists() {
            attempt += 1;
            path = self.path.join(format!("{stem}.{attempt}.html"));
        }
        fs::write(&path, html).map_err(Error::io(&path))?;
        Ok(path)
    }

    pub fn finish(&self, results: &Results) -> Result<(), Error> {
        results.save(self.path.join(RESULTS))
    }
}

/// The latest folder if it is to be resumed, or else a new one.
fn choose(parent: &Path, resume: bool) -> std::io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let numbers =
        fs::read_dir(parent)?.filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let mut number = u64::from(numbers.max().unwrap_or(0_u32));
    let latest = parent.join(number.to_string());
    let is_complete = || Results::open(latest.join(RESULTS)).is_ok_and(|it| it.is_complete());
    if resume && latest.is_dir() && !is_complete() {
        return Ok(latest);
    }
    loop {
        number += 1;
        let path = parent.join(number.to_string());
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(|()| path),
        }
    }
}

/// A name that is safe and short enough on every system.
fn file_name(name: &str) -> String {
    let safe = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    name.chars().take(50).map(safe).collect()
}
