//! The effects that are being performed.

use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, poll_fn};
use futures_util::stream::FuturesUnordered;

use crate::engine::{Input, Ticket};

type Performing<'a> = BoxFuture<'a, (Ticket, Input)>;

/// Most turns have one effect at a time, which is polled directly and so costs no queue.
#[derive(Default)]
pub(super) struct InFlight<'a> {
    only: Option<Performing<'a>>,
    several: Option<FuturesUnordered<Performing<'a>>>,
}

impl<'a> InFlight<'a> {
    pub fn push(&mut self, effect: Performing<'a>) {
        match (self.only.take(), &self.several) {
            (_, Some(several)) => several.push(effect),
            (Some(first), None) => self.several = Some([first, effect].into_iter().collect()),
            (None, None) => self.only = Some(effect),
        }
    }

    /// The next result, or `None` if nothing is in flight. Cancel safe.
    pub fn next(&mut self) -> impl Future<Output = Option<(Ticket, Input)>> + Unpin {
        poll_fn(|cx| self.poll_next(cx))
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(Ticket, Input)>> {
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
