//! The arguments, and the help that describes them.

use crate::{Format, Options, Output, Version, formats};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  sluice session.jsonl                   Print a session's transcript
  sluice --to jsonl export.zip           One record for each conversation of an export
  sluice ~/.claude/projects --out text   One transcript file for each session
  sluice hash sessions/ > hashes.txt     Note what each file gives, to check it later
  sluice logs/ --to chunks --cursor state | miner && sluice commit state
                                         Give a miner only the chunks that are new
  sluice search -i 'rate limit'          Find where any agent's sessions say it
  sluice usage --by model --since 30d    Total a month's tokens

Exit status: 0 done, even with skipped records; 1 an input failed, a check differed or a search
found nothing; 2 wrong call.";

/// Streams coding-agent logs and chat exports into reproducible transcripts, events and chunks.
#[derive(Debug, Parser)]
#[command(name = "sluice", bin_name = "sluice", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub normalize: NormalizeArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(flatten)]
    Explore(super::explore::Command),
    /// Print the SHA-256 of each input's transcript, or check such a list
    Hash(HashArgs),
    /// Advance a cursor, once the reader of a pipe has stored the output
    Commit { state: PathBuf },
    /// List the formats that sluice reads
    Formats,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write it into this folder instead, with a page for each command
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct NormalizeArgs {
    /// Files, folders, archives, or - for standard input (the default)
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t, value_name = "OUTPUT")]
    pub to: Output,
    /// Write one file for each input into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The most characters in a chunk
    #[arg(long, value_name = "N", default_value = "800")]
    pub chunk_size: NonZeroUsize,
    /// Give only the chunks or events that are new since the last run; sluice makes this folder
    #[arg(long, value_name = "STATE")]
    pub cursor: Option<PathBuf>,
    /// Advance the cursor even when output goes to a pipe, without waiting for `sluice commit`
    #[arg(long, requires = "cursor")]
    pub auto_commit: bool,
    /// Keep reading as the inputs grow, until Ctrl-C
    #[arg(long)]
    pub follow: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Debug, Args)]
pub struct HashArgs {
    /// Files, folders, archives, or - for standard input (the default)
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Check the files that this manifest lists, under the version that it names
    #[arg(long, value_name = "MANIFEST", conflicts_with = "inputs")]
    pub check: Option<PathBuf>,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Debug, Args)]
pub struct ReadArgs {
    /// 3, or 2 for the bytes of MemPalace 3.11.0 [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).try_map(Version::try_from))]
    pub normalize_version: Option<Version>,
    /// Keep everything: no noise removal, caps or masks
    #[arg(long)]
    pub verbatim: bool,
    /// Skip detection; `text` passes the input through
    #[arg(long, value_name = "FORMAT", hide_possible_values = true, value_parser = format_parser())]
    pub from: Option<&'static Format>,
    /// Take the subagent logs in a folder too
    #[arg(long)]
    pub subagents: bool,
    /// Skip and report a longer record; K, M and G are powers of 1024, and 1G is the most
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    pub max_record_bytes: usize,
    /// How many threads to use; the output is the same [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Print no stamps, progress or closing count
    #[arg(short, long)]
    pub quiet: bool,
    /// Fail if any record is skipped
    #[arg(long)]
    pub strict: bool,
}

impl ReadArgs {
    pub fn options(&self) -> Options {
        Options {
            version: self.normalize_version.unwrap_or_default(),
            verbatim: self.verbatim,
            from: self.from,
            subagents: self.subagents,
            max_record_bytes: self.max_record_bytes,
            threads: threads_or_all(self.threads),
            ..Options::default()
        }
    }
}

pub fn threads_or_all(threads: Option<NonZeroUsize>) -> usize {
    threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

pub fn format_parser() -> impl TypedValueParser<Value = &'static Format> {
    PossibleValuesParser::new(formats().iter().map(|format| format.name()))
        .try_map(|name| Format::named(&name).ok_or("unknown format"))
}

fn parse_size(size: &str) -> Result<usize, &'static str> {
    let (digits, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = ["", "K", "M", "G"]
        .iter()
        .position(|known| unit.trim_end_matches(['i', 'B']).eq_ignore_ascii_case(known));
    let bytes = power.and_then(|power| digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power)));
    bytes
        .filter(|bytes| (1..=1 << 30).contains(bytes))
        .ok_or("expected a size such as 4096, 64K or 256M, up to 1G")
}
