//! Where a value lies in its document.

use std::ops::Range;

/// One value. Nodes are in document order, so a container's contents follow it directly.
///
/// The four offsets of a string under a key are four stops in a row, which are copied as one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Node {
    /// The quotes around the key, for a member of an object.
    pub key_open: u32,
    pub key_close: u32,
    /// The value's first and last byte.
    pub first: u32,
    pub last: u32,
    /// Two flags, and above them how many nodes the value contains.
    pub flags_and_contents: u32,
}

impl Node {
    /// With an empty key, no flags and no contents.
    pub const BARE: Self = Self { key_open: 0, key_close: 1, first: 0, last: 0, flags_and_contents: 0 };
    /// The key has an escape other than `\"`, `\\`, `\n`, `\r` or `\t`.
    pub const UNUSUAL_KEY: u32 = 1;
    /// The value is a string with such an escape.
    pub const UNUSUAL_TEXT: u32 = 2;

    pub fn mark(&mut self, flag: u32) {
        self.flags_and_contents |= flag;
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags_and_contents & flag != 0
    }

    /// Whether it has neither flags nor contents.
    pub fn is_plain(&self) -> bool {
        self.flags_and_contents == 0
    }

    /// Ends a container. A node takes two bytes at least, so the count fits.
    pub fn close(&mut self, last: usize, contents: usize) {
        self.last = last as u32;
        self.flags_and_contents |= (contents as u32) << 2;
    }

    pub fn contents(&self) -> usize {
        self.flags_and_contents as usize >> 2
    }

    /// The bytes between the key's quotes.
    pub fn key(&self) -> Range<usize> {
        self.key_open as usize + 1..self.key_close as usize
    }

    pub fn value(&self) -> Range<usize> {
        self.first as usize..self.last as usize + 1
    }
}
