//! A Llama model of arbitrary weights that reads bytes. It writes nonsense, so whatever holds for
//! it is guaranteed by the crate and not by the model.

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
const TOKENS: usize = 258;

pub fn write(folder: &Path) {
    let config = json!({
        "model_type": "llama", "hidden_size": WIDTH, "num_hidden_layers": 1,
        "num_attention_heads": 2, "rms_norm_eps": 1e-5, "max_position_embeddings": 2048,
    });
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer().to_string()).unwrap();
    candle_core::safetensors::save(&weights(), folder.join("model.safetensors")).unwrap();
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
        let values = (0..shape.iter().product()).map(|_| random.f32() - 0.5).collect();
        (format!("model.{name}.weight"), Tensor::from_vec(values, shape, &Device::Cpu).unwrap())
    });
    tensors.collect()
}

fn tokenizer() -> Value {
    let mut alphabet = Vec::from_iter(ByteLevel::alphabet().into_iter().map(String::from));
    alphabet.sort();
    let markers = ["<|im_start|>", "<|im_end|>"];
    let names = markers.map(String::from).into_iter().chain(alphabet);
    let vocab: Map<_, _> = names.enumerate().map(|(id, name)| (name, json!(id))).collect();
    let added = markers.iter().enumerate().map(|(id, content)| {
        json!({
            "id": id, "content": content, "special": true,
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
    let folder = tempfile::tempdir().unwrap();
    write(folder.path());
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
