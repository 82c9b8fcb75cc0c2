//! The README shows real code and real output.

#[allow(dead_code)]
#[path = "../../examples/support/desk.rs"]
mod desk;

const README: &str = include_str!("../../README.md");

fn block(language: &str) -> &'static str {
    README.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn its_program_is_the_hello_example_and_has_at_most_thirty_lines() {
    assert_eq!(block("rust"), include_str!("../../examples/hello.rs"));
    assert!(block("rust").lines().count() <= 30);
}

#[test]
fn its_compile_error_is_a_snapshot() {
    let snapshot = include_str!("../../ui-tests/fail/names/handoff_to_unknown_agent.stderr");
    assert!(block("text").lines().eq(snapshot.lines().filter(|line| !line.contains("-->"))));
}

#[test]
fn its_diagram_is_current() {
    let diagram = desk::Support::graph().to_mermaid();
    assert!(block("mermaid").trim() == diagram.trim(), "the diagram is now:\n{diagram}");
}
