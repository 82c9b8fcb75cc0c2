//! Starting, following and stopping the turns of one caller's chat.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use swarm_core::store::{Revision, Store};
use swarm_core::{Conversation, Declaration, Error, ErrorKind, Run, RunHandle, State};
use tokio::sync::watch;

use crate::ask::{Action, Ask};
use crate::limits::{Quota, Quotas};
use crate::plan::plan;
use crate::policy::Viewer;
use crate::problem::{Code, Problem};
use crate::screen::screen;
use crate::view::{Status, Transcript};
use crate::{Caller, Chats, lock};

/// How often the store is asked about a turn that runs in another process.
const POLL: Duration = Duration::from_millis(250);
/// How often a request is planned, if other writers keep changing the conversation first.
const ATTEMPTS: usize = 3;

pub(crate) type Watch = watch::Receiver<Transcript>;

/// What the requests to one router share.
pub(crate) struct Server<S: Declaration, St> {
    pub chats: Chats<S, St>,
    pub quotas: Quotas,
    /// The turns that run in this process, by the ids of their conversations.
    pub running: Mutex<HashMap<String, (RunHandle, Watch)>>,
    /// The turns whose message is not yet saved, each with the id of its conversation.
    pub starting: Mutex<Vec<Arc<(String, RunHandle)>>>,
}

/// One chat, as its caller has asked for it.
pub(crate) struct Chat<S: Declaration, St> {
    pub server: Arc<Server<S, St>>,
    pub caller: Caller<S, St>,
    /// Its id in the store.
    pub id: String,
}

impl<S: Declaration, St: Store> Chat<S, St> {
    /// Does what is asked, and gives the transcript in which to watch it.
    pub async fn serve(self, mut ask: Ask, quota: &Quota) -> Result<Watch, Problem> {
        let (limits, mut is_counted) = (&self.server.chats.limits, false);
        for attempt in 0..ATTEMPTS {
            let mut chat = self.open().await?;
            screen(&mut ask, &mut chat, self.viewer(), limits).await?;
            let is_taken_over = (self.server.chats.is_taken_over)(&chat);
            let Some(command) = plan(&ask, &mut chat, self.viewer(), limits, is_taken_over)? else {
                return self.watch().await;
            };
            let mut transcript = self.transcript(&chat, Status::Idle);
            if self.lease().await?.is_some() {
                let last = transcript.last_question();
                let is_of_last = ask.message.as_ref().is_some_and(|it| Some(&*it.id) == last);
                return match ask.action {
                    // The running turn is already writing what these two ask for.
                    Some(Action::Regenerate) if is_of_last => self.watch().await,
                    Some(Action::Proceed) if ask.answers.is_empty() => self.watch().await,
                    // A copy of this request may have started that turn a moment ago.
                    _ if attempt == 0 => continue,
                    _ => break,
                };
            }
            if !std::mem::replace(&mut is_counted, true) {
                quota.spend_turn(limits)?;
            }
            let run = chat.start(command);
            let Some(state) = self.started(run.handle()).await else {
                match run.wait().await.1.map_err(Problem::of_refusal) {
                    Err(problem) if problem.code != Code::Busy => return Err(problem),
                    _ => continue,
                }
            };
            transcript.update(&state, self.viewer(), Status::Running);
            let (sender, watch) = watch::channel(transcript);
            lock(&self.server.running).insert(self.id.clone(), (run.handle(), watch.clone()));
            tokio::spawn(self.relay(run, sender));
            return Ok(watch);
        }
        Err(Problem::busy())
    }

    /// A hook can take seconds over a message, and a stop must find the turn meanwhile.
    async fn started(&self, run: RunHandle) -> Option<State> {
        let entry = Arc::new((self.id.clone(), run));
        lock(&self.server.starting).push(Arc::clone(&entry));
        let state = entry.1.started().await;
        lock(&self.server.starting).retain(|it| !Arc::ptr_eq(it, &entry));
        state
    }

