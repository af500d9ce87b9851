//! How `search` and `show` print turns.

use super::layout::{local_time, one_line};
use crate::cli::terminal::visible;
use crate::corpus::{Excerpt, Hit, Origin, Turn};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use std::io::{self, BufWriter, IsTerminal, Write};

/// A line of `show --json`.
#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(flatten)]
    pub origin: &'a Origin,
    #[serde(flatten)]
    pub turn: &'a Turn,
}

#[derive(Default)]
struct Styles {
    heading: Style,
    matched: Style,
}

/// Writes past the guard on standard output, which would spell the colours out. So each piece of
/// a log's text is made safe here.
pub fn print_hits(hits: &[Hit]) -> io::Result<()> {
    let is_coloured = io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let colours =
        || Styles { heading: AnsiColor::Magenta.on_default(), matched: AnsiColor::Red.on_default().bold() };
    let mut out = BufWriter::new(io::stdout().lock());
    write_hits(&mut out, hits, &is_coloured.then(colours).unwrap_or_default())?;
    out.flush()
}

fn write_hits(out: &mut dyn Write, hits: &[Hit], styles: &Styles) -> io::Result<()> {
    let mut last_origin = None;
    for hit in hits {
        if last_origin != Some(&hit.origin) {
            let (gap, style) = (if last_origin.is_some() { "\n" } else { "" }, styles.heading);
            writeln!(out, "{gap}{style}{}{style:#}", heading(&hit.origin))?;
        } else if !(hit.before.is_empty() && hit.after.is_empty()) {
            writeln!(out, "--")?;
        }
        last_origin = Some(&hit.origin);
        hit.before.iter().try_for_each(|turn| write_excerpt(out, turn, '-', styles.matched))?;
        write_excerpt(out, &hit.turn, ':', styles.matched)?;
        hit.after.iter().try_for_each(|turn| write_excerpt(out, turn, '-', styles.matched))?;
    }
    Ok(())
}

fn write_excerpt(out: &mut dyn Write, turn: &Excerpt, mark: char, style: Style) -> io::Result<()> {
    let Excerpt { number, role, snippet, .. } = turn;
    let time = turn.ts.as_ref().map_or_else(String::new, |ts| local_time(ts) + " ");
    write!(out, "{number:>5}{mark} {time}{role:<9} ")?;
    let mut written = 0;
    for found in turn.matches.iter().filter(|found| !found.is_empty()) {
        let (before, matched) = (one_line(&snippet[written..found.start]), one_line(&snippet[found.clone()]));
        write!(out, "{before}{style}{matched}{style:#}")?;
        written = found.end;
    }
    writeln!(out, "{}", one_line(&snippet[written..]))
}

fn heading(origin: &Origin) -> String {
    let name = match &origin.subagent_id {
        Some(subagent) if origin.is_subagent => format!("{subagent} (subagent of {})", origin.session_id),
        Some(part) => format!("{part} (part of {})", origin.session_id),
        None => origin.session_id.clone(),
    };
    one_line(
        format!("{name}  {}  {}", origin.agent, origin.project.as_deref().unwrap_or_default()).trim_end(),
    )
}

pub fn write_heading(out: &mut dyn Write, origin: &Origin, subagents: &[Origin]) -> io::Result<()> {
    writeln!(out, "{}\n{}", heading(origin), one_line(&origin.source))?;
    subagents.iter().try_for_each(|subagent| writeln!(out, "subagent {}", one_line(subagent.id())))
}

/// The text is indented, so that none of it can pass for a turn's first line.
pub fn write_turn(out: &mut dyn Write, turn: &Turn) -> io::Result<()> {
    let details = [turn.ts.as_deref().map(local_time), turn.id.as_deref().map(one_line)];
    let details: String = details.iter().flatten().flat_map(|detail| ["  ", detail]).collect();
    writeln!(out, "\n[{}] {}{details}", turn.number, turn.role)?;
    turn.text
        .lines()
        .try_for_each(|line| writeln!(out, "{}{}", if line.is_empty() { "" } else { "  " }, visible(line)))
}

#[test]
fn the_only_codes_in_a_hit_are_its_highlights() {
    let turn = Excerpt {
        number: 3,
        id: None,
        ts: None,
        role: crate::corpus::Role::User,
        snippet: "ring\x07 the\nbell\u{9b}".to_owned(),
        matches: vec![0..5, 10..14],
    };
    let mut out = Vec::new();
    write_excerpt(&mut out, &turn, ':', Style::new().bold()).unwrap();
    assert_eq!(
        str::from_utf8(&out).unwrap(),
        "    3: user      \x1b[1mring\\u0007\x1b[0m the \x1b[1mbell\x1b[0m\\u009b\n"
    );
}
