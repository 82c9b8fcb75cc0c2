//! Messages, calls and steps have one id each, which is the same wherever they are seen.

use std::collections::HashSet;

use swarm_core::history::CallKind;
use swarm_core::hooks::{self, At, Point};

use crate::support::*;

/// Lists the orders.
#[tool]
async fn list() -> Vec<String> {
    vec!["A-1".into(), "B-2".into()]
}

/// Ships one.
#[tool(approval)]
async fn ship(order: String) -> String {
    order
}

/// Rates.
#[agent(output = u8)]
fn rater() -> &'static str {
    "Rate."
}

agents!(desk[list, ship]);

swarm! {
    Depot {
        agents: [desk, rater];
        start: desk;
        desk -> rater;
        desk -> dispatch;
        flow dispatch = list -> each ship;
    }
}

#[tokio::test]
async fn events_hooks_pending_calls_and_records_agree() {
    let same = |name| Reply::default().and_raw_call("same", name, "{}");
    let replies = [same("list"), same("dispatch"), to("rater"), Reply::answer(json!(5))];
    let log = Log::default();
    let hooked = log.clone();
    let hook = hooks::from_fn(move |point, at: At<'_, ()>| {
        if let Point::Call { .. } = point {
            hooked.push(format!("{} {}", at.message_id.unwrap(), at.call_id.unwrap()));
        }
        Ok(())
    });
    let mut chat = Depot::new(script(replies).model()).hook(hook).conversation(());
    let (mut events, _) = drain(chat.stream("Ship them.")).await;
    let pending = chat.pending();
    pending.iter().for_each(|call| chat.approve(call.id()).unwrap());
    events.extend(drain(chat.stream_proceed()).await.0);

    let steps = chat.state().steps();
    let messages = chat.history().messages().iter().chain(steps.iter().flat_map(|it| &it.messages));
    let stored: Vec<_> =
        messages.flat_map(|it| it.calls.iter().map(|call| (it.id, call))).collect();
    assert_eq!(stored.iter().map(|(_, call)| &call.id).collect::<HashSet<_>>().len(), 7);
    for (message, call) in &stored {
        let announces = |it: &&swarm_core::Event| matches!(&it.kind, EventKind::Call { id, .. } if *id == call.id);
        let event = events.iter().find(announces).unwrap();
        assert_eq!((event.message_id, event.call_kind), (Some(*message), Some(call.kind)));
        let is_hooked = log.entries().contains(&format!("{message} {}", call.id));
        assert_eq!(is_hooked, call.kind == CallKind::Tool);
    }
    let kinds: Vec<_> = chat.history().calls().map(|call| call.kind).collect();
    assert_eq!(kinds, [CallKind::Tool, CallKind::Flow, CallKind::Handoff, CallKind::Answer]);

    assert_eq!(steps.iter().map(|step| step.id).collect::<HashSet<_>>().len(), 5);
    let (each, flow) = (&steps[3], &steps[4]);
    assert_eq!((each.parent, flow.parent), (Some(flow.id), None));
    assert_eq!(flow.call_id.as_ref(), Some(&chat.history().calls().nth(1).unwrap().id));
    for (call, order) in pending.iter().zip(["A-1", "B-2"]) {
        let step = steps.iter().find(|step| Some(step.id) == call.step_id()).unwrap();
        assert_eq!((step.parent, &step.inputs[..]), (Some(each.id), &[json!(order)][..]));
        assert_eq!(step.messages[0].calls[0].id, call.id());
    }
}

#[tokio::test]
async fn a_pending_id_is_unique_across_conversations_whatever_the_model_calls_it() {
    let reply = || Reply::default().and_raw_call("call_0", "ship", r#"{"order":"A-1"}"#);
    let swarm = Depot::new(script([reply(), reply()]).model());
    let first = swarm.conversation(()).send("Ship.").await.unwrap();
    let second = swarm.conversation(()).send("Ship.").await.unwrap();
    assert_ne!(first.pending()[0].id(), second.pending()[0].id());
}

#[tokio::test]
async fn a_hook_sees_the_ids_that_a_replys_calls_keep() {
    let add = |reply: Reply, name| reply.and_raw_call("call_0", name, r#"{"order":"A-1"}"#);
    let reply = |names: [_; 2]| names.into_iter().fold(Reply::default(), add);
    let (model, log) =
        (script([reply(["list", "list"]), add(reply(["ship", "list"]), "ship")]), Log::default());
    let seen = log.clone();
    let drop_first_shipment = hooks::from_fn(move |point, _: At<'_, ()>| {
        if let Point::Reply(reply) = point {
            reply.calls.drain(..usize::from(reply.calls[0].name == "ship"));
            reply.calls.iter().for_each(|call| seen.push(&call.id));
        }
        Ok(())
    });
    let mut chat = Depot::new(model.model()).hook(drop_first_shipment).conversation(());
    chat.send("Ship.").await.unwrap();
    let calls = chat.history().calls().chain(&chat.state().open_reply().unwrap().calls);
    assert_eq!(log.entries(), calls.map(|call| call.id.clone()).collect::<Vec<_>>());
}

/// Has the customer sign.
#[tool(external)]
fn sign() -> bool;

agents!(courier[sign]);

swarm! { Doorstep { agents: [courier]; start: courier; } }

#[tokio::test]
async fn the_id_of_an_external_call_is_unique_across_conversations_too() {
    let reply = || Reply::default().and_raw_call("call_0", "sign", "{}");
    let swarm = Doorstep::new(script([reply(), reply()]).model());
    let first = swarm.conversation(()).send("Deliver.").await.unwrap();
    let second = swarm.conversation(()).send("Deliver.").await.unwrap();
    assert_ne!(first.pending()[0].id(), second.pending()[0].id());
}
