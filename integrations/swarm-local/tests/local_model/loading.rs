//! Folders, downloads and the cache.

use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use serde_json::json;
use swarm_local::{LoadError, Loader};
use tempfile::{TempDir, tempdir};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::tiny;

const NAME: &str = "acme/tiny";
/// All that a loaded model leaves in the cache.
const KEPT: [&str; 4] = ["config.json", "lock", "quantised.gguf", "tokenizer.json"];

/// Serves the tiny model as the Hugging Face hub would.
struct Hub {
    files: TempDir,
    cache: TempDir,
    url: String,
    /// Each request's file and first byte.
    requests: Mutex<Vec<(String, usize)>>,
    cuts_weights: AtomicBool,
}

impl Hub {
    async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hub = Arc::new(Self {
            files: tempdir().unwrap(),
            cache: tempdir().unwrap(),
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Mutex::default(),
            cuts_weights: AtomicBool::new(false),
        });
        tiny::write(hub.files.path());
        let server = hub.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let server = server.clone();
                tokio::spawn(async move { server.serve(stream).await });
            }
        });
        hub
    }

    async fn serve(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let (mut name, mut start) = (String::new(), 0);
        let mut lines = BufReader::new(&mut stream).lines();
        while let Some(line) = lines.next_line().await?.filter(|line| !line.is_empty()) {
            if let Some(rest) = line.strip_prefix("GET /acme/tiny/resolve/main/") {
                name = rest.trim_end_matches(" HTTP/1.1").into();
            } else if let Some(range) = line.strip_prefix("range: bytes=") {
                start = range.trim_end_matches('-').parse().unwrap();
            }
        }
        self.requests.lock().unwrap().push((name.clone(), start));
        let Ok(file) = fs::read(self.files.path().join(&name)) else {
            return stream.write_all(b"HTTP/1.1 404 No\r\ncontent-length: 0\r\n\r\n").await;
        };
        let status = if start > 0 { 206 } else { 200 };
        let version: u64 = file.iter().copied().map(u64::from).sum();
        let length = file.len() - start;
        let head = format!(
            "HTTP/1.1 {status} OK\r\netag: \"{version}\"\r\ncontent-length: {length}\r\n\r\n"
        );
        let is_cut = name == "model.safetensors" && self.cuts_weights.swap(false, Ordering::SeqCst);
        let end = if is_cut { file.len() / 2 } else { file.len() };
        stream.write_all(&[head.as_bytes(), &file[start..end]].concat()).await
    }

    fn loader(&self) -> Loader {
        Loader::from_env().hub(&self.url, None).cache(self.cache.path())
    }

    /// The first byte of each request for the weights.
    fn weight_requests(&self) -> Vec<usize> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|(name, _)| name == "model.safetensors")
            .map(|(_, start)| *start)
            .collect()
    }

    fn cached(&self, name: &str) -> std::path::PathBuf {
        self.cache.path().join("hub").join(NAME).join(name)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn change_a_weight(folder: &Path) {
    let weights = folder.join("model.safetensors");
    let mut bytes = fs::read(&weights).unwrap();
    let lowest_byte_of_last_weight = bytes.len() - 4;
    bytes[lowest_byte_of_last_weight] ^= 1;
    fs::write(&weights, bytes).unwrap();
    // A file system's clock may be too coarse to show the change.
    File::options().write(true).open(weights).unwrap().set_modified(UNIX_EPOCH).unwrap();
}

async fn closed_port() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap())
}

async fn refusal(loader: &Loader, source: impl AsRef<Path>) -> String {
    loader.model(source).await.expect_err("it should not load").to_string()
}

#[tokio::test]
async fn a_model_is_downloaded_and_quantised_once_and_then_needs_no_network() {
    let hub = Hub::start().await;
    let loader = hub.loader();
    let (first, second) = tokio::join!(loader.model(NAME), loader.model(NAME));
    first.and(second).unwrap();
    assert_eq!(hub.weight_requests(), [0]);
    assert_eq!(names_in(&hub.cached("")), KEPT);

    let model = loader.hub(closed_port().await, None).model(NAME).await.unwrap();
    assert_eq!(model.reply(&tiny::yes_or_no("Well?")).await.unwrap().calls[0].name, "verdict");
}

#[tokio::test]
async fn an_interrupted_download_resumes_and_gives_the_same_model() {
    let (hub, unbroken) = (Hub::start().await, Hub::start().await);
    hub.cuts_weights.store(true, Ordering::SeqCst);
    let error = refusal(&hub.loader(), NAME).await;
    assert!(error.contains("broke off") && error.contains("model.safetensors"), "{error}");
    assert!(!hub.cached("model.safetensors").exists());

    hub.loader().model(NAME).await.unwrap();
    unbroken.loader().model(NAME).await.unwrap();
    assert!(hub.weight_requests().last().unwrap() > &0);
    assert!(
        fs::read(hub.cached("quantised.gguf")).unwrap()
            == fs::read(unbroken.cached("quantised.gguf")).unwrap()
    );
}

#[tokio::test]
async fn a_file_that_changed_on_the_hub_is_not_resumed_and_its_part_is_deleted() {
    let hub = Hub::start().await;
    hub.cuts_weights.store(true, Ordering::SeqCst);
    refusal(&hub.loader(), NAME).await;
    change_a_weight(hub.files.path());

    hub.loader().model(NAME).await.unwrap();
    assert_eq!(hub.weight_requests(), [0, 0]);
    assert_eq!(names_in(&hub.cached("")), KEPT);
}

