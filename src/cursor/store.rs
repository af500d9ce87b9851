//! A cursor's folder: a small index, and a file of blobs that are loaded only when needed.
//!
//! Blobs are only ever appended, and count once an index that names them has been renamed into
//! place. So a crash at any point leaves the last committed state whole.

use crate::digest::{Digest, DigestMap, digest};
use crate::error::ErrorKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The version of everything that is stored here, the state of readers and sinks included.
const FORMAT_VERSION: u32 = 1;
const SIGNATURE: &str = "sluice-cursor";
const LOCK: &str = "lock";
const COMMITTED: &str = "index";
const PENDING: &str = "pending";
const BLOBS: &str = "blobs-";
const DRAFT: &str = "draft";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    /// The options that decide the output, as they would be typed.
    pub options: String,
    /// How many times the cursor has advanced.
    pub runs: u64,
    /// The number of the blob file.
    generation: u64,
    /// By a digest of the absolute path.
    pub files: DigestMap<FileEntry>,
    /// What has been given out of each conversation, by its key.
    pub ledgers: DigestMap<Blob>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FileEntry {
    /// A digest of its size, times and inode when it was last read.
    pub stamp: Digest,
    /// The same of the files beside it, if its format has such.
    pub sidecars: Option<Digest>,
    /// Where reading stopped, for a log that can be resumed.
    pub bookmark: Option<Blob>,
    /// The conversation that version 2 made of it while it had too few turns to be recognised.
    pub passed_through: Option<Digest>,
}

/// Where some state is in the blob file: its offset, its length and its digest.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blob(u64, u64, Digest);

pub struct Store {
    folder: PathBuf,
    pub index: Index,
    blobs: File,
    /// The blob file that the committed index names, which must outlive a pending one's.
    committed_generation: u64,
    _lock: Lock,
}

fn damaged(what: &str) -> ErrorKind {
    ErrorKind::State(format!("the cursor state is damaged ({what}); remove the folder to start again"))
}

