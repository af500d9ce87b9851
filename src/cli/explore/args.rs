//! The arguments of the commands that explore a corpus.

use crate::Format;
use crate::cli::args::{format_parser, threads_or_all};
use crate::corpus::{Corpus, Filter, Query, QueryError, Role, Step, UsageBy};
use clap::{Args, Subcommand};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Find turns in any agent's sessions, newest first
    #[command(after_help = "\
Examples:
  sluice search 'rate limit(er|ing)'            In every session on this machine
  sluice search -i -C 1 --project . migration   In this project, with the turns around each hit
  sluice search -F --tools 'E0502' --since 7d   In this week's calls and results too")]
    Search(SearchArgs),
    /// List sessions, the latest first
    #[command(after_help = "\
Examples:
  sluice sessions --since today
  sluice sessions --project shop --agent codex --json")]
    Sessions(SessionsArgs),
    /// Print a session, a subagent or a turn
    #[command(after_help = "\
Examples:
  sluice show 3f9a1c                        The session, subagent or turn whose id starts so
  sluice show 3f9a1c --turns 40-60 --tools  Part of a session, with its calls and results")]
    Show(ShowArgs),
    /// Chart activity by day or hour, and by project
    #[command(after_help = "\
Examples:
  sluice timeline --since 7d
  sluice timeline --by hour --since today --project .")]
    Timeline(TimelineArgs),
    /// Total the tokens spent, counting each API response once
    #[command(after_help = "\
Examples:
  sluice usage --since 30d
  sluice usage --by model --json ~/.claude/projects")]
    Usage(UsageArgs),
    /// Serve the sessions over MCP on standard input and output
    #[cfg(feature = "mcp")]
    #[command(after_help = "\
Examples:
  claude mcp add --scope user sluice -- sluice mcp
  codex mcp add sluice -- sluice mcp

SLUICE_CACHE_MB caps the cache of parsed sessions [default: 200].")]
    Mcp(Place),
}

#[derive(Debug, Args)]
pub struct Place {
    /// Files, folders and archives [default: where each agent keeps its sessions]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How many files to read at once; the output is the same [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl Place {
    pub fn corpus(&self) -> Corpus {
        Corpus::at_or_discover(&self.paths).threads(threads_or_all(self.threads))
    }
}

#[derive(Debug, Args)]
pub struct Scope {
    #[command(flatten)]
    pub place: Place,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Only this project: its folder's name or path, or . for the current one
    #[arg(long, help_heading = "Filters")]
    project: Option<String>,
    /// Only this agent's sessions, by a name from `sluice formats`
    #[arg(long, hide_possible_values = true, value_parser = format_parser(), help_heading = "Filters")]
    agent: Option<&'static Format>,
    /// From this time on: 2026-03-04, 2026-03-04T10:00, today, yesterday, or an age such as 7d or 12h
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    since: Option<String>,
    /// Before this time; a date includes its whole day
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    until: Option<String>,
}

impl Scope {
    pub fn filter(&self) -> Result<Filter, QueryError> {
        let window = Filter::between(self.since.as_deref(), self.until.as_deref())?;
        Ok(Filter { project: self.project.clone(), agent: self.agent, ..window })
    }
}

#[derive(Debug, Args)]
pub struct SearchArgs {
    /// A regular expression, as in ripgrep; it may span lines
    pattern: String,
    /// Match letters in either case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Show this many turns before and after each hit
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Search the calls and results of tools too
    #[arg(long)]
    tools: bool,
    /// The most hits to print; 0 is all
    #[arg(long, value_name = "N", default_value_t = Query::new("").limit)]
    limit: usize,
    /// Parse every file, even if its bytes show that it has no hit
    #[arg(long, hide = true)]
    no_prefilter: bool,
    #[command(flatten)]
    pub scope: Scope,
    /// Only such turns
    #[arg(long, value_enum, value_delimiter = ',', help_heading = "Filters")]
    role: Vec<Role>,
}

impl SearchArgs {
    pub fn query(&self) -> Query {
        Query {
            pattern: self.pattern.clone(),
            fixed_string: self.fixed_strings,
            ignore_case: self.ignore_case,
            tools: self.tools,
            roles: self.role.clone(),
            context: self.context,
            limit: self.limit,
            prefilter: !self.no_prefilter,
        }
    }
}

#[derive(Debug, Args)]
pub struct SessionsArgs {
    /// The most sessions to list; 0 is all
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub limit: usize,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct ShowArgs {
    /// The id of a session, a subagent or a turn, or its first 6 or more characters
    pub id: String,
    /// Only the turns with these numbers: 40, 40-60, 40- or -60
    #[arg(long, value_name = "RANGE", value_parser = parse_range, allow_hyphen_values = true)]
    pub turns: Option<RangeInclusive<usize>>,
    /// Print the calls and results of tools too
    #[arg(long)]
    pub tools: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub place: Place,
}

#[derive(Debug, Args)]
pub struct TimelineArgs {
    /// What each bar stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: Step,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct UsageArgs {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: UsageBy,
    #[command(flatten)]
    pub scope: Scope,
}

fn parse_range(range: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let end = |number: &str, open| if number.is_empty() { Some(open) } else { number.parse().ok() };
    let range = end(first, 1).zip(end(last, usize::MAX)).map(|(first, last)| first..=last);
    range
        .filter(|range| *range.start() > 0 && !range.is_empty())
        .ok_or("expected 40, 40-60, 40- or -60, counting from 1")
}
