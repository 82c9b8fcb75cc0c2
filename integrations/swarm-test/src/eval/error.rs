//! Why an evaluation gave no results.

use std::path::{Path, PathBuf};

use crate::terminal::{many_lines, one_line};

/// Why an evaluation could not be read, run, saved or compared.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a folder cannot be read or written.
    #[error("cannot use {}: {source}", many_lines(&path.to_string_lossy()))]
    Io {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A file does not hold what it should.
    #[error("cannot read {}: {}", many_lines(&path.to_string_lossy()), one_line(reason))]
    File {
        /// Which one.
        path: PathBuf,
        /// What is wrong, and where.
        reason: String,
    },
    /// A case does not fit the swarm or the evaluation. No model was asked.
    #[error("the case `{}` {}", one_line(name), one_line(reason))]
    Case {
        /// Which one.
        name: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The evaluation was given no cases.
    #[error("the evaluation has no cases")]
    NoCases,
    /// There is a cap on cost, and the model of this name has no price.
    #[error(
        "the model `{0}` has no price, which a cap on cost needs; \
         set one with `Model::price`, using `Price::FREE` if it costs nothing"
    )]
    Unpriced(String),
    /// No case has a scored run in both the results and their baseline.
    #[error("no case has a scored run in both the results and the baseline")]
    NothingToCompare,
}

impl Error {
    pub(super) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub(super) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }
}

// `main` and `unwrap` print this form.
crate::impl_debug!(Error as Display);
