//! Why a connection or a server could not be set up.

use swarm_core::builder::BuildError;

/// A failure at start-up. What goes wrong in a call is that call's result instead.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A server could not be started or reached, or did not list its tools.
    #[error("cannot connect to the MCP server `{server}`: {cause}")]
    Connect {
        /// The name that the application gave it.
        server: String,
        /// What happened, with the end of a child's error output.
        cause: String,
    },
    /// A server has no tool of this name.
    #[error("the MCP server `{server}` has no tool `{tool}`, only {known:?}")]
    UnknownTool {
        /// The name that the application gave it.
        server: String,
        /// The name that was asked for.
        tool: String,
        /// The names that it has.
        known: Vec<String>,
    },
    /// A tool or a flow cannot be served.
    #[error("cannot serve {what} over MCP: {reason}")]
    Unservable {
        /// Which, such as "the flow `report`".
        what: String,
        /// Why not.
        reason: String,
    },
    /// The tools or flows to serve have a mistake, such as a missing dependency.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// Serving on standard input and output failed.
    #[error("cannot serve MCP on standard input and output: {0}")]
    Stdio(#[source] Box<dyn std::error::Error + Send + Sync>),
}

// `main` and `unwrap` print this form.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Text from another program, without anything that would steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.trim().replace(|c: char| c.is_control() && c != '\n', " ")
}
