//! Serves a stored swarm to chat UIs, over AG-UI 1.0 and the AI SDK's UI message stream.
//!
//! ```
//! use axum::{Extension, Router};
//! use swarm_core::prelude::*;
//! use swarm_web::{Caller, Chats};
//! # /// Helps.
//! # #[agent]
//! # fn desk() -> &'static str { "Be brief." }
//! # swarm! { Shop() { agents: [desk]; start: desk; } }
//!
//! /// Your sign-in middleware adds this to each request.
//! #[derive(Clone)]
//! struct User(String);
//!
//! fn routes(swarm: Swarm<Shop>, store: swarm_sql::Store) -> Router {
//!     Chats::new(move |Extension(User(name))| {
//!         Some(Caller::new(&name, store.owned_by(&name), swarm.conversation(())))
//!     })
//!     .router()
//! }
//! # fn main() {}
//! ```
//!
//! Each protocol reads its request into the same `Ask`. `plan` decides what that means for the
//! stored conversation, and `turns` runs it into a transcript, which holds only what the caller may
//! see. Each response then writes the changes to that transcript in its protocol's form.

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

#[cfg(doctest)]
#[doc = include_str!("../../../docs/web.md")]
struct Manual;

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
