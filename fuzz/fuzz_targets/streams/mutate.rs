//! Changes a body and keeps its JSON valid, which a change to its bytes seldom does.

use fastrand::Rng;
use swarm_core::json;
use swarm_core::serde_json::{self, Value};

/// Repeats or drops an event, or changes one value in it.
pub fn events(body: &str, random: &mut Rng) -> Option<String> {
    let mut events: Vec<_> = body.split("\n\n").map(String::from).collect();
    let (at, other) = (random.usize(..events.len()), random.choice(&events)?.clone());
    match random.u8(..8) {
        0 => events.insert(at, other),
        1 => drop(events.remove(at)),
        _ => {
            let (head, mut data) = split(&events[at])?;
            let graft = pick(&mut split(&other)?.1, random).take();
            change(pick(&mut data, random), graft, random);
            events[at] = format!("{head}{data}");
        }
    }
    Some(events.join("\n\n"))
}

fn split(event: &str) -> Option<(&str, Value)> {
    let (head, data) = event.split_at(event.find('{')?);
    Some((head, serde_json::from_str(data).ok()?))
}

fn pick<'v>(value: &'v mut Value, random: &mut Rng) -> &'v mut Value {
    let parts = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let Some(parts @ 1..) = parts.filter(|_| random.u8(..5) > 0) else { return value };
    let part = match value {
        Value::Object(fields) => fields.values_mut().nth(random.usize(..parts)),
        items => items.get_mut(random.usize(..parts)),
    };
    pick(part.unwrap(), random)
}

fn change(value: &mut Value, graft: Value, random: &mut Rng) {
    let odd = json!([null, true, -1, 0, 1, u64::MAX, 1e99, "", " ", "é", "{}", "</think>", [], {}]);
    match (random.u8(..3), value, graft) {
        (0, value, _) => *value = random.choice(odd.as_array().unwrap()).unwrap().clone(),
        (1, Value::String(text), Value::String(more)) => text.push_str(&more),
        (1, Value::String(text), _) => {
            text.truncate(text.floor_char_boundary(random.usize(..=text.len())));
        }
        (1, Value::Array(items), graft) => items.push(graft),
        (1, Value::Object(fields), Value::Object(more)) => fields.extend(more),
        (_, value, graft) => *value = graft,
    }
}
