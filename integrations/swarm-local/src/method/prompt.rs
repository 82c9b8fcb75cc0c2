//! The wording of the prompts.

use swarm_core::history::{Message, Role};
use swarm_core::models::ToolSpec;

use super::schema;
use super::situation::{Situation, is_handoff};
use crate::runtime::Piece;

/// Each action's description poses as a message that led to it, and `message` comes last. A small
/// model continues such a pattern much better than it follows a question about a list.
pub(super) fn examples(situation: &Situation, message: &str) -> Vec<Piece> {
    let example = |message: &str| format!("\nMessage: {}\nAction:", one_line(message));
    let mut head = format!("{}\n", situation.instructions);
    for tool in situation.actions() {
        head += &format!("{} {}\n", example(&describe(tool)), situation.label(tool));
    }
    head += &format!("{} {}\n", example("Hello, thanks or goodbye."), situation.answer_label());
    vec![Piece::Text(head), Piece::Checkpoint, Piece::Text(example(message))]
}

pub(super) fn arguments(situation: &Situation, tool: &ToolSpec) -> Vec<Piece> {
    let (label, parameters) = (situation.label(tool), schema::parameters(tool));
    let names: Vec<_> = parameters.iter().map(|(name, _)| name.as_str()).collect();
    let mut task = format!("Call {label}({}): {}", names.join(", "), describe(tool));
    for (name, description) in parameters.iter().filter(|(_, description)| !description.is_empty())
    {
        task += &format!("\n- {name}: {}", one_line(description));
    }
    briefing(situation, task, &format!("{label} with the JSON arguments:\n"))
}

pub(super) fn question(situation: &Situation, parameter: &str) -> Vec<Piece> {
    let task = format!("Ask the user for the {}, in one sentence.", parameter.replace('_', " "));
    briefing(situation, task, "")
}

pub(super) fn report(situation: &Situation) -> Vec<Piece> {
    briefing(situation, "Tell the user the result in one sentence.".into(), "")
}

/// The conversation as one user message that ends in `task`, and the first words of the reply.
fn briefing(situation: &Situation, task: String, opening: &str) -> Vec<Piece> {
    let head = format!("{}\n", situation.instructions);
    let mut prompt = vec![Piece::Open("user"), Piece::Text(head), Piece::Checkpoint];
    prompt
        .extend(situation.messages.iter().map(|message| Piece::Text(narrate(situation, message))));
    prompt.extend([Piece::Checkpoint, Piece::Text(task), Piece::Close]);
    prompt.extend([Piece::Open("assistant"), Piece::Text(opening.into())]);
    prompt
}

/// An ordinary chat, for a reply that rests on no result.
pub(super) fn chat(situation: &Situation) -> Vec<Piece> {
    let mut prompt = Vec::new();
    let mut add = |role, text: String| {
        if !text.is_empty() {
            prompt.extend([Piece::Open(role), Piece::Text(text), Piece::Close]);
        }
    };
    add("system", situation.instructions.clone());
    for message in &situation.messages {
        match message.role {
            Role::User => add("user", message.text.clone()),
            Role::Agent if message.author == situation.agent && message.calls.is_empty() => {
                add("assistant", message.text.clone());
            }
            _ => add("user", narrate(situation, message).trim_end().to_owned()),
        }
    }
    prompt.extend([Piece::Checkpoint, Piece::Open("assistant")]);
    prompt
}

fn describe(tool: &ToolSpec) -> String {
    match one_line(tool.description()) {
        description if description.is_empty() => tool.name().replace('_', " "),
        description => description,
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// A line for what was said and for each result. Handoffs are left out, since a small model
/// repeats whatever it sees done.
fn narrate(situation: &Situation, message: &Message) -> String {
    let author = if message.author == situation.agent { "You" } else { &message.author };
    let mut lines = match (message.role, message.text.trim()) {
        (_, "") => String::new(),
        (Role::User, text) => format!("The user says: \"{text}\"\n"),
        (_, text) => format!("{author} replied: \"{text}\"\n"),
    };
    for call in message.calls.iter().filter(|call| !is_handoff(call)) {
        lines +=
            &format!("{author} called {} {}. Result: {}\n", call.name, call.arguments, call.result);
    }
    lines
}
