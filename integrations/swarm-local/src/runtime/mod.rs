//! A language model on candle, decoded under llguidance's grammars. It knows nothing of swarms.

mod config;
mod kv_cache;
mod network;
mod prefixes;
mod quantise;
mod session;
mod shard;
mod vocabulary;

use std::fs;
use std::sync::Arc;

use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;
use swarm_core::models::{ModelError, ModelErrorKind};

use crate::error::{AtPath, LoadError, first_line};
use crate::files::Files;
use config::Config;
use kv_cache::KvCache;
use network::Network;
use prefixes::Prefixes;
pub(crate) use session::Session;
use vocabulary::Vocabulary;
pub(crate) use vocabulary::{MESSAGE_END, MESSAGE_START, Piece};

pub(crate) struct Runtime {
    pub is_smollm3: bool,
    network: Network,
    vocabulary: Arc<Vocabulary>,
    grammars: ParserFactory,
    prefixes: Prefixes,
    context: usize,
}

impl Runtime {
    pub async fn load(files: Files) -> Result<Self, LoadError> {
        let config = Config::read(&files).await?;
        let tokenizer = files.json("tokenizer.json").await?;
        let (files, vocabulary, grammars) = files
            .blocking(move |files| {
                let vocabulary =
                    Vocabulary::new(tokenizer).map_err(|why| files.unsupported(why))?;
                let vocabulary = Arc::new(vocabulary);
                let mut grammars = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv))
                    .map_err(|error| files.unsupported(error.to_string()))?;
                grammars.quiet();
                Ok((files, vocabulary, grammars))
            })
            .await?;

        let (quantised, lock) = files.quantised().await?;
        let shards = if quantised.is_file() { None } else { Some(files.weights().await?) };
        let (context, is_smollm3) = (config.context(), config.is_smollm3());
        let network = files
            .blocking(move |files| {
                let _lock = lock;
                if let Some(shards) = &shards {
                    quantise::quantise(&files, &config, shards, &quantised)?;
                }
                let network =
                    Network::load(&quantised, &config).map_err(|error| LoadError::File {
                        path: quantised.clone(),
                        reason: format!("{}; delete it to have it made again", first_line(&error)),
                        source: error.into(),
                    })?;
                // candle lays its weights out anew on first use, which should not delay a reply.
                network.read(&mut KvCache::default(), &[0, 0], 2).at(&quantised)?;
                for shard in shards.iter().flatten().filter(|_| files.is_downloaded()) {
                    fs::remove_file(shard).at(shard)?;
                }
                Ok(network)
            })
            .await?;
        let prefixes = Prefixes::default();
        Ok(Self { is_smollm3, network, vocabulary, grammars, prefixes, context })
    }

    fn check_fit(&self, tokens: usize) -> Result<(), ModelError> {
        if tokens <= self.context {
            return Ok(());
        }
        let message = format!(
            "the conversation takes {tokens} tokens, and the local model's context holds {}; \
             shorten it, or use a larger model",
            self.context
        );
        Err(ModelError::new(ModelErrorKind::ContextOverflow, message))
    }
}
