//! A server as a child process, which gets none of our secrets and ends when we do.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};

use super::stdio::Pipes;
use crate::error::printable;

/// What programs need in order to run, on Unix and on Windows.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL LC_CTYPE TZ TMPDIR \
    APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES \
    SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE";

const KEPT_ERROR_BYTES: usize = 2_000;

/// How long the output of a server that has exited is still read.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// Dropping it ends the server.
pub(crate) struct Child {
    /// The one task that owns the process until it exits.
    owner: JoinSet<()>,
    error_output: JoinHandle<Vec<u8>>,
}

impl Child {
    /// `command` comes from [`with_few_variables`].
    pub fn spawn(name: &str, command: &mut Command) -> io::Result<(Self, Pipes)> {
        let program = command.as_std().get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        let mut watchdog = watch(command)?;
        #[cfg(not(unix))]
        command.kill_on_drop(true);
        let mut server = command.spawn().map_err(|error| cannot_run(&program, &error))?;
        #[cfg(unix)]
        if let Some(id) = server.id() {
            io::Write::write_all(&mut watchdog, format!("{id}\n").as_bytes())?;
        }
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (server.stdin.take(), server.stdout.take(), server.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (mut owner, (running, exited)) = (JoinSet::new(), oneshot::channel::<()>());
        owner.spawn(async move {
            _ = server.wait().await;
            // The watchdog must act now, before another process can be given the server's id.
            #[cfg(unix)]
            drop(watchdog);
            drop(running);
        });
        let ended = exited.then(|_| tokio::time::sleep(LAST_OUTPUT));
        let error_output = tokio::spawn(log(name.to_owned(), stderr));
        Ok((Self { owner, error_output }, Pipes::new(stdin, stdout, ended)))
    }

    /// Ends the server, and gives the last that it wrote to its error output.
    pub async fn last_error_output(self) -> String {
        drop(self.owner);
        match tokio::time::timeout(Duration::from_secs(5), self.error_output).await {
            Ok(Ok(tail)) => printable(&String::from_utf8_lossy(&tail)),
            _ => String::new(),
        }
    }
}

/// Keeps what the application set on the command, and of our own variables only the harmless.
pub(crate) fn with_few_variables(mut command: std::process::Command) -> Command {
    let set = command.get_envs().map(|(name, value)| (name.to_owned(), value.map(Into::into)));
    let inherited = INHERITED.split_whitespace().map(|name| (name.into(), std::env::var_os(name)));
    let variables: Vec<_> = inherited.chain(set).collect();
    command.env_clear();
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.into()
}

/// Puts the command in the process group of a shell, which ends that group once its input closes.
///
/// The system closes the pipe even if we are killed, when no destructor would run, and the group
/// takes in the real server behind a launcher such as `npx`. The pauses let a server finish first
/// on the end of its own input, and then on SIGTERM.
///
/// The shell's input is the server's id, since some launchers, such as `timeout`, move to a group
/// of that id. It ignores the signals that stop a whole group when one member uses the terminal.
#[cfg(unix)]
fn watch(command: &mut Command) -> io::Result<io::PipeWriter> {
    let script = "trap '' TERM HUP TTIN TTOU; read server; read end; \
        for signal in TERM KILL; do sleep 1; kill -s $signal -- ${server:+-$server} 0; done";
    let (input, pipe) = io::pipe()?;
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", script]).stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = with_few_variables(shell).process_group(0).spawn();
    let watchdog = watchdog.map_err(|error| cannot_run("/bin/sh", &error))?;
    let group = watchdog.id().and_then(|id| id.try_into().ok());
    command.process_group(group.ok_or_else(|| io::Error::other("`/bin/sh` ended at once"))?);
    Ok(pipe)
}

fn cannot_run(program: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot run `{program}`: {error}"))
}

/// Passes error output to the log, and gives its end.
async fn log(server: String, mut stderr: ChildStderr) -> Vec<u8> {
    let (mut tail, mut chunk) = (Vec::new(), [0; KEPT_ERROR_BYTES]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        tracing::debug!(server, output = ?String::from_utf8_lossy(&chunk[..length]));
        tail.extend(&chunk[..length]);
        tail.drain(..tail.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    tail
}
