//! Totals tokens, counting each API response once however many lines and files repeat it.

use super::scan::Collector;
use super::turns::clean;
use super::{Corpus, Filter, Gaps, Origin};
use crate::digest::{self, Digest, DigestMap};
use crate::event::{Conversation, Event, Text, Usage};
use crate::formats::shared::echoes::MIN_UNIQUE_LEN;
use foldhash::HashSet;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What the rows of a [`UsageReport`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema), schemars(inline))]
pub enum UsageBy {
    /// Days in the local time zone.
    #[default]
    Day,
    /// Sessions, each with its subagents.
    Session,
    /// Projects.
    Project,
    /// Models.
    Model,
    /// Git branches.
    Branch,
}

/// Token counts, as `usage --json` writes them.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct UsageReport {
    /// What the rows stand for.
    pub by: UsageBy,
    /// The sum of the rows.
    pub totals: Usage,
    /// Days in order; anything else with the most tokens first.
    pub rows: Vec<UsageRow>,
    /// What could not be counted.
    #[serde(skip)]
    pub gaps: Gaps,
}

/// The tokens of one day, session, project, model or branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UsageRow {
    /// Which one, if the logs say.
    pub key: Option<String>,
    /// How many API responses there were.
    pub responses: u64,
    /// Their tokens.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Corpus {
    /// The tokens that were spent. A response that a fork or a resumed session repeats belongs to
    /// the file that was made first.
    pub fn usage(&self, by: UsageBy, filter: &Filter) -> UsageReport {
        let mut logs = self.fresh_logs(filter);
        logs.sort_by_key(|log| (log.stat.created, &log.path));
        let zone = TimeZone::system();
        let count = |log| {
            let (counter, gaps) = self.scan(log, filter, Counter::new(by, filter, &zone));
            (counter.responses, gaps)
        };
        let mut responses = DigestMap::<Response>::default();
        let gaps = self.each_log(&logs, count, |found| {
            for (id, response) in found {
                let usage = response.usage;
                // A copy may have been made before the response had its final count.
                responses
                    .entry(id)
                    .and_modify(|first| first.usage = first.usage.zip(usage, u64::max))
                    .or_insert(response);
            }
        });

        let mut sums = BTreeMap::<_, (u64, Usage)>::new();
        for Response { key, usage } in responses.into_values() {
            let (count, sum) = sums.entry(key).or_default();
            (*count, *sum) = (*count + 1, sum.zip(usage, u64::saturating_add));
        }
        let row = |(key, (responses, usage)): (Key, _)| UsageRow {
            key: key.as_deref().map(clean),
            responses,
            usage,
        };
        let mut rows: Vec<_> = sums.into_iter().map(row).collect();
        if by != UsageBy::Day {
            rows.sort_by_key(|row| Reverse(row.usage.total()));
        }
        let totals = rows.iter().fold(Usage::default(), |sum, row| sum.zip(row.usage, u64::saturating_add));
        UsageReport { by, totals, rows, gaps }
    }
}

/// Shared, since there is one for each response and few differ.
type Key = Option<Arc<str>>;

struct Response {
    key: Key,
    usage: Usage,
}

/// A response of the conversation in hand.
struct Open {
    /// What it is known by in any file, if its id is the API's.
    global_id: Option<Digest>,
    is_covered: bool,
    response: Response,
}

struct Counter<'a> {
    by: UsageBy,
    filter: &'a Filter,
    zone: &'a TimeZone,
    keys: HashSet<Arc<str>>,
    day: Option<(Date, Key)>,
    open: DigestMap<Open>,
    responses: Vec<(Digest, Response)>,
}

impl<'a> Counter<'a> {
    fn new(by: UsageBy, filter: &'a Filter, zone: &'a TimeZone) -> Self {
        Self {
            by,
            filter,
            zone,
            keys: HashSet::default(),
            day: None,
            open: DigestMap::default(),
            responses: Vec::new(),
        }
    }

    fn key(&mut self, conversation: &Conversation, event: &Event<'_>, time: Timestamp) -> Key {
        let mut shared = |own: &Text<'_>, inherited: &Option<String>| {
            let own = own.some();
            let key = own.as_deref().or(inherited.as_deref())?;
            if !self.keys.contains(key) {
                self.keys.insert(key.into());
            }
            self.keys.get(key).cloned()
        };
        match self.by {
            UsageBy::Model => shared(&event.model, &conversation.model),
            UsageBy::Branch => shared(&event.branch, &conversation.branch),
            UsageBy::Day => {
                let day = self.zone.to_datetime(time).date();
                self.day.take_if(|(last, _)| *last != day);
                self.day.get_or_insert_with(|| (day, Some(day.to_string().into()))).1.clone()
            }
            UsageBy::Session | UsageBy::Project => None,
        }
    }
}

impl Collector for Counter<'_> {
    const WANTS_USAGE: bool = true;

    fn event(&mut self, conversation: &Conversation, event: &Event<'_>, time: Timestamp) {
        let Some(usage) = event.usage.filter(|usage| *usage != Usage::default()) else { return };
        let id = match event.message_id.some().or_else(|| event.id.some()) {
            Some(id) => digest::digest(&*id),
            None => event.ts.digest(self.open.len() as u64),
        };
        if let Some(Open { response, .. }) = self.open.get_mut(&id) {
            response.usage = response.usage.zip(usage, u64::saturating_add);
        } else {
            let response = Response { key: self.key(conversation, event, time), usage };
            // Another session may have the same short id, but only a copy has its time as well.
            let global_id = event
                .message_id
                .some()
                .map(|own| if own.len() < MIN_UNIQUE_LEN { event.ts.digest(id) } else { id });
            self.open.insert(id, Open { global_id, is_covered: self.filter.covers(time), response });
        }
    }

    fn end(&mut self, conversation: &Conversation, origin: Option<Origin>) {
        let open = std::mem::take(&mut self.open);
        let Some(origin) = origin else { return };
        // Other ids mean the same only in a copy of the same conversation.
        let name = if conversation.session_id.is_some() { &origin.session_id } else { &origin.source };
        let scope = digest::extend(digest::digest(name), origin.id());
        let key: Key = match self.by {
            UsageBy::Session => Some(origin.session_id.into()),
            UsageBy::Project => origin.project.map(Into::into),
            _ => None,
        };
        self.responses.extend(open.into_iter().filter(|(_, open)| open.is_covered).map(|(id, open)| {
            let Response { key: own_key, usage } = open.response;
            (open.global_id.unwrap_or(id ^ scope), Response { key: own_key.or_else(|| key.clone()), usage })
        }));
    }
}
