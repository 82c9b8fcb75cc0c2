//! A worker's socket.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};

/// A listener for the SDK's `HttpServer::serve` whose connections have `TCP_NODELAY`.
///
/// The SDK does not set it, and without it each step of a turn waits for a delayed TCP
/// acknowledgement. Call this inside a tokio runtime.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}
