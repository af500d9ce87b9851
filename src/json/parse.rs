//! Validates one JSON value and notes where its parts are, decoding none of them.
//!
//! The grammar is Python's: RFC 8259 plus `NaN`, `Infinity` and `-Infinity`, with numbers of any
//! size and lone surrogates allowed.

use super::node::Node;

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 1000;

/// Why bytes are not a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The bytes end inside the value.
    Unfinished,
    /// The byte at this offset cannot be there.
    Syntax(usize),
    /// The bracket at this offset is one too many.
    TooDeep(usize),
}

/// Where the parser stands: at a byte, and before this one of the stops.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub at: usize,
    pub stop: usize,
}

impl Place {
    fn past(self, len: usize) -> Self {
        Self { at: self.at + len, ..self }
    }
}

pub(super) struct Parser<'a> {
    pub bytes: &'a [u8],
    pub stops: &'a [u32],
    /// Whether a line break is white space. In a log it ends the record.
    pub multiline: bool,
}

impl Parser<'_> {
    /// Appends the value at `place` to the nodes and returns its end. `node` brings its key.
    #[inline(always)]
    pub(super) fn value(
        &self,
        place: Place,
        mut node: Node,
        depth: usize,
        nodes: &mut Vec<Node>,
    ) -> Result<Place, Fault> {
        let (first, start) = self.token(place);
        node.first = start.at as u32;
        let end = if first == b'"' {
            self.string(start, || node.mark(Node::UNUSUAL_TEXT))?
        } else if first == b'{' || first == b'[' {
            let id = nodes.len();
            nodes.push(node);
            let end = if first == b'{' {
                self.object(start, depth, nodes)
            } else {
                self.array(start, depth, nodes)
            }?;
            let contents = nodes.len() - id - 1;
            nodes[id].close(end.at - 1, contents);
            return Ok(end);
        } else {
            Place { at: self.scalar(first, start.at)?, ..start }
        };
        nodes.push(Node { last: end.at as u32 - 1, ..node });
        Ok(end)
    }

    #[inline(never)]
    fn object(&self, start: Place, depth: usize, nodes: &mut Vec<Node>) -> Result<Place, Fault> {
        self.list(
            start,
            b'}',
            depth,
            #[inline(always)]
            |place| {
                let key = self.plain_members(self.expect(b'"', place)?, nodes);
                let mut node = Node { key_open: key.at as u32, ..Node::BARE };
                let end = self.string(key, || node.mark(Node::UNUSUAL_KEY))?;
                node.key_close = end.at as u32 - 1;
                self.value(self.expect(b':', end)?.past(1), node, depth + 1, nodes)
            },
        )
    }

    /// Takes a run of `"key":"text",`, which is most of a log, up to the key that follows it.
    #[inline(always)]
    fn plain_members(&self, mut key: Place, nodes: &mut Vec<Node>) -> Place {
        let bytes = self.bytes;
        let has = |&[a, b, c]: &[u8; 3], at: u32| {
            let word = bytes.get(at as usize..at as usize + 4).and_then(|word| word.try_into().ok());
            word.is_some_and(|word| u32::from_le_bytes(word) << 8 == u32::from_le_bytes([0, a, b, c]))
        };
        for &[key_open, key_close, first, last] in self.stops[key.stop..].as_chunks().0 {
            if !has(br#"":""#, key_close) || !has(br#"",""#, last) {
                break;
            }
            nodes.push(Node { key_open, key_close, first, last, ..Node::BARE });
            key = Place { at: last as usize + 2, stop: key.stop + 4 };
        }
        key
    }

    #[inline(never)]
    fn array(&self, start: Place, depth: usize, nodes: &mut Vec<Node>) -> Result<Place, Fault> {
        self.list(start, b']', depth, |place| self.value(place, Node::BARE, depth + 1, nodes))
    }

    /// From an opening bracket, over items with commas between them, to just past `close`.
    #[inline(always)]
    fn list(
        &self,
        start: Place,
        close: u8,
        depth: usize,
        mut item: impl FnMut(Place) -> Result<Place, Fault>,
    ) -> Result<Place, Fault> {
        let (first, mut place) = self.token(start.past(1));
        if first == close {
            return Ok(place.past(1));
        }
        if depth == MAX_DEPTH {
            return Err(Fault::TooDeep(start.at));
        }
        loop {
            let (byte, after) = self.token(item(place)?);
            place = after.past(1);
            if byte != b',' {
                return if byte == close { Ok(place) } else { Err(self.fault(after.at)) };
            }
        }
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    /// The next byte that is not white space, and where it is.
    #[inline(always)]
    fn token(&self, place: Place) -> (u8, Place) {
        if let Some(&byte @ b'!'..) = self.bytes.get(place.at) {
            return (byte, place);
        }
        let place = self.past_space(place);
        (self.byte(place.at), place)
    }

    /// Where `wanted` is, if only white space comes before it.
    #[inline(always)]
    fn expect(&self, wanted: u8, place: Place) -> Result<Place, Fault> {
        if self.byte(place.at) == wanted {
            return Ok(place);
        }
        let place = self.past_space(place);
        if self.byte(place.at) == wanted { Ok(place) } else { Err(self.fault(place.at)) }
    }

    #[cold]
    fn past_space(&self, mut place: Place) -> Place {
        loop {
            match self.byte(place.at) {
                b' ' => {}
                b'\t' => place.stop += 1,
                b'\n' | b'\r' if self.multiline => place.stop += 1,
                _ => return place,
            }
            place.at += 1;
        }
    }

    /// From a string's opening quote to just past its closing one.
    #[inline(always)]
    fn string(&self, start: Place, if_unusual: impl FnOnce()) -> Result<Place, Fault> {
        let at = self.stops[start.stop + 1] as usize;
        if self.byte(at) == b'"' {
            return Ok(Place { at: at + 1, stop: start.stop + 2 });
        }
        if_unusual();
        self.unusual_string(start.stop + 1)
    }

    #[cold]
    fn unusual_string(&self, mut stop: usize) -> Result<Place, Fault> {
        loop {
            let at = self.stops[stop] as usize;
            stop += 1;
            let bad = match self.byte(at) {
                b'"' => return Ok(Place { at: at + 1, stop }),
                b'/' | b'b' | b'f' => None,
                b'u' => (at + 1..at + 5).find(|&at| !self.byte(at).is_ascii_hexdigit()),
                _ => Some(at),
            };
            if let Some(at) = bad {
                return Err(self.fault(at));
            }
        }
    }

    #[inline(always)]
    fn scalar(&self, first: u8, at: usize) -> Result<usize, Fault> {
        match first {
            b'0'..=b'9' => self.number(at),
            b'f' => self.word(b"false", at),
            b'n' => self.word(b"null", at),
            b't' => self.word(b"true", at),
            _ => self.rare_number(at),
        }
    }

    #[cold]
    fn rare_number(&self, at: usize) -> Result<usize, Fault> {
        let unsigned = at + usize::from(self.byte(at) == b'-');
        match self.byte(unsigned) {
            b'I' => self.word(b"Infinity", unsigned),
            b'N' if unsigned == at => self.word(b"NaN", at),
            _ => self.number(unsigned),
        }
    }

    #[inline(always)]
    fn word(&self, word: &[u8], at: usize) -> Result<usize, Fault> {
        let rest = &self.bytes[at..];
        if rest.starts_with(word) {
            Ok(at + word.len())
        } else if word.starts_with(rest) {
            Err(Fault::Unfinished)
        } else {
            Err(Fault::Syntax(at))
        }
    }

    /// A number after its sign.
    #[inline(always)]
    fn number(&self, start: usize) -> Result<usize, Fault> {
        let mut at = if self.byte(start) == b'0' { start + 1 } else { self.digits(start)? };
        if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
        }
        if matches!(self.byte(at), b'e' | b'E') {
            at = self.digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        Ok(at)
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Result<usize, Fault> {
        let mut at = start;
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        if at == start { Err(self.fault(at)) } else { Ok(at) }
    }

    #[cold]
    fn fault(&self, at: usize) -> Fault {
        if at >= self.bytes.len() { Fault::Unfinished } else { Fault::Syntax(at) }
    }
}
