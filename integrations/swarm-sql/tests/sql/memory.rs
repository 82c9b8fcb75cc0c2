//! Memory across conversations.

use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use swarm_core::history::{CallStatus, Role};
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{Embedder, EmbeddingModel, ModelError, ModelErrorKind, Reply};
use swarm_core::prelude::*;
use swarm_sql::{Memories, Memory, MemoryScope, Store, recall};

use crate::database::{Database, assert_says};
use crate::owners::Notes;

on_both!(
    an_agent_recalls_its_own_scope_and_no_other,
    a_scope_may_come_from_signing_in,
    a_scope_that_is_dropped_with_its_account_is_left,
    a_search_is_exact_and_ordered,
    a_paused_turn_is_remembered_once_when_it_finishes,
    deleting_a_conversation_deletes_its_memories,
    a_rewind_takes_its_turns_out_of_memory,
    words_that_were_taken_back_are_never_recalled,
    a_delete_wins_every_race,
    a_failing_embedder_loses_nothing,
    another_embedding_space_is_filled_in_and_never_mixed,
    odd_texts_and_scopes_work_or_are_refused,
    a_memory_that_is_not_written_is_an_error,
    a_conversation_stored_elsewhere_is_refused_before_the_model_is_asked,
    a_detached_memory_takes_conversations_from_anywhere_and_outlasts_them,
);

/// Counts the words of a few topics. It refuses `gibberish`, and is down for `outage` at first.
#[derive(Clone)]
pub struct Words {
    name: &'static str,
    topics: Vec<&'static str>,
    embedded: Arc<Mutex<Vec<String>>>,
    /// Deletes the conversation `t` while it embeds a memory.
    deleting: Option<Store>,
}

impl Default for Words {
    fn default() -> Self {
        let topics = vec!["bike bicycle tandem", "nuts allergy peanuts", "address street"];
        Self { name: "words", topics, embedded: Arc::default(), deleting: None }
    }
}

impl Words {
    pub fn model(&self) -> EmbeddingModel {
        EmbeddingModel::new(self.clone())
    }

    pub fn embedded(&self) -> Vec<String> {
        std::mem::take(&mut self.embedded.lock().unwrap())
    }
}

impl Embedder for Words {
    fn name(&self) -> &str {
        self.name
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        if let Some(store) = self.deleting.as_ref().filter(|_| texts[0].starts_with("user:")) {
            store.delete("t").await.unwrap();
        }
        let mut embedded = self.embedded.lock().unwrap();
        let was_down = embedded.concat().contains("outage");
        embedded.extend(texts.iter().map(|&text| text.to_owned()));
        if texts.iter().any(|text| text.contains("gibberish") || text.len() > 1000) {
            return Err(ModelError::new(ModelErrorKind::BadRequest, "cannot embed that"));
        }
        if texts.concat().contains("outage") && !was_down {
            return Err(ModelError::new(ModelErrorKind::Server, "the embedder is down"));
        }
        let count = |text: &str, topic: &str| {
            topic.split(' ').map(|word| text.matches(word).count()).sum::<usize>() as f32
        };
        Ok(texts.iter().map(|text| self.topics.iter().map(|t| count(text, t)).collect()).collect())
    }
}

/// Sign in.
#[tool]
async fn sign_in(name: &str, ctx: &mut MemoryScope) {
    *ctx = MemoryScope::new(name);
}

/// Refund.
#[tool(approval)]
async fn refund() {}

/// Helps.
#[agent(tools = [recall, sign_in, refund])]
fn helper() -> &'static str {
    "Help."
}

swarm! {
    Shop(ctx: MemoryScope, memories: Memories) {
        agents: [helper];
        start: helper;
    }
}

fn unequipped(memories: Memories) -> Swarm<Shop> {
    let model = Model::from_fn(|request| {
        let last = request.messages.last().unwrap();
        Ok(match last.text.split_once(' ').filter(|_| last.role == Role::User) {
            Some(("recall", query)) => Reply::call("recall", json!({ "query": query })),
            Some(("pry", scope)) => {
                Reply::call("recall", json!({ "query": "nuts", "scope": scope, "ctx": scope }))
            }
            Some(("login", name)) => Reply::call("sign_in", json!({ "name": name })),
            Some(("refund", _)) => Reply::call("refund", json!({})),
            _ => Reply::text("Noted."),
        })
    });
    Shop::new(model, memories)
}

struct Setting {
    store: Store,
    words: Words,
    memory: Memory,
    swarm: Swarm<Shop>,
}

