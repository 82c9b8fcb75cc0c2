mod browser;
#[path = "../../../../swarm-report/tests/report/chromium.rs"]
mod chromium;
mod harness;
mod sockets;
