//! What is inside a `#[data]` type: other such types, and fields that serde skips.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::graph::validate::{each, hash};

/// A `#[data]` type or a standard container of one, searched to `D` levels of fields. Without a
/// limit, a recursive type would be a const cycle.
pub trait Data<D: Depth> {
    /// Zero for a generic type. A container has the id of its items.
    const ID: u64 = 0;
    const IS_CONTAINER: bool = false;
    /// The types of the fields that deserialising fills.
    const FIELDS: &'static [Tree] = &[];
    /// The error about the first field that serde skips.
    const SKIPPED: Option<&'static str> = None;
    /// Whether it holds values of its type parameters, which a `PhantomData` does not.
    const HOLDS_ARGUMENTS: bool = false;
}

/// `site` says where the type is defined.
pub const fn data_id(site: &str) -> u64 {
    hash(site) | 1
}

/// A `#[data]` type, and those in its fields. Any other type has the id zero.
pub struct Tree {
    pub id: u64,
    pub fields: &'static [Tree],
}

impl Tree {
    pub const UNKNOWN: Self = Self { id: 0, fields: &[] };

    pub(super) const fn holds(&self, id: u64) -> bool {
        let mut holds = self.id == id;
        each!(_, field in self.fields => { holds = holds || field.holds(id) });
        holds
    }
}

/// How many levels are left to search.
pub trait Depth {
    type Next: Depth;
    /// `T`, or `()` if no level is left.
    type Searched<T: Data<Self::Next>>: Data<Self::Next>;
}

pub struct Deeper<D>(PhantomData<D>);

type Four<D> = Deeper<Deeper<Deeper<Deeper<D>>>>;

/// How deep a skipped field is found.
pub type SkipDepth = Four<Four<Four<Four<()>>>>;

/// A parameter's own type and four levels of fields. A [`Tree`] grows exponentially with this.
pub type TreeDepth = Deeper<Four<()>>;

impl Depth for () {
    type Next = ();
    type Searched<T: Data<()>> = ();
}

impl<D: Depth> Depth for Deeper<D> {
    type Next = D;
    type Searched<T: Data<D>> = T;
}

impl<D: Depth> Data<D> for () {}

impl<D: Depth, T, E> Data<D> for Result<T, E> {
    const HOLDS_ARGUMENTS: bool = true;
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<D: Depth, T: Data<D>, $($generics)*> Data<D> for $container {
            const ID: u64 = T::ID;
            const IS_CONTAINER: bool = true;
            const FIELDS: &'static [Tree] = T::FIELDS;
            const SKIPPED: Option<&'static str> = T::SKIPPED;
        }
    )*};
}

// These find a container behind an alias. The macros see into one that is spelt out.
containers!(
    [] Option<T>, [] Box<T>, [] Arc<T>, [] Vec<T>, [] VecDeque<T>, [const N: usize] [T; N],
    [] BTreeSet<T>, [S] HashSet<T, S>, [K] BTreeMap<K, T>, [K, S] HashMap<K, T, S>
);

pub const fn first_skipped(mut found: &[Option<&'static str>]) -> Option<&'static str> {
    while let [None, rest @ ..] = found {
        found = rest;
    }
    if let [error, ..] = found { *error } else { None }
}

/// Fails the compilation, at the caller's span, if a skipped field was found.
#[track_caller]
pub const fn forbid_skipped(skipped: Option<&str>) {
    if let Some(error) = skipped {
        panic!("{}", error);
    }
}
