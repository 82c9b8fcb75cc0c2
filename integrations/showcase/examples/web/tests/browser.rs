//! The page, in headless Chromium.

use std::path::Path;

use serde_json::json;
use swarm_core::Model;
use swarm_core::models::Reply;

use super::chromium::Chromium;
use super::harness::{Server, held_model, swarm};
use crate::desk::{Db, Order, Support};
use crate::stand_in;

const ACTIVE: &str = "#agents [aria-current] .agent";

fn visit(server: &Server) -> Chromium {
    let mut browser = Chromium::start();
    browser.emulate((960, 680), "light");
    browser.open(&format!("http://{}", server.address));
    browser
}

fn say(browser: &mut Chromium, text: &str) {
    browser.wait_until("!document.querySelector('#send').disabled");
    browser.click("#text");
    browser.send("Input.insertText", json!({ "text": text }));
    let enter = json!({ "type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13 });
    browser.send("Input.dispatchKeyEvent", enter);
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
        ("That is too slow. Please cancel it.", "This needs your approval"),
    ] {
        say(browser, message);
        wait_for(browser, answer);
    }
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
    wait_for(browser, "This needs your approval");
    assert_eq!(browser.texts(".handoff"), handoffs);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 390);
    browser.screenshot(&pictures.join("phone.png"));

    browser.click(".approve");
    wait_for(browser, "That order is now cancelled.");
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
    assert_eq!(
        browser.texts(".bubble"),
        ["Hello.", "Welcome. What are your account name and PIN?"]
    );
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
    wait_for(browser, "4,000 characters at most");
    browser.wait_until("document.querySelector('#text').value.length === 4001");
    browser.eval("document.querySelector('#text').value = ''");

    say(browser, MARKUP);
    wait_for(browser, "This needs your approval");
    assert_eq!(browser.texts(".bubble"), [MARKUP, MARKUP]);
    assert_eq!(browser.texts("#approvals code"), [format!("cancel_order(id: {})", json!(MARKUP))]);
    assert_eq!(browser.texts("main :is(img, script)"), [""; 0]);
}
