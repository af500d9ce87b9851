//! Operations on decoded text. Each takes linear time, and copies only if it changes something.

mod candidates;
mod codes;
pub mod elements;
mod mask;
mod noise;
pub mod python;

pub use codes::{MARKER_START, may_hold_marker, remove_codes};
pub use mask::{has_credential, mask, mask_labels, may_hold_credential, unfinished_key};
pub use noise::remove_noise;
pub use python::{is_space, strip};

use std::borrow::Cow;
use std::ops::Range;

/// Builds a text from another by replacing ranges of it, from left to right.
struct Edits<'a> {
    text: &'a str,
    edited: Option<String>,
    /// Everything before this offset has been copied or replaced.
    done: usize,
}

impl<'a> Edits<'a> {
    /// Runs `edit` over the text, which comes back untouched if nothing was replaced.
    fn apply<'t>(text: Cow<'t, str>, edit: impl FnOnce(&mut Edits<'_>)) -> Cow<'t, str> {
        let mut edits = Edits { text: &text, edited: None, done: 0 };
        edit(&mut edits);
        match edits.edited {
            Some(edited) => Cow::Owned(edited + &text[edits.done..]),
            None => text,
        }
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        let edited = self.edited.get_or_insert_with(|| String::with_capacity(self.text.len()));
        edited.push_str(&self.text[self.done..range.start]);
        edited.push_str(with);
        self.done = range.end;
    }
}

/// The texts with a line feed between them. A single one is not copied.
pub fn join_lines<'t>(texts: impl Iterator<Item = Cow<'t, str>>) -> Cow<'t, str> {
    texts.reduce(|text, next| (text.into_owned() + "\n" + &next).into()).unwrap_or_default()
}

/// The offset of each line.
fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1))
}

/// The offset of each `>` that has only white space before it on its line.
pub fn quote_marks(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'>', text.as_bytes()).filter(|&at| {
        let before = text[..at].trim_end_matches(|c| c != '\n' && is_space(c));
        before.is_empty() || before.ends_with('\n')
    })
}

/// The first `count` characters, if there are more than that.
pub fn cut_at(text: &str, count: usize) -> Option<&str> {
    if text.len() <= count {
        return None;
    }
    if text.as_bytes()[..count].is_ascii() {
        return Some(&text[..count]);
    }
    // `Chars` skips many characters at a time, which `CharIndices` does not.
    let mut rest = text.chars();
    let next = rest.nth(count)?;
    Some(&text[..text.len() - rest.as_str().len() - next.len_utf8()])
}

/// Turns CRLF and lone CR into LF.
pub fn unix_newlines(text: Cow<'_, str>) -> Cow<'_, str> {
    Edits::apply(text, |edits| {
        for at in memchr::memchr_iter(b'\r', edits.text.as_bytes()) {
            edits.replace(at..at + 1, if edits.text[at + 1..].starts_with('\n') { "" } else { "\n" });
        }
    })
}
