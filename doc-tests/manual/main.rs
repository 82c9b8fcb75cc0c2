//! The manual's snippets compile, its programs print what it shows, and its links lead somewhere.

use std::collections::BTreeMap;
use std::process::{ExitCode, Termination};
use std::sync::Mutex;

mod links;

/// What each module has printed.
static PRINTED: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());

// A snippet shows items that nothing calls.
#[allow(unused)]
mod pages {
    // These two shadow the standard macros, so that programs can run side by side in one process.
    macro_rules! print {
        ($($arguments:tt)*) => { crate::record(module_path!(), format!($($arguments)*)) };
    }
    macro_rules! println {
        () => { print!("\n") };
        ($($arguments:tt)*) => { print!("{}\n", format_args!($($arguments)*)) };
    }

    include!(concat!(env!("OUT_DIR"), "/pages.rs"));
}

fn record(module: &'static str, text: String) {
    PRINTED.lock().unwrap().entry(module).or_default().push_str(&text);
}

fn check<T: Termination>(module: &str, run: fn() -> T, shown: &str) {
    let result = run();
    let printed = PRINTED.lock().unwrap().remove(module).unwrap_or_default();
    assert_eq!(result.report(), ExitCode::SUCCESS, "it printed:\n{printed}");
    assert!(
        agree(printed.trim_end(), shown.trim_end()),
        "it printed:\n{printed}\nand not:\n{shown}"
    );
}

/// A shown line that ends in `…` leaves out what differs between machines, such as a path.
fn agree(printed: &str, shown: &str) -> bool {
    printed.lines().count() == shown.lines().count()
        && printed.lines().zip(shown.lines()).all(|(printed, shown)| {
            shown.strip_suffix('…').map_or(printed == shown, |start| printed.starts_with(start))
        })
}
