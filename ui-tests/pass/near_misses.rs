//! Wiring that is one step away from an error.

use swarm_core::prelude::*;

use crate::{
    Db, Shop, billing, cashier, critic, disputes, doorman, orders, planner, questions, refund,
    tracker, triage, writer,
};

swarm! {
    /// Each loop has one way out.
    pub Loops(ctx: Shop) {
        agents: [triage, billing, orders, doorman, writer];
        start: triage;
        triage then billing;
        billing then triage;
        billing => doorman if ctx.customer.is_none();
        doorman then stay;
        orders then writer;
        writer then orders;
        writer requires ctx.refunds < 3;
    }
}

swarm! {
    /// A `=>` hides nothing if it has a guard, or if its target can refuse it.
    pub Redirects(ctx: Shop) {
        agents: [triage, billing, orders];
        start: triage;
        triage => billing if ctx.refunds > 2;
        triage => billing if ctx.customer.is_some();
        triage => orders;
        triage -> billing;
        orders requires ctx.customer.is_some();
    }
}

swarm! {
    /// Agents that are reached with no edge of their own.
    pub Reached(ctx: Shop, db: Db) {
        agents: [triage, billing, doorman, orders, tracker, writer];
        start: triage;
        escalate: tracker;
        triage then auto;
        flow draft = writer;
    }
}

swarm! {
    /// An edge refines a pair of peers, and the model supplies a payload.
    pub Peers(ctx: Shop) {
        agents: [triage, billing, crate::orders, disputes];
        triage -> billing if ctx.customer.is_some();
        peers: [triage, billing, orders, disputes];
        start: triage
    }
}

swarm! {
    /// Flows alone need no start. Writers take turns, and an agent may be in several flows.
    pub Flows(ctx: Shop) {
        agents: [planner, writer, critic, cashier];
        flow refunds = cashier -> refund, writer;
        flow ask = user -> critic -> user repeat 2 until user == "done";
        flow nested = writer -> ask -> refunds;
        flow survey = planner -> questions -> each writer, each critic -> self::join(critic);
    }
}

/// Join some texts.
#[tool]
pub fn join(texts: &[String], #[param(default = ", ")] separator: &str) -> String {
    texts.join(separator)
}

/// Items whose types cannot be seen from outside.
pub mod guarded {
    use swarm_core::prelude::*;

    /// Not the context of that name.
    #[data]
    struct Shop {
        address: String,
    }

    /// Find a branch.
    #[tool]
    fn find(shop: Shop, city: String, _api_key: &String) -> String {
        shop.address + &city
    }

    /// Gives directions.
    #[agent(tools = [find])]
    #[allow(private_interfaces)]
    pub fn guide(shop: Option<Shop>) -> String {
        shop.map_or_else(String::new, |shop| shop.address)
    }
}

swarm! {
    /// A `String` dependency makes no `String` parameter a forgery, nor does a namesake type.
    pub Namesakes(ctx: Shop, api_key: String) {
        agents: [guarded::guide];
        start: guide;
    }
}

/// Names a value of a type, and holds none.
#[data]
pub struct Id<T> {
    number: u32,
    #[serde(skip)]
    of: std::marker::PhantomData<T>,
}

/// Some of a longer list.
#[data]
pub struct Page<T> {
    items: Vec<T>,
}

/// A type that holds itself through a generic one.
#[data]
pub struct Region {
    shop: Id<Shop>,
    parts: Page<Region>,
}

/// Count the parts of a region.
#[tool]
pub fn count_parts(region: Region, except: Page<Id<Shop>>) -> usize {
    let is_left_out = |part: &Region| except.items.iter().any(|it| it.number == part.shop.number);
    region.parts.items.iter().filter(|part| !is_left_out(part)).count()
}

swarm! {
    /// A type that only names the context is no forgery of it.
    pub Markers(ctx: Shop) {
        flow count = count_parts;
    }
}

#[test]
fn an_explicit_edge_refines_its_pair_only() {
    let guarded = |member: usize| {
        let handoffs = &Peers::graph().members[member].handoffs;
        handoffs.iter().map(|handoff| handoff.guard.is_some()).collect::<Vec<_>>()
    };
    assert_eq!(guarded(0), [true, false, false]);
    assert_eq!(guarded(1), [false, false, false]);
}
