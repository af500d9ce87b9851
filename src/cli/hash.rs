//! `sluice hash`: writes and checks manifests of `<sha256>  <path>` lines.

use super::args::HashArgs;
use super::batch::{self, Account, Outcome};
use super::normalize::convert;
use super::{Status, terminal};
use crate::{Error, ErrorKind, Input, Options, Output, Result, Version};
use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use std::fmt::Write as _;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub fn run(args: &HashArgs) -> anyhow::Result<Status> {
    match &args.check {
        Some(manifest) => check(manifest, args),
        None => list(args),
    }
}

/// The outcome, and apart from it the hash, which goes to standard output rather than in a stamp.
fn hash(input: Input<'_>, options: &Options) -> Result<(Outcome, String)> {
    let mut outcome = convert(input, Output::Text, true, options, io::sink())?;
    let sha256 = outcome.sha256.take().unwrap_or_default();
    Ok((outcome, sha256))
}

fn print_line(out: &mut dyn io::Write, name: &Path, line: std::fmt::Arguments<'_>) -> Result<()> {
    writeln!(out, "{line}").map_err(|error| Error::new(name, ErrorKind::Output(error)))
}

fn list(args: &HashArgs) -> anyhow::Result<Status> {
    let options = args.read.options();
    super::print(|out| {
        writeln!(out, "# normalize_version={}", options.version)?;
        if options.verbatim {
            writeln!(out, "# verbatim=true")?;
        }
        if options.subagents {
            writeln!(out, "# subagents=true")?;
        }
        options.from.map_or(Ok(()), |format| writeln!(out, "# from={}", format.name()))
    })?;
    let mut account = Account::new(&args.read);
    batch::run(
        batch::inputs(&args.inputs, &options),
        &options,
        "",
        &mut account,
        |(_, input), options, out| {
            let (outcome, sha256) = hash(input?, options)?;
            if outcome.report.format.is_some() {
                let (mark, path) = escape(&outcome.name);
                print_line(out, &outcome.name, format_args!("{mark}{sha256}  {path}"))?;
            }
            Ok(outcome)
        },
    )?;
    Ok(account.close(&args.inputs))
}

fn check(path: &Path, args: &HashArgs) -> anyhow::Result<Status> {
    let Manifest { options, entries } =
        Manifest::read(path, args).with_context(|| path.display().to_string())?;
    let (total, differing) = (entries.len(), AtomicUsize::new(0));
    let mut account = Account::new(&args.read);
    batch::run(entries, &options, "", &mut account, |(expected, name), options, out| {
        // A manifest that was moved along with its files still finds them.
        let beside =
            path.parent().map(|folder| folder.join(&name)).filter(|beside| !name.exists() && beside.exists());
        let file = [beside.unwrap_or_else(|| name.clone())];
        let input = batch::inputs(&file, options)
            .into_iter()
            .flat_map(|(_, input)| input)
            .find(|input| input.name() == file[0]);
        let (outcome, sha256) = hash(input.unwrap_or_else(|| Input::file(&file[0])), options)?;
        let is_same = sha256.eq_ignore_ascii_case(&expected);
        differing.fetch_add(usize::from(!is_same), Relaxed);
        if !is_same || !args.read.quiet {
            print_line(
                out,
                &name,
                format_args!("{}: {}", escape(&name).1, if is_same { "OK" } else { "FAILED" }),
            )?;
        }
        Ok(outcome)
    })?;
    match differing.into_inner() {
        0 => Ok(account.close(&[])),
        count => {
            terminal::say(format_args!("{}: {count} of {total} hashes differ", path.display()));
            Ok(Status::Failed)
        }
    }
}

struct Manifest {
    options: Options,
    entries: Vec<(String, PathBuf)>,
}

impl Manifest {
    fn read(path: &Path, args: &HashArgs) -> anyhow::Result<Self> {
        let file: Box<dyn Read> = if path == Path::new(Input::NAMELESS) {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let text = io::read_to_string(DecodeReaderBytes::new(file))?;
        let (mut options, mut version, mut entries) = (args.read.options(), None, Vec::new());
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            match line.strip_prefix('#').map(|comment| comment.trim().split_once('=')) {
                Some(Some(("normalize_version", number))) => {
                    version = Some(Version::try_from(number.parse::<u32>()?)?)
                }
                Some(Some(("verbatim", value))) => options.verbatim = value.parse()?,
                Some(Some(("subagents", value))) => options.subagents = value.parse()?,
                Some(Some(("from", name))) => {
                    options.from = Some(crate::Format::named(name).context("unknown format in `# from=`")?)
                }
                Some(_) => {}
                None => entries.push(
                    entry(line).with_context(|| format!("line {} is not `<sha256>  <path>`", index + 1))?,
                ),
            }
        }
        options.version = match (version, args.read.normalize_version) {
            (Some(own), Some(asked)) if own != asked => {
                bail!("made with normalize version {own}, not {asked}")
            }
            (own, asked) => own.or(asked).context("no `# normalize_version=N` line")?,
        };
        ensure!(!entries.is_empty(), "no hashes to check");
        Ok(Self { options, entries })
    }
}

fn entry(line: &str) -> Option<(String, PathBuf)> {
    let escaped = line.strip_prefix('\\');
    let (sha256, path) = escaped.unwrap_or(line).split_once("  ")?;
    let path = if escaped.is_some() { unescape(path)? } else { path.into() };
    (sha256.len() == 64 && hex::decode(sha256).is_ok()).then(|| (sha256.to_owned(), path))
}

/// A path that a line cannot hold as it is has `\xHH` escapes, and its line starts with `\`.
fn escape(path: &Path) -> (&'static str, String) {
    if let Some(plain) = path.to_str().filter(|plain| !plain.contains(char::is_control)) {
        return ("", plain.to_owned());
    }
    let mut escaped = String::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        let is_plain = (b' '..=b'~').contains(&byte) && byte != b'\\';
        let _ = if is_plain { escaped.write_char(byte.into()) } else { write!(escaped, "\\x{byte:02x}") };
    }
    ("\\", escaped)
}

fn unescape(escaped: &str) -> Option<PathBuf> {
    let mut parts = escaped.split("\\x");
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.extend(hex::decode(digits).ok()?.into_iter().chain(rest.bytes()));
    }
    #[cfg(unix)]
    return Some(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into());
    #[cfg(not(unix))]
    String::from_utf8(bytes).ok().map(PathBuf::from)
}
