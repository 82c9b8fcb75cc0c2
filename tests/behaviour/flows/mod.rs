//! Pipelines, run directly or as nested chats.

mod batches;
mod branches;
mod context;
mod fallbacks;
mod fields;
mod misconfigured;
mod nested_chats;
mod pipelines;
mod rounds;
mod views;
