//! What [`Model`](super::Model) puts around any provider, which itself makes a single attempt.
//!
//! From the outside in, a request passes [`delivery`], [`fallback`], the limit on requests in
//! flight, [`retry`] and [`timeout`].

pub(super) mod delivery;
pub(super) mod fallback;
pub(super) mod retry;
pub(super) mod timeout;
