#![doc = include_str!("../README.md")]

// Each protocol reads its request into the same `Ask`. `plan` decides what that means for the
// stored conversation, and `turns` runs it into a transcript, which holds only what the caller may
// see. Each response then writes the changes to that transcript in its protocol's form.

mod ag_ui;
mod ai_sdk;
mod ask;
mod caller;
mod chats;
mod limits;
mod origin;
mod plan;
mod policy;
mod problem;
mod routes;
mod screen;
mod stream;
mod turns;
mod view;

pub use caller::{Caller, conversation_id};
pub use chats::Chats;
pub use limits::Limits;

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
