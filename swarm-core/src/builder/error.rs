//! Why a swarm could not be built, with a caret under the place in a flow string.

use std::fmt;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::graph::printable;
use crate::shorten;

/// How many characters of a long line are shown on each side of the fault, and of the fault itself.
const CONTEXT: usize = 50;

/// A mistake in a swarm that was put together at run time.
///
/// It displays as a compiler would show it. A user interface can lay the parts out itself.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: BuildErrorKind,
    message: String,
    help: Option<String>,
    span: Option<Range<usize>>,
    /// The flow's name and its string.
    flow: Option<(String, String)>,
}

/// The kinds of [`BuildError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// A flow is malformed: an empty stage, a dangling arrow, an open quote.
    Syntax,
    /// Nothing has this name.
    UnknownName,
    /// The name fits several things, such as two that differ only in letter case.
    AmbiguousName,
    /// A name is blank or reserved.
    InvalidName,
    /// Two agents or two tools have one name, or two dependencies one type.
    Duplicate,
    /// The agent cannot be removed while something refers to it.
    InUse,
    /// A step's output is not what the next one takes, or a type would not be saved whole.
    Type,
    /// An agent or a tool needs a dependency that was not provided.
    MissingDependency,
    /// A tool's schema is not valid, is too large, or cannot be enforced.
    Schema,
    /// A name or a flow is too long.
    Limit,
    /// Any other mistake that `swarm!` refuses, such as a repeated step or an unreachable agent.
    Wiring,
}

impl BuildError {
    pub(super) fn new(kind: BuildErrorKind, message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref());
        Self(Box::new(Details { kind, message, help: None, span: None, flow: None }))
    }

    pub(super) fn with_help(mut self, help: impl AsRef<str>) -> Self {
        self.0.help = Some(printable(help.as_ref()));
        self
    }

    /// Names the place of a mistake that is not in a flow string.
    pub(super) fn about(mut self, place: &str) -> Self {
        self.0.message = format!("in {}: {}", printable(place), self.0.message);
        self
    }

    pub(super) fn at(mut self, span: Range<usize>) -> Self {
        self.0.span = Some(span);
        self
    }

    pub(super) fn in_flow(mut self, name: &str, text: &str) -> Self {
        let text = if self.0.span.is_some() { text } else { "" };
        self.0.flow = Some((printable(name), text.into()));
        self
    }

    /// What kind of mistake it is.
    pub fn kind(&self) -> BuildErrorKind {
        self.0.kind
    }

    /// The mistake, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to fix it, such as the name that was probably meant.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The name of the flow that it is in.
    pub fn flow(&self) -> Option<&str> {
        self.0.flow.as_ref().map(|(name, _)| name.as_str())
    }

    /// The bytes of that flow's string that are at fault.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        match (&self.0.flow, self.span()) {
            (Some((name, text)), Some(span)) => excerpt(f, name, text, span)?,
            (Some((name, _)), None) => write!(f, "\n  in flow `{name}`")?,
            (None, _) => {}
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

// The same as `Display`, since this is what `main` and `unwrap` print.
crate::impl_debug!(BuildError as Display);

impl std::error::Error for BuildError {}

fn excerpt(f: &mut fmt::Formatter<'_>, flow: &str, text: &str, span: Range<usize>) -> fmt::Result {
    let breaks = ['\n', '\r'];
    let start = text[..span.start].rfind(breaks).map_or(0, |at| at + 1);
    let end = text[span.start..].find(breaks).map_or(text.len(), |at| span.start + at);
    let (before, fault) = (&text[start..span.start], &text[span.start..span.end.min(end)]);

    let line = text[..start].matches('\n').count() + 1;
    let column = before.chars().count() + 1;
    let before = match before.char_indices().nth_back(CONTEXT) {
        Some((cut, _)) => format!("…{}", printable(&before[cut..])),
        None => printable(before),
    };
    let (fault, after) = (excerpt_of(fault), excerpt_of(&text[span.end.min(end)..end]));
    write!(f, "\n  in flow `{flow}`, line {line}, column {column}:")?;
    write!(f, "\n    {}", format!("{before}{fault}{after}").trim_end())?;
    write!(f, "\n    {}{}", " ".repeat(before.width()), "^".repeat(fault.width().max(1)))
}

/// The start of a text that may be of any length.
pub(super) fn excerpt_of(text: &str) -> String {
    printable(&shorten(text, CONTEXT))
}
