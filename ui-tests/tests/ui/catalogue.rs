//! `docs/reference/errors.md` ends with a list of every case, made from the snapshots.

use std::{env, fs};

use crate::cases::{self, Case, GROUPS, diagnostics};

const PAGE: &str = "../docs/reference/errors.md";
const MARKER: &str = "<!-- The rest is generated from ui-tests/fail. -->\n";

#[test]
fn the_catalogue_matches_the_snapshots() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, _) = page.split_once(MARKER).unwrap();
    let mut expected = format!("{introduction}{MARKER}");

    expected += "\n## Errors in rustc's own words\n\nThese do not print their fix.\n\n";
    expected += &list(cases::all().filter(|case| case.compilers_fix.is_some()));
    for (group, heading) in GROUPS {
        let ours = cases::in_group(group).into_iter().filter(|case| case.compilers_fix.is_none());
        expected += &format!("\n## {heading}\n\n{}", list(ours));
    }

    if env::var("TRYBUILD").is_ok_and(|mode| mode == "overwrite") {
        fs::write(PAGE, expected).unwrap();
    } else {
        assert!(page == expected, "{PAGE} is out of date: run this test with TRYBUILD=overwrite");
    }
}

fn list(cases: impl Iterator<Item = Case>) -> String {
    cases.filter(|case| case.mistakes == 1).map(|case| item(&case)).collect()
}

fn item(case: &Case) -> String {
    let error = diagnostics(&case.snapshot()).remove(0);
    let path = case.path.display().to_string().replace('\\', "/");
    let fix = case.compilers_fix.as_ref().map(|fix| format!(". *Fix:* {fix}")).unwrap_or_default();
    format!("- [{}](../../ui-tests/{path}): {}{fix}\n", case.mistake, error.message)
}
