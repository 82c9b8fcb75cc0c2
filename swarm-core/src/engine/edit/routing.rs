//! Who had the conversation when each message came, so that a rewind can give it back to them.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::chat::ActiveAgent;
use crate::graph::NOTE_PARAMETER;
use crate::history::{Call, CallKind, CallStatus, Cause, Message, MessageId, Role};
use crate::tools::parse_arguments;

/// The active agent and its senders at the time that a message arrived. It holds for later messages
/// too, so one is written only after a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct Routing {
    pub message: MessageId,
    active: Option<ActiveAgent>,
    senders: Vec<ActiveAgent>,
    /// How many transfers and rewinds there had been.
    after: (usize, usize),
}

impl Engine<'_> {
    /// Adds a message that no agent wrote, to which the conversation may later be rewound.
    pub(in crate::engine) fn push_input(&mut self, message: Arc<Message>) {
        self.state.history.push(message);
        self.note_routing();
    }

    /// Notes who is to answer the newest message.
    pub(in crate::engine) fn note_routing(&mut self) {
        let (head, history) = (&self.state.head, &self.state.history);
        let Some(message) = history.messages().last() else { return };
        let after = (history.transfers().len(), history.rewinds().len());
        let last = self
            .state
            .routings
            .last()
            .map(|it| (it.active.as_ref().map(ActiveAgent::identity), it.after));
        // The senders change only with a transfer, or with an ending, which changes `active`.
        if last.unwrap_or_default() != (head.active.as_ref().map(ActiveAgent::identity), after) {
            let (active, senders) = (head.active.clone(), head.senders.clone());
            let routing = Routing { message: message.id, active, senders, after };
            self.state.routings.push(Arc::new(routing));
        }
    }

    /// Before the history is cut at `cut`, gives the conversation back to the agent that had it
    /// when the message at `routed_at` came, or to the start agent if the program no longer has
    /// that one.
    pub(super) fn restore_routing(&mut self, cut: usize, routed_at: usize) {
        let history = &self.state.history;
        let after = (history.transfers().len(), history.rewinds().len());
        let by_message: HashMap<_, _> =
            self.state.routings.iter().map(|it| (it.message, it)).collect();
        let routing_at = |position: usize| {
            let earlier = history.messages().get(..=position)?;
            Some(match earlier.iter().rev().find_map(|it| by_message.get(&it.id)) {
                Some(routing) => (routing.active.clone(), routing.senders.clone()),
                None => self.routing_from_transfers(position),
            })
        };
        // A notice stays, while the handoffs before it and the messages that noted them may not.
        let later = history.messages().iter().enumerate().skip(cut);
        let of_notices = later.filter(|(_, it)| it.role == Role::Notice).filter_map(|(at, it)| {
            let (active, senders) = routing_at(at.min(routed_at))?;
            Some(Arc::new(Routing { message: it.id, active, senders, after }))
        });
        let (of_notices, restored) = (Vec::from_iter(of_notices), routing_at(routed_at));
        self.state.routings.extend(of_notices);
        if let Some((mut active, senders)) = restored {
            active.take_if(|active| active.fit(self.program).is_err());
            (self.state.head.active, self.state.head.senders) = (active, senders);
        }
    }

    /// For a message that came before any transfer, or before routings were saved.
    fn routing_from_transfers(&self, position: usize) -> (Option<ActiveAgent>, Vec<ActiveAgent>) {
        let (head, history) = (&self.state.head, &self.state.history);
        let transfers = history.transfers();
        let (earlier, later) =
            transfers.split_at(transfers.partition_point(|it| it.position <= position));
        let arrival = match (earlier.last(), later.first()) {
            (Some(_), None) => return (head.active.clone(), head.senders.clone()),
            (Some(arrival), Some(next)) if arrival.to == next.from => arrival,
            _ => return (None, Vec::new()),
        };
        let active = self.program.agent_named(&arrival.to).map(|agent| {
            let reply = arrival.position.checked_sub(1).and_then(|it| history.messages().get(it));
            let is_taken = |it: &&Call| it.kind == CallKind::Handoff && it.status == CallStatus::Ok;
            let handoff = reply.filter(|_| arrival.cause == Cause::Handoff);
            let payload = handoff.and_then(|reply| {
                let arguments = parse_arguments(&reply.calls.iter().find(is_taken)?.arguments);
                let mut payload =
                    self.program.agents[agent].handoff.decode(arguments.ok()?).ok()?;
                payload.take_text(NOTE_PARAMETER);
                Some(Arc::new(payload))
            });
            ActiveAgent::new(self.program, agent, payload)
        });
        (active, Vec::new())
    }
}
