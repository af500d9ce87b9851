//! Decodes the inside of a JSON string that the parser has accepted.

use super::scan::openers;
use crate::window::window_at;
use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};
use std::borrow::Cow;

/// Bytes as text, with U+FFFD for what is not UTF-8.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Borrows unless there is an escape. A lone surrogate becomes U+FFFD.
pub(super) fn decode(written: &[u8]) -> Cow<'_, str> {
    // Most strings that are decoded are names, for which a call to `memchr` costs more than a look.
    let has_escape =
        if written.len() < 16 { written.contains(&b'\\') } else { memchr::memchr(b'\\', written).is_some() };
    if !has_escape {
        return lossy(written);
    }
    let text = unescape(written, |text, _| text.extend_from_slice("\u{fffd}".as_bytes()));
    lossy(&text).into_owned().into()
}

/// The bytes that `written` stands for, leaving each lone surrogate to `lone`.
pub(crate) fn unescape(written: &[u8], mut lone: impl FnMut(&mut Vec<u8>, u16)) -> Vec<u8> {
    let mut text = Vec::with_capacity(written.len() + 64);
    dispatch!(Level::new(), simd => unescape_into(simd, written, &mut text, &mut lone));
    text
}

/// Undoes all the usual escapes of 64 bytes at once, and stops only at the others.
#[inline(always)]
fn unescape_into<S: Simd>(
    simd: S,
    mut written: &[u8],
    text: &mut Vec<u8>,
    lone: &mut dyn FnMut(&mut Vec<u8>, u16),
) {
    while !written.is_empty() {
        let window = window_at(simd, written);
        let openers = openers(window.simd_eq(b'\\').to_bitmask());
        let is_escaped = mask8x64::from_bitmask(simd, openers << 1);
        let mut meant = window;
        for (letter, meaning) in [(b'n', b'\n'), (b't', b'\t'), (b'r', b'\r')] {
            meant = (is_escaped & window.simd_eq(letter)).select(u8x64::splat(simd, meaning), meant);
        }
        let start = text.len();
        text.extend_from_slice(meant.compress(mask8x64::from_bitmask(simd, !openers)).as_array());

        let rare_letters = (window.simd_eq(b'u') | window.simd_eq(b'b') | window.simd_eq(b'f')).to_bitmask();
        // The letter of an escape that opens on the last byte is not in sight.
        let stops = openers & (rare_letters >> 1 | 1 << 63);
        if stops == 0 && written.len() > 64 {
            text.truncate(start + openers.count_zeros() as usize);
            written = &written[64..];
            continue;
        }
        let len = written.len().min(stops.trailing_zeros() as usize);
        let undone = openers & !(!0_u64).unbounded_shl(len as u32);
        text.truncate(start + len - undone.count_ones() as usize);
        written = match &written[len..] {
            rest @ [b'\\', b'u', ..] => push_code_units(rest, text, lone),
            [b'\\', letter @ (b'b' | b'f'), rest @ ..] => {
                text.push(if *letter == b'b' { 0x08 } else { 0x0c });
                rest
            }
            rest => rest,
        };
    }
}

/// Appends the run of `\u` escapes that `written` starts with, and returns what follows it.
fn push_code_units<'w>(
    mut written: &'w [u8],
    text: &mut Vec<u8>,
    lone: &mut dyn FnMut(&mut Vec<u8>, u16),
) -> &'w [u8] {
    let units = std::iter::from_fn(|| {
        let digits;
        (digits, written) = written.strip_prefix(b"\\u")?.split_first_chunk::<4>()?;
        Some(digits.iter().fold(0, |unit, digit| unit << 4 | u16::from((digit & 0xf) + 9 * (digit >> 6))))
    });
    for decoded in char::decode_utf16(units) {
        match decoded {
            Ok(character) => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Err(error) => lone(text, error.unpaired_surrogate()),
        }
    }
    written
}