impl Store {
    /// Opens or makes the folder, and drops any advance that was never committed.
    pub fn open(folder: &Path, options: String) -> Result<Self, ErrorKind> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        let is_empty = fs::read_dir(folder)?.next().is_none();
        if !is_empty && !folder.join(LOCK).exists() && !folder.join(COMMITTED).exists() {
            return Err(ErrorKind::State("this folder holds other files, not cursor state".to_owned()));
        }
        #[cfg(unix)]
        if is_empty {
            fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        let lock = lock(folder)?;
        // First of all, so that a commit after a run that failed to start has nothing to commit.
        match fs::remove_file(folder.join(PENDING)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        let index = match read_index(&folder.join(COMMITTED))? {
            Some(index) if index.options == options => index,
            Some(index) => {
                return Err(ErrorKind::State(format!(
                    "the cursor state was made with `{}`, not `{options}`",
                    index.options
                )));
            }
            None if blob_files(folder)?.is_empty() => {
                let index = Index { options, ..Index::default() };
                write_index(folder, COMMITTED, &index)?;
                index
            }
            None => return Err(damaged("its index is missing")),
        };
        let blobs = private_file().append(true).open(blob_file(folder, index.generation))?;
        let mut store = Self {
            folder: folder.to_owned(),
            committed_generation: index.generation,
            index,
            blobs,
            _lock: lock,
        };
        let end = store.index.blobs().map(|Blob(offset, len, _)| *offset + *len).max().unwrap_or(0);
        match store.blobs.metadata()?.len() {
            len if len < end => return Err(damaged("its blobs are cut short")),
            len if len > end => {
                private_file().open(blob_file(folder, store.index.generation))?.set_len(end)?
            }
            _ => {}
        }
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn load<T: DeserializeOwned>(&self, blob: Blob) -> Result<T, ErrorKind> {
        serde_json::from_slice(&self.bytes_of(blob)?).map_err(|error| damaged(&error.to_string()))
    }

    fn bytes_of(&self, Blob(offset, len, expected): Blob) -> Result<Vec<u8>, ErrorKind> {
        let mut bytes = vec![0; len as usize];
        (&self.blobs).seek(SeekFrom::Start(offset))?;
        (&self.blobs).read_exact(&mut bytes)?;
        if digest(&bytes) == expected { Ok(bytes) } else { Err(damaged("a blob has changed")) }
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<Blob> {
        append(&self.blobs, bytes)
    }

    pub fn commit(&mut self) -> Result<(), ErrorKind> {
        self.save(COMMITTED)?;
        self.committed_generation = self.index.generation;
        // An earlier advance that was left pending is behind this one.
        let _ = fs::remove_file(self.folder.join(PENDING));
        Ok(self.remove_unused_blobs()?)
    }

    #[cfg(feature = "cli")]
    pub fn leave_pending(&mut self) -> Result<(), ErrorKind> {
        self.save(PENDING)?;
        Ok(self.remove_unused_blobs()?)
    }

    fn save(&mut self, name: &str) -> Result<(), ErrorKind> {
        let in_use: u64 = self.index.blobs().map(|Blob(_, len, _)| *len).sum();
        if self.blobs.metadata()?.len() > 4 * in_use + (1 << 20) {
            self.compact()?;
        }
        self.blobs.sync_data()?;
        self.index.runs += 1;
        Ok(write_index(&self.folder, name, &self.index)?)
    }

    /// Copies the blobs that are in use to the next generation's file.
    fn compact(&mut self) -> Result<(), ErrorKind> {
        let path = blob_file(&self.folder, self.index.generation + 1);
        private_file().truncate(true).open(&path)?;
        let next = private_file().append(true).open(path)?;
        let old: Vec<_> = self.index.blobs().map(|blob| *blob).collect();
        let moved: Result<Vec<_>, ErrorKind> =
            old.into_iter().map(|blob| Ok(append(&next, &self.bytes_of(blob)?)?)).collect();
        self.index.blobs().zip(moved?).for_each(|(blob, moved)| *blob = moved);
        (self.blobs, self.index.generation) = (next, self.index.generation + 1);
        Ok(())
    }

    fn remove_unused_blobs(&self) -> io::Result<()> {
        let in_use = [self.committed_generation, self.index.generation]
            .map(|generation| blob_file(&self.folder, generation));
        blob_files(&self.folder)?.iter().filter(|file| !in_use.contains(file)).try_for_each(fs::remove_file)
    }
}

impl Index {
    fn blobs(&mut self) -> impl Iterator<Item = &mut Blob> {
        self.files.values_mut().filter_map(|file| file.bookmark.as_mut()).chain(self.ledgers.values_mut())
    }
}

/// Makes the pending advance, if there is one, the committed state.
#[cfg(feature = "cli")]
pub fn commit_pending(folder: &Path) -> Result<(), ErrorKind> {
    read_index(&folder.join(COMMITTED))?
        .ok_or_else(|| ErrorKind::State("there is no cursor state here".to_owned()))?;
    let _lock = lock(folder)?;
    if read_index(&folder.join(PENDING))?.is_some() {
        fs::rename(folder.join(PENDING), folder.join(COMMITTED))?;
        sync_folder(folder)?;
    }
    Ok(())
}

fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true);
    options
}

struct Lock(File);

impl Drop for Lock {
    /// Closing would not do: a child that another thread is starting holds a copy of the handle.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn lock(folder: &Path) -> Result<Lock, ErrorKind> {
    let file = private_file().open(folder.join(LOCK))?;
    match file.try_lock() {
        Ok(()) => Ok(Lock(file)),
        Err(TryLockError::WouldBlock) => {
            Err(ErrorKind::State("the cursor state is in use by another run".to_owned()))
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

fn blob_file(folder: &Path, generation: u64) -> PathBuf {
    folder.join(format!("{BLOBS}{generation}"))
}

fn blob_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.flatten();
    Ok(entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(BLOBS))
        .map(|entry| entry.path())
        .collect())
}

fn append(mut file: &File, bytes: &[u8]) -> io::Result<Blob> {
    let offset = file.seek(SeekFrom::End(0))?;
    file.write_all(bytes)?;
    Ok(Blob(offset, bytes.len() as u64, digest(bytes)))
}

/// An index is the line `sluice-cursor <format version> <digest of the rest>`, and then JSON.
fn read_index(path: &Path) -> Result<Option<Index>, ErrorKind> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let (header, json) = bytes.split_at(memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
    match String::from_utf8_lossy(header).split_whitespace().collect::<Vec<_>>()[..] {
        [SIGNATURE, version, _] if version.parse().is_ok_and(|version: u32| version > FORMAT_VERSION) => Err(
            ErrorKind::State(format!("the cursor state has format {version}, which needs a newer sluice")),
        ),
        [SIGNATURE, _, expected] if expected.parse() == Ok(digest(json)) => {
            serde_json::from_slice(json).map_err(|error| damaged(&error.to_string()))
        }
        _ => Err(damaged("its index has changed")),
    }
}

fn write_index(folder: &Path, name: &str, index: &Index) -> io::Result<()> {
    let json = serde_json::to_vec(index)?;
    let mut draft = private_file().truncate(true).open(folder.join(DRAFT))?;
    draft.write_all(
        &[format!("{SIGNATURE} {FORMAT_VERSION} {}\n", digest(&json)).as_bytes(), &json].concat(),
    )?;
    draft.sync_data()?;
    drop(draft);
    fs::rename(folder.join(DRAFT), folder.join(name))?;
    sync_folder(folder)
}

/// Makes a rename durable. Windows cannot open a folder, and journals renames by itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
