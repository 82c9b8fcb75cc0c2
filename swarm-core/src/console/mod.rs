//! Talking to a swarm in a terminal, or through a pipe.

mod screen;

use std::borrow::BorrowMut;
use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal};
use std::time::Duration;

use crate::driver::{Conversation, Declaration, Events, Flow};
use crate::engine::{Decision, Error, ErrorKind, EventKind, Turn};
use screen::Screen;

/// Runs a conversation in the terminal, until `exit` or the end of input.
///
/// Pass `&mut chat` to go on using the conversation afterwards. [`Console`] has the parts, for a
/// loop of your own.
pub async fn console<S: Declaration>(mut chat: impl BorrowMut<Conversation<S>>) -> io::Result<()> {
    Console::new().run(chat.borrow_mut()).await
}

/// Reads lines from standard input, and shows turns on standard output.
///
/// It dims lines only on a terminal and without `NO_COLOR`. Control characters in a model's text
/// are shown escaped.
pub struct Console {
    screen: Screen,
    script: Option<VecDeque<String>>,
}

enum Move {
    Say(String),
    Proceed,
    Leave,
}

impl Console {
    /// A console on standard input and output.
    pub fn new() -> Self {
        Self { screen: Screen::new(), script: None }
    }

    /// A console that plays these lines in place of standard input.
    pub fn scripted(lines: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { script: Some(lines.into_iter().map(Into::into).collect()), ..Self::new() }
    }

    /// Takes turns until `exit` or the end of input. It asks for each approval, and offers to try
    /// an unfinished turn again. In a swarm of flows alone, each line is a task for the last flow.
    pub async fn run<S: Declaration>(&mut self, chat: &mut Conversation<S>) -> io::Result<()> {
        self.run_until(chat, |_| false).await.map(drop)
    }

    /// As [`run`](Self::run), but stops at an error that the application handles, and gives it.
    pub async fn run_until<S: Declaration>(
        &mut self,
        chat: &mut Conversation<S>,
        is_handled: impl Fn(&Error) -> bool,
    ) -> io::Result<Option<Error>> {
        let mut can_retry = is_cut_short(chat);
        loop {
            let events = match self.next_move(chat, can_retry).await? {
                Move::Leave => return Ok(None),
                Move::Proceed => chat.stream_proceed(),
                Move::Say(line) => match chat.graph().own_flows().len().checked_sub(1) {
                    Some(last) if chat.active_agent().is_none() && !chat.state().awaits_user() => {
                        chat.stream_run(Flow::<S, (), ()>::at(last), line)
                    }
                    _ => chat.stream(line),
                },
            };
            let error = self.show(events).await.err();
            if error.as_ref().is_some_and(&is_handled) {
                return Ok(error);
            }
            can_retry = match error.as_ref().map(Error::kind) {
                // A store that failed may still owe the turn's last commit.
                Some(ErrorKind::Store(_)) => true,
                Some(
                    ErrorKind::RoundsExhausted { .. } | ErrorKind::Jumped(_) | ErrorKind::Tool(_),
                ) => false,
                _ => is_cut_short(chat),
            };
        }
    }

    async fn next_move<S: Declaration>(
        &mut self,
        chat: &mut Conversation<S>,
        mut can_retry: bool,
    ) -> io::Result<Move> {
        if !chat.pending().is_empty() {
            let decided = self.ask_for_decisions(chat).await?;
            return Ok(if decided { Move::Proceed } else { Move::Leave });
        }
        loop {
            let prompt = if can_retry { "try again? [Y/n, or a new message]" } else { "you:" };
            let Some(line) = self.read(prompt).await? else { return Ok(Move::Leave) };
            match yes_or_no(&line).or(line.is_empty().then_some(true)).filter(|_| can_retry) {
                Some(true) => return Ok(Move::Proceed),
                Some(false) => can_retry = false,
                None if line.is_empty() => {}
                None => return Ok(Move::Say(line)),
            }
        }
    }

