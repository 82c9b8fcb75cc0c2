//! A clean build of the library against one of the floor, and the size of each tree.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::cargo;

pub fn report() {
    let [floor, library] = ["bench-floor", "swarm-core"].map(|package| {
        let tree =
            cargo().args(["tree", "-e", "normal", "--prefix", "none", "-p", package]).output();
        let tree = String::from_utf8(tree.expect("cargo").stdout).expect("text");
        let crates: BTreeSet<&str> =
            tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();

        let target = std::env::temp_dir().join(format!("swarm-bench-{}", std::process::id()));
        let start = Instant::now();
        let status =
            cargo().args(["build", "--quiet", "-p", package, "--target-dir"]).arg(&target).status();
        let seconds = start.elapsed().as_secs_f64();
        assert!(status.expect("cargo").success(), "{package} did not build");
        std::fs::remove_dir_all(target).expect("a removable folder");
        println!("{package:<12}{} crates, a clean debug build in {seconds:.1} s", crates.len());
        seconds
    });
    println!("ratio {:.2}x", library / floor);
}
