//! Reads a database without writing to it or making a file beside it.
//!
//! Even a read-only connection makes a write-ahead log and an index where there are none, and
//! fails where it cannot. So SQLite's locks are used only if the files for them are there. If they
//! are not, no program has the database open: it is read without locks, and read again if one
//! turns out to have opened it meanwhile.

use super::{INDEX, LOG, Origin, beside};
use crate::source::{Body, Input};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::{Builder, NamedTempFile, TempPath};

const JOURNAL: &str = "-journal";
const MAX_ATTEMPTS: usize = 5;
const KEEPS_CHANGING: &str = "it keeps changing";

pub struct Database {
    connection: Connection,
    /// For a file that is read without locks: where it is, and how it stood when it was opened.
    unlocked: Option<(PathBuf, Files)>,
    /// Private copies of a stream, where they cannot be removed while they are open.
    _copies: Vec<TempPath>,
}

impl Database {
    pub fn open(name: &Path, origin: Origin<'_>) -> io::Result<Self> {
        let Origin::Stream(bytes, neighbours) = origin else {
            // The log is beside the file itself, not beside a link to it.
            return Self::in_place(name.canonicalize()?);
        };
        let mut copies = vec![fill(NamedTempFile::new()?, bytes)?];
        if let Some(Input { body: Body::Member(archive, index), .. }) = neighbours.find(&beside(name, LOG)) {
            let log = beside(&copies[0], LOG);
            let log = Builder::new().prefix(log.file_name().unwrap_or_default()).rand_bytes(0).tempfile()?;
            copies.push(fill(log, archive.member(index).map_err(io::Error::other)?)?);
        }
        let connection = connect(&copies[0], &Files::at(&copies[0])).map_err(io::Error::other)?;
        // Without a name, a copy is gone however the process ends.
        copies.retain(|_| !cfg!(unix));
        Ok(Self { connection, unlocked: None, _copies: copies })
    }

    fn in_place(path: PathBuf) -> io::Result<Self> {
        for _ in 0..MAX_ATTEMPTS {
            let files = Files::at(&path);
            let connection = match connect(&path, &files) {
                // Its program may have quit just now, and taken the log and the index away.
                Err(_) if Files::at(&path) != files => continue,
                outcome => outcome.map_err(io::Error::other)?,
            };
            let unlocked = (!files.may_be_in_use()).then_some((path, files));
            return Ok(Self { connection, unlocked, _copies: Vec::new() });
        }
        Err(io::Error::other(KEEPS_CHANGING))
    }

    /// Runs queries that all see the database as it stood at one moment.
    pub fn read<T>(&mut self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        for _ in 0..MAX_ATTEMPTS {
            let outcome = self.connection.transaction().and_then(|transaction| query(&transaction));
            match &self.unlocked {
                Some((path, files)) if Files::at(path) != *files => *self = Self::in_place(path.clone())?,
                _ => return outcome.map_err(io::Error::other),
            }
        }
        Err(io::Error::other(KEEPS_CHANGING))
    }
}

fn fill(mut file: NamedTempFile, mut bytes: impl Read) -> io::Result<TempPath> {
    io::copy(&mut bytes, &mut file).map(|_| file.into_temp_path())
}

/// The size and time of each of a database's files that exists.
#[derive(PartialEq)]
struct Files {
    database: Option<(u64, SystemTime)>,
    log: Option<(u64, SystemTime)>,
    index: Option<(u64, SystemTime)>,
    journal: Option<(u64, SystemTime)>,
}

impl Files {
    fn at(path: &Path) -> Self {
        let [database, log, index, journal] = ["", LOG, INDEX, JOURNAL].map(|suffix| {
            let metadata = beside(path, suffix).metadata().ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        });
        Self { database, log, index, journal }
    }

    fn may_be_in_use(&self) -> bool {
        self.log.is_some() && self.index.is_some() || self.journal.is_some()
    }
}

fn connect(path: &Path, files: &Files) -> rusqlite::Result<Connection> {
    let (parameter, locking) = match files.log {
        _ if files.may_be_in_use() => ("readonly_shm=1", "normal"),
        // A connection that takes itself for the only one keeps the log's index in memory.
        Some(_) if cfg!(windows) => ("vfs=win32-none", "exclusive"),
        Some(_) => ("vfs=unix-none", "exclusive"),
        None => ("immutable=1", "normal"),
    };
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{path}?{parameter}"), flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.pragma_update(None, "locking_mode", locking)?;
    // The first read opens the log.
    connection.pragma_query(None, "schema_version", |_| Ok(()))?;
    Ok(connection)
}
