//! The network's state after recent prompts' beginnings, so that each is read only once.

use std::sync::Arc;

use candle_core::{Device, Tensor};
use candle_transformers::models::quantized_llama::ModelWeights;

/// How many tokens the kept states may hold together. One takes 0.4 MB in a 1.7B model.
const CAPACITY: usize = 2048;

/// The network, and what it has read. Clones share the weights.
#[derive(Clone)]
pub(super) struct State {
    network: ModelWeights,
    pub tokens: Vec<u32>,
    /// The scores for the next token.
    pub logits: Arc<[f32]>,
}

impl State {
    pub fn new(network: ModelWeights) -> Self {
        Self { network, tokens: Vec::new(), logits: Arc::default() }
    }

    pub fn read(&mut self, tokens: &[u32]) -> candle_core::Result<()> {
        let input = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        let output = self.network.forward(&input, self.tokens.len())?;
        self.logits = output.squeeze(0)?.to_vec1()?.into();
        self.tokens.extend(tokens);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Prefixes {
    /// The most recently used is last.
    states: Vec<State>,
}

impl Prefixes {
    /// The state that has read the most of `prompt`.
    pub fn longest(&mut self, prompt: &[u32]) -> Option<State> {
        // Shorter matches count as used too: the next conversation starts from one of them.
        self.states.sort_by_key(|state| prompt.starts_with(&state.tokens));
        let matches = self.states.iter().filter(|state| prompt.starts_with(&state.tokens));
        matches.max_by_key(|state| state.tokens.len()).cloned()
    }

    pub fn keep(&mut self, state: State) {
        let room = CAPACITY.saturating_sub(state.tokens.len());
        while self.states.iter().map(|state| state.tokens.len()).sum::<usize>() > room {
            self.states.remove(0);
        }
        self.states.push(state);
    }
}
