//! Zip archives. Members are streamed: their names label output and never become paths on disk.

use super::inflate::Budget;
use super::{Body, Bytes, Input};
use crate::error::ErrorKind;
use self_cell::{MutBorrow, self_cell};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use zip::ZipArchive;
use zip::read::ZipFile;

#[derive(Clone)]
pub(crate) struct Archive {
    zip: ZipArchive<Window>,
    /// Each file's name under the archive's own, and its index, in order of name.
    members: Arc<[(PathBuf, usize)]>,
    pub(super) budget: Budget,
}

impl Archive {
    /// Lists the files of the zip. Its directory is at its end, so a stream is spooled first.
    pub(super) fn open(
        name: PathBuf,
        file: Option<Arc<File>>,
        mut bytes: Bytes<'_>,
        mut budget: Budget,
    ) -> Result<Vec<Input<'static>>, ErrorKind> {
        let mut spool = || {
            tempfile::tempfile()
                .and_then(|mut spool| io::copy(&mut bytes, &mut spool).map(|_| Arc::new(spool)))
        };
        let file = file.map_or_else(&mut spool, Ok)?;
        budget.enter(file.metadata()?.len())?;
        let zip = ZipArchive::new(Window { file: file.clone(), offset: 0 }).map_err(damaged)?;
        let mut members = Vec::new();
        for (index, member) in zip.file_names().enumerate() {
            let member = member.map_err(damaged)?.replace('\\', "/");
            if !member.ends_with('/') && !member.starts_with("__MACOSX/") {
                members.push((path_under(&name, &member), index));
            }
        }
        members.sort();
        let mut directory = Vec::new();
        if zip.has_duplicate_names() {
            Window { file, offset: zip.central_directory_start() }.read_to_end(&mut directory)?;
        }
        let hidden =
            repeated_names(&directory).filter(|member| member.contains(".json")).map(|member| Input {
                name: path_under(&name, &member),
                body: Body::Unreadable("several members have this name, and only the last of them is read"),
                found: true,
            });
        let archive = Self { zip, members: members.into(), budget };
        Ok(hidden.chain(archive.members.iter().map(|member| archive.input(member))).collect())
    }

    pub(super) fn find(&self, path: &Path) -> Option<Input<'static>> {
        let place = self.members.binary_search_by(|(name, _)| name.as_path().cmp(path)).ok()?;
        Some(self.input(&self.members[place]))
    }

    fn input(&self, (name, index): &(PathBuf, usize)) -> Input<'static> {
        Input { name: name.clone(), body: Body::Member(self.clone(), *index), found: true }
    }

    pub(super) fn member(&self, index: usize) -> Result<Bytes<'static>, ErrorKind> {
        let member =
            Member::try_new(MutBorrow::new(self.zip.clone()), |zip| zip.borrow_mut().by_index(index));
        Ok(self.budget.meter("zip member", member.map_err(damaged)?))
    }
}

fn path_under(archive: &Path, member: &str) -> PathBuf {
    let parts = Path::new(member).components().filter(|part| matches!(part, Component::Normal(_)));
    archive.components().chain(parts).collect()
}

/// The names that a central directory lists again. The library only says that there are some.
fn repeated_names(mut directory: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let names = std::iter::from_fn(move || {
        let (header, rest) =
            directory.split_first_chunk::<46>().filter(|(header, _)| header.starts_with(b"PK\x01\x02"))?;
        let [name, extra, comment] =
            [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        directory = rest.get(name + extra + comment..)?;
        Some(&rest[..name])
    });
    let mut seen = foldhash::HashSet::default();
    names.filter(move |name| !seen.insert(*name)).map(String::from_utf8_lossy)
}

fn damaged(error: zip::result::ZipError) -> ErrorKind {
    ErrorKind::Container(format!("cannot read the zip: {error}"))
}

type OpenFile<'a> = ZipFile<'a, Window>;

self_cell! {
    /// A member that owns the handle it is read through.
    struct Member {
        owner: MutBorrow<ZipArchive<Window>>,
        #[not_covariant]
        dependent: OpenFile,
    }
}

impl Read for Member {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_dependent_mut(|_, file| file.read(buffer))
    }
}

/// A handle on the archive's file whose clones each keep their own place.
#[derive(Clone)]
struct Window {
    file: Arc<File>,
    offset: u64,
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        self.file.read(buffer).inspect(|&count| self.offset += count as u64)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        self.file.seek(to).inspect(|&offset| self.offset = offset)
    }
}
