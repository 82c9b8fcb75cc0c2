//! The hooks on what comes from outside a turn, before any of it is stored.

use super::executor::Executor;
use crate::engine::{Command, ErrorKind, State};
use crate::history::UserMessage;
use crate::hooks::{Point, Site};
use crate::tools::ToolOutput;

impl Executor<'_> {
    /// Shows the hooks the user's message and a flow's inputs, if the command has any.
    pub async fn screen(&self, command: &mut Command, site: &Site<'_>) -> Result<(), ErrorKind> {
        if let Some(message) = command.user_message() {
            self.screen_message(message, site).await?;
        }
        if let Command::Run { inputs, .. } = command
            && !inputs.is_empty()
        {
            self.run_hooks(Point::Inputs(inputs), site).await?;
        }
        Ok(())
    }

    pub async fn screen_message(
        &self,
        message: &mut UserMessage,
        site: &Site<'_>,
    ) -> Result<(), ErrorKind> {
        // A hook may put a whole new message in its place.
        let client_id = message.client_id.clone();
        self.run_hooks(Point::Message(&mut *message), site).await?;
        message.client_id = client_id;
        Ok(())
    }

    /// Shows the hooks each new answer to an external call.
    pub async fn review_answers(&self, state: &mut State) {
        for (call, message_id, answer) in state.unreviewed_answers() {
            let site = Site {
                path: call.path(),
                step_id: call.step_id(),
                message_id: Some(message_id),
                call_id: Some(call.call_id()),
                ..self.site(state.context(), state.history())
            };
            let answer = Ok(ToolOutput::new(answer, None));
            let reviewed = self.review_result(&site, state.context(), call.tool(), answer).await;
            let reviewed = reviewed.map(|output| output.value).map_err(|error| {
                error.hidden().map_or_else(|| error.to_string(), |_| "the tool failed.".into())
            });
            state.replace_answer(call.id(), reviewed);
        }
    }
}
