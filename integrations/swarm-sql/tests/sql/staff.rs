//! Staff who decide on deferred calls while the customer goes on chatting.

use swarm_core::history::{Call, CallStatus};
use swarm_core::prelude::*;
use swarm_core::store::Store;
use swarm_core::{Decision, Error, ErrorKind, State};

use crate::desk::{Desk, Journal, Till, user_texts};

const MESSAGES: [&str; 3] = ["complain", "pay", "thanks"];

/// What the model asks for, and what staff make of it.
pub const CLAIMS: [(u32, u32); 2] = [(200, 150), (300, 300)];

/// Carries on from wherever the conversation stands, as the member of staff `name`.
pub async fn work(
    swarm: &Swarm<Desk>,
    store: &impl Store,
    id: &str,
    journal: &Journal,
    name: &str,
) {
    crate::database::until(async || {
        let mut chat = swarm.open(store, id, Till::default()).await.unwrap();
        match decide_and_chat(&mut chat, journal, name).await {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict) => false,
            outcome => outcome.map(|()| true).unwrap(),
        }
    })
    .await;
}

/// The first decision is saved alone, and a message follows it. `proceed` saves the second.
async fn decide_and_chat(
    chat: &mut Conversation<Desk>,
    journal: &Journal,
    name: &str,
) -> Result<(), Error> {
    loop {
        if chat.state().is_open() {
            chat.proceed().await?;
        }
        let said = user_texts(chat.state()).len();
        let approval = Decision::approve().by(name);
        match (said, &chat.pending()[..]) {
            (2, [first, _]) => {
                chat.decide(first.id(), approval.arguments(json!({ "euros": CLAIMS[0].1 })))?;
                chat.save().await?;
                journal.note(&format!("decided {} by {name}", first.call_id()));
            }
            (3, [second]) => {
                chat.decide(second.id(), approval)?;
                chat.proceed().await?;
                journal.note(&format!("decided {} by {name}", second.call_id()));
            }
            _ => {}
        }
        let Some(message) = MESSAGES.get(said) else { return Ok(()) };
        chat.send(*message).await?;
    }
}

/// The deferred calls as they stand now, with an outcome or without.
pub fn claims(state: &State) -> Vec<&Call> {
    let all = state.history().calls().chain(state.deferred().flat_map(|notice| &notice.calls));
    all.filter(|call| call.name == "compensate" && call.status != CallStatus::Deferred).collect()
}

/// Each decision on record, as the journal notes one that the store has acknowledged.
pub fn decisions(state: &State) -> Vec<String> {
    let of = |call: &Call| {
        let names = call.decisions.iter().map(|decision| decision.by.as_deref().unwrap());
        names.map(|name| format!("decided {} by {name}", call.id)).collect::<Vec<_>>()
    };
    claims(state).into_iter().flat_map(of).collect()
}

/// What must hold once [`work`] is through, whatever befell it on the way.
pub fn assert_worked_through(state: &State, journal: &Journal, case: &str) {
    assert_eq!(user_texts(state), MESSAGES, "{case}");
    assert!(!state.is_open() && state.deferred().next().is_none(), "{case}");
    assert_eq!((claims(state).len(), decisions(state).len()), (2, 2), "{case}");
    for (call, (_, granted)) in claims(state).into_iter().zip(CLAIMS) {
        match (call.status, journal.count(&format!("compensate {granted}"))) {
            (CallStatus::Ok, 1) | (CallStatus::Interrupted, 0 | 1) => {}
            (status, runs) => panic!("{case}: {granted} euros are {status:?} after {runs} runs"),
        }
    }
    assert_eq!(journal.count(&format!("compensate {}", CLAIMS[0].0)), 0, "{case}");
}
