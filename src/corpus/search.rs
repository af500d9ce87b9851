//! Finds the turns that match a pattern, newest first.

use super::discover::Log;
use super::horizon::Horizon;
use super::prefilter::Prefilter;
use super::scan::Collector;
use super::turns::{self, clean_field};
use super::{Corpus, Filter, Gaps, Origin, QueryError, Role, Turn};
use crate::event::{Conversation, Event};
use jiff::Timestamp;
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;

/// The characters that a snippet shows before its first match, of that match, and after it.
const LEAD_LEN: usize = 80;
const MATCH_LEN: usize = 400;
const TRAIL_LEN: usize = 160;

/// What to search for. Start from [`Query::new`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// A regular expression in the syntax of the `regex` crate. `^` and `$` match at each line.
    pub pattern: String,
    /// Take the pattern as plain text.
    pub fixed_string: bool,
    /// Match letters in either case.
    pub ignore_case: bool,
    /// Search calls and results as well as what was said.
    pub tools: bool,
    /// If there are any, search only these.
    pub roles: Vec<Role>,
    /// How many turns to give on each side of a hit.
    pub context: usize,
    /// The most hits to give; 0 is all. 50 by default.
    pub limit: usize,
    /// Whether raw bytes may rule a file out. The hits are the same either way.
    #[doc(hidden)]
    pub prefilter: bool,
}

impl Query {
    /// A search of what was said, for the newest 50 matches of a regular expression.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self {
            pattern: pattern.into(),
            fixed_string: false,
            ignore_case: false,
            tools: false,
            roles: Vec::new(),
            context: 0,
            limit: 50,
            prefilter: true,
        }
    }

    fn expression(&self) -> String {
        if self.fixed_string { regex::escape(&self.pattern) } else { self.pattern.clone() }
    }

    pub(crate) fn regex(&self) -> Result<Regex, QueryError> {
        RegexBuilder::new(&self.expression())
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| {
                // The lines before the last draw the pattern, with a caret under the fault.
                let message = error.to_string();
                QueryError::Pattern(message.lines().last().unwrap_or_default().replacen("error: ", "", 1))
            })
    }

    pub(super) fn build_prefilter(&self) -> Option<Prefilter> {
        let mut parser = regex_syntax::ParserBuilder::new();
        parser.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        Prefilter::new(&parser.build().parse(&self.expression()).ok().filter(|_| self.prefilter)?)
    }

    fn searches(&self, role: Role) -> bool {
        if self.roles.is_empty() { self.tools || role.is_said() } else { self.roles.contains(&role) }
    }

    /// Whether such a turn can be a hit or its context.
    fn shows(&self, role: Role) -> bool {
        self.searches(role) || self.context > 0 && (self.tools || role.is_said())
    }
}

/// The answer to a [`Query`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Hits {
    /// Newest first.
    pub hits: Vec<Hit>,
    /// Whether the limit left older hits out.
    pub is_cut: bool,
    /// What could not be searched.
    pub gaps: Gaps,
}

/// A turn that matches, as `search --json` writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its conversation.
    #[serde(flatten)]
    pub origin: Origin,
    /// The turn, around its first match.
    #[serde(flatten)]
    pub turn: Excerpt,
    /// The openings of the turns before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<Excerpt>,
    /// The openings of the turns after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Excerpt>,
    #[serde(skip)]
    time: Timestamp,
}

impl Hit {
    fn newest_first(&self, other: &Self) -> Ordering {
        let (own, others) = (&self.origin, &other.origin);
        (other.time, &own.source, own.ordinal, other.turn.number).cmp(&(
            self.time,
            &others.source,
            others.ordinal,
            self.turn.number,
        ))
    }
}

/// A few lines' worth of a [`Turn`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The turn's place in its conversation, from 1.
    #[serde(rename = "turn")]
    pub number: usize,
    /// The id of its record.
    pub id: Option<String>,
    /// Its time, in RFC 3339.
    pub ts: Option<String>,
    /// What it is.
    pub role: Role,
    /// The text, with `…` where more was left out.
    pub snippet: String,
    /// The bytes of the snippet that match.
    #[serde(skip)]
    pub matches: Vec<Range<usize>>,
}

/// The text around its first match or, if there is none, its opening.
fn snippet(text: &str, regex: Option<&Regex>) -> (String, Vec<Range<usize>>) {
    let past =
        |from: usize, count| text[from..].char_indices().nth(count).map_or(text.len(), |(at, _)| from + at);
    let mut matches =
        regex.into_iter().flat_map(|regex| regex.find_iter(text)).map(|found| found.range()).peekable();
    let first = matches.peek().cloned().unwrap_or_default();
    let start = text[..first.start].char_indices().nth_back(LEAD_LEN - 1).map_or(0, |(at, _)| at);
    let end = past(first.end.min(past(first.start, MATCH_LEN)), TRAIL_LEN);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let moved = |at: usize| at.min(end) - start + ellipsis(start > 0).len();
    (
        [ellipsis(start > 0), &text[start..end], ellipsis(end < text.len())].concat(),
        matches
            .take_while(|found| found.start < end)
            .map(|found| moved(found.start)..moved(found.end))
            .collect(),
    )
}

