//! What a pass has to say about an input besides its events.

use crate::error::Error;
use crate::json::MAX_DEPTH;
use std::collections::BTreeMap;
use std::fmt;

/// Why a record was skipped or repaired.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// Not a JSON object.
    Malformed,
    /// A record of a known type without the fields of that type.
    OddShape,
    /// A record of a type that the format's reader does not know.
    UnknownType(String),
    /// Longer than [`Options::max_record_bytes`](crate::Options::max_record_bytes).
    TooLong,
    /// Nested more than 1,000 deep.
    TooDeep,
    /// Read from a damaged line. The only cause that does not skip the record.
    Repaired,
}

impl Cause {
    /// A type's name comes from the input, so only what looks like a name is repeated.
    pub(crate) fn unknown_type(name: &str) -> Self {
        let is_name = name.len() <= 48
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$/:".contains(&byte))
            && !crate::text::has_credential(name);
        Self::UnknownType(if is_name { name.to_owned() } else { "?".to_owned() })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed => f.write_str("malformed"),
            Self::OddShape => f.write_str("of an unexpected shape"),
            Self::UnknownType(name) if name.is_empty() => f.write_str("without a type"),
            Self::UnknownType(name) => write!(f, "of unknown type \"{name}\""),
            Self::TooLong => f.write_str("over the record size limit (see --max-record-bytes)"),
            Self::TooDeep => write!(f, "over the nesting limit of {MAX_DEPTH}"),
            Self::Repaired => f.write_str("recovered from a damaged line"),
        }
    }
}

/// How often one cause came up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// The number of records.
    pub count: u64,
    /// The line of the first, counted from 1.
    pub first_line: u64,
}

/// Skipped and repaired records, by cause. Never holds transcript text.
#[derive(Clone, Debug, Default)]
pub struct Problems(BTreeMap<Cause, Tally>);

impl Problems {
    /// Past this many causes, unknown types are counted together.
    const MAX_CAUSES: usize = 20;

    pub(crate) fn note(&mut self, mut cause: Cause, line: u64) {
        if matches!(cause, Cause::UnknownType(_))
            && self.0.len() >= Self::MAX_CAUSES
            && !self.0.contains_key(&cause)
        {
            cause = Cause::UnknownType("?".to_owned());
        }
        self.0.entry(cause).or_insert(Tally { count: 0, first_line: line }).count += 1;
    }

    /// Each cause that came up.
    pub fn iter(&self) -> impl Iterator<Item = (&Cause, Tally)> {
        self.0.iter().map(|(cause, tally)| (cause, *tally))
    }

    /// Whether every record was read as it stood.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many records were skipped.
    pub fn skipped(&self) -> u64 {
        self.iter().filter(|(cause, _)| **cause != Cause::Repaired).map(|(_, tally)| tally.count).sum()
    }

    /// Whether a record that may well be sound was skipped for its size or depth.
    pub fn passed_a_limit(&self) -> bool {
        self.0.contains_key(&Cause::TooLong) || self.0.contains_key(&Cause::TooDeep)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (cause, Tally { count, first_line })) in self.iter().enumerate() {
            let separator = if position > 0 { "; " } else { "" };
            let verb = if *cause == Cause::Repaired { "read" } else { "skipped" };
            let records = if count == 1 { "record" } else { "records" };
            write!(f, "{separator}{verb} {count} {records} {cause}, first at line {first_line}")?;
        }
        Ok(())
    }
}

/// How the reading of one input went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The format's name; for an archive, that of its first transcript. `None` if the input was
    /// found in a folder or archive and is no transcript.
    pub format: Option<&'static str>,
    /// Whether a [`Cursor`](crate::Cursor) found the file as it had left it, and did not open it.
    pub is_unchanged: bool,
    /// How many records were parsed.
    pub records: u64,
    /// Records that were skipped or repaired.
    pub problems: Problems,
    /// Files of an archive or a series that could not be read. The others were.
    pub failures: Vec<Error>,
    /// Whether the result depends on files beside the input, or would if they were there.
    pub(crate) takes_sidecars: bool,
}

impl Report {
    /// Whether nothing that may be sound was left out: no file failed, and no record was past a limit.
    pub fn is_whole(&self) -> bool {
        self.failures.is_empty() && !self.problems.passed_a_limit()
    }
}
