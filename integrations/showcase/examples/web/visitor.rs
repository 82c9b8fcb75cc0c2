//! Who is asking, and whether they may.

use axum::extract::{FromRequestParts, Request};
use axum::http::header::{self, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{StatusCode, request::Parts};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::problem::Problem;

const COOKIE: &str = "support_visitor";

/// The holder of a cookie. No request names a conversation in any other way.
pub struct Visitor {
    /// A hash of the cookie, since ids show up in the database and in traces.
    pub conversation_id: String,
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let secret = secret(&CookieJar::from_headers(&parts.headers));
        let secret = secret.ok_or(Problem(StatusCode::UNAUTHORIZED, "Please reload the page."))?;
        let hash = Sha256::digest(secret.as_bytes());
        Ok(Self { conversation_id: hash.iter().map(|byte| format!("{byte:02x}")).collect() })
    }
}

fn secret(cookies: &CookieJar) -> Option<Uuid> {
    cookies.get(COOKIE)?.value().parse().ok()
}

/// Gives a new visitor a cookie, and renews that of one who returns.
pub fn welcome(cookies: CookieJar) -> CookieJar {
    let secret = secret(&cookies).unwrap_or_else(Uuid::new_v4).to_string();
    // With `Strict`, a visitor who followed a link here would seem new, and lose their cookie.
    let cookie = Cookie::build((COOKIE, secret)).same_site(SameSite::Lax);
    cookies.add(cookie.http_only(true).path("/").permanent())
}

/// Listening on loopback is not enough: any site that the browser has open can send requests
/// here, or point its own name at this address.
pub async fn only_from_this_site(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_loopback = host.parse().is_ok_and(|host: Authority| {
        ["127.0.0.1", "localhost"].iter().any(|name| host.host().eq_ignore_ascii_case(name))
    });
    let own_origin = format!("http://{host}");
    if !is_loopback || headers.get(header::ORIGIN).is_some_and(|origin| *origin != own_origin) {
        let problem = Problem(StatusCode::FORBIDDEN, "This server answers only its own page.");
        return problem.into_response();
    }
    let mut response = next.run(request).await;
    let policy = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
