//! What a model's `config.json` says, and whether it can be run.

use std::num::NonZeroU32;

use candle_transformers::models::quantized_llama::MAX_SEQ_LEN;
use serde::Deserialize;
use serde_json::Value;

use crate::error::LoadError;
use crate::files::Files;

#[derive(Deserialize)]
pub(super) struct Config {
    pub hidden_size: u32,
    pub num_hidden_layers: u32,
    pub num_attention_heads: NonZeroU32,
    pub rms_norm_eps: f32,
    num_key_value_heads: Option<NonZeroU32>,
    max_position_embeddings: usize,
    head_dim: Option<u32>,
    hidden_act: Option<String>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Value>,
    rope_parameters: Option<Rope>,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

/// Where newer files keep `rope_theta` and `rope_scaling`.
#[derive(Deserialize)]
struct Rope {
    rope_theta: f32,
    rope_type: Option<String>,
}

impl Config {
    pub async fn read(files: &Files) -> Result<Self, LoadError> {
        let config: Self = files.config("llama", "HuggingFaceTB/SmolLM2-1.7B-Instruct").await?;
        let rope_type = config.rope_parameters.as_ref().and_then(|rope| rope.rope_type.as_deref());
        // candle would ignore each of these, and write nonsense.
        let variations = [
            ("rope_scaling", config.rope_scaling.is_some()),
            ("rope_type", rope_type.is_some_and(|kind| kind != "default")),
            ("attention_bias", config.attention_bias),
            ("mlp_bias", config.mlp_bias),
            ("head_dim", config.head_dim.is_some_and(|size| size != config.head_size())),
            ("hidden_act", config.hidden_act.as_ref().is_some_and(|name| name != "silu")),
        ];
        match variations.iter().find(|(_, present)| *present) {
            Some((key, _)) => Err(files.unsupported(format!(
                "its `{key}` departs from the plain `llama` architecture, the only one supported"
            ))),
            None => Ok(config),
        }
    }

    pub fn head_size(&self) -> u32 {
        self.hidden_size / self.num_attention_heads
    }

    pub fn key_value_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads).get()
    }

    pub fn rope_base(&self) -> f32 {
        let newer = self.rope_parameters.as_ref().map(|rope| rope.rope_theta);
        newer.or(self.rope_theta).unwrap_or(10_000.0)
    }

    /// How many tokens a prompt and its reply may have together.
    pub fn context(&self) -> usize {
        self.max_position_embeddings.min(MAX_SEQ_LEN)
    }
}
