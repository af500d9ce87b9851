//! Finds the few places in a text where a credential could start, 64 bytes at a time.
//!
//! The vendors' prefixes are short and made of common letters, so a search for them stops every
//! few dozen bytes. Long words are far rarer.

use crate::window::window_at;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// Every key opens with at least this many letters, digits, `_`, `-` and `.`.
const MIN_KEY_LEN: usize = 20;
/// The length of the longest escape, after which a key can start within a word.
const LOOK_BEHIND: usize = 6;
/// How many places one window of 64 bytes decides.
const STEP: usize = 64 - LOOK_BEHIND - (MIN_KEY_LEN - 1);

/// The first offset, from `from` on, that starts a long word, `://` or five dashes and a `B`.
pub fn next_candidate(bytes: &[u8], from: usize) -> Option<usize> {
    // Most short texts are names, which are not worth filling a window for.
    if bytes.len() < MIN_KEY_LEN && !bytes.contains(&b':') {
        return None;
    }
    dispatch!(Level::new(), simd => search(simd, bytes, from))
}

#[inline(always)]
fn search<S: Simd>(simd: S, bytes: &[u8], mut from: usize) -> Option<usize> {
    while from < bytes.len() {
        let start = from.saturating_sub(LOOK_BEHIND);
        let found = candidates_in(window_at(simd, &bytes[start..]));
        let decided = (found >> (from - start)) & ((1 << STEP) - 1);
        if decided != 0 {
            return Some(from + decided.trailing_zeros() as usize);
        }
        from += STEP;
    }
    None
}

#[inline(always)]
fn candidates_in<S: Simd>(window: u8x64<S>) -> u64 {
    let letters = ((window | 0x20) - b'a').simd_lt(26).to_bitmask();
    let alphanumerics = letters | (window - b'0').simd_lt(10).to_bitmask();
    let dashes = window.simd_eq(b'-').to_bitmask();
    let backslashes = window.simd_eq(b'\\').to_bitmask();
    let slashes = window.simd_eq(b'/').to_bitmask();

    let marks = dashes | (window.simd_eq(b'_') | window.simd_eq(b'.')).to_bitmask();
    let mut long = alphanumerics | marks;
    for shift in [1, 2, 4, 8, MIN_KEY_LEN - 16] {
        long &= long >> shift;
    }
    let after_escapes = backslashes << 2 | window.simd_eq(b'%').to_bitmask() << 3 | backslashes << 6;
    // Base64 is full of long words. A prefix has a mark in it, or is like `AKIA` or `eyJ`.
    let mut prefixes = window.simd_eq(b'A').to_bitmask() | window.simd_eq(b'J').to_bitmask() >> 2;
    for place in 2..=6 {
        prefixes |= marks >> place;
    }
    let words = long & letters & prefixes & (!(alphanumerics << 1) | after_escapes);
    let urls = window.simd_eq(b':').to_bitmask() & slashes >> 1 & slashes >> 2;
    let armour = dashes & dashes >> 4 & window.simd_eq(b'B').to_bitmask() >> 5;
    words | urls | armour
}
