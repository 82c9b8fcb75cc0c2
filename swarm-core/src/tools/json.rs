//! Writing the application's values as JSON, and refusing those that JSON would change.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::DeserializeOwned;
use serde::ser::{self, Error as _, Serialize};
use serde_json::{Error, Value};

/// How deep a value may nest. JSON readers stop at 128 levels, and a saved state needs the rest.
pub(crate) const MAX_DEPTH: usize = 96;

/// The value as JSON, or why it has none: it holds a NaN or an infinity, which JSON would write as
/// `null`; it nests too deep to be read again; or its `Serialize` fails or panics.
pub(crate) fn to_value(value: &(impl Serialize + ?Sized)) -> Result<Value, String> {
    catching(|| inspect(value).map(|(json, _)| json))
}

/// As [`to_value`], and also checks that the JSON reads back as the same value.
pub(crate) fn to_lossless_value<T: Serialize + DeserializeOwned>(
    value: &T,
) -> Result<Value, String> {
    catching(|| {
        let (json, somes) = inspect(value)?;
        let read: T = serde_path_to_error::deserialize(&json).map_err(|error| error.to_string())?;
        let (again, somes_again) = inspect(&read)?;
        match first_loss(&json, &again) {
            Some(path) => Err(format!("`{path}` would read back as another value")),
            None if somes != somes_again => {
                Err("a `Some` that holds nothing would read back as `None`".into())
            }
            None => Ok(json),
        }
    })
}

/// Refuses JSON from outside that nests too deep to be saved and read again.
pub(crate) fn check_depth(value: &Value) -> Result<(), String> {
    value.serialize(Inspector { room: MAX_DEPTH, somes: &mut 0 }).map_err(|error| error.to_string())
}

/// Refuses a part of a saved state that a JSON reader could not read.
pub(crate) fn check_readable(part: &impl Serialize) -> Result<(), String> {
    // The state is one level around it, and a reader fails at its 128th.
    let inspected = part.serialize(Inspector { room: 126, somes: &mut 0 });
    inspected.map_err(|error| format!("the unfinished work would not load again: {error}"))
}

/// A value as a model or a person reads it.
pub(crate) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// The JSON pointer of something in `before` that `after` lacks or has changed. The order of a
/// list is ignored, since a hash set is written in a different one each time.
pub(crate) fn first_loss(before: &Value, after: &Value) -> Option<String> {
    match (before, after) {
        _ if before == after => None,
        (Value::Object(before), Value::Object(after)) => before.iter().find_map(|(key, value)| {
            let below = first_loss(value, after.get(key).unwrap_or(&Value::Null))?;
            Some(format!("/{key}{below}"))
        }),
        _ => (unordered_hash(before) != unordered_hash(after)).then(String::new),
    }
}

fn unordered_hash(value: &Value) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let sum = match value {
        Value::Array(items) => items.iter().map(unordered_hash).fold(0, u64::wrapping_add),
        Value::Object(fields) => (fields.iter())
            .map(|(key, value)| hasher.hash_one((key, unordered_hash(value))))
            .fold(1, u64::wrapping_add),
        leaf => return hasher.hash_one((std::mem::discriminant(leaf), leaf)),
    };
    hasher.hash_one(sum)
}

fn catching(write: impl FnOnce() -> Result<Value, String>) -> Result<Value, String> {
    catch_unwind(AssertUnwindSafe(write)).unwrap_or_else(|panic| {
        Err(format!("its serde code panicked: {}", super::panic_text(&*panic)))
    })
}

/// The JSON, and how many `Some`s the value holds.
fn inspect(value: &(impl Serialize + ?Sized)) -> Result<(Value, usize), String> {
    let mut somes = 0;
    if value.serialize(Inspector { room: MAX_DEPTH, somes: &mut somes }).is_err() {
        // Tracking the path costs time, so it is done only for the message.
        serde_path_to_error::serialize(value, Inspector { room: MAX_DEPTH, somes: &mut somes })
            .map_err(|error| format!("{:.200}: {}", error.path().to_string(), error.inner()))?;
    }
    Ok((serde_json::to_value(value).map_err(|error| error.to_string())?, somes))
}

/// A serializer that writes nothing, and sees what `serde_json` hides.
struct Inspector<'a> {
    /// How many more levels it may go down.
    room: usize,
    somes: &'a mut usize,
}

impl Inspector<'_> {
    fn descend(self, levels: usize) -> Result<Self, Error> {
        let too_deep = || Error::custom(format_args!("it nests more than {MAX_DEPTH} levels deep"));
        Ok(Self { room: self.room.checked_sub(levels).ok_or_else(too_deep)?, ..self })
    }

    fn visit(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        value.serialize(Inspector { room: self.room, somes: self.somes })
    }
}

type Name = &'static str;

macro_rules! accept {
    ($($method:ident($($Argument:ty),*))*) => {
        $(fn $method(self, $(_: $Argument),*) -> Result<(), Error> { Ok(()) })*
    };
}

macro_rules! descend {
    ($($method:ident($($Argument:ty),*) $levels:literal)*) => {
        $(fn $method(self, $(_: $Argument),*) -> Result<Self, Error> { self.descend($levels) })*
    };
}

impl ser::Serializer for Inspector<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_none() serialize_unit()
        serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    descend! {
        serialize_seq(Option<usize>) 1 serialize_tuple(usize) 1 serialize_map(Option<usize>) 1
        serialize_tuple_struct(Name, usize) 1 serialize_struct(Name, usize) 1
        serialize_tuple_variant(Name, u32, Name, usize) 2
        serialize_struct_variant(Name, u32, Name, usize) 2
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        let refuse = || Error::custom(format_args!("JSON has no {number}"));
        number.is_finite().then_some(()).ok_or_else(refuse)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        *self.somes += 1;
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.descend(1)?)
    }
}

macro_rules! visit_members {
    ($($Trait:ident { $($method:ident($($Key:ty)?))* })*) => {$(
        impl ser::$Trait for Inspector<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(
                &mut self, $(_: $Key,)? value: &T,
            ) -> Result<(), Error> {
                self.visit(value)
            })*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

visit_members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
