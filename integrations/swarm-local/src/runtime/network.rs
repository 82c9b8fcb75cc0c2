//! The transformer of Llama and SmolLM3, on candle's quantised kernels.
//!
//! candle's own SmolLM3 prints as it loads, and cannot go back to a prefix of what it has read.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::quantized::QMatMul;
use candle_core::quantized::gguf_file::Content;
use candle_core::{Device, Error, Module, Result, Tensor};
use candle_nn::RmsNorm;
use candle_nn::ops::softmax_last_dim;
use candle_nn::rotary_emb::rope_i;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::config::Config;
use super::kv_cache::KvCache;

pub(super) struct Network {
    embeddings: QMatMul,
    layers: Vec<Layer>,
    output_norm: RmsNorm,
    output: QMatMul,
    head_size: usize,
    /// The rotary embedding's angle per position, for each pair of a head's dimensions.
    frequencies: Tensor,
    /// candle multiplies quantised matrices on threads of its own, which spin between two jobs.
    /// Its other operations use rayon, whose threads would compete with those for the cores.
    one_thread: ThreadPool,
}

struct Layer {
    attention_norm: RmsNorm,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    attention_output: QMatMul,
    is_rotary: bool,
    feed_forward_norm: RmsNorm,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
}

/// Where a batch of tokens stands in the sequence.
struct Positions {
    cos: Tensor,
    sin: Tensor,
    /// Hides from each token those that follow it.
    mask: Tensor,
}

impl Network {
    pub fn load(path: &Path, config: &Config) -> Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let content = Content::read(&mut file)?;
        let mut weights = HashMap::new();
        for name in content.tensor_infos.keys() {
            let tensor = content.tensor(&mut file, name, &Device::Cpu)?;
            weights.insert(name.trim_end_matches(".weight"), QMatMul::from_qtensor(tensor)?);
        }
        let matrix = |name: &str| {
            weights.get(name).cloned().ok_or_else(|| Error::msg(format!("`{name}` is missing")))
        };
        let norm = |name: &str| match matrix(name)? {
            QMatMul::Tensor(scales) => Ok(RmsNorm::new(scales, config.rms_norm_eps)),
            _ => Err(Error::msg(format!("`{name}` is not a vector"))),
        };
        let layer = |index: usize| {
            let name = |part| format!("blk.{index}.{part}");
            Ok(Layer {
                attention_norm: norm(&name("attn_norm"))?,
                query: matrix(&name("attn_q"))?,
                key: matrix(&name("attn_k"))?,
                value: matrix(&name("attn_v"))?,
                attention_output: matrix(&name("attn_output"))?,
                is_rotary: config.is_rotary(index),
                feed_forward_norm: norm(&name("ffn_norm"))?,
                gate: matrix(&name("ffn_gate"))?,
                up: matrix(&name("ffn_up"))?,
                down: matrix(&name("ffn_down"))?,
            })
        };
        let head_size = config.head_size();
        let frequency = |index| config.rope_base().powf(-(index as f32) / head_size as f32);
        Ok(Self {
            embeddings: matrix("token_embd")?,
            layers: (0..config.num_hidden_layers as usize).map(layer).collect::<Result<_>>()?,
            output_norm: norm("output_norm")?,
            // A model with tied embeddings has no output matrix of its own.
            output: matrix("output").or_else(|_| matrix("token_embd"))?,
            head_size,
            frequencies: Tensor::from_iter((0..head_size).step_by(2).map(frequency), &Device::Cpu)?,
            one_thread: ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::wrap)?,
        })
    }

    /// Reads `tokens` after those in `cache`. For each of the last `scored` of them, it returns
    /// the logits of the token that follows.
    pub fn read(
        &self,
        cache: &mut KvCache,
        tokens: &[u32],
        scored: usize,
    ) -> Result<Vec<Vec<f32>>> {
        self.one_thread.install(|| {
            let positions = self.positions(cache.tokens().len(), tokens.len())?;
            let mut hidden = self.embeddings.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
            for (index, layer) in self.layers.iter().enumerate() {
                hidden = (self.attend(index, &hidden, &positions, cache)? + hidden)?;
                hidden = (layer.feed_forward(&hidden)? + hidden)?;
            }
            cache.commit(tokens);
            if scored == 0 {
                return Ok(Vec::new());
            }
            let last = hidden.narrow(0, tokens.len() - scored, scored)?;
            self.output.forward(&self.output_norm.forward(&last)?)?.to_vec2()
        })
    }

    fn positions(&self, start: usize, count: usize) -> Result<Positions> {
        let end = start + count;
        let places = Tensor::arange(start as f32, end as f32, &Device::Cpu)?;
        let angles = places.unsqueeze(1)?.broadcast_mul(&self.frequencies)?;
        let row = |at| (0..end).map(move |other| if other > at { f32::NEG_INFINITY } else { 0.0 });
        let mask = Tensor::from_iter((start..end).flat_map(row), &Device::Cpu)?;
        Ok(Positions { cos: angles.cos()?, sin: angles.sin()?, mask: mask.reshape((count, end))? })
    }

    fn attend(
        &self,
        index: usize,
        hidden: &Tensor,
        positions: &Positions,
        cache: &mut KvCache,
    ) -> Result<Tensor> {
        let (layer, size, count) = (&self.layers[index], self.head_size, hidden.dim(0)?);
        let input = layer.attention_norm.forward(hidden)?;
        let heads = |matrix: &QMatMul, is_rotary: bool| {
            let heads = matrix.forward(&input)?.reshape((1, count, (), size))?;
            let heads = heads.transpose(1, 2)?.contiguous()?;
            if is_rotary { rope_i(&heads, &positions.cos, &positions.sin)? } else { heads }
                .squeeze(0)
        };
        let queries = (heads(&layer.query, layer.is_rotary)? / (size as f64).sqrt())?;
        let (keys, values) = (heads(&layer.key, layer.is_rotary)?, heads(&layer.value, false)?);
        let (keys, values) = cache.append(index, &keys, &values)?;

        // Query heads that share a key head are stacked, so that the keys need not be repeated.
        let (key_heads, length, _) = keys.dims3()?;
        let scores = queries.reshape((key_heads, (), size))?.matmul(&keys.t()?)?;
        let scores = scores.reshape(((), count, length))?.broadcast_add(&positions.mask)?;
        let mixed = softmax_last_dim(&scores)?.reshape((key_heads, (), length))?.matmul(&values)?;
        let mixed = mixed.reshape(((), count, size))?.transpose(0, 1)?.reshape((count, ()))?;
        layer.attention_output.forward(&mixed)
    }
}

impl Layer {
    fn feed_forward(&self, hidden: &Tensor) -> Result<Tensor> {
        let input = self.feed_forward_norm.forward(hidden)?;
        self.down.forward(&(self.gate.forward(&input)?.silu()? * self.up.forward(&input)?)?)
    }
}
