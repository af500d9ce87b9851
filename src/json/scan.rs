//! The offsets at which a string needs a second look.
//!
//! Nineteen bytes in twenty of a log are inside strings that no sink reads. With these offsets the
//! parser crosses a string in one step and still rejects everything that JSON forbids there.

use crate::window::window_at;
use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64, u64x8};

/// Each unescaped quote, control character and unusual escape, in order, and then the end.
///
/// A stop does not depend on whether its byte is inside a string, so parsing can start anywhere:
/// a damaged line cannot spoil the next one.
#[derive(Debug, Default)]
pub(super) struct Stops {
    /// Room to write into. Only `..count` are stops.
    offsets: Vec<u32>,
    count: usize,
    /// How many of them lie before the end of the value that was parsed last.
    pub passed: usize,
}

impl Stops {
    pub(super) const fn new() -> Self {
        Self { offsets: Vec::new(), count: 0, passed: 0 }
    }

    pub(super) fn scan(&mut self, bytes: &[u8]) {
        self.scan_at(Level::new(), bytes);
    }

    fn scan_at(&mut self, level: Level, bytes: &[u8]) {
        self.count = dispatch!(level, simd => scan(simd, bytes, &mut self.offsets));
    }

    /// Which stop is the first at or after `at`.
    #[inline]
    pub(super) fn first_from(&self, at: usize) -> usize {
        match self.offsets().get(self.passed..) {
            // In a log, the next value starts after one line feed.
            Some(&[line_feed, next, ..]) if (line_feed + 1..=next).contains(&(at as u32)) => self.passed + 1,
            _ => self.offsets().partition_point(|&stop| (stop as usize) < at),
        }
    }

    pub(super) fn offsets(&self) -> &[u32] {
        &self.offsets[..self.count]
    }
}

/// How many chunks of 64 bytes go through each step of a scan together.
const RUN: usize = 64;

/// Returns how many offsets it wrote.
#[inline(always)]
fn scan<S: Simd>(simd: S, bytes: &[u8], offsets: &mut Vec<u32>) -> usize {
    let mut marks = Marks { backslashes: [0; RUN + 1], quotes_and_controls: [0; RUN], usual: [0; RUN] };
    let mut count = 0;
    for start in (0..=bytes.len()).step_by(64 * RUN) {
        let chunks = marks.find(simd, &bytes[start..]);
        let stops = marks.stops(chunks);
        let mut occupied = nonzero(simd, &stops) & !0 >> (RUN - chunks);
        while occupied != 0 {
            let chunk = occupied.trailing_zeros() as usize;
            let Some(room) = offsets[count..].first_chunk_mut() else {
                offsets.resize(count + 64 + (count / 4).max(64), 0);
                continue;
            };
            write_offsets(simd, stops[chunk], (start + 64 * chunk) as u32, room);
            count += stops[chunk].count_ones() as usize;
            occupied &= occupied - 1;
        }
    }
    // The NULs that pad the last chunk are all stops, of which the first marks the end.
    count - (63 - bytes.len() % 64)
}

/// What stops are made of: one bit a byte, and one word for each chunk of a run.
struct Marks {
    /// The first word is of the chunk before the run.
    backslashes: [u64; RUN + 1],
    quotes_and_controls: [u64; RUN],
    /// What may follow a backslash without being a stop: `"`, `\`, `n`, `r` and `t`.
    usual: [u64; RUN],
}

impl Marks {
    /// Marks the run that the bytes start with, and says how many chunks it has.
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> usize {
        self.backslashes[0] = self.backslashes[RUN];
        let (chunks, rest) = bytes.as_chunks::<64>();
        for (place, chunk) in chunks.iter().enumerate().take(RUN) {
            self.mark(place, u8x64::from_slice(simd, chunk));
        }
        if chunks.len() < RUN {
            self.mark(chunks.len(), window_at(simd, rest));
        }
        RUN.min(chunks.len() + 1)
    }

