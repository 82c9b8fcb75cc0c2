//! What generated code calls. Exported as `__private`, and no part of the public API.
//!
//! Generated code demands almost no trait bound, since an unmet bound is reported in the
//! compiler's words, once for each use. It asks a [`Probe`] instead, and raises the answer with
//! [`require`].

#![allow(missing_docs)]

mod assemble;
mod borrowed;
mod closed;
mod data;
mod field;
pub(crate) mod forgery;
mod item;
mod joins;
mod jump;
mod link;
mod membership;
mod probe;
mod ranges;
mod returns;
mod shape;
mod stand_in;
mod steps;
mod subswarm;
mod type_info;
mod written_type;

pub use std::borrow::Cow;
pub use std::marker::PhantomData;
pub use std::option::Option::{None, Some};
pub use std::result::Result::{self, Err, Ok};
pub use std::string::String;
pub use std::time::Duration;
pub use std::vec::Vec;
pub use std::{concat, format, primitive};

pub use assemble::*;
pub use closed::*;
pub use data::*;
pub use field::*;
pub use item::*;
pub use joins::*;
pub use jump::*;
pub use link::*;
pub use membership::*;
pub use probe::*;
pub use ranges::*;
pub use returns::*;
pub use serde_json::Value;
pub use shape::*;
pub use stand_in::*;
pub use steps::*;
pub use subswarm::*;
pub use swarm_macros::{DataAttributes, declare, replace};
pub use type_info::*;
pub use written_type::*;

pub use crate::debug::impl_debug;
pub use crate::driver::Rules;
use crate::graph::validate::each;
pub use crate::graph::validate::{Fit, Location, Report, scratch_len};
pub use crate::tools::{
    AgentCode, Arguments, Code, ContextUse, Environment, Scope, ToolCode, ToolError,
    mark_flattened, mark_variant,
};
pub use crate::{Declaration, Flow, HasAgent, History, Model, StepError, Swarm, graph};

/// Fails the compilation, at the caller's span, unless `holds`.
#[track_caller]
pub const fn require(holds: bool, message: &str) {
    if !holds {
        panic!("{}", message);
    }
}

/// Fails the compilation, at the caller's span, if there is a finding at `location`.
#[track_caller]
pub const fn raise(report: &Report, location: Location) {
    each!(_, finding in report.findings() => {
        require(!finding.location.is(location), finding.message());
    });
}

/// Declares a swarm: its context, its dependencies, its agents, their routes and its flows.
///
/// ```
/// use swarm_core::prelude::*;
///
/// /// Finds out what the customer needs.
/// #[agent]
/// fn triage() -> &'static str {
///     "Greet the customer and find the right colleague."
/// }
///
/// /// Handles charges and refunds.
/// #[agent]
/// fn billing() -> &'static str {
///     "Help with invoices."
/// }
///
/// swarm! {
///     Support() {
///         agents: [triage, billing];
///         start: triage;
///         triage -> billing when "money is involved";
///     }
/// }
///
/// assert_eq!(Support::graph().members.len(), 2);
/// ```
///
/// It makes a type with `Support::new(model, dependencies..)`, `Support::graph()` and a constant
/// for each flow. `docs/reference/language.md` describes every statement.
#[macro_export]
macro_rules! swarm {
    ($($declaration:tt)*) => {
        $crate::__private::declare! { ($crate) $($declaration)* }
    };
}
