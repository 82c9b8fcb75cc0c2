//! Sentence embeddings from a BERT model.

use std::collections::HashMap;
use std::sync::Arc;

use candle_core::safetensors::load_buffer;
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use serde_json::Value;
use swarm_core::models::{Embedder, ModelError};
use tokenizers::{Encoding, Tokenizer, TruncationDirection};

use crate::error::{AtPath, LoadError, failure};
use crate::files::Files;

/// How many tokens are read at once. It is the length that sentence-transformers gives MiniLM.
const WINDOW: usize = 256;
/// The tokens that open and close each window.
const MARKERS: usize = 2;

pub(crate) struct LocalEmbedder {
    name: String,
    encoder: Arc<Encoder>,
}

struct Encoder {
    network: BertModel,
    tokenizer: Tokenizer,
    /// How many of the text's tokens a window holds.
    window: usize,
    /// Whether the first token's vector stands for the text, rather than the mean of all.
    pools_first: bool,
}

impl LocalEmbedder {
    pub async fn load(files: Files) -> Result<Self, LoadError> {
        let config: Config =
            files.config(&["bert"], "sentence-transformers/all-MiniLM-L6-v2").await?;
        let pooling: Value = files.json("1_Pooling/config.json").await?;
        let pools_first =
            pooling["pooling_mode_cls_token"] == true || pooling["pooling_mode"] == "cls";
        let pools_mean =
            pooling["pooling_mode_mean_tokens"] == true || pooling["pooling_mode"] == "mean";
        if pools_first == pools_mean {
            return Err(
                files.unsupported("only pooling by the mean or the first token is supported")
            );
        }
        let tokenizer_path = files.get("tokenizer.json").await?;
        let shards = files.weights().await?;
        let name = format!("local:{}", files.identity()?);
        let encoder = files.blocking(move |files| {
            let mut tokenizer =
                files.parsed(&tokenizer_path, Tokenizer::from_file(&tokenizer_path))?;
            let window = WINDOW.min(config.max_position_embeddings).saturating_sub(MARKERS);
            tokenizer.with_padding(None).with_truncation(None).at(&tokenizer_path)?;
            let mut tensors = HashMap::new();
            for shard in &shards {
                let bytes = std::fs::read(shard).at(shard)?;
                tensors.extend(files.parsed(shard, load_buffer(&bytes, &Device::Cpu))?);
            }
            let weights = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
            let network = BertModel::load(weights, &config).at(files.folder())?;
            Ok(Arc::new(Encoder { network, tokenizer, window, pools_first }))
        });
        Ok(Self { name, encoder: encoder.await? })
    }
}

impl Embedder for LocalEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for &text in texts {
            let text = text.to_owned();
            let mut sum = Vec::new();
            for window in self.blocking(move |encoder| encoder.windows(&text)).await? {
                let part = self.blocking(move |encoder| encoder.pool(&window)).await?;
                sum.resize(part.len(), 0.0);
                sum.iter_mut().zip(part).for_each(|(total, number)| *total += number);
            }
            let length = sum.iter().map(|number| number * number).sum::<f32>().sqrt();
            vectors.push(sum.iter().map(|number| number / length).collect());
        }
        Ok(vectors)
    }
}

impl LocalEmbedder {
    /// Runs one short step off the async threads. A cancelled request stops between two steps.
    async fn blocking<T: Send + 'static, E: std::fmt::Display>(
        &self,
        step: impl FnOnce(&Encoder) -> Result<T, E> + Send + 'static,
    ) -> Result<T, ModelError> {
        let encoder = self.encoder.clone();
        tokio::task::spawn_blocking(move || step(&encoder).map_err(failure))
            .await
            .map_err(failure)?
    }
}

impl Encoder {
    /// Splits a long text, so that its end counts too. The tokenizer's own truncation would stop
    /// reading after the first window.
    fn windows(&self, text: &str) -> tokenizers::Result<Vec<Encoding>> {
        let mut first = self.tokenizer.encode_fast(text, false)?;
        first.truncate(self.window, 0, TruncationDirection::Right);
        let rest = first.take_overflowing();
        let windows = [first].into_iter().chain(rest);
        windows.map(|window| self.tokenizer.post_process(window, None, true)).collect()
    }

    /// The window's vector, weighted by its number of tokens.
    fn pool(&self, window: &Encoding) -> candle_core::Result<Vec<f32>> {
        let tokens = Tensor::new(window.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let vectors = self.network.forward(&tokens, &tokens.zeros_like()?, None)?.squeeze(0)?;
        let pooled = if self.pools_first { vectors.get(0)? } else { vectors.mean(0)? };
        (pooled * window.len() as f64)?.to_vec1()
    }
}