    /// Each comparison that yields a mask is dear, so there is one for each word.
    #[inline(always)]
    fn mark<S: Simd>(&mut self, place: usize, chunk: u8x64<S>) {
        const BY_LAST_HEX_DIGIT: &[u8; 16] = b"..r.t.......\\.n.";
        let letters = u8x64::from_fn(chunk.simd, |digit| BY_LAST_HEX_DIGIT[digit % 16]);
        let letters = letters.swizzle_dyn_within_blocks(chunk & 0xf);
        self.usual[place] = (chunk ^ letters).min(chunk ^ b'"').simd_eq(0).to_bitmask();
        // With its second bit flipped, a quote comes right after the controls.
        self.quotes_and_controls[place] = (chunk ^ 2).simd_le(b'"' ^ 2).to_bitmask();
        self.backslashes[place + 1] = chunk.simd_eq(b'\\').to_bitmask();
    }

    /// The stops of the first `chunks` chunks. The other words mean nothing.
    #[inline(always)]
    fn stops(&mut self, chunks: usize) -> [u64; RUN] {
        let ends_in_opener = |backslashes| openers(backslashes) >> 63;
        // How a chunk ends depends on the one before only if it is all backslashes.
        if self.backslashes.iter().fold(false, |any, word| any | (*word == !0)) {
            for place in 0..RUN {
                self.backslashes[place + 1] &= !ends_in_opener(self.backslashes[place]);
            }
        }
        let mut stops = [0; RUN];
        for (place, stops) in stops.iter_mut().enumerate().take(chunks.next_multiple_of(8)) {
            let first_is_escaped = ends_in_opener(self.backslashes[place]);
            let escaped = openers(self.backslashes[place + 1] & !first_is_escaped) << 1 | first_is_escaped;
            *stops = (self.quotes_and_controls[place] & !escaped) | (escaped & !self.usual[place]);
        }
        stops
    }
}

/// A bit for each word that is not zero.
#[inline(always)]
fn nonzero<S: Simd>(simd: S, words: &[u64; RUN]) -> u64 {
    let mut zeros = 0;
    for (place, eight) in words.as_chunks::<8>().0.iter().enumerate() {
        zeros |= u64x8::from_slice(simd, eight).simd_eq(0).to_bitmask() << (8 * place);
    }
    !zeros
}

/// Writes `start` plus the place of each set bit, and anything at all after those.
#[inline(always)]
fn write_offsets<S: Simd>(simd: S, mut bits: u64, start: u32, room: &mut [u32; 64]) {
    // Only the widest vectors can be compressed by one instruction.
    if S::u8s::LEN == 64 && bits.count_ones() <= 32 {
        let places = u8x64::from_fn(simd, |place| place as u8).compress(mask8x64::from_bitmask(simd, bits));
        let (low, high) = places.widen().0.widen();
        (low + start).store_slice(&mut room[..16]);
        if bits.count_ones() > 16 {
            (high + start).store_slice(&mut room[16..32]);
        }
        return;
    }
    for four in room.as_chunks_mut::<4>().0 {
        for offset in four {
            *offset = start + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            return;
        }
    }
}

/// The backslashes that open an escape: in each run of them, the first, the third and so on.
#[inline(always)]
pub(super) fn openers(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let starts = backslashes & !(backslashes << 1);
    // Adding a run's first bit to it clears the run, which leaves those that start on an odd bit.
    let odd_runs = backslashes & backslashes.wrapping_add(starts & EVEN);
    (backslashes & EVEN) ^ odd_runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn stops_one_by_one(bytes: &[u8]) -> Vec<u32> {
        let mut escaped = false;
        let mut stops = Vec::new();
        for (at, &byte) in (0..).zip(bytes.iter().chain(&[0])) {
            let stop = if escaped { !b"ntr\"\\".contains(&byte) } else { byte == b'"' };
            if stop || byte < 0x20 {
                stops.push(at);
            }
            escaped = !escaped && byte == b'\\';
        }
        stops
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn every_level_agrees_with_a_plain_loop(
            padding in prop::sample::select(&[0, 64 * RUN - 200][..]),
            runs in prop::collection::vec(
                (prop::sample::select(&b"\\\\\\\\\\\"\"nrtu.! \n\0a\xe9\xee"[..]), prop_oneof![9 => 1..3_usize, 1 => 0..200_usize]),
                0..80,
            ),
        ) {
            let runs = std::iter::once((b'a', padding)).chain(runs);
            let bytes: Vec<_> = runs.flat_map(|(byte, len)| std::iter::repeat_n(byte, len)).collect();
            for level in [Level::new(), Level::baseline()] {
                let mut stops = Stops::new();
                stops.scan_at(level, &bytes);
                prop_assert_eq!(stops.offsets(), stops_one_by_one(&bytes));
            }
        }
    }
}
