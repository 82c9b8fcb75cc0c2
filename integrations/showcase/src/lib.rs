//! Holds the examples `web` and `otlp`, and compiles the snippets of their page.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/integrations.md")]
mod integrations {}
