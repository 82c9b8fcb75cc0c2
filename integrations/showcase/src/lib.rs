//! Holds the examples `web` and `otlp`, and compiles the snippets of two pages of the manual.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/hooks.md")]
struct HooksPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/observability.md")]
struct ObservabilityPage;
