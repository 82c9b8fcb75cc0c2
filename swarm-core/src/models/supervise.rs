//! `timeout` and `retries` for a provider of the application's, which has no transport to obey them.

use super::model::BoxedProvider;
use super::request::Shown;
use super::{Delta, ModelError, Reply, Request, Settings, retry};
use crate::history::Usage;

/// Applies only what was set, since a default would repeat the failures of a test double.
pub(super) async fn supervise(
    provider: &dyn BoxedProvider,
    request: &Request<'_>,
) -> Result<Box<Reply>, ModelError> {
    let Settings { timeout, retries: allowed, .. } = *request.settings;
    // A provider that passes the request on to a built-in one must not multiply the retries.
    let settings = &Settings { retries: allowed.map(|_| 0), ..request.settings.clone() };
    let shown = Shown::of(request);
    let relay = |delta: Delta<'_>| shown.relay(delta);
    let once =
        Request { settings, on_delta: request.on_delta.map(|_| &relay as _), ..request.borrowed() };
    let (mut spent, mut retries) = (Usage::default(), 0);
    loop {
        let outcome = match timeout {
            Some(limit) => (tokio::time::timeout(limit, provider.reply(&once)).await)
                .unwrap_or_else(|_| Err(retry::too_slow(limit))),
            None => provider.reply(&once).await,
        };
        let error = match outcome {
            Ok(mut reply) => {
                reply.usage += spent;
                return Ok(reply);
            }
            Err(error) => error,
        };
        spent += error.usage();
        let Some(delay) = retry::delay(&error, retries, allowed.unwrap_or(0)) else {
            return Err(error.with_usage(spent));
        };
        retries += 1;
        shown.take_back();
        tokio::time::sleep(delay).await;
    }
}
