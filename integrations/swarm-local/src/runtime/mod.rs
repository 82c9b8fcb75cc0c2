//! A language model on candle, decoded under llguidance's grammars. It knows nothing of swarms.

mod config;
mod prefixes;
mod quantise;
mod session;
mod vocabulary;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use candle_core::Device;
use candle_core::quantized::gguf_file::Content;
use candle_transformers::models::quantized_llama::ModelWeights;
use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;

use crate::error::{AtPath, LoadError, first_line};
use crate::files::Files;
use config::Config;
use prefixes::{Prefixes, State};
pub(crate) use session::Session;
pub(crate) use vocabulary::Piece;
use vocabulary::Vocabulary;

pub(crate) struct Runtime {
    /// The network before it has read anything. Clones share the weights.
    blank: State,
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
                    Vocabulary::new(&tokenizer).map_err(|why| files.unsupported(why))?;
                let vocabulary = Arc::new(vocabulary);
                let mut grammars = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv))
                    .map_err(|error| files.unsupported(error.to_string()))?;
                grammars.quiet();
                Ok((files, vocabulary, grammars))
            })
            .await?;

        let (quantised, lock) = files.quantised().await?;
        let shards = if quantised.is_file() { None } else { Some(files.weights().await?) };
        let context = config.context();
        let blank = files
            .blocking(move |files| {
                let _lock = lock;
                if let Some(shards) = &shards {
                    quantise::quantise(&files, &config, shards, &quantised)?;
                }
                let blank = State::new(read_network(&quantised)?);
                // candle lays its weights out anew on first use, which should not delay a reply.
                blank.clone().read(&[0, 0]).at(&quantised)?;
                for shard in shards.iter().flatten().filter(|_| files.is_downloaded()) {
                    fs::remove_file(shard).at(shard)?;
                }
                Ok(blank)
            })
            .await?;
        Ok(Self { blank, vocabulary, grammars, prefixes: Prefixes::default(), context })
    }
}

fn read_network(path: &Path) -> Result<ModelWeights, LoadError> {
    let mut reader = BufReader::new(File::open(path).at(path)?);
    Content::read(&mut reader)
        .and_then(|content| ModelWeights::from_gguf(content, &mut reader, &Device::Cpu))
        .map_err(|error| format!("{}; delete it to have it made again", first_line(&error)))
        .at(path)
}
