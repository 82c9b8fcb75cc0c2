//! Schemas for the types of `jiff` 1, which schemars does not know and no other crate may teach it.

/// The type whose schema `Self` is given: itself, or a stand-in that reads the same JSON.
pub trait Described<const NEEDS_STAND_IN: bool> {
    type As;
}

impl<T> Described<false> for T {
    type As = T;
}

#[cfg(feature = "jiff")]
mod jiff_types {
    use std::borrow::Cow;

    use jiff::civil::{Date, DateTime, Time};
    use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
    use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
    use serde::{Deserialize, Serialize};

    use super::Described;

    #[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
    #[serde(transparent)]
    pub struct StandIn<T>(T);

    macro_rules! stand_ins {
        ($($ty:ident $format:literal)*) => {$(
            impl Described<true> for $ty {
                type As = StandIn<Self>;
            }

            impl JsonSchema for StandIn<$ty> {
                fn inline_schema() -> bool {
                    true
                }

                fn schema_name() -> Cow<'static, str> {
                    stringify!($ty).into()
                }

                fn json_schema(_: &mut SchemaGenerator) -> Schema {
                    json_schema!({ "type": "string", "format": $format })
                }
            }
        )*};
    }

    stand_ins! {
        Date "date" DateTime "partial-date-time" Time "partial-time" Timestamp "date-time"
        ZonedDateTime "zoned-date-time" Span "duration" SignedDuration "duration"
    }
}
