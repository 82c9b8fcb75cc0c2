//! Intervals, pass^k and the test for a change. All take each case's runs as independent trials.

use std::fmt;

use statrs::distribution::{Beta, ContinuousCDF};
use statrs::function::factorial::ln_binomial;

/// The chance that an interval misses, or that noise is taken for a change.
pub(super) const ALPHA: f64 = 0.05;

/// The scored runs of one case, of which there is at least one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub passed: usize,
    pub runs: usize,
}

impl Count {
    pub fn rate(self) -> f64 {
        self.passed as f64 / self.runs as f64
    }
}

/// A range of pass rates, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounding outwards keeps the true interval inside.
        let (low, high) = ((self.low * 100.0 + 1e-9).floor(), (self.high * 100.0 - 1e-9).ceil());
        write!(f, "{low}-{high}%")
    }
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), it| (sum + it, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// C(passed, k) / C(runs, k), averaged over the cases that have enough runs.
pub(super) fn pass_k(counts: &[Count], k: usize) -> Option<f64> {
    mean(counts.iter().filter(|count| count.runs >= k).map(|Count { passed, runs }| {
        (0..k).map(|drawn| passed.saturating_sub(drawn) as f64 / (runs - drawn) as f64).product()
    }))
}

/// How many runs of equal weight would be as precise. With equal repeats it is all of them.
fn effective_runs(counts: &[Count]) -> f64 {
    (counts.len() as f64).powi(2) / counts.iter().map(|it| 1.0 / it.runs as f64).sum::<f64>()
}

fn clopper_pearson(rate: f64, runs: f64) -> Interval {
    let (passed, failed) = (rate * runs, (1.0 - rate) * runs);
    // The distribution does not exist where there is no pass, or no failure.
    let lower_end = |hits, misses: f64| {
        Beta::new(hits, misses + 1.0).map_or(0.0, |beta| beta.inverse_cdf(ALPHA / 2.0))
    };
    Interval { low: lower_end(passed, failed), high: 1.0 - lower_end(failed, passed) }
}

/// For these cases. Where their chances differ, it is wider than it need be.
pub(super) fn interval(counts: &[Count]) -> Option<Interval> {
    Some(clopper_pearson(pass_k(counts, 1)?, effective_runs(counts)))
}

/// For the population that the cases were drawn from, with each case counting as one run. Estimating
/// how much the cases differ would narrow it, but misleads when a sample lacks the rare hard ones.
pub(super) fn clustered_interval(counts: &[Count]) -> Option<Interval> {
    let rate = pass_k(counts, 1).filter(|_| counts.len() > 1)?;
    Some(clopper_pearson(rate, counts.len() as f64))
}

/// How the passes would fall to the new runs if nothing had changed, so that old and new runs of a
/// case could be shuffled.
pub(super) struct Shuffle {
    /// The chance of each number of passes, from the least possible upwards.
    chances: Vec<f64>,
    /// The index of the number that was seen.
    seen: usize,
}

impl Shuffle {
    /// For one case, which is Fisher's exact test.
    pub fn of_case(old: Count, new: Count) -> Self {
        let (passed, runs) = (old.passed + new.passed, old.runs + new.runs);
        let choose = |n: usize, k: usize| ln_binomial(n as u64, k as u64);
        let least = passed.saturating_sub(old.runs);
        let chances = (least..=passed.min(new.runs)).map(|drawn| {
            let ways = choose(new.runs, drawn) + choose(old.runs, passed - drawn);
            (ways - choose(runs, passed)).exp()
        });
        Self { chances: chances.collect(), seen: new.passed - least }
    }

    /// For the sum over cases, which is the exact Cochran-Mantel-Haenszel test.
    pub fn of_all(cases: &[Self]) -> Self {
        cases.iter().fold(Self { chances: vec![1.0], seen: 0 }, |sum, case| {
            let mut chances = vec![0.0; sum.chances.len() + case.chances.len() - 1];
            for (shift, chance) in case.chances.iter().enumerate() {
                chances[shift..]
                    .iter_mut()
                    .zip(&sum.chances)
                    .for_each(|(to, it)| *to += chance * it);
            }
            Self { chances, seen: sum.seen + case.seen }
        })
    }

    /// The two-sided p-value of a change in this direction.
    pub fn p_value(&self, is_gain: bool) -> f64 {
        let tail = if is_gain { &self.chances[self.seen..] } else { &self.chances[..=self.seen] };
        (2.0 * tail.iter().sum::<f64>()).min(1.0)
    }

    /// Whether even the most extreme shuffle could count as a change.
    pub fn can_show_change(&self) -> bool {
        2.0 * self.chances[0].min(self.chances[self.chances.len() - 1]) <= ALPHA
    }
}