#[tokio::test]
async fn a_damaged_download_is_fetched_again() {
    let hub = Hub::start().await;
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let hub_file = hub.files.path().join(name);
        let intact = fs::read(&hub_file).unwrap();
        fs::write(&hub_file, "<html>Sign in to the Wi-Fi</html>").unwrap();
        let error = refusal(&hub.loader(), NAME).await;
        assert!(error.contains(name), "{error}");
        fs::write(&hub_file, intact).unwrap();
    }
    hub.loader().model(NAME).await.unwrap();
}

#[tokio::test]
async fn no_network_and_a_wrong_name_are_clear_errors() {
    let hub = Hub::start().await;
    let error = refusal(&hub.loader().hub(closed_port().await, None), NAME).await;
    assert!(error.contains("cannot be reached") && error.contains("folder"), "{error}");
    let error = refusal(&hub.loader(), "acme/tinny").await;
    assert!(error.contains("acme/tinny") && error.contains("check the model's name"), "{error}");
    for source in ["", "tiny", "./absent", "../absent", "a/b/c", "acme/tiny?x"] {
        assert!(matches!(hub.loader().model(source).await, Err(LoadError::Source(_))), "{source}");
    }
}

#[tokio::test]
async fn an_error_keeps_its_cause() {
    let folder = tempdir().unwrap();
    let loader = Loader::from_env().hub(closed_port().await, None).cache(folder.path());
    let error = loader.model(NAME).await.unwrap_err();
    assert!(error.source().unwrap().is::<reqwest::Error>());

    fs::write(folder.path().join("config.json"), "{").unwrap();
    let error = loader.model(folder.path()).await.unwrap_err();
    assert!(error.source().unwrap().is::<serde_json::Error>());
}

#[tokio::test]
async fn an_unknown_architecture_is_refused_before_its_weights_are_downloaded() {
    let changes = [
        ("model_type", json!("mamba"), "`mamba`, and only `smollm3` or `llama`"),
        ("rope_scaling", json!({"rope_type": "llama3"}), "`rope_scaling`"),
        ("attention_bias", json!(true), "`attention_bias`"),
    ];
    for (key, value, expected) in changes {
        let hub = Hub::start().await;
        tiny::set_config(hub.files.path(), key, value);
        let error = refusal(&hub.loader(), NAME).await;
        assert!(error.contains(NAME) && error.contains(expected), "{error}");
        assert_eq!(hub.weight_requests(), [0; 0]);
    }
}

#[tokio::test]
async fn a_folder_is_left_as_it_is_and_its_changes_are_seen() {
    let (folder, cache) = (tempdir().unwrap(), tempdir().unwrap());
    let loader = Loader::from_env().cache(cache.path());
    tiny::write(folder.path());
    loader.model(folder.path()).await.unwrap();

    fs::write(folder.path().join("model.safetensors"), "damaged").unwrap();
    let error = refusal(&loader, folder.path()).await;
    assert!(error.contains("model.safetensors"), "{error}");
    assert_eq!(names_in(folder.path()), ["config.json", "model.safetensors", "tokenizer.json"]);
}

#[tokio::test]
async fn only_the_latest_version_of_a_folder_stays_in_the_cache() {
    let (folder, cache) = (tempdir().unwrap(), tempdir().unwrap());
    let load_and_list = async || {
        Loader::from_env().cache(cache.path()).model(folder.path()).await.unwrap();
        let folders = cache.path().join("folders");
        let names = names_in(&folders).into_iter().flat_map(|name| names_in(&folders.join(name)));
        Vec::from_iter(names.filter(|name| name != "lock"))
    };
    tiny::write(folder.path());
    let before = load_and_list().await;
    change_a_weight(folder.path());
    let after = load_and_list().await;
    assert_eq!((before.len(), after.len()), (1, 1));
    assert_ne!(before, after);
}

#[tokio::test]
async fn weights_may_come_in_shards_which_replace_a_part_of_the_whole() {
    let hub = Hub::start().await;
    hub.cuts_weights.store(true, Ordering::SeqCst);
    refusal(&hub.loader(), NAME).await;
    let folder = hub.files.path();
    fs::remove_file(folder.join("model.safetensors")).unwrap();
    let mut weight_map = serde_json::Map::new();
    for (name, tensor) in tiny::weights() {
        let shard = format!("{name}.safetensors");
        tensor.save_safetensors(&name, folder.join(&shard)).unwrap();
        weight_map.insert(name, json!(shard));
    }
    fs::write(
        folder.join("model.safetensors.index.json"),
        json!({"weight_map": weight_map}).to_string(),
    )
    .unwrap();

    let request = tiny::six_digits("Well?");
    let sharded = hub.loader().model(NAME).await.unwrap().reply(&request).await.unwrap();
    assert_eq!(sharded.calls, tiny::model().await.reply(&request).await.unwrap().calls);
    assert!(!names_in(&hub.cached("")).iter().any(|name| name.ends_with(".part")));
}

#[tokio::test]
async fn a_layer_without_a_rotary_embedding_cannot_tell_the_order_of_tokens() {
    let distinct_answers = async |has_rotary: u8| {
        let (folder, cache) = (tempdir().unwrap(), tempdir().unwrap());
        tiny::write(folder.path());
        tiny::set_config(folder.path(), "no_rope_layers", json!([has_rotary]));
        let model = Loader::from_env().cache(cache.path()).model(folder.path()).await.unwrap();
        let (mut letters, mut answers) = (Vec::from_iter('A'..='z').repeat(8), HashSet::new());
        for seed in 0..4 {
            fastrand::Rng::with_seed(seed).shuffle(&mut letters);
            let reply = model.reply(&tiny::six_digits(&String::from_iter(&letters))).await.unwrap();
            answers.insert(reply.calls[0].arguments.clone());
        }
        answers.len()
    };
    assert_eq!(distinct_answers(0).await, 1);
    assert!(distinct_answers(1).await > 1);
}
