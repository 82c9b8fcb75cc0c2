//! Rule 7: `then auto`, where a manager model picks who speaks next.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use super::reply::Attempts;
use super::routing::Phase;
use super::transfer::Verdict;
use super::{Blocking, Engine, Outcome, Place, Speaker, StepPath, Ticket};
use crate::history::{Cause, Message, Role, USER};

/// The manager's name in requests, events and usage.
const MANAGER: &str = "(manager)";

static MANAGER_PATH: LazyLock<StepPath> = LazyLock::new(|| StepPath::root(MANAGER));

const TO_USER: Phase = Phase::Finished(Outcome::Answered);

fn manager() -> Place<'static> {
    Place { path: &MANAGER_PATH, snapshot: None }
}

impl Engine<'_> {
    pub(super) fn ask_manager(&mut self, attempts: &mut Attempts) -> Blocking<Phase> {
        let candidates = self.candidates()?;
        if candidates.is_empty() {
            return Ok(TO_USER);
        }
        let mut briefing =
            String::from("You choose who speaks next in a conversation. The choices:\n");
        let mut choices = Vec::new();
        for agent in candidates {
            let agent = &self.program.graph.members[agent].agent;
            _ = writeln!(briefing, "- {}: {}", agent.key.name, agent.description);
            choices.push(agent.key.name.to_string());
        }
        _ = write!(briefing, "- {USER}: The request is dealt with, or the user must say more.");
        choices.push(USER.into());
        let names = choices.join(", ");
        let question = format!("Who speaks next? Reply with one name and nothing else: {names}");
        let question = vec![Arc::new(Message::new(Role::User, USER, question))];
        let speaker = Speaker::Manager { choices };
        let ticket = self.ask_about_history(manager(), speaker, briefing, question, attempts)?;
        Ok(Phase::Pick { ticket })
    }

    pub(super) fn hear_manager(
        &mut self,
        ticket: Ticket,
        attempts: &mut Attempts,
    ) -> Blocking<Phase> {
        Ok(match self.collect(manager(), ticket, attempts)?.map(|asked| asked.reply) {
            Some(Ok(reply)) => Phase::Picked(reply.text),
            Some(Err(error)) => {
                self.halt(error);
                Phase::Then
            }
            None => Phase::Then,
        })
    }

    /// Anything but the name of a candidate means the user.
    pub(super) fn follow_pick(&mut self, reply: &str) -> Blocking<Phase> {
        self.unless_halted()?;
        let bare = |name: &str| name.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let (candidates, name_of) =
            (self.candidates()?, |agent: &&usize| self.program.agent_name(**agent));
        let exact = candidates.iter().find(|agent| name_of(agent) == reply.trim());
        let Some(&to) =
            exact.or_else(|| candidates.iter().find(|agent| bare(name_of(agent)) == bare(reply)))
        else {
            return Ok(TO_USER);
        };
        Ok(match self.propose(to, Cause::Manager, None)? {
            Verdict::Granted(entry) => self.enter(entry),
            Verdict::Refused(_) => TO_USER,
            Verdict::AtLimit(limit) => {
                self.escalate(limit)?.map_or(Phase::Then, |entry| self.enter(entry))
            }
        })
    }

    fn candidates(&mut self) -> Blocking<Vec<usize>> {
        let ((speaker, place), program) = (self.active(), self.program);
        let mut candidates = Vec::new();
        for (to, edge) in program.graph.manager_edges(speaker) {
            if self.may_follow(place, speaker, edge)? {
                candidates.push(to);
            }
        }
        let declares_edges = program.graph.members[speaker].has_agent_handoff();
        if !declares_edges && !self.data.progress.tally.escalated {
            for &agent in &program.open_to_manager {
                if self.may_speak(place, agent)? {
                    candidates.push(agent);
                }
            }
        }
        Ok(candidates)
    }
}
