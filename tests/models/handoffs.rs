//! Any history is a legal request for any provider.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::json;
use swarm_core::history::{CallStatus, Image, Message, Role};
use swarm_core::models::{Api, ModelErrorKind, Reply, Request};
use swarm_tests::mock::{Answer, Item, MockServer, Raw};

use crate::{FORMATS, ask, request, step, stock, tool, user};

fn stock_call(id: &str) -> Reply {
    Reply::default().and_raw_call(id, "stock", r#"{"sku":"K2"}"#)
}

fn saved_and_loaded(history: &[Arc<Message>]) -> Vec<Arc<Message>> {
    serde_json::from_str(&serde_json::to_string(history).unwrap()).unwrap()
}

async fn as_seen(api: Api, model: &str, history: &[Arc<Message>]) -> Vec<Item> {
    let server = MockServer::script([Reply::text("Hi.")]).await;
    server.endpoint(api).model(model).unwrap().reply(&request(history)).await.unwrap();
    server.finish();
    server.requests()[0].items()
}

#[tokio::test]
async fn other_authors_are_attributed_outside_the_assistant_role() {
    let person = Arc::new(Message::new(Role::Person, "Dana", "Approved."));
    let history =
        [user("Write."), step("drafter", Reply::text("A draft.")), person, user("Go on.")];
    let seen = [
        "Write.",
        "[The agent drafter wrote]\n> A draft.",
        "[The person Dana wrote]\n> Approved.",
        "[The user wrote]\nGo on.",
    ];
    assert_eq!(as_seen(Api::OpenAiChat, "m", &history).await, [Item::User(seen.join("\n\n"))]);
    for api in [Api::OpenAi, Api::Anthropic, Api::Gemini] {
        assert_eq!(as_seen(api, "m", &history).await, seen.map(|text| Item::User(text.into())));
    }
}

#[tokio::test]
async fn a_request_neither_starts_nor_ends_with_the_assistant() {
    for api in FORMATS {
        let seen = as_seen(api, "m", &[step("desk", Reply::text("One."))]).await;
        let [begin, go_on] = ["Begin.", "Continue."].map(|text| Item::User(text.into()));
        assert_eq!(seen, [begin, Item::Assistant("One.".into()), go_on]);
    }
}

#[tokio::test]
async fn words_go_between_a_result_and_the_user_only_where_a_server_insists() {
    let history = [user("Hi"), step("desk", stock_call("a")), user("Never mind.")];
    let invents = |items: Vec<Item>| items.iter().any(|item| matches!(item, Item::Assistant(_)));
    for api in FORMATS {
        assert!(!invents(as_seen(api, "m", &history).await));
    }
    assert!(invents(as_seen(Api::OpenAiChat, "Mistral-7B", &history).await));

    let server = MockServer::answering(|_| Reply::text("Fine.")).await;
    let model = server.endpoint(Api::OpenAiChat).model("picky").unwrap();
    for _ in 0..3 {
        assert_eq!(model.reply(&request(&history)).await.unwrap().text, "Fine.");
    }
    assert_eq!(server.violations(), [r#"request 1: role "user" after role "tool""#]);
}

#[tokio::test]
async fn an_illegal_id_maps_to_the_same_legal_one_every_time() {
    let history = [
        user("Hi"),
        step("desk", stock_call("fn.stock:7")),
        step("desk", stock_call("fn:stock.7")),
    ];
    let seen = as_seen(Api::OpenAiChat, "mistral-small", &history).await;
    assert!(matches!(&seen[1], Item::Call { id, .. } if id.len() == 9));
    for api in FORMATS {
        assert_eq!(as_seen(api, "m", &saved_and_loaded(&history)).await, seen);
    }
}

#[tokio::test]
async fn reasoning_survives_streaming_and_saving_and_goes_only_to_its_issuer() {
    let fields =
        ["thought_signature", "encrypted_content", "\"signature\"", "thoughtSignature\":\""];
    for (api, field) in FORMATS.into_iter().zip(fields) {
        let carries = |server: &MockServer| {
            let text = server.last_request().text;
            text.replace("thoughtSignature\":\"c2tpcF90", "").contains(field)
        };
        let reply = |_: &_| Reply::text("Let me see.").and_call("stock", json!({}));
        let (issuer, other) =
            (MockServer::answering(reply).await, MockServer::answering(reply).await);
        for streams in [false, true] {
            let model = issuer.endpoint(api).model("think").unwrap();
            let mut history = vec![user("Hi")];
            history.push(step("desk", ask(&model, &request(&history), streams).await.0.unwrap()));
            let history = saved_and_loaded(&history);
            model.reply(&request(&history)).await.unwrap();
            assert!(carries(&issuer), "{api}");
            other.endpoint(api).model("think").unwrap().reply(&request(&history)).await.unwrap();
            assert!(!carries(&other), "{api}");
        }
        issuer.finish();
        other.finish();
    }
}

#[tokio::test]
async fn claude_gets_back_only_thinking_whose_prefix_is_unchanged() {
    let server = MockServer::answering(|_| Reply::text("\n").and_call("stock", json!({}))).await;
    for api in [Api::Anthropic, Api::OpenRouter] {
        let model = server.endpoint(api).model("claude-think").unwrap();
        let mut history = vec![user("Hi")];
        for (instructions, blocks) in [("A", 0), ("A", 1), ("B", 0), ("B", 1), ("A", 2)] {
            let mut request = request(&history);
            request.instructions = instructions.into();
            history.push(step("desk", model.reply(&request).await.unwrap()));
            assert_eq!(server.last_request().text.matches("signature").count(), blocks, "{api}");
        }
    }
    server.finish();
}

#[tokio::test]
async fn reasoning_that_the_server_cannot_verify_is_left_out_of_a_second_try() {
    let error = json!({ "error": { "message": "The encrypted content could not be verified." } });
    let script: [Answer; 3] =
        [stock_call("a").into(), Raw::json(400, &error).into(), Reply::text("Hi.").into()];
    let server = MockServer::script(script).await;
    let model = server.endpoint(Api::OpenAi).model("think").unwrap();
    let mut history = vec![user("Hi")];
    history.push(step("desk", model.reply(&request(&history)).await.unwrap()));
    assert_eq!(model.reply(&request(&history)).await.unwrap().text, "Hi.");
    assert!(!server.requests()[2].text.contains("encrypted_content"));
    server.finish();
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn random_text(rng: &mut Rng) -> &'static str {
    pick(rng, &["", "", " \n", "Yes.", "A \"quoted\" \\ vélo 🚲\n", "ends with [", "\u{0}"])
}

fn random_user(rng: &mut Rng) -> Arc<Message> {
    let mut message = Message::new(Role::User, "user", random_text(rng));
    let (png, gif) = ("data:image/png;base64,iVBORw0KGgo=", "data:image/gif;base64,R0lGODlh");
    let urls = [png, gif, "https://shop.example/a.png", "https://shop.example/a.gif"];
    for _ in 0..rng.usize(..3) {
        message.images.push(Image::from_url(pick(rng, &urls)).unwrap());
    }
    Arc::new(message)
}

fn random_reply(rng: &mut Rng) -> Reply {
    let mut reply = Reply::text(random_text(rng));
    for _ in 0..rng.usize(..3) {
        let id = pick(rng, &["call_", "fn.stock:", "é ", &"x".repeat(70)]).to_owned()
            + &rng.u64(..).to_string();
        let name = pick(
            rng,
            &[
                "stock",
                "transfer_to_b",
                "",
                "no such.tool",
                "2fa",
                &"-".repeat(64),
                &"é".repeat(80),
            ],
        )
        .to_owned();
        reply = reply.and_raw_call(id, name, pick(rng, &["{}", r#"{"sku":"K\"2"}"#]));
    }
    reply
}

/// Two models take random turns as three agents, through windows, saves and changes of
/// instructions. The server checks each request, and no call or result may go missing.
#[tokio::test]
async fn random_histories_are_legal_for_every_pair_of_providers() {
    let replies = Mutex::new(Rng::with_seed(1));
    let server = MockServer::answering(move |_| random_reply(&mut replies.lock().unwrap())).await;
    let named = Api::ALL.map(|api| (api, "think")).into_iter();
    let models: Vec<_> = named
        .chain(["mistral", "deepseek-v4-think", "claude-think"].map(|name| (Api::OpenAiChat, name)))
        .map(|(api, name)| server.endpoint(api).model(name).unwrap())
        .collect();
    let part = json!({ "type": "object", "properties": {
        "kind": { "oneOf": [{ "const": "frame" }, { "type": "integer", "minimum": 1 }] },
        "parts": { "type": "array", "items": { "$ref": "#/$defs/Part" } },
    }, "required": ["kind", "parts"] });
    let order =
        json!({ "properties": { "top": { "$ref": "#/$defs/Part" } }, "$defs": { "Part": part } });
    let note = json!({ "properties": { "on": { "type": ["string", "null"], "format": "date" } } });
    let tags =
        json!({ "properties": { "tags": { "type": "object", "additionalProperties": true } } });
    let tools = [stock(), tool("order", order), tool("note", note), tool("tags", tags)];
    for seed in 0..models.len().pow(2) {
        let pair = [&models[seed / models.len()], &models[seed % models.len()]];
        let mut rng = Rng::with_seed(seed as u64);
        let (mut history, mut agent, mut model) = (Vec::new(), "a", pair[0]);
        for _ in 0..12 {
            match rng.usize(..10) {
                0 | 1 => history.push(random_user(&mut rng)),
                2 => history.push(Arc::new(Message::new(Role::Person, "a", random_text(&mut rng)))),
                3 => history = saved_and_loaded(&history),
                4..7 => (agent, model) = (pick(&mut rng, &["a", "b", "c"]), pair[rng.usize(..2)]),
                _ => {}
            }
            let window =
                &history[if rng.usize(..5) == 0 { rng.usize(..=history.len()) } else { 0 }..];
            let mut request =
                Request::new(agent, pick(&mut rng, &[agent, agent, agent, ""]), window);
            request.tools = match agent {
                "a" => tools[..].into(),
                "b" => tools[..1].into(),
                _ => Vec::new().into(),
            };
            let (reply, _) = ask(model, &request, rng.bool()).await;
            assert_eq!(server.violations(), [""; 0], "seed {seed}, {model:?}");
            if reply.as_ref().is_err_and(|error| error.kind() == ModelErrorKind::Unsupported) {
                let newest = window.iter().rfind(|message| message.role == Role::User);
                assert!(!newest.unwrap().images.is_empty());
                history.push(user("Never mind."));
                continue;
            }

            let sent = server.last_request().items();
            let results = sent.iter().filter(|item| matches!(item, Item::Result { .. })).count();
            let calls = |own: bool| -> usize {
                let messages = window.iter().filter(|message| (message.author == agent) == own);
                messages.map(|message| message.calls.len()).sum()
            };
            let reported = server.last_request().text.matches(" used the tool ").count();
            assert_eq!((results, reported), (calls(true), calls(false)));
            let mut message = Arc::unwrap_or_clone(step(agent, reply.unwrap()));
            // As when a hook has changed the reply.
            message.provider_state.take_if(|_| rng.usize(..4) == 0);
            for call in &mut message.calls {
                call.result = random_text(&mut rng).into();
                call.status = if rng.bool() { CallStatus::Ok } else { CallStatus::Interrupted };
            }
            history.push(Arc::new(message));
        }
    }
}
