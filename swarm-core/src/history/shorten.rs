//! A message as a model is shown it when the whole does not fit.
//!
//! Sizes are in bytes. No tokeniser is needed, since a size is only ever compared with that of a
//! request which a model has refused.

use std::fmt::Write;

use serde_json::json;

use super::{Call, File, Message};

/// What an API adds around a message or a call.
const OVERHEAD: usize = 32;
/// About as many tokens as an image takes.
const IMAGE_SIZE: usize = 4096;
/// The room for the mark in a shortened text.
const MARK_SIZE: usize = 96;
/// No text is cut to less.
const SMALLEST_TEXT: usize = 2 * MARK_SIZE;

/// The largest size to which the items can be cut so that together they take no more than `room`.
pub(crate) fn fair_share(sizes: impl IntoIterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes: Vec<usize> = sizes.into_iter().collect();
    sizes.sort_unstable();
    for (rest, size) in (1..=sizes.len()).rev().zip(sizes) {
        if size > room / rest {
            return room / rest;
        }
        room -= size;
    }
    usize::MAX
}

/// A text file counts among the texts instead.
fn file_size(file: &File) -> usize {
    if file.is_text() { 0 } else { IMAGE_SIZE.max(file.size() / 4) }
}

impl Message {
    /// Roughly what it adds to a request.
    pub(crate) fn size(&self) -> usize {
        self.overhead() + self.text_sizes().sum::<usize>() + self.attachments_size()
    }

    /// A copy of about this size, which says wherever something is left out.
    pub(crate) fn shortened(&self, size: usize) -> Self {
        let mut short = self.clone();
        short.calls.truncate(self.calls_that_fit(size));
        let mut room = size.saturating_sub(short.overhead());
        let texts = short.text_sizes().sum::<usize>();
        let mut for_attachments = room.saturating_sub(texts).max(room / 2);
        let mut fits = |size| {
            let left = for_attachments.checked_sub(size);
            for_attachments = left.unwrap_or(for_attachments);
            left.is_some()
        };
        short.images.retain(|_| fits(IMAGE_SIZE));
        short.files.retain(|file| fits(file_size(file)));
        for call in &mut short.calls {
            call.files.retain(|file| fits(file_size(file)));
        }
        room = room.saturating_sub(short.attachments_size());

        let share = fair_share(short.text_sizes(), room).max(SMALLEST_TEXT);
        let mut is_reply_changed = cut(&mut short.text, share);
        let in_results = short.calls.iter_mut().flat_map(|call| &mut call.files);
        for file in short.files.iter_mut().chain(in_results) {
            if let Some(mut text) = file.text()
                && cut(&mut text, share)
            {
                file.url = File::holding(&file.media_type, text.as_bytes()).url;
            }
        }
        let attached = |message: &Self| message.images.len() + message.files.len();
        let left_out = attached(self) - attached(&short);
        note_attachments(&mut short.text, left_out);
        for (call, whole) in short.calls.iter_mut().zip(&self.calls) {
            cut(&mut call.result, share);
            note_attachments(&mut call.result, whole.files.len() - call.files.len());
            call.note.iter_mut().for_each(|note| _ = cut(note, share));
            if cut(&mut call.arguments, share) {
                // Every API wants an object here.
                call.arguments = json!({ "shortened": call.arguments }).to_string();
                is_reply_changed = true;
            }
        }
        let more = self.calls.len() - short.calls.len();
        if let Some(last) = short.calls.last_mut().filter(|_| more > 0) {
            _ = write!(
                last.result,
                "\n[Shortened to fit: {more} more calls were made, and are left out]"
            );
            is_reply_changed = true;
        }
        if is_reply_changed {
            // The provider's copy and its signatures are of the whole reply.
            short.provider_state = None;
        }
        short
    }

    /// How many of its first calls fit when each is cut as far as it can be. The first always stays.
    fn calls_that_fit(&self, size: usize) -> usize {
        let mut used = 0;
        let fits = |call: &&Call| {
            let texts = [&call.arguments, &call.result].map(|text| text.len().min(SMALLEST_TEXT));
            used += OVERHEAD + texts[0] + texts[1];
            used <= size
        };
        self.calls.iter().take_while(fits).count().max(1)
    }

    fn overhead(&self) -> usize {
        OVERHEAD * (1 + self.calls.len())
    }

    fn text_sizes(&self) -> impl Iterator<Item = usize> {
        let of_call = |call: &Call| [call.arguments.len(), call.result.len()];
        let in_files = self.all_files().filter(|file| file.is_text()).map(File::size);
        self.calls.iter().flat_map(of_call).chain([self.text.len()]).chain(in_files)
    }

    fn attachments_size(&self) -> usize {
        self.images.len() * IMAGE_SIZE + self.all_files().map(file_size).sum::<usize>()
    }

    fn all_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().chain(self.calls.iter().flat_map(|call| &call.files))
    }
}

/// Keeps the start and the end, where a total or a question often is. False if it fits already.
fn cut(text: &mut String, size: usize) -> bool {
    if text.len() <= size {
        return false;
    }
    let kept = size - MARK_SIZE;
    let start = text.floor_char_boundary(kept - kept / 4);
    let end = text.ceil_char_boundary(text.len() - kept / 4);
    let (left_out, whole) = (end - start, text.len());
    let mark = format!("\n[Shortened to fit: {left_out} of {whole} bytes are left out here]\n");
    text.replace_range(start..end, &mark);
    true
}

fn note_attachments(text: &mut String, left_out: usize) {
    if left_out > 0 {
        _ = write!(text, "\n[Shortened to fit: {left_out} attachments are left out]");
    }
}
