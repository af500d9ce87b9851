//! Lists the inputs under a folder.

use super::{Body, Input};
use crate::error::{Error, Result};
use crate::formats;
use crate::options::Options;
use std::io;
use std::path::Path;
use walkdir::WalkDir;

/// The inputs at `path`: the file itself or, for a folder, the files under it in order of name.
///
/// No file is opened and no link is followed. Reading one of a folder's files gives nothing
/// unless it is a transcript. The day files of a Slack channel are one input. An entry that
/// cannot be listed is an error in its place.
pub fn walk(path: &Path, options: &Options) -> Vec<Result<Input<'static>>> {
    if !path.is_dir() {
        return vec![Ok(Input::file(path))];
    }
    let mut inputs: Vec<Result<Input<'static>>> = Vec::new();
    let mut series = foldhash::HashMap::default();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let file = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) => {
                let path = error.path().unwrap_or(path).to_owned();
                let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                inputs.push(Err(Error::new(path, cause)));
                continue;
            }
        };
        let in_series = options.from.is_none_or(|format| (format.files.in_series)(&file))
            && !options.rules().mempalace_readers
            && formats::formats().iter().any(|format| (format.files.in_series)(&file));
        let Some(folder) = file.parent().filter(|_| in_series) else {
            inputs.push(Ok(Input::found(file)));
            continue;
        };
        let place = *series.entry(folder.to_owned()).or_insert_with(|| {
            inputs.push(Ok(Input::series(folder, Vec::new())));
            inputs.len() - 1
        });
        if let Ok(Input { body: Body::Series(files), .. }) = &mut inputs[place] {
            files.push(file);
        }
    }
    inputs
}
