//! SmolLM3's chat format: a request becomes a prompt, and the reply is text, calls or both.

mod grammar;
mod prompt;

use std::sync::Arc;

use swarm_core::models::{ModelError, Reply, ToolKind, ToolSpec};

use crate::error::failure;
use crate::runtime::Session;
pub(crate) use prompt::{Template, prompt};

const CALL_START: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";
/// With one of these the model has finished, and is writing the next speaker's part.
const STOPS: [&str; 2] = ["\n[The agent ", "\n[The user wrote]"];

/// Writes text, calls to `tools`, or text and then calls. With `choices`, it writes one of those.
pub(crate) fn reply(
    session: &mut Session,
    tools: &[Arc<ToolSpec>],
    choices: &[String],
) -> Result<Reply, ModelError> {
    let call_start = grammar::marker(CALL_START, session.marker(CALL_START));
    let opening = if !choices.is_empty() {
        grammar::one_of(choices)
    } else if tools.is_empty() {
        grammar::text()
    } else if tools.iter().any(|tool| tool.kind() == ToolKind::FinalAnswer) {
        // An agent that owes a typed answer gives it in a call.
        grammar::call(&call_start)
    } else {
        grammar::text_or_call(&call_start)
    };
    let mut reply = Reply::text(write_text(session, opening, !tools.is_empty())?);

    while !tools.is_empty() && session.ends_with(CALL_START) {
        let tool = write_name(session, tools)?;
        reply = reply.and_raw_call("", tool.name(), write_arguments(session, tool)?);
        // The agent's turn ends with either, so a further call would only cost time.
        if matches!(tool.kind(), ToolKind::Handoff | ToolKind::FinalAnswer) {
            break;
        }
        session.write_marker(CALL_END)?;
        session.generate(grammar::end_or_call(&call_start), |_| true)?;
    }
    Ok(reply)
}

/// Streams the reply's text, without the space around it.
fn write_text(
    session: &mut Session,
    grammar: String,
    may_call: bool,
) -> Result<String, ModelError> {
    let (listener, mut sent) = (session.listener(), String::new());
    let mut send = |text: &str| {
        // A model without a token for the tag spells it out.
        let is_tag = may_call && CALL_START.starts_with(text);
        let news = text.trim().strip_prefix(&sent).unwrap_or_default();
        if !is_tag && !news.is_empty() {
            _ = listener.send(news.to_owned());
            sent.push_str(news);
        }
    };
    let text = session.generate(grammar, |text| {
        let last_line = text.rfind('\n').map(|start| &text[start..]);
        if !last_line.is_some_and(|line| STOPS.iter().any(|stop| stop.starts_with(line))) {
            send(before_stop(text));
        }
        before_stop(text) == text
    })?;
    send(before_stop(&text));
    Ok(sent)
}

fn before_stop(text: &str) -> &str {
    &text[..STOPS.iter().filter_map(|stop| text.find(stop)).min().unwrap_or(text.len())]
}

fn write_name<'a>(
    session: &mut Session,
    tools: &'a [Arc<ToolSpec>],
) -> Result<&'a ToolSpec, ModelError> {
    let heads = Vec::from_iter(tools.iter().map(|tool| grammar::call_head(tool)));
    let written = session.generate(grammar::one_of(&heads), |_| true)?;
    let index = heads.iter().position(|head| *head == written);
    Ok(&tools[index.ok_or_else(|| failure("it named no tool"))?])
}

fn write_arguments(session: &mut Session, tool: &ToolSpec) -> Result<String, ModelError> {
    let written = session.generate(grammar::arguments(tool), |_| true).map_err(|error| {
        let message = format!("in a call to `{}`, {}", tool.name(), error.message());
        ModelError::new(error.kind(), message)
    })?;
    Ok(written.strip_suffix(grammar::CALL_TAIL).unwrap_or(&written).trim().to_owned())
}
