//! Remembers what has been read, so that the next run gives only what is new.

mod bookmark;
mod ledger;
mod new_chunks;
mod new_events;
mod stamp;
mod store;

#[cfg(feature = "cli")]
pub(crate) use store::sync_folder;

use crate::digest::{Digest, DigestMap, digest};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Conversation;
use crate::options::Options;
use crate::output::{ChunkOp, EventRecord, EventSink, JsonLines, Output, Records, TextPage};
use crate::pass::Pass;
use crate::report::Report;
use crate::sink::Sink;
use crate::source::Input;
use crate::transcript::Transcript;
use bookmark::Bookmark;
use ledger::Ledgers;
use new_events::OnlyNew;
use serde_json::value::RawValue;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use store::{Blob, FileEntry, Store};

/// Gives only the chunks or events that are new since the last [`commit`](Self::commit).
///
/// Its state is a folder that it makes and owns. Store what it gives, then commit: a crash in
/// between repeats work and never loses it.
///
/// ```
/// use transcript_sluice::{Cursor, Options, Output, walk};
///
/// # let state = tempfile::tempdir().unwrap();
/// let options = Options::default();
/// let mut cursor = Cursor::open(&state, Output::Chunks, &options)?;
/// for input in walk("golden/inputs/claude-code".as_ref(), &options) {
///     let (operations, _report) = cursor.chunks(input?)?;
///     assert!(!operations.is_empty()); // Store them here.
/// }
/// cursor.commit()?;
///
/// for input in walk("golden/inputs/claude-code".as_ref(), &options) {
///     assert!(cursor.chunks(input?)?.0.is_empty());
/// }
/// # Ok::<(), transcript_sluice::Error>(())
/// ```
pub struct Cursor {
    store: Store,
    output: Output,
    options: Options,
    current_dir: PathBuf,
    has_advanced: bool,
    /// The stamps of files that failed, if they are not to be tried again until they change.
    failed: Option<DigestMap<Digest>>,
}

/// A sink that leaves out what it has given before, and can be stopped and resumed.
trait Incremental<'s>: Sink {
    /// `None` if it must not be stored.
    fn save(&self) -> serde_json::Result<Option<Box<RawValue>>>;

    /// Follows `begin`, if the conversation had begun.
    fn resume(&mut self, saved: &RawValue) -> serde_json::Result<()>;

    /// Whether the file has less than was given out, so that going on from its end would be wrong.
    fn is_behind(&self) -> bool {
        false
    }

    /// Takes back all that was given out of the conversation with this key.
    fn retract(&mut self, _key: Digest, _now: &Conversation) -> io::Result<()> {
        Ok(())
    }

    fn into_ledgers(self) -> Ledgers<'s>;
}

/// What reading one input changes in the index.
struct Advance {
    entry: FileEntry,
    ledgers: DigestMap<Blob>,
    report: Report,
}

impl Cursor {
    /// Opens the state in `folder`, or makes it. It stays locked until the cursor is dropped.
    ///
    /// # Errors
    ///
    /// If the state is damaged, in use, or was made for another output or with other options, or
    /// if `output` is one that is written whole.
    pub fn open(folder: impl AsRef<Path>, output: Output, options: &Options) -> Result<Self> {
        let folder = folder.as_ref();
        let mut typed = match output {
            Output::Chunks => format!("--to chunks --chunk-size {}", options.chunk_size),
            Output::Events => "--to events".to_owned(),
            Output::Text => "--to text".to_owned(),
            _ => {
                return Err(Error::new(
                    folder,
                    ErrorKind::State("this output cannot be given in increments".to_owned()),
                ));
            }
        };
        typed += &format!(
            " --normalize-version {}{}",
            options.version,
            if options.verbatim { " --verbatim" } else { "" }
        );
        typed.extend(options.from.map(|format| format!(" --from {}", format.name)));
        let store = Store::open(folder, typed).map_err(|kind| Error::new(folder, kind))?;
        let current_dir = std::env::current_dir().unwrap_or_default();
        Ok(Self { store, output, options: *options, current_dir, has_advanced: false, failed: None })
    }

