//! Diagrams. The ignored tests draw them with Mermaid and Graphviz: run `.ci/diagrams`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use swarm_core::Graph;
use swarm_core::builder::{Route, SwarmBuilder};
use swarm_core::prelude::*;

use crate::support::{assert_says, plain};

#[data]
#[derive(Clone)]
struct Shop {
    signed_in: bool,
    banned: bool,
}

/// Signs in.
#[tool]
fn sign_in() -> Goto<orders> {
    orders::goto("Signed in.")
}

/// Refunds.
#[tool(approval, requires = ctx.signed_in)]
fn refund(ctx: &Shop) -> bool {
    ctx.banned
}

/// Lists the parcels.
#[tool]
fn parcels() -> Vec<String> {
    Vec::new()
}

macro_rules! agents {
    ($($name:ident [$($tool:ident)*])*) => {$(
        /// Plays its part.
        #[agent(tools = [$($tool),*])]
        fn $name() -> &'static str {
            "Play your part."
        }
    )*};
}

agents!(triage [sign_in] billing [refund] orders [] security [] lead [] trace [] weather []);
agents!(write [] review []);

/// Sums up.
#[agent]
fn sum_up(ids: Vec<String>) -> String {
    format!("Sum up {ids:?}.")
}

swarm! {
    Support(ctx: Shop) {
        agents: [triage, billing, orders, security, lead, trace, weather, sum_up, write, review];
        start: triage;
        escalate: lead;

        triage => security if ctx.banned;
        triage -> billing when "money is involved" if ctx.signed_in;
        peers: [billing, orders];
        orders requires ctx.signed_in;
        orders -> status when "the customer asks where a parcel is";
        billing then triage;
        security then end;
        lead then auto;

        flow status = parcels -> each trace, weather -> sum_up(parcels) -> letter;
        flow letter = write -> review -> user repeat 3 until ctx.signed_in yield write;
    }
}

const SUPPORT_TEXTS: [&str; 15] = [
    "triage sign_in()",
    "billing refund() if ctx.signed_in with approval",
    "orders requires ctx.signed_in",
    "money is involved if ctx.signed_in",
    "if ctx.banned",
    "the customer asks where a parcel is (nested chat)",
    "handoff limit",
    "auto manager",
    "end",
    "flow status",
    "parcels()",
    "each trace",
    "input",
    "write the flow's result",
    "repeat 3 until ctx.signed_in",
];

const HOSTILE: [&str; 22] = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "\"]; a --> b; x[\"",
    "\"}; evil -> node; {\"",
    "</b>> ] &amp; &#60; #60;",
    "%%{init: {'theme':'dark'}}%%",
    "**bold** _it_ `code` ~~x~~",
    "[link](page) www.a.example",
    "$$x^2$$",
    "fa:fa-car",
    "\\N \\G \\n \\l \\",
    "1. first",
    "2) second",
    "- item",
    "# title",
    "direction LR",
    "style x:#f00;",
    "click a0 call x()",
    "a|b {c} @{d}",
    "ﬂ°°60¶ß ﬂ°lt¶ß",
    "修理 🚲 مرحبا",
    "subgraph",
];

/// Each text as an agent's name, a flow's, a `when` and a guard.
fn hostile() -> Graph {
    let mut builder = SwarmBuilder::<()>::new("\"; <b>");
    builder.add_agent(plain("desk")).start("desk");
    for (place, text) in HOSTILE.into_iter().enumerate() {
        let from = place.checked_sub(4).map_or("desk", |earlier| HOSTILE[earlier]);
        builder.add_agent(plain(text)).flow(&format!("f {text}"), "user");
        builder.route(Route::new(from, text).when(text).only_if(text, |_, _| true));
    }
    let name = format!("s {}", HOSTILE[2]);
    let mut part = SwarmBuilder::<()>::new(name.as_str());
    part.add_agent(plain("desk")).start("desk").then("desk", "end").flow("ask", "user");
    builder.add_swarm(&part).route(Route::new("desk", name.as_str()));
    builder.route(Route::new("desk", "subgraph").when("\0\u{ffff}\r\n\x1b")).graph().unwrap()
}

#[test]
fn each_kind_of_edge_has_its_own_arrow() {
    let mermaid = Support::graph().to_mermaid();
    for line in [
        "the_start --> a0",
        "a0 -->|\"money is involved<br><i>if ctx.signed_in</i>\"| a1",
        "a0 ==>|\"<i>if ctx.banned</i>\"| a3",
        "a0 -.->|\"sign_in()\"| a2",
        "a1 <--> a2",
        "a1 -->|\"then\"| a0",
        "f0_0 -.->|\"input\"| f0_3",
        "f0_4 -.->|\"runs\"| f1",
    ] {
        assert_says(&mermaid, line);
    }
    assert_eq!(mermaid.matches("weather").count(), 1, "a step stands only in its flow");
    assert_says(Support::graph().to_dot(), "lhead=cluster_f0");
}

