//! Finds a field that serde skips, in a value that is saved and read back.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;

use super::Probe;

/// A `#[data]` type, searched to `D` levels of fields. Without a limit, a recursive type would be
/// a const cycle.
pub trait Skips<D: Depth> {
    /// The error about its first skipped field.
    const SKIPPED: Option<&'static str>;
    /// Whether it saves values of its type parameters, as a `PhantomData` does not.
    const SAVES_ARGUMENTS: bool = false;
}

/// How many levels are left.
pub trait Depth {
    type Next: Depth;
    /// `T`, or `()` if no level is left.
    type Searched<T: Skips<Self::Next>>: Skips<Self::Next>;
}

pub struct Deeper<D>(PhantomData<D>);

type Four<D> = Deeper<Deeper<Deeper<Deeper<D>>>>;
pub type FullDepth = Four<Four<Four<Four<()>>>>;

impl Depth for () {
    type Next = ();
    type Searched<T: Skips<()>> = ();
}

impl<D: Depth> Depth for Deeper<D> {
    type Next = D;
    type Searched<T: Skips<D>> = T;
}

impl<D: Depth> Skips<D> for () {
    const SKIPPED: Option<&'static str> = None;
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<D: Depth, T: Skips<D>, $($generics)*> Skips<D> for $container {
            const SKIPPED: Option<&'static str> = T::SKIPPED;
        }
    )*};
}

// For a container behind an alias. The macros see into one that is spelt out.
containers!(
    [] Option<T>, [] Box<T>, [] Arc<T>, [] Vec<T>, [] VecDeque<T>, [const N: usize] [T; N],
    [] BTreeSet<T>, [S] HashSet<T, S>, [K] BTreeMap<K, T>, [K, S] HashMap<K, T, S>
);

impl<T: Skips<D::Next>, D: Depth> Probe<(D, T)> {
    pub const SKIPPED: Option<&'static str> = <D::Searched<T>>::SKIPPED;
    pub const SAVES_ARGUMENTS: bool = T::SAVES_ARGUMENTS;
}

pub trait FallbackSkips {
    const SKIPPED: Option<&'static str> = None;
    const SAVES_ARGUMENTS: bool = false;
}

impl<T: ?Sized> FallbackSkips for Probe<T> {}

pub const fn first_skipped(mut found: &[Option<&'static str>]) -> Option<&'static str> {
    while let [None, rest @ ..] = found {
        found = rest;
    }
    if let [error, ..] = found { *error } else { None }
}

/// Fails the compilation, at the caller's span, if a skipped field was found.
#[track_caller]
pub const fn require_whole(skipped: Option<&str>) {
    if let Some(error) = skipped {
        panic!("{}", error);
    }
}
