//! Facts about types, as constants.
//!
//! `Probe::<T>::FACT` finds the inherent item if `T` meets its bounds, and the one in [`Fallback`]
//! if not. This works only where `T` is a concrete type, as it is in generated code.

use std::fmt::Display;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::closed::rewrite;
use super::*;
use crate::graph::{Agent, AgentKey, Tool};
use crate::tools::{
    ArgumentError, CallKey, Context, Flattened, Parameter, Parameters, Reader, json, read_as,
};

pub struct Probe<T: ?Sized>(PhantomData<T>);

pub type Expose = fn(&mut Environment);

/// Declares each item twice: with its value where the bounds hold, and with its value otherwise.
macro_rules! probes {
    ($(impl[$($generics:tt)*] $subject:ty $(where [$($bounds:tt)*])? {
        $(const $name:ident: $type:ty = $yes:expr, else $no:expr;)*
    })*) => {
        $(impl<$($generics)*> Probe<$subject> $(where $($bounds)*)? {
            $(pub const $name: $type = $yes;)*
        })*

        pub trait Fallback {
            $($(const $name: $type = $no;)*)*
        }
    };
}

impl<T: ?Sized> Fallback for Probe<T> {}

probes! {
    impl[T: ToolItem] T {
        const IS_TOOL: bool = true, else false;
        const TOOL: Tool = T::TOOL, else NO_TOOL;
        const TOOL_FACTS: &'static Facts = T::FACTS, else Facts::UNKNOWN;
        const BUILD_TOOL: fn() -> (ToolCode, Types) = T::build, else || rejected();
    }
    impl[T: AgentItem] T {
        const IS_AGENT: bool = true, else false;
        const AGENT: Agent = T::AGENT, else NO_AGENT;
        const AGENT_FACTS: &'static Facts = T::FACTS, else Facts::UNKNOWN;
        const BUILD_AGENT: fn() -> (AgentCode, Types) = T::build, else || rejected();
    }
    impl[T: SwarmItem] T {
        const IS_SWARM: bool = true, else false;
        const GRAPH: &'static graph::Graph = T::GRAPH, else NO_GRAPH;
        const SWARM_SIZE: graph::Offsets = T::SIZE, else graph::Offsets::ZERO;
        const SWARM_FACTS: &'static Facts = T::FACTS, else Facts::UNKNOWN;
        const BUILD_SWARM: fn() -> Built = T::build, else || rejected();
    }
    impl[T: Signature<true>] T { const IS_ITEM: bool = true, else false; }
    impl[T: Joins<Header, Role>, Header, Role] (T, Header, Role) {
        const JOINS: Option<Expose> = Some(T::expose), else None;
    }

    impl[T: Context] T { const IS_CONTEXT: bool = true, else false; }
    impl[T: Clone] T { const CLONES: bool = true, else false; }
    impl[T: Send + Sync] T { const IS_SHARED: bool = true, else false; }
    impl[T: Serialize + ?Sized] T { const SERIALIZES: bool = true, else false; }
    impl[T: Serialize + 'static] T {
        const CONTEXT_USE: ContextUse = ContextUse::Part(|scope| json::to_value(scope.context::<T>())), else ContextUse::Whole;
    }
    impl[T: DeserializeOwned] T {
        const DESERIALIZES: bool = true, else false;
        const READER: Option<Reader> = Some(read_as::<T>), else None;
    }
    impl[T: JsonSchema] T {
        const FLATTENED: fn(Option<Reader>) -> Option<Flattened> = Flattened::of::<T>, else |_| None;
    }
    impl[T: JsonSchema + DeserializeOwned] T {
        const IS_INPUT: bool = true, else false;
        const PARAMETER: fn(&'static str, &'static str) -> Parameter = Parameter::of::<T>, else |_, _| rejected();
        const ANSWER: fn() -> Parameters = Parameters::answer::<T>, else || rejected();
    }
    impl[T: JsonSchema + DeserializeOwned + Serialize] T { const IS_FIELD: bool = true, else false; }
    impl[T: Data<()>] T { const DATA_ID: u64 = if T::IS_CONTAINER { 0 } else { T::ID }, else 0; }
    impl[D: Depth, T: Data<D::Next>] (D, T) {
        const TREE: Tree = Tree { id: <D::Searched<T>>::ID, fields: <D::Searched<T>>::FIELDS }, else Tree::UNKNOWN;
        const SKIPPED: Option<&'static str> = <D::Searched<T>>::SKIPPED, else None;
        const HOLDS_ARGUMENTS: bool = T::HOLDS_ARGUMENTS, else false;
    }
    impl[T: Into<String>] T { const IS_TEXT: bool = true, else false; }
    impl[T: Into<String>, E] Result<T, E> { const IS_TEXT_RESULT: bool = true, else false; }
    impl[T: Closed] T {
        const CLOSED_LENGTH: usize = T::LENGTH, else OPEN;
        const IS_CLOSED: bool = T::LENGTH <= MAX_CLOSED_LENGTH, else false;
    }
    impl[T: Closed + Serialize + DeserializeOwned] T {
        const REWRITE: Option<fn(&Value) -> Option<Value>> = if T::LENGTH <= MAX_CLOSED_LENGTH { Some(rewrite::<T>) } else { None }, else None;
    }
    impl[T: Number] T { const IS_NUMBER: bool = true, else false; }
    impl[T: Described<true>] T { const NEEDS_STAND_IN: bool = true, else false; }
    impl[T] Option<T> { const IS_OPTION: bool = true, else false; }
    impl[T] Vec<T> { const IS_LIST: bool = true, else false; }
    impl[] CallKey { const IS_CALL_KEY: bool = true, else false; }
    impl[] crate::ToolProgress { const IS_PROGRESS: bool = true, else false; }
    impl[] History { const IS_HISTORY: bool = true, else false; }
    impl[T] (T, T) { const SAME: bool = true, else false; }

    impl[T, E] Result<T, E> { const FALLIBLE: bool = true, else false; }
    impl[T, E: Display] Result<T, E> { const ERROR_DISPLAYS: bool = true, else false; }
    impl[T: Steers] T { const STEERS: bool = true, else false; }
    impl[T: Steers] T where [T::Targets: Targets] {
        const JUMPS_TO_AGENTS: bool = true, else false;
        const JUMPS: &'static [AgentKey] = <T::Targets>::KEYS, else &[];
    }

    impl[T: Feeds<P>, P] (T, P) { const FEEDS: bool = true, else false; }
    impl[T: FeedsEach<P>, P] (T, P) { const FEEDS_EACH: bool = true, else false; }
    impl[T: FeedsAll<P>, P] (T, P) { const FEEDS_ALL: bool = true, else false; }
}

