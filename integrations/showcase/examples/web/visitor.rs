//! Who is asking.

use axum::extract::FromRequestParts;
use axum::http::{StatusCode, request::Parts};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use sha2::{Digest, Sha256};
use uuid::Uuid;

const COOKIE: &str = "support_visitor";

/// The holder of a cookie, named by its hash, since names show up in the database and in traces.
pub struct Visitor(pub String);

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let secret = secret(&CookieJar::from_headers(&parts.headers));
        let secret = secret.ok_or((StatusCode::UNAUTHORIZED, "Please reload the page."))?;
        let hash = Sha256::digest(secret.as_bytes());
        Ok(Self(hash.iter().map(|byte| format!("{byte:02x}")).collect()))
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
