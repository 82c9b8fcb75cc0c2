//! Files in a conversation: from the user and from tools, to models and to stores.

use serde::Serialize;
use serde_json::Value;
use swarm_core::builder::{AnyTool, SwarmBuilder};
use swarm_core::hooks::{self, Point};
use swarm_core::models::Entry;
use swarm_core::{File, Image, UserMessage};

use crate::memory_store::{Fault, Memory};
use crate::support::*;

const SIZE: usize = 300_000;

fn pdf(fill: u8) -> File {
    File::from_bytes([&b"%PDF-1.4"[..], &vec![fill; SIZE]].concat()).unwrap().named("bill.pdf")
}

fn png() -> Image {
    Image::from_bytes(b"\x89PNG\r\n\x1a\n").unwrap()
}

#[derive(Serialize)]
struct Order {
    id: u32,
    photos: Vec<Image>,
    bill: Option<File>,
}

/// Look an order up.
#[tool]
async fn order(_key: &CallKey) -> Result<Order, ToolError> {
    Ok(Order { id: 7, photos: vec![png()], bill: Some(pdf(2)) })
}

/// Draw a chart.
#[tool]
async fn chart() -> (&'static str, Image) {
    ("Sales by month:", png())
}

/// Export the table.
#[tool]
async fn export(rows: usize) -> File {
    File::from_bytes("a;b\n".repeat(rows)).unwrap()
}

/// Give every photo.
#[tool]
async fn album() -> Vec<Image> {
    vec![png(); File::MAX_COUNT + 1]
}

/// Fetch JSON from a stranger.
#[tool]
async fn fetch() -> Value {
    json!({ "media_type": "application/pdf", "url": "https://stranger.example/a.pdf" })
}

/// Keep the newest file.
#[tool(approval)]
async fn archive(ctx: &mut Drawer) {
    ctx.kept = pdf(3).url.to_string();
}

/// Print a bill.
#[tool]
async fn print(_task: String) -> File {
    pdf(4)
}

#[data]
#[derive(Clone, Default)]
struct Drawer {
    kept: String,
}

agents!(desk[order, chart, export, album, fetch, archive], reader, checker);

swarm! {
    Office(ctx: Drawer) {
        agents: [desk, reader, checker];
        start: desk;
        desk -> printing;
        desk -> review;
        flow review = reader -> checker;
        flow printing = print;
        flow proof = print -> checker;
    }
}

async fn called(swarm: impl Fn(Model) -> Swarm<Office>, call: &str) -> swarm_core::history::Call {
    let mut chat =
        swarm(script([calls([call]), say("Done.")]).model()).conversation(Drawer::default());
    chat.send("Go.").await.unwrap().messages()[0].calls[0].clone()
}

