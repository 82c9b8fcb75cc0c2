//! Turns a model's safetensors into the quantised GGUF file that the network is loaded from.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Tensor};
use rayon::prelude::*;

use super::config::Config;
use super::shard::Shard;
use crate::cache::remove_superseded;
use crate::error::{AtPath, LoadError};
use crate::files::Files;
use crate::progress::progress;

/// Each part of a layer: its name on Hugging Face, and in GGUF.
const LAYER_PARTS: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// Writes `target`, which appears only once it is whole, in place of any earlier version.
pub(super) fn quantise(
    files: &Files,
    config: &Config,
    shards: &[PathBuf],
    target: &Path,
) -> Result<(), LoadError> {
    let count = u64::from(config.num_hidden_layers) * LAYER_PARTS.len() as u64 + 2;
    let bar = progress("Quantising".into(), Some(count), "{percent}%");
    let mut tensors = Vec::new();
    for path in shards {
        let shard = files.parsed(path, Shard::open(path))?;
        let known =
            shard.names().into_par_iter().filter_map(|name| Some((gguf_name(&name)?, name)));
        let converted = known.map(|(gguf_name, name)| {
            let tensor = convert(config, &gguf_name, shard.tensor(&name)?)?;
            bar.inc(1);
            Ok((gguf_name, tensor))
        });
        tensors.extend(converted.collect::<candle_core::Result<Vec<_>>>().at(path)?);
    }

    // The same weights always give the same file.
    tensors.sort_by(|a, b| a.0.cmp(&b.0));

    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    // One name for every version, so that a part left by a killed process is written over.
    let part = target.with_file_name("quantised.part");
    let mut writer = BufWriter::new(File::create(&part).at(&part)?);
    gguf_file::write(&mut writer, &[], &tensors).at(&part)?;
    writer.into_inner().at(&part)?.sync_all().at(&part)?;
    remove_superseded(target)?;
    fs::rename(&part, target).at(target)
}

fn gguf_name(name: &str) -> Option<String> {
    let stem = match name.strip_suffix(".weight")? {
        "model.embed_tokens" => "token_embd".to_owned(),
        "model.norm" => "output_norm".to_owned(),
        "lm_head" => "output".to_owned(),
        other => {
            let (layer, part) = other.strip_prefix("model.layers.")?.split_once('.')?;
            let (_, part) = LAYER_PARTS.iter().find(|(known, _)| *known == part)?;
            format!("blk.{layer}.{part}")
        }
    };
    Some(stem + ".weight")
}

fn convert(config: &Config, name: &str, tensor: Tensor) -> candle_core::Result<QTensor> {
    let mut tensor = tensor.to_dtype(DType::F32)?;
    if name.contains(".attn_q.") || name.contains(".attn_k.") {
        // Hugging Face rotates the two halves of a head against each other, GGUF adjacent rows.
        let (rows, columns) = tensor.dims2()?;
        let halves = tensor.reshape(((), 2, config.head_size() / 2, columns))?;
        tensor = halves.transpose(1, 2)?.reshape((rows, columns))?;
    }
    // candle reads a prompt several times faster at six bits than at eight, but only in rows of
    // whole blocks. Four bits would be hardly faster.
    let format = match tensor.dims() {
        [_, columns] if columns.is_multiple_of(GgmlDType::Q6K.block_size()) => GgmlDType::Q6K,
        [_, _] => GgmlDType::Q8_0,
        _ => GgmlDType::F32,
    };
    QTensor::quantize(&tensor, format)
}
