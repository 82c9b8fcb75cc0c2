//! How other tasks reach a running turn.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use tokio::sync::{Notify, oneshot};

use crate::engine::{Command, Error, ErrorKind, EventKind, PartialReply};
use crate::history::{MessageId, Usage};
use crate::hooks::Site;
use crate::lock;
use crate::store::StoreError;

/// Tells whoever steered that the message is saved, or why it is not.
pub(super) type Receipt = oneshot::Sender<Result<MessageId, Error>>;

pub(super) enum Signal {
    Steer(Box<Command>, Receipt),
    Stop,
    LeaseLost(StoreError),
}

/// Every turn that is started or stored has one, since either can be stopped.
#[derive(Default)]
pub(super) struct Control {
    inbox: Mutex<Inbox>,
    arrived: Notify,
    /// What a stop would keep of each request in flight, by the id of its reply.
    replies: Mutex<BTreeMap<MessageId, PartialReply>>,
}

#[derive(Default)]
struct Inbox {
    signals: VecDeque<Signal>,
    is_closed: bool,
}

impl Control {
    /// Once the turn is over, the signal is dropped.
    pub fn send(&self, signal: Signal) {
        let mut inbox = lock(&self.inbox);
        match signal {
            _ if inbox.is_closed => {}
            // A stop does not wait for the hooks to pass the messages before it.
            Signal::Stop => inbox.signals.push_front(signal),
            _ => inbox.signals.push_back(signal),
        }
        self.arrived.notify_one();
    }

    pub async fn steer(&self, command: Command) -> Result<MessageId, Error> {
        let (receipt, answer) = oneshot::channel();
        self.send(Signal::Steer(Box::new(command), receipt));
        answer.await.unwrap_or_else(|_| Err(ErrorKind::RunEnded.into()))
    }

    pub fn receive(&self) -> Option<Signal> {
        lock(&self.inbox).signals.pop_front()
    }

    pub fn is_stopping(&self) -> bool {
        matches!(lock(&self.inbox).signals.front(), Some(Signal::Stop))
    }

    /// Finishes when there is a signal to receive.
    pub async fn signalled(&self) {
        while lock(&self.inbox).signals.is_empty() {
            self.arrived.notified().await;
        }
    }

    /// Finishes when there is a stop to receive.
    pub async fn stopping(&self) {
        while !self.is_stopping() {
            self.arrived.notified().await;
        }
    }

    pub fn close(&self) {
        *lock(&self.inbox) = Inbox { signals: VecDeque::new(), is_closed: true };
    }

    /// Keeps track of the text that the application has been given.
    pub fn note_event(&self, site: &Site<'_>, event: &EventKind) {
        match event {
            EventKind::Text(text) => self.update_reply(site, |reply| reply.text += text),
            EventKind::Restart => self.update_reply(site, |reply| reply.text.clear()),
            _ => {}
        }
    }

    /// A report of no tokens begins another attempt.
    pub fn note_progress(&self, site: &Site<'_>, usage: Usage) {
        self.update_reply(site, |reply| {
            let before = std::mem::replace(&mut reply.usage, usage);
            if usage.total_tokens() == 0 {
                reply.earlier_usage += before;
            }
        });
    }

    /// The model has replied, and all attempts together have cost this.
    pub fn note_total(&self, site: &Site<'_>, usage: Usage) {
        self.update_reply(site, |it| (it.usage, it.earlier_usage) = (usage, Usage::default()));
    }

    /// The request is over, and its result says all of this.
    pub fn forget_reply(&self, id: MessageId) {
        lock(&self.replies).remove(&id);
    }

    pub fn take_replies(&self) -> Vec<(MessageId, PartialReply)> {
        std::mem::take(&mut *lock(&self.replies)).into_iter().collect()
    }

    fn update_reply(&self, site: &Site<'_>, update: impl FnOnce(&mut PartialReply)) {
        let Some(id) = site.message_id else { return };
        update(lock(&self.replies).entry(id).or_insert_with(|| PartialReply {
            path: site.path.clone(),
            text: String::new(),
            usage: Usage::default(),
            earlier_usage: Usage::default(),
        }));
    }
}
