//! Looks for several short strings in one pass, which takes little longer than a pass for one.

use crate::window::window_at;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// A fixed number keeps them all in registers.
const SIGNS: usize = 4;

pub struct Signs<'s> {
    /// Each string, and the place in it of the two bytes that are looked for first.
    signs: [(&'s [u8], usize); SIGNS],
}

impl<'s> Signs<'s> {
    /// Takes one to four strings, each at least two bytes long.
    pub fn new(signs: impl Iterator<Item = &'s [u8]> + Clone) -> Self {
        debug_assert!(signs.clone().count() <= SIGNS);
        let rare_pair = |sign: &[u8]| sign.windows(2).position(|pair| !pair[0].is_ascii_lowercase());
        let mut signs = signs.cycle().map(|sign| (sign, rare_pair(sign).unwrap_or(0)));
        Self { signs: std::array::from_fn(|_| signs.next().unwrap_or_default()) }
    }

    /// An offset within the first of the strings that occurs.
    pub fn find(&self, bytes: &[u8]) -> Option<usize> {
        dispatch!(Level::new(), simd => self.search(simd, bytes))
    }

    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, bytes: &[u8]) -> Option<usize> {
        let pairs = self.signs.map(|(sign, at)| (sign[at], sign[at + 1]));
        let mut rest = bytes;
        while !rest.is_empty() {
            let mut found = match rest.first_chunk::<65>() {
                Some(whole) => pairs_in(window_at(simd, whole), window_at(simd, &whole[1..]), pairs),
                None => pairs_in(window_at(simd, rest), window_at(simd, &rest[1..]), pairs),
            };
            while found != 0 {
                let at = bytes.len() - rest.len() + found.trailing_zeros() as usize;
                if self.is_at(bytes, at) {
                    return Some(at);
                }
                found &= found - 1;
            }
            rest = rest.get(64..).unwrap_or_default();
        }
        None
    }

    fn is_at(&self, bytes: &[u8], at: usize) -> bool {
        self.signs.iter().any(|&(sign, pair)| at >= pair && bytes[at - pair..].starts_with(sign))
    }
}

#[inline(always)]
fn pairs_in<S: Simd>(firsts: u8x64<S>, seconds: u8x64<S>, pairs: [(u8, u8); SIGNS]) -> u64 {
    let mut found = firsts.simd_eq(pairs[0].0) & seconds.simd_eq(pairs[0].1);
    for &(first, second) in &pairs[1..] {
        found |= firsts.simd_eq(first) & seconds.simd_eq(second);
    }
    found.to_bitmask()
}

#[test]
fn finds_a_sign_at_any_place() {
    let signs = Signs::new([&b"\\u"[..], b"entered_review"].into_iter());
    for padding in (0..140).map(|len| "_r\\e".chars().cycle().take(len).collect::<String>()) {
        assert_eq!(signs.find(padding.as_bytes()), None);
        assert_eq!(signs.find(format!("{padding}\\u").as_bytes()), Some(padding.len()));
        assert_eq!(signs.find(format!("{padding}entered_review \\u").as_bytes()), Some(padding.len() + 7));
    }
}
