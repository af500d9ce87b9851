//! One reading of one input, from its bytes to a sink. Every front end comes through here.

mod relay;

use crate::decoder::Decoder;
use crate::detect::{Detected, detect};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::shared::paths;
use crate::formats::{Format, formats};
use crate::frame::{Block, Framer, Framing, LineFilter, LineRules};
use crate::options::Options;
use crate::report::{Cause, Report};
use crate::sink::Sink;
use crate::source::{Input, Neighbours, Opened, Stream};
use std::path::{Path, PathBuf};

/// Smaller inputs are over before a second thread would have started.
const THREADED_FROM: u64 = 1 << 20;

pub struct Pass<'a> {
    name: PathBuf,
    options: Options,
    /// Inputs yet to open, the next one last. An archive puts its members here.
    pending: Vec<Input<'a>>,
    /// The file that was opened last.
    pub framer: Option<Framer<'a>>,
    /// Whether that file has more to read.
    pub is_reading: bool,
    /// Where its sidecars are, until its reader has had them.
    neighbours: Option<Neighbours>,
    /// Its reader, which stays after the file's end in case the next one continues it.
    pub decoder: Option<Decoder>,
    block: Block,
    pub filter: Option<LineFilter>,
    /// Whether files may still grow, so that an unfinished last line is left unread.
    pub is_live: bool,
    /// Whether the input turned out to be an archive that someone named.
    must_hold_transcript: bool,
    pub report: Report,
}

/// Reads the whole input into the sink.
pub fn read(input: Input<'_>, options: &Options, sink: &mut dyn Sink) -> Result<Report> {
    let mut pass = Pass::new(input, options);
    while pass.step(sink)? {}
    Ok(pass.report)
}

impl<'a> Pass<'a> {
    pub fn new(input: Input<'a>, options: &Options) -> Self {
        Self {
            name: input.name().to_owned(),
            options: *options,
            pending: vec![input],
            framer: None,
            is_reading: false,
            neighbours: None,
            is_live: false,
            decoder: None,
            block: Block::recycled(),
            filter: None,
            must_hold_transcript: false,
            report: Report::default(),
        }
    }

    /// Opens a file, reads a block or, with threads, reads the rest of a log. Says whether to
    /// call again. The sink must be the same each time.
    pub fn step(&mut self, sink: &mut dyn Sink) -> Result<bool> {
        let (name, outcome) = match self.is_reading {
            _ if sink.is_satisfied() => return self.finish(sink),
            true => match self.read_on(sink) {
                Ok(()) => return Ok(true),
                failed => {
                    (self.decoder.as_ref().map(|decoder| decoder.thread.conversation.source.clone()), failed)
                }
            },
            false => match self.pending.pop() {
                Some(input) => (Some(input.name().to_owned()), self.open(input, sink)),
                None => return self.finish(sink),
            },
        };
        let Err(kind) = outcome else { return Ok(true) };
        let error = Error::new(name.unwrap_or_default(), kind);
        self.is_reading = false;
        if matches!(error.kind(), ErrorKind::Output(_)) {
            (self.pending, self.decoder) = (Vec::new(), None);
            return Err(error);
        }
        if error.path() == self.name {
            self.close(false, sink).map_err(|kind| Error::new(&self.name, kind))?;
            return Err(error);
        }
        // One file of many costs only itself.
        if self.decoder.as_ref().is_some_and(|decoder| !continues(decoder, error.path())) {
            let is_whole = self
                .decoder
                .as_ref()
                .is_some_and(|decoder| decoder.thread.conversation.source != error.path());
            self.close(is_whole, sink).map_err(|kind| Error::new(&self.name, kind))?;
        }
        self.report.failures.push(error);
        Ok(true)
    }

    fn finish(&mut self, sink: &mut dyn Sink) -> Result<bool> {
        (self.pending, self.is_reading) = (Vec::new(), false);
        self.close(true, sink).map_err(|kind| Error::new(&self.name, kind))?;
        if std::mem::take(&mut self.must_hold_transcript)
            && self.report.format.is_none()
            && self.report.failures.is_empty()
        {
            return Err(Error::new(
                &self.name,
                ErrorKind::Container("the archive holds no transcript".to_owned()),
            ));
        }
        Ok(false)
    }

    fn close(&mut self, is_whole: bool, sink: &mut dyn Sink) -> Result<(), ErrorKind> {
        self.decoder.take().map_or(Ok(()), |decoder| decoder.close(is_whole, sink, &mut self.report))
    }

