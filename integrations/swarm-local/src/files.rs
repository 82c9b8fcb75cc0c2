//! A model's files: in the user's folder, or downloaded into the cache when first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Loader;
use crate::cache::{fingerprint, lock};
use crate::download::Download;
use crate::error::{AtPath, Cause, LoadError};

const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";
const QUANTISED: &str = "quantised.gguf";

pub(crate) struct Files {
    loader: Loader,
    /// The name or path, as the user gave it.
    source: String,
    folder: PathBuf,
    /// Present for a model from the hub, whose folder is ours to write.
    lock: Option<File>,
}

impl Files {
    pub async fn open(loader: &Loader, source: &Path) -> Result<Self, LoadError> {
        let name = source.to_string_lossy().trim().to_owned();
        let (folder, lock) = if source.is_dir() {
            (source.to_owned(), None)
        } else if name.split('/').count() == 2 && name.split('/').all(is_plain_name) {
            let folder = loader.cache.join("hub").join(&name);
            let lock = lock(&folder).await?;
            (folder, Some(lock))
        } else {
            return Err(LoadError::Source(name));
        };
        Ok(Self { loader: loader.clone(), source: name, folder, lock })
    }

    pub async fn get(&self, name: &str) -> Result<PathBuf, LoadError> {
        self.find(name).await?.ok_or_else(|| self.missing(name))
    }

    pub async fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, LoadError> {
        self.read_json(&self.get(name).await?).await
    }

    /// Reads `config.json`, refusing any other architecture before the weights are downloaded.
    pub async fn config<T: DeserializeOwned>(
        &self,
        architectures: &[&str],
        example: &str,
    ) -> Result<T, LoadError> {
        let path = self.get("config.json").await?;
        let config: Value = self.read_json(&path).await?;
        let found = config["model_type"].as_str().unwrap_or("unnamed");
        if !architectures.contains(&found) {
            return Err(self.unsupported(format!(
                "its architecture is `{}`, and only `{}` is supported, as in {example}",
                found.escape_debug(),
                architectures.join("` or `")
            )));
        }
        serde_json::from_value(config).at(&path)
    }

    /// The safetensors file, or all of its shards.
    pub async fn weights(&self) -> Result<Vec<PathBuf>, LoadError> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }

        if let Some(whole) = self.find(WEIGHTS).await? {
            return Ok(vec![whole]);
        }
        let path = self.find(SHARD_INDEX).await?.ok_or_else(|| self.missing(WEIGHTS))?;
        let index: Index = self.read_json(&path).await?;
        let mut shards = Vec::new();
        for name in index.weight_map.into_values().collect::<BTreeSet<_>>() {
            if !is_plain_name(&name) {
                return Err(format!("{name:?} is not a file name")).at(&path);
            }
            shards.push(self.get(&name).await?);
        }
        Ok(shards)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The model's name on the hub, or its folder's full path.
    pub fn identity(&self) -> Result<String, LoadError> {
        if self.is_downloaded() {
            return Ok(self.source.clone());
        }
        Ok(self.folder.canonicalize().at(&self.folder)?.display().to_string())
    }

    pub fn is_downloaded(&self) -> bool {
        self.lock.is_some()
    }

    /// Where to keep the quantised weights, and a lock on that place. It is never in the user's
    /// folder, and the file's name changes when their model does.
    pub async fn quantised(&self) -> Result<(PathBuf, Option<File>), LoadError> {
        if self.is_downloaded() {
            return Ok((self.folder.join(QUANTISED), None));
        }
        let mut versions = Vec::new();
        for path in self.weights().await?.into_iter().chain([self.get("config.json").await?]) {
            let metadata = fs::metadata(&path).at(&path)?;
            versions.push((
                path.canonicalize().at(&path)?,
                metadata.len(),
                metadata.modified().ok(),
            ));
        }
        let folder = self.loader.cache.join("folders").join(fingerprint(self.identity()?));
        let lock = lock(&folder).await?;
        Ok((folder.join(fingerprint(versions)).with_extension("gguf"), Some(lock)))
    }

    pub fn unsupported(&self, reason: impl Into<String>) -> LoadError {
        LoadError::Unsupported { model: self.source.clone(), reason: reason.into() }
    }

    /// Runs slow work off the async threads. The lock stays held until the work ends, even if the
    /// caller has given up, and a panic over a malformed model becomes an error.
    pub async fn blocking<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> Result<T, LoadError> + Send + 'static,
    ) -> Result<T, LoadError> {
        let folder = self.folder.clone();
        tokio::task::spawn_blocking(move || work(self)).await.at(&folder)?
    }

    /// Passes on the outcome of reading `path`. A download that cannot be parsed is deleted, or it
    /// would spoil every later load.
    pub fn parsed<T>(
        &self,
        path: &Path,
        outcome: Result<T, impl Into<Cause>>,
    ) -> Result<T, LoadError> {
        if outcome.is_err() && self.is_downloaded() {
            _ = fs::remove_file(path);
        }
        outcome.at(path)
    }

    async fn read_json<T: DeserializeOwned>(&self, path: &Path) -> Result<T, LoadError> {
        let bytes = tokio::fs::read(path).await.at(path)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        self.parsed(path, serde_json::from_slice(json))
    }

    async fn find(&self, name: &str) -> Result<Option<PathBuf>, LoadError> {
        let path = self.folder.join(name);
        if path.is_file() || !self.is_downloaded() {
            return Ok(path.is_file().then_some(path));
        }
        let parent = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(parent).at(parent)?;
        Ok(self.download(name).save(&path).await?.then_some(path))
    }

    fn download(&self, name: &str) -> Download<'_> {
        let hub = self.loader.hub.trim().trim_end_matches('/');
        let url = format!("{hub}/{}/resolve/main/{name}", self.source);
        Download { url, token: self.loader.token.as_deref() }
    }

    fn missing(&self, name: &str) -> LoadError {
        if self.is_downloaded() {
            self.download(name).failed("the hub has no such file; check the model's name")
        } else {
            let absent = io::Error::new(io::ErrorKind::NotFound, "there is no such file");
            LoadError::file(&self.folder.join(name), absent)
        }
    }
}

/// Whether `name` is safe as one part of a path and of a URL.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
