//! Changes an input and keeps its JSON valid, which a change to its bytes seldom does.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use swarm_core::json;
use swarm_core::serde_json::{self, Value};

/// A mutator for inputs whose paragraphs each end in a JSON object.
pub fn paragraphs(input: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    if random.u8(..4) > 0
        && let Ok(text) = str::from_utf8(&input[..size])
        && let Some(text) = change_paragraph(text, &mut random)
        && let Some(room) = input[..max_size].get_mut(..text.len())
    {
        room.copy_from_slice(text.as_bytes());
        return text.len();
    }
    fuzzer_mutate(input, size, max_size)
}

/// Repeats or drops a paragraph, or changes one value in it.
fn change_paragraph(text: &str, random: &mut Rng) -> Option<String> {
    let mut all: Vec<_> = text.split("\n\n").map(String::from).collect();
    let (at, other) = (random.usize(..all.len()), random.choice(&all)?.clone());
    match random.u8(..8) {
        0 => all.insert(at, other),
        1 => drop(all.remove(at)),
        _ => {
            let (head, mut data) = split(&all[at])?;
            let graft = pick(&mut split(&other)?.1, random).take();
            change(pick(&mut data, random), graft, random);
            all[at] = format!("{head}{data}");
        }
    }
    Some(all.join("\n\n"))
}

fn split(paragraph: &str) -> Option<(&str, Value)> {
    let (head, data) = paragraph.split_at(paragraph.find('{')?);
    Some((head, serde_json::from_str(data).ok()?))
}

fn pick<'v>(value: &'v mut Value, random: &mut Rng) -> &'v mut Value {
    let parts = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let Some(parts @ 1..) = parts.filter(|_| random.u8(..10) > 0) else { return value };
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
        (1, value @ Value::Number(_), _) => *value = random.u8(..20).into(),
        (1, Value::Array(items), graft) => items.push(graft),
        (1, Value::Object(fields), Value::Object(more)) => fields.extend(more),
        (_, value, graft) => *value = graft,
    }
}
