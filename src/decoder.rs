//! Feeds blocks to one file's reader, and its events to a sink.

use crate::digest::digest;
use crate::emit::{Emitter, Thread};
use crate::error::ErrorKind;
use crate::event::Conversation;
use crate::formats::{AnyReader, Format};
use crate::frame::{Block, Found, Framing};
use crate::report::Report;
use crate::sink::Sink;
use crate::{json, text};
use std::path::PathBuf;

pub struct Decoder {
    pub reader: Box<dyn AnyReader>,
    pub thread: Thread,
    /// How many line feeds the blocks so far have held.
    pub lines: u64,
}

impl Decoder {
    pub fn new(source: PathBuf, format: &'static Format) -> Self {
        Self {
            reader: (format.reader)(),
            thread: Thread::new(Conversation::new(source, format, 0)),
            lines: 0,
        }
    }

    /// Lets the reader act, and returns the sink's error if that caused one.
    pub fn with_reader(
        &mut self,
        sink: &mut dyn Sink,
        report: &mut Report,
        act: impl FnOnce(&mut dyn AnyReader, &mut Emitter<'_>),
    ) -> Result<(), ErrorKind> {
        let mut out = Emitter::new(&mut self.thread, sink, &mut report.problems);
        out.line = self.lines + 1;
        act(&mut *self.reader, &mut out);
        out.failure.map_or(Ok(()), |error| Err(ErrorKind::Output(error)))
    }

    pub fn decode(
        &mut self,
        block: &Block,
        framing: Framing,
        sink: &mut dyn Sink,
        report: &mut Report,
    ) -> Result<(), ErrorKind> {
        let conversation = &mut self.thread.conversation;
        if conversation.first_record == 0 {
            let first_line =
                || block.bytes().split(|byte| b"\r\n".contains(byte)).find(|line| !line.is_empty());
            let first = if framing == Framing::Text {
                first_line()
            } else {
                block.records().next().map(json::Json::written)
            };
            conversation.first_record = first.map_or(0, digest);
        }
        let (first_line, mut records) = (self.lines + 1, 0);
        let decoded = self.with_reader(sink, report, |reader, out| {
            if framing == Framing::Text && block.len > 0 {
                reader.text(&text::unix_newlines(json::lossy(block.bytes())), out);
            }
            for entry in &block.entries {
                out.line = first_line + entry.line;
                match entry.found {
                    _ if out.is_over() => return,
                    Found::Problem(ref cause) => out.note(cause.clone()),
                    Found::Record { id, in_array } => {
                        (out.in_array, records) = (in_array, records + 1);
                        reader.record(block.document.get(id), out);
                    }
                }
            }
        });
        report.records += records;
        self.lines += block.lines;
        decoded
    }

    /// Ends the conversation in hand, and starts that of another file with the same reader.
    pub fn turn_to(
        &mut self,
        source: PathBuf,
        sink: &mut dyn Sink,
        report: &mut Report,
    ) -> Result<(), ErrorKind> {
        self.with_reader(sink, report, |reader, out| {
            reader.finish(out);
            out.next_conversation();
        })?;
        let conversation = Conversation::new(source, self.thread.conversation.format, 0);
        (self.thread, self.lines) = (Thread::new(conversation), 0);
        Ok(())
    }

    /// Ends the conversation in hand: as a whole one, or as one that its input cut short.
    pub fn close(
        mut self,
        is_whole: bool,
        sink: &mut dyn Sink,
        report: &mut Report,
    ) -> Result<(), ErrorKind> {
        self.with_reader(sink, report, |reader, out| reader.finish(out))?;
        match &self.thread {
            Thread { begun: false, .. } => Ok(()),
            Thread { conversation, .. } if is_whole => sink.end(conversation).map_err(ErrorKind::Output),
            Thread { conversation, .. } => sink.abandon(conversation).map_err(ErrorKind::Output),
        }
    }
}
