//! One reply in the making: it reads a prompt, and continues it under one grammar after another.

use llguidance::Matcher;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokenId, TokenizerEnv};
use swarm_core::Usage;
use swarm_core::models::{ModelError, ModelErrorKind};
use tokio::sync::mpsc::UnboundedSender;

use super::Runtime;
use super::kv_cache::KvCache;
use super::vocabulary::Piece;
use crate::error::{failure, first_line};

/// How many tokens are read between two checks for cancellation.
const BATCH: usize = 64;
/// How many tokens are guessed ahead. candle's kernels multiply four rows at a time.
const DRAFT: usize = 3;

pub(crate) struct Session<'a> {
    runtime: &'a mut Runtime,
    /// Takes the reply's text as it is written. Closing it cancels the work.
    listener: &'a UnboundedSender<String>,
    /// The prompt and the reply so far.
    tokens: Vec<TokenId>,
    /// It lags behind `tokens` until logits are needed, and may run ahead of them by a draft.
    cache: KvCache,
    /// The logits after each of the cache's last few tokens.
    logits: Vec<Vec<f32>>,
    max_output_tokens: u64,
    usage: Usage,
}

impl<'a> Session<'a> {
    pub fn new(
        runtime: &'a mut Runtime,
        listener: &'a UnboundedSender<String>,
        prompt: &[Piece],
        max_output_tokens: u64,
    ) -> Result<Self, ModelError> {
        let tokens = runtime.vocabulary.encode_prompt(prompt);
        runtime.check_fit(tokens.len())?;
        let cache = runtime.prefixes.take(&tokens).map_err(failure)?;
        let (input_tokens, cached_tokens) = (tokens.len() as u64, cache.tokens().len() as u64);
        let usage = Usage { input_tokens, cached_tokens, ..Usage::default() };
        Ok(Self { runtime, listener, tokens, cache, logits: Vec::new(), max_output_tokens, usage })
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The special token for `marker`, if the model has one.
    pub fn marker(&self, marker: &str) -> Option<TokenId> {
        self.runtime.vocabulary.marker(marker)
    }

    /// Whether the last thing written is `marker`.
    pub fn ends_with(&self, marker: &'static str) -> bool {
        self.tokens.ends_with(&self.runtime.vocabulary.encode_prompt(&[Piece::Marker(marker)]))
    }

    /// Adds `marker` to the reply.
    pub fn write_marker(&mut self, marker: &'static str) -> Result<(), ModelError> {
        let tokens = self.runtime.vocabulary.encode_prompt(&[Piece::Marker(marker)]);
        self.tokens.extend(&tokens);
        self.count_output(tokens.len())
    }

    /// Passes text on to the caller.
    pub fn listener(&self) -> &'a UnboundedSender<String> {
        self.listener
    }

    /// Takes the likeliest token that a Lark `grammar` allows, until the grammar or the model ends.
    /// It returns the text without special tokens, which `goes_on` sees grow and can end.
    pub fn generate(
        &mut self,
        grammar: String,
        mut goes_on: impl FnMut(&str) -> bool,
    ) -> Result<String, ModelError> {
        let vocabulary = self.runtime.vocabulary.clone();
        let parser = self.runtime.grammars.create_parser(TopLevelGrammar::from_lark(grammar));
        let mut matcher = Matcher::new(Ok(parser.map_err(|error| {
            let message = format!("the schema cannot be used: {}", first_line(&error));
            ModelError::new(ModelErrorKind::BadRequest, message)
        })?));
        let mut bytes = Vec::new();
        loop {
            let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            if !goes_on(text) || matcher.is_stopped() {
                return Ok(text.to_owned());
            }
            let mut tokens = self.forced(&mut matcher);
            if tokens.is_empty() {
                let allowed = matcher.compute_mask().map_err(failure)?;
                let logits = self.next_logits()?;
                let logit = |token| logits.get(token as usize).unwrap_or(&f32::NEG_INFINITY);
                let best = allowed.iter().max_by(|&a, &b| logit(a).total_cmp(logit(b)));
                match best.filter(|&token| token != vocabulary.tok_trie().eos_token()) {
                    Some(token) => tokens.push(token),
                    None => return Ok(text.to_owned()),
                }
            }
            self.count_output(tokens.len())?;
            matcher.consume_tokens(&tokens).map_err(failure)?;
            bytes.extend(vocabulary.tok_trie().decode_ext(&tokens, false));
            self.tokens.extend(tokens);
        }
    }

    /// The tokens that the grammar leaves no choice about. Reading them together is much faster.
    fn forced(&self, matcher: &mut Matcher) -> Vec<TokenId> {
        let bytes = matcher.compute_ff_bytes();
        // llguidance would leave a string's opening quote to the model. Before digits the model
        // expects a number, spells the quote in a way that it has never seen, and garbles them.
        if bytes.ends_with(b": \"") {
            self.runtime.vocabulary.tokenize_bytes(&bytes)
        } else {
            matcher.compute_ff_tokens()
        }
    }

    fn count_output(&mut self, tokens: usize) -> Result<(), ModelError> {
        self.usage.output_tokens += tokens as u64;
        if self.usage.output_tokens <= self.max_output_tokens {
            return Ok(());
        }
        let message = format!(
            "the local model's reply ran past {} tokens; raise `max_output_tokens` if that is too few",
            self.max_output_tokens
        );
        Err(ModelError::new(ModelErrorKind::Length, message))
    }

    /// The logits of the token that follows `self.tokens`.
    fn next_logits(&mut self) -> Result<&[f32], ModelError> {
        self.runtime.check_fit(self.tokens.len())?;
        let ahead = |cache: &KvCache| Some(cache.tokens().strip_prefix(&self.tokens[..])?.len());
        if ahead(&self.cache).is_none_or(|ahead| ahead >= self.logits.len()) {
            self.read()?;
        }
        let ahead = self.cache.tokens().len() - self.tokens.len();
        Ok(&self.logits[self.logits.len() - 1 - ahead])
    }

    fn read(&mut self) -> Result<(), ModelError> {
        let known = self.cache.common_prefix(&self.tokens).min(self.tokens.len() - 1);
        self.cache.truncate(known);
        let draft = draft(&self.tokens);
        let mut batches = self.tokens[known..].chunks(BATCH).peekable();
        while let Some(batch) = batches.next() {
            if self.listener.is_closed() {
                return Err(failure("the request was cancelled"));
            }
            let network = &self.runtime.network;
            let logits = match batches.peek() {
                Some(_) => network.read(&mut self.cache, batch, 0),
                None => network.read(&mut self.cache, &[batch, draft].concat(), draft.len() + 1),
            };
            self.logits = logits.map_err(failure)?;
        }
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.runtime.prefixes.keep(std::mem::take(&mut self.cache));
    }
}

/// A guess at the next tokens: those that last followed the same two.
///
/// Replies copy ids, names and results from the prompt, and reading four tokens costs about as
/// much as reading two alone. The model still chooses each token, so a wrong guess costs only time.
fn draft(tokens: &[TokenId]) -> &[TokenId] {
    let Some(ending) = tokens.last_chunk::<2>() else { return &[] };
    let mut earlier = tokens.windows(ending.len() + DRAFT).rev();
    earlier.find_map(|window| window.strip_prefix(ending)).unwrap_or_default()
}