impl Setting {
    async fn new(database: &Database, words: Words) -> Self {
        let store = database.store().await;
        let memory = Memory::new(&store, words.model()).await.unwrap();
        Self { store, words, swarm: memory.equip(unequipped), memory }
    }

    async fn say(&self, id: &str, scope: &str, text: &str) -> swarm_core::Turn {
        let mut chat = self.swarm.open(&self.store, id, MemoryScope::new(scope)).await.unwrap();
        chat.send(text).await.unwrap()
    }

    async fn find(&self, scope: &str, query: &str) -> Vec<String> {
        let found = self.memory.search(scope, query, usize::MAX).await.unwrap();
        found.into_iter().map(|found| found.text.replace("\nhelper: Noted.", "")).collect()
    }
}

async fn an_agent_recalls_its_own_scope_and_no_other(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    shop.say("1", "ada", "I ride a tandem.").await;
    shop.say("2", "ada", "No peanuts, please.").await;
    shop.say("3", "Ada", "My allergy is a secret.").await;
    let turn = shop.say("4", "ada", "recall allergy").await;
    let expected = json!([
        { "days_ago": 0, "text": "user: No peanuts, please.\nhelper: Noted." },
        { "days_ago": 0, "text": "user: I ride a tandem.\nhelper: Noted." },
    ]);
    assert_eq!(turn.messages()[0].calls[0].result, expected.to_string());
    assert_eq!(shop.find("ada", "nuts").await[0], "user: recall allergy");

    let turn = shop.say("5", "eve", "pry Ada").await;
    assert!(!turn.messages()[0].calls[0].result.contains("secret"));
    for scope in ["%", "ad_", "ada ", "' OR ''='"] {
        assert_eq!(shop.find(scope, "nuts").await, [""; 0]);
    }
}

async fn a_rewind_takes_its_turns_out_of_memory(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let stored = shop.swarm.open(&shop.store, "1", MemoryScope::new("ada")).await.unwrap();
    for (scope, mut chat) in
        [("ada", stored), ("bo", shop.swarm.conversation(MemoryScope::new("bo")))]
    {
        chat.send("I ride a tandem.").await.unwrap();
        chat.send("No peanuts.").await.unwrap();
        chat.regenerate().await.unwrap();
        let (second, both) =
            (chat.history().messages()[2].id, ["user: No peanuts.", "user: I ride a tandem."]);
        chat.fork_into(&shop.store, scope).await.unwrap().rewind(second).await.unwrap();
        // A fork takes back its own memories, and leaves those of its source.
        let mut fork = chat.fork().unwrap();
        fork.regenerate().await.unwrap();
        fork.rewind(chat.history().messages()[0].id).await.unwrap();
        assert_eq!(shop.find(scope, "nuts").await, both);
        chat.rewind(second).await.unwrap();
        assert_eq!(shop.find(scope, "nuts").await, both[1..]);
    }
}

async fn words_that_were_taken_back_are_never_recalled(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let open = async || shop.swarm.open(&shop.store, "1", MemoryScope::new("ada")).await.unwrap();
    let mut chat = open().await;
    chat.send("No peanuts.").await.unwrap();
    assert_says(&chat.send("recall nuts").await.unwrap().messages()[0].calls[0].result, "peanuts");
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    assert_eq!(chat.history().messages(), []);

    // The memory hears of neither of these rewinds, as when a worker dies after saving one.
    chat.send("No peanuts.").await.unwrap();
    chat.send("Really, no peanuts.").await.unwrap();
    for position in [2, 0] {
        let deaf = Notes::new(Model::from_fn(|_| unreachable!("a rewind asks no model")));
        let mut chat = deaf.open(&shop.store, "1", MemoryScope::default()).await.unwrap();
        chat.rewind(chat.history().messages()[position].id).await.unwrap();
    }
    let turn = open().await.send("recall nuts").await.unwrap();
    assert_eq!(turn.messages()[0].calls[0].result, "[]");
}

async fn a_scope_may_come_from_signing_in(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let mut chat = shop.swarm.conversation(MemoryScope::default());
    let turn = chat.send("recall bike").await.unwrap();
    assert_eq!(turn.messages()[0].calls[0].status, CallStatus::Failed);
    chat.send("login ada").await.unwrap();
    chat.stream("I ride a tandem.").count().await;
    // This turn starts as Ada's and ends as Bo's, so it is neither's to recall.
    chat.send("login bo").await.unwrap();
    chat.send("I moved street.").await.unwrap();
    assert_eq!(shop.find("ada", "bike").await, ["user: I ride a tandem.", "user: login ada"]);
    assert_eq!(shop.find("bo", "bike").await, ["user: I moved street."]);

    shop.memory.forget("ada").await.unwrap();
    assert_eq!(database.count("swarm_memories").await, 1);
    assert_eq!(database.count("swarm_embeddings").await, 1);
}

