//! Turns a desk's labelled messages into cases.

/// Each line is a message, the agents that it is handed to, its calls with their one argument, and
/// the facts that the user must be told. `|` separates the spellings of a fact.
macro_rules! cases {
    (
        start: $start:ty;
        $($message:literal =>
            [$($agent:ty),*], [$($tool:ident($argument:literal)),*], [$($($fact:literal)|+),*];)*
    ) => {{
        use swarm_test::eval::{Agent, Call, Case, Order};
        let mut numbers = 1..;
        vec![$(
            Case::new(format!("{}. {:.50}", numbers.next().unwrap_or(0), $message), ())
                .user($message)
                .path(Order::Exact, [Agent::of::<$start>(), $(Agent::of::<$agent>()),*])
                .calls(Order::Exact, [$(
                    Call::to::<$tool>().attempted().when(|given| given.values().eq([$argument]))
                ),*])
                $(.says_any([$($fact),+]))*
                // An echo of the prompt holds the facts too, but is no answer.
                .never_says("{").never_says("<").never_says("[")
        ),*]
    }};
}

pub(crate) use cases;
