//! The tools and agents that random graphs are made of. Each checks that it was allowed to run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use swarm_core::Graph;
use swarm_core::graph::{Callee, Guard, Member, Target};

use crate::support::*;

#[data]
#[derive(Clone, Debug, Default)]
pub struct World {
    pub flags: [bool; 3],
    flips: u32,
}

impl World {
    /// Guards 0 to 2 ask for a flag to be set, and 3 to 5 for it to be clear. A subswarm has the next six.
    pub fn satisfies(&self, guard: usize) -> bool {
        self.flags[guard % 3] == (guard % 6 < 3)
    }

    fn passes(&self, guard: &Option<Guard>) -> bool {
        guard.as_ref().is_none_or(|guard| self.satisfies(guard.id))
    }
}

#[data]
pub struct Order {
    /// Unique to the call.
    serial: u64,
    /// The agent that made it.
    by: String,
    /// Decides what it does.
    n: u64,
}

/// What stands before the names of one swarm's agents.
pub struct Prefix(pub String);

pub struct Watch {
    pub graph: Graph,
    pub slow_tools: bool,
    /// The key of each call that has started, by its serial number.
    pub started: Mutex<HashMap<u64, Option<CallKey>>>,
    pub approved: Log,
    pub faults: Log,
    pub seen: Log,
}

impl Watch {
    fn check(&self, holds: bool, fault: impl FnOnce() -> String) {
        if !holds {
            self.faults.push(fault());
        }
    }

    pub fn index(&self, name: &str) -> usize {
        self.graph.members.iter().position(|member| member.agent.key.name == name).unwrap()
    }

    fn member(&self, name: &str) -> &Member {
        &self.graph.members[self.index(name)]
    }

    /// Whether the agent's `requires` holds, and that of each swarm around it.
    fn admits(&self, agent: &str, world: &World) -> bool {
        let callee = Callee::Agent(self.index(agent));
        let mut around = self.graph.swarms.iter().filter(|swarm| swarm.contains(callee));
        world.passes(&self.member(agent).requires) && around.all(|it| world.passes(&it.requires))
    }

    async fn runs(&self, tool: &str, order: &Order, world: &World, key: Option<&CallKey>) {
        let caller = self.member(&order.by);
        let has_tool = caller.agent.tools.iter().any(|own| own.name == tool);
        self.check(has_tool && self.admits(&order.by, world), || {
            format!("{} ran {tool}", order.by)
        });
        if let Some(earlier) = self.started.lock().unwrap().insert(order.serial, key.cloned()) {
            self.check(key.is_some() && earlier.as_ref() == key, || format!("{tool} ran twice"));
            self.seen.push("a keyed repeat");
        }
        if self.slow_tools || key.is_some() {
            sleep(order.n % 15).await;
        }
    }

    fn speaks(&self, agent: &str, world: &World, history: &History) -> String {
        self.check(self.admits(agent, world), || format!("{agent} spoke"));
        let latest = history.transfers().iter().filter(|t| t.position == history.messages().len());
        for transfer in latest.filter(|_| agent.contains("desk")) {
            let from = self.member(&transfer.from);
            let leads_there = |to: usize| self.graph.members[to].agent.key.name == transfer.to;
            let declared = match transfer.cause {
                Cause::Handoff => from.handoffs.iter().any(|edge| {
                    matches!(edge.to, Target::Agent(to) if leads_there(to))
                        && world.passes(&edge.guard)
                }),
                Cause::Redirect => from
                    .redirects
                    .iter()
                    .any(|edge| leads_there(edge.to) && world.passes(&edge.guard)),
                _ => true,
            };
            let admitted = self.admits(&transfer.to, world);
            self.check(declared && admitted, || format!("{transfer:?}"));
        }
        format!("{world:?}")
    }
}

/// Flips a flag.
#[tool]
async fn flip(order: Order, ctx: &mut World, watch: &Arc<Watch>) {
    watch.runs("flip", &order, ctx, None).await;
    // An approved call reads the live context, so beside this writer its guards would race.
    ctx.flags[order.n as usize % 3] ^= watch.slow_tools || !order.by.ends_with("writer");
    ctx.flips += 1;
}

