//! Closed types, whose values cannot carry text.

use std::marker::PhantomData;
use std::num::NonZero;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tools::json;

/// A type that may be closed. Text, `char`, lists and maps lack this trait, since any of them can
/// spell a message. So does `Box`, through which a recursive type would be a list.
pub trait Closed {
    /// False for a `#[data]` type with a field that is not closed.
    const CLOSED: bool;
}

/// The value as its type writes it, which leaves out whatever that type does not read.
pub(super) fn rewrite<T: Serialize + DeserializeOwned>(value: &Value) -> Option<Value> {
    json::to_value(&T::deserialize(value).ok()?).ok()
}

macro_rules! always {
    ($($type:ty),*) => {$(
        impl Closed for $type {
            const CLOSED: bool = true;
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
    const CLOSED: bool = true;
}

impl<T: Closed> Closed for Option<T> {
    const CLOSED: bool = T::CLOSED;
}

impl<T: Closed, E: Closed> Closed for Result<T, E> {
    const CLOSED: bool = T::CLOSED && E::CLOSED;
}

impl<T: Closed, const N: usize> Closed for [T; N] {
    const CLOSED: bool = T::CLOSED;
}

/// Covers the tuple of all these types, and each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Closed, $($rest: Closed),*> Closed for ($first, $($rest),*) {
            const CLOSED: bool = $first::CLOSED $(&& $rest::CLOSED)*;
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);
