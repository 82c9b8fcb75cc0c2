//! Asks other models after a failure.

use crate::models::{Model, ModelError, ModelErrorKind, Reply, Request};

/// Asks each fallback in turn until one replies or refuses. The outcome's usage counts every
/// failure before it, and an error's message lists them.
pub(crate) async fn after(
    mut error: ModelError,
    fallbacks: &[Model],
    request: &Request<'_>,
) -> Result<Box<Reply>, ModelError> {
    for fallback in fallbacks {
        if error.kind() == ModelErrorKind::Refusal {
            break;
        }
        tracing::warn!(kind = ?error.kind(), to = fallback.name(), "falling back");
        request.restart(error.usage());
        match fallback.route(request).await {
            Ok(mut reply) => {
                reply.usage += error.usage();
                return Ok(reply);
            }
            Err(mut next) => {
                next.0.message += &format!("; before that, {error}");
                let usage = next.usage() + error.usage();
                error = next.with_usage(usage);
            }
        }
    }
    Err(error)
}
