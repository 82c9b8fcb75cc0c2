//! Small helpers that the explorer, evaluations and recordings share.

use std::any::Any;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// A test's own code may panic while a lock is held, which is reported and must not spread.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> Option<String> {
    let literal = || panic.downcast_ref::<&str>().map(|text| (*text).to_owned());
    panic.downcast_ref::<String>().cloned().or_else(literal)
}

/// Replaces the file whole or not at all.
pub(crate) fn save_json(path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_added_extension("part");
    fs::write(&draft, serde_json::to_string_pretty(value)? + "\n")?;
    fs::rename(&draft, path).inspect_err(|_| drop(fs::remove_file(&draft)))
}
