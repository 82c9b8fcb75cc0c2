//! The cases under `fail/`, and the errors in their snapshots.
//!
//! A case opens with `//! The mistake`. `//! Fix: …` follows where the compiler words the error,
//! and `//! Errors: n` where the case has more than one mistake.

use std::fs;
use std::path::{Path, PathBuf};

/// Each folder, and its heading in the catalogue.
pub const GROUPS: [(&str, &str); 7] = [
    ("names", "Names"),
    ("syntax", "Syntax"),
    ("graph", "Graph"),
    ("flows", "Flows"),
    ("swarms", "Swarms of swarms"),
    ("types", "Types"),
    ("safety", "Safety"),
];

pub struct Case {
    pub path: PathBuf,
    pub mistake: String,
    pub compilers_fix: Option<String>,
    pub mistakes: usize,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub message: String,
    pub help: Option<String>,
}

pub fn in_group(group: &str) -> Vec<Case> {
    let entries = fs::read_dir(Path::new("fail").join(group)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    paths.into_iter().map(Case::read).collect()
}

pub fn all() -> impl Iterator<Item = Case> {
    GROUPS.iter().flat_map(|(group, _)| in_group(group))
}

impl Case {
    fn read(path: PathBuf) -> Self {
        let source = fs::read_to_string(&path).unwrap();
        let field = |key: &str| source.lines().find_map(|line| line.strip_prefix(key));
        Self {
            mistake: field("//! ").expect("a case names its mistake").to_owned(),
            compilers_fix: field("//! Fix: ").map(str::to_owned),
            mistakes: field("//! Errors: ").map_or(1, |count| count.parse().unwrap()),
            path,
        }
    }

    pub fn snapshot(&self) -> String {
        fs::read_to_string(self.path.with_extension("stderr")).unwrap()
    }
}

/// The errors in the compiler's output, sorted.
pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let errors = output.split("\n\n").filter(|paragraph| paragraph.starts_with("error"));
    let mut diagnostics: Vec<_> = errors.map(diagnostic).collect();
    diagnostics.sort();
    diagnostics
}

fn diagnostic(error: &str) -> Diagnostic {
    let mut lines = error.lines();
    let message = lines.next().and_then(|line| line.split_once(": ")).unwrap().1;
    let message = message.trim_start_matches("evaluation panicked: ").to_owned();
    // An unmet trait bound has our fix in its label.
    let mut own = lines.clone().map(str::trim).take_while(|line| !line.starts_with("-->"));
    let help = own.find_map(|line| line.strip_prefix("help: "));
    let label = || match lines.find(|line| line.contains('^'))?.rsplit_once("^ ") {
        Some((_, beside)) => Some(beside),
        None => Some(lines.nth(1)?.trim_start_matches([' ', '|'])),
    };
    Diagnostic { message, help: help.or_else(label).map(str::to_owned) }
}
