//! Stands in for a model. Each run is a new process, so it goes by the request and not by a list.

use rust_decimal::Decimal;
use swarm_core::history::{CallKind, CallStatus, Role};
use swarm_core::models::{Reply, Request};
use swarm_core::prelude::*;

pub fn model() -> Model {
    Model::from_fn(|request| Ok(reply(request)))
}

fn reply(request: &Request<'_>) -> Reply {
    let mut newest_first = request.messages.iter().rev();
    let Some(input) = newest_first.clone().find(|it| it.role != Role::Agent) else {
        return Reply::text("How can I help?");
    };
    let call = newest_first.next().and_then(|message| message.calls.last());
    let call = call.filter(|call| call.kind == CallKind::Tool);
    if input.role == Role::Notice {
        return Reply::text(format!("I have news. {}", call.map_or(&input.text, |it| &it.result)));
    }
    // A message with an amount in it asks for a refund.
    let euros = input.text.split(' ').find_map(|word| word.parse::<Decimal>().ok());
    let agent = if euros.is_some() { "refunds" } else { "travel" };
    let Some(call) = call else {
        return match request.agent == agent {
            true => Reply::call("my_bookings", json!({})),
            false => Reply::handoff(agent),
        };
    };
    match (call.result.split_once(": ").filter(|_| call.name == "my_bookings"), euros) {
        (Some((booking, _)), Some(euros)) => {
            Reply::call("refund", json!({ "booking": booking, "euros": euros }))
        }
        (Some((_, status)), None) => Reply::text(status),
        _ if call.status == CallStatus::Deferred => {
            Reply::text("I have asked a colleague to approve that.")
        }
        _ => Reply::text(&call.result),
    }
}
