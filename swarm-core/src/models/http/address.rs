//! From a base URL as people write it to the URL of an operation.

use std::net::IpAddr;

use reqwest::Url;

use crate::models::{Api, Endpoint, ModelError};

/// People often give the whole URL of an operation as the base.
const OPERATIONS: [&str; 4] = ["/chat/completions", "/responses", "/messages", "/embeddings"];
/// Ollama's base is its root, but other clients have people set one of these.
const OLLAMA_PATHS: [&str; 3] = ["/v1", "/api", "/api/chat"];

pub(crate) fn parse_base_url(endpoint: &Endpoint) -> Result<Url, ModelError> {
    let api = endpoint.api;
    let written = endpoint.base_url.as_deref().unwrap_or(api.default_url());
    let url = if written.contains("://") {
        Url::parse(written).ok()
    } else {
        without_scheme(written, api)
    };
    // The URL is not quoted back, since it may hold a key.
    let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        let (variable, example) = (api.url_variables().join(" or "), api.default_url());
        ModelError::config(format!(
            "the base URL is not an http or https URL; set {variable} to one like {example}"
        ))
    })?;
    let path = url.path().trim_end_matches('/');
    let path = without_any(path, &OPERATIONS);
    let path = if api == Api::Ollama { without_any(path, &OLLAMA_PATHS) } else { path }.to_owned();
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

fn without_any<'a>(path: &'a str, tails: &[&str]) -> &'a str {
    tails.iter().find_map(|tail| path.strip_suffix(tail)).unwrap_or(path)
}

/// A key goes unencrypted only to this machine, or to where Ollama's own convention sends it.
fn without_scheme(written: &str, api: Api) -> Option<Url> {
    let mut plain = Url::parse(&format!("http://{written}")).ok()?;
    if api == Api::Ollama && plain.host_str() != Some("ollama.com") {
        // The URL has forgotten a port of 80, and an IPv6 address has colons of its own.
        if !written.rsplit(']').next()?.contains(':') {
            plain.set_port(Some(11434)).ok()?;
        }
    } else if !is_local(&plain) {
        return Url::parse(&format!("https://{written}")).ok();
    }
    Some(plain)
}

pub(super) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

pub(crate) fn is_azure(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.ends_with(".azure.com"))
}

/// The vendor at a well-known host, as OpenTelemetry's `gen_ai.provider.name` spells it.
pub(super) fn vendor_at(url: &Url) -> Option<&'static str> {
    const VENDORS: [(&str, &str); 14] = [
        (".services.ai.azure.com", "azure.ai.inference"),
        (".models.ai.azure.com", "azure.ai.inference"),
        (".azure.com", "azure.ai.openai"),
        (".generativelanguage.googleapis.com", "gcp.gemini"),
        ("aiplatform.googleapis.com", "gcp.vertex_ai"),
        (".anthropic.com", "anthropic"),
        (".cohere.ai", "cohere"),
        (".cohere.com", "cohere"),
        (".deepseek.com", "deepseek"),
        (".groq.com", "groq"),
        (".mistral.ai", "mistral_ai"),
        (".openrouter.ai", "openrouter"),
        (".perplexity.ai", "perplexity"),
        (".x.ai", "x_ai"),
    ];
    let host = format!(".{}", url.host_str()?);
    if host.starts_with(".bedrock") {
        return Some("aws.bedrock");
    }
    VENDORS.iter().find(|(domain, _)| host.ends_with(domain)).map(|(_, vendor)| *vendor)
}

/// The URL of `operation`, under the version that the API's base URL leaves out.
pub(super) fn operation_url(base: &Url, api: Api, model: &str, operation: &[&str]) -> Url {
    let last = base.path().rsplit('/').next().unwrap_or_default();
    let version: &[&str] = match api {
        Api::Ollama if operation == ["chat"] => &["api"],
        _ if last.starts_with("v1") => &[],
        Api::Gemini if ["-latest", "-preview", "-exp"].iter().any(|tag| model.contains(tag)) => {
            &["v1beta"]
        }
        Api::Anthropic | Api::Gemini | Api::Ollama => &["v1"],
        _ if is_azure(base) && last.is_empty() => &["openai", "v1"],
        _ => &[],
    };
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(version).extend(operation);
    }
    url
}

// Through the public API, this would take a request to a port that the test does not own.
#[test]
fn ollamas_port_is_added_to_a_host_that_names_none() {
    for (host, port) in [("gpu", 11434), ("gpu:80", 80), ("[::1]", 11434), ("[::1]:8000", 8000)] {
        let url = without_scheme(host, Api::Ollama).unwrap();
        assert_eq!(url.port_or_known_default(), Some(port), "{host}");
    }
}
