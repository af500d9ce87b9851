//! Finds a session, a subagent or a turn by its id, and reads its turns.
//!
//! An id is only ever compared with others. It never becomes part of a path.

use super::discover::{Log, Stat};
use super::origin::is_uuid;
use super::prefilter::Prefilter;
use super::scan::Collector;
use super::{Corpus, Filter, Gaps, Origin, Query, QueryError, Turn, turns};
use crate::digest::Digest;
use crate::event::{Conversation, Event};
use crate::formats::Format;
use jiff::Timestamp;
use std::cmp::Reverse;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;

/// A shorter id must be given whole.
const MIN_PREFIX_LEN: usize = 6;
const MAX_CANDIDATES: usize = 20;

/// A conversation that [`Corpus::find`] found.
#[derive(Debug)]
pub struct Located<'a> {
    corpus: &'a Corpus,
    log: &'a Log,
    /// Whose it is.
    pub origin: Origin,
    /// If the id was a record's, the numbers of that record's turns.
    pub turns: Option<RangeInclusive<usize>>,
}

/// Something that an id may stand for.
struct Candidate<'a> {
    id: String,
    /// The same for copies of one thing.
    identity: Digest,
    located: Located<'a>,
}

/// Whether what was given stands for this id.
pub(crate) fn names(given: &str, id: &str) -> bool {
    id == given || given.len() >= MIN_PREFIX_LEN && id.starts_with(given)
}

impl Corpus {
    /// The session, subagent or turn that has this id, or the only one that starts with it.
    ///
    /// File names are tried first, so a session in its usual place is found without a search.
    ///
    /// # Errors
    ///
    /// If nothing has the id, or several things do.
    pub fn find(&self, id: &str) -> Result<Located<'_>, QueryError> {
        let bare_id = id.trim_prefix("agent-");
        let mut gaps = Gaps::default();
        let mut candidates = self.named(|own| names(id, own) || names(bare_id, own), &mut gaps);
        if candidates.is_empty() {
            let prefilter = prefilter_for(id);
            let may_hold =
                |log: &Log| !prefilter.as_ref().is_some_and(|prefilter| log.is_ruled_out(prefilter));
            candidates = self.holding(id, may_hold, &mut gaps);
            // A reader may have made the id up.
            if candidates.is_empty() && !is_uuid(id) {
                candidates = self.holding(id, |log| !may_hold(log), &mut gaps);
            }
        }
        choose(id, candidates, gaps)
    }

    fn named(&self, is_meant: impl Fn(&str) -> bool, gaps: &mut Gaps) -> Vec<Candidate<'_>> {
        let mut candidates = Vec::new();
        for log in &self.logs {
            let Some((_, name)) = log.names.iter().find(|(_, name)| is_meant(&name.id)) else { continue };
            let (origins, own_gaps) = self.origins(log);
            gaps.add(own_gaps);
            let is_alone = origins.len() == 1;
            candidates.extend(origins.into_iter().map(|origin| Candidate {
                id: if is_alone { name.id.clone() } else { origin.id().to_owned() },
                identity: conversation_identity(&origin),
                located: Located { corpus: self, log, origin, turns: None },
            }));
        }
        candidates
    }

    fn holding<'a>(
        &'a self,
        id: &str,
        is_read: impl Fn(&Log) -> bool + Sync,
        gaps: &mut Gaps,
    ) -> Vec<Candidate<'a>> {
        let look = |log: &'a Log| {
            if !is_read(log) {
                return Default::default();
            }
            let seeker = Seeker { corpus: self, log, id, number: 0, records: Vec::new(), found: Vec::new() };
            let (seeker, gaps) = self.scan(log, &Filter::default(), seeker);
            (seeker.found, gaps)
        };
        let mut candidates = Vec::new();
        gaps.add(self.each_log(&self.fresh_logs(&Filter::default()), look, |found| {
            candidates.extend(found);
        }));
        candidates
    }
}

fn prefilter_for(id: &str) -> Option<Prefilter> {
    Query { fixed_string: true, ..Query::new(id) }.build_prefilter()
}

fn conversation_identity(origin: &Origin) -> Digest {
    crate::digest::extend(crate::digest::digest(&origin.session_id), origin.id())
}

/// A whole id beats a prefix, a conversation a turn, and a session the further logs under its
/// name. Of copies, the largest is taken.
fn choose<'a>(
    id: &str,
    mut candidates: Vec<Candidate<'a>>,
    mut gaps: Gaps,
) -> Result<Located<'a>, QueryError> {
    let rank = |Candidate { id: own, located: Located { origin, turns, .. }, .. }: &Candidate<'_>| {
        (own != id, turns.is_some(), origin.subagent_id.is_some() && *own == origin.session_id)
    };
    let best = candidates.iter().map(rank).min();
    candidates.retain(|candidate| Some(rank(candidate)) == best);
    candidates.sort_by_cached_key(|Candidate { id, identity, located: Located { log, .. } }| {
        (id.clone(), *identity, Reverse(log.stat.bytes), log.path.clone())
    });
    candidates.dedup_by(|a, b| (&a.id, a.identity) == (&b.id, b.identity));
    if candidates.len() > 1 {
        let describe = |Candidate { id, located, .. }: &Candidate<'_>| match &located.turns {
            Some(turns) => {
                format!("{} (turn {} of {})", turns::clean(id), turns.start(), located.origin.id())
            }
            None => format!("{} ({})", turns::clean(id), located.origin.source),
        };
        let more = candidates.len().checked_sub(MAX_CANDIDATES).filter(|more| *more > 0);
        let shown = candidates.iter().take(MAX_CANDIDATES).map(describe);
        let candidates = shown.chain(more.map(|more| format!("and {more} more"))).collect();
        return Err(QueryError::Ambiguous { id: id.to_owned(), candidates });
    }
    // A file that failed under the very name that was asked for is the better explanation.
    gaps.failures.retain(|failure| !id.is_empty() && failure.path().to_string_lossy().contains(id));
    let missing =
        || gaps.failures.pop().map_or_else(|| QueryError::NotFound(id.to_owned()), QueryError::Read);
    candidates.pop().map(|candidate| candidate.located).ok_or_else(missing)
}

