use serde_json::Value;
use swarm_core::Message;
use swarm_core::history::{Call, parse_transcript};
use swarm_tests::mock::MockServer;

use super::*;
use crate::memory_store::Memory;

fn openai() -> Value {
    let call = |id: &str, name: &str, arguments: &str| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
    json!([
        { "role": "system", "content": "Old instructions." },
        { "role": "user", "content": [{ "type": "text", "text": "Refund it." }] },
        { "role": "assistant", "content": null, "refusal": null,
          "tool_calls": [call("c:1", "refund", "{}"), call("c2", "old.lookup", "{broken")] },
        { "role": "tool", "tool_call_id": "c2", "content": { "found": true } },
        { "role": "tool", "tool_call_id": "c:1", "content": "Refunded." },
        { "role": "assistant", "content": "Done.", "tool_calls": [call("c2", "track", "")] },
    ])
}

#[tokio::test]
async fn every_api_carries_an_imported_chat_on() {
    for api in WIRES {
        let server = MockServer::script([say("Welcome back.")]).await;
        let (swarm, _, log) = shop(server.model(api));
        let store = Memory::default();
        let messages = parse_transcript(&openai().to_string()).unwrap();
        let mut chat = swarm.open(&store, "id", 0).await.unwrap();
        chat.import(messages.clone()).await.unwrap();

        let mut chat = swarm.open(&store, "id", 0).await.unwrap();
        assert_has!(chat.import(messages).await.unwrap_err(), "no messages");
        assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::Ok, CallStatus::Interrupted]);
        assert_eq!(results(&chat)[..2], ["Refunded.", r#"{"found":true}"#]);
        assert_eq!(chat.history().messages()[1].author, "desk");
        chat.send("Hello again.").await.unwrap();
        server.finish();
        assert_lacks!(server.last_request().text, "Old instructions.");

        chat.rewind(id_of(&chat, "Refund it.")).await.unwrap();
        assert_eq!(story(chat.history()), ["<refund><old.lookup>"]);
        assert_eq!(log.entries(), [""; 0]);
    }
}

#[test]
fn a_transcript_reads_the_same_however_it_was_saved() {
    let list = openai();
    let lines: Vec<String> = list.as_array().unwrap().iter().map(Value::to_string).collect();
    let saved = [
        json!({ "model": "old", "messages": list }).to_string(),
        format!("\u{feff}{list:#}\n").replace('\n', "\r\n"),
        lines.join("\n\n"),
    ];
    for text in saved {
        assert_eq!(parse_transcript(&text), parse_transcript(&list.to_string()));
    }
}

