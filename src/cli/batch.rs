//! Runs one job over many inputs: in parallel, in order, and with an account on standard error.

use super::args::ReadArgs;
use super::{Status, terminal};
use crate::parallel::{self, Receiver};
use crate::{Error, Input, Options, Report, Result};
use indicatif::ProgressBar;
use std::io::{self, BufWriter, IsTerminal, Stderr, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const STAMP_DELAY: Duration = Duration::from_millis(20);

/// The inputs that the arguments stand for. Each comes with the argument that it was found under.
pub fn inputs<'p>(paths: &'p [PathBuf], options: &Options) -> Vec<(&'p Path, Result<Input<'static>>)> {
    let stdin = Path::new(Input::NAMELESS);
    let under = |path: &'p Path| {
        let inputs =
            if path == stdin { vec![Ok(Input::reader(io::stdin()))] } else { crate::walk(path, options) };
        inputs.into_iter().map(move |input| (path, input))
    };
    paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then_some(stdin)).flat_map(under).collect()
}

/// What became of one input.
pub struct Outcome {
    pub name: PathBuf,
    pub report: Report,
    /// The hash of its transcript, if it is to get a stamp.
    pub sha256: Option<String>,
}

/// Reports on inputs as they finish, and counts them.
pub struct Account<'a> {
    args: &'a ReadArgs,
    progress: ProgressBar,
    /// A write for each stamp would be a good part of the cost of a small session.
    stamps: BufWriter<Stderr>,
    flushed_at: Instant,
    is_watched: bool,
    read: u64,
    unchanged: u64,
    /// The errors that have been shown. A followed input would repeat its own forever.
    shown: foldhash::HashSet<String>,
    skipped: u64,
    failed: u64,
}

impl<'a> Account<'a> {
    pub fn new(args: &'a ReadArgs) -> Self {
        Self {
            args,
            progress: ProgressBar::hidden(),
            stamps: BufWriter::new(io::stderr()),
            flushed_at: Instant::now(),
            is_watched: io::stderr().is_terminal(),
            read: 0,
            unchanged: 0,
            shown: Default::default(),
            skipped: 0,
            failed: 0,
        }
    }

    pub fn note(&mut self, outcome: Result<Outcome>) {
        let progress = self.progress.clone();
        progress.suspend(|| match outcome {
            Ok(outcome) => self.note_read(&outcome),
            Err(error) => self.note_failure(&error),
        });
        progress.inc(1);
    }

    fn note_failure(&mut self, error: &Error) {
        if self.shown.insert(error.to_string()) {
            self.say(error);
            self.failed += 1;
        }
    }

    fn say(&mut self, message: impl std::fmt::Display) {
        let _ = self.stamps.flush();
        terminal::say(message);
    }

    fn stamp(&mut self, stamp: impl std::fmt::Display) {
        terminal::say_to(&mut self.stamps, stamp);
        if self.is_watched || self.flushed_at.elapsed() > STAMP_DELAY {
            let _ = self.stamps.flush();
            self.flushed_at = Instant::now();
        }
    }

    fn note_read(&mut self, Outcome { name, report, sha256 }: &Outcome) {
        let (name, Report { problems, records, failures, .. }) = (name.display(), report);
        failures.iter().for_each(|failure| self.say(failure));
        if !problems.is_empty() {
            self.say(format_args!("{name}: {problems}"));
        }
        if let (Some(format), Some(sha256)) = (report.format, sha256) {
            let (version, skipped) = (self.args.normalize_version.unwrap_or_default(), problems.skipped());
            self.stamp(format_args!(
                "{name} format={format} normalize_version={version} sha256={sha256} records={records} skipped={skipped}"
            ));
        }
        *match report.format {
            _ if !report.is_whole() => &mut self.failed,
            _ if self.args.strict && problems.skipped() > 0 => &mut self.failed,
            _ if report.is_unchanged => &mut self.unchanged,
            Some(_) => &mut self.read,
            None => &mut self.skipped,
        } += 1;
    }

    /// Prints the closing count, unless the run was of one input that speaks for itself.
    pub fn close(mut self, paths: &[PathBuf]) -> Status {
        let Self { read, skipped, failed, .. } = self;
        self.progress.finish_and_clear();
        if !self.args.quiet && (paths.len() > 1 || paths.iter().any(|path| path.is_dir())) {
            let unchanged =
                if self.unchanged > 0 { format!(", {} unchanged", self.unchanged) } else { String::new() };
            self.say(format_args!("{read} read, {skipped} skipped, {failed} failed{unchanged}"));
        }
        Status::failed_if(failed > 0)
    }
}

/// Runs `job` on each item, with what it writes going to standard output. `separator` goes between
/// the outputs of two items.
pub fn run<T: Send>(
    items: Vec<T>,
    options: &Options,
    separator: &'static str,
    account: &mut Account<'_>,
    job: impl Fn(T, &Options, &mut (dyn Write + Send)) -> Result<Outcome> + Sync,
) -> io::Result<()> {
    if items.len() > 1 && !account.args.quiet && account.is_watched {
        account.progress = ProgressBar::new(items.len() as u64);
    }
    // Threads go to whole inputs first.
    let each = Options { threads: (options.threads / items.len().max(1)).max(1), ..*options };
    let is_watched = items.len() == 1 || io::stdout().is_terminal();
    let mut printer = Printer {
        out: terminal::stdout(),
        separator,
        is_separator_due: false,
        has_printed: false,
        is_watched,
        account,
    };
    parallel::in_order(items, options.threads, &mut printer, |item, out| job(item, &each, out))?;
    printer.out.flush()
}

struct Printer<'a, 'b> {
    out: BufWriter<Box<dyn Write + Send>>,
    separator: &'static str,
    has_printed: bool,
    is_separator_due: bool,
    /// Whether anything is gained by flushing before the buffer is full.
    is_watched: bool,
    account: &'a mut Account<'b>,
}

impl Receiver<Result<Outcome>> for Printer<'_, '_> {
    fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() && std::mem::take(&mut self.is_separator_due) {
            self.out.write_all(self.separator.as_bytes())?;
        }
        self.has_printed |= !bytes.is_empty();
        self.out.write_all(bytes)?;
        if self.is_watched && !bytes.is_empty() {
            self.account.progress.suspend(|| self.out.flush())
        } else {
            Ok(())
        }
    }

    fn result(&mut self, outcome: Result<Outcome>) -> bool {
        self.is_separator_due = self.has_printed;
        self.account.note(outcome);
        true
    }
}
