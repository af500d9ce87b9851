//! Where the reading of a log stopped, and everything needed to go on from there.

use super::Incremental;
use crate::decoder::Decoder;
use crate::digest::{self, Digest};
use crate::emit::Thread;
use crate::error::ErrorKind;
use crate::formats::Growth;
use crate::frame::{Framer, Framing};
use crate::text;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// A fingerprint covers this many windows of the bytes read, from the first to the last.
const WINDOWS: u64 = 16;
const WINDOW_LEN: u64 = 4 << 10;

#[derive(Serialize, Deserialize)]
pub struct Bookmark<T = Thread> {
    format: String,
    offset: u64,
    lines: u64,
    fingerprint: Digest,
    reader: Box<RawValue>,
    thread: T,
    sink: Box<RawValue>,
}

/// The file, if it is a log that can be read on from an offset.
fn resumable<'f>(framer: &'f Framer<'_>, decoder: &Decoder) -> Option<&'f File> {
    let is_log =
        framer.framing == Framing::Lines && decoder.thread.conversation.format.growth == Growth::Appended;
    framer.stream.file.as_deref().filter(|_| is_log)
}

/// The bookmark for a file that has been read to its end, as bytes to store.
///
/// There is none if it would hold a credential: the file is then read from its start again.
pub fn place<'s>(
    framer: &Framer<'_>,
    decoder: &Decoder,
    sink: &impl Incremental<'s>,
) -> io::Result<Option<Vec<u8>>> {
    let Some((file, sink)) = resumable(framer, decoder).zip(sink.save()?) else { return Ok(None) };
    let offset = framer.stream.offset;
    let json = serde_json::to_string(&Bookmark {
        format: decoder.thread.conversation.format.name.to_owned(),
        offset,
        lines: decoder.lines,
        fingerprint: fingerprint(file, offset)?,
        reader: decoder.reader.save()?,
        thread: &decoder.thread,
        sink,
    })?;
    Ok((!text::has_credential(&json)).then(|| json.into_bytes()))
}

impl Bookmark {
    /// Moves a file that has just been opened to this place, if it has only grown since.
    pub fn resume<'s>(
        mut self,
        framer: &mut Framer<'_>,
        decoder: &mut Decoder,
        sink: &mut impl Incremental<'s>,
    ) -> Result<(), ErrorKind> {
        let opened = &decoder.thread.conversation;
        let Some(file) = resumable(framer, decoder).filter(|_| opened.format.name == self.format) else {
            return Ok(());
        };
        // A file that changed without growing was rewritten.
        if file.metadata()?.len() <= self.offset || fingerprint(file, self.offset)? != self.fingerprint {
            return Ok(());
        }
        (self.thread.conversation.source, self.thread.conversation.format) =
            (opened.source.clone(), opened.format);
        if self.thread.begun {
            sink.begin(&self.thread.conversation).map_err(ErrorKind::Output)?;
        }
        let restored = decoder.reader.restore(&self.reader).and_then(|()| sink.resume(&self.sink));
        restored
            .map_err(|error| ErrorKind::State(format!("cannot resume from the cursor state: {error}")))?;
        (decoder.thread, decoder.lines) = (self.thread, self.lines);
        Ok(framer.stream.seek(self.offset)?)
    }
}

/// A digest of samples of the file's first `len` bytes. The file's position is left as it was.
fn fingerprint(mut file: &File, len: u64) -> io::Result<Digest> {
    let position = file.stream_position()?;
    let mut samples = Vec::new();
    let last_start = len.saturating_sub(WINDOW_LEN);
    let step = (last_start / (WINDOWS - 1)).max(WINDOW_LEN);
    for start in (0..WINDOWS - 1)
        .map(|window| window * step)
        .take_while(|start| *start < last_start)
        .chain([last_start])
    {
        file.seek(SeekFrom::Start(start))?;
        file.take(WINDOW_LEN.min(len - start)).read_to_end(&mut samples)?;
    }
    file.seek(SeekFrom::Start(position))?;
    Ok(digest::digest(samples))
}
