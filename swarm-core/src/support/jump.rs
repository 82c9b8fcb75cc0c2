//! The targets of a `Goto`.

use serde_json::Value;

use super::AgentItem;
use crate::graph::AgentKey;
use crate::tools::{Arguments, Goto, Jump};

/// An agent, or a tuple of agents.
pub trait Targets {
    const KEYS: &'static [AgentKey];
}

impl<A: AgentItem> Targets for A {
    const KEYS: &'static [AgentKey] = &[A::KEY];
}

/// Says that `Agent` is among these targets. The compiler infers `Position`.
#[diagnostic::on_unimplemented(
    message = "this jumps to `{Agent}`, which `Goto<{Self}>` does not list",
    label = "add `{Agent}` to the `Goto` in the return type, as in `Goto<(a, b)>`"
)]
pub trait Lists<Agent, Position> {}

pub struct Only;
pub struct At<const POSITION: usize>;

#[diagnostic::do_not_recommend]
impl<A> Lists<A, Only> for A {}

/// Implements both traits for the tuple in brackets, and then for each longer one.
macro_rules! tuples {
    ([$($name:ident $position:tt)*] $($later:tt)*) => {
        impl<$($name: AgentItem),*> Targets for ($($name,)*) {
            const KEYS: &'static [AgentKey] = &[$($name::KEY),*];
        }
        tuples!(@lists [$($name)*] $($name $position)*);
        tuples!(@grow [$($name $position)*] $($later)*);
    };
    (@grow [$($done:tt)*]) => {};
    (@grow [$($done:tt)*] $name:ident $position:tt $($later:tt)*) => {
        tuples!([$($done)* $name $position] $($later)*);
    };
    (@lists $all:tt $($name:ident $position:tt)*) => { $(tuples!(@one $all $name $position);)* };
    (@one [$($all:ident)*] $name:ident $position:tt) => {
        #[diagnostic::do_not_recommend]
        impl<$($all),*> Lists<$name, At<$position>> for ($($all,)*) {}
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);

pub fn jump<T, const N: usize>(
    name: &str,
    payload: [(&str, Result<Value, String>); N],
    message: String,
) -> Goto<T> {
    let payload = payload.into_iter().map(|(name, value)| Ok((name.to_owned(), value?)));
    let jump = payload
        .collect::<Result<_, String>>()
        .map(|payload| Jump::Agent { name: name.to_owned(), payload: Arguments(payload) });
    Goto::new(message, jump)
}
