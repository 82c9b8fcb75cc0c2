//! The types that `#[param(range = ..)]` can bound.

use serde::Serialize;

use super::{Probe, rejected};
use crate::tools::Parameter;

/// A primitive number, whose bounds have its own type.
pub trait Number {
    type Bound: Serialize;
}

impl<T: Number> Number for Option<T> {
    type Bound = T::Bound;
}

/// A named constant, of a type that the macros do not know.
pub struct Constant<T>(pub T);

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {
            type Bound = Self;
        }

        impl Constant<$number> {
            pub const fn as_f64(self) -> f64 {
                self.0 as f64
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

impl<T: Number> Probe<T> {
    pub fn at_least(parameter: Parameter, min: T::Bound) -> Parameter {
        parameter.at_least(min)
    }

    pub fn at_most(parameter: Parameter, max: T::Bound) -> Parameter {
        parameter.at_most(max)
    }
}

pub trait FallbackRange {
    const IS_DECIMAL: bool = false;

    fn at_least<N>(_: Parameter, _: N) -> Parameter {
        rejected()
    }

    fn at_most<N>(_: Parameter, _: N) -> Parameter {
        rejected()
    }
}

impl<T> FallbackRange for Probe<T> {}

/// A `Decimal` has no literals, so its bounds may be numbers of any type.
#[cfg(feature = "rust_decimal")]
mod decimal {
    use rust_decimal::Decimal;

    use super::*;

    macro_rules! decimals {
        ($($decimal:ty),*) => {$(
            impl Probe<$decimal> {
                pub const IS_DECIMAL: bool = true;

                pub fn at_least(parameter: Parameter, min: impl Serialize) -> Parameter {
                    parameter.at_least(min)
                }

                pub fn at_most(parameter: Parameter, max: impl Serialize) -> Parameter {
                    parameter.at_most(max)
                }
            }
        )*};
    }

    decimals!(Decimal, Option<Decimal>);

    impl Constant<Decimal> {
        pub const fn as_f64(self) -> f64 {
            self.0.mantissa() as f64 / 10_u128.pow(self.0.scale()) as f64
        }
    }
}