struct Seeker<'a, 'b> {
    corpus: &'a Corpus,
    log: &'a Log,
    id: &'b str,
    number: usize,
    /// The records of the conversation in hand that the id may name.
    records: Vec<(String, Digest, RangeInclusive<usize>)>,
    found: Vec<Candidate<'a>>,
}

impl Collector for Seeker<'_, '_> {
    fn event(&mut self, _: &Conversation, event: &Event<'_>, _: Timestamp) {
        let first = self.number + 1;
        self.number += turns::parts(event).count();
        let Some(id) = event.id.some().filter(|id| self.number >= first && names(self.id, id)) else {
            return;
        };
        // An update to a record comes under the same id.
        if let Some((_, _, turns)) = self.records.iter_mut().find(|(earlier, ..)| *earlier == id) {
            *turns = *turns.start()..=self.number;
        } else if id == self.id || self.records.len() <= MAX_CANDIDATES {
            let identity = turns::parts(event).fold(event.ts.digest(0), |scope, part| part.digest(scope));
            self.records.push((id.into_owned(), identity, first..=self.number));
        }
    }

    fn end(&mut self, _: &Conversation, origin: Option<Origin>) {
        let records = std::mem::take(&mut self.records);
        self.number = 0;
        let Some(origin) = origin else { return };
        let located = |turns| Located { corpus: self.corpus, log: self.log, origin: origin.clone(), turns };
        if names(self.id, origin.id()) {
            let (id, identity) = (origin.id().to_owned(), conversation_identity(&origin));
            self.found.push(Candidate { id, identity, located: located(None) });
        }
        let turn = |(id, identity, turns)| Candidate { id, identity, located: located(Some(turns)) };
        self.found.extend(records.into_iter().map(turn));
    }
}

impl Located<'_> {
    /// Gives `visit` each turn of the conversation in order, until it breaks. None is kept.
    pub fn read(&self, visit: impl FnMut(Turn) -> ControlFlow<()> + Send) -> Gaps {
        let reader =
            TurnReader { visit, conversations_before: self.origin.ordinal, number: 0, is_over: false };
        self.corpus.scan(self.log, &Filter::default(), reader).1
    }

    /// The subagents of this conversation's session.
    pub fn subagents(&self) -> Vec<Origin> {
        let Self { corpus, origin, .. } = self;
        let Some(format) = Format::named(origin.agent) else { return Vec::new() };
        let may_belong = |log: &&Log| {
            log.path == self.log.path
                || log.name_in(format).is_some()
                    && log.session_in(format).is_none_or(|id| id == origin.session_id)
        };
        let logs: Vec<_> = corpus.logs.iter().filter(may_belong).collect();
        let prefilter = prefilter_for(&origin.session_id);
        let origins_in = |log| match &prefilter {
            Some(prefilter) if corpus.head(log).is_none() && log.is_ruled_out(prefilter) => {
                Default::default()
            }
            _ => corpus.origins(log),
        };
        let mut subagents = Vec::new();
        corpus.each_log(&logs, origins_in, |origins| {
            let is_ours = |own: &Origin| own.subagent_id.is_some() && own.session_id == origin.session_id;
            subagents.extend(origins.into_iter().filter(is_ours));
        });
        subagents.sort_by(|a, b| a.id().cmp(b.id()));
        subagents.dedup_by(|a, b| a.id() == b.id());
        subagents
    }

    /// What names this conversation among all others.
    pub(crate) fn place(&self) -> (PathBuf, usize) {
        (self.log.path.clone(), self.origin.ordinal)
    }

    /// A value that changes whenever the files behind this conversation do.
    pub(crate) fn version(&self) -> Stat {
        let sidecars = Format::named(self.origin.agent).map(|format| (format.files.sidecars)(&self.log.path));
        sidecars.iter().flatten().filter_map(|path| Stat::of(path).ok()).fold(self.log.stat, Stat::and)
    }
}

struct TurnReader<F> {
    visit: F,
    conversations_before: usize,
    number: usize,
    is_over: bool,
}

impl<F: FnMut(Turn) -> ControlFlow<()> + Send> Collector for TurnReader<F> {
    fn event(&mut self, _: &Conversation, event: &Event<'_>, _: Timestamp) {
        for part in turns::parts(event) {
            if self.conversations_before == 0 && !self.is_over {
                self.number += 1;
                self.is_over = (self.visit)(part.turn(self.number, event)).is_break();
            }
        }
    }

    fn end(&mut self, _: &Conversation, _: Option<Origin>) {
        self.is_over |= self.conversations_before == 0;
        self.conversations_before = self.conversations_before.saturating_sub(1);
    }

    fn is_satisfied(&self) -> bool {
        self.is_over
    }
}
