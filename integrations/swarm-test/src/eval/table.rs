//! Results as text for a terminal.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};
use std::path::Path;

use swarm_core::Cost;
use unicode_width::UnicodeWidthStr;

use super::{CaseResult, Results, Source, Verdict};
use crate::terminal::{many_lines, one_line};

/// Beyond this, only the last pass^k is shown.
const MAX_K: usize = 8;

impl fmt::Display for Results {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|case| write_failures(f, case))?;
        self.write_table(f)?;
        self.write_rates(f)?;
        self.write_unscored(f)?;
        writeln!(
            f,
            "Cost: {}, of which the swarm {}",
            cost(self.total_cost),
            cost(self.swarm_cost())
        )?;
        write!(f, "Saved in {}", one_line(&self.folder.to_string_lossy()))
    }
}

impl Results {
    fn write_table(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let head = [&one_line(&self.name), "passed", "95% interval", "unscored", "cost"];
        let mut rows = vec![head.map(String::from)];
        rows.extend(self.cases.iter().map(|case| {
            let spent = case.runs.iter().fold(Cost::default(), |total, run| total + run.cost);
            [
                one_line(&case.name),
                format!("{}/{}", case.passed(), case.scored()),
                case.interval().map_or("-".into(), |interval| interval.to_string()),
                (case.runs.len() - case.scored()).to_string(),
                cost(spent),
            ]
        }));
        let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: [usize; 5] = std::array::from_fn(width);
        for [name, figures @ ..] in &rows {
            write!(f, "{name}{}", " ".repeat(widths[0] - name.width()))?;
            figures
                .iter()
                .zip(&widths[1..])
                .try_for_each(|(it, width)| write!(f, "  {it:>width$}"))?;
            writeln!(f)?;
        }
        writeln!(f)
    }

    fn write_rates(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Some(rate), Some(interval)) = (self.pass_rate(), self.interval()) else {
            return writeln!(f, "No run was scored.");
        };
        let counts = self.counts();
        let passed: usize = counts.iter().map(|count| count.passed).sum();
        let runs = plural(counts.iter().map(|count| count.runs).sum(), "run");
        writeln!(f, "Pass rate: {} ({passed} of {runs})", percent(rate))?;
        write!(f, "95% interval: {interval} on these cases")?;
        if let Some(interval) = self.interval_for_similar_cases() {
            write!(f, ", {interval} on others like them")?;
        }
        writeln!(f)?;
        let most = counts.iter().map(|count| count.runs).max().unwrap_or(0);
        let figures = (2..=most).filter(|k| *k <= MAX_K || *k == most).filter_map(|k| {
            let figure = format!("pass^{k}: {}", percent(self.pass_k(k)?));
            Some(match counts.iter().filter(|count| count.runs >= k).count() {
                all if all == self.cases.len() => figure,
                some => format!("{figure} (on {})", plural(some, "case")),
            })
        });
        if most > 1 { writeln!(f, "{}", Vec::from_iter(figures).join(", ")) } else { Ok(()) }
    }

    fn write_unscored(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut causes = BTreeMap::<_, usize>::new();
        for run in self.runs() {
            match run.verdict {
                Verdict::Error { source, .. } => *causes.entry(cause(source)).or_default() += 1,
                Verdict::Skipped => *causes.entry("the cap on cost was reached").or_default() += 1,
                Verdict::Passed | Verdict::Failed { .. } => {}
            }
        }
        for (cause, runs) in causes {
            writeln!(f, "NOT SCORED: {}, because {cause}", plural(runs, "run"))?;
        }
        if let runs @ 1.. = self.runs().filter(|run| run.replaced).count() {
            let why = "the program, the swarm, a model or the case has changed";
            writeln!(f, "Not resumed: {}, because {why}", plural(runs, "run"))?;
        }
        match self.runs().filter(|run| run.resumed).count() {
            0 => Ok(()),
            runs => writeln!(f, "Resumed: {} from before the interruption", plural(runs, "run")),
        }
    }
}

fn write_failures(f: &mut Formatter<'_>, case: &CaseResult) -> fmt::Result {
    for run in &case.runs {
        let (title, text) = match &run.verdict {
            Verdict::Failed { reasons } => {
                let lines = reasons.iter().flat_map(|reason| reason.lines()).map(one_line);
                ("FAILED", Vec::from_iter(lines).join("\n"))
            }
            Verdict::Error { source, message } => {
                ("ERROR", format!("{}: {}", cause(*source), many_lines(message.trim_end())))
            }
            Verdict::Passed | Verdict::Skipped => continue,
        };
        writeln!(f, "{title} {}, run {}", one_line(&case.name), run.repeat)?;
        let report = run.report.as_deref().map(link);
        text.lines().chain(report.as_deref()).try_for_each(|line| writeln!(f, "  {line}"))?;
        writeln!(f)?;
    }
    Ok(())
}

fn cause(source: Source) -> &'static str {
    match source {
        Source::Server => "the model's server failed",
        Source::Judge => "the judge failed",
        Source::User => "the simulated user failed",
        Source::Setup => "the setup failed",
    }
}

/// An address that a terminal can open.
fn link(path: &Path) -> String {
    url::Url::from_file_path(path).map_or_else(|()| one_line(&path.to_string_lossy()), String::from)
}

fn cost(cost: Cost) -> String {
    match cost.amount {
        Some(amount) => format!("{}{amount:.4}", if cost.estimated { "~" } else { "" }),
        None => format!("{} tokens", cost.usage.total_tokens()),
    }
}

/// Never rounded to 0% or 100% unless it is that.
pub(super) fn percent(rate: f64) -> String {
    let shown = if rate > 0.0 && rate < 1.0 { rate.clamp(0.001, 0.999) } else { rate };
    format!("{}%", (shown * 1000.0).round() / 10.0)
}

pub(super) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
