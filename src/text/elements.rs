//! Finds and cuts the `<tag>…</tag>` elements in which programs wrap their own text.

use super::{Edits, is_space, line_starts, strip};
use memchr::memmem;
use std::borrow::Cow;

/// Which elements count as a program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Those that start a line and hold no blank line.
    OneParagraph,
    /// The same, outside code blocks.
    OneParagraphOfProse,
    /// Those of any length outside code blocks that start a line, the text or follow another.
    AnyLength,
}

/// Cuts the elements that a program added. One that the speaker mentions within a line, leaves
/// unclosed or pastes in a code block stays.
pub fn cut<'t>(text: Cow<'t, str>, tags: &[&str]) -> Cow<'t, str> {
    let text = cut_within(text, tags, Reach::AnyLength);
    if !text.trim_end_matches(is_space).ends_with('>') {
        return text;
    }
    match tags.iter().find_map(|tag| before_appended(&text, tag)) {
        Some(before) => before.to_owned().into(),
        None => text,
    }
}

/// The text before an element that a program appended to it: one that ends the text and is set
/// off by a line break, or by nothing at all, rather than being part of a sentence.
pub fn before_appended<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let open = text.trim_end_matches(is_space).strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")?;
    let (before, body) = open.rsplit_once(&format!("<{tag}>"))?;
    let is_set_off =
        !before.ends_with([' ', '\t']) || body.starts_with('\n') && !strip(last_line(before)).is_empty();
    (is_set_off && !body.contains(&format!("</{tag}>"))).then_some(before)
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}

/// The body of the first `<tag>` or `<tag attribute="…">` anywhere in the text.
pub fn body<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    bodies(text, tag).next()
}

/// The bodies of all such elements.
pub fn bodies<'t>(text: &'t str, tag: &str) -> impl Iterator<Item = &'t str> {
    let close = format!("</{tag}>");
    let mut rest = text;
    std::iter::from_fn(move || {
        let at = memchr::memchr_iter(b'<', rest.as_bytes()).find(|&at| opens(&rest[at..], tag))?;
        let (body, after) = rest[at..].split_once('>')?.1.split_once(&close)?;
        rest = after;
        Some(body)
    })
}

/// Whether the text starts with an opening `tag`.
pub fn opens(text: &str, tag: &str) -> bool {
    // Most tags differ in their first letter, which takes no call to see.
    let name = text.strip_prefix('<').filter(|name| name.bytes().next() == tag.bytes().next());
    let after = name.and_then(|name| name.strip_prefix(tag));
    after.is_some_and(|after| after.starts_with(|c| c == '>' || is_space(c)))
}

pub(super) fn cut_within<'t>(text: Cow<'t, str>, tags: &[&str], reach: Reach) -> Cow<'t, str> {
    let opens_any = |at: usize| tags.iter().any(|tag| opens(&text[at..], tag));
    if !memchr::memchr_iter(b'<', text.as_bytes()).any(opens_any) {
        return text;
    }
    Edits::apply(text, |edits| {
        let text = edits.text;
        let mut elements = Elements::new(text, tags, reach);
        let mut fence = Fence::default();
        for line in line_starts(text) {
            if line < edits.done || (reach != Reach::OneParagraph && fence.covers(&text[line..])) {
                continue;
            }
            let mut start = line;
            loop {
                let rest = &text[start..];
                let may_be_indented = reach == Reach::AnyLength && start == edits.done;
                let rest = if may_be_indented { rest.trim_start_matches([' ', '\t']) } else { rest };
                let rest = rest.trim_prefix("> ");
                let Some(end) = elements.end_of(text.len() - rest.len()) else { break };
                let after = text[end..].trim_start_matches([' ', '\t']);
                edits.replace(start..text.len() - after.trim_prefix('\n').len(), "");
                if reach != Reach::AnyLength || after.starts_with('\n') {
                    break;
                }
                start = edits.done;
            }
        }
    })
}

