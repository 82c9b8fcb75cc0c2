//! Tiny models that read bytes. One has arbitrary weights and writes nonsense, so whatever holds for
//! it is guaranteed by the crate and not by the model. The other recites what a test gives it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use candle_core::{Device, Tensor};
use serde_json::{Map, Value, json};
use swarm_core::history::Role;
use swarm_core::models::{Request, ToolKind, ToolSpec};
use swarm_core::{Message, Model};
use swarm_local::Loader;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

const WIDTH: usize = 32;
const MARKERS: [&str; 4] = ["<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>"];
const TOKENS: usize = MARKERS.len() + 256;

pub fn write(folder: &Path) {
    write_with(folder, &weights());
}

fn write_with(folder: &Path, weights: &HashMap<String, Tensor>) {
    let config = json!({
        "model_type": "smollm3", "hidden_size": WIDTH, "num_hidden_layers": 1,
        "num_attention_heads": 2, "rms_norm_eps": 1e-5, "max_position_embeddings": 4096,
    });
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer().to_string()).unwrap();
    candle_core::safetensors::save(weights, folder.join("model.safetensors")).unwrap();
}

pub fn set_config(folder: &Path, key: &str, value: Value) {
    let path = folder.join("config.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    config[key] = value;
    fs::write(path, config.to_string()).unwrap();
}

pub fn weights() -> HashMap<String, Tensor> {
    let mut shapes =
        vec![("embed_tokens".to_owned(), vec![TOKENS, WIDTH]), ("norm".into(), vec![WIDTH])];
    for part in ["input_layernorm", "post_attention_layernorm"] {
        shapes.push((format!("layers.0.{part}"), vec![WIDTH]));
    }
    for part in [
        "self_attn.q",
        "self_attn.k",
        "self_attn.v",
        "self_attn.o",
        "mlp.gate",
        "mlp.up",
        "mlp.down",
    ] {
        shapes.push((format!("layers.0.{part}_proj"), vec![WIDTH, WIDTH]));
    }
    let mut random = fastrand::Rng::with_seed(7);
    let tensors = shapes.into_iter().map(|(name, shape)| {
        // Large queries make attention sharp, so that a single token can sway the reply.
        let scale = if name.contains("q_proj") { 100.0 } else { 1.0 };
        let values = (0..shape.iter().product()).map(|_| (random.f32() - 0.5) * scale).collect();
        (format!("model.{name}.weight"), Tensor::from_vec(values, shape, &Device::Cpu).unwrap())
    });
    tensors.collect()
}

/// Every token's name, in the order of their ids. `Ġ` is a space, and `Ċ` a line break.
fn token_names() -> Vec<String> {
    let mut alphabet = Vec::from_iter(ByteLevel::alphabet().into_iter().map(String::from));
    alphabet.sort();
    MARKERS.map(String::from).into_iter().chain(alphabet).collect()
}

fn tokenizer() -> Value {
    let names = token_names().into_iter().enumerate();
    let vocab: Map<_, _> = names.map(|(id, name)| (name, json!(id))).collect();
    let added = MARKERS.iter().enumerate().map(|(id, content)| {
        json!({
            "id": id, "content": content, "special": content.starts_with("<|"),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
    json!({
        "added_tokens": Vec::from_iter(added), "pre_tokenizer": bytes, "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocab, "merges": []},
    })
}

pub async fn model() -> Model {
    load(&weights()).await
}

/// A model that looks at the last token alone. Each rule is a token, and then those that the model
/// would like to follow it, the best first. A prompt ends with `Ċ`.
pub async fn reciter(rules: &[&str]) -> Model {
    let names = token_names();
    let row = |name: &str| WIDTH * names.iter().position(|known| known == name).unwrap();
    let (mut embeddings, mut output) = (vec![0_f32; TOKENS * WIDTH], vec![0_f32; TOKENS * WIDTH]);
    for (column, rule) in rules.iter().enumerate() {
        let mut tokens = rule.split(' ');
        embeddings[row(tokens.next().unwrap()) + column] = 1.0;
        for (rank, token) in tokens.enumerate() {
            output[row(token) + column] = 1.0 / (rank + 1) as f32;
        }
    }
    let mut weights = weights();
    for (name, tensor) in &mut weights {
        *tensor =
            if name.contains("norm") { tensor.ones_like() } else { tensor.zeros_like() }.unwrap();
    }
    for (name, values) in [("model.embed_tokens.weight", embeddings), ("lm_head.weight", output)] {
        weights
            .insert(name.into(), Tensor::from_vec(values, (TOKENS, WIDTH), &Device::Cpu).unwrap());
    }
    load(&weights).await
}

async fn load(weights: &HashMap<String, Tensor>) -> Model {
    let folder = tempfile::tempdir().unwrap();
    write_with(folder.path(), weights);
    Loader::from_env().cache(folder.path().join("cache")).model(folder.path()).await.unwrap()
}

pub fn request(text: &str, tools: impl IntoIterator<Item = ToolSpec>) -> Request<'static> {
    let mut request =
        Request::new("clerk", "Help.", vec![Arc::new(Message::new(Role::User, "user", text))]);
    request.tools = tools.into_iter().map(Arc::new).collect();
    request
}

/// A tool that requires each of `properties`.
pub fn tool(kind: ToolKind, name: &str, properties: Value) -> ToolSpec {
    let required = Vec::from_iter(properties.as_object().unwrap().keys());
    let schema = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec::new(kind, name, "", schema)
}

/// A request that any model finishes in a few tokens.
pub fn yes_or_no(text: &str) -> Request<'static> {
    request(text, [tool(ToolKind::FinalAnswer, "verdict", json!({"yes": {"type": "boolean"}}))])
}

/// A request whose answer shows small changes in the network's arithmetic.
pub fn six_digits(text: &str) -> Request<'static> {
    let digit = json!({"type": "integer", "minimum": 0, "maximum": 9});
    let digits = json!({"type": "array", "items": digit, "minItems": 6, "maxItems": 6});
    request(text, [tool(ToolKind::FinalAnswer, "answer", json!({"digits": digits}))])
}
