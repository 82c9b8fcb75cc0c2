//! What the fuzz targets share.

pub mod mutate;
pub mod office;
pub mod server;
pub mod store;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Runs a future on a runtime that lasts for all inputs.
pub fn run<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(future)
}