    /// Streams what is new in the input to a writer.
    ///
    /// # Errors
    ///
    /// If the input or the state cannot be read, or the output written. The cursor then stands
    /// for this input where it stood.
    pub fn write<'a>(&mut self, input: impl Into<Input<'a>>, out: impl Write + Send) -> Result<Report> {
        let output = self.output;
        self.advance(input.into(), output, |input, entry, store, options| {
            let (out, ledgers) = (BufWriter::with_capacity(64 << 10, out), Ledgers::new(store));
            match output {
                Output::Chunks => {
                    read(input, entry, store, options, new_chunks::sink(JsonLines(out), ledgers, options))
                }
                Output::Events => read(
                    input,
                    entry,
                    store,
                    options,
                    OnlyNew::new(EventSink::new(JsonLines(out), options), ledgers),
                ),
                _ => read(
                    input,
                    entry,
                    store,
                    options,
                    Transcript::new(OnlyNew::new(TextPage::new(out), ledgers), options.rules()),
                ),
            }
        })
    }

    /// The input's new chunk operations, from a cursor for [`Output::Chunks`].
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write).
    pub fn chunks<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<(Vec<ChunkOp>, Report)> {
        let mut records = Vec::new();
        let report = self.advance(input.into(), Output::Chunks, |input, entry, store, options| {
            read(input, entry, store, options, new_chunks::sink(&mut records, Ledgers::new(store), options))
        })?;
        Ok((records, report))
    }

    /// The input's new events, from a cursor for [`Output::Events`].
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write).
    pub fn events<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<(Vec<EventRecord>, Report)> {
        let mut records = Vec::new();
        let report = self.advance(input.into(), Output::Events, |input, entry, store, options| {
            read(
                input,
                entry,
                store,
                options,
                OnlyNew::new(EventSink::new(&mut records, options), Ledgers::new(store)),
            )
        })?;
        Ok((records, report))
    }

    /// Makes all that has been read so far old. Call it once the output is safely stored.
    ///
    /// # Errors
    ///
    /// If the state cannot be written. It then stays as it was.
    pub fn commit(&mut self) -> Result<()> {
        self.save(Store::commit).map(drop)
    }

    /// Saves the advance for a later [`commit_pending`]. Says whether there was any.
    #[cfg(feature = "cli")]
    pub(crate) fn leave_pending(&mut self) -> Result<bool> {
        self.save(Store::leave_pending)
    }

    /// From here on, a file that fails is not tried again until it changes.
    #[cfg(feature = "cli")]
    pub(crate) fn remember_failures(&mut self) {
        self.failed = Some(DigestMap::default());
    }

    /// How many times the cursor has been saved.
    #[cfg(feature = "cli")]
    pub(crate) fn runs(&self) -> u64 {
        self.store.index.runs
    }

    fn save(&mut self, save: fn(&mut Store) -> Result<(), ErrorKind>) -> Result<bool> {
        if self.has_advanced {
            save(&mut self.store).map_err(|kind| Error::new(self.store.folder(), kind))?;
        }
        Ok(std::mem::take(&mut self.has_advanced))
    }

    fn advance<'a>(
        &mut self,
        input: Input<'a>,
        output: Output,
        read: impl FnOnce(Input<'a>, FileEntry, &Store, &Options) -> Result<Advance>,
    ) -> Result<Report> {
        if output != self.output {
            let made_with = format!("the cursor was opened with `{}`", self.store.index.options);
            return Err(Error::new(self.store.folder(), ErrorKind::State(made_with)));
        }
        let key = digest(
            self.current_dir
                .join(input.name())
                .components()
                .collect::<PathBuf>()
                .as_os_str()
                .as_encoded_bytes(),
        );
        let stamp = stamp::of_input(&input, &self.options);
        let entry = stamp.and_then(|_| self.store.index.files.get(&key).copied());
        let last_failure = self.failed.as_ref().and_then(|failed| failed.get(&key).copied());
        let is_current = |entry: FileEntry| {
            Some(entry.stamp) == stamp
                && entry.sidecars.is_none_or(|last| Some(last) == stamp::of_sidecars(&input))
        };
        if entry.is_some_and(is_current) || stamp.is_some() && last_failure == stamp {
            return Ok(Report { is_unchanged: true, ..Report::default() });
        }
        let sidecars = stamp::of_sidecars(&input);
        let advance = read(input, entry.unwrap_or_default(), &self.store, &self.options);
        // A file that was not read whole is tried again, for the sake of its error.
        let is_whole = advance.as_ref().is_ok_and(|advance| advance.report.is_whole());
        if let Some((failed, stamp)) = self.failed.as_mut().zip(stamp).filter(|_| !is_whole) {
            failed.insert(key, stamp);
        }
        let Advance { entry, ledgers, report } = advance?;
        self.store.index.ledgers.extend(ledgers);
        if let Some(stamp) = stamp {
            let entry = if is_whole {
                FileEntry { stamp, sidecars: sidecars.filter(|_| report.takes_sidecars), ..entry }
            } else {
                FileEntry { stamp: 0, bookmark: None, ..entry }
            };
            self.store.index.files.insert(key, entry);
        }
        self.has_advanced = true;
        Ok(report)
    }
}

