//! Removes from a failing script every move that its failure does not need.

use std::sync::Arc;

use serde_json::Value;
use swarm_core::Declaration;
use swarm_core::models::Reply;

use super::Explorer;
use super::adversary::{ANSWER, GREETING};
use super::script::{Choice, Move, length};
use super::search::Failure;

type Moves = Vec<Arc<Move>>;

pub(super) async fn shrink<S: Declaration>(
    explorer: &Explorer<'_, S>,
    mut best: Failure,
    has_time: impl Fn() -> bool,
) -> Failure {
    // The later edits are many, so they wait until the earlier ones have done all they can.
    'again: loop {
        for edit in [cuts, simplifications, withdrawals, edits_by_the_model, shortcuts] {
            if try_each(explorer, &mut best, edit, &has_time).await {
                continue 'again;
            }
        }
        return best;
    }
}

/// Plays each candidate that `edit` gives, and keeps those that are lighter and fail alike. Says
/// whether there was one.
async fn try_each<S: Declaration>(
    explorer: &Explorer<'_, S>,
    best: &mut Failure,
    edit: fn(&[Arc<Move>]) -> Vec<Moves>,
    has_time: impl Fn() -> bool,
) -> bool {
    let (mut candidates, mut next, mut has_shrunk) = (edit(&best.moves), 0, false);
    while next < candidates.len() && has_time() {
        let player = explorer.play(std::mem::take(&mut candidates[next]), None, &mut ()).await;
        match player.fault {
            Some(fault)
                if fault.culprit == best.fault.culprit
                    && weight(&player.played) < weight(&best.moves) =>
            {
                *best = Failure { fault, moves: player.played };
                candidates = edit(&best.moves);
                has_shrunk = true;
            }
            _ => next += 1,
        }
    }
    has_shrunk
}

fn weight(moves: &[Arc<Move>]) -> (usize, usize, usize) {
    let unusual = |text: &str, usual| if text == usual { 0 } else { 1 + text.len() };
    let detail = moves.iter().map(|it| match &**it {
        Move::Model { reply, .. } if reply.calls.is_empty() => unusual(&reply.text, ANSWER),
        // Calls share a reply only where that matters.
        Move::Model { reply, .. } => {
            reply.calls.iter().map(|call| call.arguments.len() + 1).sum::<usize>()
                + reply.calls.len().saturating_sub(1)
        }
        Move::User(text) | Move::Notify(text) | Move::Flow { task: text, .. } => {
            unusual(text, GREETING)
        }
        Move::Decide { place, choice: Choice::Edit(json) | Choice::Answer(json) } => {
            place + json.to_string().len()
        }
        Move::HandTo { payload: Some(json), .. } => json.to_string().len(),
        Move::Decide { place: count, .. } | Move::Rewind(count) => *count,
        _ => 0,
    });
    // An action stays only where an ordinary move would not do.
    (length(moves), moves.iter().filter_map(|it| it.action()).count(), detail.sum())
}

fn splice(moves: &[Arc<Move>], range: std::ops::Range<usize>, with: Vec<Move>) -> Moves {
    let mut moves = moves.to_vec();
    moves.splice(range, with.into_iter().map(Arc::new));
    moves
}

/// Candidates that lack a half of the moves, a quarter and so on, down to one move.
fn cuts(moves: &[Arc<Move>]) -> Vec<Moves> {
    let sizes = std::iter::successors(Some(moves.len() / 2), |size| Some(size / 2));
    let cuts_of = |size: usize| {
        (0..moves.len()).step_by(size).map(move |start| start..(start + size).min(moves.len()))
    };
    let ranges = sizes.take_while(|size| *size > 0).flat_map(cuts_of);
    ranges.map(|range| splice(moves, range, Vec::new())).collect()
}

/// Candidates that lack a call and the decision on it, which cannot be removed one at a time. An
/// answer may take their place.
fn withdrawals(moves: &[Arc<Move>]) -> Vec<Moves> {
    let mut candidates = Vec::new();
    for decision in (0..moves.len()).filter(|at| matches!(*moves[*at], Move::Decide { .. })) {
        let undecided = splice(moves, decision..decision + 1, Vec::new());
        for (at, played) in moves[..decision].iter().enumerate() {
            let Move::Model { agent, reply } = &**played else { continue };
            if !reply.calls.is_empty() {
                let answer = Move::Model { agent: agent.clone(), reply: Reply::text(ANSWER) };
                let options = [Vec::new(), vec![answer]].into_iter().chain(plainer(played));
                candidates.extend(options.map(|with| splice(&undecided, at..at + 1, with)));
            }
        }
    }
    candidates
}

/// Candidates in which the model itself asks for what a person had edited its call to.
fn edits_by_the_model(moves: &[Arc<Move>]) -> Vec<Moves> {
    let mut candidates = Vec::new();
    for (decision, played) in moves.iter().enumerate() {
        let Move::Decide { place, choice: Choice::Edit(edit) } = &**played else { continue };
        let approval = Move::Decide { place: *place, choice: Choice::Approve };
        let approved = splice(moves, decision..decision + 1, vec![approval]);
        for (at, played) in moves[..decision].iter().enumerate() {
            let Move::Model { agent, reply } = &**played else { continue };
            for call in 0..reply.calls.len() {
                let (agent, mut reply) = (agent.clone(), reply.clone());
                reply.calls[call].arguments = edit.to_string();
                candidates.push(splice(&approved, at..at + 1, vec![Move::Model { agent, reply }]));
            }
        }
    }
    candidates
}

