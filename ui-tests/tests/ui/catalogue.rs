//! `docs/errors.md` ends with a table of every case, made from the snapshots.

use std::{env, fs};

use crate::cases::{self, Case, GROUPS, diagnostics};

const PAGE: &str = "../docs/errors.md";
const MARKER: &str = "<!-- The rest is generated from ui-tests/fail. -->\n";

#[test]
fn the_catalogue_matches_the_snapshots() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, _) = page.split_once(MARKER).unwrap();
    let mut expected = format!("{introduction}{MARKER}");
    for (group, heading) in GROUPS {
        expected += &format!("\n## {heading}\n\n| Mistake | Message | Fix |\n|---|---|---|\n");
        expected.extend(cases::in_group(group).iter().filter(|case| case.mistakes == 1).map(row));
    }
    if env::var("TRYBUILD").is_ok_and(|mode| mode == "overwrite") {
        fs::write(PAGE, expected).unwrap();
    } else {
        assert!(page == expected, "{PAGE} is out of date: run this test with TRYBUILD=overwrite");
    }
}

fn row(case: &Case) -> String {
    let error = diagnostics(&case.snapshot()).remove(0);
    let (message, fix) = match &case.compilers_fix {
        Some(fix) => (format!("*rustc:* {}", error.message), fix.clone()),
        None => (error.message, error.help.unwrap()),
    };
    let path = case.path.display().to_string().replace('\\', "/");
    let cells = [format!("[{}](../ui-tests/{path})", case.mistake), message, fix];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
