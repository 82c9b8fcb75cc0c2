//! From whatever a function returns to what the runtime takes.
//!
//! A tool may return a value, a `Goto` or a `Result` of either, under any alias. Method resolution
//! tells them apart: it tries an inherent method, then a trait's on the value, then a trait's on a
//! reference. The last resorts are reached only next to a compile error.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Display;

use serde::Serialize;

use super::rejected;
use crate::tools::{Goto, ToolError, ToolOutput, ToolResult};

/// The same distinction among types.
pub trait Returns<const FALLIBLE: bool, const STEERS: bool> {
    /// What a flow step gives.
    type Output;
}

impl<T> Returns<false, false> for T {
    type Output = T;
}

impl<T, E> Returns<true, false> for Result<T, E> {
    type Output = T;
}

impl<T, const FALLIBLE: bool> Returns<FALLIBLE, true> for T {
    type Output = String;
}

/// A `Goto`, or a `Result` of one.
pub trait Steers {
    type Targets;
}

impl<T> Steers for Goto<T> {
    type Targets = T;
}

impl<T, E> Steers for Result<Goto<T>, E> {
    type Targets = T;
}

pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    pub fn swarm_split(self) -> Result<Returned<T>, Returned<E>> {
        self.0.map(Returned).map_err(Returned)
    }
}

impl<T> Returned<Goto<T>> {
    pub fn swarm_output(self) -> ToolResult {
        self.0.into_result()
    }
}

impl Returned<ToolError> {
    pub fn swarm_failure(self) -> ToolError {
        self.0
    }
}

pub trait Infallible: Sized {
    fn swarm_split(self) -> Result<Self, Returned<ToolError>> {
        Ok(self)
    }
}

impl<T> Infallible for Returned<T> {}

pub trait Serialized {
    fn swarm_output(self) -> ToolResult;
}

impl<T: Serialize> Serialized for Returned<T> {
    fn swarm_output(self) -> ToolResult {
        self.0.output()
    }
}

/// The one real bound, for an `impl Trait`, which no probe can name.
#[diagnostic::on_unimplemented(
    message = "the model cannot read `{Self}`, because it cannot be serialised",
    label = "return `impl Serialize`, or name the type"
)]
pub trait Readable {
    fn output(self) -> ToolResult;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Readable for T {
    fn output(self) -> ToolResult {
        Ok(ToolOutput { value: serde_json::to_value(self)?, jump: None })
    }
}

pub trait Boxed {
    fn swarm_failure(self) -> ToolError;
}

impl<E: Into<Box<dyn Error + Send + Sync>>> Boxed for Returned<E> {
    fn swarm_failure(self) -> ToolError {
        ToolError::internal(self.0)
    }
}

pub trait Displayed {
    fn swarm_failure(self) -> ToolError;
}

impl<E: Display> Displayed for &Returned<E> {
    fn swarm_failure(self) -> ToolError {
        ToolError::internal(self.0.to_string())
    }
}

pub trait LastResort: Sized {
    fn swarm_output(self) -> ToolResult {
        rejected()
    }

    fn swarm_failure(self) -> ToolError {
        ToolError::internal("the tool failed with an error that cannot be displayed")
    }

    fn swarm_text(self) -> Cow<'static, str> {
        rejected()
    }
}

impl<T> LastResort for &mut Returned<T> {}

pub trait Text {
    fn swarm_text(self) -> Cow<'static, str>;
}

impl<T: Into<String>> Text for Returned<T> {
    fn swarm_text(self) -> Cow<'static, str> {
        Cow::Owned(self.0.into())
    }
}
