//! The page in Chromium. The pages and their pictures are left in target/tmp/report.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use swarm_core::models::Reply;
use swarm_core::{Decision, Image, UserMessage, json};

use crate::chromium::Chromium;
use crate::data::report;
use crate::shop::{Shop, Support, cast, failed_check, late_parcel};

const TABLE_IS_WHOLE: &str = "(table => {
    for (let it = table; it !== document.documentElement; it = it.parentElement) {
        if (it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1) return false;
    }
    return true;
})(document.querySelector('table'))";

const CROSSED_LABELS: &str = "[...document.querySelectorAll('.label')].filter(label => {
    const { x, y, width, height } = label.getBBox();
    return [...document.querySelectorAll('.arrow path')].some(path =>
        Array.from({ length: path.getTotalLength() }, (_, at) => path.getPointAtLength(at))
            .some(it => it.x > x && it.x < x + width && it.y > y && it.y < y + height));
}).map(label => label.textContent)";

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("report");
    std::fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// Opens a report, which must raise no error and ask for nothing but itself.
fn show(browser: &mut Chromium, name: &str, html: &str) {
    let path = scratch(&format!("{name}.html"));
    std::fs::write(&path, html).unwrap();
    browser.open(&format!("file://{}", path.display()));
    assert_eq!(browser.errors(), [""; 0]);
    assert_eq!(browser.requests().iter().filter(|url| !url.starts_with("data:")).count(), 1);
}

