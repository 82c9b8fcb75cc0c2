//! What [`Model`](super::Model) puts around any provider, which itself makes a single attempt.
//!
//! From the outside in, a request passes [`delivery`], [`fallback`], the limit on requests in
//! flight, [`retry`], [`timeout`] and, where costs are kept, [`billing`].

pub(super) mod billing;
pub(super) mod delivery;
pub(super) mod fallback;
pub(super) mod retry;
pub(super) mod timeout;
