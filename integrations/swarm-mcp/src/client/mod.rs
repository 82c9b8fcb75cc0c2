//! Using the tools of a server.

mod child;
mod connection;
mod failure;
mod http;
mod http_answer;
mod lenient;
mod message;
mod repair;
mod restart;
mod result;
mod session;
mod stdio;

pub use connection::Connection;
