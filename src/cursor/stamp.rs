//! Tells from a stat, without opening it, that an input is as it was.

use crate::digest::{self, Digest};
use crate::formats::formats;
use crate::formats::shared::paths;
use crate::options::Options;
use crate::source::{Input, sqlite};
use std::path::PathBuf;

/// The stamp of the input's own files. A stream has none.
pub fn of_input(input: &Input<'_>, options: &Options) -> Option<Digest> {
    // Both decide whether a file, or a member of it, is passed over.
    let scope = 1 + u64::from(input.is_found()) + 2 * u64::from(options.subagents);
    input.files().first().and_then(|_| of_files(scope, input.files()))
}

/// The stamp of the files beside it that a reader could want.
pub fn of_sidecars(input: &Input<'_>) -> Option<Digest> {
    let file = paths::full(input.files().first()?);
    of_files(0, &Vec::from_iter(formats().iter().flat_map(|format| (format.files.sidecars)(&file))))
}

fn of_files(mut stamp: Digest, files: &[PathBuf]) -> Option<Digest> {
    for file in files {
        let Ok(metadata) = file.metadata() else { continue };
        for metadata in sqlite::log_metadata(file, metadata.len()).iter().chain([&metadata]) {
            let modified =
                metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
            stamp = digest::extend(stamp ^ metadata.len(), modified.as_nanos().to_le_bytes());
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let changed = [metadata.ctime(), metadata.ctime_nsec()].map(i64::to_le_bytes);
            stamp = digest::extend(stamp ^ metadata.ino(), changed.as_flattened());
        }
        metadata.is_file().then_some(())?;
    }
    Some(stamp)
}
