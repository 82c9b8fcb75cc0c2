//! Finds the files anywhere in a value, as it is serialised.
//!
//! They are told by their type and not by their JSON, so that data from outside cannot pose as one.

use std::cell::RefCell;

use super::File;

thread_local! {
    static FOUND: RefCell<Option<Vec<File>>> = const { RefCell::new(None) };
}

/// What `serialize` gives, and the files that it came across. It must not unwind.
pub(crate) fn files_in<T>(serialize: impl FnOnce() -> T) -> (T, Vec<File>) {
    let outer = FOUND.replace(Some(Vec::new()));
    let value = serialize();
    (value, FOUND.replace(outer).unwrap_or_default())
}

/// Does nothing outside of [`files_in`].
pub(super) fn note(file: impl FnOnce() -> File) {
    FOUND.with_borrow_mut(|found| found.as_mut().map(|found| found.push(file())));
}
