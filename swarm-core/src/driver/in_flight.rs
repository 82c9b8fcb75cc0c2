//! The effects that are running.

use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, poll_fn};
use futures_util::stream::FuturesUnordered;

use crate::engine::{EffectId, EffectResult};

type EffectFuture<'a> = BoxFuture<'a, (EffectId, EffectResult)>;

/// Most turns have one effect at a time, which is polled directly. A queue costs each request
/// about 1,000 instructions more.
#[derive(Default)]
pub(super) struct InFlight<'a> {
    only: Option<EffectFuture<'a>>,
    several: Option<FuturesUnordered<EffectFuture<'a>>>,
}

impl<'a> InFlight<'a> {
    pub fn push(&mut self, effect: EffectFuture<'a>) {
        match (self.only.take(), &self.several) {
            (_, Some(several)) => several.push(effect),
            (Some(first), None) => self.several = Some([first, effect].into_iter().collect()),
            (None, None) => self.only = Some(effect),
        }
    }

    /// The next result, or `None` if nothing is in flight. Cancel safe.
    pub fn next(&mut self) -> impl Future<Output = Option<(EffectId, EffectResult)>> + Unpin {
        poll_fn(|cx| self.poll_next(cx))
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(EffectId, EffectResult)>> {
        match (&mut self.only, &mut self.several) {
            (Some(only), _) => {
                let finished = std::task::ready!(only.as_mut().poll(cx));
                self.only = None;
                Poll::Ready(Some(finished))
            }
            (None, Some(several)) => several.poll_next_unpin(cx),
            (None, None) => Poll::Ready(None),
        }
    }
}