impl Corpus {
    /// The newest turns that match.
    ///
    /// # Errors
    ///
    /// If the pattern is invalid. A file that cannot be read is one of the answer's gaps.
    pub fn search(&self, query: &Query, filter: &Filter) -> Result<Hits, QueryError> {
        let (regex, prefilter) = (query.regex()?, query.build_prefilter());
        let horizon = Horizon::new();
        let search_log = |log: &Log| {
            let is_ruled_out = horizon.hides_log(log)
                || self.is_filtered_out(log, filter)
                || prefilter.as_ref().is_some_and(|prefilter| log.is_ruled_out(prefilter));
            if is_ruled_out {
                return Default::default();
            }
            let search =
                Search { matcher: Matcher::new(query, &regex), filter, horizon: &horizon, hits: Vec::new() };
            let (Search { hits, .. }, gaps) = self.scan(log, filter, search);
            horizon.check_clock(log, hits.iter().map(|hit| hit.time).max());
            (hits, gaps)
        };

        let mut hits = Vec::new();
        let gaps = self.each_log(&self.fresh_logs(filter), search_log, |found| {
            if !found.is_empty() {
                hits.extend(found);
                keep_newest(&mut hits, query.limit, Hit::newest_first)
                    .inspect(|oldest| horizon.raise(oldest.time));
            }
        });
        hits.sort_by(Hit::newest_first);
        let is_cut = query.limit > 0 && hits.len() > query.limit;
        hits.truncate(if is_cut { query.limit } else { hits.len() });
        Ok(Hits { hits, is_cut, gaps })
    }
}

/// Leaves one more than the limit, which shows that it cut. Gives that one, if there are so many.
fn keep_newest<T>(hits: &mut Vec<T>, limit: usize, newest_first: fn(&T, &T) -> Ordering) -> Option<&T> {
    if limit == 0 || hits.len() <= limit {
        return None;
    }
    hits.select_nth_unstable_by(limit, newest_first);
    hits.truncate(limit + 1);
    hits.last()
}

/// A hit whose conversation has not ended.
struct Found {
    turn: Excerpt,
    before: Vec<Excerpt>,
    after: Vec<Excerpt>,
    time: Timestamp,
}

/// Takes the turns of one conversation in order, and keeps the newest that match.
pub(crate) struct Matcher<'a> {
    query: &'a Query,
    regex: &'a Regex,
    number: usize,
    recent: VecDeque<Excerpt>,
    /// Hits that still lack some of the turns after them.
    open: VecDeque<Found>,
    closed: Vec<Found>,
}

impl<'a> Matcher<'a> {
    pub fn new(query: &'a Query, regex: &'a Regex) -> Self {
        Self { query, regex, number: 0, recent: VecDeque::new(), open: VecDeque::new(), closed: Vec::new() }
    }

    /// Takes a turn that is already decoded. Later turns count as newer.
    pub fn turn(&mut self, turn: &Turn) {
        self.number = turn.number;
        if self.query.shows(turn.role) {
            self.take(turn.role, &turn.text, Some(Timestamp::MIN), || (turn.id.clone(), turn.ts.clone()));
        }
    }

    /// A turn with no `time` can only be context.
    fn take(
        &mut self,
        role: Role,
        text: &str,
        time: Option<Timestamp>,
        id_and_ts: impl Fn() -> (Option<String>, Option<String>),
    ) {
        let Self { query, regex, number, recent, open, closed } = self;
        let excerpt = |regex| {
            let ((id, ts), (snippet, matches)) = (id_and_ts(), snippet(text, regex));
            Excerpt { number: *number, id, ts, role, snippet, matches }
        };
        let found = time.filter(|_| query.searches(role) && regex.is_match(text)).map(|time| Found {
            turn: excerpt(Some(regex)),
            before: recent.iter().cloned().collect(),
            after: Vec::new(),
            time,
        });
        if query.context > 0 {
            let opening = excerpt(None);
            open.iter_mut().for_each(|earlier| earlier.after.push(opening.clone()));
            recent.push_back(opening);
            recent.drain(..recent.len().saturating_sub(query.context));
        }
        open.extend(found);
        if open.front().is_some_and(|first| first.after.len() == query.context) {
            closed.extend(open.pop_front());
        }
        if closed.len() / 2 > query.limit {
            keep_newest(closed, query.limit, |a, b| (b.time, b.turn.number).cmp(&(a.time, a.turn.number)));
        }
    }

    /// The hits, in no order.
    pub fn finish(self, origin: &Origin) -> impl Iterator<Item = Hit> {
        let hit =
            |Found { turn, before, after, time }| Hit { origin: origin.clone(), turn, before, after, time };
        self.closed.into_iter().chain(self.open).map(hit)
    }
}

struct Search<'a> {
    matcher: Matcher<'a>,
    filter: &'a Filter,
    horizon: &'a Horizon,
    hits: Vec<Hit>,
}

impl Collector for Search<'_> {
    fn event(&mut self, _: &Conversation, event: &Event<'_>, time: Timestamp) {
        let query = self.matcher.query;
        let time = Some(time).filter(|&time| self.filter.covers(time) && !self.horizon.hides(time));
        for part in turns::parts(event) {
            self.matcher.number += 1;
            if query.shows(part.role()) && (time.is_some() || query.context > 0) {
                self.matcher.take(part.role(), &part.text(), time, || {
                    (clean_field(&event.id), clean_field(&event.ts))
                });
            }
        }
    }

    fn end(&mut self, _: &Conversation, origin: Option<Origin>) {
        let Matcher { query, regex, .. } = self.matcher;
        let matcher = std::mem::replace(&mut self.matcher, Matcher::new(query, regex));
        if let Some(origin) = origin {
            self.hits.extend(matcher.finish(&origin));
        }
        if self.hits.len() / 2 > query.limit {
            keep_newest(&mut self.hits, query.limit, Hit::newest_first);
        }
    }
}
