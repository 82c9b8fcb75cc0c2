//! What `#[data]` knows of a type and its schema cannot say. A schema holds only JSON, so a mark is
//! a keyword that points into a list, which is collected while the schema is generated.

use std::cell::RefCell;

use super::flattened::Flattened;
use super::variants::VariantTest;

/// How each of these keywords starts. Models never see them.
pub(super) const MARK_PREFIX: &str = "x-swarm-";

#[derive(Default)]
pub(super) struct Marks {
    pub variant_tests: Vec<VariantTest>,
    pub flattened: Vec<Flattened>,
}

thread_local! {
    static COLLECTED: RefCell<Option<Marks>> = const { RefCell::new(None) };
}

/// What `generate` gives, and the marks in the schemas that it generated.
pub(super) fn collect<T>(generate: impl FnOnce() -> T) -> (T, Marks) {
    COLLECTED.set(Some(Marks::default()));
    let generated = generate();
    (generated, COLLECTED.take().unwrap_or_default())
}

/// Does nothing outside of [`collect`], so a schema that the application generates stays as it is.
pub(super) fn add(mark: impl FnOnce(&mut Marks)) {
    COLLECTED.with_borrow_mut(|marks| marks.as_mut().map(mark));
}
