//! Decides what an input is from its first records. Its name plays no part.

use crate::error::ErrorKind;
use crate::formats::{Format, Match, Recognise, formats};
use crate::frame::{self, Block, Framing, LineRules, Values};
use crate::json::{self, Fault, Json, ValueId};
use crate::options::Options;
use crate::source::Stream;
use std::path::Path;

/// Detection gives up once it has seen this much, and at least one whole record.
const PREFIX_LEN: usize = 1 << 20;
const FIRST_READ_LEN: usize = 8 << 10;
/// How many items of a wrapped array are tried, since the first may be a bad one.
const WRAPPED_ITEMS: usize = 8;
const LEADING_RECORDS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Detected {
    pub format: &'static Format,
    pub framing: Framing,
    pub is_subagent: bool,
    /// How many over-long lines had to be thrown away to see anything.
    pub lines_dropped: u64,
}

impl Detected {
    pub fn new(format: &'static Format, framing: Framing) -> Self {
        Self { format, framing, is_subagent: false, lines_dropped: 0 }
    }
}

/// Looks ahead in the stream no further than it takes to be sure.
pub fn detect(stream: &mut Stream<'_>, name: &Path, options: &Options) -> Result<Detected, ErrorKind> {
    if let Some(format) = options.from.filter(|format| matches!(format.recognise, Recognise::Text(_))) {
        return Ok(Detected::new(format, Framing::Text));
    }
    let rules = LineRules { salvages: true, ..LineRules::new(options) };
    let most = rules.max_record_bytes.max(PREFIX_LEN);
    let (mut block, mut lines_dropped) = (Block::default(), 0);
    loop {
        match stream.ahead.len() {
            // A pipe is judged after every read, so that output starts as soon as it can.
            len if len < FIRST_READ_LEN => stream.read_some(FIRST_READ_LEN - len),
            len if len < Stream::READ_LEN => stream.read_some(len * 3),
            len if len < PREFIX_LEN => stream.read_ahead(PREFIX_LEN),
            len => stream.read_ahead((len * 4).min(most + 1)),
        }
        block.document.buffer = std::mem::take(&mut stream.ahead);
        let prefix = Prefix {
            block: &mut block,
            is_whole: stream.is_exhausted(),
            is_live: stream.is_live,
            rules: &rules,
            name,
            from: options.from,
        };
        let verdict = prefix.judge();
        stream.ahead = std::mem::take(&mut block.document.buffer);
        match verdict {
            Some(Ok(detected)) => return Ok(Detected { lines_dropped, ..detected }),
            Some(Err(kind)) => return Err(stream.failure.take().map_or(kind, ErrorKind::Io)),
            None if stream.ahead.len() <= most => {}
            None => {
                let start = stream.ahead.len() - stream.ahead.trim_ascii_start().len();
                let before = stream.offset;
                stream.offset += stream.ahead.drain(..start).len() as u64;
                stream.skip_line();
                lines_dropped += 1;
                if stream.offset - before < most as u64
                    || stream.is_exhausted() && stream.ahead.trim_ascii().is_empty()
                {
                    let limit = rules.max_record_bytes;
                    return Err(ErrorKind::Limit(format!(
                        "no record within the size limit of {limit} bytes (see --max-record-bytes)"
                    )));
                }
            }
        }
    }
}

fn is_tar(start: &[u8]) -> bool {
    matches!(start.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}

/// The start of an input, in the block's buffer.
struct Prefix<'a> {
    block: &'a mut Block,
    is_whole: bool,
    is_live: bool,
    rules: &'a LineRules,
    name: &'a Path,
    from: Option<&'static Format>,
}

/// `None` asks for more bytes.
type Verdict = Option<Result<Detected, ErrorKind>>;

