//! The findings of trying a new version of a swarm against stored conversations.

use std::fmt;

use crate::engine::{Error, Lapse};

/// What a new version would do to the conversations in a store. It displays as a list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UpgradeReport {
    /// How many conversations were tried.
    pub checked: usize,
    /// The id of each one that it could not carry on, with the cause.
    pub failures: Vec<(String, Error)>,
    /// Each waiting or approved call that would not run as it was shown, with its conversation's id.
    pub lapses: Vec<(String, Lapse)>,
}

impl UpgradeReport {
    /// Adds what [`Swarm::check_upgrade`](crate::Swarm::check_upgrade) gave for one conversation.
    pub fn add(&mut self, id: &str, result: Result<Vec<Lapse>, Error>) {
        self.checked += 1;
        match result {
            Ok(lapses) => self.lapses.extend(lapses.into_iter().map(|it| (id.to_owned(), it))),
            Err(error) => self.failures.push((id.to_owned(), error)),
        }
    }

    /// Whether there is neither a failure nor a lapse.
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty() && self.lapses.is_empty()
    }

    /// Whether every conversation opens and every waiting call can still run, if only after a new
    /// decision.
    pub fn loses_nothing(&self) -> bool {
        self.failures.is_empty() && self.lapses.iter().all(|(_, lapse)| lapse.listed_again)
    }
}

impl fmt::Display for UpgradeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { checked, failures, lapses } = self;
        let (failed, lapsed) = (failures.len(), lapses.len());
        write!(f, "checked: {checked}, cannot be opened: {failed}, calls that lapse: {lapsed}")?;
        let failures = failures.iter().map(|(id, error)| (id, error.to_string()));
        for (id, finding) in failures.chain(lapses.iter().map(|(id, it)| (id, it.to_string()))) {
            // A cause can quote saved text, which must not steer a terminal.
            write!(f, "\n{id:?}: {}", finding.replace(char::is_control, " "))?;
        }
        Ok(())
    }
}
