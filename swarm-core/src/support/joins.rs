//! Whether a swarm has what an item needs.
//!
//! An item is `Joins<H, _>` where `H` lends its context and supplies its dependencies. Asking once
//! with [`WithContext`] and once with [`WithDependencies`] tells the two mistakes apart.

use std::marker::PhantomData;

use crate::history::History;
use crate::tools::{CallKey, Contains, Context, Environment, ToolProgress};

#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit this swarm",
    label = "it must be of the right kind, and written for the swarm's context or a part of it"
)]
pub trait Joins<Header, Role> {
    /// Makes each part of the context that it uses reachable.
    fn expose(environment: &mut Environment);
}

pub struct AsAgent;
pub struct AsTool;
pub struct AsSwarm;

/// A header whose context is `Part`, or contains it.
pub trait Lends<Part> {
    fn expose(environment: &mut Environment);
}

/// A header that has this dependency.
pub trait Supplies<Dependency> {}

/// A header with the context `C`, which claims to have every dependency.
pub struct WithContext<C>(PhantomData<C>);

impl<C: Context + Contains<Part>, Part: 'static> Lends<Part> for WithContext<C> {
    fn expose(environment: &mut Environment) {
        environment.expose::<C, Part>();
    }
}

impl<C, Dependency> Supplies<Dependency> for WithContext<C> {}

/// A header with the dependencies of the swarm `S`, which claims to have every context.
pub struct WithDependencies<S>(PhantomData<S>);

impl<S, Part> Lends<Part> for WithDependencies<S> {
    fn expose(_: &mut Environment) {}
}

impl<S: HasDependency<Dependency>, Dependency> Supplies<Dependency> for WithDependencies<S> {}

pub trait HasDependency<Dependency> {}

impl<S> HasDependency<History> for S {}
impl<S> HasDependency<CallKey> for S {}
impl<S> HasDependency<ToolProgress> for S {}

/// `Yes` if `CONDITION`, or else `No`. It keeps a rejected type out of an `impl`.
///
/// Coherence evaluates this only if `Local` is a type of the crate that writes it.
pub type If<Local, const CONDITION: bool, Yes, No> = <Local as Choose<CONDITION, Yes, No>>::Chosen;

pub trait Choose<const CONDITION: bool, Yes, No> {
    type Chosen;
}

impl<Local, Yes, No> Choose<true, Yes, No> for Local {
    type Chosen = Yes;
}

impl<Local, Yes, No> Choose<false, Yes, No> for Local {
    type Chosen = No;
}

/// Stands in for the dependency at `POSITION`, which is there twice.
pub struct Doubled<const POSITION: usize>;
