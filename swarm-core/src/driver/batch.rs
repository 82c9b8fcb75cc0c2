//! Many tasks through one flow.

use futures_util::stream::{self, BoxStream, StreamExt};
use serde::de::DeserializeOwned;

use super::{Conversation, Declaration, Flow, FlowRun, Runnable};
use crate::engine::Error;
use crate::history::UserMessage;

/// A batch that has not started. [`collect`](Self::collect) or [`stream`](Self::stream) runs it.
#[must_use = "a batch runs only when it is collected or streamed"]
pub struct Batch<S, Inputs, Output, Tasks> {
    template: Conversation<S>,
    flow: Flow<S, Inputs, Output>,
    tasks: Tasks,
    concurrency: usize,
    on_progress: Box<dyn FnMut(Progress) + Send>,
}

/// How one task of a batch went.
#[non_exhaustive]
pub struct BatchItem<S, Output> {
    /// The task's place in the input, counted from 0.
    pub index: usize,
    /// Its run, or why it failed.
    pub result: Result<FlowRun<Output>, Error>,
    /// Its conversation, to read the context or to carry a paused or failed run on.
    pub conversation: Conversation<S>,
}

/// How far a batch has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The tasks that are done, failed ones included.
    pub finished: usize,
    /// The tasks that failed.
    pub failed: usize,
    /// The number of tasks, if their iterator knows it.
    pub total: Option<usize>,
}

/// The items of a batch, in the order that they finish. Dropping it cancels the rest.
#[must_use = "a batch runs only while its items are read"]
pub struct BatchStream<'a, S, Output>(BoxStream<'a, BatchItem<S, Output>>);

impl<S, Inputs, Output, Tasks> Batch<S, Inputs, Output, Tasks> {
    pub(super) fn new(
        template: Conversation<S>,
        flow: Flow<S, Inputs, Output>,
        tasks: Tasks,
    ) -> Self {
        Self { template, flow, tasks, concurrency: 8, on_progress: Box::new(|_| {}) }
    }

    /// Sets how many tasks run at once (at least one). The default is 8.
    pub fn concurrency(self, tasks: usize) -> Self {
        Self { concurrency: tasks.max(1), ..self }
    }

    /// Calls `report` each time that a task finishes.
    pub fn on_progress(self, report: impl FnMut(Progress) + Send + 'static) -> Self {
        Self { on_progress: Box::new(report), ..self }
    }
}

impl<S, Inputs, Output, Tasks> Batch<S, Inputs, Output, Tasks>
where
    S: Declaration,
    Inputs: Runnable + 'static,
    Output: DeserializeOwned + Send + 'static,
    Tasks: Iterator<Item: Into<UserMessage>> + Send,
{
    /// Gives each item as it finishes. Tasks are read as they are needed, so memory follows the
    /// concurrency rather than the length.
    pub fn stream<'a>(self) -> BatchStream<'a, S, Output>
    where
        Tasks: 'a,
    {
        let Self { template, flow, tasks, concurrency, mut on_progress } = self;
        let (least, most) = tasks.size_hint();
        let mut progress =
            Progress { finished: 0, failed: 0, total: most.filter(|most| *most == least) };
        let runs = tasks
            .enumerate()
            .map(move |(index, task)| run_one(index, template.copy(), flow.clone(), task.into()));
        let items = stream::iter(runs).buffer_unordered(concurrency).inspect(move |item| {
            progress.finished += 1;
            progress.failed += usize::from(item.result.is_err());
            on_progress(progress);
        });
        BatchStream(items.boxed())
    }

    /// Runs every task, and gives the items in input order.
    pub fn collect<'a>(self) -> impl Future<Output = Vec<BatchItem<S, Output>>> + Send + 'a
    where
        Tasks: 'a,
    {
        let items = self.stream();
        async move {
            let mut items: Vec<_> = items.collect().await;
            items.sort_unstable_by_key(|item| item.index);
            items
        }
    }
}

async fn run_one<S: Declaration, Inputs: Runnable, Output: DeserializeOwned>(
    index: usize,
    mut conversation: Conversation<S>,
    flow: Flow<S, Inputs, Output>,
    task: UserMessage,
) -> BatchItem<S, Output> {
    BatchItem { index, result: conversation.run(flow, task).await, conversation }
}

impl<S, Output> BatchStream<'_, S, Output> {
    /// The next item to finish. Cancel safe.
    pub async fn next(&mut self) -> Option<BatchItem<S, Output>> {
        self.0.next().await
    }
}

impl<S, Output> futures_util::Stream for BatchStream<'_, S, Output> {
    type Item = BatchItem<S, Output>;

    fn poll_next(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

crate::impl_debug!(Batch < S, Inputs, Output, Tasks > { flow });

crate::impl_debug!(BatchItem<S, Output: std::fmt::Debug> { index, result });

crate::impl_debug!(BatchStream<'a, S, Output> {});
