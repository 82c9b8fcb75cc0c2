//! A conversation that is in use: its one running turn, and the tabs that watch it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::{Stream, stream};
use serde::Deserialize;
use serde_json::Value;
use swarm_core::{Conversation, Error, ErrorKind, Swarm};
use swarm_sql::Store;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep};

use crate::desk::{Shop, Support};
use crate::problem::Problem;
use crate::view::View;

const MAX_MESSAGE_CHARACTERS: usize = 4_000;
const MAX_LINES: usize = 1_000;
/// Longer than the lease that a killed server leaves on the turn that it was running.
const PATIENCE: Duration = Duration::from_secs(20);

/// What a visitor can do.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Say { text: String },
    Decide { id: String, approved: bool },
    CarryOn,
    StartOver,
}

/// The conversations that somebody is watching, or that have a turn running.
pub struct Rooms {
    swarm: Swarm<Support>,
    store: Store,
    occupied: Mutex<HashMap<String, Weak<Room>>>,
}

impl Rooms {
    pub fn new(swarm: Swarm<Support>, store: Store) -> Self {
        Self { swarm, store, occupied: Mutex::default() }
    }

    pub async fn enter(self: Arc<Self>, id: String) -> Result<Arc<Room>, Problem> {
        let mut occupied = self.occupied.lock().await;
        if let Some(room) = occupied.get(&id).and_then(Weak::upgrade) {
            return Ok(room);
        }
        let view = watch::Sender::new(View::of(&self.open(&id).await?));
        let room = Arc::new(Room { rooms: self.clone(), id, view, turn: Mutex::default() });
        occupied.retain(|_, room| room.strong_count() > 0);
        occupied.insert(room.id.clone(), Arc::downgrade(&room));
        Ok(room)
    }

    async fn open(&self, id: &str) -> Result<Conversation<Support>, Error> {
        self.swarm.open(&self.store, id, Shop::default()).await
    }
}

pub struct Room {
    rooms: Arc<Rooms>,
    id: String,
    view: watch::Sender<View>,
    turn: Mutex<()>,
}

impl Room {
    /// The whole view, and then its changes. A slow reader skips some and never holds a turn up.
    pub fn updates(self: Arc<Self>) -> impl Stream<Item = Value> {
        let mut views = self.view.subscribe();
        views.mark_changed();
        stream::unfold((self, views, View::default()), |(room, mut views, shown)| async move {
            views.changed().await.ok()?;
            let view = views.borrow_and_update().clone();
            Some((view.update_from(&shown), (room, views, view)))
        })
    }

    /// Runs the action's turn to its end. An error means that the action may not have been kept.
    /// A turn that fails later is saved, and the view offers to carry it on.
    pub async fn perform(&self, action: &Action) -> Result<(), Problem> {
        let _turn = self.turn.try_lock().map_err(|_| Problem::BUSY)?;
        if let Action::Say { text } = action {
            self.check_size(text)?;
        }
        let deadline = Instant::now() + PATIENCE;
        let result = loop {
            match self.attempt(action).await {
                Err(error) if matches!(error.kind(), ErrorKind::Busy) => {
                    if Instant::now() > deadline {
                        break Err(error);
                    }
                    sleep(Duration::from_millis(250)).await;
                }
                result => break result,
            }
        };
        let was_kept = result.as_ref().err().is_none_or(|error| {
            error.turn().is_some() && !matches!(error.kind(), ErrorKind::Store(_))
        });
        let result = result.map_err(Problem::from);

        // What is left on show is what was saved, so that a reload changes nothing.
        let saved = self.rooms.open(&self.id).await.map(|chat| View::of(&chat));
        self.view.send_modify(|view| {
            *view = saved.unwrap_or_else(|_| View { running: false, ..view.clone() });
            view.problem = result.err().filter(|_| was_kept).map(|problem| problem.1);
        });
        if was_kept { Ok(()) } else { result }
    }

    fn check_size(&self, text: &str) -> Result<(), Problem> {
        let problem = if text.trim().is_empty() {
            "The message is empty."
        } else if text.chars().count() > MAX_MESSAGE_CHARACTERS {
            "A message can have 4,000 characters at most."
        } else if self.view.borrow().lines.len() >= MAX_LINES {
            "This conversation is full. Please start over."
        } else {
            return Ok(());
        };
        Err(Problem(StatusCode::UNPROCESSABLE_ENTITY, problem))
    }

    async fn attempt(&self, action: &Action) -> Result<(), Error> {
        let mut chat = self.rooms.open(&self.id).await?;
        match action {
            Action::StartOver => return self.rooms.store.delete(&self.id).await.map(drop),
            Action::Decide { id, approved: true } => chat.approve(id)?,
            Action::Decide { id, approved: false } => chat.reject(id, "The customer declined.")?,
            Action::Say { .. } | Action::CarryOn => {}
        }
        let mut view = View { running: true, ..View::of(&chat) };
        let mut events = match action {
            Action::Say { text } => {
                view.add_user_text(text.trim());
                chat.stream(text.trim())
            }
            _ => chat.stream_proceed(),
        };
        self.view.send_replace(view);
        while let Some(event) = events.next().await.transpose()? {
            self.view.send_modify(|view| view.apply(&event));
        }
        Ok(())
    }
}
