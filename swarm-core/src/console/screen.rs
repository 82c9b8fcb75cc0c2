//! What the console writes. Nothing from a model reaches the terminal as a control sequence.

use std::io::{self, IsTerminal, Write};

use crate::engine::{Error, Event, EventKind, Outcome};
use crate::shorten;

/// How much of a call or a result a dimmed line shows.
const ASIDE_CHARS: usize = 200;

pub(super) struct Screen {
    terminal: bool,
    colour: bool,
    /// Whether an answer's line is unfinished.
    speaking: bool,
    /// The last answer that was streamed.
    spoken: String,
    spinner: Option<usize>,
}

impl Screen {
    pub fn new() -> Self {
        let terminal = io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let colour = terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { terminal, colour, speaking: false, spoken: String::new(), spinner: None }
    }

    pub fn event(&mut self, event: &Event) {
        let path = &event.path;
        match &event.kind {
            // Parallel steps would interleave, so a step is shown when it has finished.
            EventKind::Text(text) if !event.in_flow() => self.speak(event.agent(), text),
            EventKind::Compacted { messages } => {
                self.aside(&format!("a summary now stands for {messages} messages"));
            }
            EventKind::Shortened { bytes, .. } => {
                self.aside(&format!("{path} is shown large messages cut to {bytes} bytes"));
            }
            EventKind::Restart => self.aside(&format!("{path} starts again")),
            EventKind::Usage(_) if !event.in_flow() => self.end_answer(),
            EventKind::Call { name, arguments, .. }
                if !name.starts_with(crate::graph::HANDOFF_PREFIX) =>
            {
                self.aside(&format!("{path} calls {name} {arguments}"));
            }
            EventKind::Result { call, error }
                if call.status.is_error()
                    || (call.started.is_some() && !call.result.is_empty()) =>
            {
                let hidden = error.as_ref().and_then(|error| error.hidden());
                let detail = hidden.map(|error| format!(" ({error})")).unwrap_or_default();
                self.aside(&format!("{} gives {}{detail}", call.name, call.result));
            }
            EventKind::Transfer(transfer) => {
                let note =
                    transfer.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
                self.aside(&format!(
                    "{} -> {} ({}){note}",
                    transfer.from, transfer.to, transfer.cause
                ));
            }
            EventKind::StepFinished(step)
                if path.segments().last().is_some_and(|own| own.index.is_some()) =>
            {
                match &step.output {
                    Ok(output) => self.aside(&format!("{path} gives {output}")),
                    Err(reason) => self.aside(&format!("{path} failed: {reason}")),
                }
            }
            EventKind::Finished(turn) => {
                // A typed answer or a flow's result has not been streamed.
                let is_paused = turn.pending().iter().any(|call| !call.is_deferred());
                if std::mem::take(&mut self.spoken) != turn.text() && !is_paused {
                    self.speak(turn.agent(), turn.text());
                }
                self.end_answer();
                self.spoken.clear();
                if turn.outcome() == Outcome::Ended {
                    self.aside("the conversation has ended");
                }
            }
            _ => {}
        }
    }

    pub fn error(&mut self, error: &Error) {
        self.line(&format!("error: {error}"));
    }

    pub fn prompt(&mut self, prompt: &str) -> io::Result<()> {
        self.end_answer();
        self.try_write(&format!("{} ", as_text(prompt)))
    }

    pub fn line(&mut self, text: &str) {
        self.end_answer();
        self.write(&format!("{}\n", as_text(text)));
    }

    /// Turns a spinner at the cursor, which the next write removes.
    pub fn spin(&mut self) {
        if self.terminal {
            let frame = self.spinner.map_or(0, |frame| (frame + 1) % 4);
            self.write(["|", "/", "-", "\\"][frame]);
            self.spinner = Some(frame);
        }
    }

    fn speak(&mut self, agent: &str, text: &str) {
        if !self.speaking && !text.is_empty() {
            self.speaking = true;
            self.spoken.clear();
            self.write(&format!("{}: ", as_text(agent)));
        }
        self.spoken += text;
        self.write(&as_text(text));
    }

    fn aside(&mut self, text: &str) {
        self.end_answer();
        let line = shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), ASIDE_CHARS);
        let (dim, reset) = if self.colour { ("\x1b[2m", "\x1b[0m") } else { ("", "") };
        self.write(&format!("{dim}  {}{reset}\n", as_text(&line)));
    }

    fn end_answer(&mut self) {
        let ending = if std::mem::take(&mut self.speaking) { "\n" } else { "" };
        self.write(ending);
    }

    /// A closed pipe must not cut a turn short. The next prompt reports it.
    fn write(&mut self, text: &str) {
        _ = self.try_write(text);
    }

    fn try_write(&mut self, text: &str) -> io::Result<()> {
        let erase = if self.spinner.take().is_some() { "\x08 \x08" } else { "" };
        let mut out = io::stdout().lock();
        write!(out, "{erase}{text}")?;
        out.flush()
    }
}

/// Escapes control characters, and those that reorder a line.
fn as_text(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\r' => {}
            '\n' | '\t' => safe.push(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(c.escape_unicode()),
            _ if c.is_control() => safe.extend(c.escape_unicode()),
            _ => safe.push(c),
        }
    }
    safe
}
