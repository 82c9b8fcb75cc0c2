//! Items and swarms under `#[cfg]`, from `macro_rules!`, and inside functions.

use swarm_core::prelude::*;

use crate::Shop;

macro_rules! desk {
    ($name:ident, $tool:ident, $doc:literal, $context:ty, $input:ty, $limit:expr) => {
        #[doc = concat!("Count for the ", stringify!($name), " desk.")]
        #[tool(requires = ctx.refunds < $limit)]
        pub fn $tool(text: $input, #[param(default = $limit)] limit: u32, ctx: $context) -> bool {
            text.is_empty() || limit > 0
        }

        #[doc = $doc]
        #[agent(tools = [$tool])]
        pub fn $name() -> &'static str {
            $doc
        }
    };
}

desk!(sales, count_sales, "Sells.", &Shop, &str, 3);
desk!(returns, count_returns, "Takes goods back.", &mut Shop, String, 5);

macro_rules! pair {
    ($name:ident, $context:ident, $first:ident, $second:ident, $guard:expr) => {
        swarm! {
            /// Two desks.
            pub $name($context: Shop) {
                agents: [$first, $second];
                start: $first;
                $first -> $second when "{ctx.refunds} refunds" if $guard;
            }
        }
    };
}

pair!(SalesFirst, ctx, sales, returns, ctx.refunds > 0);
pair!(ReturnsFirst, ctx, returns, sales, history.messages().is_empty());

/// Is never compiled.
#[tool]
#[cfg(any())]
pub fn probe(missing: Missing) {}

/// Is compiled in its place.
#[cfg(not(any()))]
#[tool]
pub fn probe() {}

/// Has a tool in tests only.
#[cfg_attr(test, agent(tools = [probe]))]
#[cfg_attr(not(test), agent)]
pub fn tester() -> &'static str {
    "Test."
}

swarm! {
    #[cfg(any())]
    Absent(ctx: Missing) {
        agents: [missing];
        start: missing;
    }
}

#[test]
fn two_swarms_share_agents() {
    let (sales, returns) = (SalesFirst::graph(), ReturnsFirst::graph());
    assert_eq!(sales.members[0].agent.key, returns.members[1].agent.key);
    assert_eq!(sales.members[0].agent.tools[0].description, "Count for the sales desk.");
    assert!(sales.members[1].agent.tools[0].writes);
}

#[test]
fn items_can_be_local_to_a_function() {
    /// Greets.
    #[agent]
    fn greeter() -> &'static str {
        "Greet."
    }

    swarm! {
        Local() {
            agents: [greeter, tester];
            start: greeter;
            greeter -> tester;
        }
    }
    assert_eq!(Local::graph().members[1].agent.tools[0].name, "probe");
}
