//! Shows how far a slow load has come.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error, drawn only when that is a terminal.
pub(crate) fn progress(title: String, total: Option<u64>, count: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {count}, {{eta}} left"));
    total
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.expect("the template is valid"))
        .with_message(title)
        .with_finish(ProgressFinish::AndClear)
}
