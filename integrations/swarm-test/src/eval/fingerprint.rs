//! Tells whether a saved run was made under the same conditions.

use std::sync::LazyLock;
use std::{env, fs, io};

use sha2::{Digest, Sha256};

/// Stands for all the code: prompts, tools, hooks and checks. Cargo leaves a program's file alone
/// unless something in it has changed, and hashing the whole file would take seconds.
pub(super) static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let describe = || -> io::Result<String> {
        let path = env::current_exe()?;
        let file = fs::metadata(&path)?;
        Ok(format!("{path:?} {} {:?}", file.len(), file.modified()?))
    };
    // A program that cannot be identified is like no other.
    describe().unwrap_or_else(|_| fastrand::u128(..).to_string())
});

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
