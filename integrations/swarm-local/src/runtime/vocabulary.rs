//! The tokenizer, in the form that llguidance needs too.

use llguidance::token_bytes_from_tokenizer_json;
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenId, TokenizerEnv};
use serde_json::Value;
use tokenizers::Tokenizer;

/// A part of a ChatML prompt.
pub(crate) enum Piece {
    /// Opens a message in this role.
    Open(&'static str),
    Text(String),
    Close,
    /// Later prompts are likely to begin with everything up to here.
    Checkpoint,
}

pub(super) struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    start_of_message: TokenId,
    pub end_of_message: TokenId,
}

impl Vocabulary {
    /// Reads a `tokenizer.json`, or says why it is of no use.
    pub fn new(json: &Value) -> Result<Self, String> {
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
        let (start_of_message, end_of_message) = (marker("<|im_start|>")?, marker("<|im_end|>")?);
        let bytes =
            token_bytes_from_tokenizer_json(json).map_err(|error| unreadable(error.to_string()))?;
        let trie = TokTrie::from(&TokRxInfo::new(bytes.len() as u32, end_of_message), &bytes);
        Ok(Self { tokenizer, trie, start_of_message, end_of_message })
    }

    /// The prompt's tokens, and the position of each checkpoint among them.
    pub fn encode_prompt(&self, prompt: &[Piece]) -> (Vec<TokenId>, Vec<usize>) {
        let (mut tokens, mut checkpoints) = (Vec::new(), Vec::new());
        for piece in prompt {
            match piece {
                Piece::Open(role) => {
                    tokens.push(self.start_of_message);
                    tokens.extend(self.encode(&format!("{role}\n")));
                }
                Piece::Text(text) => tokens.extend(self.encode(text)),
                Piece::Close => {
                    tokens.push(self.end_of_message);
                    tokens.extend(self.encode("\n"));
                }
                Piece::Checkpoint => checkpoints.push(tokens.len()),
            }
        }
        (tokens, checkpoints)
    }

    pub fn encode(&self, text: &str) -> Vec<TokenId> {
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
