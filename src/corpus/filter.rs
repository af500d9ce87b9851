//! Which part of a corpus a question is about.

use super::discover::Log;
use super::{Origin, QueryError};
use crate::formats::Format;
use crate::formats::shared::paths;
use jiff::civil::{Date, DateTime};
use jiff::{Span, Timestamp, ZonedDateTime};
use std::path::Path;

/// Narrows a question. The default takes everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Whole parts of the project's path, in any case: `shop`, `work/shop` or `/home/me/work`.
    /// One that starts with `.` or `..` is taken from the current folder.
    pub project: Option<String>,
    /// The program that wrote the session.
    pub agent: Option<&'static Format>,
    /// The first instant. A file that was last modified before it is not opened.
    pub since: Option<Timestamp>,
    /// The instant after the last.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// A window of time. Each end is a date, a time, `today`, `yesterday` or an age such as `7d`
    /// or `12h`, in the local time zone unless it has an offset. A date includes its whole day.
    ///
    /// # Errors
    ///
    /// If an end is none of these.
    pub fn between(since: Option<&str>, until: Option<&str>) -> Result<Self, QueryError> {
        let end = |text: Option<&str>, day_of: fn(Date) -> Option<Date>| {
            text.map(|text| {
                instant(text, &ZonedDateTime::now(), day_of).ok_or_else(|| QueryError::Time(text.into()))
            })
            .transpose()
        };
        Ok(Self {
            since: end(since, Some)?,
            until: end(until, |day| day.tomorrow().ok())?,
            ..Self::default()
        })
    }

    pub(super) fn covers(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }

    pub(super) fn may_cover(&self, log: &Log) -> bool {
        self.since.is_none_or(|since| log.is_modified_since(since))
    }

    pub(super) fn admits(&self, origin: &Origin) -> bool {
        let is_in = |wanted: &String| {
            origin
                .project
                .as_ref()
                .is_some_and(|project| as_parts(project).contains(&as_parts(&resolved(wanted))))
        };
        self.agent.is_none_or(|agent| agent.name == origin.agent) && self.project.as_ref().is_none_or(is_in)
    }
}

fn resolved(project: &str) -> String {
    let is_relative = [".", ".."].iter().any(|dots| Path::new(project).starts_with(dots));
    if is_relative {
        paths::full(project.as_ref()).to_string_lossy().into_owned()
    } else {
        project.to_owned()
    }
}

/// The path with a slash before and after each part.
fn as_parts(path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !part.is_empty());
    parts.fold("/".to_owned(), |path, part| path + &part.to_lowercase() + "/")
}

/// A date stands for the start of the day that `day_of` makes of it.
fn instant(text: &str, now: &ZonedDateTime, day_of: fn(Date) -> Option<Date>) -> Option<Timestamp> {
    let local = |time: DateTime| now.time_zone().to_timestamp(time).ok();
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => text.parse().ok().filter(|_| !text.contains(['T', 't', ' '])),
    };
    if let Some(day) = day {
        return local(day_of(day)?.into());
    }
    let age = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
    text.parse().ok().or_else(|| local(text.parse().ok()?)).or_else(age)
}

#[test]
fn times_are_local_unless_they_have_an_offset() {
    let now = "2026-03-04T10:00:00+02:00[+02:00]".parse().unwrap();
    for (text, expected) in [
        ("2026-03-01", Some("2026-02-28T22:00:00Z")),
        ("2026-03-01T09:30", Some("2026-03-01T07:30:00Z")),
        ("2026-03-01T09:30:00Z", Some("2026-03-01T09:30:00Z")),
        ("yesterday", Some("2026-03-02T22:00:00Z")),
        ("7d", Some("2026-02-25T08:00:00Z")),
        ("2 hours ago", Some("2026-03-04T06:00:00Z")),
        ("soon", None),
    ] {
        assert_eq!(instant(text, &now, Some).map(|time| time.to_string()).as_deref(), expected, "{text}");
    }
}
