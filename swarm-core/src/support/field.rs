//! Facts about a field that is a step's argument.
//!
//! Generated code cannot name a field's type, so it cannot ask a [`Probe`](super::Probe). It writes
//! a closure that calls methods on the field instead, and the types that those return say which
//! bounds hold. The closure never runs.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Data, Feeds, FeedsEach, SkipDepth, Verdict, rejected};
use crate::tools::{ArgumentError, json};

/// A field of type `T`, given to a parameter of type `P`.
pub struct FieldOf<'a, T, P>(&'a T, PhantomData<P>);

impl<'a, T, P> FieldOf<'a, T, P> {
    pub fn new(field: &'a T) -> Self {
        Self(field, PhantomData)
    }
}

/// A bound, since an impl for `Vec<T>` would make the compiler take a misspelt field for a list.
pub trait IsList {}

impl<T> IsList for Vec<T> {}

macro_rules! verdicts {
    ($($method:ident: [$($bound:tt)*];)*) => {
        $(impl<T: $($bound)*, P> FieldOf<'_, T, P> {
            pub fn $method(&self) -> Verdict<true> {
                Verdict
            }
        })*

        pub trait FallbackField {
            $(fn $method(&self) -> Verdict<false> {
                Verdict
            })*

            fn swarm_searched(&self) -> PhantomData<()> {
                PhantomData
            }

            fn swarm_encode(&self) -> Result<Value, ArgumentError> {
                rejected()
            }
        }
    };
}

verdicts! {
    swarm_feeds: [Feeds<P>];
    swarm_feeds_each: [FeedsEach<P>];
    swarm_is_list: [IsList];
    swarm_saves: [Serialize + DeserializeOwned];
}

impl<T, P> FallbackField for FieldOf<'_, T, P> {}

impl<T: Data<SkipDepth>, P> FieldOf<'_, T, P> {
    pub fn swarm_searched(&self) -> PhantomData<T> {
        PhantomData
    }
}

impl<T: Serialize + DeserializeOwned, P> FieldOf<'_, T, P> {
    pub fn swarm_encode(&self) -> Result<Value, ArgumentError> {
        json::to_lossless_value(self.0).map_err(ArgumentError)
    }
}

pub struct FieldFacts {
    /// Like `is_list`, this is true of a field that cannot be saved, which has an error of its own.
    pub feeds: bool,
    pub is_list: bool,
    pub saves: bool,
    /// The error about a field inside it that serde skips.
    pub skipped: Option<&'static str>,
}

type Answers<const FEEDS: bool, const IS_LIST: bool, const SAVES: bool, Searched> =
    (Verdict<FEEDS>, Verdict<IS_LIST>, Verdict<SAVES>, PhantomData<Searched>);

pub const fn field_facts<Output, const FEEDS: bool, const IS_LIST: bool, const SAVES: bool, T>(
    _: fn(Output) -> Answers<FEEDS, IS_LIST, SAVES, T>,
) -> FieldFacts
where
    T: Data<SkipDepth>,
{
    FieldFacts {
        feeds: FEEDS || !SAVES,
        is_list: IS_LIST || !SAVES,
        saves: SAVES,
        skipped: T::SKIPPED,
    }
}
