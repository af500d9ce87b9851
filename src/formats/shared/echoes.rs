//! Knows a message again when it is stored a second time, in the same log or in another.

use crate::digest::{Digest, extend};
use crate::event::{Block, Event, Text};
use crate::json::Json;

/// Copies differ in their spacing and in what is appended, so only the opening is compared.
const OPENING_LEN: usize = 256;

/// A digest of who speaks and how they begin. `None` if nothing is said.
pub fn fingerprint(event: &Event<'_>) -> Option<Digest> {
    let (mut opening, mut len) = ([0; OPENING_LEN], 0);
    for words in event.blocks.iter().filter_map(Block::words) {
        let words = words.get();
        let marks = words.bytes().filter(|byte| !byte.is_ascii_whitespace());
        len += opening[len..].iter_mut().zip(marks).map(|(slot, byte)| *slot = byte).count();
    }
    (len > 0).then(|| extend(event.kind as u64, &opening[..len]))
}

/// A shorter id of a response may not be unique among files. Local servers count from 1.
pub const MIN_UNIQUE_LEN: usize = 24;

/// An id for a response, if it is long enough to be unique.
pub fn response_id(id: Json<'_>) -> Text<'_> {
    if id.written_str().is_some_and(|id| id.len() >= MIN_UNIQUE_LEN) { id.text() } else { Text::Absent }
}
