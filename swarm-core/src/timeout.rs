//! A time limit that costs nothing for work which is ready at once.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::task::coop::unconstrained;
use tokio::time::{Sleep, sleep};

/// The output of `work`, or `None` once it has waited for `limit`.
///
/// tokio's own `timeout` sets a timer up before the first poll. Most chunks of a reply and many
/// tools never wait.
pub(crate) fn timeout<F: Future + Unpin>(
    limit: Duration,
    mut work: F,
) -> impl Future<Output = Option<F::Output>> {
    let mut timer = None;
    poll_fn(move |cx| match Pin::new(&mut work).poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => poll_timer(&mut timer, limit, cx).map(|()| None),
    })
}

fn poll_timer(
    timer: &mut Option<Pin<Box<Sleep>>>,
    limit: Duration,
    cx: &mut Context<'_>,
) -> Poll<()> {
    // Work that uses up the task's budget in every poll must still time out.
    pin!(unconstrained(timer.get_or_insert_with(|| Box::pin(sleep(limit))))).poll(cx)
}