#[test]
fn anthropics_blocks_and_the_older_function_calls_are_read() {
    let transcript = json!([
        { "role": "user", "content": [
            { "type": "image", "source": { "type": "base64", "data": "iVBORw0KGgoAAAANSUhEUg==" } },
            { "type": "image_url", "image_url": { "url": "https://example.com/a.png" } }] },
        { "role": "assistant", "content": [
            { "type": "thinking", "thinking": "Hm.", "signature": "x" },
            { "type": "tool_use", "id": "t", "name": "track", "input": { "order": 1 } }] },
        { "role": "user", "content": [
            { "type": "tool_result", "tool_use_id": "t", "is_error": true,
              "content": [{ "type": "text", "text": "Lost." }] },
            { "type": "text", "text": "Well?" }] },
        { "role": "assistant", "name": "billing", "function_call": { "name": "refund", "arguments": "{}" } },
        { "role": "function", "name": "refund", "content": "Refunded." },
    ]);
    let messages = parse_transcript(&transcript.to_string()).unwrap();
    let [images, tracks, asks, refunds] = &messages[..] else { panic!("{messages:?}") };
    let Call { arguments, result, status, .. } = &tracks.calls[0];
    assert_eq!((&**arguments, &**result, *status), (r#"{"order":1}"#, "Lost.", CallStatus::Failed));
    assert_eq!((images.images.len(), &*asks.text), (2, "Well?"));
    assert_eq!((&*refunds.author, &*refunds.calls[0].result), ("billing", "Refunded."));
}

#[test]
fn files_are_read_where_the_transcript_holds_them() {
    let pdf =
        json!({ "filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0xLjQ=" });
    let parts = json!([
        { "type": "file", "file": pdf },
        { "type": "document", "source": { "type": "text", "data": "Terms." } },
    ]);
    let messages = parse_transcript(&json!({ "role": "user", "content": parts }).to_string());
    let files = &messages.unwrap()[0].files;
    assert_eq!(
        (files[0].name.as_deref(), &*files[0].media_type),
        (Some("a.pdf"), "application/pdf")
    );
    assert_eq!(files[1].text().unwrap(), "Terms.");
}

/// Each message as `text+attachments`, and each call as `<name arguments = result+files>`.
fn read(transcript: Value) -> Vec<String> {
    let line = |message: &Message| {
        let calls = message.calls.iter().map(|Call { name, arguments, result, files, .. }| {
            format!("<{name} {arguments} = {result}+{}>", files.len())
        });
        let attached = message.images.len() + message.files.len();
        format!("{}+{attached}{}", message.text, calls.collect::<String>())
    };
    parse_transcript(&transcript.to_string()).unwrap().iter().map(line).collect()
}

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";

#[test]
fn one_chat_reads_the_same_in_the_form_of_every_api() {
    let url = format!("data:image/png;base64,{PNG}");
    let responses = json!({ "input": [
        { "role": "user", "content": [
            { "type": "input_text", "text": "Go." }, { "type": "input_image", "image_url": url }] },
        { "type": "reasoning", "id": "rs_1", "summary": [] },
        { "type": "message", "role": "assistant", "status": "completed",
          "content": [{ "type": "output_text", "text": "Wait.", "annotations": [] }] },
        { "type": "function_call", "id": "fc_1", "call_id": "1", "name": "a", "arguments": "{}" },
        { "type": "function_call", "id": "fc_2", "call_id": "2", "name": "b", "arguments": "{}" },
        { "type": "function_call_output", "call_id": "2", "output": "{\"n\":2}" },
        { "type": "function_call_output", "call_id": "1", "output": "{\"n\":1}" },
    ] });
    // Python's SDK writes its own spelling, and a `null` for every field that is not set.
    let gemini = json!({ "contents": [
        { "role": "user", "parts": [{ "text": "Go." }, { "inlineData": { "data": PNG } }] },
        { "role": "model", "parts": [
            { "text": "Hm.", "thought": true },
            { "text": "Wait.", "thought": null, "function_call": null },
            { "functionCall": { "name": "a", "args": {} } },
            { "text": null, "function_call": { "id": null, "name": "b", "args": {} } }] },
        { "role": "user", "parts": [
            { "function_response": { "id": null, "name": "b", "response": { "n": 2 } } },
            { "functionResponse": { "name": "a", "response": { "n": 1 } } }] },
    ] });
    let call = |name: &str| json!({ "function": { "name": name, "arguments": {} } });
    let ollama = json!([
        { "role": "user", "content": "Go.", "images": [PNG] },
        { "role": "assistant", "content": "Wait.", "thinking": "Hm.", "tool_calls": [call("a"), call("b")] },
        { "role": "tool", "tool_name": "b", "content": "{\"n\":2}" },
        { "role": "tool", "tool_name": "a", "content": "{\"n\":1}" },
    ]);
    let call = |name: &str| json!({ "id": name, "function": { "name": name, "arguments": "{}" } });
    let autogen = json!([
        { "role": "user", "content": ["Go.", { "type": "image_url", "image_url": { "url": url } }] },
        { "role": "assistant", "tool_calls": [call("a"), call("b")], "content": [
            { "type": "reasoning", "text": "Hm." }, { "type": "text", "text": "Wait." }] },
        { "role": "tool", "content": "Both.", "tool_responses": [
            { "role": "tool", "tool_call_id": "a", "content": "{\"n\":1}" },
            { "role": "tool", "tool_call_id": "b", "content": "{\"n\":2}" }] },
    ]);
    for transcript in [ollama, autogen, responses, gemini] {
        assert_eq!(read(transcript), ["Go.+1", r#"Wait.+0<a {} = {"n":1}+0><b {} = {"n":2}+0>"#]);
    }
}

#[test]
fn nothing_that_was_said_or_returned_is_lost_in_silence() {
    let document = json!({ "type": "document", "source": { "type": "text", "data": "Terms." } });
    assert_eq!(read(json!([{ "role": "user", "content": [document] }])), ["+1"]);
    let spoken =
        json!([{ "role": "assistant", "content": null, "audio": { "transcript": "Hi." } }]);
    assert_eq!(read(spoken), ["Hi.+0"]);

    let image = json!({ "type": "image", "source": { "type": "base64", "data": PNG } });
    let results = [
        (json!([{ "stars": 1, "text": "Bad.", "type": "review" }]), None),
        (json!(["a", "b"]), None),
        (json!([]), None),
        (json!([{ "type": "text", "text": "Look." }, image]), Some("Look.+1")),
    ];
    for (content, expected) in results {
        let expected = expected.map_or(format!("{content}+0"), String::from);
        let transcript = json!([
            { "role": "assistant", "content": [{ "type": "tool_use", "id": "t", "name": "a", "input": {} }] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "t", "content": content }] },
        ]);
        assert_eq!(read(transcript), [format!("+0<a {{}} = {expected}>")]);
    }
}

#[test]
fn what_a_history_cannot_hold_is_refused_by_its_number() {
    let cases = [
        ("", "it is empty"),
        ("[{", "line 1"),
        (r#"[{"role":"user","content":"a"},7]"#, "message 2: it has no `role`"),
        (r#"[{"role":"wizard","content":"a"}]"#, "\"wizard\" is unknown"),
        (r#"[{"role":"user","text":"a"}]"#, "no `content`"),
        (r#"{"messages":[]} {"messages":[]}"#, "2 conversations"),
        (r#"[{"type":"web_search_call","id":"w"}]"#, "`web_search_call`"),
        (r#"[{"role":"user","content":"","parts":[{"type":"tool-pay"}]}]"#, "`tool-pay`"),
        (r#"[{"role":"tool","tool_call_id":"x","content":"a"}]"#, "no earlier call"),
        (r#"[{"role":"user","content":[{"type":"input_audio"}]}]"#, "`input_audio`"),
        (r#"[{"role":"user","content":[{"type":"file","file":{"file_id":"f"}}]}]"#, "no content"),
        (r#"[{"role":"assistant","tool_calls":[{"id":"x"}]}]"#, "names no function"),
    ];
    for (text, cause) in cases {
        assert_has!(parse_transcript(text).unwrap_err(), cause);
    }
}

#[tokio::test]
async fn typed_messages_are_checked_before_any_is_kept() {
    let (_, mut chat, _) = shop(script([]).model());
    let mut bad = Message::new(Role::User, "ann", "Hi.");
    bad.calls.push(Call::new("", "refund", "{}"));
    let error = chat.import([Message::new(Role::User, "ann", "Hi."), bad]).await.unwrap_err();
    assert_has!(error, "message 2: it has calls");
    assert!(chat.history().messages().is_empty());
}

#[tokio::test]
async fn a_message_that_no_api_could_be_sent_is_refused() {
    let reply = || Message::new(Role::Agent, "", "Here.");
    let parts = json!([
        { "type": "image", "source": { "type": "base64", "data": PNG } },
        { "type": "document", "source": { "type": "text", "data": "Terms." } },
    ]);
    let read = parse_transcript(&json!({ "role": "user", "content": parts }).to_string()).unwrap();
    let (mut image, mut file, mut nameless) = (reply(), reply(), reply());
    (image.images, file.files) = (read[0].images.clone(), read[0].files.clone());
    nameless.calls.push(Call::new("", " ", "{}"));
    for (message, cause) in [(image, "attachments"), (file, "attachments"), (nameless, "no name")] {
        assert_has!(shop(script([]).model()).1.import([message]).await.unwrap_err(), cause);
    }
}

#[tokio::test]
async fn authors_and_times_are_kept_and_only_calls_that_may_have_run_are_deeds() {
    let replies =
        [calls(["pay {broken", "refund", "transfer_to_billing {\"invoice\":1}"]), say("Yes?")];
    let (_, mut source, _) = shop(script(replies).model());
    source.send("Refund it.").await.unwrap();
    let mut messages: Vec<_> =
        source.history().messages().iter().map(|it| (**it).clone()).collect();
    (messages[0].author, messages[0].time) = ("ann".into(), Default::default());
    messages[1].calls.iter_mut().for_each(|call| (call.started, call.finished) = (None, None));
    let sent = messages[2].time;
    sleep(5).await;

    let (_, mut chat, _) = shop(script([]).model());
    chat.import(messages).await.unwrap();
    let [asks, _, answers] = chat.history().messages() else { panic!() };
    assert_eq!((&*asks.author, &*answers.author), ("user", "billing"));
    assert!(asks.time > sent && answers.time == sent);
    assert!(chat.history().calls().all(|call| call.finished.is_some()));
    chat.rewind(id_of(&chat, "Refund it.")).await.unwrap();
    assert_eq!(story(chat.history()), ["<refund>"]);
}
