//! A response of `/api/chat`. A body is read like a stream of one line.

use serde_json::Value;

use super::output_cap;
use crate::models::wire::draft::add_part;
use crate::models::wire::json::parse;
use crate::models::wire::value::{Fields, count, into_items, into_text};
use crate::models::wire::{Decoder, Draft, classify, failure, markup};
use crate::models::{ModelError, ModelErrorKind, ToolCall};

#[derive(Default)]
pub(crate) struct Reader {
    text: markup::Text,
    thinking: String,
    done_reason: String,
}

impl Decoder for Reader {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let mut line: Value = parse(data)?;
        if !line["error"].is_null() {
            return Err(classify::reported(&line));
        }
        let mut message = line.remove("message");
        if !message["content"].is_string() && line["done"] != true {
            return Err(failure::malformed("it has no `message`"));
        }
        draft.set_model(line.text("model"));
        draft.keep(message.text("content").len() + message.text("thinking").len())?;
        draft.show_reasoning("thinking", 0, message.text("thinking"));
        self.text.push(message.text("content"), draft);
        self.thinking.push_str(message.text("thinking"));
        for mut call in into_items(message.remove("tool_calls")) {
            draft.keep_json(&call.to_string())?;
            let mut function = call.remove("function");
            let [id, name, arguments] =
                [call.remove("id"), function.remove("name"), function.remove("arguments")]
                    .map(into_text);
            add_part(&mut draft.reply.calls, ToolCall { id, name, arguments })?;
        }
        if line["done"] == true {
            draft.ended = true;
            draft.reply.usage.input_tokens = count(&line["prompt_eval_count"]);
            draft.reply.usage.output_tokens = count(&line["eval_count"]);
            self.done_reason = into_text(line.remove("done_reason"));
        }
        Ok(())
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        self.event(body, draft)
    }

    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let usage = draft.reply.usage;
        let at_cap = output_cap(draft.request.settings).is_some_and(|c| usage.output_tokens >= c);
        match &*self.done_reason {
            _ if !draft.ended => return Err(draft.cut()),
            // Ollama gives the same reason for the cap and for a full context.
            "length" if !at_cap => {
                let why = format!(
                    "the reply was unfinished at {} tokens of context, which is the end of the \
                     context window, unless the Modelfile sets `num_predict`",
                    usage.total_tokens()
                );
                return Err(ModelError::new(ModelErrorKind::ContextOverflow, why));
            }
            "" => return Err(failure::cut()),
            reason => failure::ending(reason)?,
        }
        if !self.thinking.is_empty() {
            draft.add_reasoning(&self.thinking);
            draft.set_state(std::mem::take(&mut self.thinking));
        }
        std::mem::take(&mut self.text).finish(draft);
        Ok(())
    }

    fn streams_json_lines(&self) -> bool {
        true
    }
}
