//! Runs the engine's effects on tokio, behind the typed API that applications use.

mod background;
mod batch;
mod catalogue;
mod command;
mod control;
mod conversation;
mod deciding;
mod declaration;
mod description;
mod drive;
mod edit;
mod event_log;
mod events;
mod executor;
mod in_flight;
mod lease;
mod meter;
mod progress;
mod relay;
mod request;
mod rules;
mod run;
mod screening;
mod session;
mod settings;
mod span_content;
mod spans;
mod swarm;
mod tool;
mod turn_hooks;
mod upgrade;
mod vetting;
mod window;
mod writer;

pub use batch::{Batch, BatchItem, BatchStream, Progress};
pub use command::Command;
pub use conversation::Conversation;
pub use declaration::{Declaration, Flow, FlowRun, HasAgent, Runnable};
pub use event_log::RunEvents;
pub use events::Events;
pub(crate) use meter::{Meter, Period};
pub use rules::Rules;
pub use run::{Run, RunHandle};
pub use swarm::Swarm;
pub use upgrade::UpgradeReport;

fn now() -> crate::history::Timestamp {
    std::time::SystemTime::now().into()
}