#[data]
#[derive(Clone, Default)]
struct Kiosk {
    account: Option<MemoryScope>,
    guest: MemoryScope,
}

impl Contains<MemoryScope> for Kiosk {
    fn part(&self) -> &MemoryScope {
        self.account.as_ref().unwrap_or(&self.guest)
    }

    fn part_mut(&mut self) -> &mut MemoryScope {
        self.account.as_mut().unwrap_or(&mut self.guest)
    }
}

/// Sign in, or out.
#[tool]
async fn switch(name: Option<String>, ctx: &mut Kiosk) {
    ctx.account = name.map(MemoryScope::new);
}

/// Attends.
#[agent(tools = [switch])]
fn attendant() -> &'static str {
    "Help."
}

swarm! {
    Counter(ctx: Kiosk) {
        agents: [attendant];
        start: attendant;
    }
}

async fn a_scope_that_is_dropped_with_its_account_is_left(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let model = Model::from_fn(|request| {
        Ok(match request.messages.len() {
            1 => Reply::call("switch", json!({})).and_call("switch", json!({ "name": "bo" })),
            _ => Reply::text("Done."),
        })
    });
    let swarm = shop.memory.equip(|_| Counter::new(model));
    let ada = Kiosk { account: Some(MemoryScope::new("ada")), ..Kiosk::default() };
    let mut chat = swarm.conversation(ada);
    chat.send("My allergy is a secret. Now it is Bo's turn.").await.unwrap();
    chat.send("bike").await.unwrap();
    assert_eq!(shop.find("bo", "nuts").await, ["user: bike\nattendant: Done."]);
}

/// With more passages than one read holds.
async fn a_search_is_exact_and_ordered(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let filler = "street ".repeat(40_000);
    for text in ["bike nuts", &filler, "bike", &filler, "bike bike nuts"] {
        shop.say("t", "ada", text).await;
    }
    let found = shop.memory.search("ada", "tandem", 4).await.unwrap();
    let scores: Vec<_> =
        found.iter().map(|found| format!("{:.3}", found.similarity.abs())).collect();
    assert_eq!(scores, ["1.000", "0.894", "0.707", "0.000"]);
    assert!(shop.words.embedded().len() > 512);
    let streets = shop.find("ada", "bike").await.concat().matches("street").count();
    assert_eq!(streets, 80_000);
    assert_eq!(shop.words.embedded(), ["bike"], "each passage is embedded once");
    assert!(shop.memory.search("ada", "bike", 0).await.unwrap().is_empty());
}

async fn a_paused_turn_is_remembered_once_when_it_finishes(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let turn = shop.say("t", "ada", "refund my bike").await;
    assert_eq!(database.count("swarm_memories").await, 0);
    let mut chat = shop.swarm.open(&shop.store, "t", MemoryScope::default()).await.unwrap();
    chat.approve(turn.pending()[0].id()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(shop.find("ada", "bike").await, ["user: refund my bike"]);
}

async fn deleting_a_conversation_deletes_its_memories(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    shop.say("1", "ada", "bike").await;
    shop.say("2", "ada", "nuts").await;
    assert_eq!(shop.find("ada", "bike").await.len(), 2);
    // By a process that knows nothing of memory.
    database.store().await.delete("1").await.unwrap();
    assert_eq!(shop.find("ada", "bike").await, ["user: nuts"]);
    assert_eq!(database.count("swarm_embeddings").await, 1);
}

/// Deletes `t` between its last commit and its being remembered, and starts another `t`.
struct Replacing(Setting);

impl Hook<MemoryScope> for Replacing {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, MemoryScope>) -> Result<(), Refusal> {
        if let Point::Turn(_) = point {
            self.0.store.delete("t").await.unwrap();
            self.0.say("t", "ada", "a new start").await;
        }
        Ok(())
    }
}

async fn a_delete_wins_every_race(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let replacing = Replacing(Setting::new(database, Words::default()).await);
    let swarm = shop.memory.equip(|memories| unequipped(memories).hook(replacing));
    let mut chat = swarm.open(&shop.store, "t", MemoryScope::new("ada")).await.unwrap();
    assert_says(chat.send("forget my address").await.unwrap_err(), "has been deleted");
    assert_eq!(
        database.texts("SELECT substr(text, 1, 11) FROM swarm_memories").await,
        ["user: a new"]
    );

    let deleting = Words { deleting: Some(shop.store), ..Words::default() };
    assert_eq!(Setting::new(database, deleting).await.find("ada", "bike").await, [""; 0]);
    assert_eq!(database.count("swarm_embeddings").await, 0);
}