/// Reads beside others.
#[tool(concurrent, requires = !ctx.flags[0])]
async fn peek(order: Order, ctx: &World, watch: &Arc<Watch>) -> World {
    watch.check(!ctx.flags[0], || "peek ran without its `requires`".into());
    watch.runs("peek", &order, ctx, None).await;
    ctx.clone()
}

/// Waits for a person.
#[tool(approval, requires = !ctx.flags[1])]
async fn risky(order: Order, ctx: &World, watch: &Arc<Watch>) {
    let approved = watch.approved.entries().contains(&order.serial.to_string());
    watch.check(approved && !ctx.flags[1], || "risky ran without leave".into());
    watch.runs("risky", &order, ctx, None).await;
}

/// The context with an order, as its approver saw them.
pub fn as_shown(order: &Value, context: &Value) -> String {
    format!("{order} {context}")
}

async fn is_allowed(order: &Order) -> Result<(), ToolError> {
    sleep(order.n % 4).await;
    if order.n.is_multiple_of(7) { Err(ToolError::new("Not allowed.")) } else { Ok(()) }
}

/// Waits for a person while the conversation goes on.
#[tool(check = is_allowed(&order).await, approval, deferred)]
async fn later(order: Order, ctx: &mut World, watch: &Arc<Watch>) {
    let approved = watch.approved.entries().contains(&as_shown(&json!(order), &json!(ctx)));
    watch.check(approved && !order.n.is_multiple_of(7), || "later did not run as shown".into());
    watch.runs("later", &order, ctx, None).await;
    ctx.flips += 1;
}

/// Is performed elsewhere.
#[tool(check = is_allowed(&order).await, external, deferred)]
fn ask(order: Order) -> u64;

/// Is safe to repeat.
#[tool(concurrent)]
async fn keyed(order: Order, ctx: &World, key: &CallKey, watch: &Arc<Watch>) {
    watch.runs("keyed", &order, ctx, Some(key)).await;
}

/// Fails in some way.
#[tool(timeout = "20ms")]
async fn broken(order: Order, ctx: &World, watch: &Arc<Watch>) -> Result<(), ToolError> {
    watch.runs("broken", &order, ctx, None).await;
    match order.n % 3 {
        0 if watch.slow_tools => std::future::pending().await,
        // Unlike `panic!`, this prints nothing.
        1 => std::panic::resume_unwind(Box::new("broken")),
        _ => Err(ToolError::new("Broken.")),
    }
}

/// Steers.
#[tool]
async fn jump(order: Order, ctx: &World, watch: &Arc<Watch>) -> Goto<(desk0, desk1, desk2)> {
    watch.runs("jump", &order, ctx, None).await;
    match order.n % 6 {
        0 => desk0::goto("Jumped."),
        1 => desk1::goto("Jumped."),
        2 => desk2::goto("Jumped."),
        3 => Goto::user("Jumped."),
        4 => Goto::end("Jumped."),
        _ => Goto::stay("Stayed."),
    }
}

macro_rules! watched_agents {
    ($($name:ident($($option:tt)*);)*) => {$(
        /// A colleague.
        #[agent($($option)*)]
        pub fn $name(ctx: &World, history: &History, watch: &Arc<Watch>, prefix: &Prefix) -> String {
            watch.speaks(&format!("{}{}", prefix.0, stringify!($name)), ctx, history)
        }
    )*};
}

watched_agents! {
    desk0(tools = [flip, peek, risky, keyed, later]);
    desk1(tools = [flip, broken, jump, later, ask]);
    desk2(tools = [flip, peek, risky, keyed, broken, jump]);
    desk3(tools = [flip, risky], output = Vec<u8>);
    writer(tools = [flip, risky, keyed]);
    reader(tools = [peek, risky, jump]);
    lister(tools = [peek], output = Vec<u8>);
    item(tools = [peek, risky, keyed]);
    left(tools = [keyed, broken]);
    right(tools = [peek, risky, ask]);
}
