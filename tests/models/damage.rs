//! A stream that was damaged on its way gives an error or a retry, and never a changed reply.

use swarm_core::models::ModelErrorKind::Cut;
use swarm_core::models::{Api, Reply};
use swarm_tests::mock::{Answer, MockServer, Raw};

use crate::{FORMATS, ask, by_mock, hello};

fn warning() -> Reply {
    Reply::text("Do NOT take it.").and_raw_call("a", "stock", r#"{"sku":"K2"}"#)
}

async fn events(api: Api) -> Vec<Vec<u8>> {
    let probe = MockServer::script([warning()]).await;
    ask(&probe.model(api), &hello(), true).await.0.unwrap();
    Raw::reply(&probe.last_request(), &warning()).chunks
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

#[tokio::test]
async fn a_garbled_line_never_loses_a_word() {
    for api in FORMATS {
        let events = events(api).await;
        let at = events.iter().position(|event| find(event, "NOT").is_some()).unwrap();
        let event = &events[at];
        let mut garbled = vec![b"\0\0\0\n\n".to_vec(), b"data: ???\n\n".to_vec()];
        for cut in 1..event.trim_ascii_end().len() {
            // Its start is lost, its end is lost, or one byte is no longer UTF-8.
            garbled.extend((cut <= find(event, "NOT").unwrap()).then(|| event[cut..].to_vec()));
            let has_data = find(&event[..cut], "{").is_some();
            garbled.extend(has_data.then(|| [&event[..cut], b"\n\n"].concat()));
            garbled.push([&event[..cut], b"\xff", &event[cut + 1..]].concat());
        }
        let streams = garbled.iter().map(|line| {
            Raw::stream([events[..at].concat(), line.clone(), events[at + 1..].concat()])
        });
        let server = MockServer::script(streams).await;
        let model = server.model(api).retries(0);
        for line in &garbled {
            let (outcome, screen) = ask(&model, &hello(), true).await;
            let line = String::from_utf8_lossy(line);
            assert!("Do NOT take it.".starts_with(&screen), "{api}: {line} showed {screen}");
            match outcome {
                Ok(reply) => assert_eq!(reply, by_mock(warning()), "{api}: {line}"),
                Err(error) => assert!(error.is_retryable(), "{api}: {line}: {error}"),
            }
        }
    }
}

#[tokio::test]
async fn arguments_that_are_not_utf8_are_asked_for_again() {
    for api in FORMATS {
        let mut body = events(api).await.concat();
        let at = find(&body, "K2").unwrap();
        body[at] = 0xff;
        let server =
            MockServer::script([Answer::from(Raw::stream([body])), warning().into()]).await;
        let (reply, screen) = ask(&server.model(api), &hello(), true).await;
        assert_eq!((reply.unwrap(), screen), (by_mock(warning()), warning().text), "{api}");
        server.finish();
    }
}

/// What becomes of the warning's stream once `damage` has changed the event with the word "NOT".
async fn assert_is_cut(api: Api, damage: impl Fn(&[Vec<u8>], usize) -> Vec<u8>) {
    let mut events = events(api).await;
    let at = events.iter().position(|event| find(event, "NOT").is_some()).unwrap();
    events[at] = damage(&events, at);
    let server = MockServer::script([Raw::stream(events)]).await;
    let (outcome, screen) = ask(&server.model(api).retries(0), &hello(), true).await;
    assert_eq!((outcome.map_err(|error| error.kind()), &*screen), (Err(Cut), "Do "), "{api}");
}

#[tokio::test]
async fn the_tail_of_an_event_is_no_keep_alive_whatever_its_words() {
    for api in FORMATS {
        for tail in [r#" keep"}}]}"#, r#"ping it"}}"#, r#"id: 5"}}]}"#, r#"event: a fair"}}"#] {
            assert_is_cut(api, |_, _| format!("{tail}\n\n").into()).await;
        }
    }
}

#[tokio::test]
async fn an_event_that_has_lost_its_data_is_damage() {
    for rest in ["event: content_block_delta\n\n", "event: content_block_delta\ndata: \n\n"] {
        assert_is_cut(Api::Anthropic, |_, _| rest.into()).await;
    }
}

#[tokio::test]
async fn a_blank_line_between_an_events_name_and_its_data_is_no_damage() {
    let body = String::from_utf8(events(Api::Anthropic).await.concat()).unwrap();
    let body = format!("event: ping\n\n{}", body.replace("\ndata:", "\n\ndata:"));
    let server = MockServer::script([Raw::stream([body])]).await;
    let reply = ask(&server.model(Api::Anthropic), &hello(), true).await.0;
    assert_eq!(reply.unwrap(), by_mock(warning()));
}

#[tokio::test]
async fn a_stream_that_starts_again_midway_is_damage() {
    assert_is_cut(Api::Anthropic, |events, at| events[..=at].concat()).await;
}
