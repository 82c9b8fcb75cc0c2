//! `#[data]` types whose fields are data, or need not be.

use std::collections::BTreeMap;
use std::time::Instant;

use swarm_core::prelude::*;
use swarm_core::serde::Serializer;

/// A newtype.
#[data]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sku(pub String);

/// An `Option` that its spelling does not show.
pub type Substitute = Option<Sku>;

/// Recursive through another type, with a private field and one that is not data.
#[data]
#[derive(Debug, PartialEq)]
#[serde(tag = "type", rename_all = "camelCase")]
pub struct Order {
    first_item: Sku,
    substitute: Substitute,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<Change>,
    #[serde(default, serialize_with = "as_text")]
    count: usize,
    #[serde(skip)]
    opened: Option<Instant>,
    #[cfg(any())]
    absent: Missing,
}

/// Each kind of variant.
#[data]
#[derive(Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// Nothing yet.
    #[default]
    Pending,
    /// Part of it went into another order.
    Split(Box<Order>),
    /// One item for another.
    Swap {
        /// The new item.
        item: Sku,
    },
}

/// Its missing fields come from its own `Default`.
#[data]
#[derive(Debug, PartialEq)]
#[serde(default)]
pub struct Shelf {
    top: Sku,
    #[serde(flatten)]
    others: BTreeMap<String, Sku>,
}

impl Default for Shelf {
    fn default() -> Self {
        Self { top: Sku("tea".to_owned()), others: BTreeMap::new() }
    }
}

fn as_text<S: Serializer>(value: &impl ToString, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&value.to_string())
}

const SORT: &str = "price";
const PAGE: u32 = 20;

/// Search the catalogue.
#[tool]
pub fn search(
    #[param(default = SORT)] sort: String,
    #[param(default = PAGE)] limit: Option<u32>,
    #[param(range = 0..PAGE)] skip: u32,
    #[param(default = ["new", "used"])] states: Vec<String>,
    #[param(default = ["en"])] languages: &[String],
) -> String {
    format!("{sort} {limit:?} {skip} {states:?} {languages:?}")
}
