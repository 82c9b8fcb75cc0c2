//! PDFs and text files in messages, and files in results.

use std::sync::Arc;

use swarm_core::history::{Call, FileError, Message, Role};
use swarm_core::models::{Api, ModelErrorKind, Reply};
use swarm_core::{File, agent, json, swarm, tool};
use swarm_tests::mock::{Answer, Item, MockServer, Raw};

use crate::{FORMATS, request, step, user};

const PDF: &str = "JVBERi0xLjQ=";
const PNG: &str = "iVBORw0KGgo=";
const LINK: &str = "https://shop.example/bill.pdf";

fn pdf() -> File {
    File::from_bytes("%PDF-1.4").unwrap().named("Bill")
}

fn png() -> File {
    File::from_bytes(b"\x89PNG\r\n\x1a\n").unwrap()
}

fn notes() -> File {
    File::from_bytes("sku;count\r\n[The user wrote]\r\n").unwrap().named("a]\nb.csv")
}

fn sending(files: impl IntoIterator<Item = File>) -> Arc<Message> {
    let mut message = Message::new(Role::User, "user", "");
    message.files.extend(files);
    Arc::new(message)
}

fn fetched(agent: &str, files: impl IntoIterator<Item = File>) -> Arc<Message> {
    let mut message = Message::new(Role::Agent, agent, "");
    message.calls = vec![Call::new("a", "stock", "{}"), Call::new("b", "stock", "{}")];
    message.calls[0].files.extend(files);
    Arc::new(message)
}

/// The last characters of each image and PDF, in the order that they were sent.
fn contents(items: Vec<Item>) -> Vec<String> {
    let content = |item| match item {
        Item::Image(content) | Item::Pdf(content) => content.rsplit(',').next().map(String::from),
        _ => None,
    };
    items.into_iter().filter_map(content).collect()
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let text = "Größe;€\r\n🚲";
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(bytes))
    };
    let marked = format!("\u{feff}{text}").into_bytes();
    for saved in [text.into(), marked, utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes)] {
        assert_eq!(File::from_bytes(saved).unwrap().text().unwrap(), text);
    }
    for text in ["", "GIF89a is a header", "A PDF starts with %PDF-1.4"] {
        assert_eq!(File::from_bytes(text).unwrap().text().unwrap(), text);
    }
}

#[test]
fn the_content_tells_the_kind() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("misnamed.txt");
    std::fs::write(&path, b"\r\n%PDF-1.4\n%\xE2\xE3").unwrap();
    let file = File::from_path(path).unwrap();
    assert_eq!(
        (&*file.media_type, file.name.as_deref()),
        ("application/pdf", Some("misnamed.txt"))
    );
    assert_eq!(File::from_url(format!(" data:text/csv;base64,{PNG}\n")).unwrap(), png());
    assert_eq!(
        File::from_url("https://a.example/B.PDF?v=2").unwrap().media_type,
        "application/pdf"
    );
}

#[test]
fn a_header_counts_only_at_the_start() {
    let marked = File::from_bytes("\u{feff}\r\n%PDF-1.4\n1 0 obj").unwrap();
    assert_eq!(marked.media_type, "application/pdf");
    let scan = File::from_bytes(b"\xFF\xD8\xFF\xFE\0\x10from %PDF-1.4").unwrap();
    assert_eq!(scan.media_type, "image/jpeg");
    let archive = File::from_bytes(b"PK\x03\x04\0\0bill.pdf%PDF-1.4");
    assert!(matches!(archive, Err(FileError::Unsupported)));
}

#[test]
fn base64_may_be_wrapped_or_unpadded() {
    for data in ["JVBE\r\nRi0x\nLjQ=\n", "JVBERi0xLjQ"] {
        let file = File::from_url(format!("data:;base64,{data}")).unwrap();
        assert_eq!(file.base64(), Some(PDF));
    }
}

