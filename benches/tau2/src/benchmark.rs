//! The benchmark's four files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use swarm_core::{Model, Swarm};

use crate::hash::Hasher;
use crate::records::Records;
use crate::retail::{Handbook, Retail};
use crate::shop::Shop;

/// The largest file that is read, after unpacking. The real database has 3 MB.
const MAX_BYTES: u64 = 64 << 20;

pub struct Benchmark {
    pub records: Arc<Records>,
    pub tasks: Vec<Task>,
    pub handbook: Handbook,
    pub hasher: Arc<Hasher>,
}

#[derive(Deserialize)]
pub struct Task {
    pub id: String,
    pub user_scenario: Scenario,
    pub evaluation_criteria: Criteria,
    /// Of the database after the gold actions.
    #[serde(skip)]
    pub gold_hash: String,
}

#[derive(Deserialize)]
pub struct Scenario {
    pub persona: Option<String>,
    pub instructions: Instructions,
}

#[derive(Deserialize)]
pub struct Instructions {
    pub reason_for_call: String,
    pub known_info: Option<String>,
    pub unknown_info: Option<String>,
    pub task_instructions: Option<String>,
}

#[derive(Deserialize)]
pub struct Criteria {
    pub actions: Vec<GoldAction>,
    pub nl_assertions: Option<Vec<String>>,
    pub reward_basis: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct GoldAction {
    pub name: String,
    pub arguments: Value,
}

impl Benchmark {
    pub fn open(folder: &Path) -> Result<Self> {
        let records: Records = read_json(folder, "db.json")?;
        let mut tasks: Vec<Task> = read_json(folder, "tasks.json")?;
        ensure!(!tasks.is_empty(), "tasks.json has no task");
        let hashes: BTreeMap<String, String> = read_json(folder, "gold-hashes.json")?;
        for task in &mut tasks {
            let hash = hashes.get(&task.id);
            task.gold_hash =
                hash.with_context(|| format!("gold-hashes.json lacks task {:?}", task.id))?.clone();
        }
        Ok(Self {
            hasher: Arc::new(Hasher::new(&records)),
            records: Arc::new(records),
            tasks,
            handbook: Handbook(read(folder, "policy.md")?.into()),
        })
    }

    /// The swarm, with a fresh copy of the database.
    pub fn swarm(&self, model: Model) -> Swarm<Retail> {
        Retail::new(model, Shop::new(&self.records), self.handbook.clone())
    }

    /// Keeps only the tasks with these ids.
    pub fn select(&mut self, ids: &[&str]) -> Result<()> {
        for id in ids {
            ensure!(self.tasks.iter().any(|task| task.id == *id), "there is no task {id:?}");
        }
        self.tasks.retain(|task| ids.contains(&&*task.id));
        Ok(())
    }
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let value = serde_json::from_str(&read(folder, name)?);
    value.with_context(|| format!("{name} is not in the benchmark's form"))
}

/// Reads the file, or else the same with `.gz` after its name.
fn read(folder: &Path, name: &str) -> Result<String> {
    let (plain, packed) = (folder.join(name), folder.join(format!("{name}.gz")));
    let is_packed = !plain.exists() && packed.exists();
    let path = if is_packed { packed } else { plain };
    let text = fs::File::open(&path).and_then(|file| {
        let file: Box<dyn Read> =
            if is_packed { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
        io::read_to_string(file.take(MAX_BYTES + 1))
    });
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(text.len() as u64 <= MAX_BYTES, "{} has over {MAX_BYTES} bytes", path.display());
    Ok(text.trim_start_matches('\u{feff}').into())
}
