//! From files, pipes and containers to a stream of bytes.

mod archive;
mod inflate;
pub(crate) mod sqlite;
mod stream;
mod walk;

pub(crate) use stream::Stream;
pub use walk::walk;

use crate::error::ErrorKind;
use crate::formats::shared::paths;
use crate::formats::{Format, opencode};
use crate::options::Options;
use archive::Archive;
use encoding_rs_io::DecodeReaderBytesBuilder;
use inflate::{Budget, Container};
use sqlite::Origin;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

type Bytes<'a> = Box<dyn Read + Send + 'a>;

/// Something to read: a file, a reader or bytes in memory, plain, compressed or zipped.
///
/// A `&Path` or `PathBuf` converts to a file input, and a `&[u8]` or `Vec<u8>` to a nameless one.
pub struct Input<'a> {
    name: PathBuf,
    body: Body<'a>,
    /// Met in a folder or an archive, so read only if it is a transcript.
    found: bool,
}

enum Body<'a> {
    File,
    Reader(Bytes<'a>),
    Member(Archive, usize),
    /// Files that may continue one conversation.
    Series(Vec<PathBuf>),
    /// A part of an archive that is known to be out of reach, and why.
    Unreadable(&'static str),
}

/// What an input turns out to be.
pub(crate) enum Opened<'a> {
    Stream(Stream<'a>, Neighbours),
    Parts(Vec<Input<'a>>),
}

/// Where the files beside an input are.
pub(crate) enum Neighbours {
    Nowhere,
    OnDisk,
    In(Archive),
}

impl<'a> Input<'a> {
    /// The name of an input that has none.
    pub const NAMELESS: &'static str = "-";

    /// A file. It is opened when it is read.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { name: path.into(), body: Body::File, found: false }
    }

    /// Any reader, such as standard input. It needs no buffering.
    pub fn reader(reader: impl Read + Send + 'a) -> Self {
        Self { name: Self::NAMELESS.into(), body: Body::Reader(Box::new(reader)), found: false }
    }

    /// Gives a reader the name that errors and records show. A file keeps its path.
    #[must_use]
    pub fn named(mut self, name: impl Into<PathBuf>) -> Self {
        if matches!(self.body, Body::Reader(_)) {
            self.name = name.into();
        }
        self
    }

    /// The name that errors and records show.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// A file that is read only if it is a transcript, as those of a [`walk`] are.
    pub(crate) fn found(path: impl Into<PathBuf>) -> Self {
        Self { found: true, ..Self::file(path) }
    }

    /// The files of one folder that may continue one conversation.
    pub(crate) fn series(folder: impl Into<PathBuf>, files: Vec<PathBuf>) -> Self {
        Self { name: folder.into(), body: Body::Series(files), found: true }
    }

    pub(crate) fn is_found(&self) -> bool {
        self.found
    }

    /// The files on disk that this input reads.
    pub(crate) fn files(&self) -> &[PathBuf] {
        match &self.body {
            Body::File => std::slice::from_ref(&self.name),
            Body::Series(files) => files,
            Body::Reader(_) | Body::Member(..) | Body::Unreadable(_) => &[],
        }
    }

    /// Takes off every layer of compression and encoding.
    pub(crate) fn open(self, options: &Options) -> Result<Opened<'a>, ErrorKind> {
        let (mut file, mut may_wait) = (None, false);
        let (mut bytes, neighbours, mut budget): (Bytes<'a>, _, _) = match self.body {
            Body::Series(files) => return Ok(Opened::Parts(files.into_iter().map(Self::found).collect())),
            Body::Unreadable(cause) => return Err(ErrorKind::Container(cause.to_owned())),
            Body::Member(archive, index) => {
                (archive.member(index)?, Neighbours::In(archive.clone()), archive.budget)
            }
            Body::Reader(reader) => {
                may_wait = true;
                (reader, Neighbours::Nowhere, Budget::default())
            }
            Body::File if self.found && sqlite::is_companion(&self.name) => {
                return Ok(Opened::Parts(Vec::new()));
            }
            Body::File => {
                let opened = File::open(&self.name)?;
                let metadata = opened.metadata()?;
                may_wait = !metadata.is_file();
                let shared = Arc::new(opened);
                file = (!may_wait).then(|| shared.clone());
                (
                    Box::new(Unshortened { file: shared, opened_len: metadata.len(), read_len: 0 }),
                    Neighbours::OnDisk,
                    Budget::default(),
                )
            }
        };
        loop {
            let mut magic = Vec::with_capacity(Container::MAGIC_LEN);
            bytes.by_ref().take(Container::MAGIC_LEN as u64).read_to_end(&mut magic)?;
            let container = Container::of(&magic);
            if sqlite::MAGIC.starts_with(&magic) {
                bytes.by_ref().take((sqlite::MAGIC.len() - magic.len()) as u64).read_to_end(&mut magic)?;
            }
            let is_database = magic == sqlite::MAGIC
                && !options.rules().mempalace_readers
                && options.from != Some(Format::text());
            let is_utf16 = magic.starts_with(b"\xff\xfe") || magic.starts_with(b"\xfe\xff");
            let bom_len = bom_len(&magic);
            bytes = Box::new(Cursor::new(magic).chain(bytes));
            match container {
                Some(Container::Zip) => {
                    return Archive::open(self.name, file, bytes, budget).map(Opened::Parts);
                }
                Some(Container::Compressed(codec)) => bytes = budget.inflate(codec, bytes)?,
                None if is_database => {
                    // Closing any handle on a file drops the process's locks on it, so ours goes first.
                    let origin = if file.take().is_some() {
                        drop(bytes);
                        Origin::File
                    } else {
                        Origin::Stream(bytes, &neighbours)
                    };
                    return match sqlite::open(&self.name, origin, options.subagents || !self.found) {
                        Ok(lines) => Ok(Opened::Stream(Stream::new(lines, false), neighbours)),
                        Err(_) if self.found && !opencode::is_store(&self.name) => {
                            Ok(Opened::Parts(Vec::new()))
                        }
                        Err(kind) => Err(kind),
                    };
                }
                None if is_utf16 && !options.rules().mempalace_readers => {
                    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
                    return Ok(Opened::Stream(Stream::new(Box::new(text), may_wait), neighbours));
                }
                None => {
                    io::copy(&mut bytes.by_ref().take(bom_len), &mut io::sink())?;
                    let mut stream = Stream::new(bytes, may_wait);
                    (stream.offset, stream.file) = (bom_len, file);
                    return Ok(Opened::Stream(stream, neighbours));
                }
            }
            file = None;
        }
    }
}

