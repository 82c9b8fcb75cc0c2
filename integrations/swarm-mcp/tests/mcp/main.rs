//! MCP in both directions. `.ci/mcp` runs the tests that need real servers and clients.

#[cfg(target_os = "linux")]
mod children;
#[cfg(unix)]
mod faults;
mod real_peers;
mod serving;
mod support;
mod using;
