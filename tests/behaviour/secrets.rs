//! Keys appear nowhere, and content is logged only on request.

use std::io;

use swarm_core::models::Api;
use swarm_tests::mock::{Answer, KEY, MockServer, Raw};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

/// Looks something up.
#[tool]
async fn look(topic: String) -> String {
    format!("RESULT about {}", topic.len())
}

agents!(desk, helper[look]);

swarm! { Shop() { agents: [desk, helper]; start: desk; desk -> help; flow help = helper; } }

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs a turn in which a step and then its caller are refused by a server that echoes the key.
/// Gives the log, and all else that can be printed or saved.
async fn refused_turn(api: Api, trace_content: bool) -> (String, String) {
    let log = Log::default();
    let writer = log.clone();
    let logger = tracing_subscriber::fmt().with_max_level(Level::TRACE);
    let logger = logger.with_span_events(FmtSpan::CLOSE).with_writer(move || writer.clone());
    let _logging = tracing::subscriber::set_default(logger.finish());

    let echo = |status, fault| {
        Raw::json(status, &json!({ "error": { "message": format!("bad {fault} {KEY}") } })).into()
    };
    let work = [calls(["help"]), call("look", json!({ "topic": "ARGUMENT" }))].map(Answer::from);
    let server =
        MockServer::script(work.into_iter().chain([echo(400, "image for"), echo(401, "key")]))
            .await;
    let endpoint = server.endpoint(api).base_url(format!("{}?key={KEY}", server.base_url(api)));
    let swarm = Shop::new(endpoint.model("mock").unwrap()).trace_content(trace_content);
    let mut chat = swarm.conversation(());
    let (events, error) = drain(chat.stream("PROMPT")).await;
    let error = error.unwrap();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == ModelErrorKind::Auth);
    server.finish();

    let debug = format!("{:?}", (&error, error.kind(), error.turn(), &swarm, &chat, chat.state()));
    (log.entries().concat(), format!("{error} {debug} {events:?} {}", saved(&chat)))
}

#[tokio::test]
async fn a_key_appears_nowhere_and_content_is_logged_only_on_request() {
    // A second subscriber keeps other threads from caching that nobody listens.
    let _bystander = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    for api in Api::ALL {
        let (log, printed) = refused_turn(api, false).await;
        assert_has!(log, "helper", "look");
        assert_lacks!(log, KEY, "PROMPT", "ARGUMENT", "RESULT", "You are");
        assert_has!(printed, "bad key");
        assert_lacks!(printed, KEY);
    }
    let (log, _) = refused_turn(Api::OpenAiChat, true).await;
    assert_has!(log, "PROMPT", "ARGUMENT", "RESULT", "You are helper.");
    assert_lacks!(log, KEY);
}