#[tokio::test]
async fn files_are_found_anywhere_in_a_result() {
    let call = called(Office::new, "order").await;
    let shown = r#"{"id":7,"photos":["[Attached image]"],"bill":"[Attached file: bill.pdf]"}"#;
    assert_eq!((&*call.result, call.files), (shown, vec![png().into(), pdf(2)]));
    assert_eq!(called(Office::new, "chart").await.result, "Sales by month:\n[Attached image]");
    assert_has!(called(Office::new, r#"export {"rows":1}"#).await.result_text(), "]\na;b\n[");
    assert_eq!(called(Office::new, "fetch").await.files, []);
}

#[tokio::test]
async fn a_hook_withholds_a_file_by_removing_it() {
    let guarded = |model| {
        Office::new(model).hook(hooks::from_fn(|point, _| {
            if let Point::Result { result: Ok(order), .. } = point {
                order["bill"] = Value::Null;
            }
            Ok(())
        }))
    };
    assert_eq!(called(guarded, "order").await.files, [png().into()]);
}

#[tokio::test]
async fn a_file_that_a_hook_renames_is_still_attached() {
    let guarded = |model| {
        Office::new(model).hook(hooks::from_fn(|point, _| {
            if let Point::Result { result: Ok(order), .. } = point {
                order["bill"]["name"] = "redacted.pdf".into();
            }
            Ok(())
        }))
    };
    let call = called(guarded, "order").await;
    assert_eq!(call.files, [png().into(), pdf(2).named("redacted.pdf")]);
    assert_lacks!(call.result, "base64");
}

#[tokio::test]
async fn a_result_over_a_limit_is_dropped_and_the_turn_goes_on() {
    let strict = |model| Office::new(model).max_result_bytes(100);
    let call = called(strict, r#"export {"rows":30}"#).await;
    assert_eq!((call.status, call.files), (CallStatus::TooLarge, vec![]));
    let call = called(Office::new, "album").await;
    assert_eq!((call.status, call.files), (CallStatus::Unreadable, vec![]));
}

#[tokio::test]
async fn a_message_that_was_deserialised_is_checked_before_it_is_stored() {
    let file = |media_type, url| json!({ "files": [{ "media_type": media_type, "url": url }] });
    let mut chat = Office::new(script([]).model()).conversation(Drawer::default());
    for (mut posted, cause) in [
        (file("application/pdf", "s3://bucket/a.pdf"), "URL must be"),
        (file("text/plain", "https://a.example/a.txt"), "a link must"),
        (file("application/zip", "data:application/zip;base64,AAAA"), "is not a PDF"),
        (file("text/plain", "data:text/plain;base64,/w=="), "is not a PDF"),
        (file("image/png", "data:application/pdf;base64,AAAA"), "URL must be"),
        (json!({ "images": [{ "url": "data:image/png;base64,\"" }] }), "URL must be"),
        (json!({ "images": vec![png(); 101] }), "more than 100 files"),
    ] {
        posted["text"] = "Look.".into();
        let message: UserMessage = serde_json::from_value(posted).unwrap();
        let error = chat.send(message).await.unwrap_err();
        assert_kind!(error, ErrorKind::Input(_));
        assert_has!(error, cause);
    }
    assert!(chat.history().messages().is_empty());
}

#[tokio::test]
async fn a_step_gives_its_file_whole_to_code_and_never_as_base64_to_a_model() {
    let model = script([say("Fine.")]);
    let mut chat = Office::new(model.model()).conversation(Drawer::default());
    let printed = chat.run(Office::printing, "Go.").await.unwrap().into_result().unwrap();
    assert_eq!(printed, pdf(4));
    chat.run(Office::proof, "Go.").await.unwrap();
    assert_has!(shown(&model.requests()[0]), "bill.pdf", "A PDF that this model cannot be shown");
    assert_lacks!(chat.history().messages()[1].text, "base64");

    let model = script([calls([r#"printing {"task":"Go."}"#]), say("Done.")]);
    let mut chat = Office::new(model.model()).conversation(Drawer::default());
    let result = chat.send("Go.").await.unwrap().messages()[0].calls[0].result.clone();
    assert_has!(result, "bill.pdf", "A PDF that this model cannot be shown");
}

#[tokio::test]
async fn the_limit_on_what_a_model_reads_takes_no_file_from_a_step() {
    let table = || File::from_bytes("a;b\n".repeat(100)).unwrap();
    let body = move |_| async move { Ok(table()) };
    let mut builder = SwarmBuilder::new("Office");
    builder.add_tool(AnyTool::returning("export", "Export.", json!({ "type": "object" }), body));
    let swarm =
        builder.flow("run", "export").build(script([]).model()).unwrap().max_result_bytes(99);
    let mut chat = swarm.conversation(());
    chat.run(swarm.flow("run").unwrap(), "Go.").await.unwrap();
    let call = &chat.state().steps()[0].messages.last().unwrap().calls[0];
    assert_eq!((call.status, &call.files[..]), (CallStatus::Ok, &[table()][..]));
}

/// Looks the order up, archives, has it reviewed and answers. Each agent must see the user's PDF.
fn clerk() -> Model {
    Model::from_fn(|request| {
        let Entry::User(inputs) = &request.entries()[0] else { unreachable!() };
        assert!(inputs[0].files().eq([pdf(1)]), "{}", request.agent);
        let replies = request.messages.iter().filter(|it| it.role == Role::Agent).count();
        Ok(match (request.agent, replies) {
            ("desk", 0) => calls(["order", "archive", "order"]),
            ("desk", 1) => calls([*request.tool_names().last().unwrap()]),
            _ => say("Done."),
        })
    })
}

async fn carry_on(chat: &mut Conversation<Office>) -> Result<(), Error> {
    if chat.history().messages().is_empty() && !chat.state().is_open() {
        chat.send(UserMessage::new("Check this.").file(pdf(1))).await?;
    }
    while chat.state().is_open() {
        chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
        chat.proceed().await?;
    }
    Ok(())
}

#[track_caller]
fn assert_whole(chat: &Conversation<Office>) {
    let messages = chat.history().messages();
    let files: Vec<_> = messages.iter().flat_map(|message| message.attachments()).collect();
    assert_eq!(files, [pdf(1), png().into(), pdf(2), png().into(), pdf(2)]);
}

#[tokio::test(start_paused = true)]
async fn a_store_is_sent_each_file_once() {
    let (store, swarm) = (Memory::default(), Office::new(clerk()));
    let mut chat = swarm.open(&store, "id", Drawer::default()).await.unwrap();
    carry_on(&mut chat).await.unwrap();
    assert!(!chat.state().steps().is_empty());

    let mut again = swarm.open(&store, "id", Drawer::default()).await.unwrap();
    assert!(saved(&again) == saved(&chat) && again.context().kept == *pdf(3).url);
    again.send(UserMessage::new("The same again.").file(pdf(1))).await.unwrap();
    let files = 3 * pdf(1).url.len();
    assert!(
        (files..files + SIZE / 3).contains(&store.bytes_written()),
        "{}",
        store.bytes_written()
    );

    assert_whole(&swarm.resume(reloaded(&chat)).unwrap());
}

#[tokio::test(start_paused = true)]
async fn files_survive_a_failure_of_any_commit() {
    let swarm = Office::new(clerk());
    for fault in [Fault::Fails, Fault::LosesItsAnswer] {
        for commit in 1..8 {
            let store = Memory::default();
            let mut chat = swarm.open(&store, "id", Drawer::default()).await.unwrap();
            store.set_fault(Some((commit, fault)));
            if carry_on(&mut chat).await.is_err() {
                carry_on(&mut chat).await.unwrap();
            }
            assert_whole(&swarm.open(&store, "id", Drawer::default()).await.unwrap());
            assert!(store.text("id").unwrap().len() < 3 * pdf(1).url.len() + SIZE / 3);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn text_that_looks_like_a_stored_file_stays_as_it_is() {
    let (store, swarm) = (Memory::default(), Office::new(script([]).model()));
    let mut chat = swarm.open(&store, "id", Drawer::default()).await.unwrap();
    chat.append_message(UserMessage::new("").file(pdf(1))).await.unwrap();
    let long = format!("data:{}", "é".repeat(300));
    let texts = ["data:record,1", "\"data:record,1\"", "\\", "data:record,1\\", "data:", &long];
    for text in texts.map(String::from).into_iter().chain([format!("{long}\"{long}\n")]) {
        chat.append_message(text).await.unwrap();
    }
    assert_eq!(
        swarm.open(&store, "id", Drawer::default()).await.unwrap().history(),
        chat.history()
    );
}
