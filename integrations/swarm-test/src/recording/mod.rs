//! Recording a model's replies to a file, and giving them again offline.

mod file;
mod recorder;
mod replay;
mod request;
mod secrets;

pub use recorder::Recorder;
pub use replay::{Replay, ReplayError};
pub(crate) use request::RUN;
