//! The tokenizer, in the form that llguidance needs too.

use llguidance::token_bytes_from_tokenizer_json;
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenId, TokenizerEnv};
use serde_json::Value;
use tokenizers::Tokenizer;

pub(crate) const MESSAGE_START: &str = "<|im_start|>";
pub(crate) const MESSAGE_END: &str = "<|im_end|>";

/// A part of a prompt.
pub(crate) enum Piece {
    /// A tag of the chat template. It is a special token if the model has one for it.
    Marker(&'static str),
    /// Never becomes a special token, whatever it spells.
    Text(String),
}

pub(super) struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
}

impl Vocabulary {
    /// Reads a `tokenizer.json`, or says why it is of no use.
    pub fn new(mut json: Value) -> Result<Self, String> {
        // Only special tokens can be kept out of text, and SmolLM3 does not declare `<tool_call>`
        // and its like to be special.
        let added = json.get_mut("added_tokens").and_then(Value::as_array_mut);
        for token in added.into_iter().flatten().filter_map(Value::as_object_mut) {
            let content = token.get("content").and_then(Value::as_str);
            if content.is_some_and(|content| content.starts_with('<')) {
                token.insert("special".into(), true.into());
            }
        }
        let unreadable = |error: String| format!("its tokenizer.json is not understood: {error}");
        let mut tokenizer: Tokenizer =
            json.to_string().parse().map_err(|error| unreadable(format!("{error}")))?;
        // A user who types `<|im_end|>` gets those characters, not the end of their message.
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| error.to_string())?;
        let marker = |name| {
            tokenizer.token_to_id(name).ok_or_else(|| {
                format!("it has no `{name}` token, and only the ChatML chat format is supported")
            })
        };
        let (_, message_end) = (marker(MESSAGE_START)?, marker(MESSAGE_END)?);
        let bytes = token_bytes_from_tokenizer_json(&json)
            .map_err(|error| unreadable(error.to_string()))?;
        let trie = TokTrie::from(&TokRxInfo::new(bytes.len() as u32, message_end), &bytes);
        Ok(Self { tokenizer, trie })
    }

    pub fn marker(&self, name: &str) -> Option<TokenId> {
        self.tokenizer.token_to_id(name)
    }

    pub fn encode_prompt(&self, prompt: &[Piece]) -> Vec<TokenId> {
        // Adjacent texts are encoded as one, since a token may span them.
        let (mut tokens, mut text) = (Vec::new(), String::new());
        for piece in prompt {
            match piece {
                Piece::Text(more) => text.push_str(more),
                Piece::Marker(name) => match self.marker(name) {
                    Some(marker) => {
                        tokens.extend(self.encode(&std::mem::take(&mut text)));
                        tokens.push(marker);
                    }
                    None => text.push_str(name),
                },
            }
        }
        tokens.extend(self.encode(&text));
        tokens
    }

    fn encode(&self, text: &str) -> Vec<TokenId> {
        match self.tokenizer.encode_fast(text, false) {
            Ok(encoding) => encoding.get_ids().to_vec(),
            Err(_) => self.trie.greedy_tokenize(text.as_bytes()),
        }
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<TokenId> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.encode(text))
    }
}
