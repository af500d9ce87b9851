//! The command line. It is in the library so that the Python wheel can offer it too.

mod args;
mod batch;
mod explore;
mod hash;
mod incremental;
mod normalize;
mod out_dir;
mod sha256;
mod terminal;

use crate::formats::formats;
use anyhow::Context;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

/// How a command that ran to its end went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// An input failed, a check differed or a search found nothing.
    Failed = 1,
}

impl Status {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Done }
    }
}

/// Runs `sluice` with these arguments, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = Cli::try_parse_from(arguments).map_err(anyhow::Error::from).and_then(dispatch);
    let error = match outcome {
        Ok(status) => return status as u8,
        Err(error) => error,
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        let _ = usage.print();
        return usage.exit_code() as u8;
    }
    let is_closed_pipe =
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
            || error.downcast_ref::<crate::Error>().is_some_and(crate::Error::is_closed_pipe);
    if !is_closed_pipe {
        terminal::say(format_args!("{error:#}"));
    }
    Status::failed_if(!is_closed_pipe) as u8
}

fn dispatch(cli: Cli) -> anyhow::Result<Status> {
    match cli.command {
        None => refuse_late_command(&cli.normalize.inputs).and_then(|()| normalize::run(&cli.normalize)),
        Some(Command::Explore(command)) => explore::run(command),
        Some(Command::Hash(args)) => hash::run(&args),
        Some(Command::Commit { state }) => Ok(crate::cursor::commit_pending(&state).map(|()| Status::Done)?),
        Some(Command::Formats) => print(|out| {
            formats()
                .iter()
                .try_for_each(|format| writeln!(out, "{:<20} {}", format.name(), format.description()))
        }),
        Some(Command::Completions { shell }) => print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sluice", &mut script);
            out.write_all(&script)
        }),
        Some(Command::Man { out: None }) => print(|out| clap_mangen::Man::new(Cli::command()).render(out)),
        Some(Command::Man { out: Some(folder) }) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| folder.display().to_string())
            .map(|()| Status::Done),
    }
}

/// In `sluice -q search x`, the option makes an input of the command.
fn refuse_late_command(inputs: &[PathBuf]) -> anyhow::Result<()> {
    match inputs.first().filter(|first| !first.exists() && Cli::command().find_subcommand(first).is_some()) {
        Some(command) => Err(wrong_call(&format!("put the options after `{}`", command.display()))),
        None => Ok(()),
    }
}

/// Writes to standard output.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<Status> {
    let mut out = terminal::stdout();
    write(&mut out)?;
    out.flush()?;
    Ok(Status::Done)
}

/// An error for options that do not go together, which exits with 2.
fn wrong_call(message: &str) -> anyhow::Error {
    Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message).into()
}