    fn open(&mut self, input: Input<'a>, sink: &mut dyn Sink) -> Result<(), ErrorKind> {
        let (name, is_found) = (input.name().to_owned(), input.is_found());
        let (mut stream, neighbours) = match input.open(&self.options)? {
            Opened::Stream(stream, neighbours) => (stream, neighbours),
            Opened::Parts(parts) => {
                self.must_hold_transcript |= !is_found;
                self.pending.extend(parts.into_iter().rev());
                return Ok(());
            }
        };
        stream.is_live = self.is_live && !stream.may_wait;
        let as_mempalace = self.options.rules().mempalace_readers && sink.wants().transcript;
        let found =
            if is_found { Some(self.recognise_found(&mut stream, &name, &neighbours)?) } else { None };
        let detected = match found {
            Some(None) => return Ok(()),
            _ if as_mempalace => crate::v2::dispatch(&mut stream, &name, &self.options)?,
            Some(Some(detected)) => detected,
            None => detect(&mut stream, &name, &self.options)?,
        };
        let Detected { format, framing, lines_dropped, .. } = detected;
        self.report.format.get_or_insert(format.name);
        (1..=lines_dropped).for_each(|line| self.report.problems.note(Cause::TooLong, line));
        let rules = LineRules {
            salvages: !as_mempalace,
            filter: self.filter.clone(),
            ..LineRules::new(&self.options)
        };

        match &mut self.decoder {
            Some(decoder) if decoder.thread.conversation.format == format && continues(decoder, &name) => {
                decoder.lines = 0
            }
            Some(decoder)
                if decoder.thread.conversation.format == format && shares_sidecars(decoder, &name) =>
            {
                decoder.turn_to(name, sink, &mut self.report)?;
            }
            _ => {
                self.close(true, sink)?;
                (self.decoder, self.neighbours) = (Some(Decoder::new(name, format)), Some(neighbours));
            }
        }
        (self.framer, self.is_reading) = (Some(Framer::new(stream, framing, rules)), true);
        Ok(())
    }

    /// What a file met in a folder or an archive is, unless it is to be passed over.
    fn recognise_found(
        &self,
        stream: &mut Stream<'_>,
        name: &Path,
        neighbours: &Neighbours,
    ) -> Result<Option<Detected>, ErrorKind> {
        let takes_text = self.options.from == Some(Format::text());
        let options = Options { from: self.options.from.filter(|_| takes_text), ..self.options };
        // A subagent is told by the folders above its log, however the path was typed.
        let detected = match detect(stream, &paths::full(name), &options) {
            Ok(detected) => detected,
            Err(kind @ (ErrorKind::Io(_) | ErrorKind::Limit(_))) => return Err(kind),
            Err(kind @ (ErrorKind::CutOff | ErrorKind::InvalidJson(_)))
                if formats().iter().any(|format| (format.files.is_exported)(name)) =>
            {
                return Err(kind);
            }
            Err(_) => return Ok(None),
        };
        let format = detected.format;
        let is_wanted = self.options.from.map_or(format != Format::text(), |from| from == format)
            && (self.options.subagents || !detected.is_subagent)
            && !(format.files.superseded_by)(name).iter().any(|better| neighbours.find(better).is_some());
        Ok(is_wanted.then_some(detected))
    }

    fn read_on(&mut self, sink: &mut dyn Sink) -> Result<(), ErrorKind> {
        let Self { framer: Some(framer), decoder: Some(decoder), block, report, .. } = self else {
            return Ok(());
        };
        if let Some(neighbours) = self.neighbours.take() {
            let conversation = &decoder.thread.conversation;
            for path in (conversation.format.files.sidecars)(&neighbours.locate(&conversation.source)) {
                report.takes_sidecars = true;
                let Some(content) = neighbours.read(&path, &self.options) else { continue };
                decoder.with_reader(sink, report, |reader, out| reader.sidecar(&path, content, out))?;
            }
        }
        let (framing, may_wait) = (framer.framing, framer.stream.may_wait);
        let mut decode = |block: &Block| {
            decoder.decode(block, framing, sink, report)?;
            if may_wait {
                sink.flush().map_err(ErrorKind::Output)?;
            }
            Ok(!sink.is_satisfied())
        };
        if self.options.threads > 1 && framing == Framing::Lines && framer.stream.offset >= THREADED_FROM {
            relay::run(framer, self.options.threads, decode)?;
        } else if framer.next(block) {
            return decode(block).map(drop);
        }
        self.is_reading = false;
        framer.failure(decoder.lines).map_or(Ok(()), Err)
    }
}

/// Whether the file of this name would be a further part of the decoder's conversation.
fn continues(decoder: &Decoder, name: &Path) -> bool {
    let conversation = &decoder.thread.conversation;
    let in_series = conversation.format.files.in_series;
    in_series(name) && in_series(&conversation.source) && name.parent() == conversation.source.parent()
}

/// Whether the file opens another series of the same export. Its reader is then kept, so that a
/// long list of users is read once and not for each channel.
fn shares_sidecars(decoder: &Decoder, name: &Path) -> bool {
    let conversation = &decoder.thread.conversation;
    let files = &conversation.format.files;
    (files.in_series)(name) && (files.sidecars)(name) == (files.sidecars)(&conversation.source)
}
