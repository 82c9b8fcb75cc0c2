//! Drives one page of headless Chromium through its DevTools pipe.
//!
//! It needs only `serde_json` and `base64`, so other tests can include it with `#[path]`. Its calls
//! block: run any server under test on another thread.

#![allow(dead_code, reason = "each test that includes this uses a part of it")]

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// Chromium talks on descriptors 3 and 4, and as root it starts only without its sandbox.
const LAUNCH: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"
exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--hide-scrollbars",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromium {
    process: Child,
    profile: PathBuf,
    incoming: Receiver<Value>,
    session: Value,
    last_id: u64,
    events: Vec<Value>,
}

impl Chromium {
    /// Starts `$CHROMIUM`, or else `chromium`, with a new profile. It can reach only 127.0.0.1.
    pub fn start() -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name = format!("chromium-{}-{}", std::process::id(), STARTED.fetch_add(1, Relaxed));
        let profile = std::env::temp_dir().join(name);
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH, "sh", &format!("--user-data-dir={}", profile.display())])
            .args(FLAGS)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, incoming) = channel();
        let messages = BufReader::new(process.stdout.take().unwrap()).split(0);
        std::thread::spawn(move || {
            let mut messages = messages.map_while(Result::ok);
            messages.try_for_each(|it| sender.send(serde_json::from_slice(&it).unwrap_or_default()))
        });
        let mut browser =
            Self { process, profile, incoming, session: Value::Null, last_id: 0, events: vec![] };
        let page = browser.send("Target.createTarget", json!({ "url": "about:blank" }));
        let page = json!({ "targetId": page["targetId"], "flatten": true });
        browser.session = browser.send("Target.attachToTarget", page)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.send(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Makes one call of the DevTools protocol.
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut call = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{call}\0").as_bytes()).expect("Chromium runs: see .ci/browser");
        let mut answer = self.receive(|message| message["id"] == call["id"]);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.events.iter().position(&is_wanted) {
                return self.events.remove(at);
            }
            let message = self.incoming.recv_timeout(PATIENCE);
            self.events.push(message.expect("Chromium answers: see .ci/browser"));
        }
    }

    /// Loads a page, and forgets the events of the last one.
    pub fn open(&mut self, url: &str) {
        self.events.clear();
        let opened = self.send("Page.navigate", json!({ "url": url }));
        assert!(opened["errorText"].is_null(), "{url}: {opened}");
        self.receive(|message| message["method"] == "Page.loadEventFired");
    }

    /// The value of a JavaScript expression, awaited if it is a promise.
    pub fn eval(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.send("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        let started = Instant::now();
        while self.eval(&format!("Boolean({condition})")) != true {
            assert!(started.elapsed() < PATIENCE, "never true: {condition}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map(it => it.textContent)"))).unwrap()
    }

    /// Clicks the middle of the first element that matches, with the mouse.
    pub fn click(&mut self, selector: &str) {
        let middle = self.eval(&format!(
            "(async it => {{
                it.scrollIntoView({{ block: 'center' }});
                await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
                const {{ x, y, width, height }} = it.getBoundingClientRect();
                return [x + width / 2, y + height / 2];
            }})(document.querySelector({}))",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let (x, y) = (&middle[0], &middle[1]);
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.send("Input.dispatchMouseEvent", event);
        }
    }

    /// `scheme` is `light` or `dark`.
    pub fn emulate(&mut self, (width, height): (u32, u32), scheme: &str) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.send("Emulation.setDeviceMetricsOverride", size);
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.send("Emulation.setEmulatedMedia", features);
    }

    pub fn screenshot(&mut self, path: &Path) {
        let picture = self.send("Page.captureScreenshot", json!({}));
        let png = base64::prelude::BASE64_STANDARD.decode(picture["data"].as_str().unwrap());
        std::fs::write(path, png.unwrap()).unwrap();
    }

    /// The page's uncaught exceptions and logged errors, such as breaches of its policy.
    pub fn errors(&mut self) -> Vec<String> {
        self.eval("0");
        let errors = self.events.iter().filter(|event| {
            event["method"] == "Runtime.exceptionThrown"
                || event["params"]["entry"]["level"] == "error"
        });
        errors.map(|event| event["params"].to_string()).collect()
    }

    /// Each URL that the page has asked for.
    pub fn requests(&mut self) -> Vec<String> {
        self.eval("0");
        let sent = self.events.iter().filter(|it| it["method"] == "Network.requestWillBeSent");
        sent.filter_map(|it| Some(it["params"]["request"]["url"].as_str()?.to_owned())).collect()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // It quits, with its helpers, when its pipe closes, and `incoming` closes once it has.
        drop(self.process.stdin.take());
        while self.incoming.recv_timeout(Duration::from_secs(10)).is_ok() {}
        _ = self.process.kill();
        _ = self.process.wait();
        _ = std::fs::remove_dir_all(&self.profile);
    }
}
