//! `--cursor` and `--follow`: the main job, for what is new.

use super::args::NormalizeArgs;
use super::batch::{self, Account, Outcome};
use super::out_dir::{self, OutFile};
use super::{Status, terminal, wrong_call};
use crate::formats::shared::paths;
use crate::{Cursor, ErrorKind, Input, Options, Output, Report, Result};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The least time between two looks at followed inputs.
const POLL: Duration = Duration::from_millis(200);

pub fn run(args: &NormalizeArgs, options: &Options) -> anyhow::Result<Status> {
    match args.to {
        Output::Chunks | Output::Events => {}
        _ if args.cursor.is_some() => return Err(wrong_call("--cursor needs --to chunks or --to events")),
        Output::Text => {}
        _ => return Err(wrong_call("--follow needs --to text, chunks or events")),
    }
    let scratch = args.cursor.is_none().then(tempfile::tempdir).transpose()?;
    let state =
        args.cursor.as_deref().or(scratch.as_ref().map(tempfile::TempDir::path)).unwrap_or(Path::new(""));
    let mut run = Run {
        cursor: Cursor::open(state, args.to, options)?,
        account: Account::new(&args.read),
        args,
        options,
        state,
        last_printed: None,
        is_pending: false,
    };
    // Standard input is followed by reading it to its end.
    if args.follow && args.inputs.iter().any(|path| path != Path::new(Input::NAMELESS)) {
        run.follow()?;
    } else {
        run.round(&|| false)?;
    }
    if run.is_pending {
        let state = state.display();
        terminal::say(format_args!(
            "the advance is pending: once the output is stored, run `sluice commit {state}`"
        ));
    }
    Ok(run.account.close(&args.inputs))
}

struct Run<'a> {
    cursor: Cursor,
    account: Account<'a>,
    args: &'a NormalizeArgs,
    options: &'a Options,
    state: &'a Path,
    /// The input whose text was printed last.
    last_printed: Option<PathBuf>,
    is_pending: bool,
}

impl Run<'_> {
    fn follow(&mut self) -> anyhow::Result<()> {
        let (interrupt, interrupted) = mpsc::channel();
        let mut is_repeated = false;
        ctrlc::set_handler(move || {
            // The first lets the file in hand finish. A second is for when that is stuck.
            if std::mem::replace(&mut is_repeated, true) {
                std::process::exit(130);
            }
            let _ = interrupt.send(());
        })?;
        self.cursor.remember_failures();
        let is_over = std::cell::Cell::new(false);
        let is_interrupted = |within| {
            is_over.replace(is_over.get() || interrupted.recv_timeout(within).is_ok()) || is_over.get()
        };
        loop {
            let started = Instant::now();
            self.round(&|| is_interrupted(Duration::ZERO))?;
            // A large folder is looked at less often, to leave the machine mostly idle.
            if is_interrupted((started.elapsed() * 4).clamp(POLL, POLL * 10)) {
                return Ok(());
            }
        }
    }

    /// Reads what is new in each input, and advances as far as is safe.
    fn round(&mut self, is_interrupted: &dyn Fn() -> bool) -> anyhow::Result<()> {
        let mut inputs = batch::inputs(&self.args.inputs, self.options);
        let state = paths::full(self.state);
        let is_state = |input: &Input<'_>| {
            let folder = input
                .name()
                .parent()
                .filter(|folder| folder.file_name().is_none_or(|name| state.ends_with(name)));
            folder.is_some_and(|folder| paths::full(folder) == state)
        };
        inputs.retain(|(_, input)| !input.as_ref().is_ok_and(is_state));
        let jobs: Vec<Result<(Input<'_>, Option<PathBuf>)>> = match &self.args.out {
            Some(folder) => {
                let jobs = out_dir::plan(inputs, folder, "increment", self.options)?.into_iter();
                jobs.map(|job| job.map(|(input, path)| (input, Some(path)))).collect()
            }
            None => inputs.into_iter().map(|(_, input)| input.map(|input| (input, None))).collect(),
        };
        let mut out = terminal::stdout();
        for job in jobs.into_iter().take_while(|_| !is_interrupted()) {
            let outcome = job.and_then(|(input, path)| {
                let name = input.name().to_owned();
                let report = match path {
                    Some(path) => self.write_increment(input, path),
                    None => self.print(input, &mut out),
                };
                report.map(|report| Outcome { name, report, sha256: None })
            });
            match outcome {
                // Nothing may be committed once output has gone astray.
                Err(error) if matches!(error.kind(), ErrorKind::Output(_) | ErrorKind::State(_)) => {
                    return Err(error.into());
                }
                outcome => self.account.note(outcome),
            }
        }
        out.flush()?;
        let is_stored = self.args.out.is_some() || self.args.auto_commit || self.args.cursor.is_none();
        if sync_stdout()? || is_stored {
            self.cursor.commit()?;
        } else {
            self.is_pending |= self.cursor.leave_pending()?;
        }
        Ok(())
    }

    fn print(&mut self, input: Input<'_>, out: &mut (impl Write + Send)) -> Result<Report> {
        let name = input.name().to_owned();
        let follows_another =
            self.args.to == Output::Text && self.last_printed.as_ref().is_some_and(|last| *last != name);
        let mut out =
            Separated { out, separator: if follows_another { "\n\n" } else { "" }, has_written: false };
        let report = self.cursor.write(input, &mut out);
        if out.has_written {
            self.last_printed = Some(name);
        }
        report
    }

    fn write_increment(&mut self, input: Input<'_>, path: PathBuf) -> Result<Report> {
        let mut file = OutFile::new(path);
        let report = self.cursor.write(input, &mut file)?;
        file.keep_as_increment(self.cursor.runs() + 1, out_dir::extension(self.args.to))?;
        Ok(report)
    }
}

/// Writes a separator first, if it writes anything.
struct Separated<W> {
    out: W,
    separator: &'static str,
    has_written: bool,
}

impl<W: Write> Write for Separated<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.has_written, true) {
            self.out.write_all(self.separator.as_bytes())?;
        }
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Makes standard output durable if it is a file, and says whether it is.
fn sync_stdout() -> io::Result<bool> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    let file = File::from(handle);
    let is_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
    if is_file {
        file.sync_data()?;
    }
    Ok(is_file)
}