#[test]
fn a_swarm_built_at_run_time_draws_alike() {
    swarm! {
        Pair() {
            agents: [lead, write, review];
            start: lead;
            lead -> letter when "it is time";
            flow letter = write -> review repeat 2;
        }
    }
    let mut builder = SwarmBuilder::<()>::new("Pair");
    builder.add_agents(["lead", "write", "review"].map(plain)).start("lead");
    builder.route(Route::new("lead", "letter").when("it is time"));
    let built = builder.flow("letter", "write -> review repeat 2").graph().unwrap();
    assert_eq!(built.to_mermaid(), Pair::graph().to_mermaid());
    assert_eq!(built.to_dot(), Pair::graph().to_dot());
}

#[test]
fn the_agent_that_all_return_to_answers_the_user() {
    swarm! {
        Hub() {
            agents: [triage, orders];
            start: triage;
            default then triage;
        }
    }
    let mermaid = Hub::graph().to_mermaid();
    assert_says(&mermaid, "a1 -->|\"then\"| a0");
    assert_says(&mermaid, "a0 -->|\"then\"| the_user");
}

fn scratch(file: &str, content: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("diagrams");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(file), content).unwrap();
    folder.join(file)
}

/// The text of each label, as Graphviz lays it out.
fn graphviz_labels(name: &str, graph: &Graph) -> Vec<String> {
    let file = scratch(&format!("{name}.dot"), &graph.to_dot());
    assert!(
        Command::new("dot").args(["-Tpng", "-O"]).arg(&file).output().unwrap().status.success()
    );
    let output = Command::new("dot").arg("-Tsvg").arg(&file).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let svg = String::from_utf8(output.stdout).unwrap();
    in_chromium(
        &format!("{name}-dot"),
        &format!("{svg}<script>report('g.node, g.edge, g.cluster')</script>"),
    )
}

fn mermaid_labels(library: &str, name: &str, graph: &Graph) -> Vec<String> {
    let source = Value::from(graph.to_mermaid()).to_string().replace('<', "\\u003c");
    let body = format!(
        "<script src='file://{library}'></script><script>
        mermaid.initialize({{ startOnLoad: false, securityLevel: 'loose' }});
        mermaid.render('picture', {source}).then(
            ({{ svg }}) => {{ document.body.innerHTML = svg; report('text, foreignObject') }},
            error => {{ document.title = error }});
        </script>"
    );
    in_chromium(&format!("{name}-mermaid"), &body)
}

/// Opens a page whose body calls `report`, and takes a picture of it.
fn in_chromium(name: &str, body: &str) -> Vec<String> {
    let report = "function report(labels) {
        const parts = label => label.matches('g') ? [...label.querySelectorAll('text')] : [label];
        const text = label => parts(label).map(part => part.textContent).join('');
        const texts = [...document.querySelectorAll(labels)].map(text);
        const intruder = document.querySelector('svg :is(a, img, script, code, em, strong, li, math)');
        document.title = intruder?.outerHTML ?? JSON.stringify(texts).replace(/[<>&]/g, c => '\\\\u00' + c.charCodeAt(0).toString(16));
    }";
    let page = format!("<!doctype html><meta charset=utf-8><script>{report}</script><body>{body}");
    let page = scratch(&format!("{name}.html"), &page);
    let output = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom", "--no-first-run"])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
        ])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--virtual-time-budget=20000"])
        .arg("--window-size=1300,1700")
        .arg(format!("--user-data-dir={}", page.with_extension("profile").display()))
        .arg(format!("--screenshot={}", page.with_extension("png").display()))
        .arg(&page)
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let (title, _) = title.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_str(title).unwrap_or_else(|_| panic!("{name}: {title}"))
}

fn draws_every_text(labels: impl Fn(&str, &Graph) -> Vec<String>) {
    let support = (labels("support", Support::graph()), SUPPORT_TEXTS.map(String::from).to_vec());
    let texts = HOSTILE.map(|it| [it.into(), format!("flow f {it}"), format!("{it} if {it}")]);
    let texts = [texts.concat(), vec![format!("swarm s {}", HOSTILE[2])]].concat();
    for (drawn, expected) in [support, (labels("hostile", &hostile()), texts)] {
        // Lines may break anywhere.
        let ink = |text: &String| text.replace(|c: char| c.is_whitespace() || c == '\u{2060}', "");
        let drawn: Vec<_> = drawn.iter().map(ink).collect();
        let missing: Vec<_> = expected.iter().filter(|text| !drawn.contains(&ink(text))).collect();
        assert!(missing.is_empty(), "{missing:#?} are not among {drawn:#?}");
    }
}

#[test]
#[ignore = "needs Mermaid and Chromium: run .ci/diagrams"]
fn mermaid_draws_every_text_as_it_is() {
    let libraries = std::env::var("MERMAID_LIBRARIES").expect("run .ci/diagrams");
    for (place, library) in libraries.lines().enumerate() {
        draws_every_text(|name, graph| mermaid_labels(library, &format!("{name}-{place}"), graph));
    }
}

#[test]
#[ignore = "needs Graphviz and Chromium: run .ci/diagrams"]
fn graphviz_draws_every_text_as_it_is() {
    draws_every_text(graphviz_labels);
}
