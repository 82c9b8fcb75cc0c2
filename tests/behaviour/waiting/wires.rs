//! What each API is sent for an outcome that comes later.

use swarm_core::models::Api;
use swarm_tests::mock::{Item, MockServer};

use super::*;

#[tokio::test]
async fn an_outcome_is_input_after_the_calls_one_result() {
    for api in [Api::OpenAi, Api::OpenAiChat, Api::Anthropic, Api::Gemini, Api::Ollama] {
        // With a second call that pauses, the outcome directly follows the results.
        for first in [vec![calls([REFUND]), say("It waits.")], vec![calls([REFUND, PAY])]] {
            let server = MockServer::script(first.into_iter().chain([say("Sent.")])).await;
            let swarm = Shop::new(server.model(api).retries(0), Bank::default(), Log::default());
            let mut chat = swarm.conversation(visit());
            for call in chat.send("Refund me.").await.unwrap().pending() {
                chat.decide(call.id(), Decision::approve().by("kim")).unwrap();
            }
            assert_eq!(chat.proceed().await.unwrap().text(), "Sent.");
            server.finish();

            let mut items = server.last_request().items();
            let Some(Item::User(outcome)) = items.pop() else { panic!("{api}: {items:?}") };
            assert_has!(outcome, "[The application wrote]", "Sent 80.");
            assert_lacks!(outcome, "kim");
            assert_has!(format!("{items:?}"), "Not done yet");
            assert_lacks!(format!("{items:?}"), "Sent 80.");
        }
    }
}
