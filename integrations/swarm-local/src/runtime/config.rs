//! What a model's `config.json` says, and whether it can be run.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;

use crate::error::LoadError;
use crate::files::Files;

/// The longest context, in tokens. At this length SmolLM3-3B's keys and values take 1.2 GB.
const MAX_CONTEXT: usize = 8192;

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_size: u32,
    pub num_hidden_layers: u32,
    num_attention_heads: NonZeroU32,
    pub rms_norm_eps: f64,
    max_position_embeddings: usize,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Value>,
    rope_parameters: Option<Rope>,
    /// Despite its name, it has 1 for each layer with a rotary embedding, and 0 for the others.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<usize>,
    #[serde(default)]
    use_sliding_window: bool,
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
        let config: Self = files.config(&["smollm3", "llama"], "HuggingFaceTB/SmolLM3-3B").await?;
        let rope_type = config.rope_parameters.as_ref().and_then(|rope| rope.rope_type.as_deref());
        // The network would ignore each of these, and write nonsense.
        let variations = [
            ("rope_scaling", config.rope_scaling.is_some()),
            ("rope_type", rope_type.is_some_and(|kind| kind != "default")),
            ("attention_bias", config.attention_bias),
            ("use_sliding_window", config.use_sliding_window),
            ("mlp_bias", config.mlp_bias),
            ("head_dim", config.head_dim.is_some_and(|size| size != config.head_size())),
            ("hidden_act", config.hidden_act.as_ref().is_some_and(|name| name != "silu")),
        ];
        match variations.iter().find(|(_, present)| *present) {
            Some((key, _)) => Err(files.unsupported(format!(
                "its `{key}` departs from the plain `{}` architecture, and is not supported",
                config.model_type
            ))),
            None => Ok(config),
        }
    }

    pub fn is_smollm3(&self) -> bool {
        self.model_type == "smollm3"
    }

    pub fn head_size(&self) -> usize {
        (self.hidden_size / self.num_attention_heads) as usize
    }

    /// Whether this layer has a rotary embedding. SmolLM3 leaves it out of every fourth.
    pub fn is_rotary(&self, layer: usize) -> bool {
        match &self.no_rope_layers {
            _ if !self.is_smollm3() => true,
            Some(layers) => layers.get(layer) != Some(&0),
            None => !(layer + 1).is_multiple_of(self.no_rope_layer_interval.unwrap_or(4)),
        }
    }

    pub fn rope_base(&self) -> f32 {
        let newer = self.rope_parameters.as_ref().map(|rope| rope.rope_theta);
        newer.or(self.rope_theta).unwrap_or(10_000.0)
    }

    /// How many tokens a prompt and its reply may have together.
    pub fn context(&self) -> usize {
        self.max_position_embeddings.min(MAX_CONTEXT)
    }
}
