//! JSON that is validated at once and decoded only where a reader looks.
//!
//! A [`Json`] is a cheap handle on one value. Asking for something that is not there gives a
//! *missing* value rather than an error, so a reader states the shape it wants and an odd field
//! costs nothing but itself.

mod node;
mod parse;
mod scan;
mod string;
#[cfg(test)]
mod tests;
mod write;

pub use parse::{Fault, MAX_DEPTH};
pub use string::lossy;
pub(crate) use string::unescape;
pub use write::{Edit, Edited, push_quoted};

use node::Node;
use parse::{Parser, Place};
use scan::Stops;
use std::borrow::Cow;

/// Bytes and the values that have been parsed out of them.
#[derive(Debug, Default)]
pub struct Document {
    /// Room to read into. Only `..len` is content.
    pub(crate) buffer: Vec<u8>,
    len: usize,
    stops: Stops,
    nodes: Vec<Node>,
}

/// Names a value within its [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct ValueId(usize);

impl Document {
    /// The most bytes that a document can hold, since offsets are 32 bits wide.
    pub const MAX_LEN: usize = i32::MAX as usize;

    /// Parses bytes that hold exactly one value.
    pub fn parse(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        let mut document = Self { buffer: bytes.into(), ..Self::default() };
        let len = Some(document.buffer.len()).filter(|&len| len <= Self::MAX_LEN)?;
        document.load(len);
        let (_, end) = document.parse_at(0, true).ok()?;
        document.bytes()[end..].iter().all(|byte| b" \t\n\r".contains(byte)).then_some(document)
    }

    /// The first value parsed.
    pub fn root(&self) -> Json<'_> {
        self.get(ValueId(0))
    }

    /// Forgets all values and takes the first `len` bytes of the buffer as the content.
    pub(crate) fn load(&mut self, len: usize) {
        self.len = len;
        self.nodes.clear();
        self.stops.scan(&self.buffer[..len]);
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// Parses the value that starts at `start`, and says where it ends.
    pub(crate) fn parse_at(&mut self, start: usize, multiline: bool) -> Result<(ValueId, usize), Fault> {
        let id = self.nodes.len();
        let (stops, stop) = (self.stops.offsets(), self.stops.first_from(start));
        let parser = Parser { bytes: &self.buffer[..self.len], stops, multiline };
        let end = parser.value(Place { at: start, stop }, Node::BARE, 0, &mut self.nodes);
        let end = end.inspect_err(|_| self.nodes.truncate(id))?;
        self.stops.passed = end.stop;
        Ok((ValueId(id), end.at))
    }

    pub(crate) fn get(&self, id: ValueId) -> Json<'_> {
        Json { document: self, node: id.0 }
    }
}

/// What sort of value a [`Json`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Missing,
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// One value of a parsed record, or the absence of one.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    document: &'a Document,
    /// Out of range for a missing value.
    node: usize,
}

impl Default for Json<'_> {
    fn default() -> Self {
        static EMPTY: Document =
            Document { buffer: Vec::new(), len: 0, stops: Stops::new(), nodes: Vec::new() };
        EMPTY.root()
    }
}

impl std::fmt::Debug for Json<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&lossy(self.written()))
    }
}

