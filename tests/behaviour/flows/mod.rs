//! Pipelines, run directly or as nested chats.

mod batches;
mod context;
mod nested_chats;
mod pipelines;
mod rounds;
mod views;