/// Fails where a file ends early because it was truncated, since what was read would look whole.
struct Unshortened {
    file: Arc<File>,
    opened_len: u64,
    read_len: u64,
}

impl Read for Unshortened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read_len += count as u64;
        if count == 0 && self.read_len < self.opened_len && self.file.metadata()?.len() < self.opened_len {
            return Err(io::Error::other("the file was cut short while it was being read"));
        }
        Ok(count)
    }
}

/// A file that ends inside its byte order mark is empty too.
fn bom_len(magic: &[u8]) -> u64 {
    let start = &magic[..magic.len().min(3)];
    if b"\xef\xbb\xbf".starts_with(start) { start.len() as u64 } else { 0 }
}

impl Neighbours {
    /// The input's name in the form from which those of its neighbours are made.
    pub(crate) fn locate(&self, name: &Path) -> PathBuf {
        if matches!(self, Self::OnDisk) { paths::full(name) } else { name.to_owned() }
    }

    /// The content of a file beside the input, if there is a regular file by that name.
    pub(crate) fn read(&self, path: &Path, options: &Options) -> Option<Vec<u8>> {
        let Ok(Opened::Stream(mut stream, _)) = self.find(path)?.open(options) else { return None };
        stream.read_ahead(options.max_record_bytes);
        stream.is_exhausted().then_some(stream.ahead)
    }

    pub(crate) fn find(&self, path: &Path) -> Option<Input<'static>> {
        match self {
            Self::Nowhere => None,
            Self::OnDisk => path.symlink_metadata().ok()?.is_file().then(|| Input::file(path)),
            Self::In(archive) => archive.find(path),
        }
    }
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}

impl From<PathBuf> for Input<'_> {
    fn from(path: PathBuf) -> Self {
        Self::file(path)
    }
}

impl From<&Path> for Input<'_> {
    fn from(path: &Path) -> Self {
        Self::file(path)
    }
}

impl<'a> From<&'a [u8]> for Input<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::reader(bytes)
    }
}

impl From<Vec<u8>> for Input<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::reader(Cursor::new(bytes))
    }
}
