//! Every page of the manual, compiled as doctests.

#[doc = include_str!("../../docs/models.md")]
mod models {}

#[doc = include_str!("../../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../../docs/conversations.md")]
mod conversations {}

#[doc = include_str!("../../docs/runs.md")]
mod runs {}

#[doc = include_str!("../../docs/events.md")]
mod events {}

#[doc = include_str!("../../docs/files.md")]
mod files {}

#[doc = include_str!("../../docs/costs.md")]
mod costs {}

#[doc = include_str!("../../docs/untrusted-text.md")]
mod untrusted_text {}

#[doc = include_str!("../../docs/approvals.md")]
mod approvals {}

#[doc = include_str!("../../docs/editing.md")]
mod editing {}

#[doc = include_str!("../../docs/long-conversations.md")]
mod long_conversations {}

#[doc = include_str!("../../docs/flows.md")]
mod flows {}

#[doc = include_str!("../../docs/run-time.md")]
mod run_time {}

#[doc = include_str!("../../docs/visualising.md")]
mod visualising {}

#[doc = include_str!("../../docs/language.md")]
mod language {}

#[doc = include_str!("../../docs/tool-errors.md")]
mod tool_errors {}

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/larger-swarms.md")]
mod larger_swarms {}