/// Clicks the first step that has this text.
fn choose(browser: &mut Chromium, text: &str) {
    let index = browser.texts(".entry").iter().position(|entry| entry.contains(text)).unwrap();
    browser.click(&format!(".entry[data-index='{index}']"));
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn clicking_a_step_shows_where_the_conversation_stood() {
    const TOO_BIG_FOR_A_DOUBLE: u64 = 9_007_199_254_740_993;
    let mut chat = late_parcel(TOO_BIG_FOR_A_DOUBLE, Duration::ZERO).await;
    let browser = &mut Chromium::start();
    browser.emulate((1280, 900), "light");
    show(browser, "paused", &report(&chat));
    assert_eq!(browser.texts("header .badge"), ["paused"]);
    assert!(browser.texts("header .text")[0].contains("orders/delivery/goodwill calls refund"));
    browser.screenshot(&scratch("paused.png"));
    browser.click("#notices .link");
    assert!(browser.texts("[aria-current]")[0].starts_with("refundawaiting approval"));
    for refused in ["transfer_to_orders", "select_order", "transfer_to_orders"] {
        browser.click("#totals .link");
        assert!(browser.texts("[aria-current]")[0].starts_with(refused));
    }

    chat.decide(chat.pending()[0].id(), Decision::approve().by("<b>kim</b>")).unwrap();
    chat.proceed().await.unwrap();
    show(browser, "approved", &report(&chat));
    assert!(browser.texts(".decision")[0].contains("by <b>kim</b>"));
    let up = json!({ "type": "keyDown", "key": "ArrowUp" });
    browser.send("Input.dispatchKeyEvent", up);
    assert!(browser.texts("[aria-current]")[0].starts_with("delivery"), "before any click");
    browser.click("#next");
    assert!(browser.texts("[aria-current]")[0].contains("Your telescope"));

    let (ada, order, refunds) = ("\"ada\"", "\"A-1\"", &*format!("[{TOO_BIG_FOR_A_DOUBLE}]"));
    for (step, context, changed, here, arrows) in [
        ("This is Ada", ["null", "null", "[]"], None, Some("triage"), 0),
        ("Signed in.", [ada, "null", "[]"], Some("customer"), Some("triage"), 0),
        ("brass telescope", [ada, order, "[]"], Some("order"), Some("orders"), 1),
        ("Refunded.", [ada, order, refunds], Some("refunds"), Some("goodwill"), 3),
        // A parallel step sees the context as it was when its stage began.
        ("It left Ghent", [ada, order, "[]"], None, Some("carrier"), 3),
        ("Your telescope", [ada, order, refunds], None, Some("orders"), 5),
    ] {
        choose(browser, step);
        assert_eq!(browser.texts("#context dd"), context, "{step}");
        assert_eq!(
            browser.texts("#context .changed dt").first().map(|it| &**it),
            changed,
            "{step}"
        );
        assert_eq!(browser.texts(".here .name").first().map(|it| &**it), here, "{step}");
        assert_eq!(browser.texts(".arrow.taken").len(), arrows, "{step}");
    }
    assert_eq!(browser.errors(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn markup_in_every_field_stays_text() {
    let markup = |field: &str| format!("</script><!--<b onclick='x()'>&amp;{field}<img src=x.png>");
    let call = |name: &str, key: &str| Reply::call(name, json!({ key: markup(key) }));
    let replies = [
        (
            "triage",
            call("sign_in", "account").and_raw_call("", markup("tool"), markup("malformed")),
        ),
        ("triage", call("transfer_to_orders", "note")),
        ("orders", call("stock", "item").and_call("stock", json!({ "item": "lens" }))),
        ("orders", Reply::call("delivery", json!({}))),
        ("goodwill", Reply::text(markup("step"))),
        ("orders", Reply::text(markup("answer").repeat(40))),
    ];
    let mut chat = Support::new(cast(replies, Duration::ZERO))
        .record_changes(true)
        .conversation(Shop::default());
    let pixel = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
    let images =
        [pixel, "https://example.invalid/a.png?signature"].map(|it| Image::from_url(it).unwrap());
    let file = swarm_core::File::from_bytes(markup("content")).unwrap().named(markup("file"));
    let message = UserMessage::new(markup("user")).file(file);
    chat.send(images.into_iter().fold(message, UserMessage::image)).await.unwrap();
    chat.append_reply(markup("person"), markup("reply")).await.unwrap();

    // Names reach a report through the graph and the saved state alike.
    let mut graph = Support::graph().clone();
    graph.name = markup("swarm").into();
    let orders = &mut graph.members.to_mut()[1];
    (orders.agent.key.name, orders.agent.description) =
        (markup("agent").into(), markup("doc").into());
    graph.members.to_mut()[0].handoffs.to_mut()[1].when.as_mut().unwrap().text =
        markup("when").into();
    graph.flows.to_mut()[0].name = markup("flow").into();
    let state = serde_json::to_string(chat.state()).unwrap();
    let state = state.replace("\"orders\"", &json!(markup("agent")).to_string());
    let state = state.replace("\"refunds\"", &json!(markup("key")).to_string());
    let state = state.replace("\"order\"", "\"__proto__\"");
    let html = swarm_report::html(&graph, &serde_json::from_str(&state).unwrap()).unwrap();

    let browser = &mut Chromium::start();
    show(browser, "markup", &html);
    for (field, selector) in [
        ("swarm", "h1"),
        ("swarm", "head title"),
        ("user", ".user .text"),
        ("file", ".user .file .bar"),
        ("content", ".user .file .code"),
        ("tool", ".tool"),
        ("malformed", ".arguments"),
        ("account", "ins"),
        ("account", "#context dd"),
        ("key", "#context dt"),
        ("note", ".note"),
        ("item", ".parallel .result"),
        ("step", ".step .text"),
        ("answer", "details"),
        ("person", ".person .who"),
        ("reply", ".person .text"),
        ("agent", ".transfer .who"),
        ("agent", "#costs td"),
        ("agent", "#summary"),
        ("doc", ".box title"),
        ("when", ".arrow title"),
    ] {
        let shown = browser.texts(selector);
        assert!(shown.iter().any(|text| text.contains(&markup(field))), "{field}: {shown:?}");
    }
    assert!(browser.texts("#context dt").contains(&"__proto__".into()));
    assert_eq!(browser.texts("b, [onclick], img:not([src^='data:'])").len(), 0);
    assert_eq!(
        browser.eval("[...document.images].map(it => it.naturalWidth)"),
        json!([1, 1]),
        "the user's, and the flow's copy"
    );
    assert!(!html.contains("signature"));
    let parse = "try { document.body.innerHTML = '<b>'; 'parsed' } catch { 'refused' }";
    assert_eq!(browser.eval(parse), "refused");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn it_fits_wide_and_narrow_windows_in_light_and_dark() {
    let html = report(&late_parcel(5, Duration::from_millis(15)).await);
    let browser = &mut Chromium::start();
    let mut backgrounds = Vec::new();
    for (name, size) in [("wide", (1280, 800)), ("narrow", (390, 1900))] {
        for scheme in ["light", "dark"] {
            browser.emulate(size, scheme);
            show(browser, "parcel", &html);
            choose(browser, "Refunded.");
            browser.eval("scrollTo(0, 0)");
            browser.screenshot(&scratch(&format!("{name}-{scheme}.png")));
            let fits =
                "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
            assert_eq!(browser.eval(fits), true, "{name}");
            let steps = browser.eval(
                "[...document.querySelector('.parallel').children]
                    .map(it => [it.offsetTop, it.offsetWidth])",
            );
            assert_eq!(steps[0][0] == steps[1][0], name == "wide", "side by side");
            assert!(steps[0][1].as_u64().unwrap() > 300, "{name}");
            assert_eq!(browser.eval(TABLE_IS_WHOLE), true, "{name}");
            assert_eq!(browser.eval(CROSSED_LABELS), json!([]));
            backgrounds.push(browser.eval("getComputedStyle(document.body).backgroundColor"));
        }
    }
    assert_ne!(backgrounds[0], backgrounds[1]);

    show(
        browser,
        "empty",
        &report(&Support::new(cast([], Duration::ZERO)).conversation(Shop::default())),
    );
    assert_eq!(browser.texts(".notice"), ["Nothing has been said yet."]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_failed_flow_leads_to_its_cause_and_each_entry_names_its_own_step() {
    let chat = failed_check().await;
    let browser = &mut Chromium::start();
    browser.emulate((1280, 1500), "light");
    show(browser, "failed", &report(&chat));
    browser.screenshot(&scratch("failed.png"));
    assert_eq!(browser.eval(CROSSED_LABELS), json!([]));
    assert_eq!(browser.texts("header .badge"), ["failed"]);
    browser.click("#notices .link");
    assert!(browser.texts("#summary")[0].starts_with("At check/carrier "));
    let parcels = ["parceltube", "parceltripod"].repeat(2);
    assert_eq!(browser.texts(".input"), [parcels, vec!["question5 kg in all"]].concat());

    let places = browser.eval(
        "[...document.querySelectorAll('.step .entry')]
            .map(it => (it.click(), document.querySelector('#summary').textContent))",
    );
    for place in places.as_array().unwrap() {
        let is_named = |path| place.as_str().unwrap().starts_with(&format!("At {path} "));
        assert!(chat.state().steps().iter().map(|step| &step.path).any(is_named), "{place}");
    }

    let mut chat = Support::new(cast([], Duration::ZERO)).conversation(Shop::default());
    chat.send("Hello?").await.unwrap_err();
    show(browser, "outage", &report(&chat));
    assert_eq!(browser.texts("header .badge"), ["failed"]);
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn two_thousand_steps_open_and_can_be_clicked() {
    let replies = (0..1_000).flat_map(|turn| {
        let call = Reply::call("sign_in", json!({ "account": format!("account {turn}") }));
        [("triage", call), ("triage", Reply::text("Welcome back. ".repeat(12)))]
    });
    let mut chat = Support::new(cast(replies, Duration::ZERO))
        .record_changes(true)
        .conversation(Shop::default());
    for turn in 0..1_000 {
        chat.send(format!("Message {turn}.")).await.unwrap();
    }
    let started = Instant::now();
    let html = report(&chat);
    println!("written in {:?}: {} bytes", started.elapsed(), html.len());

    let browser = &mut Chromium::start();
    browser.emulate((1280, 900), "light");
    // The first page would also pay for starting the browser.
    show(browser, "short", &report(&failed_check().await));
    browser.send("Performance.enable", json!({ "timeDomain": "threadTicks" }));
    show(browser, "long", &html);
    let painted = browser.eval("new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))");
    let metrics = browser.send("Performance.getMetrics", json!({}));
    let busy =
        metrics["metrics"].as_array().unwrap().iter().find(|it| it["name"] == "TaskDuration");
    println!(
        "painted after {painted} ms, with {} s of its main thread's CPU",
        busy.unwrap()["value"]
    );

    assert_eq!(browser.texts("#position"), ["Step 4,000 of 4,000"]);
    choose(browser, "Message 500.");
    assert_eq!(browser.texts("#context dd")[0], "\"account 499\"");
}

#[tokio::test]
#[ignore = "needs Chromium: run .ci/browser"]
async fn a_rewind_is_drawn_with_the_words_that_it_took_back() {
    let mut chat = late_parcel(5, Duration::ZERO).await;
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    let browser = &mut Chromium::start();
    show(browser, "rewound", &report(&chat));
    browser.click(".entry summary");
    assert!(browser.texts(".entry")[0].contains("This is Ada"));
}
