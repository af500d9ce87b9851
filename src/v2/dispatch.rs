//! Picks version 2's format by trying each in turn until one gives two turns.

use super::{documents, logs};
use crate::decoder::Decoder;
use crate::detect::Detected;
use crate::error::ErrorKind;
use crate::event::{Conversation, Event};
use crate::formats::shared::paths::uncompressed_name;
use crate::formats::{Format, Match, Recognise};
use crate::frame::{Block, Framer, Framing, LineRules};
use crate::json::{self, Document};
use crate::options::Options;
use crate::report::Report;
use crate::source::Stream;
use crate::text::{self, is_space};
use crate::transcript::{Page, Piece, Role, Transcript};
use std::io;
use std::path::Path;

/// Up to this size the whole input decides. Past it, the first format to give two turns stays.
const EXACT_LEN: usize = 1 << 20;

static LOGS: [&Format; 4] = [&logs::CLAUDE_CODE, &logs::CODEX, &logs::GEMINI, &logs::PI];
static DOCUMENTS: [&Format; 5] =
    [&documents::GEMINI, &documents::CLAUDE_AI, &documents::CHATGPT, &documents::CONTINUE, &documents::SLACK];

pub fn dispatch(stream: &mut Stream<'_>, name: &Path, options: &Options) -> Result<Detected, ErrorKind> {
    let passed_through = Detected::new(&logs::TEXT, Framing::Text);
    if options.from == Some(Format::text()) {
        return Ok(passed_through);
    }
    stream.read_ahead(EXACT_LEN + 1);
    let (prefix, is_whole) = (&stream.ahead[..], stream.is_exhausted());
    let content = text::unix_newlines(json::lossy(prefix));
    let opening = content.trim_start_matches(is_space).chars().next();
    let is_named_json = uncompressed_name(name).extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("jsonl")
    });
    if text::quote_marks(&content).nth(2).is_some() || !is_named_json && !matches!(opening, Some('{' | '[')) {
        return Ok(passed_through);
    }

    let trials = |formats, framing| Trials { formats, framing, options, is_exact: is_whole };
    let (logs, documents) = (trials(&LOGS[..], Framing::Lines), trials(&DOCUMENTS[..], Framing::Values));
    let in_prefix = |trials: &Trials<'_>| trials.run(Stream::new(Box::new(prefix), false));
    let mut outcome = in_prefix(&logs);
    // A cut-off stream is not known to be invalid, and gets its own error later.
    let may_be_document = || !is_whole || stream.failure.is_some() || Document::parse(prefix).is_some();
    if matches!(outcome, Outcome::Nothing) && may_be_document() {
        outcome = in_prefix(&documents);
    }
    if !is_whole {
        let order = if opening == Some('[') { [&documents, &logs] } else { [&logs, &documents] };
        for trials in order {
            if !matches!(outcome, Outcome::Applies(_)) {
                outcome = outcome.or(stream.look_through(|all| trials.run(all))?);
            }
        }
    }
    match outcome {
        Outcome::Applies(detected) => Ok(detected),
        Outcome::UnreadRollout => Err(ErrorKind::UnreadRollout),
        Outcome::Nothing => Ok(passed_through),
    }
}

enum Outcome {
    Applies(Detected),
    UnreadRollout,
    Nothing,
}

impl Outcome {
    fn or(self, later: Self) -> Self {
        if matches!(later, Self::Nothing) { self } else { later }
    }
}

/// Formats to try side by side on the same records. The earliest that applies wins.
struct Trials<'a> {
    formats: &'static [&'static Format],
    framing: Framing,
    options: &'a Options,
    is_exact: bool,
}

impl Trials<'_> {
    fn run(&self, stream: Stream<'_>) -> Outcome {
        let is_asked_for =
            |format: &&&Format| self.options.from.is_none_or(|from| is_version_2_of(format, from));
        let mut trials: Vec<_> =
            self.formats.iter().filter(is_asked_for).map(|format| Trial::new(format, self.options)).collect();
        let mut framer = Framer::new(stream, self.framing, LineRules::new(self.options));
        let mut block = Block::default();
        while framer.next(&mut block) {
            for trial in &mut trials {
                trial.feed(&block, self.framing);
                if trial.applies() {
                    break;
                }
            }
            let is_settled =
                !self.is_exact && framer.stream.offset + framer.stream.ahead.len() as u64 > EXACT_LEN as u64;
            if trials.iter().position(Trial::applies).is_some_and(|winner| winner == 0 || is_settled) {
                break;
            }
        }
        match trials.iter().find(|trial| trial.applies() || trial.is_met && trial.format == &logs::CODEX) {
            Some(trial) if trial.applies() => Outcome::Applies(Detected::new(trial.format, self.framing)),
            Some(_) => Outcome::UnreadRollout,
            None => Outcome::Nothing,
        }
    }
}

/// Version 2 names its two Gemini formats differently from the table.
fn is_version_2_of(format: &Format, from: &Format) -> bool {
    format.name == from.name || [format, from].iter().all(|format| format.name.starts_with("gemini"))
}

struct Trial {
    format: &'static Format,
    decoder: Decoder,
    turns: Transcript<TurnCount>,
    report: Report,
    /// Whether the record that the format requires has been seen.
    is_met: bool,
}

impl Trial {
    fn new(format: &'static Format, options: &Options) -> Self {
        let (decoder, turns) =
            (Decoder::new(Default::default(), format), Transcript::new(TurnCount(0), options.rules()));
        Self { format, decoder, turns, report: Report::default(), is_met: false }
    }

    fn feed(&mut self, block: &Block, framing: Framing) {
        if let Recognise::Record(requires) = self.format.recognise {
            self.is_met = self.is_met || block.records().any(|record| requires(record) == Match::Sure);
        }
        if !self.turns.page.is_satisfied() {
            // Counting cannot fail.
            let _ = self.decoder.decode(block, framing, &mut self.turns, &mut self.report);
        }
    }

    fn applies(&self) -> bool {
        self.is_met && self.turns.page.is_satisfied()
    }
}

struct TurnCount(usize);

impl Page for TurnCount {
    fn piece(&mut self, _: &Conversation, _: &Event<'_>, piece: Piece<'_>) -> io::Result<()> {
        self.0 += usize::from(piece.opens_turn && piece.role != Role::Plain);
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        self.0 >= 2
    }
}
