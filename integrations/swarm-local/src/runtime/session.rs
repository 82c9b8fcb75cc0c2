//! One reply in the making: read a prompt, then choose, write JSON or write text.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokenId, TokenizerEnv};
use llguidance::{JsonCompileOptions, Matcher};
use serde_json::Value;
use swarm_core::Usage;
use swarm_core::models::{ModelError, ModelErrorKind};
use tokio::sync::mpsc::UnboundedSender;

use super::Runtime;
use super::prefixes::State;
use super::vocabulary::Piece;
use crate::error::failure;

/// How many tokens are read between two checks for cancellation.
const BATCH: usize = 64;

pub(crate) struct Session<'a> {
    runtime: &'a mut Runtime,
    /// Takes the reply's text as it is written. Closing it cancels the work.
    listener: &'a UnboundedSender<String>,
    state: State,
    /// Tokens that are settled but not yet read. Reading them together is much faster.
    unread: Vec<TokenId>,
    max_output_tokens: u64,
    usage: Usage,
}

impl<'a> Session<'a> {
    pub fn new(
        runtime: &'a mut Runtime,
        listener: &'a UnboundedSender<String>,
        max_output_tokens: u64,
    ) -> Self {
        let state = runtime.blank.clone();
        Self {
            runtime,
            listener,
            state,
            unread: Vec::new(),
            max_output_tokens,
            usage: Usage::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Starts over from `prompt`.
    pub fn begin(&mut self, prompt: &[Piece]) -> Result<(), ModelError> {
        self.begin_with(prompt, &[])
    }

    /// The index of the option that `prompt` calls for. None may begin another, and each has a
    /// bias in nats.
    ///
    /// A small model favours some options whatever it is asked, often by more than the question
    /// moves it. So an option scores by how much likelier it is than after `baseline`, the same
    /// prompt with nothing asked.
    pub fn choose(
        &mut self,
        prompt: &[Piece],
        baseline: &[Piece],
        options: &[(String, f32)],
    ) -> Result<usize, ModelError> {
        let spellings: Vec<_> =
            options.iter().map(|(text, _)| self.runtime.vocabulary.encode(text)).collect();
        let mut remaining: Vec<usize> = (0..options.len()).collect();
        for position in 0..spellings.iter().map(Vec::len).max().unwrap_or(0) {
            let token_of = |option: usize| spellings[option].get(position).copied();
            if remaining.iter().all(|&option| token_of(option) == token_of(remaining[0])) {
                continue;
            }
            let shared = &spellings[remaining[0]][..position];
            let (usual, now) =
                (self.logits_after(baseline, shared)?, self.logits_after(prompt, shared)?);
            let score = |option: usize| {
                let gain = |token| logit(&now, token) - logit(&usual, token);
                token_of(option).map_or(f32::NEG_INFINITY, gain) + options[option].1
            };
            let best = remaining.iter().copied().max_by(|&a, &b| score(a).total_cmp(&score(b)));
            remaining.retain(|&option| token_of(option) == best.and_then(token_of));
        }
        Ok(remaining[0])
    }

    fn logits_after(
        &mut self,
        prompt: &[Piece],
        ending: &[TokenId],
    ) -> Result<Arc<[f32]>, ModelError> {
        self.begin_with(prompt, ending)?;
        if !self.unread.is_empty() {
            self.read()?;
            self.runtime.prefixes.keep(self.state.clone());
        }
        Ok(self.state.logits.clone())
    }

    fn begin_with(&mut self, prompt: &[Piece], ending: &[TokenId]) -> Result<(), ModelError> {
        let (mut tokens, checkpoints) = self.runtime.vocabulary.encode_prompt(prompt);
        tokens.extend(ending);
        self.check_fit(tokens.len())?;

        let known = self.runtime.prefixes.longest(&tokens);
        self.state = known.unwrap_or_else(|| self.runtime.blank.clone());
        self.usage.input_tokens += tokens.len() as u64;
        self.usage.cached_tokens += self.state.tokens.len() as u64;
        for checkpoint in checkpoints {
            if checkpoint > self.state.tokens.len() {
                self.unread = tokens[self.state.tokens.len()..checkpoint].to_vec();
                self.read()?;
                self.runtime.prefixes.keep(self.state.clone());
            }
        }
        self.unread = tokens.split_off(self.state.tokens.len());
        Ok(())
    }

    /// Continues with JSON that fits `schema`, which must be an object.
    pub fn json(&mut self, mut schema: Value) -> Result<String, ModelError> {
        let layout = JsonCompileOptions {
            item_separator: ", ".into(),
            key_separator: ": ".into(),
            whitespace_flexible: false,
            coerce_one_of: true,
            // The conversation checks arguments anyway, so an unknown keyword need not be fatal.
            lenient: true,
            ..JsonCompileOptions::default()
        };
        layout.apply_to(&mut schema);
        self.generate(TopLevelGrammar::from_json_schema(schema), |_| ())
    }

    /// Continues with text that matches `pattern`, and passes it on as it comes.
    pub fn text(&mut self, pattern: &str) -> Result<String, ModelError> {
        let (listener, mut heard) = (self.listener, String::new());
        self.generate(TopLevelGrammar::from_regex(pattern), |text| {
            if let Some(news) = text.trim().strip_prefix(&heard).filter(|news| !news.is_empty()) {
                _ = listener.send(news.to_owned());
                heard.push_str(news);
            }
        })?;
        Ok(heard)
    }

    /// Takes the likeliest token that `grammar` allows, to the end. `watch` sees the text grow.
    fn generate(
        &mut self,
        grammar: TopLevelGrammar,
        mut watch: impl FnMut(&str),
    ) -> Result<String, ModelError> {
        let vocabulary = self.runtime.vocabulary.clone();
        let parser = self.runtime.grammars.create_parser(grammar).map_err(|error| {
            ModelError::new(
                ModelErrorKind::BadRequest,
                format!("the schema cannot be used: {error}"),
            )
        })?;
        let mut matcher = Matcher::new(Ok(parser));
        let mut bytes = Vec::new();
        loop {
            let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            watch(text);
            if matcher.is_stopped() {
                return Ok(text.to_owned());
            }
            let mut tokens = self.forced(&mut matcher);
            if tokens.is_empty() {
                let allowed = matcher.compute_mask().map_err(failure)?;
                self.read()?;
                let logits = &self.state.logits;
                let best =
                    allowed.iter().max_by(|&a, &b| logit(logits, a).total_cmp(&logit(logits, b)));
                match best.filter(|&token| token != vocabulary.end_of_message) {
                    Some(token) => tokens.push(token),
                    None => return Ok(text.to_owned()),
                }
            }
            self.usage.output_tokens += tokens.len() as u64;
            if self.usage.output_tokens > self.max_output_tokens {
                let message = format!(
                    "the local model's reply ran past {} tokens; raise `max_output_tokens` if \
                     that is too few",
                    self.max_output_tokens
                );
                return Err(ModelError::new(ModelErrorKind::Length, message));
            }
            matcher.consume_tokens(&tokens).map_err(failure)?;
            bytes.extend(vocabulary.tok_trie().decode_ext(&tokens, false));
            self.unread.extend(tokens);
        }
    }

    /// The tokens that the grammar leaves no choice about.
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

    fn read(&mut self) -> Result<(), ModelError> {
        self.check_fit(self.state.tokens.len() + self.unread.len())?;
        for batch in std::mem::take(&mut self.unread).chunks(BATCH) {
            if self.listener.is_closed() {
                return Err(failure("the request was cancelled"));
            }
            self.state.read(batch).map_err(failure)?;
        }
        Ok(())
    }

    fn check_fit(&self, tokens: usize) -> Result<(), ModelError> {
        let context = self.runtime.context;
        if tokens <= context {
            return Ok(());
        }
        let message = format!(
            "the conversation takes {tokens} tokens, and the local model's context holds \
             {context}; shorten it, or use a larger model"
        );
        Err(ModelError::new(ModelErrorKind::ContextOverflow, message))
    }
}

fn logit(logits: &[f32], token: TokenId) -> f32 {
    logits.get(token as usize).copied().unwrap_or(f32::NEG_INFINITY)
}
