//! Untrusted text: what the validator refuses, and what the engine withholds.

mod accepted;
mod canary;
mod channels;
mod closed;
mod items;
mod real_model;
mod refused;
mod stored;