    /// Asks for each pending call's decision. False if the input ends first.
    pub async fn ask_for_decisions<S: Declaration>(
        &mut self,
        chat: &mut Conversation<S>,
    ) -> io::Result<bool> {
        for call in chat.pending() {
            let arguments = serde_json::Value::from(call.arguments().clone());
            self.screen.line(&format!("{} wants to call {} {arguments}", call.path(), call.tool()));
            if call.could_be_steered() {
                self.screen.line("careful: a stranger's text could have steered this call");
            }
            let prompt = match call.is_external() {
                true => "answer? [JSON or text, or n and a reason]",
                false => "approve? [y, or n and a reason]",
            };
            loop {
                let Some(line) = self.read(prompt).await? else { return Ok(false) };
                let (word, reason) = line.split_once([' ', ',', ':']).unwrap_or((&line, ""));
                // An answer in plain text may well begin with "No".
                let choice = yes_or_no(word).filter(|_| !call.is_external() || word == "n");
                let decision = match (choice, reason.trim()) {
                    (Some(false), "") => Decision::reject("no reason was given"),
                    (Some(false), reason) => Decision::reject(reason),
                    _ if call.is_external() => Decision::answer(
                        serde_json::from_str(&line).unwrap_or(serde_json::Value::String(line)),
                    ),
                    (Some(true), "") => Decision::approve(),
                    _ => continue,
                };
                match chat.decide(call.id(), decision) {
                    Ok(()) => break,
                    Err(error) => self.screen.error(&error),
                }
            }
        }
        Ok(true)
    }

    /// Shows the prompt and reads a trimmed line. `None` at `exit` or the end of input.
    pub async fn read(&mut self, prompt: &str) -> io::Result<Option<String>> {
        let line = match &mut self.script {
            Some(script) if script.is_empty() => return Ok(None),
            Some(script) => {
                self.screen.prompt(prompt)?;
                script.pop_front()
            }
            None => {
                self.screen.prompt(prompt)?;
                read_line().await?
            }
        };
        let line = line.map(|line| line.trim_start_matches('\u{feff}').trim().to_owned());
        if line.is_none() || self.script.is_some() || !io::stdin().is_terminal() {
            self.screen.line(line.as_deref().unwrap_or_default());
        }
        Ok(line.filter(|line| !line.eq_ignore_ascii_case("exit")))
    }

    /// Shows one turn as it runs, and any error that it ends in.
    pub async fn show(&mut self, mut events: Events<'_>) -> Result<Turn, Error> {
        loop {
            let Ok(event) = tokio::time::timeout(Duration::from_millis(150), events.next()).await
            else {
                self.screen.spin();
                continue;
            };
            match event.unwrap_or_else(|| Err(ErrorKind::NothingOpen.into())) {
                Ok(event) => {
                    self.screen.event(&event);
                    if let EventKind::Finished(turn) = event.kind {
                        return Ok(*turn);
                    }
                }
                Err(error) => {
                    self.screen.error(&error);
                    return Err(error);
                }
            }
        }
    }
}

impl Default for Console {
    fn default() -> Self {
        Self::new()
    }
}

/// Whether a turn stopped for some other reason than to hear from the user.
fn is_cut_short<S: Declaration>(chat: &Conversation<S>) -> bool {
    chat.state().is_open() && !chat.state().awaits_user()
}

fn yes_or_no(word: &str) -> Option<bool> {
    match word.trim_end_matches(['.', '!']).to_lowercase().as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    }
}

/// On a thread of its own, as a read on the blocking pool would keep the runtime from shutting down.
async fn read_line() -> io::Result<Option<String>> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let read = io::stdin().lock().read_until(b'\n', &mut bytes);
        _ = sender.send(
            read.map(|count| (count > 0).then(|| String::from_utf8_lossy(&bytes).into_owned())),
        );
    })?;
    receiver.await.map_err(io::Error::other)?
}

crate::impl_debug!(Console {});
