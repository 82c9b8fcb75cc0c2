//! Known values, and simulations that count how often an interval or a comparison is wrong.

use fastrand::Rng;

use super::*;

/// Results with these passes and runs for each case.
fn results(counts: &[(usize, usize)]) -> Results {
    static PARTS: std::sync::LazyLock<(Results, RunResult)> = std::sync::LazyLock::new(|| {
        let (cost, time) = (swarm_core::Cost::default(), std::time::Duration::ZERO);
        let cases = json!([{ "name": "", "runs": [] }]);
        let results =
            json!({ "version": 1, "name": "", "folder": "", "total_cost": cost, "cases": cases });
        let run = json!({ "repeat": 1, "verdict": "passed", "cost": cost, "helper_cost": cost, "time": time });
        (serde_json::from_value(results).unwrap(), serde_json::from_value(run).unwrap())
    });
    let (mut results, run) = PARTS.clone();
    results.cases = vec![results.cases[0].clone(); counts.len()];
    for (number, (case, &(passed, runs))) in results.cases.iter_mut().zip(counts).enumerate() {
        (case.name, case.runs) = (number.to_string(), vec![run.clone(); runs]);
        case.runs[passed..]
            .iter_mut()
            .for_each(|it| it.verdict = Verdict::Failed { reasons: vec![] });
    }
    results
}

fn near(found: f64, expected: f64) -> bool {
    (found - expected).abs() < 1e-4
}

#[test]
fn figures_match_the_textbook() {
    let Interval { low, high } = results(&[(7, 10)]).interval().unwrap();
    assert!(near(low, 0.3475) && near(high, 0.9333), "{low} {high}");
    let perfect = results(&[(10, 10); 20]);
    assert!(near(perfect.interval().unwrap().low, 0.025_f64.powf(1.0 / 200.0)));
    assert!(near(perfect.interval_for_similar_cases().unwrap().low, 0.025_f64.powf(1.0 / 20.0)));
    assert_eq!(results(&[(7, 10)]).interval_for_similar_cases(), None);
    let Interval { low, high } = results(&[(9_000, 10_000); 10]).interval().unwrap();
    assert!(near(low, 0.8981) && near(high, 0.9019), "{low} {high}");

    // Ten easy cases are a likely sample from a population in which one case in five is hard.
    let easy = results(&[[(10, 10); 9].as_slice(), &[(9, 10)]].concat());
    assert!(easy.interval_for_similar_cases().unwrap().low < 0.8);

    let mixed = results(&[(3, 4), (4, 4), (1, 1), (0, 0)]);
    assert!(near(mixed.pass_rate().unwrap(), (0.75 + 1.0 + 1.0) / 3.0));
    assert_eq!([2, 4, 5].map(|k| mixed.pass_k(k)), [Some(0.75), Some(0.5), None]);
}

#[test]
fn a_comparison_is_fishers_test_for_one_case_and_mcnemars_for_one_repeat() {
    let fisher = results(&[(3, 10)]).compare(&results(&[(9, 10)])).unwrap();
    assert!(near(fisher.p_value, 0.01977) && fisher.change == Change::Worse);
    let old = results(&[vec![(0, 1); 9], vec![(1, 1); 11]].concat());
    let new = results(&[vec![(1, 1); 19], vec![(0, 1); 1]].concat());
    let mcnemar = new.compare(&old).unwrap();
    assert!(near(mcnemar.p_value, 22.0 / 1024.0) && mcnemar.change == Change::Better);
}

#[test]
fn a_broken_case_shows_even_where_another_makes_up_for_it() {
    let old = results(&[(8, 8), (0, 8), (7, 8), (8, 8), (8, 8)]);
    let comparison = results(&[(0, 8), (8, 8), (7, 8), (0, 0)]).compare(&old).unwrap();
    assert!(comparison.is_worse());
    assert_eq!(
        comparison.to_string(),
        "Against the baseline, on 3 cases: 62.5% -> 62.5%, within noise (p = 1.000)\n  \
         0: 100% -> 0%, WORSE\n  1: 0% -> 100%, better\n\
         Left out, with no scored run on one side, 2 cases: 3, 4"
    );
    assert!(matches!(results(&[(0, 0)]).compare(&old), Err(Error::NothingToCompare)));
}

/// How the cases' chances to pass are spread, and their mean.
type Population = (fn(&mut Rng) -> f64, f64);

const POPULATIONS: [Population; 4] = [
    (|_| 0.5, 0.5),
    (|_| 0.95, 0.95),
    (|rng| rng.f64(), 0.5),
    (|rng| if rng.f64() < 0.8 { 0.98 } else { 0.1 }, 0.804),
];

/// One run in ten is lost to an error.
fn sample(rng: &mut Rng, chances: &[f64], repeats: usize) -> Results {
    let count = |chance: &f64| {
        let runs = (0..repeats).filter(|_| rng.f64() < 0.9).count().max(1);
        ((0..runs).filter(|_| rng.f64() < *chance).count(), runs)
    };
    results(&Vec::from_iter(chances.iter().map(count)))
}

/// `SIMULATIONS=2000` and `--nocapture` give the figures in the manual.
fn simulations() -> usize {
    std::env::var("SIMULATIONS").map_or(200, |count| count.parse().unwrap())
}

#[test]
fn intervals_hold_the_true_rate_and_noise_is_seldom_a_change() {
    let (mut rng, rounds) = (Rng::with_seed(7), simulations());
    // 5%, and three standard errors of the simulation itself.
    let most = 0.05 + 3.0 * (0.05 * 0.95 / rounds as f64).sqrt();
    for (population, (draw, mean)) in POPULATIONS.into_iter().enumerate() {
        for (cases, repeats) in [(3, 20), (10, 10), (20, 1), (20, 5), (50, 4)] {
            let mut wrong = [0; 4];
            for _ in 0..rounds {
                let chances = Vec::from_iter((0..cases).map(|_| draw(&mut rng)));
                let [old, new] = [(); 2].map(|()| sample(&mut rng, &chances, repeats));
                let misses = |it: Option<Interval>, rate| {
                    it.is_none_or(|it| rate < it.low || rate > it.high)
                };
                let comparison = new.compare(&old).unwrap();
                let faults = [
                    misses(new.interval(), chances.iter().sum::<f64>() / cases as f64),
                    misses(new.interval_for_similar_cases(), mean),
                    comparison.change != Change::WithinNoise,
                    comparison.is_worse(),
                ];
                wrong.iter_mut().zip(faults).for_each(|(count, it)| *count += usize::from(it));
            }
            let shares = wrong.map(|count| count as f64 / rounds as f64);
            println!("population {population}, {cases} cases, {repeats} repeats: {shares:.3?}");
            assert!(shares.iter().all(|share| *share <= most));
        }
    }
}

#[test]
fn a_real_fall_is_found_given_enough_runs() {
    let (mut rng, rounds) = (Rng::with_seed(7), simulations());
    for (cases, repeats, least) in [(20, 1, 0.05), (20, 5, 0.8), (50, 4, 0.97)] {
        let is_found = |_: &usize| {
            let [old, new] = [0.9, 0.7].map(|it| sample(&mut rng, &vec![it; cases], repeats));
            new.compare(&old).unwrap().is_worse()
        };
        let share = (0..rounds).filter(is_found).count() as f64 / rounds as f64;
        println!("from 90% to 70%, {cases} cases, {repeats} repeats: {share:.3}");
        assert!(share >= least);
    }
}
