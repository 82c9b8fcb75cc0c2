//! Tells a real change since a baseline from noise.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::statistics::{ALPHA, Count, Shuffle, mean};
use super::table::{percent, plural};
use super::text::name_key;
use super::{Error, Results};
use crate::terminal::one_line;

/// Results beside their baseline, over the cases that have a scored run in both. It displays as
/// a few lines of text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The baseline's pass rate on those cases.
    pub before: f64,
    /// The new pass rate on them.
    pub after: f64,
    /// How often chance alone would move the pass rate this far.
    pub p_value: f64,
    /// The verdict on the pass rate. It is a change if `p_value` is at most 0.05.
    pub change: Change,
    /// Each case that was compared.
    pub cases: Vec<CaseChange>,
    /// The names of the cases that have no scored run on one side.
    pub left_out: Vec<String>,
    /// The names of the compared cases whose messages, context, data or checks are not the
    /// baseline's, so that a difference in them may not be the swarm's.
    pub edited: Vec<String>,
    /// Whether the runs that differ are too few to show a change, even if all went the same way.
    pub has_too_few_runs: bool,
}

/// One case beside its baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CaseChange {
    /// The case's name.
    pub name: String,
    /// Its pass rate in the baseline.
    pub before: f64,
    /// Its new pass rate.
    pub after: f64,
    /// The verdict on this case alone, allowing for how many cases were tested.
    pub change: Change,
}

/// Whether a difference is more than chance would give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The pass rate has risen.
    Better,
    /// The pass rate has fallen.
    Worse,
    /// Chance could explain the difference. That does not show that nothing has changed.
    WithinNoise,
}

impl Change {
    fn new(is_gain: bool, p_value: f64) -> Self {
        match (p_value <= ALPHA, is_gain) {
            (true, true) => Self::Better,
            (true, false) => Self::Worse,
            (false, _) => Self::WithinNoise,
        }
    }
}

impl Results {
    /// Compares these results with earlier ones, case by case, matching the cases by name.
    pub fn compare(&self, baseline: &Results) -> Result<Comparison, Error> {
        let old = baseline.cases.iter().map(|case| (name_key(&case.name), case));
        let old: HashMap<_, _> = old.collect();
        let (mut pairs, mut edited) = (Vec::<(&String, Count, Count)>::new(), Vec::new());
        for case in &self.cases {
            let Some(old) = old.get(&name_key(&case.name)) else { continue };
            let Some((before, after)) = old.count().zip(case.count()) else { continue };
            pairs.push((&case.name, before, after));
            if old.definition.is_some() && old.definition != case.definition {
                edited.push(case.name.clone());
            }
        }
        let before = mean(pairs.iter().map(|(_, old, _)| old.rate()));
        let after = mean(pairs.iter().map(|(_, _, new)| new.rate()));
        let (before, after) = before.zip(after).ok_or(Error::NothingToCompare)?;

        let shuffles =
            Vec::from_iter(pairs.iter().map(|(_, old, new)| Shuffle::of_case(*old, *new)));
        let is_gain = after > before;
        let is_level = (after - before).abs() < 1e-12;
        let overall = Shuffle::of_all(&shuffles);
        let p_value = if is_level { 1.0 } else { overall.p_value(is_gain) };
        let has_too_few_runs = !is_level && !overall.can_show_change();

        // Bonferroni's correction, over the cases that could raise a false alarm at all.
        let tests = shuffles.iter().filter(|it| it.can_show_change()).count().max(1) as f64;
        let cases = pairs.iter().zip(&shuffles).map(|((name, old, new), shuffle)| {
            let (before, after) = (old.rate(), new.rate());
            let change = Change::new(after > before, shuffle.p_value(after > before) * tests);
            CaseChange { name: name.to_string(), before, after, change }
        });

        let mut listed: HashSet<_> = pairs.iter().map(|(name, ..)| name_key(name)).collect();
        let names = self.cases.iter().chain(&baseline.cases).map(|case| &case.name);
        let left_out = names.filter(|name| listed.insert(name_key(name))).cloned().collect();
        let change = Change::new(is_gain, p_value);
        Ok(Comparison {
            before,
            after,
            p_value,
            change,
            cases: cases.collect(),
            left_out,
            edited,
            has_too_few_runs,
        })
    }
}

impl Comparison {
    /// Whether the pass rate, or any single case, has become worse by more than noise. If nothing
    /// has changed, this is true at most one time in twenty.
    pub fn is_worse(&self) -> bool {
        self.change == Change::Worse || self.cases.iter().any(|case| case.change == Change::Worse)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Better => "better",
            Self::Worse => "WORSE",
            Self::WithinNoise => "within noise",
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { before, after, p_value, change, cases, left_out, edited, has_too_few_runs } =
            self;
        let (from, to, count) = (percent(*before), percent(*after), plural(cases.len(), "case"));
        let p = if *p_value < 0.001 { "p < 0.001".into() } else { format!("p = {p_value:.3}") };
        write!(f, "Against the baseline, on {count}: {from} -> {to}, {change} ({p})")?;
        for CaseChange { name, before, after, change } in cases {
            if before != after {
                let (name, from, to) = (one_line(name), percent(*before), percent(*after));
                write!(f, "\n  {name}: {from} -> {to}, {change}")?;
            }
        }
        let lists = [
            ("Left out, with no scored run on one side", left_out),
            ("Edited since the baseline", edited),
        ];
        for (title, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            write!(
                f,
                "\n{title}, {}: {}",
                plural(names.len(), "case"),
                one_line(&names.join(", "))
            )?;
        }
        if *has_too_few_runs {
            write!(
                f,
                "\nSo few runs cannot tell this from noise. Add repeats or cases to both sides."
            )?;
        }
        Ok(())
    }
}
