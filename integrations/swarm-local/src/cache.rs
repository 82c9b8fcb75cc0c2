//! The cache's folders: who may write in them, and what stays there.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;
use std::time::Duration;

use crate::error::{AtPath, LoadError};

const LOCK_RETRY: Duration = Duration::from_millis(200);

/// Waits until no other task or process is writing in `folder`.
pub(crate) async fn lock(folder: &Path) -> Result<File, LoadError> {
    fs::create_dir_all(folder).at(folder)?;
    let path = folder.join("lock");
    // An existing lock is only read, so that a filled cache may be read-only.
    let file = File::open(&path).or_else(|_| File::create(&path)).at(&path)?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
            outcome => return outcome.at(&path).map(|()| file),
        }
    }
}

/// Deletes the other files in `current`'s folder that have its extension. The caller holds the lock.
pub(crate) fn remove_superseded(current: &Path) -> Result<(), LoadError> {
    let Some(folder) = current.parent() else { return Ok(()) };
    for entry in fs::read_dir(folder).at(folder)? {
        let path = entry.at(folder)?.path();
        if path != current && path.extension() == current.extension() {
            fs::remove_file(&path).at(&path)?;
        }
    }
    Ok(())
}

/// A short name for `value`, fit for a file.
pub(crate) fn fingerprint(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