async fn a_failing_embedder_loses_nothing(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    for text in ["an outage on my bike", "gibberish", "nuts"] {
        shop.say("t", "ada", text).await;
    }
    shop.say("u", "bo", "an outage").await;
    assert!(shop.words.embedded().is_empty(), "no turn waits for the embedder");
    assert_says(shop.memory.search("bo", "bike", 5).await.unwrap_err(), "the embedder is down");
    assert_eq!(shop.find("bo", "bike").await, ["user: an outage"]);
    assert_eq!(shop.find("ada", "bike").await, ["user: an outage on my bike", "user: nuts"]);
}

async fn another_embedding_space_is_filled_in_and_never_mixed(database: &Database) {
    let old = Setting::new(database, Words::default()).await;
    old.say("t", "ada", "bike").await;
    old.say("t", "ada", "nuts").await;
    let renamed = Words { name: "other", topics: vec!["nuts", "bike", "x"], ..Words::default() };
    let shorter = Words { topics: vec!["nuts", "bike"], ..Words::default() };
    for words in [Words::default(), renamed, shorter, Words::default()] {
        let shop = Setting::new(database, words).await;
        assert_eq!(shop.find("ada", "bike").await, ["user: bike", "user: nuts"]);
    }
    assert_eq!(database.count("swarm_embeddings").await, 6);
}

async fn odd_texts_and_scopes_work_or_are_refused(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    shop.say("t", "ada", "my\0bike").await;
    shop.say("t", "ada", &"自転車".repeat(500)).await;
    let found = shop.find("ada", &"bike ".repeat(5000)).await;
    assert_eq!(found[0], "user: my\u{fffd}bike");
    assert_eq!(found.concat().matches('車').count(), 500);
    assert_eq!(shop.find("ada", " ").await, [""; 0]);
    for (scope, fault) in [("", "is empty"), ("a\0", "NUL"), (&"a".repeat(2000), "2000 bytes")] {
        let mut chat = shop.swarm.conversation(MemoryScope::new(scope));
        assert_says(chat.send("bike").await.unwrap_err(), fault);
        assert!(chat.history().messages().is_empty());
        assert_says(shop.memory.search(scope, "bike", 1).await.unwrap_err(), fault);
    }
}

async fn a_memory_that_is_not_written_is_an_error(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    database.fail("INSERT ON swarm_memories", "true").await;
    let mut chat = shop.swarm.open(&shop.store, "t", MemoryScope::new("ada")).await.unwrap();
    let error = chat.send("bike").await.unwrap_err();
    assert_says(&error, "the disk is full");
    assert_eq!(error.turn().unwrap().text(), "Noted.");
    assert!(!shop.store.read("t").await.unwrap().unwrap().is_open());
}

async fn a_conversation_stored_elsewhere_is_refused_before_the_model_is_asked(database: &Database) {
    let shop = Setting::new(database, Words::default()).await;
    let elsewhere = Store::connect("sqlite::memory:").await.unwrap();
    // Nobody's turn too, since a tool may sign the user in.
    for (id, scope) in [("1", MemoryScope::new("ada")), ("2", MemoryScope::default())] {
        let mut chat = shop.swarm.open(&elsewhere, id, scope).await.unwrap();
        assert_says(chat.send("login ada").await.unwrap_err(), "use `Memory::detached`");
        assert_says(chat.proceed().await.unwrap_err(), "use `Memory::detached`");
        assert_eq!(chat.history().messages().len(), 1);
    }

    let mended = shop.memory.clone().detached().equip(unequipped);
    let mut chat = mended.open(&elsewhere, "2", MemoryScope::default()).await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(shop.find("ada", "bike").await, ["user: login ada"]);
}

async fn a_detached_memory_takes_conversations_from_anywhere_and_outlasts_them(
    database: &Database,
) {
    let shop = Setting::new(database, Words::default()).await;
    let swarm = shop.memory.clone().detached().equip(unequipped);
    let elsewhere = Store::connect("sqlite::memory:").await.unwrap();
    for (store, text) in [(&elsewhere, "bike"), (&shop.store, "nuts")] {
        let mut chat = swarm.open(store, "t", MemoryScope::new("ada")).await.unwrap();
        chat.send(text).await.unwrap();
        assert!(store.delete("t").await.unwrap());
    }
    assert_eq!(shop.find("ada", "bike").await, ["user: bike", "user: nuts"]);
    shop.memory.forget("ada").await.unwrap();
    assert_eq!(database.count("swarm_memories").await, 0);
}
