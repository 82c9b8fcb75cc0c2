//! The tokens that the network has read, with each layer's keys and values for them.

use candle_core::{Result, Tensor};

/// How many tokens' room is added at once, so that most tokens are stored without a copy.
const GROWTH: usize = 128;

/// It is not `Clone`, because cloned tensors would write into each other's storage.
#[derive(Default)]
pub(super) struct KvCache {
    tokens: Vec<u32>,
    /// Keys and values, each shaped (heads, room for tokens, head size).
    layers: Vec<[Tensor; 2]>,
}

impl KvCache {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// How many of `tokens`, from the first, it has read.
    pub fn common_prefix(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(read, token)| read == token).count()
    }

    pub fn bytes(&self) -> usize {
        self.layers.iter().flatten().map(|store| store.elem_count() * size_of::<f32>()).sum()
    }

    /// Stores a layer's keys and values for a batch, and returns them with all the earlier ones.
    /// They are kept only if [`Self::commit`] follows.
    pub fn append(
        &mut self,
        layer: usize,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<(Tensor, Tensor)> {
        if layer == self.layers.len() {
            self.layers.push([keys.zeros_like()?, values.zeros_like()?]);
        }
        let start = self.tokens.len();
        let append = |store: &mut Tensor, batch: &Tensor| {
            let (room, end) = (store.dim(1)?, start + batch.dim(1)?);
            if room < end {
                *store = store.pad_with_zeros(1, 0, end - room + GROWTH)?;
            }
            store.slice_set(batch, 1, start)?;
            store.narrow(1, 0, end)
        };
        let [all_keys, all_values] = &mut self.layers[layer];
        Ok((append(all_keys, keys)?, append(all_values, values)?))
    }

    /// Records that every layer has stored these tokens.
    pub fn commit(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
    }

    pub fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
    }

    /// A copy of its first `length` tokens.
    pub fn copy_prefix(&self, length: usize) -> Result<Self> {
        let copy = |store: &Tensor| store.narrow(1, 0, length)?.force_contiguous();
        let layers = self.layers.iter().map(|[keys, values]| Ok([copy(keys)?, copy(values)?]));
        Ok(Self { tokens: self.tokens[..length].to_vec(), layers: layers.collect::<Result<_>>()? })
    }
}
