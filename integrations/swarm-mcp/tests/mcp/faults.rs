//! A server process that sends odd answers, or dies. These tests need `python3`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use swarm_core::history::CallStatus::{self, Failed, Interrupted, TimedOut, Unreadable};
use swarm_core::prelude::*;
use swarm_mcp::Connection;

use crate::support::{Desk, beside_this_file, call, desk, ok, shell, until};

/// Runs `faulty_server.py`, with a folder through which the test steers and watches it.
struct Faulty {
    transport: &'static str,
    folder: PathBuf,
    listener: Option<tokio::process::Child>,
}

impl Faulty {
    fn new(test: &str, transport: &'static str) -> Self {
        let name = format!("faulty-{}-{test}-{transport}", std::process::id());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&folder).unwrap();
        Self { transport, folder, listener: None }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("python3");
        command.arg(beside_this_file("faulty_server.py")).arg(self.transport).arg(&self.folder);
        command
    }

    fn set_mode(&self, mode: &str) {
        std::fs::write(self.folder.join("mode"), mode).unwrap();
    }

    fn lines(&self, file: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    async fn listen(&mut self) {
        let before = self.lines("listening").len();
        let mut command = tokio::process::Command::from(self.command());
        self.listener = Some(command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap());
        until("the server", || (self.lines("listening").len() > before).then_some(())).await;
    }

    async fn connect(&mut self) -> Result<Connection, swarm_mcp::Error> {
        if self.transport == "stdio" {
            return Connection::stdio("faulty", self.command()).await;
        }
        self.listen().await;
        Connection::http("faulty", &format!("http://{}/mcp", self.lines("address")[0])).await
    }

    async fn desk(&mut self) -> Swarm<Desk> {
        desk(self.connect().await.unwrap().all_tools()).tool_timeout(Duration::from_secs(60))
    }
}

impl Drop for Faulty {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.folder);
    }
}

async fn answered_with_line(desk: &Swarm<Desk>, line: &str) -> (CallStatus, String) {
    call(desk, "send", json!({ "line": line })).await
}

