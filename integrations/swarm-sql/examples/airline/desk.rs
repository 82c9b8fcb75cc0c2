//! The support desk. Code, not the prompt, decides whose booking it is and who may refund how much.

use std::sync::Arc;

use rust_decimal::Decimal;
use swarm_core::prelude::*;
use uuid::Uuid;

use super::bookings::{Booking, Bookings};

/// Up to this many euros of a booking are refunded without asking staff.
const GOODWILL: Decimal = Decimal::ONE_HUNDRED;

/// Who has signed in. No model can change it.
#[data]
#[derive(Clone)]
pub struct Passenger {
    pub id: Uuid,
}

/// List the passenger's bookings.
#[tool(read_only)]
async fn my_bookings(ctx: &Passenger, db: &Arc<dyn Bookings>) -> Result<String, ToolError> {
    let line = |Booking { id, flight, is_cancelled, fare, refunded }| {
        let status = if is_cancelled { "cancelled" } else { "on time" };
        format!("{id}: {flight} is {status}. Its fare is {fare} euros, with {refunded} refunded.")
    };
    Ok(db.of_passenger(ctx.id).await?.into_iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// Pay back some or all of a booking's fare.
#[tool(
    check = may_refund(booking, euros, ctx, db).await,
    // Earlier refunds count too, so that a large one cannot be split into small ones.
    approval = own_booking(booking, ctx, db).await?.refunded + euros > GOODWILL,
    deferred,
)]
async fn refund(
    booking: Uuid,
    #[param(range = 0.01..)] euros: Decimal,
    ctx: &Passenger,
    db: &Arc<dyn Bookings>,
    key: &CallKey,
) -> Result<String, ToolError> {
    let Booking { id, flight, .. } = own_booking(booking, ctx, db).await?;
    db.refund(id, euros, key.as_str()).await?;
    Ok(format!("Refunded {euros} euros for {flight}."))
}

async fn may_refund(
    booking: Uuid,
    euros: Decimal,
    passenger: &Passenger,
    db: &Arc<dyn Bookings>,
) -> Result<(), ToolError> {
    let Booking { fare, refunded, .. } = own_booking(booking, passenger, db).await?;
    match fare - refunded {
        _ if euros != euros.round_dp(2) => Err(ToolError::new("Give the amount in whole cents.")),
        left if euros > left => Err(ToolError::new(format!("Only {left} euros are left."))),
        _ => Ok(()),
    }
}

/// Somebody else's booking looks the same as one that does not exist.
async fn own_booking(
    id: Uuid,
    passenger: &Passenger,
    db: &Arc<dyn Bookings>,
) -> Result<Booking, ToolError> {
    let booking = db.of_passenger(passenger.id).await?.into_iter().find(|it| it.id == id);
    booking.ok_or_else(|| ToolError::new("This passenger has no such booking."))
}

/// Answers questions about bookings and flights.
#[agent(tools = [my_bookings])]
fn travel() -> &'static str {
    "You work for an airline. Answer briefly, from the passenger's bookings."
}

/// Pays fares back.
#[agent(tools = [my_bookings, refund])]
fn refunds() -> &'static str {
    "You work for an airline. Look the booking up, refund what is asked for, and say what happened."
}

swarm! {
    pub Desk(ctx: Passenger, db: Arc<dyn Bookings>) {
        agents: [travel, refunds];
        start: travel;

        travel -> refunds when "the passenger wants money back";
        refunds -> travel when "the passenger asks about anything else";
    }
}
