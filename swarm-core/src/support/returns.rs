//! From whatever a function returns to what the runtime takes.
//!
//! A tool may return a value, a `Goto` or a `Result` of either, and an agent text or a `Result` of
//! text, under any alias. Method resolution tells them apart: it tries an inherent method, then a
//! trait's method on the value, then one on a reference. `LastResort` applies only in a program that
//! already has a compile error, and keeps the compiler from adding a second.

use std::borrow::Cow;
use std::fmt::Display;

use serde::Serialize;

use super::rejected;
use crate::tools::{Goto, ToolError, ToolOutput, ToolResult};

/// Finds the value type inside a return type, given whether that is a `Result` and holds a `Goto`.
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

/// Wraps what a function returned, so that method resolution can choose by its type.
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

// Text that an error borrows from the arguments does not live long enough for `Converted`.
impl Returned<&str> {
    pub fn swarm_failure(self) -> ToolError {
        ToolError::internal(self.0)
    }
}

impl Returned<Cow<'_, str>> {
    pub fn swarm_failure(self) -> ToolError {
        ToolError::internal(self.0)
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

/// A tool that returns `impl Trait` is checked by this bound, since a `Probe` cannot name its type.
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
        ToolOutput::serialize(&self)
    }
}

/// An error that is returned converts just as it would through `?`.
pub trait Converted {
    fn swarm_failure(self) -> ToolError;
}

impl<E: Into<ToolError>> Converted for Returned<E> {
    fn swarm_failure(self) -> ToolError {
        self.0.into()
    }
}

/// Any other error, such as one that is not `Send`, is kept as its text.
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

/// What a tool's `check` may give.
#[diagnostic::on_unimplemented(
    message = "a `check` must give a `Result<(), ToolError>`, not `{Self}`",
    label = "give `Ok(())` or an `Err(ToolError::new(..))`, and `.await` any `async fn`"
)]
pub trait Checked {
    fn into_result(self) -> Result<(), ToolError>;
}

#[diagnostic::do_not_recommend]
impl Checked for Result<(), ToolError> {
    fn into_result(self) -> Self {
        self
    }
}

pub fn checked(result: impl Checked) -> Result<(), ToolError> {
    result.into_result()
}