async fn answered_with(desk: &Swarm<Desk>, result: &str) -> (CallStatus, String) {
    answered_with_line(desk, &format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#)).await
}

async fn say(desk: &Swarm<Desk>) -> (CallStatus, String) {
    call(desk, "say", json!({ "text": "hi" })).await
}

/// Outlasts the pause that follows a start which failed.
async fn say_until_not_failed(desk: &Swarm<Desk>) -> (CallStatus, String) {
    for _ in 0..1_000 {
        match say(desk).await {
            (Failed, _) => tokio::time::sleep(Duration::from_millis(50)).await,
            outcome => return outcome,
        }
    }
    panic!("the server was never tried again");
}

async fn die(desk: &Swarm<Desk>) {
    let unknown = (Interrupted, "Interrupted: the outcome is unknown.".to_owned());
    assert_eq!(call(desk, "die", json!({})).await, unknown);
}

/// The error that the application is given for a call.
async fn cause(desk: &Swarm<Desk>, tool: &str, arguments: Value) -> String {
    let mut chat = desk.conversation(());
    let mut events = chat.stream(json!([tool, arguments]).to_string());
    loop {
        if let EventKind::Result { error, .. } = events.next().await.unwrap().unwrap().kind {
            return error.unwrap().to_string();
        }
    }
}

#[tokio::test]
async fn structured_content_is_left_out_only_if_the_text_is_the_same() {
    let mut server = Faulty::new("structured", "stdio");
    let (desk, long) = (server.desk().await, "Found rooms. ".repeat(500));
    let read = async |texts: &[&str], value: &Value| {
        let blocks: Vec<_> = texts.iter().map(|it| json!({ "type": "text", "text": it })).collect();
        let result = json!({ "content": blocks, "structuredContent": value });
        answered_with(&desk, &result.to_string()).await
    };
    for (text, value) in [
        (&*long, json!({ "rooms": ["Oak"] })),
        ("14", json!([1, 4])),
        ("14", json!({ "result": [1, 4] })),
        ("14", json!({ "deleted": 14 })),
        ("Oak", json!({ "result": ["Oak"] })),
        ("from 1 to 2", json!({ "from": 2, "to": 1 })),
        ("None found.", json!({ "rooms": [] })),
        (r#"{"a":1}"#, json!({ "a": 1, "b": 1 })),
    ] {
        assert_eq!(read(&[text], &value).await, ok(&format!("{text}\n{value}")));
    }
    for (texts, value) in [
        (&["{ \"b\": 2,\n \"a\": 1 }"][..], json!({ "a": 1, "b": 2 })),
        (&["Found one.", r#"{"a":1}"#], json!({ "a": 1 })),
        (&[&*long], json!({ "content": long })),
        (&["14"], json!({ "result": 14 })),
        (&["1", "4"], json!({ "result": [1, 4] })),
        (&["Done."], json!(null)),
    ] {
        assert_eq!(read(texts, &value).await, ok(&texts.join("\n")));
    }
    assert_eq!(read(&[], &json!({ "a": 1 })).await, ok(r#"{"a":1}"#));
}

#[tokio::test]
async fn images_and_documents_in_a_result_become_files() {
    let mut server = Faulty::new("files", "stdio");
    let desk = server.desk().await;
    let blob = |uri, blob| json!({ "type": "resource", "resource": { "uri": uri, "blob": blob } });
    let result = json!({ "resultType": "complete", "content": [
        { "type": "text", "text": "Rendered." },
        { "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" },
        { "type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+" },
        blob("file:///out/bill.pdf", "JVBERi0xLjQ="),
        blob("file:///out/all.zip", "UEsDBAAA"),
    ] });
    let line = format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#);
    let mut chat = desk.conversation(());
    let turn = chat.send(json!(["send", { "line": line }]).to_string()).await.unwrap();
    let call = &turn.messages()[0].calls[0];
    assert_eq!(
        call.result,
        "Rendered.\n[an image (image/svg+xml) is left out]\n\
         [the binary resource file:///out/all.zip is left out]\n\
         [Attached image]\n[Attached file: bill.pdf]"
    );
    let urls: Vec<_> = call.files.iter().map(|file| &*file.url).collect();
    assert_eq!(
        urls,
        ["data:image/png;base64,iVBORw0KGgo=", "data:application/pdf;base64,JVBERi0xLjQ="]
    );
}

#[tokio::test]
async fn an_unknown_block_leaves_the_rest_of_the_result() {
    for transport in ["stdio", "json", "events"] {
        let mut server = Faulty::new("blocks", transport);
        let desk = server.desk().await;
        let mut result = json!({ "resultType": "complete", "structuredContent": { "id": 7 }, "content": [
            { "type": "video", "uri": "file:///tour.mp4" },
            { "type": "text", "text": "Booked.", "annotations": { "audience": ["robot"] } },
            { "type": "image" },
            3,
        ] });
        let text = "[content of type video is left out]\nBooked.\n\
            [content of type image is left out]\n[content of type unknown is left out]\n{\"id\":7}";
        assert_eq!(answered_with(&desk, &result.to_string()).await, ok(text), "{transport}");
        result["isError"] = true.into();
        let declined = answered_with(&desk, &result.to_string()).await;
        assert_eq!(declined, (Failed, format!("Error: {text}")), "{transport}");
    }
}

const NOT_QUITE_JSON: [(&str, &str); 6] = [
    ("[NaN, Infinity,-Infinity,1e999]", r#"["NaN","Infinity","-Infinity","1e999"]"#),
    (r#"["\ud83d", "a\ude00b", "\ud83d\ud83d\ude00", NaN]"#, r#"["�","a�b","�😀","NaN"]"#),
    (r#"{"NaN \" NaN \\":NaN,"\\ud83d":-1.5e3}"#, r#"{"NaN \" NaN \\":"NaN","\\ud83d":-1500.0}"#),
    (r#"{"\udc00":[true,null,NaN]}"#, r#"{"�":[true,null,"NaN"]}"#),
    ("[123456789012345678901234567890,NaN]", r#"["123456789012345678901234567890","NaN"]"#),
    ("[18446744073709551615,NaN]", r#"[18446744073709551615,"NaN"]"#),
];

#[tokio::test]
async fn what_python_and_javascript_write_as_json_is_read() {
    for transport in ["stdio", "json", "events"] {
        let mut server = Faulty::new("repaired", transport);
        let desk = server.desk().await;
        for (sent, read) in NOT_QUITE_JSON {
            let result = answered_with(&desk, &format!(r#"{{"structuredContent":{sent}}}"#)).await;
            assert_eq!(result, ok(read), "{transport}");
        }
    }
}

#[tokio::test]
async fn any_valid_json_arrives_unchanged() {
    const PIECES: [&str; 10] = ["\\", "\"", "u", "d83d", "NaN", "😀", "\n", "1e999", "{", " "];
    let mut server = Faulty::new("unchanged", "stdio");
    let (desk, mut random) = (server.desk().await, fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        let mut text = || (0..8).map(|_| random.choice(PIECES).unwrap()).collect::<String>();
        let value = json!({ text(): [text(), text()], "numbers": [random.i64(..), random.f64()] });
        let result = json!({ "structuredContent": value }).to_string();
        assert_eq!(answered_with(&desk, &result).await, ok(&value.to_string()));
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_read_ends_its_call_and_no_other() {
    for transport in ["stdio", "json", "events"] {
        let mut server = Faulty::new("unreadable", transport);
        let desk = server.desk().await;
        for line in [
            r#"{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":DEEP}}"#,
            r#"{"result": {"structuredContent": {"id": 0, "a": DEEP}}, "jsonrpc": "2.0", "id": ID}"#,
            r#"{"id":ID,"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"cut sho"#,
            r#"{"jsonrpc":"2.0","id":ID,"result":{"content":"no list"}}"#,
            r#"{"id":ID,"result":{"content":[]}}"#,
        ] {
            assert_eq!(answered_with_line(&desk, line).await.0, Unreadable, "{transport}: {line}");
        }
        let odd_error = r#"{"jsonrpc":"2.0","id":ID,"error":"oops"}"#;
        assert_eq!(answered_with_line(&desk, odd_error).await.0, Interrupted, "{transport}");
        let huge = r#"{"result":{"structuredContent":"HUGE"},"id":ID,"jsonrpc":"2.0"}"#;
        let expected = if transport == "events" { Interrupted } else { Unreadable };
        assert_eq!(answered_with_line(&desk, huge).await.0, expected, "{transport}");

        let latin = answered_with(&desk, r#"{"structuredContent":"LATIN"}"#).await;
        match transport {
            "events" => assert_eq!(latin.0, Interrupted),
            _ => assert_eq!(latin, ok("caf�")),
        }
        assert_eq!(say(&desk).await, ok("hi"));
        assert_eq!(server.lines("starts").len(), 1);
    }
}

#[tokio::test]
async fn stray_output_is_never_taken_for_an_answer() {
    let mut server = Faulty::new("stray", "stdio");
    let desk = server.desk().await;
    let answer =
        |text| format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{{"structuredContent":"{text}"}}}}"#);
    let logged = format!("{{'a': 1}}\n\nsending {}\n\u{feff}{}\r", answer("log"), answer("true"));
    assert_eq!(answered_with_line(&desk, &logged).await, ok("true"));
    let run_together = json!({ "line": format!("working...{}", answer("true")) });
    assert!(cause(&desk, "send", run_together).await.ends_with("other output is on the same line"));
}

#[tokio::test]
async fn a_tool_list_is_limited_in_total() {
    let mut server = Faulty::new("huge", "stdio");
    server.set_mode("huge");
    let error = server.connect().await.unwrap_err().to_string();
    assert!(error.contains("`faulty`: its list of tools is over 16 MiB"), "{error}");
}

#[tokio::test]
async fn a_child_that_dies_is_started_once_for_all_and_the_call_is_not_repeated() {
    let mut server = Faulty::new("dies", "stdio");
    let desk = server.desk().await;
    die(&desk).await;
    assert_eq!(join_all((0..8).map(|_| say(&desk))).await, vec![ok("hi"); 8]);
    assert_eq!((server.lines("starts").len(), server.lines("calls").len()), (2, 9));

    assert_eq!(call(&desk, "die", json!({ "helper": true })).await.0, Interrupted);
    assert_eq!(say(&desk).await, ok("hi"));
}

#[tokio::test]
async fn a_child_that_died_between_calls_costs_no_call() {
    let mut server = Faulty::new("idle", "stdio");
    let desk = server.desk().await;
    let signal =
        |name| shell(&format!("kill -s {name} {} 2>&-", server.lines("starts")[0])).status();
    assert!(signal("KILL").unwrap().success());
    until("the server's end", || (!signal("0").unwrap().success()).then_some(())).await;
    assert_eq!(say(&desk).await, ok("hi"));
}

#[tokio::test]
async fn a_child_that_exits_at_the_probe_is_not_probed_again() {
    let mut server = Faulty::new("fragile", "stdio");
    server.set_mode("fragile");
    let desk = server.desk().await;
    die(&desk).await;
    assert_eq!(say(&desk).await, ok("hi"));
    assert_eq!(server.lines("starts").len(), 3);
}

#[tokio::test]
async fn a_child_that_does_not_come_back_is_tried_again_later() {
    let mut server = Faulty::new("broken", "stdio");
    let desk = server.desk().await;
    server.set_mode("broken");
    die(&desk).await;
    let cause = cause(&desk, "say", json!({})).await;
    assert!(cause.contains("did not come back") && cause.ends_with("no licence"), "{cause}");
    assert_eq!(say(&desk).await.0, Failed);

    // Calls fail at once for a while. Then one waits for a new start, which outlasts that call.
    server.set_mode("held");
    let starts = server.lines("starts").len();
    let hasty = desk.clone().tool_timeout(Duration::from_millis(100));
    assert_eq!(say_until_not_failed(&hasty).await.0, TimedOut);
    until("the start", || (server.lines("starts").len() > starts).then_some(())).await;
    server.set_mode("");
    assert_eq!(say(&desk).await, ok("hi"));
    assert_eq!((server.lines("starts").len(), server.lines("calls").len()), (starts + 1, 2));
}

#[tokio::test]
async fn a_tool_that_comes_back_without_a_parameter_is_not_called() {
    let mut server = Faulty::new("renamed", "stdio");
    let desk = server.desk().await;
    server.set_mode("renamed");
    die(&desk).await;
    let changed = cause(&desk, "say", json!({ "text": "hi" })).await;
    assert!(changed.ends_with("without the parameter `text` of `say`"), "{changed}");
    assert!(cause(&desk, "die", json!({})).await.ends_with("without the tool `die`"));
    assert_eq!(answered_with(&desk, r#"{"structuredContent":1}"#).await, ok("1"));
    assert_eq!(server.lines("calls"), ["die", "send"]);
}

#[tokio::test]
async fn a_server_over_http_is_reached_again_after_it_dies() {
    for transport in ["json", "events"] {
        let mut server = Faulty::new("returns", transport);
        let desk = server.desk().await;
        die(&desk).await;
        assert_eq!(say(&desk).await.0, Failed);
        server.listen().await;
        assert_eq!(say_until_not_failed(&desk).await, ok("hi"), "{transport}");

        // This time, the first that we learn of it is that our session is unknown.
        server.listener.take().unwrap().kill().await.unwrap();
        server.listen().await;
        assert_eq!(say(&desk).await, ok("hi"), "{transport}");
        assert_eq!(server.lines("calls"), ["die", "say", "say"]);
    }
}

#[tokio::test]
async fn an_http_error_is_a_failure_only_if_the_request_was_refused() {
    let mut server = Faulty::new("status", "json");
    let desk = server.desk().await;
    let error = |code| json!({ "jsonrpc": "2.0", "error": { "code": code, "message": "no" } });
    for (code, body, status) in [
        (401, json!({}), Failed),
        (202, json!({}), Interrupted),
        (429, json!({}), Failed),
        (400, error(-32600), Failed),
        (500, error(-32603), Interrupted),
        (504, json!({}), Interrupted),
    ] {
        let arguments = json!({ "code": code, "body": body.to_string() });
        assert_eq!(call(&desk, "status", arguments).await.0, status, "{code}");
    }
}
