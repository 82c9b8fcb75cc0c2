//! The console, as a child process behind pipes.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use crate::support::{assert_has, assert_lacks};

fn spawn(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_console-desk"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn session(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let mut child = spawn(arguments);
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn chat(input: impl AsRef<[u8]>) -> String {
    session(&[], input)
}

#[test]
fn it_shows_answers_calls_and_handoffs_until_exit() {
    let input =
        "hello\nwait {\"seconds\":0}\ntransfer_to_repairs {\"note\":\"A flat.\"}\nexit\nmore\n";
    let expected = r#"you: hello
desk: You said hello.
you: wait {"seconds":0}
  desk calls wait {"seconds":0}
  wait gives Waited.
desk: That is done.
you: transfer_to_repairs {"note":"A flat."}
  desk -> repairs (handoff): A flat.
repairs: That is done.
you: exit
"#;
    assert_eq!(chat(input), expected);
}

#[test]
fn input_works_as_people_save_it_and_its_end_ends_the_session() {
    let output = chat(b"\xef\xbb\xbfone\r\n\r\n  caf\xe9 \r\nlast");
    assert_has!(output, "You said one.", "You said caf\u{fffd}.", "You said last.");
    assert_eq!(output.matches("desk:").count(), 3);
    assert_eq!(chat(""), "you: \n");
    assert_lacks!(chat(" EXIT \nhello\n"), "desk:");
}

#[test]
fn it_asks_for_the_answer_to_an_external_call_until_one_fits() {
    let output = chat("pick_row\nNo idea\n14\npick_row\nn, full\n");
    assert_has!(output, "the answer does not fit", "pick_row gives 14", "by a person: full");
}

#[test]
fn after_an_error_it_offers_to_try_again() {
    for yes in ["y", "Yes.", ""] {
        assert_has!(
            chat(format!("fail\n{yes}\n")),
            "error: the server",
            "try again?",
            "said fail."
        );
    }
    for other in ["n\nhello", "hello"] {
        let output = chat(format!("fail\n{other}\n"));
        assert_has!(output, "You said hello.");
        assert_lacks!(output, "said fail.", "said n.");
    }
}

#[test]
fn it_asks_for_approvals_and_takes_only_a_clear_yes() {
    let decide = |answers: &str| chat(format!("refund {{\"amount\":\"40\"}}\n{answers}"));
    assert_has!(decide("y\n"), r#"desk wants to call refund {"amount":40}"#, "Refunded 40.");
    assert_has!(decide("No, too much\n"), "Rejected by a person: too much");
    for unclear in ["", "\nmaybe\nyes but only 20\n", "exit\ny\n"] {
        assert_lacks!(decide(unclear), "Refunded", "Rejected");
    }
}

#[test]
fn escape_sequences_are_shown_as_text() {
    let hostile = r#""\u001b[2J\u001b]0;title\u0007 \u009b1m\rover\b \u202egnp.exe""#;
    let output =
        chat(format!("fail\nn\nrepeat {hostile}\ntransfer_to_repairs {{\"note\":{hostile}}}\n"));
    assert!(output.chars().all(|c| c == '\n' || !c.is_control() && c != '\u{202e}'), "{output:?}");
    assert_has!(output, r"desk: \u{1b}[2J", r"(handoff): \u{1b}[2J", r"\u{1b}[31mdown");
}

#[test]
fn in_a_swarm_of_flows_each_line_is_a_task_or_a_user_steps_answer() {
    let output = session(&["flows"], "a bell\nin red\na horn\n");
    assert_has!(
        output,
        "desk: You said a bell.",
        "job: You said in red.",
        "desk: You said a horn."
    );
}

#[test]
fn a_closed_output_ends_it_without_a_panic() {
    let mut child = spawn(&[]);
    drop(child.stdout.take());
    // It may have gone already.
    _ = child.stdin.take().unwrap().write_all(b"one\ntwo\n");
    assert_lacks!(String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr), "panicked");
}
