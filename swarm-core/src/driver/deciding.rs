//! Turns that act on decisions, which must not pass for a success where a decision had no effect.

use std::sync::Arc;

use super::control::Control;
use super::events::Sink;
use super::session::{Session, Setup};
use crate::engine::{Command, Decision, Error, ErrorKind, Lapse, ToolOutcome, Turn, Vetting};
use crate::hooks::Site;

/// What [`Command::decide`](crate::Command::decide) asks for.
#[derive(Clone)]
pub(super) struct Deciding {
    pub pending_id: String,
    pub decision: Decision,
    /// `Proceed` or `Settle`.
    pub then: Command,
}

impl Session {
    pub(super) async fn decide_and_drive(
        &mut self,
        Deciding { pending_id, decision, then }: Deciding,
        events: Option<&Sink>,
        control: Option<&Arc<Control>>,
    ) -> Result<Turn, Error> {
        self.check_edit(&pending_id, &decision).await?;
        if matches!(then, Command::Settle) {
            self.check_unchanged(&pending_id, &decision)?;
        }
        self.decide(&pending_id, decision)?;
        let turn = self.drive(then, events, control).await?;
        self.state.unless_all_lapsed(&[pending_id], turn)
    }

    pub(super) async fn proceed(
        &mut self,
        events: Option<&Sink>,
        control: Option<&Arc<Control>>,
    ) -> Result<Turn, Error> {
        let decided = self.state.decided_between_turns();
        let turn = self.drive(Command::Proceed, events, control).await?;
        self.state.unless_all_lapsed(&decided, turn)
    }

    /// A silent decision closes the paused turn, so a call in it that needs a new decision would
    /// be lost.
    fn check_unchanged(&self, pending_id: &str, decision: &Decision) -> Result<(), Error> {
        let Setup { shared, environment, .. } = &self.setup;
        let (program, policy) = (self.program(), &shared.settings.policy);
        let mut state = self.state.clone();
        state.decide(program, policy, pending_id, decision.clone(), super::now())?;
        let lapses = shared.engine(environment, &mut state).foresee_lapses()?;
        for Lapse { call, cause, listed_again } in lapses {
            if call.id() == pending_id && listed_again && !call.is_deferred() {
                let reason = format!("{cause}; use `Command::decide`, which lists the call again");
                return Err(ErrorKind::InvalidDecision(reason).into());
            }
        }
        Ok(())
    }

    /// Once it is recorded, an edit that fails the tool's `check` would close the call, and a slip
    /// of the approver's would cost the user their request.
    async fn check_edit(&self, pending_id: &str, decision: &Decision) -> Result<(), Error> {
        let (state, policy) = (&self.state, &self.setup.shared.settings.policy);
        let Some((call, edited)) = state.edited_call(self.program(), policy, pending_id, decision)
        else {
            return Ok(());
        };
        let executor = self.setup.between_turns(state);
        let site = Site {
            path: call.path(),
            step_id: call.step_id(),
            message_id: Some(edited.message_id),
            call_id: Some(call.call_id()),
            ..executor.site(state.context(), state.history())
        };
        match executor.judge_call(&site, &edited, &mut Arc::clone(&edited.arguments)).await {
            Some(ToolOutcome::Vetted(Vetting::Declined(error))) => {
                // A server may pass this on to its caller, so a hidden cause stays hidden.
                let (tool, cause) = (call.tool(), error.for_model());
                let reason = format!("the `check` of `{tool}` refuses these arguments ({cause})");
                Err(ErrorKind::InvalidDecision(reason).into())
            }
            _ => Ok(()),
        }
    }
}
