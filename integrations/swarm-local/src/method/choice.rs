//! Which action comes next. The model ranks them, and plain facts about the turn tip the scale.

use std::collections::HashSet;

use swarm_core::models::{ModelError, ToolKind, ToolSpec};

use super::evidence::{is_number, words};
use super::situation::Situation;
use super::{prompt, schema};
use crate::runtime::Session;

// The weights are in nats.

/// For a tool whose parameter the user or a result has named, as "order 17" names `order_id`.
const PARAMETER_IS_NAMED: f32 = 3.0;
/// Against passing the message on, or answering from thin air, when a colleague has chosen this
/// agent for it.
const OWN_TOOLS_FIRST: f32 = -3.0;
/// For answering a message with no number in it, which may be small talk.
const MAY_BE_SMALL_TALK: f32 = 1.0;
/// Against answering a message with a number in it, which is likely about a record.
const NEEDS_LOOKING_UP: f32 = -2.0;

/// The tool or handoff to call, or `None` to answer.
///
/// A small model cannot tell whether a result has settled the matter. So the actions are ranked
/// against the user's message again after each result, and the work is done once the best of them
/// has been called. A chain unfolds because a result names the next tool's parameter.
pub(super) fn next_action<'a>(
    session: &mut Session,
    situation: &'a Situation,
) -> Result<Option<&'a ToolSpec>, ModelError> {
    let is_handoff = |tool: &ToolSpec| tool.kind() == ToolKind::Handoff;
    let wish = situation.wish();
    let mentioned: HashSet<_> = words(&wish).chain(situation.results().flat_map(words)).collect();
    let has_own_tools = !situation.actions().all(is_handoff);
    let elsewhere =
        if has_own_tools && situation.was_handed_over() { OWN_TOOLS_FIRST } else { 0.0 };

    let mut actions = Vec::new();
    let mut options = Vec::new();
    // A handoff that has been made already led back here.
    for tool in situation.actions().filter(|tool| !(is_handoff(tool) && situation.has_called(tool)))
    {
        let bias = match tool.kind() {
            ToolKind::Handoff => elsewhere,
            // A result must not let a tool overtake one that the model likes better.
            _ if situation.has_called(tool) => PARAMETER_IS_NAMED,
            _ if names_a_parameter(&mentioned, tool) => PARAMETER_IS_NAMED,
            _ => 0.0,
        };
        actions.push(tool);
        options.push((format!(" {}\n", situation.label(tool)), bias));
    }
    let has_number = words(&wish).any(|word| is_number(&word));
    let bias = elsewhere + if has_number { NEEDS_LOOKING_UP } else { MAY_BE_SMALL_TALK };
    options.push((format!(" {}\n", situation.answer_label()), bias));

    let (asked, baseline) =
        (prompt::examples(situation, &wish), prompt::examples(situation, "N/A"));
    let best = actions.get(session.choose(&asked, &baseline, &options)?).copied();
    Ok(best.filter(|tool| !situation.has_called(tool)))
}

fn names_a_parameter(mentioned: &HashSet<String>, tool: &ToolSpec) -> bool {
    schema::parameters(tool).iter().any(|(name, _)| {
        // `orderId` and `order_id` both begin with `order`.
        let end = name.char_indices().skip(1).find(|(_, c)| !c.is_lowercase());
        let subject = &name[..end.map_or(name.len(), |(position, _)| position)];
        schema::is_required(tool, name) && mentioned.contains(&subject.to_lowercase())
    })
}
