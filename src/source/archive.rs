//! Zip archives. Members are streamed: their names label output and never become paths on disk.

use super::inflate::Budget;
use super::{Body, Bytes, Input};
use crate::error::ErrorKind;
use self_cell::{MutBorrow, self_cell};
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
        let zip = ZipArchive::new(Window { file, offset: 0 }).map_err(damaged)?;
        let mut members = Vec::new();
        for (index, member) in zip.file_names().enumerate() {
            let member = member.map_err(damaged)?.replace('\\', "/");
            if !member.ends_with('/') && !member.starts_with("__MACOSX/") {
                let parts =
                    Path::new(&member).components().filter(|part| matches!(part, Component::Normal(_)));
                members.push((name.components().chain(parts).collect(), index));
            }
        }
        members.sort();
        let hidden = zip.has_duplicate_names().then(|| Input {
            name: name.join("*"),
            body: Body::Unreadable("several members have one name, and only the last of them is read"),
            found: true,
        });
        let archive = Self { zip, members: members.into(), budget };
        Ok(archive.members.iter().map(|member| archive.input(member)).chain(hidden).collect())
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
