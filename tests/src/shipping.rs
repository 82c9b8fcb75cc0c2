//! Another team's swarm, in another crate than the tests that include it. Its items are private.

use swarm_core::prelude::*;

/// Where things go. Other contexts have one too.
#[data]
#[derive(Clone, Debug, Default)]
pub struct Address {
    /// The city.
    pub city: String,
}

/// The context of [`Shipping`].
#[data]
#[derive(Clone, Debug, Default)]
pub struct Parcel {
    /// Where it goes.
    pub to: Address,
}

impl Contains<Address> for Parcel {
    fn part(&self) -> &Address {
        &self.to
    }

    fn part_mut(&mut self) -> &mut Address {
        &mut self.to
    }
}

/// Change the address.
#[tool]
pub fn move_to(city: String, ctx: &mut Address) -> String {
    format!("Moved from {}.", std::mem::replace(&mut ctx.city, city))
}

/// Finds the parcel.
#[agent(tools = [move_to])]
fn triage(ctx: &Address) -> String {
    format!("The parcel goes to {}.", ctx.city)
}

/// Weigh a parcel.
#[tool]
fn weigh(contents: &str) -> usize {
    contents.len()
}

swarm! {
    /// Deliveries and addresses.
    pub Shipping(ctx: Parcel) {
        agents: [triage];
        start: triage;
        triage then end;
        flow weight = weigh;
    }
}
