//! What a conversation has already said, so that each thing reaches a sink once.
//!
//! Logs write records again, update messages in place, repeat token counts and rewind. Readers
//! pass all of that on as they find it, and it is sorted out here for every format alike.

use crate::digest::{self, Digest, DigestMap, DigestSet};
use crate::event::{Block, Event, Rewind, Usage};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::hash_map::Entry;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// Each record's first block. Most have no other, and so cost a single entry.
    #[serde(with = "digest::packed_pairs")]
    records: DigestMap<Digest>,
    #[serde(with = "digest::packed")]
    other_blocks: DigestSet,
    /// The tokens reported so far for each response.
    reported: DigestMap<Usage>,
    /// The number of the latest exchange.
    exchange: u32,
    /// The exchanges that have not been withdrawn, in order.
    standing: Vec<u32>,
    /// The latest exchange that began under each parent.
    #[serde(with = "digest::packed_pairs")]
    children: DigestMap<u32>,
}

impl History {
    pub fn exchange(&self) -> u32 {
        self.exchange
    }

    /// Leaves in the event what is new, and flags it if nothing is.
    pub fn admit(&mut self, event: &mut Event<'_>) {
        let inherited = event.replayed;
        let is_new = event.id.is_empty() || self.keep_new_blocks(event);
        event.usage = event.usage.and_then(|usage| self.unreported(usage, event)).filter(|_| !inherited);

        let rewind = event.rewind.take().filter(|_| is_new && !event.replayed);
        event.rewind = rewind.and_then(|rewind| self.withdraw(rewind)).map(Rewind::From);
        if event.is_prompt() && !event.replayed {
            self.exchange += 1;
            self.standing.push(self.exchange);
        }
        event.exchange = self.exchange;
    }

    /// Says whether the event's id is new.
    fn keep_new_blocks(&mut self, event: &mut Event<'_>) -> bool {
        let id = event.id.digest(0);
        let blocks: SmallVec<Digest, 4> = event.blocks.iter().map(|block| block_digest(id, block)).collect();
        let first = match self.records.entry(id) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert(blocks.first().copied().unwrap_or(0));
                self.other_blocks.extend(blocks.iter().skip(1));
                return true;
            }
        };
        let is_new = |block: &Digest| *block != first && !self.other_blocks.contains(block);
        if blocks.iter().any(is_new) {
            let mut digests = blocks.iter();
            event.blocks.retain(|_| digests.next().is_some_and(is_new));
            self.other_blocks.extend(blocks);
        } else {
            event.replayed = true;
        }
        false
    }

    fn unreported(&mut self, usage: Usage, event: &Event<'_>) -> Option<Usage> {
        let Some(response) = [&event.message_id, &event.id].into_iter().find(|id| !id.is_empty()) else {
            return Some(usage);
        };
        let reported = self.reported.entry(response.digest(0)).or_default();
        let new = usage.zip(*reported, u64::saturating_sub);
        *reported = usage.zip(*reported, u64::max);
        Some(new).filter(|new| *new != Usage::default())
    }

    /// The first exchange that the rewind withdraws, if it withdraws any.
    fn withdraw(&mut self, rewind: Rewind) -> Option<u32> {
        let position = |from| self.standing.partition_point(|&exchange| exchange < from);
        let kept = match rewind {
            Rewind::From(from) => position(from),
            Rewind::Last(count) => self.standing.len().saturating_sub(count as usize),
            Rewind::IfSibling(parent) => position(self.children.insert(parent, self.exchange + 1)?),
        };
        self.standing.drain(kept..).next()
    }
}

/// Calls and results are known by their id where they have one, and text by itself.
pub fn block_digest(record: Digest, block: &Block<'_>) -> Digest {
    match block {
        Block::ToolUse(call) if call.id.is_empty() => {
            call.input.with(|input| digest::extend(call.name.digest(record ^ 1), input.written()))
        }
        Block::ToolUse(call) => call.id.digest(record ^ 1),
        Block::ToolResult(result) if result.tool_use_id.is_empty() => result.content.digest(record ^ 2),
        Block::ToolResult(result) => result.tool_use_id.digest(record ^ 2),
        Block::Thinking(text) => text.digest(record ^ 3),
        Block::Text(text)
        | Block::Wrapped { words: text, .. }
        | Block::Injected(text)
        | Block::Turn(text)
        | Block::Plain(text) => text.digest(record),
    }
}