impl Prefix<'_> {
    fn bytes(&self) -> &[u8] {
        &self.block.document.buffer
    }

    fn judge(mut self) -> Verdict {
        // Its logs would pass for one damaged log.
        if is_tar(self.bytes()) {
            return Some(Err(ErrorKind::Container("a tar archive: unpack it first".to_owned())));
        }
        let len = self.bytes().len();
        let has_seen_enough = self.is_whole || len >= PREFIX_LEN;
        let start = self.bytes().iter().position(|byte| !b" \t\r\n\0".contains(byte)).unwrap_or(len);
        let mut marks =
            self.bytes()[start..].iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).copied();
        let opening = [marks.next(), marks.next(), marks.next()].map(Option::unwrap_or_default);
        let opens_records = matches!(opening, [b'{', b'"', _] | [b'[', b'{', b'"']);

        self.block.document.load(len);
        let parsed = self.block.document.parse_at(start, true);
        let first = parsed.map(|(_, end)| end);
        if parsed.ok().is_none_or(|(id, _)| frame::may_wrap(self.block.document.get(id)))
            && let Some(format) = self.wrapped_format(start)
        {
            return Some(Ok(Detected::new(format, Framing::Wrapped)));
        }
        let is_one_value =
            first.is_ok_and(|end| self.is_whole && self.bytes()[end..].trim_ascii().is_empty());
        let is_large_value =
            matches!(first, Err(Fault::TooDeep(_))) || first == Err(Fault::Unfinished) && len >= PREFIX_LEN;
        let is_json =
            opens_records || (is_one_value || is_large_value) && matches!(opening, [b'{' | b'[', ..]);
        let framing = match (opening, first) {
            ([b'[', b']', 0], _) if self.is_whole => {
                return Some(Ok(Detected::new(Format::text(), Framing::Values)));
            }
            ([b'{' | 0, ..], Err(Fault::Unfinished))
                if self.is_live && self.is_whole && !self.bytes()[start..].contains(&b'\n') =>
            {
                // The first record is still being written.
                return Some(Ok(Detected::new(Format::text(), Framing::Lines)));
            }
            ([b'[', ..], _) if is_json => Framing::Values,
            ([b'{', ..], Ok(end)) if memchr::memchr2(b'\r', b'\n', &self.bytes()[start..end]).is_some() => {
                Framing::Values
            }
            ([b'{', ..], Err(Fault::Unfinished)) if opens_records && !self.is_whole => return None,
            _ => Framing::Lines,
        };

        if let Some(detected) =
            parsed.ok().filter(|_| is_json).and_then(|first| self.sure_at_once(first, framing))
        {
            return Some(Ok(detected));
        }
        self.find_records(framing);
        let records = self.block.records().count();
        let is_log = is_json || records * 2 >= self.block.entries.len();
        match self.best_match(self.block.records()).filter(|_| is_log) {
            // Text that quotes a record looks like a log until enough of it has been seen.
            Some(_) if !is_json && !has_seen_enough => None,
            Some((certainty, format, record)) if certainty == Match::Sure || has_seen_enough => {
                Some(Ok(self.detected(format, framing, record)))
            }
            _ if !is_json && self.from.is_none() => self.judge_text(has_seen_enough, start),
            _ if !has_seen_enough || self.block.entries.is_empty() && !self.is_whole => None,
            _ if self.from.is_some() => self.from.map(|format| Ok(Detected::new(format, framing))),
            _ => Some(Err(match first {
                _ if records > 0 => ErrorKind::UnknownFormat,
                Err(Fault::Syntax(at)) if !self.bytes()[at..].trim_ascii().is_empty() => {
                    ErrorKind::InvalidJson(1 + memchr::memchr_iter(b'\n', &self.bytes()[..at]).count() as u64)
                }
                Err(Fault::Unfinished) if !self.is_whole => ErrorKind::UnknownFormat,
                Err(Fault::Syntax(_) | Fault::Unfinished) => ErrorKind::CutOff,
                Err(Fault::TooDeep(_)) => {
                    ErrorKind::Limit(format!("JSON nested past the limit of {}", json::MAX_DEPTH))
                }
                Ok(_) => ErrorKind::UnknownFormat,
            })),
        }
    }

    /// One of the first records mostly settles it, so the rest need not be parsed, nor a large
    /// document twice.
    fn sure_at_once(&mut self, (mut id, mut end): (ValueId, usize), framing: Framing) -> Option<Detected> {
        let mut hinted: Option<&Format> = None;
        for _ in 0..LEADING_RECORDS {
            let record = Some(self.block.document.get(id)).filter(|record| record.is_object())?;
            // More of the same bookkeeping need not be shown to every other format.
            if hinted.is_none_or(|format| format.matches(record) != Match::Hint) {
                match self.best_match([record]) {
                    Some((Match::Sure, format, _)) => return Some(self.detected(format, framing, record)),
                    hint => hinted = hint.map(|(_, format, _)| format),
                }
            }
            if self.bytes().get(end) != Some(&b'\n') {
                break;
            }
            (id, end) = self.block.document.parse_at(end + 1, false).ok()?;
        }
        None
    }

    fn detected(&self, format: &'static Format, framing: Framing, record: Json<'_>) -> Detected {
        let is_subagent = (format.files.session)(self.name).is_some_and(|file| file.parent_id.is_some())
            || (format.files.is_subagent)(self.name, record);
        Detected { is_subagent, ..Detected::new(format, framing) }
    }

    /// The format of an export that an object wraps, by the first few items of its array.
    fn wrapped_format(&mut self, start: usize) -> Option<&'static Format> {
        let document = &mut self.block.document;
        let mut at = frame::wrapped_array(document, start)?;
        for _ in 0..WRAPPED_ITEMS {
            let (item, end) = document.parse_at(at, true).ok()?;
            let is_sure = |format: &&Format| {
                format.may_be_wrapped
                    && self.from.is_none_or(|from| from == *format)
                    && format.matches(document.get(item)) == Match::Sure
            };
            if let Some(format) = formats().iter().copied().find(is_sure) {
                return Some(format);
            }
            at = frame::past(b',', document, end)?;
        }
        None
    }

    fn find_records(&mut self, framing: Framing) {
        // A record over the limit still shows the format.
        let rules = LineRules { max_record_bytes: usize::MAX, ..self.rules.clone() };
        let whole_lines = memchr::memrchr2(b'\n', b'\r', self.bytes()).map_or(0, |end| end + 1);
        self.block.reset(if self.is_whole || framing == Framing::Values {
            self.bytes().len()
        } else {
            whole_lines
        });
        match framing {
            Framing::Values => Values::new(rules.max_record_bytes).parse(self.block),
            _ => rules.parse(self.block),
        }
    }

    /// The first record that leaves no doubt or, failing that, the first that gives a hint.
    fn best_match<'r>(
        &self,
        records: impl IntoIterator<Item = Json<'r>>,
    ) -> Option<(Match, &'static Format, Json<'r>)> {
        let mut hint = None;
        for record in records {
            for &format in formats() {
                match format.matches(record) {
                    _ if self.from.is_some_and(|from| from != format) => {}
                    Match::Sure => return Some((Match::Sure, format, record)),
                    Match::Hint => hint = hint.or(Some((Match::Hint, format, record))),
                    Match::No => {}
                }
            }
        }
        hint
    }

    fn judge_text(&self, has_seen_enough: bool, start: usize) -> Verdict {
        let sample = &self.bytes()[..self.bytes().len().min(FIRST_READ_LEN)];
        let text = json::lossy(sample);
        let is_odd = |c: &char| {
            *c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace() && *c != '\x1b'
        };
        let is_binary = sample.contains(&0) || text.chars().filter(is_odd).count() > 8 + sample.len() / 3;
        let is_only_padding = start == self.bytes().len();
        // Binary data is refused early at one length only, so that how it arrives makes no difference.
        if !has_seen_enough && (!is_binary || is_only_padding || self.bytes().len() != FIRST_READ_LEN) {
            return None;
        }
        let knows =
            |format: &&Format| matches!(format.recognise, Recognise::Text(recognise) if recognise(&text));
        let format = formats().iter().copied().find(knows).unwrap_or_else(Format::text);
        Some(if is_binary {
            Err(ErrorKind::Binary)
        } else {
            Ok(self.detected(format, Framing::Text, Json::default()))
        })
    }
}
