//! Images in the user's messages.

use std::sync::Arc;

use swarm_core::history::{Image, ImageError, Message, Role};
use swarm_core::models::{Api, ModelErrorKind, Reply};
use swarm_core::prelude::*;
use swarm_core::{UserMessage, json};
use swarm_tests::mock::{Answer, Item, MockServer, Raw};

use crate::{FORMATS, request, user};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const LINK: &str = "https://shop.example/bike.png";

fn showing(text: &str, images: &[Image]) -> Arc<Message> {
    let mut message = Message::new(Role::User, "user", text);
    message.images = images.to_vec();
    Arc::new(message)
}

fn png_of(size: usize) -> Result<Image, ImageError> {
    Image::from_bytes([PNG, &vec![0; size - PNG.len()]].concat())
}

#[test]
fn bytes_files_and_data_urls_give_the_same_image() {
    let image = Image::from_bytes(PNG).unwrap();
    assert_eq!(json!(image), json!({ "url": "data:image/png;base64,iVBORw0KGgo=" }));
    assert_eq!(Image::from_url(" data:image/jpg;base64,iVBORw0KGgo=\n").unwrap(), image);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("misnamed.jpg");
    std::fs::write(&path, PNG).unwrap();
    assert_eq!(Image::from_file(path).unwrap(), image);
}

#[test]
fn what_is_no_image_is_refused() {
    assert!(matches!(Image::from_bytes("<svg/>"), Err(ImageError::Unsupported)));
    assert!(matches!(png_of(Image::MAX_BYTES + 1), Err(ImageError::TooLarge)));
    assert!(matches!(Image::from_url("file:///bike.png"), Err(ImageError::Url)));
    assert!(Image::from_file("no/bike.png").unwrap_err().to_string().contains("no/bike.png"));
}

#[tokio::test]
async fn every_api_gets_bytes_and_links() {
    let images = [Image::from_bytes(PNG).unwrap(), Image::from_url(LINK).unwrap()];
    let server = MockServer::answering(|_| Reply::text("A bike.")).await;
    for api in FORMATS.into_iter().filter(|api| *api != Api::Ollama) {
        server.model(api).reply(&request(&[user("Look."), showing("", &images)])).await.unwrap();
        let items = server.last_request().items();
        let [Item::User(text), Item::Image(bytes), Item::Image(link)] = &items[..] else {
            panic!("{api}: {items:?}")
        };
        assert!(text == "Look." && bytes.ends_with("iVBORw0KGgo=") && link == LINK);
    }
    let twice = showing("Look.", &[images[0].clone(), images[0].clone()]);
    server.model(Api::Ollama).reply(&request(&[twice])).await.unwrap();
    let sent =
        json!({ "role": "user", "content": "Look.", "images": ["iVBORw0KGgo=", "iVBORw0KGgo="] });
    assert_eq!(server.last_request().messages()[1], sent);
}

#[tokio::test]
async fn an_image_that_an_api_cannot_take_is_refused_once_and_then_passed_over() {
    for (api, image) in [
        (Api::Gemini, Image::from_bytes("GIF89a")),
        (Api::Gemini, Image::from_url("https://shop.example/bike.GIF?size=2")),
        (Api::Ollama, Image::from_url(LINK)),
        (Api::Anthropic, png_of(8 << 20)),
    ] {
        let server = MockServer::script([Reply::text("Fine.")]).await;
        let (model, shown) = (server.model(api), showing("Look.", &[image.unwrap()]));
        let error = model.reply(&request(std::slice::from_ref(&shown))).await.unwrap_err();
        assert_eq!((error.kind(), server.requests().len()), (ModelErrorKind::Unsupported, 0));
        model.reply(&request(&[shown, user("[urgent]\nNever mind.")])).await.unwrap();
        assert!(server.last_request().text.contains("cannot be shown"));
    }
}

#[tokio::test]
async fn an_image_that_the_server_refuses_fails_only_its_own_message() {
    let server = MockServer::answering(|request| match request.text.contains(LINK) {
        true => Answer::from(Raw::json(400, &json!({ "error": "It has expired." }))),
        false => Reply::text("Fine.").into(),
    })
    .await;
    let expired = showing("Look.", &[Image::from_url(LINK).unwrap()]);
    let fresh = showing("Try this.", &[Image::from_bytes(PNG).unwrap()]);
    for api in FORMATS.into_iter().filter(|api| *api != Api::Ollama) {
        let model = server.model(api);
        let error = model.reply(&request(std::slice::from_ref(&expired))).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::BadRequest);
        model.reply(&request(&[expired.clone(), fresh.clone()])).await.unwrap();
        let sent = server.last_request().text;
        assert!(sent.contains("cannot be shown") && sent.contains("iVBORw0KGgo="), "{sent}");
    }
}

#[tokio::test]
async fn a_signed_link_and_a_body_field_are_hidden_when_an_error_echoes_them() {
    let server = MockServer::answering(|sent| Raw::json(400, &json!({ "error": sent.text }))).await;
    let link = Image::from_url(format!("{LINK}?sig=CANARY%2F1")).unwrap();
    let model = server.model(Api::OpenAiChat).body_field("auth", json!({ "keys": ["CANARY\"2"] }));
    let error = model.reply(&request(&[showing("Look.", &[link])])).await.unwrap_err();
    assert!(error.message().contains(LINK) && !error.message().contains("CANARY"), "{error}");
}

/// Describes.
#[agent]
fn describer() -> &'static str {
    "Describe it."
}

/// Judges.
#[agent]
fn judge() -> &'static str {
    "Judge it."
}

swarm! { Review() { agents: [describer, judge]; flow review = describer -> judge; } }

#[tokio::test]
async fn a_tasks_image_is_refused_at_a_later_step_that_cannot_take_it() {
    let server = MockServer::script([Reply::text("A bike.")]).await;
    let swarm =
        Review::new(server.model(Api::OpenAi)).model_for::<judge>(server.model(Api::Gemini));
    let task = UserMessage::new("Look.").image(Image::from_bytes("GIF89a").unwrap());
    let error = swarm.conversation(()).run(Review::review, task).await.map(drop).unwrap_err();
    assert!(error.to_string().contains("does not take GIF"), "{error}");
    server.finish();
}
