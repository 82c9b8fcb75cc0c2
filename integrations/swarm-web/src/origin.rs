//! Keeping other sites out. Any page that a browser has open can send requests here with the
//! user's cookies, or point its own name at this address.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Uri, header};

use crate::problem::{Code, Problem};

/// Each allowed origin as a browser writes it.
#[derive(Debug, Default)]
pub(crate) struct Origins(Vec<String>);

impl Origins {
    #[track_caller]
    pub fn allow(&mut self, origin: &str) {
        let uri = origin.trim().to_ascii_lowercase().parse::<Uri>().unwrap_or_default();
        let (Some(scheme @ ("http" | "https")), Some(authority), "/") =
            (uri.scheme_str(), uri.authority().map(Authority::as_str), uri.path())
        else {
            panic!("`{origin}` is not an origin, such as `https://shop.example`");
        };
        let usual_port = if scheme == "http" { ":80" } else { ":443" };
        let authority = authority.strip_suffix(usual_port).unwrap_or(authority);
        self.0.push(format!("{scheme}://{authority}"));
    }

    pub fn check(&self, request: &Parts) -> Result<(), Problem> {
        let text = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        // HTTP/2 has the host in the URL.
        let host = text(header::HOST.as_str()).or(request.uri.authority().map(Authority::as_str));
        let is_at = |origin: &str, host: &str| {
            origin.split_once("://").is_some_and(|(_, it)| it.eq_ignore_ascii_case(host))
        };
        if host.is_some_and(|host| !is_loopback(host) && !self.0.iter().any(|it| is_at(it, host))) {
            return Err(Code::Forbidden.because("This host is not listed with `allow_origin`."));
        }
        let is_allowed = match (text(header::ORIGIN.as_str()), text("sec-fetch-site")) {
            (Some(origin), _) if self.0.iter().any(|it| it == origin) => true,
            // The browser's own word, which still holds behind a proxy that rewrites the host.
            (_, Some(site)) => matches!(site, "same-origin" | "none"),
            (Some(origin), None) => host.is_some_and(|it| is_loopback(it) && is_at(origin, it)),
            (None, None) => true,
        };
        let refusal = || Code::Forbidden.because("This origin is not listed with `allow_origin`.");
        is_allowed.then_some(()).ok_or_else(refusal)
    }
}

fn is_loopback(host: &str) -> bool {
    host.parse().is_ok_and(|authority: Authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    })
}
