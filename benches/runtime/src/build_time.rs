//! A clean build of the library against one of the floor, and the size of each tree.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::{cargo, median};

const ROUNDS: usize = 3;

/// Each as an application has it: with tokio's macros, and the floor with reqwest's defaults.
const FLOOR: [&str; 6] =
    ["-p", "bench-floor", "-p", "bench-harness", "-F", "tokio/macros,reqwest/default"];
const LIBRARY: [&str; 6] = ["-p", "swarm-core", "-p", "bench-harness", "-F", "tokio/macros"];

fn crates(packages: &[&str]) -> usize {
    let tree = cargo().args(["tree", "-e", "normal", "--prefix", "none"]).args(packages).output();
    let tree = String::from_utf8(tree.expect("cargo").stdout).expect("text");
    let lines = tree.lines().filter(|line| !line.is_empty());
    lines.map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<_>>().len()
}

fn seconds_to_build(packages: &[&str]) -> f64 {
    let target = std::env::temp_dir().join(format!("swarm-bench-{}", std::process::id()));
    let start = Instant::now();
    let status =
        cargo().args(["build", "--quiet", "--target-dir"]).arg(&target).args(packages).status();
    let seconds = start.elapsed().as_secs_f64();
    assert!(status.expect("cargo").success(), "{packages:?} did not build");
    std::fs::remove_dir_all(target).expect("a removable folder");
    seconds
}

pub fn report() {
    let rounds: Vec<[f64; 2]> =
        (0..ROUNDS).map(|_| [&FLOOR[..], &LIBRARY].map(seconds_to_build)).collect();
    for (at, (name, packages)) in [("floor", FLOOR), ("swarm-core", LIBRARY)].iter().enumerate() {
        let seconds = median(rounds.iter().map(|round| round[at]).collect());
        println!("{name:<12}{} crates, a clean debug build in {seconds:.1} s", crates(packages));
    }
    println!("ratio {:.2}x", median(rounds.iter().map(|[floor, own]| own / floor).collect()));
    println!("swarm-core alone has {} crates", crates(&["-p", "swarm-core"]));
}