impl<T: DeserializeOwned> Probe<T> {
    pub fn decode(arguments: &Arguments, name: &str) -> Result<T, ArgumentError> {
        arguments.get(name)
    }

    pub fn decode_rest(arguments: &Arguments, others: &[&str]) -> Result<T, ArgumentError> {
        arguments.get_rest(others)
    }

    pub fn read(value: &Value) -> Option<T> {
        T::deserialize(value).ok()
    }
}

impl<T: Serialize + ?Sized> Probe<T> {
    pub fn encode(value: &T) -> Result<Value, String> {
        json::to_value(value)
    }

    pub fn with_default(parameter: Parameter, value: &T) -> Parameter {
        parameter.default(value)
    }
}

impl<T: Send + Sync + 'static> Probe<T> {
    pub fn provide(environment: &mut Environment, dependency: T) {
        environment.provide(dependency);
    }
}

/// The fallbacks whose types mention `T`.
pub trait FallbackFor<T> {
    fn decode(_: &Arguments, _: &str) -> Result<T, ArgumentError> {
        rejected()
    }

    fn decode_rest(_: &Arguments, _: &[&str]) -> Result<T, ArgumentError> {
        rejected()
    }

    fn read(_: &Value) -> Option<T> {
        rejected()
    }

    fn encode(_: &T) -> Result<Value, String> {
        rejected()
    }

    fn with_default(_: Parameter, _: &T) -> Parameter {
        rejected()
    }

    fn provide(_: &mut Environment, _: T) {}
}

impl<T> FallbackFor<T> for Probe<T> {}

/// The result of some checks. If one fails, `Admits::Type` is an error that causes no others.
pub struct Verdict<const PASSED: bool>;

pub trait Admits<T> {
    type Type;
    fn pass(value: T) -> Self::Type;
}

impl<T> Admits<T> for Verdict<true> {
    type Type = T;

    fn pass(value: T) -> T {
        value
    }
}

/// The traits that generated code needs in scope, under no name that could shadow the user's.
pub mod resolution {
    pub use super::super::{Converted as _, Displayed as _, Infallible as _, Text as _};
    pub use super::super::{FallbackField as _, FallbackRange as _};
    pub use super::super::{FallbackShape as _, LastResort as _, Serialized as _};
    pub use super::{Fallback as _, FallbackFor as _};
}
