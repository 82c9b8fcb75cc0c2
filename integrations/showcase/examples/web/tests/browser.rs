//! The page, in headless Chromium.

use std::path::Path;

use serde_json::{Value, json};
use swarm_core::Model;
use swarm_core::models::{Delta, ModelError, ModelErrorKind, Reply};

use super::chromium::Chromium;
use super::harness::{Server, held_model, swarm};
use crate::desk::{Db, Order, Support};
use crate::stand_in;

const ACTIVE: &str = "#agents [aria-current] .agent";
const ASKED: &str = "This needs your approval";
const OFFLINE: &str = "The server cannot be reached.";
const WELCOME: &str = "Welcome. What are your account name and PIN?";

fn visit(server: &Server) -> Chromium {
    let mut browser = Chromium::start();
    browser.emulate((960, 720), "light");
    browser.open(&format!("http://{}", server.address));
    browser
}

fn say(browser: &mut Chromium, text: &str) {
    wait_until_ready(browser);
    browser.click("#text");
    enter(browser, text);
}

/// Types wherever the focus is, and presses Enter.
fn enter(browser: &mut Chromium, text: &str) {
    browser.send("Input.insertText", json!({ "text": text }));
    let enter = json!({ "type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13 });
    browser.send("Input.dispatchKeyEvent", enter);
}

fn wait_until_ready(browser: &mut Chromium) {
    browser.wait_until("!document.querySelector('#send').disabled");
}

fn wait_for_approval(browser: &mut Chromium) {
    browser.wait_until("document.querySelector('.approve:enabled')");
}

fn draft(browser: &mut Chromium) -> Value {
    browser.eval("document.querySelector('#text').value")
}

fn wait_for(browser: &mut Chromium, text: &str) {
    browser.wait_until(&format!("document.body.innerText.includes({})", json!(text)));
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_visitor_signs_in_tracks_an_order_and_approves_its_cancelling() {
    let server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    wait_for(browser, "keyword rules stand in for the model");
    for (message, answer) in [
        ("Hi, where is my order A-1?", "What are your account name and PIN?"),
        ("I'm Ada, and my PIN is 1815.", "left Ghent"),
        ("That is too slow. Please cancel it.", ASKED),
    ] {
        say(browser, message);
        wait_for(browser, answer);
    }
    wait_for_approval(browser);
    let calls = [
        "sign_in done",
        "select_order done",
        "delivery_report done",
        "scans done",
        "cancel_order waiting",
    ];
    assert_eq!(browser.texts(".call"), calls);
    let handoffs = ["door hands off to triage", "triage hands off to orders"];
    assert_eq!(browser.texts(".handoff"), handoffs);
    assert_eq!(browser.texts(ACTIVE), ["orders"]);
    assert_eq!(browser.texts("#approvals code"), [r#"cancel_order(id: "A-1")"#]);
    assert_eq!(browser.eval("document.cookie"), "");

    let pictures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tmp/web");
    std::fs::create_dir_all(&pictures).unwrap();
    browser.screenshot(&pictures.join("web.png"));
    browser.emulate((390, 760), "dark");
    browser.open(&format!("http://{}", server.address));
    wait_for(browser, ASKED);
    assert_eq!(browser.texts(".handoff"), handoffs);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 390);
    enter(browser, "Wait");
    browser.screenshot(&pictures.join("phone.png"));

    browser.click(".approve");
    wait_for(browser, "Order A-1 is now cancelled.");
    wait_until_ready(browser);
    browser.eval("window.confirm = () => true");
    browser.click("#start-over");
    wait_for(browser, "How can we help?");
    assert_eq!(browser.texts(ACTIVE), ["door"]);
    assert_eq!(browser.errors(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn an_open_page_streams_and_outlives_a_restart() {
    let mut server = Server::start(swarm(held_model().0)).await;
    let browser = &mut visit(&server);
    say(browser, "Hello.");
    wait_for(browser, "Welcome.");
    assert_eq!(browser.texts(".bubble"), ["Hello.", "Welcome."]);

    server.restart(swarm(stand_in::model())).await;
    wait_for(browser, "This answer was not finished.");
    browser.click("#carry-on");
    wait_for(browser, "name and PIN?");
    assert_eq!(browser.texts(".bubble"), ["Hello.", WELCOME]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn markup_stays_text_and_a_refused_message_stays_in_the_box() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>\n\ndata: <script>alert(2)</script> &amp;";
    let model = Model::from_fn(|request| {
        Ok(match (request.agent, request.messages.len()) {
            ("door", 1) => Reply::text(MARKUP).and_call(MARKUP, json!({})),
            ("door", _) => Reply::call("sign_in", json!({ "account": "ada", "pin": "1815" })),
            ("triage", _) => Reply::handoff("orders"),
            _ => Reply::call("cancel_order", json!({ "id": MARKUP })),
        })
    });
    let orders = &[Order { id: MARKUP, owner: "ada", item: "a kite", scans: &[] }];
    let server = Server::start(Support::new(model, Db { orders, ..Db::sample() })).await;
    let browser = &mut visit(&server);
    say(browser, &"a".repeat(4_001));
    wait_for(browser, "A message can have 4000 characters.");
    browser.wait_until("document.querySelector('#text').value.length === 4001");
    browser.eval("document.querySelector('#text').value = ''");

    say(browser, MARKUP);
    wait_for(browser, ASKED);
    assert_eq!(browser.texts(".bubble"), [MARKUP, MARKUP]);
    assert_eq!(browser.texts("#approvals code"), [format!("cancel_order(id: {})", json!(MARKUP))]);
    assert_eq!(browser.texts("main :is(img, script)"), [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_failed_reply_is_reported_without_its_cause() {
    let model = Model::from_fn(|request| {
        request.emit(Delta::Text("Half a"));
        Err(ModelError::new(ModelErrorKind::Server, "the secret host is down"))
    });
    let server = Server::start(swarm(model)).await;
    let browser = &mut visit(&server);
    say(browser, "Hello.");
    wait_for(browser, "This answer was not finished.");
    assert_eq!(browser.texts("#problem"), ["The model could not answer."]);
    assert_eq!(browser.texts(".bubble"), ["Hello."]);
    assert_eq!(draft(browser), "");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_message_and_an_approval_say_that_the_network_is_down_and_arrive_later() {
    let mut server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    wait_until_ready(browser);
    server.kill().await;
    say(browser, "ada 1815, cancel A-1");
    wait_for(browser, OFFLINE);
    assert_eq!(browser.texts(".sending"), ["ada 1815, cancel A-1"]);
    server.restart(swarm(stand_in::model())).await;
    wait_for_approval(browser);
    assert_eq!(browser.texts(".sending, #problem"), [""]);

    server.kill().await;
    browser.click(".approve");
    wait_for(browser, OFFLINE);
    server.restart(swarm(stand_in::model())).await;
    wait_until_ready(browser);
    assert_eq!(browser.texts(".bubble"), ["ada 1815, cancel A-1", "Order A-1 is now cancelled."]);
    assert_eq!(browser.texts("#problem"), [""]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_saved_message_whose_response_is_lost_is_neither_put_back_nor_said_twice() {
    let server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    wait_until_ready(browser);
    browser.eval(
        "const real = fetch;
        window.fetch = async (...request) => {
            window.fetch = real;
            await (await real(...request)).text();
            throw new TypeError('Failed to fetch');
        }",
    );
    say(browser, "Hello.");
    wait_for(browser, WELCOME);
    wait_until_ready(browser);
    assert_eq!(browser.texts(".bubble"), ["Hello.", WELCOME]);
    assert_eq!(draft(browser), "");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn eight_tabs_follow_one_turn_even_when_the_one_that_began_it_closes() {
    let (model, permits) = held_model();
    let server = Server::start(swarm(model)).await;
    let browser = &mut visit(&server);
    let every_tab_shows = |browser: &mut Chromium, text: &str| {
        let shows = format!("tab.document.body?.textContent.includes({})", json!(text));
        browser.wait_until(&format!("tabs.every(tab => {shows})"));
    };
    let open_four = |browser: &mut Chromium| {
        let script = "(window.tabs ??= []).push(open('/'))";
        for _ in 0..4 {
            browser.send("Runtime.evaluate", json!({ "expression": script, "userGesture": true }));
        }
    };
    open_four(browser);
    every_tab_shows(browser, "keyword rules");
    browser.wait_until("!tabs[0].document.querySelector('#send').disabled");
    browser.eval(
        "tabs[0].document.querySelector('#text').value = 'Hello.';
        tabs[0].document.querySelector('#send').click()",
    );
    every_tab_shows(browser, "Welcome.");
    open_four(browser);
    every_tab_shows(browser, "Welcome.");
    assert_eq!(browser.eval("fetch('/about').then(response => response.status)"), 200);

    browser.eval("tabs.shift().close()");
    permits.add_permits(1);
    every_tab_shows(browser, WELCOME);
    wait_until_ready(browser);
    assert_eq!(browser.texts(".bubble"), ["Hello.", WELCOME]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn typing_during_a_decision_gets_a_hint_and_the_focus_comes_back() {
    let server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    say(browser, "ada 1815, cancel A-1");
    wait_for_approval(browser);
    assert_eq!(browser.texts("#hint"), [""]);
    enter(browser, "Where");
    wait_for(browser, "Approve or decline the request first.");
    assert_eq!(draft(browser), "Where");

    browser.click(".decline");
    wait_for(browser, "All right, order A-1 stands.");
    wait_until_ready(browser);
    assert_eq!(browser.texts("#hint"), [""]);
    assert_eq!(browser.eval("document.activeElement.id"), "text");
    enter(browser, " is it?");
    wait_for(browser, "I found order A-1.");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_double_click_approves_once_and_leaves_no_error() {
    let server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    say(browser, "ada 1815, cancel A-1");
    wait_for_approval(browser);
    let at = browser.eval("document.querySelector('.approve').getBoundingClientRect().toJSON()");
    let [x, y] = ["x", "y"].map(|axis| at[axis].as_f64().unwrap() + 15.0);
    for count in [1, 2] {
        for kind in ["mousePressed", "mouseReleased"] {
            let click =
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
            browser.send("Input.dispatchMouseEvent", click);
        }
    }
    wait_for(browser, "Order A-1 is now cancelled.");
    wait_until_ready(browser);
    assert_eq!(browser.texts("#problem"), [""]);
    assert_eq!(browser.eval("document.activeElement.id"), "text");
    let posts = browser.requests().into_iter().filter(|url| url.ends_with("/ai-sdk"));
    assert_eq!(posts.count(), 2, "the message and one decision");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_refusal_to_cancel_one_order_leads_to_no_offer_to_cancel_another() {
    let server = Server::start(swarm(stand_in::model())).await;
    let browser = &mut visit(&server);
    for message in ["ada 1815, where is A-1?", "cancel B-2", "Oh. Why not?"] {
        say(browser, message);
    }
    browser.wait_until("document.querySelector('#working').hidden");
    let replies = [
        "I found order A-1. The latest scan is “Tue: left Ghent”.",
        "Sorry, your account has no order B-2.",
        "Which order is it? Its number looks like A-1.",
    ];
    assert_eq!(browser.texts(".reply .bubble"), replies);
    assert_eq!(browser.texts("#approvals .card"), [""; 0]);
}
