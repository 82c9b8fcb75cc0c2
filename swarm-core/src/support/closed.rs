//! Closed types, whose values cannot carry text.

use std::marker::PhantomData;
use std::num::NonZero;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::graph::validate::each;
use crate::tools::json;

/// A type that may be closed. Text, `char`, lists and maps lack this trait, since any of them can
/// spell a message. So does `Box`, through which a recursive type would be a list.
pub trait Closed {
    /// The length of its longest array, in which an inner array counts with all of its items.
    /// [`OPEN`] for a `#[data]` type with a field that is not closed.
    const LENGTH: usize;
}

/// The [`Closed::LENGTH`] of a type that can carry any text.
pub const OPEN: usize = usize::MAX;

/// A longer array is as good as a list for spelling a text. serde's own arrays end here too.
pub const MAX_CLOSED_LENGTH: usize = 32;

/// The [`Closed::LENGTH`] of a type whose fields have these.
pub const fn longest(lengths: &[usize]) -> usize {
    let mut longest = 1;
    each!(_, length in lengths => {
        if *length > longest {
            longest = *length;
        }
    });
    longest
}

/// The value as its type writes it, which leaves out whatever that type does not read.
pub(super) fn rewrite<T: Serialize + DeserializeOwned>(value: &Value) -> Option<Value> {
    json::to_value(&T::deserialize(value).ok()?).ok()
}

macro_rules! always {
    ($($type:ty),*) => {$(
        impl Closed for $type {
            const LENGTH: usize = 1;
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => { always!($($type, NonZero<$type>),*); };
}

always!((), bool, f32, f64);
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
#[cfg(feature = "rust_decimal")]
always!(rust_decimal::Decimal);

impl<T: ?Sized> Closed for PhantomData<T> {
    const LENGTH: usize = 1;
}

impl<T: Closed> Closed for Option<T> {
    const LENGTH: usize = T::LENGTH;
}

impl<T: Closed, E: Closed> Closed for Result<T, E> {
    const LENGTH: usize = longest(&[T::LENGTH, E::LENGTH]);
}

impl<T: Closed, const N: usize> Closed for [T; N] {
    const LENGTH: usize = T::LENGTH.saturating_mul(N);
}

/// Covers the tuple of all these types, and each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Closed, $($rest: Closed),*> Closed for ($first, $($rest),*) {
            const LENGTH: usize = longest(&[$first::LENGTH, $($rest::LENGTH),*]);
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);
