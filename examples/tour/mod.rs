//! Lets an example run with no set-up: it is live with `SWARM_MODEL`, and scripted without.

use swarm_core::models::{ModelError, Reply, ScriptedModel};
use swarm_core::{Console, Model};

/// What the user says, and what the model replies.
pub struct Script {
    pub user: &'static [&'static str],
    pub model: Vec<Reply>,
}

impl Script {
    /// A live model and the keyboard if `SWARM_MODEL` is set, or else this script.
    pub fn unless_live(self) -> Result<(Model, Console), ModelError> {
        if std::env::var_os("SWARM_MODEL").is_some_and(|model| !model.is_empty()) {
            return Ok((Model::from_env()?, Console::new()));
        }
        println!("This is a scripted conversation, played through the real engine.");
        println!("Set SWARM_MODEL=provider:name to talk to a live model.\n");
        Ok(self.play())
    }

    pub fn play(self) -> (Model, Console) {
        (ScriptedModel::new(self.model).model(), Console::scripted(self.user.iter().copied()))
    }
}

/// The transfer log, a line for each.
#[cfg(test)]
#[allow(dead_code, reason = "an example of flows alone has no transfers")]
pub fn transfers(history: &swarm_core::History) -> Vec<String> {
    let line = |step: &swarm_core::history::Transfer| {
        format!("{} -> {} ({})", step.from, step.to, step.cause)
    };
    history.transfers().iter().map(line).collect()
}
