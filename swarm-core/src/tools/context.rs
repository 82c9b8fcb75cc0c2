//! The context: the state that a conversation's tools share.

use std::any::Any;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;

/// A type that can be a swarm's context. Any `#[data]` type that is `Clone` is one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a context, because a conversation could not copy and save it",
    label = "add `#[data]` and `#[derive(Clone)]` to this type"
)]
pub trait Context: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Context for T {}

/// Lets tools and agents written for the context `Part` join a swarm whose context is `Self`.
pub trait Contains<Part> {
    /// The part that those items read.
    fn part(&self) -> &Part;

    /// The part that those items write.
    fn part_mut(&mut self) -> &mut Part;
}

impl<T> Contains<T> for T {
    fn part(&self) -> &T {
        self
    }

    fn part_mut(&mut self) -> &mut T {
        self
    }
}

trait AnyContext: Any + Send + Sync {
    fn duplicate(&self) -> Arc<dyn AnyContext>;
    fn to_json(&self) -> serde_json::Result<Value>;
    fn to_saved_json(&self) -> Result<Value, String>;
}

impl<C: Context> AnyContext for C {
    fn duplicate(&self) -> Arc<dyn AnyContext> {
        Arc::new(self.clone())
    }

    fn to_json(&self) -> serde_json::Result<Value> {
        json::to_value(self).map_err(serde::ser::Error::custom)
    }

    fn to_saved_json(&self) -> Result<Value, String> {
        json::to_lossless_value(self)
    }
}

/// A context of any type, copied on write. One that was just loaded is JSON until it is `typed`.
#[derive(Clone)]
pub struct SharedContext(Arc<dyn AnyContext>);

impl SharedContext {
    pub(crate) fn new(context: impl Context) -> Self {
        Self(Arc::new(context))
    }

    /// The same context as a `C`.
    pub(crate) fn typed<C: Context>(&self) -> Result<Self, String> {
        if self.as_any().is::<C>() {
            return Ok(self.clone());
        }
        // Format 1 could save a context that nests deeper than this build writes.
        let json = match self.as_any().downcast_ref::<Value>() {
            Some(loaded) => loaded.clone(),
            None => self.to_json().map_err(|error| error.to_string())?,
        };
        let context: C =
            serde_path_to_error::deserialize(json).map_err(|error| error.to_string())?;
        Ok(Self::new(context))
    }

    pub(crate) fn to_json(&self) -> serde_json::Result<Value> {
        self.0.to_json()
    }

    pub(crate) fn as_any(&self) -> &dyn Any {
        &*self.0
    }

    pub(crate) fn as_any_mut(&mut self) -> &mut dyn Any {
        if Arc::get_mut(&mut self.0).is_none() {
            self.0 = self.0.duplicate();
        }
        Arc::get_mut(&mut self.0).expect("a fresh copy has one owner")
    }
}

impl Default for SharedContext {
    fn default() -> Self {
        Self::new(())
    }
}

impl Serialize for SharedContext {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Failing now keeps the last good save from being replaced.
        let json = self.0.to_saved_json().map_err(|cause| {
            serde::ser::Error::custom(format!("the context would not load again: {cause}"))
        })?;
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SharedContext {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::new)
    }
}

impl std::fmt::Debug for SharedContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}
