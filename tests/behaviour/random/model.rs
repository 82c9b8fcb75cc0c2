//! A hostile model. Its reply depends only on what it is shown, so a repeated request gets the same.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use swarm_core::Message;

use crate::support::*;

const NAMES: &str = "flip peek risky keyed later ask broken jump inner outer final_answer transfer_to_desk0 \
                     transfer_to_desk1 transfer_to_desk2 transfer_to_desk3 transfer_to_writer 💥 ";
const JUNK: [&str; 6] = ["", "null", "[1]", r#"{"order":{"serial":1,"#, r#"{"order":7}"#, "\0"];

/// A message without its ids, its times and the serial numbers in its arguments.
pub fn gist(message: &Message) -> String {
    let calls = message.calls.iter().map(|call| {
        // Which steps had finished when another failed is a matter of timing.
        let is_failure = call.status == CallStatus::Failed;
        let cause = call.result.split_once("\n\n[result of").filter(|_| is_failure);
        (&call.name, call.status, cause.map_or(&*call.result, |(cause, _)| cause))
    });
    format!("{}: {} {:?}", message.author, message.text, calls.collect::<Vec<_>>())
}

pub fn hostile(seed: u64) -> Model {
    let serial = AtomicU64::new(0);
    let model = Paced::new(move |request| {
        let mut hasher = DefaultHasher::new();
        let last = request.messages.iter().rev().take(3).map(|message| gist(message));
        // Without the paragraph on handoffs, so that rewording it leaves the runs as they are.
        let instructions = request.instructions.split("\n\n").next().unwrap();
        (seed, &request.agent, instructions, request.messages.len()).hash(&mut hasher);
        last.for_each(|gist| gist.hash(&mut hasher));
        let rng = &mut Rng::with_seed(hasher.finish());
        (rng.u64(1..20), reply(rng, request, &serial))
    });
    model.model()
}

fn reply(
    rng: &mut Rng,
    request: &RecordedRequest,
    serial: &AtomicU64,
) -> Result<Reply, ModelError> {
    let (agent, offered) = (&request.agent, request.tool_names());
    let list = json!({ "answer": (0..rng.u8(..5)).collect::<Vec<_>>() });
    // A step that has run out of retries gets new ones when it is resumed, so none runs out.
    let own = request.messages.iter().rev().take_while(|message| message.role != Role::User);
    let own = own.count();
    let must_answer = !agent.contains("desk") && (own > 1 || agent.ends_with("lister"));
    match rng.u8(..100) {
        roll if roll == 0 || own > 10 => return Err(outage()),
        1 => return Ok(say(" ")),
        _ if agent == "(manager)" => return Ok(say(&format!("desk{}", rng.u8(..5)))),
        roll if roll < 35 || must_answer => {
            let typed = offered.contains(&"final_answer") && (must_answer || rng.bool());
            return Ok(if typed { Reply::answer(list) } else { say(&rng.u32(..).to_string()) });
        }
        _ => {}
    }
    let mut reply = say(if rng.bool() { "" } else { "One moment." });
    for _ in 0..rng.u8(1..5) {
        let name = match rng.u8(..4) {
            1.. if !offered.is_empty() => offered[rng.usize(..offered.len())],
            _ => rng.choice(NAMES.split(' ').collect::<Vec<_>>()).unwrap(),
        };
        let order = json!({ "serial": serial.fetch_add(1, Relaxed), "by": agent, "n": rng.u8(..) });
        let arguments = match rng.u8(..10) {
            0 => rng.choice(JUNK).unwrap().to_owned(),
            _ if name == "final_answer" => list.to_string(),
            _ if name.len() <= 6 && !["inner", "outer"].contains(&name) => {
                json!({ "order": order }).to_string()
            }
            _ => json!({ "note": rng.u8(..).to_string() }).to_string(),
        };
        reply = reply.and_raw_call(rng.choice(["", "same", "c00000002"]).unwrap(), name, arguments);
    }
    Ok(reply)
}
