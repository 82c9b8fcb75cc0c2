//! Telling types apart in a constant, where `TypeId`s cannot be compared.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::graph::validate::{each, hash};

/// Which `#[data]` type something is, and which it holds. Zero stands for any other type.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// The type itself.
    pub own: u64,
    /// The type inside any standard containers.
    pub inner: u64,
    /// The `inner` of each of that type's fields.
    pub fields: &'static [u64],
}

impl Identity {
    pub const UNKNOWN: Self = Self { own: 0, inner: 0, fields: &[] };

    pub(super) const fn holds(&self, id: u64) -> bool {
        let mut holds = self.inner == id;
        each!(_, field in self.fields => { holds |= *field == id });
        holds && id != 0
    }
}

/// A `#[data]` type, or a standard container of one.
///
/// These are separate constants so that a recursive type makes no const cycle.
pub trait Data {
    const OWN: u64 = Self::INNER;
    const INNER: u64;
    const FIELDS: &'static [u64];
}

/// `site` says where the type is defined.
pub const fn data_id(site: &str) -> u64 {
    hash(site) | 1
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<T: Data, $($generics)*> Data for $container {
            const OWN: u64 = 0;
            const INNER: u64 = T::INNER;
            const FIELDS: &'static [u64] = T::FIELDS;
        }
    )*};
}

containers!(
    [] Option<T>, [] Box<T>, [] Arc<T>, [] Vec<T>, [] VecDeque<T>, [const N: usize] [T; N],
    [] BTreeSet<T>, [S] HashSet<T, S>, [K] BTreeMap<K, T>, [K, S] HashMap<K, T, S>
);
