//! How a model too small for ordinary tool calling still runs a swarm.
//!
//! A reply is built from narrow questions: which action, then which arguments or which words.
//! Code settles whatever it can, and checks the model's values against the conversation.

mod choice;
mod evidence;
mod prompt;
mod schema;
mod situation;

use serde_json::{Value, json};
use swarm_core::models::{ModelError, Reply, ToolSpec};

use crate::error::failure;
use crate::runtime::Session;
use evidence::Evidence;
pub(crate) use situation::Situation;

const ANY_TEXT: &str = "(?s:.+)";
/// One question, with no number that could pass for the missing value.
const QUESTION: &str = r"Could you [^0-9\n.?]{1,200}\?";

pub(crate) fn reply(session: &mut Session, situation: &Situation) -> Result<Reply, ModelError> {
    let evidence = Evidence::new(situation);
    let has_results = situation.results().next().is_some();

    if let Some(tool) = choice::next_action(session, situation)? {
        let mut arguments = write_arguments(session, situation, tool)?;
        match evidence.drop_invented(&mut arguments, tool) {
            None => return Ok(Reply::call(tool.name(), arguments)),
            Some(missing) if !has_results => {
                session.begin(&prompt::question(situation, &missing))?;
                return session.text(QUESTION).map(Reply::text);
            }
            Some(_) => {}
        }
    }

    if let Some(tool) = situation.final_answer() {
        // A typed answer is the model's own work, so it need not quote the conversation.
        Ok(Reply::call(tool.name(), write_arguments(session, situation, tool)?))
    } else if has_results {
        session.begin(&prompt::report(situation))?;
        session.text(&evidence.text_with_known_numbers()).map(Reply::text)
    } else {
        session.begin(&prompt::chat(situation))?;
        let choices: Vec<_> = situation.choices.iter().map(|it| regex_syntax::escape(it)).collect();
        let pattern = if choices.is_empty() { ANY_TEXT.into() } else { choices.join("|") };
        session.text(&pattern).map(Reply::text)
    }
}

fn write_arguments(
    session: &mut Session,
    situation: &Situation,
    tool: &ToolSpec,
) -> Result<Value, ModelError> {
    if !schema::takes_arguments(tool) {
        return Ok(json!({}));
    }
    session.begin(&prompt::arguments(situation, tool))?;
    let json = session.json(schema::for_decoding(tool)).map_err(|error| {
        ModelError::new(error.kind(), format!("in a call to `{}`, {error}", tool.name()))
    })?;
    serde_json::from_str(&json).map_err(failure)
}
