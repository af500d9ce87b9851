//! `--out DIR`: which file each input's output goes to, and how it gets there whole or not at all.

use crate::{Error, ErrorKind, Input, Options, Output, Result};
use foldhash::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Leaves room for a number and an extension within the 255 bytes of a file name.
const MAX_NAME_LEN: usize = 200;

pub fn extension(output: Output) -> &'static str {
    match output {
        Output::Text => "txt",
        Output::Jsonl => "jsonl",
        Output::Chunks => "chunks.jsonl",
        Output::Events => "events.jsonl",
        Output::Atif => "atif.jsonl",
    }
}

pub type Job = Result<(Input<'static>, PathBuf)>;

/// Gives each input a file of its own in `folder`: its path under the argument that it was found
/// by, plus the extension. A name that is taken, or is an input's, gets a number.
pub fn plan(
    inputs: Vec<(&Path, Result<Input<'static>>)>,
    folder: &Path,
    extension: &str,
    options: &Options,
) -> Result<Vec<Job>> {
    let in_folder = |error| Error::new(folder, ErrorKind::Output(error));
    let real_folder = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(in_folder)?;
    let mut real_roots = HashMap::default();
    let mut jobs = Vec::new();
    let mut on_disk = HashMap::default();
    // A trajectory is the one output that a later walk would take for a transcript.
    let trajectory_stems: HashSet<_> = inputs
        .iter()
        .filter(|_| extension == self::extension(Output::Atif))
        .filter_map(|(root, input)| Some(relative_name(input.as_ref().ok()?.name(), root)))
        .map(|name| real_folder.join(name).to_string_lossy().into_owned())
        .collect();
    for (root, input) in inputs {
        let real_root: &PathBuf =
            real_roots.entry(root).or_insert_with(|| root.canonicalize().unwrap_or_default());
        let real = |path: &Path| {
            real_root
                .components()
                .chain(path.strip_prefix(root).unwrap_or(path).components())
                .collect::<PathBuf>()
        };
        if let Ok(input) = &input {
            let path = real(input.name());
            let is_in_own_folder = path.starts_with(&real_folder) && !real_root.starts_with(&real_folder);
            // The output of earlier runs.
            if input.is_found()
                && (is_in_own_folder
                    || made_from(&path.to_string_lossy(), extension)
                        .is_some_and(|input| trajectory_stems.contains(input)))
            {
                continue;
            }
            for file in input.files() {
                *on_disk.entry(real(file)).or_insert(false) |= !input.is_found();
            }
        }
        jobs.push(input.map(|input| (relative_name(input.name(), root), input)));
    }

    let is_input = |path: &Path| {
        let path = path.canonicalize().unwrap_or_default();
        on_disk.get(&path).is_some_and(|&is_named| is_named || is_transcript(&path, options))
    };
    // Some file systems take names that differ in case for one.
    let key = |path: &Path| path.to_string_lossy().to_lowercase();
    let mut taken: HashSet<_> =
        jobs.iter().flatten().flat_map(|(name, _)| name.ancestors().skip(1)).map(key).collect();
    let mut numbers = HashMap::default();
    let mut free_name = |name: PathBuf| loop {
        let number: &mut u64 = numbers.entry(key(&name)).or_default();
        *number += 1;
        let candidate = numbered(&name, *number, extension);
        if taken.insert(key(&candidate)) && !is_input(&folder.join(&candidate)) {
            return folder.join(candidate);
        }
    };
    Ok(jobs.into_iter().map(|job| job.map(|(name, input)| (input, free_name(name)))).collect())
}

fn numbered(name: &Path, number: u64, extension: &str) -> PathBuf {
    let mut name = OsString::from(name);
    name.push(if number == 1 { format!(".{extension}") } else { format!("~{number}.{extension}") });
    name.into()
}

/// The name that [`numbered`] may have made this one from.
fn made_from<'p>(path: &'p str, extension: &str) -> Option<&'p str> {
    let stem = path.strip_suffix(extension)?.strip_suffix('.')?;
    let unnumbered = stem.rsplit_once('~').filter(|(_, number)| number.parse::<u64>().is_ok());
    Some(unnumbered.map_or(stem, |(name, _)| name))
}

fn relative_name(input: &Path, root: &Path) -> PathBuf {
    let within = input.strip_prefix(root).ok().filter(|within| within.file_name().is_some());
    let name = match within.or_else(|| input.file_name().map(Path::new)) {
        _ if input == Path::new(Input::NAMELESS) => Path::new("stdin"),
        name => name.unwrap_or(Path::new("input")),
    };
    match name.file_name().map(|own| own.to_string_lossy()).filter(|own| own.len() > MAX_NAME_LEN) {
        Some(own) => name.with_file_name(
            own.char_indices().take_while(|(at, _)| *at < MAX_NAME_LEN).map(|(_, c)| c).collect::<String>(),
        ),
        None => name.to_owned(),
    }
}

fn is_transcript(path: &Path, options: &Options) -> bool {
    let report =
        crate::write(Input::found(path), Output::Text, &Options { subagents: true, ..*options }, io::sink());
    !report.is_ok_and(|report| report.format.is_none())
}

/// A file that appears under its name only when it is kept.
pub struct OutFile {
    path: PathBuf,
    /// Made at the first write, so that an input that is passed over leaves no trace.
    draft: Option<NamedTempFile>,
}

impl OutFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, draft: None }
    }

    fn take_draft(&mut self) -> io::Result<NamedTempFile> {
        self.draft.take().map_or_else(
            || {
                let folder = self.path.parent().unwrap_or(Path::new("."));
                fs::create_dir_all(folder)?;
                tempfile::Builder::new().prefix(".sluice-").suffix(".part").tempfile_in(folder)
            },
            Ok,
        )
    }

    /// Keeps the file, if anything was written, durably and beside all earlier increments: its
    /// extension becomes the first free number from `number` on, and then `extension`.
    pub fn keep_as_increment(self, mut number: u64, extension: &str) -> Result<()> {
        let Some(mut draft) = self.draft else { return Ok(()) };
        let keep = || {
            draft.as_file().sync_data()?;
            while let Err(failure) =
                draft.persist_noclobber(self.path.with_extension(format!("{number:06}.{extension}")))
            {
                if failure.error.kind() != io::ErrorKind::AlreadyExists {
                    return Err(failure.error);
                }
                (draft, number) = (failure.file, number + 1);
            }
            self.path.parent().map_or(Ok(()), crate::cursor::sync_folder)
        };
        keep().map_err(|error| Error::new(&self.path, ErrorKind::Output(error)))
    }

    pub fn keep(mut self) -> Result<()> {
        let kept = self.take_draft().and_then(|draft| Ok(draft.persist(&self.path)?));
        kept.map(drop).map_err(|error| Error::new(self.path, ErrorKind::Output(error)))
    }
}

impl Write for OutFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let draft = self.take_draft()?;
        self.draft.insert(draft).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
