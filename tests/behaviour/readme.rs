//! The manual shows real compile errors and a current diagram. `doc-tests` runs its programs.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

#[allow(dead_code)]
#[path = "../../examples/support/desk.rs"]
mod desk;

const PICTURE: &str = "../docs/images/support.svg";

fn first_text_block(page: &str) -> &str {
    page.split("```text\n").nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn its_compile_error_is_a_snapshot() {
    let shown = first_text_block(include_str!("../../README.md"));
    let snapshot = include_str!("../../ui-tests/fail/names/handoff_to_unknown_agent.stderr");
    assert!(shown.lines().eq(snapshot.lines().filter(|line| !line.contains("-->"))));
}

#[test]
fn the_error_for_prompt_injection_is_a_snapshot() {
    let shown = first_text_block(include_str!("../../docs/guides/prompt-injection.md"));
    let snapshot = include_str!("../../ui-tests/fail/safety/inbox_reads_and_pays.stderr");
    assert!(shown.lines().eq(snapshot.lines().take_while(|line| !line.contains("-->"))));
}

/// The picture holds the source that it was drawn from, so only redrawing it needs Graphviz.
#[test]
fn its_diagram_is_current() {
    let source = desk::Support::graph().to_dot();
    if env::var_os("REDRAW").is_some() {
        let ending = format!("<metadata><![CDATA[\n{source}]]></metadata>\n</svg>");
        fs::write(PICTURE, draw(&source).replace("</svg>", &ending)).unwrap();
    }
    let picture = fs::read_to_string(PICTURE).unwrap();
    assert!(picture.contains(&source), "{PICTURE} is out of date: run this test with REDRAW=1");
}

fn draw(source: &str) -> String {
    let mut dot = Command::new("dot");
    let mut dot = dot.arg("-Tsvg").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    dot.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = dot.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}
