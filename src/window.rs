//! Looks at bytes 64 at a time, with the vector instructions that the processor has.

use fearless_simd::{prelude::*, u8x64};

/// The first 64 bytes, with NULs for any that are missing.
#[inline(always)]
pub fn window_at<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    if let Some(window) = bytes.first_chunk::<64>() {
        return u8x64::from_slice(simd, window);
    }
    let mut window = [0; 64];
    window[..bytes.len()].copy_from_slice(bytes);
    u8x64::from_slice(simd, &window)
}

/// The first offset that `picks` sets a bit for and `is_wanted` confirms. To judge a byte, `picks`
/// may look at up to `reach` bytes after it.
#[inline(always)]
pub fn find<S: Simd>(
    simd: S,
    bytes: &[u8],
    reach: usize,
    picks: impl Fn(u8x64<S>) -> u64,
    mut is_wanted: impl FnMut(usize) -> bool,
) -> Option<usize> {
    let mut from = 0;
    while from < bytes.len() {
        // The last window ends with the bytes, which costs less than padding it.
        let start = from.min(bytes.len().saturating_sub(64));
        let end = if start + 64 < bytes.len() { start + 64 - reach } else { bytes.len() };
        let window = window_at(simd, &bytes[start..]);
        let mut picked = (picks(window) & !0 >> (64 - (end - start))) >> (from - start);
        while picked != 0 {
            let at = from + picked.trailing_zeros() as usize;
            if is_wanted(at) {
                return Some(at);
            }
            picked &= picked - 1;
        }
        from = end;
    }
    None
}

#[test]
fn finds_a_pair_at_any_place_and_nothing_in_the_padding() {
    use fearless_simd::{Level, dispatch};
    let first = |bytes: &[u8]| {
        dispatch!(Level::new(), simd => find(
            simd,
            bytes,
            1,
            |window| window.simd_eq(0).to_bitmask() & !window.simd_eq(b'x').to_bitmask() >> 1,
            |_| true,
        ))
    };
    for (before, after) in (0..200).flat_map(|before| [0, 1, 70].map(|after| (before, after))) {
        let mut bytes = [vec![b'a'; before], b"\0y".to_vec(), vec![b'a'; after]].concat();
        assert_eq!(first(&bytes), Some(before));
        bytes[before + 1] = b'x';
        assert_eq!(first(&bytes), None);
    }
}