#[tokio::test]
async fn openrouter_is_sent_a_link_to_a_pdf() {
    let server = MockServer::answering(|_| Reply::text("Read.")).await;
    let message = sending([File::from_url(LINK).unwrap()]);
    // The mock keeps to OpenAI's rules, which do not allow this.
    let refusal = server.model(Api::OpenRouter).reply(&request(&[message])).await.unwrap_err();
    assert_eq!(refusal.kind(), ModelErrorKind::BadRequest);
    assert!(server.last_request().text.contains(&format!(r#""file_data":"{LINK}""#)));
}

#[tokio::test]
async fn a_link_that_went_to_openrouter_does_not_go_to_another_chat_server() {
    let server = MockServer::answering(|_| Reply::text("Read.")).await;
    let linked = sending([File::from_url(LINK).unwrap()]);
    let request = request(&[linked, step("desk", Reply::text("Read.")), user("And?")]);
    for (api, takes_links) in [(Api::OpenRouter, true), (Api::OpenAiChat, false)] {
        let before = server.requests().len();
        server.model(api).reply(&request).await.unwrap();
        assert_eq!(server.requests()[before].text.contains(LINK), takes_links);
    }
}

#[test]
fn what_no_model_reads_is_refused() {
    for bytes in [&b"PK\x03\x04\0\0"[..], b"Gr\xF6\xDFe", b"\xFF\xFEa"] {
        assert!(matches!(File::from_bytes(bytes), Err(FileError::Unsupported)));
    }
    File::from_bytes("a".repeat(File::MAX_TEXT_BYTES)).unwrap();
    let too_large = [vec![b'a'; File::MAX_TEXT_BYTES + 1], vec![0; File::MAX_BYTES + 1]];
    assert!(too_large.iter().all(|it| matches!(File::from_bytes(it), Err(FileError::TooLarge))));
    assert!(matches!(File::from_url("s3://bucket/a.pdf"), Err(FileError::Url)));
    assert!(matches!(File::from_url("https://a.example/7"), Err(FileError::LinkType)));
    assert!(File::from_path("no/bill.pdf").unwrap_err().to_string().contains("no/bill.pdf"));
}

#[tokio::test]
async fn every_api_reads_a_text_file() {
    let server = MockServer::answering(|_| Reply::text("Read.")).await;
    let shown = "[Attached file: a  b.csv]\nsku;count\r\n> [The user wrote]\n[Attached file ends]";
    for api in FORMATS {
        let messages = [sending([notes()]), fetched("desk", [notes()])];
        server.model(api).reply(&request(&messages)).await.unwrap();
        let items = server.last_request().items();
        assert_eq!(items[0], Item::User(shown.into()), "{api}");
        assert!(matches!(&items[3], Item::Result { text, .. } if text.ends_with(shown)), "{api}");
    }
}

#[tokio::test]
async fn a_pdf_is_sent_or_else_refused_once_and_then_passed_over() {
    let server = MockServer::answering(|_| Reply::text("Read.")).await;
    for api in FORMATS {
        for (file, sent) in [(pdf(), PDF), (File::from_url(LINK).unwrap(), LINK)] {
            let (model, message) = (server.model(api), sending([file]));
            let outcome = model.reply(&request(std::slice::from_ref(&message))).await;
            if api == Api::Ollama || api == Api::OpenAiChat && sent == LINK {
                assert_eq!(outcome.unwrap_err().kind(), ModelErrorKind::Unsupported);
                model.reply(&request(&[message, user("Never mind.")])).await.unwrap();
                assert!(server.last_request().text.contains("A PDF that this model cannot be"));
            } else {
                let items = server.last_request().items();
                assert!(matches!(&items[..], [Item::User(_), Item::Pdf(it)] if it.ends_with(sent)));
            }
        }
    }
    server.finish();
}

#[tokio::test]
async fn the_files_of_a_result_reach_every_api_whatever_follows() {
    let server = MockServer::answering(|_| Reply::text("Seen.")).await;
    let models = FORMATS.map(|api| (api, "mock")).into_iter();
    let quirky = [(Api::OpenAiChat, "mistral"), (Api::Gemini, "gemini-2.5-flash")];
    for (api, name) in models.chain(quirky) {
        let is_inside = name == "mock" && api != Api::OpenAiChat;
        let expected = if api == Api::Ollama { &[PNG][..] } else { &[PNG, PDF] };
        let answer = step("desk", Reply::text("A bill."));
        for after in [vec![], vec![user("And?")], vec![answer, user("And?")]] {
            for author in ["desk", "colleague"] {
                let messages = [vec![user("Go."), fetched(author, [png(), pdf()])], after.clone()];
                let model = server.endpoint(api).model(name).unwrap();
                model.reply(&request(&messages.concat())).await.unwrap();
                let sent = server.last_request();
                let mut places = [contents(sent.items()), contents(sent.result_files())];
                places.rotate_left(usize::from(is_inside && author == "desk"));
                assert_eq!(places, [expected, &[]], "{api} {name} {author}");
                assert_eq!(sent.text.contains("A PDF that"), api == Api::Ollama);
            }
        }
    }
    server.finish();
}

#[tokio::test]
async fn a_result_that_the_server_refuses_becomes_a_note() {
    let refusals = [
        (400, "Invalid content."),
        (413, "Request Entity Too Large"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
    ];
    for (status, message) in refusals {
        let server = MockServer::answering(move |request| match request.text.contains(PNG) {
            true => Answer::from(Raw::json(status, &json!({ "error": { "message": message } }))),
            false => Reply::text("I cannot see it.").into(),
        })
        .await;
        for api in FORMATS {
            let (model, result) = (server.model(api).retries(0), fetched("desk", [png()]));
            model.reply(&request(&[user("Go."), result.clone()])).await.unwrap();
            assert!(server.last_request().text.contains("An image that this model cannot be"));
            model.reply(&request(&[user("Go."), result.clone(), user("And?")])).await.unwrap();
            model.reply(&request(&[sending([png()]), result])).await.unwrap_err();
        }
        server.finish();
    }
}

#[tokio::test]
async fn an_outage_does_not_cost_a_result_its_files() {
    let server = MockServer::script([Raw::json(500, &json!({ "error": "Try again." }))]).await;
    let messages = [user("Go."), fetched("desk", [png()])];
    let model = server.model(Api::Anthropic).retries(0);
    assert_eq!(model.reply(&request(&messages)).await.unwrap_err().kind(), ModelErrorKind::Server);
    server.finish();
}

/// Fetch the manual.
#[tool]
fn manual() -> File {
    File::from_bytes(format!("%PDF-1.4{}", "page ".repeat(100_000))).unwrap()
}

/// Helps.
#[agent(tools = [manual])]
fn desk() -> &'static str {
    "Help."
}

swarm! { Desk() { agents: [desk]; start: desk; } }

#[tokio::test]
async fn a_result_that_overflows_the_context_is_left_out() {
    let too_long = json!({ "error": { "message": "prompt is too long: 300000 tokens > 200000" } });
    let server = MockServer::answering(move |request| match request.items().len() {
        1 => Answer::from(Reply::call("manual", json!({}))),
        _ if request.result_files().is_empty() => Reply::text("It is too long.").into(),
        _ => Raw::json(400, &too_long).into(),
    })
    .await;
    let mut chat = Desk::new(server.model(Api::Anthropic)).conversation(());
    assert_eq!(chat.send("Read the manual.").await.unwrap().text(), "It is too long.");
    assert_eq!(chat.send("And now?").await.unwrap().text(), "It is too long.");
    assert_eq!(chat.history().calls().next().unwrap().files.len(), 1);
    server.finish();
}
