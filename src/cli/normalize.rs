//! The main job: `sluice [INPUT]...`.

use super::args::NormalizeArgs;
use super::batch::{self, Account, Outcome};
use super::out_dir::{self, OutFile};
use super::{Status, sha256};
use crate::{Input, Options, Output, Result};
use anyhow::Context;
use std::io::Write;

pub fn run(args: &NormalizeArgs) -> anyhow::Result<Status> {
    let options = Options { chunk_size: args.chunk_size.get(), ..args.read.options() };
    if args.cursor.is_some() || args.follow {
        return super::incremental::run(args, &options);
    }
    let inputs = batch::inputs(&args.inputs, &options);
    let mut account = Account::new(&args.read);
    let is_stamped = args.to == Output::Text && !args.read.quiet;
    if let Some(folder) = &args.out {
        let jobs = out_dir::plan(inputs, folder, out_dir::extension(args.to), &options)?;
        batch::run(jobs, &options, "", &mut account, |job, options, _| {
            let (input, path) = job?;
            let mut file = OutFile::new(path);
            let outcome = convert(input, args.to, is_stamped, options, &mut file)?;
            if outcome.report.format.is_some() {
                file.keep()?;
            }
            Ok(outcome)
        })
    } else {
        let separator = if args.to == Output::Text { "\n\n" } else { "" };
        batch::run(inputs, &options, separator, &mut account, |(_, input), options, out| {
            convert(input?, args.to, is_stamped, options, out)
        })
    }
    .context("cannot write the output")?;
    Ok(account.close(&args.inputs))
}

pub fn convert(
    input: Input<'_>,
    to: Output,
    is_hashed: bool,
    options: &Options,
    out: impl Write + Send,
) -> Result<Outcome> {
    let name = input.name().to_owned();
    if !is_hashed {
        return Ok(Outcome { name, report: crate::write(input, to, options, out)?, sha256: None });
    }
    let (report, sha256) =
        sha256::of_writes(out, options.threads, |out| crate::write(input, to, options, out));
    Ok(Outcome { name, report: report?, sha256: Some(sha256) })
}