/// Candidates that lack a detour through other agents, or have one handoff in its place.
fn shortcuts(moves: &[Arc<Move>]) -> Vec<Moves> {
    let mut candidates = Vec::new();
    for start in 0..moves.len() {
        for end in start + 2..moves.len() {
            match (moves[start].speaker(), moves[end].speaker()) {
                (Some(from), Some(to)) if from != to => {
                    let handoff = Move::Model { agent: from.into(), reply: Reply::handoff(to) };
                    candidates.push(splice(moves, start..end, vec![handoff]));
                }
                _ => candidates.push(splice(moves, start..end, Vec::new())),
            }
        }
    }
    candidates
}

/// Candidates with one move made simpler.
fn simplifications(moves: &[Arc<Move>]) -> Vec<Moves> {
    let edits = moves.iter().enumerate().flat_map(|(at, it)| {
        plainer(it).into_iter().map(move |with| splice(moves, at..at + 1, with))
    });
    edits.filter(|candidate| weight(candidate) < weight(moves)).collect()
}

fn plainer(played: &Move) -> Vec<Vec<Move>> {
    let (agent, reply) = match played {
        Move::Model { agent, reply } => (agent, reply),
        other => return alternatives(other).into_iter().map(|it| vec![it]).collect(),
    };
    let edited = |edit: &dyn Fn(&mut Reply)| {
        let mut reply = reply.clone();
        edit(&mut reply);
        Move::Model { agent: agent.clone(), reply }
    };
    let mut options = Vec::new();
    if reply.calls.is_empty() {
        options.push(vec![edited(&|reply| reply.text = ANSWER.into())]);
    }
    for (at, call) in reply.calls.iter().enumerate() {
        if reply.calls.len() > 1 {
            options.push(vec![edited(&|reply| drop(reply.calls.remove(at)))]);
        }
        if at > 0 {
            let first = edited(&|reply| reply.calls.truncate(at));
            options.push(vec![first, edited(&|reply| drop(reply.calls.drain(..at)))]);
        }
        for arguments in smaller(&serde_json::from_str(&call.arguments).unwrap_or_default()) {
            options.push(vec![edited(&|reply| reply.calls[at].arguments = arguments.to_string())]);
        }
    }
    options
}

/// Moves that could stand in for one that is not a model's reply.
fn alternatives(played: &Move) -> Vec<Move> {
    let greeting = || Move::User(GREETING.into());
    match played {
        Move::User(_) | Move::Regenerate => vec![greeting()],
        Move::Notify(text) => vec![Move::User(text.clone()), Move::Notify(GREETING.into())],
        Move::Flow { name, .. } => vec![Move::Flow { name: name.clone(), task: GREETING.into() }],
        Move::Stop { agent } => {
            vec![Move::Model { agent: agent.clone(), reply: Reply::text(ANSWER) }]
        }
        Move::Rewind(_) => vec![Move::Rewind(1)],
        Move::HandTo { agent, payload } => {
            let payloads = payload.iter().flat_map(smaller).map(Some).chain([None]);
            let handovers = payloads.map(|payload| Move::HandTo { agent: agent.clone(), payload });
            [greeting()].into_iter().chain(handovers).collect()
        }
        Move::Decide { place, choice } => {
            let choices = match choice {
                Choice::Edit(edit) => [Choice::Approve]
                    .into_iter()
                    .chain(smaller(edit).into_iter().map(Choice::Edit))
                    .collect(),
                Choice::Answer(answer) => smaller(answer).into_iter().map(Choice::Answer).collect(),
                Choice::Approve | Choice::Reject => Vec::new(),
            };
            let others = choices.into_iter().map(|choice| Move::Decide { place: *place, choice });
            others.chain([Move::Decide { place: 0, choice: choice.clone() }]).collect()
        }
        Move::Model { .. } | Move::Outage { .. } | Move::StopTool { .. } | Move::Proceed => {
            Vec::new()
        }
    }
}

/// The value with one field or item less, at any depth. Strings and numbers stay as they are,
/// since the user's own values tell a better story than the least ones.
fn smaller(value: &Value) -> Vec<Value> {
    let mut options = Vec::new();
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let mut without = fields.clone();
                without.shift_remove(key);
                options.push(without.into());
                options.extend(smaller(field).into_iter().map(|less| replaced(value, key, less)));
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                let mut without = items.clone();
                without.remove(at);
                options.push(without.into());
                options.extend(smaller(item).into_iter().map(|less| replaced(value, at, less)));
            }
        }
        _ => {}
    }
    options
}

fn replaced(whole: &Value, at: impl serde_json::value::Index, part: Value) -> Value {
    let mut whole = whole.clone();
    whole[at] = part;
    whole
}