/// Matches elements from left to right. Every search is remembered, so that a text of unclosed
/// tags is still read only once.
struct Elements<'a> {
    text: &'a str,
    tags: &'a [&'a str],
    reach: Reach,
    next_bracket: Ahead,
    next_blank_line: Ahead,
    next_close: Vec<Ahead>,
}

impl<'a> Elements<'a> {
    fn new(text: &'a str, tags: &'a [&'a str], reach: Reach) -> Self {
        let next_close = vec![Ahead::default(); tags.len()];
        Self {
            text,
            tags,
            reach,
            next_bracket: Ahead::default(),
            next_blank_line: Ahead::default(),
            next_close,
        }
    }

    fn end_of(&mut self, start: usize) -> Option<usize> {
        let text = self.text;
        let which = self.tags.iter().position(|tag| opens(&text[start..], tag))?;
        let body = self.next_bracket.find(text, start, |rest| rest.find('>'))? + 1;
        let close = format!("</{}>", self.tags[which]);
        let end = self.next_close[which]
            .find(text, body, |rest| memmem::find(rest.as_bytes(), close.as_bytes()))?;
        let is_too_long = self.reach != Reach::AnyLength
            && self.next_blank_line.find(text, body, blank_line).is_some_and(|blank| blank < end);
        (!is_too_long).then_some(end + close.len())
    }
}

/// The line break before the first blank line.
fn blank_line(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'\n', text.as_bytes())
        .find(|&at| text[at + 1..].trim_start_matches(|c| c != '\n' && is_space(c)).starts_with('\n'))
}

/// The result of a search, which holds for any later search that starts before it.
#[derive(Clone, Copy, Default)]
struct Ahead(Option<Option<usize>>);

impl Ahead {
    fn find(&mut self, text: &str, from: usize, search: impl FnOnce(&str) -> Option<usize>) -> Option<usize> {
        if self.0.is_none_or(|found| found.is_some_and(|at| at < from)) {
            self.0 = Some(search(&text[from..]).map(|at| from + at));
        }
        self.0.flatten()
    }
}

/// Follows Markdown's fenced code blocks, line by line.
#[derive(Default)]
pub struct Fence {
    /// The mark and length of the fence that is open.
    open: Option<(u8, usize)>,
}

impl Fence {
    /// Whether the line that `text` starts with belongs to a code block.
    pub fn covers(&mut self, text: &str) -> bool {
        let text = text.trim_start_matches(' ').as_bytes();
        let Some(&mark @ (b'`' | b'~')) = text.first() else { return self.open.is_some() };
        let len = text.iter().take_while(|byte| **byte == mark).count();
        match self.open {
            Some((open, open_len)) if open == mark && len >= open_len => self.open = None,
            Some(_) => {}
            // Backticks that close on the same line are inline code.
            None if len < 3
                || text[len..].iter().take_while(|byte| **byte != b'\n').any(|byte| *byte == b'`') =>
            {
                return false;
            }
            None => self.open = Some((mark, len)),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_what_a_program_added() {
        for (text, expected) in [
            ("<a>one\n\ntwo</a>\nwords", "words"),
            ("  <a x=1>one</a> <b>two</b> words", "words"),
            ("<a>one</a>\n      <b>two</b>\nwords", "words"),
            ("words\n<b>two</b>\nmore", "words\nmore"),
            ("words<a>one</a>", "words"),
            ("words <a>\none\n</a>\n", "words "),
        ] {
            assert_eq!(cut(text.into(), &["a", "b"]), expected);
        }
    }

    #[test]
    fn keeps_what_the_speaker_wrote() {
        for text in [
            "what is <a>this</a>",
            "<a> is never closed",
            "<ab>another tag</ab>",
            "see\n```xml\n<a>pasted</a>\n```",
            "see\n\n    <a>\n    pasted\n    </a>",
        ] {
            assert_eq!(cut(text.into(), &["a"]), text);
        }
    }

    #[test]
    fn finds_bodies() {
        assert_eq!(bodies("<ab>x</ab> <a k=v>y</a><a>z</a><a>", "a").collect::<Vec<_>>(), ["y", "z"]);
    }
}
