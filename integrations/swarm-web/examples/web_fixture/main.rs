//! The server behind `.ci/web`. It takes the URL of a store, prints its own address, and ends when
//! its standard input closes. The header `x-user` names the caller, so it listens on loopback alone.

mod model;
mod swarm;

use std::mem::take;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use swarm_core::history::Role;
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::{Command, Decision, Model, Swarm, json};
use swarm_sql::Store;
use swarm_web::{Caller, Chats, Limits, conversation_id};
use tokio::net::TcpListener;

use swarm::{Account, Desk};

#[derive(Clone)]
struct App {
    swarm: Swarm<Desk>,
    store: Store,
}

fn account() -> Account {
    Account { refunded: 0, pin: "SECRET pin".into() }
}

/// Refuses or redacts the user's messages.
struct Screen;

impl Hook<Account> for Screen {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, Account>) -> Result<(), Refusal> {
        match point {
            Point::Message(message) if message.text.contains("rude") => {
                return Err(Refusal::new("SECRET rule"));
            }
            Point::Message(message) if message.text.contains("hunter2") => {
                *message = message.text.replace("hunter2", "[password]").into();
            }
            Point::Message(message) if message.text.contains("slowly") => {
                swarm::ran("screening".into());
                swarm::pass_gate().await;
            }
            Point::Call { arguments, .. } if arguments.values().any(|it| it == "banned") => {
                return Err(Refusal::new("SECRET rule"));
            }
            _ => {}
        }
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}

impl App {
    fn chats(&self) -> Chats<Desk, Store> {
        let Self { swarm, store } = self.clone();
        Chats::new(move |headers: HeaderMap| {
            let user = headers.get("x-user")?.to_str().ok()?;
            Some(Caller::new(user, store.owned_by(user), swarm.conversation(account())))
        })
    }

    fn routes(self) -> Router {
        let mut many = Limits::default();
        (many.requests_per_minute, many.turns_per_minute) = (100_000, 100_000);
        let mut few = Limits::default();
        (few.body_bytes, few.message_characters, few.files, few.file_bytes) = (4_000, 20, 2, 100);
        (few.requests_per_minute, few.turns_per_minute, few.open_requests) = (12, 2, 2);
        let usual = || {
            let tools = ["refund", "pay_out", "pick_seat", "read_code", "publish", "wire"];
            self.chats().let_decide(tools).limits(many)
        };
        let open = usual()
            .let_decide_deferred()
            .let_decide_if(|caller, call| caller.starts_with("boss") && call.tool() == "waive")
            .show_arguments(["look_up"])
            .show_results(["look_up", "invoice", "break_down", "waive"])
            .show_reasoning()
            .show_context(|account| json!({ "refunded": account.refunded }))
            .allow_origin("https://Shop.example:443/")
            .allow_links();
        let staffed = usual().let_decide_deferred().taken_over_if(|chat| {
            let mut roles = chat.history().messages().iter().map(|message| message.role);
            roles.rfind(|role| matches!(role, Role::Agent | Role::Person)) == Some(Role::Person)
        });
        Router::new()
            .nest("/staffed", staffed.router())
            .nest("/default", self.chats().router())
            .nest("/usual", usual().router())
            .nest("/open/{tenant}", open.router())
            .nest("/tight", self.chats().limits(few).router())
            .route("/gate", post(async || swarm::GATE.add_permits(1)))
            .route("/spy", post(spy))
            .route("/staff/{user}/{chat}", post(approve_all))
            .route("/staff/{user}/{chat}/{deed}", post(intervene))
            .with_state(self)
    }
}

/// What the model was sent, and which tools ran, since the last look.
async fn spy() -> Json<serde_json::Value> {
    let requests = take(&mut *model::REQUESTS.lock().unwrap());
    Json(json!({ "requests": requests, "ran": take(&mut *swarm::RAN.lock().unwrap()) }))
}

async fn approve_all(State(app): State<App>, Path((user, chat)): Path<(String, String)>) {
    let id = conversation_id(&user, &chat);
    let mut chat = app.swarm.open(&app.store, id, account()).await.unwrap();
    for call in chat.pending() {
        chat.decide(call.id(), Decision::approve().by("SECRET staff")).unwrap();
    }
    chat.proceed().await.unwrap();
}

async fn intervene(
    State(app): State<App>,
    Path((user, chat, deed)): Path<(String, String, String)>,
) {
    let id = conversation_id(&user, &chat);
    let mut chat = app.swarm.open(&app.store, id, account()).await.unwrap();
    let decision = match &*deed {
        "reply" => return chat.append_reply("kim", "Kim here.").await.unwrap(),
        "release" => return chat.hand_to("desk").await.map(drop).unwrap(),
        "approve" => {
            let command = Command::decide_silently(chat.pending()[0].id(), Decision::approve());
            return chat.perform(command).await.map(drop).unwrap();
        }
        "reject" => Decision::reject("SECRET suspicion"),
        _ => Decision::approve().arguments(json!({ "fee": "SECRET fee" })),
    };
    chat.perform(Command::decide(chat.pending()[0].id(), decision)).await.unwrap();
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = Store::connect(std::env::args().nth(1).ok_or("give the URL of a store")?).await?;
    let swarm = Desk::new(Model::new(model::Puppet)).hook(Screen);
    let app = App { swarm: swarm.lease(Duration::from_secs(2)), store };

    std::thread::spawn(|| {
        _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(0);
    });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), app.routes()).await?)
}
