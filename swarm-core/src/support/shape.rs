//! How a type is put together, so that the builder can compare it with a list or a tuple of outputs.

use std::any::TypeId;

use super::{Probe, StepError};

/// The outermost level of a type.
#[derive(Clone, Copy)]
pub enum Shape {
    Option(TypeId),
    List(TypeId),
    /// What `try` gives: a `Result` of this type and `StepError`.
    Tried(TypeId),
    Tuple(&'static [TypeId]),
    Other,
}

impl<T: 'static> Probe<Option<T>> {
    pub const SHAPE: (TypeId, Shape) =
        (TypeId::of::<Option<T>>(), Shape::Option(TypeId::of::<T>()));
}

impl<T: 'static> Probe<Vec<T>> {
    pub const SHAPE: (TypeId, Shape) = (TypeId::of::<Vec<T>>(), Shape::List(TypeId::of::<T>()));
}

impl<T: 'static> Probe<Result<T, StepError>> {
    pub const SHAPE: (TypeId, Shape) =
        (TypeId::of::<Result<T, StepError>>(), Shape::Tried(TypeId::of::<T>()));
}

/// Covers the tuple of all these types, and each shorter one down to a pair.
macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: 'static, $($rest: 'static),+> Probe<($first, $($rest),+)> {
            pub const SHAPE: (TypeId, Shape) = (
                TypeId::of::<($first, $($rest),+)>(),
                Shape::Tuple(&[TypeId::of::<$first>(), $(TypeId::of::<$rest>()),+]),
            );
        }
        tuples!($($rest)+);
    };
}

// serde reads no longer tuple.
tuples!(A B C D E F G H I J K L M N O P);

pub trait FallbackShape {
    const SHAPE: (TypeId, Shape);
}

impl<T: ?Sized + 'static> FallbackShape for Probe<T> {
    const SHAPE: (TypeId, Shape) = (TypeId::of::<T>(), Shape::Other);
}
