//! `then auto`, where a manager model picks who speaks next.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use super::Phase;
use super::transfer::Ruling;
use crate::engine::agent::Requests;
use crate::engine::{Blocked, Engine, Outcome, Place, Prompt, Speaker, StepPath};
use crate::history::{Cause, MANAGER, Message, Role, USER};

static PATH: LazyLock<StepPath> = LazyLock::new(|| StepPath::root(MANAGER));

const TO_USER: Phase = Phase::Finished(Outcome::Answered);

impl Engine<'_> {
    pub(super) fn ask_manager(&mut self, requests: &mut Requests) -> Result<Phase, Blocked> {
        let candidates = self.candidates()?;
        if candidates.is_empty() {
            return Ok(TO_USER);
        }
        let mut instructions =
            String::from("You choose who speaks next in a conversation. The choices:\n");
        let mut choices = Vec::new();
        let speaker = self.active().0;
        for agent in candidates {
            let (name, description) = self.program.graph.introduce(speaker, agent);
            _ = writeln!(instructions, "- {name}: {description}");
            choices.push(name.to_owned());
        }
        _ = write!(instructions, "- {USER}: The request is dealt with, or the user must say more.");
        choices.push(USER.into());
        let names = choices.join(", ");
        let question = format!("Who speaks next? Reply with one name and nothing else: {names}");
        let messages = vec![Arc::new(Message::new(Role::User, USER, question))];
        let prompt = Prompt { instructions, messages, ..Prompt::new(Speaker::Manager { choices }) };
        self.request_in_chat(Place::outside_flows(&PATH), requests, prompt)?;
        Ok(Phase::Picking)
    }

    pub(super) fn receive_pick(&mut self, requests: &mut Requests) -> Result<Phase, Blocked> {
        Ok(match self.receive_completion(Place::outside_flows(&PATH), requests)? {
            Some((_, completion)) => Phase::Picked(completion.reply?.text),
            None => Phase::Then,
        })
    }

    /// Anything but the name of a candidate means the user.
    pub(super) fn follow_pick(&mut self, reply: &str) -> Result<Phase, Blocked> {
        let bare = |name: &str| name.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let (candidates, speaker) = (self.candidates()?, self.active().0);
        let name_of = |agent: &&usize| self.program.graph.introduce(speaker, **agent).0;
        let exact = candidates.iter().find(|agent| name_of(agent) == reply.trim());
        let Some(&to) =
            exact.or_else(|| candidates.iter().find(|agent| bare(name_of(agent)) == bare(reply)))
        else {
            return Ok(TO_USER);
        };
        Ok(match self.propose(to, Cause::Manager, None)? {
            Ruling::Granted(grant) => self.transfer(grant),
            Ruling::Refused(_) => TO_USER,
            Ruling::AtLimit(limit) => {
                self.escalate(limit)?.map_or(Phase::Then, |grant| self.transfer(grant))
            }
        })
    }

    fn candidates(&mut self) -> Result<Vec<usize>, Blocked> {
        let ((speaker, place), program) = (self.active(), self.program);
        let mut candidates = Vec::new();
        for (to, edge) in program.graph.manager_edges(speaker) {
            if self.may_follow(place, speaker, edge)? {
                candidates.push(to);
            }
        }
        if !self.state.head.turn.escalated {
            for agent in program.choices_without_edges(speaker) {
                if self.may_speak(place, agent)? {
                    candidates.push(agent);
                }
            }
        }
        Ok(candidates)
    }
}