/// Commits the advance that a run into a pipe left pending.
#[cfg(feature = "cli")]
pub(crate) fn commit_pending(folder: &Path) -> Result<()> {
    store::commit_pending(folder).map_err(|kind| Error::new(folder, kind))
}

fn read<'s>(
    input: Input<'_>,
    entry: FileEntry,
    store: &'s Store,
    options: &Options,
    mut sink: impl Incremental<'s>,
) -> Result<Advance> {
    let name = input.name().to_owned();
    let outcome = run(input, entry, store, options, &mut sink);
    let flushed = sink.flush().map_err(|error| Error::new(name, ErrorKind::Output(error)));
    let Ledgers { changed, failure, .. } = sink.into_ledgers();
    failure.map_or(Ok(()), |kind| Err(Error::new(store.folder(), kind)))?;
    let (entry, report) = outcome?;
    flushed.map(|()| Advance { entry, ledgers: changed, report })
}

fn run<'s>(
    input: Input<'_>,
    last: FileEntry,
    store: &Store,
    options: &Options,
    sink: &mut impl Incremental<'s>,
) -> Result<(FileEntry, Report)> {
    let name = input.name().to_owned();
    let in_input = |kind| Error::new(&name, kind);
    let in_state = |kind| Error::new(store.folder(), kind);
    let (mut entry, mut bookmark) = (FileEntry::default(), None);
    let mut pass = Pass::new(input, options);
    pass.is_live = true;
    let mut goes_on = pass.step(sink)?;
    if let (Some(framer), Some(decoder)) = (&mut pass.framer, &mut pass.decoder) {
        let conversation = &decoder.thread.conversation;
        if conversation.format == crate::v2::PASSED_THROUGH {
            entry.passed_through = Some(crate::chunk::conversation_key(conversation));
        } else if let Some(key) = last.passed_through {
            sink.retract(key, conversation).map_err(|error| in_input(ErrorKind::Output(error)))?;
        }
        if let Some(blob) = last.bookmark {
            store
                .load::<Bookmark>(blob)
                .map_err(in_state)?
                .resume(framer, decoder, sink)
                .map_err(in_input)?;
        }
        while goes_on && pass.is_reading {
            goes_on = pass.step(sink)?;
        }
        // The last chunk is given out by `end`, and is still open in the state taken here.
        if let (Some(framer), Some(decoder)) = (&pass.framer, &pass.decoder) {
            bookmark = bookmark::place(framer, decoder, sink).map_err(|error| in_input(error.into()))?;
        }
    }
    while goes_on {
        goes_on = pass.step(sink)?;
    }
    let bookmark = bookmark.filter(|_| !sink.is_behind());
    entry.bookmark =
        bookmark.map(|bytes| store.append(&bytes)).transpose().map_err(|error| in_state(error.into()))?;
    Ok((entry, pass.report))
}

impl<T: Send> Records<T> for &mut Vec<T> {
    fn put(&mut self, record: T) -> io::Result<()> {
        self.push(record);
        Ok(())
    }
}
