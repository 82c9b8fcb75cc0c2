//! Runs the engine's effects on tokio, behind the typed API that applications use.

mod background;
mod batch;
mod catalogue;
mod conversation;
mod declaration;
mod drive;
mod events;
mod executor;
mod in_flight;
mod meter;
mod request;
mod session;
mod settings;
mod span_content;
mod spans;
mod swarm;
mod tool;
mod window;
mod writer;

pub use batch::{Batch, BatchItem, BatchStream, Progress};
pub use conversation::Conversation;
pub use declaration::{Declaration, Flow, FlowRun, HasAgent, Runnable};
pub use events::Events;
pub(crate) use meter::{Meter, Period};
pub use swarm::Swarm;

fn now() -> crate::history::Timestamp {
    std::time::SystemTime::now().into()
}
