//! Each case fails, once for each mistake, in our words.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::cases::{self, Case, diagnostics};

/// The compiler that wrote the snapshots. Others word and lay out their errors differently.
const PINNED: &str = "rustc 1.95.";

/// Set for the child process that records what another compiler says.
const RECORD_INTO: &str = "SWARM_UI_RECORD_INTO";

#[test]
fn each_case_fails_with_its_message() {
    if let Some(copies) = env::var_os(RECORD_INTO) {
        trybuild::TestCases::new().compile_fail(Path::new(&copies).join("*.rs"));
    } else if compiler_version().starts_with(PINNED) {
        trybuild::TestCases::new().compile_fail("fail/*/*.rs");
    } else {
        compare_messages_only();
    }
}

#[test]
fn one_mistake_is_one_error_with_a_fix() {
    for case in cases::all() {
        let (snapshot, path) = (case.snapshot(), case.path.display());
        let errors = diagnostics(&snapshot);
        assert_eq!(errors.len(), case.mistakes, "{path}");
        assert!(
            case.compilers_fix.is_some() || errors.iter().all(|it| it.help.is_some()),
            "{path}"
        );
        assert!(!snapshot.contains("__Swarm") && !snapshot.contains("__swarm"), "{path}");
        // Such notes differ with whether the library's source is installed.
        assert!(!snapshot.contains("$RUST"), "{path}");
    }
}

fn compiler_version() -> String {
    let compiler = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    String::from_utf8(Command::new(compiler).arg("-V").output().unwrap().stdout).unwrap()
}

/// Has trybuild write new snapshots for copies of the cases, and compares our part of them.
fn compare_messages_only() {
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui-cases");
    let copy = |case: &Case| -> PathBuf { copies.join(case.path.file_name().unwrap()) };
    let _ = fs::remove_dir_all(&copies);
    fs::create_dir_all(&copies).unwrap();
    for case in cases::all() {
        fs::copy(&case.path, copy(&case)).unwrap();
    }
    let recording = Command::new(env::current_exe().unwrap())
        .args(["--exact", "snapshots::each_case_fails_with_its_message"])
        .env(RECORD_INTO, &copies)
        .env("TRYBUILD", "overwrite")
        .output()
        .unwrap();
    assert!(recording.status.success(), "{}", String::from_utf8_lossy(&recording.stderr));

    for case in cases::all().filter(|case| case.compilers_fix.is_none()) {
        let output = fs::read_to_string(copy(&case).with_extension("stderr")).unwrap();
        for expected in diagnostics(&case.snapshot()) {
            // Compilers also differ in how much of a type's path they print.
            let mut words = expected.message.split('`').step_by(2);
            assert!(
                words.all(|words| output.contains(words)),
                "{}:\n{output}",
                case.path.display()
            );
        }
    }
}