impl<'a> Json<'a> {
    /// The value's bytes as they stand in the input; empty if it is missing.
    #[inline]
    pub fn written(self) -> &'a [u8] {
        let node = self.document.nodes.get(self.node);
        node.map_or(&[], |node| &self.document.buffer[node.value()])
    }

    /// What sort of value this is.
    #[inline]
    pub fn kind(self) -> Type {
        match self.first_byte() {
            0 => Type::Missing,
            b'"' => Type::String,
            b'{' => Type::Object,
            b'[' => Type::Array,
            b'n' => Type::Null,
            b't' | b'f' => Type::Bool,
            _ => Type::Number,
        }
    }

    #[inline]
    fn first_byte(self) -> u8 {
        self.document.nodes.get(self.node).map_or(0, |node| self.document.buffer[node.first as usize])
    }

    /// Whether the key was there at all, even as `null`.
    #[inline]
    pub fn exists(self) -> bool {
        self.node < self.document.nodes.len()
    }

    /// Whether this is neither missing nor `null`.
    #[inline]
    pub fn is_some(self) -> bool {
        !matches!(self.first_byte(), 0 | b'n')
    }

    /// Whether this is an object.
    #[inline]
    pub fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    /// Whether this is an array.
    #[inline]
    pub fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    /// Whether this is a string.
    #[inline]
    pub fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    /// Whether this is `true`.
    #[inline]
    pub fn is_true(self) -> bool {
        self.first_byte() == b't'
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        match self.written_str() {
            // An escape is longer than what it stands for, and at most six times as long.
            Some(written) if written.len() > 6 * text.len() => false,
            Some(written) if written.len() > text.len() => {
                written.contains(&b'\\') && string::decode(written) == text
            }
            Some(written) => written == text.as_bytes() && !written.contains(&b'\\'),
            None => false,
        }
    }

    /// This value, or `other` if it is missing or `null`.
    #[inline]
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    /// The value of a boolean.
    pub fn bool(self) -> Option<bool> {
        (self.kind() == Type::Bool).then(|| self.is_true())
    }

    /// The nearest float to a number.
    pub fn f64(self) -> Option<f64> {
        str::from_utf8(self.written()).ok()?.parse().ok()
    }

    /// A number that is not negative, without its fraction.
    pub fn u64(self) -> Option<u64> {
        let whole = str::from_utf8(self.written()).ok()?.parse().ok();
        whole.or_else(|| self.f64().filter(|number| (0.0..1e19).contains(number)).map(|number| number as u64))
    }

    /// The text of a string.
    #[inline]
    pub fn str(self) -> Option<Cow<'a, str>> {
        self.written_str().map(string::decode)
    }

    /// The text of a string, or nothing: for matching on a `type` or `role`.
    #[inline]
    pub fn name(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    /// As [`name`](Self::name) but quicker, for matching on names that have no `"`, `\` or control.
    #[inline]
    pub fn tag(self) -> Cow<'a, [u8]> {
        match self.written_str() {
            Some(written) if self.has_only_usual_escapes() => written.into(),
            _ => self.name().into_owned().into_bytes().into(),
        }
    }

    #[inline]
    fn has_only_usual_escapes(self) -> bool {
        !self.document.nodes[self.node].has(Node::UNUSUAL_TEXT)
    }

    /// The bytes between a string's quotes.
    #[inline]
    pub(crate) fn written_str(self) -> Option<&'a [u8]> {
        match self.written() {
            [b'"', inside @ .., _] => Some(inside),
            _ => None,
        }
    }

    /// A member of an object. Of a repeated key, the last.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        let [value] = self.fields([key]);
        value
    }

    /// Several members of an object, in one walk over it. The keys must need no escape.
    #[inline(always)]
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [usize::MAX; N];
        let Document { buffer, nodes, .. } = self.document;
        let Children { next, end, .. } = self.values();
        let mut rest = nodes.get(next..end).unwrap_or_default();
        while let [node, after @ ..] = rest {
            let member = Self { node: end - rest.len(), ..self };
            rest = after;
            // As a branch, this lets the processor go on to the next member before it has this one.
            if !node.is_plain() {
                rest = &after[node.contents()..];
                if node.has(Node::UNUSUAL_KEY) {
                    if let Some(slot) = member.position_of_escaped_key(keys) {
                        found[slot] = member.node;
                    }
                    continue;
                }
            }
            let written = &buffer[node.key()];
            for (key, found) in keys.iter().zip(&mut found) {
                if key.as_bytes() == written {
                    *found = member.node;
                    break;
                }
            }
        }
        found.map(|node| Self { node, ..self })
    }

    #[cold]
    fn position_of_escaped_key<const N: usize>(self, keys: [&str; N]) -> Option<usize> {
        let own = self.key();
        keys.iter().position(|key| *key == own)
    }

    /// The value at the end of a path of keys.
    #[inline]
    pub fn at(self, path: &[&str]) -> Self {
        path.iter().fold(self, |value, key| value.get(key))
    }

    /// The items of an array; none for anything else.
    #[inline]
    pub fn items(self) -> Children<'a> {
        if self.is_array() { self.children() } else { Self::default().children() }
    }

    /// The first item of an array.
    pub fn first(self) -> Self {
        self.items().next().unwrap_or_default()
    }

    /// The values of an object, each of which knows its [`key`](Self::key).
    #[inline]
    pub fn values(self) -> Children<'a> {
        if self.is_object() { self.children() } else { Self::default().children() }
    }

    /// The key under which this value stands in its object.
    pub fn key(self) -> Cow<'a, str> {
        let node = self.document.nodes.get(self.node);
        string::decode(node.map_or(&[], |node| &self.document.buffer[node.key()]))
    }

    #[inline]
    fn children(self) -> Children<'a> {
        let end = self.document.nodes.get(self.node).map_or(0, |node| self.node + 1 + node.contents());
        Children { document: self.document, next: self.node.wrapping_add(1), end }
    }
}

/// The items of an array or the values of an object.
#[derive(Clone, Debug)]
pub struct Children<'a> {
    document: &'a Document,
    next: usize,
    end: usize,
}

impl<'a> Iterator for Children<'a> {
    type Item = Json<'a>;

    #[inline]
    fn next(&mut self) -> Option<Json<'a>> {
        let node = Some(self.next).filter(|&next| next < self.end)?;
        self.next += 1 + self.document.nodes[node].contents();
        Some(Json { document: self.document, node })
    }
}
