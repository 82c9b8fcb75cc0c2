//! From variables to a model, as people really set them.

use swarm_core::Model;
use swarm_core::models::{Api, Endpoint, ModelError, ModelErrorKind, Reply};
use swarm_tests::mock::MockServer;

use crate::hello;

fn model(variables: &[(&str, &str)]) -> Result<Model, ModelError> {
    Model::from_variables(|name| Some(variables.iter().find(|(n, _)| *n == name)?.1.to_owned()))
}

#[test]
fn each_mistake_says_what_to_set() {
    let spec = |value| vec![("SWARM_MODEL", value)];
    for (variables, expected) in [
        (vec![], "SWARM_MODEL is not set; set it to `provider:name`"),
        (spec("  "), "SWARM_MODEL is not set"),
        (spec("antropic:claude"), "did you mean `anthropic`?"),
        (spec("qwen3:8b"), "use one of openai, openai-chat, anthropic"),
        (spec("gpt-6"), "write `provider:name`"),
        (spec("openai"), "write `openai:NAME`"),
        (spec("openai:gpt"), "set OPENAI_API_KEY, or set OPENAI_BASE_URL"),
        (spec("gemini:g"), "set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ([spec("openai:m"), vec![("OPENAI_BASE_URL", "ftp://x")]].concat(), "set OPENAI_BASE_URL"),
        ([spec("openai:m"), vec![("OPENAI_API_KEY", "a\nb")]].concat(), "check OPENAI_API_KEY"),
    ] {
        let error = model(&variables).unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::Config);
        assert!(error.to_string().contains(expected), "{error}");
    }
    let blank_url = Endpoint::new(Api::OpenAi).base_url(" ").key("key").model("m");
    assert_eq!(blank_url.unwrap_err().kind(), ModelErrorKind::Config);
}

#[tokio::test]
async fn specs_urls_and_keys_work_as_pasted() {
    let server = MockServer::answering(|_| Reply::text("Hi.")).await;
    let root = server.base_url(Api::Anthropic);
    let chat = "/v1/chat/completions";
    for (spec, variable, url, path, name) in [
        (" OpenAI_Chat: m \r", "OPENAI_BASE_URL", format!("\"{root}/v1/\""), chat, "m"),
        ("openai-chat:m", "OPENAI_BASE_URL", format!("{root}{chat}"), chat, "m"),
        (
            "openai/m",
            "OPENAI_BASE_URL",
            format!("{root}/v1?api-version=1"),
            "/v1/responses?api-version=1",
            "m",
        ),
        ("ollama:qwen3:4b", "OLLAMA_HOST", root.replace("http://", ""), "/api/chat", "qwen3:4b"),
        ("ollama:m", "OLLAMA_BASE_URL", format!("{root}/v1/"), "/api/chat", "m"),
        ("openrouter:a/b:free", "OPENROUTER_BASE_URL", format!("{root}/v1"), chat, "a/b:free"),
        ("anthropic:m", "ANTHROPIC_BASE_URL", format!("{root}/v1"), "/v1/messages", "m"),
        ("anthropic:m", "ANTHROPIC_BASE_URL", format!("{root}/"), "/v1/messages", "m"),
        (
            "gemini:models/m",
            "GOOGLE_GEMINI_BASE_URL",
            root.clone(),
            "/v1/models/m:generateContent",
            "m",
        ),
        (
            "gemini:m-latest",
            "GOOGLE_GEMINI_BASE_URL",
            root.clone(),
            "/v1beta/models/m-latest:generateContent",
            "m-latest",
        ),
    ] {
        let variables = [("SWARM_MODEL", spec), (variable, &url), ("OPENAI_API_KEY", " 'sk-1'\n")];
        model(&variables).unwrap().reply(&hello()).await.unwrap();
        let sent = server.last_request();
        assert_eq!((&*sent.uri, sent.model()), (path, name));
        let key = sent.headers.get("authorization").map(|value| value.to_str().unwrap());
        assert_eq!(key, (variable == "OPENAI_BASE_URL").then_some("Bearer sk-1"), "{spec}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_says_what_to_set() {
    // Bound but not listening, so the port stays ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1?key=CANARY-51", socket.local_addr().unwrap());
    let model = Endpoint::new(Api::OpenAiChat).base_url(url).model("m").unwrap().retries(0);
    let error = model.reply(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Connection);
    assert!(error.to_string().ends_with("set OPENAI_BASE_URL"), "{error}");
    assert!(std::error::Error::source(&error).unwrap().is::<reqwest::Error>());
    assert!(!format!("{error:?}").contains("CANARY"));
}

#[test]
fn a_bad_key_at_azure_names_azures_variable() {
    let azure = Endpoint::new(Api::OpenAiChat).base_url("https://shop.openai.azure.com");
    let error = azure.key("a\nb").model("m").unwrap_err();
    assert!(error.message().ends_with("check AZURE_OPENAI_API_KEY"), "{error}");
}
