//! What passengers and staff can do. In a server, each method would be a handler.

use std::sync::Arc;

use rust_decimal::Decimal;
use swarm_core::prelude::*;
use swarm_core::{Command, Decision, PendingCall};
use swarm_sql::{Listing, Store};
use uuid::Uuid;

use super::bookings::{Bookings, Result};
use super::desk::{Desk, Passenger};

/// Each passenger has one conversation, under their id.
pub struct Service {
    swarm: Swarm<Desk>,
    store: Store,
    bookings: Arc<dyn Bookings>,
}

/// A refund that waits for staff.
pub struct Claim {
    pub passenger: Uuid,
    pub call: PendingCall,
}

impl Service {
    pub fn new(model: Model, store: Store, bookings: Arc<dyn Bookings>) -> Self {
        Self { swarm: Desk::new(model, Arc::clone(&bookings)), store, bookings }
    }

    pub async fn say(&self, passenger: Uuid, text: &str) -> Result<String> {
        self.deliver(passenger, Command::send(text)).await
    }

    /// Gives what each passenger is told.
    pub async fn cancel_flight(&self, flight: &str) -> Result<Vec<String>> {
        let mut told = Vec::new();
        for passenger in self.bookings.cancel_flight(flight).await? {
            let notice = Command::notify(format!("Flight {flight} is cancelled."));
            told.push(self.deliver(passenger, notice).await?);
        }
        Ok(told)
    }

    pub async fn claims(&self) -> Result<Vec<Claim>> {
        let (mut claims, mut after) = (Vec::new(), None);
        loop {
            let page = self.store.list(Listing::awaiting_approval().after(after)).await?;
            for conversation in page.conversations {
                let passenger = conversation.id.parse()?;
                let state = self.store.read(&conversation.id).await?;
                let calls = state.into_iter().flat_map(|state| state.pending());
                claims.extend(calls.map(|call| Claim { passenger, call }));
            }
            after = page.next;
            if after.is_none() {
                return Ok(claims);
            }
        }
    }

    /// Approves the claim as it stands, or with another amount.
    pub async fn approve(&self, id: &str, staff: &str, euros: Option<Decimal>) -> Result<String> {
        let Claim { passenger, call } = self.claim(id).await?;
        let mut arguments = call.arguments().clone();
        arguments.extend(euros.map(|euros| ("euros".into(), json!(euros))));
        let decision = Decision::approve().by(staff).arguments(arguments);
        self.deliver(passenger, Command::decide(id, decision)).await
    }

    pub async fn reject(&self, id: &str, staff: &str, reason: &str) -> Result<String> {
        let decision = Decision::reject(reason).by(staff);
        self.deliver(self.claim(id).await?.passenger, Command::decide(id, decision)).await
    }

    async fn claim(&self, id: &str) -> Result<Claim> {
        let claim = self.claims().await?.into_iter().find(|claim| claim.call.id() == id);
        claim.ok_or_else(|| format!("no refund waits under the id {id}").into())
    }

    /// Passengers and staff can act at the same moment, so each waits for the other's turn to end.
    async fn deliver(&self, id: Uuid, command: Command<Desk>) -> Result<String> {
        let store = self.store.owned_by(id.to_string());
        let turn = self.swarm.deliver(&store, id.to_string(), Passenger { id }, command).await?;
        Ok(format!("{}: {}", turn.agent(), turn.text()))
    }
}
