//! Runs recorded from AG2 0.14's swarm against a scripted model. Ours has the same speakers, offers
//! and final context, but for the four in `differences`.

mod differences;
mod handoffs;
mod nested_chats;
