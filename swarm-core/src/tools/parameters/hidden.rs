//! Finds hidden fields among the keys that a schema leaves to a map.
//!
//! A struct with a flattened map may have fields that its schema does not show, and so may one that
//! seems to have none. Only serde knows them. A struct refuses a field that comes twice and a map
//! does not, so the type is asked to read the value with each such key doubled.

use std::cell::Cell;
use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::{Number, Value, map};

/// Keys inside one value, known by the address of their text.
#[derive(Default)]
pub struct ExtraKeys(Vec<*const u8>);

impl ExtraKeys {
    pub fn extend<'v>(&mut self, keys: impl Iterator<Item = &'v String>) {
        self.0.extend(keys.map(|key| key.as_ptr()));
    }

    /// Readies them for looking up.
    pub fn sorted(mut self) -> Self {
        self.0.sort_unstable();
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What came of reading a value with its extra keys doubled.
pub(super) enum Reading {
    Clean,
    /// One of them would set this field.
    Sets(&'static str),
    Failed,
}

pub(super) fn read<T: DeserializeOwned>(value: &Value, extra: &ExtraKeys) -> Reading {
    DOUBLED.set(None);
    let read = T::deserialize(Doubling { value, extra: Some(extra) });
    match (DOUBLED.take(), read) {
        (Some(field), _) => Reading::Sets(field),
        (None, Ok(_)) => Reading::Clean,
        (None, Err(Failure)) => Reading::Failed,
    }
}

thread_local! {
    /// Not part of the error, which an untagged enum or a flattened `Option` would swallow.
    static DOUBLED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

#[derive(Debug, thiserror::Error)]
#[error("the value cannot be read")]
struct Failure;

impl de::Error for Failure {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }

    fn duplicate_field(field: &'static str) -> Self {
        DOUBLED.set(Some(field));
        Self
    }
}

#[derive(Clone, Copy)]
struct Doubling<'v> {
    value: &'v Value,
    /// `None` inside a second copy, or nested maps would double at each level.
    extra: Option<&'v ExtraKeys>,
}

impl<'v> Doubling<'v> {
    fn entries(self, fields: map::Iter<'v>) -> Entries<'v> {
        Entries { fields, extra: self.extra, value: None, again: None }
    }
}

impl<'v> IntoDeserializer<'v, Failure> for Doubling<'v> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'v> Deserializer<'v> for Doubling<'v> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.value {
            Value::Object(fields) => visitor.visit_map(self.entries(fields.iter())),
            Value::Array(items) => {
                let items = items.iter().map(|value| Self { value, ..self });
                SeqDeserializer::new(items).deserialize_any(visitor)
            }
            scalar => scalar.deserialize_any(visitor).map_err(|_| Failure),
        }
    }

    fn deserialize_option<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'v>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        // `RawValue` goes by a private name that only serde_json understands.
        if name.starts_with('$') {
            return self.value.deserialize_newtype_struct(name, visitor).map_err(|_| Failure);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'v>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        match self.value {
            Value::Object(fields) => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries(fields.iter())))
            }
            unit => unit.deserialize_enum(name, variants, visitor).map_err(|_| Failure),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'v>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Entries<'v> {
    fields: map::Iter<'v>,
    extra: Option<&'v ExtraKeys>,
    /// The value of the key that was just read.
    value: Option<Doubling<'v>>,
    /// The entry to give a second time.
    again: Option<(&'v String, &'v Value)>,
}

impl<'v> de::MapAccess<'v> for Entries<'v> {
    type Error = Failure;

    fn next_key_seed<K: DeserializeSeed<'v>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Failure> {
        let extra = self.extra.filter(|_| self.again.is_none());
        let Some((text, value)) = self.again.take().or_else(|| self.fields.next()) else {
            return Ok(None);
        };
        let mut may_be_field = false;
        let key = seed.deserialize(Key { text, may_be_field: &mut may_be_field })?;
        if may_be_field && extra.is_some_and(|extra| extra.0.binary_search(&text.as_ptr()).is_ok())
        {
            self.again = Some((text, value));
        }
        self.value = Some(Doubling { value, extra });
        Ok(Some(key))
    }

    fn next_value_seed<V: DeserializeSeed<'v>>(&mut self, seed: V) -> Result<V::Value, Failure> {
        seed.deserialize(self.value.take().ok_or(Failure)?)
    }
}

/// Reads a key as serde_json does, and notes whether a struct may be the reader.
struct Key<'k, 'v> {
    text: &'v str,
    may_be_field: &'k mut bool,
}

macro_rules! parsed_keys {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
            let number: Number = self.text.parse().map_err(|_| Failure)?;
            number.deserialize_any(visitor).map_err(|_| Failure)
        }
    )*};
}

impl<'v> Deserializer<'v> for Key<'_, 'v> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        *self.may_be_field = true;
        visitor.visit_borrowed_str(self.text)
    }

    fn deserialize_string<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_borrowed_str(self.text)
    }

    fn deserialize_bool<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_bool(self.text.parse().map_err(|_| Failure)?)
    }

    fn deserialize_option<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'v>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'v>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        visitor.visit_enum(self.text.into_deserializer())
    }

    parsed_keys! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_f32 deserialize_f64
    }

    forward_to_deserialize_any! {
        <W: Visitor<'v>>
        char str bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
        ignored_any
    }
}
