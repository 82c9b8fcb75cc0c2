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
        let (json, options) = inspect(value)?;
        let read: T = serde_path_to_error::deserialize(&json).map_err(|error| error.to_string())?;
        let (again, options_again) = inspect(&read)?;
        match first_difference(&json, &again) {
            Some(path) => Err(format!("`{path}` would read back as another value")),
            None if options.filled != options_again.filled => {
                Err("a `Some` that holds nothing would read back as `None`".into())
            }
            None => Ok(json),
        }
    })
}

/// Refuses JSON from outside that nests too deep to be saved and read again.
pub(crate) fn check_depth(value: &Value) -> Result<(), String> {
    value
        .serialize(Inspector::new(MAX_DEPTH, &mut OptionCounts::default()))
        .map_err(|error| error.to_string())
}

/// Refuses a part of a saved state that a JSON reader could not read.
pub(crate) fn check_readable(part: &impl Serialize) -> Result<(), String> {
    // The state is one level around it, and a reader fails at its 128th.
    let inspected = part.serialize(Inspector::new(126, &mut OptionCounts::default()));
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

/// As [`first_loss`], and also finds what `after` has gained.
pub(crate) fn first_difference(before: &Value, after: &Value) -> Option<String> {
    first_loss(before, after).or_else(|| first_loss(after, before))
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

pub(super) fn catching<T>(write: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(write)).unwrap_or_else(|panic| {
        Err(format!("its serde code panicked: {}", super::panic_text(&*panic)))
    })
}

/// The value as JSON, with the counts of its `Option`s.
pub(super) fn inspect(value: &(impl Serialize + ?Sized)) -> Result<(Value, OptionCounts), String> {
    let mut options = OptionCounts::default();
    if value.serialize(Inspector::new(MAX_DEPTH, &mut options)).is_err() {
        // Tracking the path costs time, so it is done only for the message.
        serde_path_to_error::serialize(value, Inspector::new(MAX_DEPTH, &mut options))
            .map_err(|error| format!("{:.200}: {}", error.path().to_string(), error.inner()))?;
    }
    Ok((serde_json::to_value(value).map_err(|error| error.to_string())?, options))
}

/// What JSON hides of a value's `Option`s.
#[derive(Default)]
pub(super) struct OptionCounts {
    /// How many are `Some`.
    filled: usize,
    /// A `Some` holds something that is written as `null`.
    pub has_filled_null: bool,
}

/// A serializer that writes nothing. It checks depth, numbers and keys, and counts `Option`s.
struct Inspector<'a> {
    /// How many more levels it may go down.
    room: usize,
    options: &'a mut OptionCounts,
    /// What holds the value directly.
    parent: Parent,
}

#[derive(PartialEq)]
enum Parent {
    Some,
    /// The value is a key.
    Map,
    Other,
}

impl<'a> Inspector<'a> {
    fn new(room: usize, options: &'a mut OptionCounts) -> Self {
        Self { room, options, parent: Parent::Other }
    }

    fn descend(self, levels: usize) -> Result<Self, Error> {
        let too_deep = || Error::custom(format_args!("it nests more than {MAX_DEPTH} levels deep"));
        Ok(Self { room: self.room.checked_sub(levels).ok_or_else(too_deep)?, ..self })
    }

    fn visit(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        value.serialize(Inspector::new(self.room, self.options))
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
        serialize_bool(bool) serialize_char(char) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128)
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
        self.options.filled += 1;
        value.serialize(Self { parent: Parent::Some, ..self })
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.options.has_filled_null |= self.parent == Parent::Some;
        Ok(())
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_none()
    }

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        // serde_json reads a map with such a key as one of its own types.
        let is_reserved = self.parent == Parent::Map && text.starts_with("$serde_json::private::");
        if is_reserved {
            Err(Error::custom(format_args!("the key `{text:.64}` is reserved")))
        } else {
            Ok(())
        }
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
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}

impl ser::SerializeMap for Inspector<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        key.serialize(Inspector { parent: Parent::Map, ..Inspector::new(self.room, self.options) })
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.visit(value)
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}