    /// Keeps the transcript in step with a turn of this process, whether or not anybody watches.
    async fn relay(self, mut run: Run<S>, transcript: watch::Sender<Transcript>) {
        let listed = Listed { chat: &self, watch: transcript.subscribe() };
        while let Some(Ok(event)) = run.next().await {
            transcript.send_if_modified(|transcript| transcript.apply(&event, self.viewer()));
        }
        let (chat, result) = run.wait().await;
        drop(listed);
        let status = match result {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Conflict) => {
                Status::Failed(Code::Conflict.because("The chat has changed. Load it again."))
            }
            Err(error)
                if !matches!(error.kind(), ErrorKind::Stopped | ErrorKind::ListedAgain { .. }) =>
            {
                Status::Failed(error.into())
            }
            _ => Status::at_rest(chat.state()),
        };
        transcript.send_modify(|transcript| self.show(&chat, status, transcript));
    }

    /// The chat as it stands, and then as its running turn changes it.
    pub async fn watch(self) -> Result<Watch, Problem> {
        if let Some((_, watch)) = self.local_turn() {
            return Ok(watch);
        }
        let (chat, status, lease) = self.load().await?;
        let (sender, watch) = watch::channel(self.transcript(&chat, status));
        if lease.is_some() {
            tokio::spawn(async move {
                if let Err(problem) = self.follow(lease, &sender).await {
                    sender.send_modify(|transcript| transcript.status = Status::Failed(problem));
                }
            });
        }
        Ok(watch)
    }

    /// Shows each commit of a turn that another process runs, for as long as somebody watches.
    async fn follow(
        &self,
        mut shown: Option<Revision>,
        transcript: &watch::Sender<Transcript>,
    ) -> Result<(), Problem> {
        while shown.is_some() && tokio::time::timeout(POLL, transcript.closed()).await.is_err() {
            if self.lease().await? != shown {
                let (chat, status, lease) = self.load().await?;
                transcript.send_modify(|transcript| self.show(&chat, status, transcript));
                shown = lease;
            }
        }
        Ok(())
    }

    /// Says whether a turn was running. When it returns, the chat can take a message.
    pub async fn stop(&self) -> Result<bool, Problem> {
        let starting: Vec<_> =
            lock(&self.server.starting).iter().filter(|it| it.0 == self.id).cloned().collect();
        starting.iter().for_each(|it| it.1.stop());
        for entry in &starting {
            _ = entry.1.finished().await;
        }
        let Some((run, mut watch)) = self.local_turn() else {
            return Ok(self.caller.store.stop(&self.id).await? || !starting.is_empty());
        };
        run.stop();
        _ = watch.wait_for(|transcript| !transcript.is_running()).await;
        Ok(true)
    }

    /// The conversation, and the revision of its turn if one is running.
    async fn load(&self) -> Result<(Conversation<S>, Status, Option<Revision>), Error> {
        let mut lease = self.lease().await?;
        let mut chat = self.open().await?;
        // A turn that began, or even ran, between those two reads would look like one that failed.
        if lease.is_none() && chat.state().is_open() {
            lease = self.lease().await?;
            chat = self.open().await?;
        }
        let lease = lease.filter(|_| chat.state().is_open());
        let status = if lease.is_some() { Status::Running } else { Status::at_rest(chat.state()) };
        Ok((chat, status, lease))
    }

    fn transcript(&self, chat: &Conversation<S>, status: Status) -> Transcript {
        let mut transcript = Transcript::of(chat.state(), self.viewer(), status);
        transcript.context = self.context(chat);
        transcript
    }

    fn show(&self, chat: &Conversation<S>, status: Status, transcript: &mut Transcript) {
        transcript.update(chat.state(), self.viewer(), status);
        transcript.context = self.context(chat);
    }

    fn context(&self, chat: &Conversation<S>) -> Option<serde_json::Value> {
        self.server.chats.context.as_ref().map(|view| view(chat.context()))
    }

    fn local_turn(&self) -> Option<(RunHandle, Watch)> {
        lock(&self.server.running).get(&self.id).cloned()
    }

    async fn open(&self) -> Result<Conversation<S>, Error> {
        self.caller.blank.open(&self.caller.store, &self.id).await
    }

    async fn lease(&self) -> Result<Option<Revision>, Error> {
        Ok(self.caller.store.running(&self.id).await?)
    }

    fn viewer(&self) -> Viewer<'_> {
        let Caller { name, blank, .. } = &self.caller;
        Viewer { name, policy: &self.server.chats.policy, graph: blank.graph() }
    }
}

/// Takes a turn off the list, even if one of the application's rules has panicked.
struct Listed<'c, S: Declaration, St> {
    chat: &'c Chat<S, St>,
    watch: Watch,
}

impl<S: Declaration, St> Drop for Listed<'_, S, St> {
    fn drop(&mut self) {
        let mut running = lock(&self.chat.server.running);
        // The next turn may have taken its place already.
        if running.get(&self.chat.id).is_some_and(|(_, it)| it.same_channel(&self.watch)) {
            running.remove(&self.chat.id);
        }
    }
}
