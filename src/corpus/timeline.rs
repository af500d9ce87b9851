//! Counts activity by day or hour, and by project.

use super::scan::Collector;
use super::{Corpus, Filter, Gaps, Origin, Role, turns};
use crate::digest::{self, Digest, DigestSet};
use crate::event::{Conversation, Event};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The length of a [`Period`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema), schemars(inline))]
pub enum Step {
    /// A day in the local time zone.
    #[default]
    Day,
    /// An hour on the local clock.
    Hour,
}

/// Activity over time, as `timeline --json` writes it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The length of its periods.
    pub by: Step,
    /// The periods that had any activity, in order.
    pub periods: Vec<Period>,
    /// Each project over the whole time, the busiest first.
    pub projects: Vec<ProjectActivity>,
    /// What could not be counted.
    #[serde(skip)]
    pub gaps: Gaps,
}

/// One day or hour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Period {
    /// Its start on the local clock: `2026-03-04` or `2026-03-04T10:00`.
    pub period: String,
    /// All that happened in it.
    #[serde(flatten)]
    pub activity: Activity,
    /// The same by project, the busiest first.
    pub projects: Vec<ProjectActivity>,
}

/// One project's share of the activity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProjectActivity {
    /// The folder, if the logs say.
    pub project: Option<String>,
    /// What happened there.
    #[serde(flatten)]
    pub activity: Activity,
}

/// Counts of turns. One that a fork repeats counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// The sessions that had a turn.
    pub sessions: usize,
    /// The person's turns.
    pub prompts: u64,
    /// The model's turns, subagents' included.
    pub replies: u64,
    /// Calls of tools, subagents' included.
    pub calls: u64,
}

impl Activity {
    /// Prompts, replies and calls together.
    pub fn turns(&self) -> u64 {
        self.prompts + self.replies + self.calls
    }
}

impl Corpus {
    /// When, and in which projects, the agents were at work.
    pub fn timeline(&self, by: Step, filter: &Filter) -> Timeline {
        let mut logs = self.fresh_logs(filter);
        logs.sort_by_key(|log| (log.stat.created, &log.path));
        let zone = TimeZone::system();
        let mark = |log| {
            let marker = Marker { by, filter, zone: &zone, open: Vec::new(), conversations: Vec::new() };
            let (marker, gaps) = self.scan(log, filter, marker);
            (marker.conversations, gaps)
        };
        let (mut seen, mut periods) = (DigestSet::default(), BTreeMap::<Start, ByProject>::new());
        let gaps = self.each_log(&logs, mark, |conversations| {
            for (origin, mut marks) in conversations {
                marks.retain(|mark| {
                    !(origin.is_subagent && mark.role == Role::User)
                        && mark.id.is_none_or(|id| seen.insert(id))
                });
                for marks in marks.chunk_by(|a, b| a.start == b.start) {
                    periods
                        .entry(marks[0].start)
                        .or_default()
                        .entry(origin.project.clone())
                        .or_default()
                        .count(&origin, marks);
                }
            }
        });

        let mut overall = ByProject::new();
        let mut period = |((day, hour), projects): (Start, ByProject)| {
            let mut all = Tally::default();
            for (project, tally) in &projects {
                all.add(tally);
                overall.entry(project.clone()).or_default().add(tally);
            }
            let period = if by == Step::Day { day.to_string() } else { format!("{day}T{hour:02}:00") };
            Period { period, activity: all.activity(), projects: busiest_first(projects) }
        };
        let periods = periods.into_iter().map(&mut period).collect();
        Timeline { by, periods, projects: busiest_first(overall), gaps }
    }
}

/// A period's day and hour.
type Start = (Date, i8);
type ByProject = BTreeMap<Option<String>, Tally>;

fn busiest_first(projects: ByProject) -> Vec<ProjectActivity> {
    let row = |(project, tally): (_, Tally)| ProjectActivity { project, activity: tally.activity() };
    let mut rows: Vec<_> = projects.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.activity.turns()));
    rows
}

#[derive(Default)]
struct Tally {
    sessions: DigestSet,
    prompts: u64,
    replies: u64,
    calls: u64,
}

impl Tally {
    fn count(&mut self, origin: &Origin, marks: &[Mark]) {
        let count = |role| marks.iter().filter(|mark| mark.role == role).count() as u64;
        self.sessions.insert(digest::digest(&origin.session_id));
        self.prompts += count(Role::User);
        self.replies += count(Role::Assistant);
        self.calls += count(Role::Call);
    }

    fn add(&mut self, other: &Self) {
        self.sessions.extend(&other.sessions);
        self.prompts += other.prompts;
        self.replies += other.replies;
        self.calls += other.calls;
    }

    fn activity(&self) -> Activity {
        Activity {
            sessions: self.sessions.len(),
            prompts: self.prompts,
            replies: self.replies,
            calls: self.calls,
        }
    }
}

/// One turn.
struct Mark {
    /// What it shares with its copies in other files, if it has an id and a time.
    id: Option<Digest>,
    start: Start,
    role: Role,
}

struct Marker<'a> {
    by: Step,
    filter: &'a Filter,
    zone: &'a TimeZone,
    open: Vec<Mark>,
    conversations: Vec<(Origin, Vec<Mark>)>,
}

impl Collector for Marker<'_> {
    fn event(&mut self, _: &Conversation, event: &Event<'_>, time: Timestamp) {
        if !self.filter.covers(time) {
            return;
        }
        for part in turns::parts(event).filter(|part| part.role() != Role::Result) {
            let clock = self.zone.to_datetime(time);
            let start = (clock.date(), if self.by == Step::Hour { clock.hour() } else { 0 });
            let is_known = !event.id.is_empty() && !event.ts.is_empty();
            let id = is_known.then(|| part.digest(event.id.digest(event.ts.digest(0))));
            self.open.push(Mark { id, start, role: part.role() });
        }
    }

    fn end(&mut self, _: &Conversation, origin: Option<Origin>) {
        let marks = std::mem::take(&mut self.open);
        self.conversations.extend(origin.map(|origin| (origin, marks)));
    }
}
