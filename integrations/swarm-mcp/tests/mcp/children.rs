//! Child processes that fail to start, or that would rather not end.

use std::process::Command;

use swarm_mcp::Connection;

use crate::support::{Note, shell, until};

/// Never answers, ignores SIGTERM and the end of its input, and has a child of its own.
fn stubborn(note: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = shell(r#"trap '' TERM; sleep 100 & echo $$ $! >"$NOTE"; wait"#);
    command.env("NOTE", note);
    command
}

fn running(ids: &str) -> usize {
    let stat = |id| std::fs::read_to_string(format!("/proc/{id}/stat")).ok();
    ids.split(' ').filter_map(stat).filter(|stat| !stat.contains(") Z ")).count()
}

#[tokio::test]
async fn a_server_and_its_children_end_when_the_connection_is_dropped() {
    let note = Note::new("dropped");
    let connecting = tokio::spawn(Connection::stdio("stubborn", stubborn(note.0.clone())));
    let ids = note.read().await;
    assert_eq!(running(&ids), 2);
    connecting.abort();
    until("the server's end", || (running(&ids) == 0).then_some(())).await;
}

#[tokio::test]
async fn a_launcher_that_makes_its_own_process_group_ends_too() {
    let note = Note::new("regrouped");
    let mut command = Command::new("timeout");
    command.args(["100", "sh"]).args(stubborn("").get_args()).env("NOTE", &note.0);
    let connecting = tokio::spawn(Connection::stdio("stubborn", command));
    let ids = note.read().await;
    assert_eq!(running(&ids), 2);
    connecting.abort();
    until("the server's end", || (running(&ids) == 0).then_some(())).await;
}

#[tokio::test]
async fn a_server_and_its_children_end_when_the_owner_is_killed() {
    // The owner is this test, run again.
    if let Some(note) = std::env::var_os("OWNER_NOTE") {
        Connection::stdio("stubborn", stubborn(note)).await.unwrap();
    }
    let note = Note::new("killed");
    let mut owner = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env("OWNER_NOTE", &note.0)
        .stdout(std::process::Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let ids = note.read().await;
    assert_eq!(running(&ids), 2);
    owner.kill().await.unwrap();
    until("the server's end", || (running(&ids) == 0).then_some(())).await;
}

#[tokio::test]
async fn a_child_gets_only_its_own_and_harmless_variables() {
    let mut command = shell(r#"echo "[$OWN] [$CARGO_MANIFEST_DIR] [$HOME] [${PATH:+path}]" >&2"#);
    command.env("OWN", "given").env_remove("HOME");
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let error = Connection::stdio("echo", command).await.unwrap_err().to_string();
    assert!(error.ends_with("its error output ends with:\n[given] [] [] [path]"), "{error}");
}

#[tokio::test]
async fn a_server_that_cannot_start_is_named_with_the_cause() {
    let error = Connection::stdio("maps", Command::new("/no/such/server")).await.unwrap_err();
    let start = "cannot connect to the MCP server `maps`: cannot run `/no/such/server`: No such";
    assert!(error.to_string().starts_with(start), "{error}");

    let noisy = shell(r"yes warning | head -c 300000 >&2; printf '\033[31mno token' >&2; echo hi");
    let error = Connection::stdio("maps", noisy).await.unwrap_err().to_string();
    assert!(error.ends_with("[31mno token") && !error.contains('\x1b'), "{error}");
    assert!(error.len() < 2_500);
}
