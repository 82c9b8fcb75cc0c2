//! A model that plays a user with a goal.

use swarm_core::Cost;
use swarm_core::prelude::*;

use super::budget::Monitor;

const DONE: &str = "[DONE]";

/// Plays the user.
#[agent]
fn simulated_user(ctx: &String) -> String {
    format!(
        "You play a person who is writing to a company's assistant. The messages that you get are \
         the assistant's. Write only your own next message, and keep it short.\n\
         Give details when you are asked for them, and invent none that your goal does not give.\n\n\
         Your goal:\n{ctx}\n\n\
         When the assistant has done or told you what you wanted, or cannot, do not thank it. \
         Answer with just this word: {DONE}"
    )
}

swarm! {
    Stage(ctx: String) {
        agents: [simulated_user];
        start: simulated_user;
    }
}

pub(super) struct SimulatedUser {
    chat: Conversation<Stage>,
    pub monitor: Monitor,
}

/// What the user does next.
pub(super) struct Move {
    pub message: Option<String>,
    pub is_done: bool,
}

impl SimulatedUser {
    pub fn new(model: &Model, monitor: Monitor, goal: &str) -> Self {
        let chat = Stage::new(model.clone()).hook(monitor.clone()).conversation(goal.into());
        Self { chat, monitor }
    }

    /// What it is first shown: the fixed part of the conversation, as pairs of speaker and text.
    pub fn opening(earlier: &[(&str, String)]) -> String {
        if earlier.is_empty() {
            return "Hello! How can I help you?".into();
        }
        let lines = earlier.iter().map(|(speaker, text)| format!("{speaker}: {text:?}\n"));
        format!("The conversation so far:\n{}Write your next message.", String::from_iter(lines))
    }

    pub async fn answer(&mut self, heard: &str) -> Result<Move, swarm_core::Error> {
        let heard = if heard.trim().is_empty() { "(The assistant says nothing.)" } else { heard };
        let turn = self.chat.send(heard).await;
        self.monitor.charge(&self.chat.costs());
        let turn = turn?;
        // Words before the mark are still sent, since they are often a last "Yes, go ahead."
        let mark = turn.text().to_ascii_uppercase().find(DONE);
        let words = turn.text()[..mark.unwrap_or(turn.text().len())].trim();
        let is_markup = mark.is_some() && words.chars().all(|c| "*_`\"'".contains(c));
        Ok(Move { message: (!is_markup).then(|| words.into()), is_done: mark.is_some() })
    }

    pub fn cost(&self) -> Cost {
        self.chat.costs().total()
    }
}
