//! The transcript as text.

use crate::error::Result;
use crate::event::{Conversation, Event};
use crate::options::Options;
use crate::pass;
use crate::report::Report;
use crate::source::Input;
use crate::transcript::{Page, Piece, Transcript};
use std::io::{self, BufWriter, Write};

/// The transcript of an input. For one that may be large, [`write`](crate::write) streams it.
///
/// # Errors
///
/// If the input, or a file in it, cannot be read, or a record is past a limit.
pub fn normalize<'a>(input: impl Into<Input<'a>>, options: &Options) -> Result<String> {
    collect_text(input.into(), options).map(|(text, _)| text)
}

/// [`normalize`], with the report of what was skipped.
pub(crate) fn collect_text(input: Input<'_>, options: &Options) -> Result<(String, Report)> {
    let name = input.name().to_owned();
    let mut text = String::new();
    let mut report =
        pass::read(input, options, &mut Transcript::new(TextPage::new(&mut text), options.rules()))?;
    super::whole(&name, &mut report)?;
    Ok((text, report))
}

/// Where a transcript goes. A string takes it as it is, where bytes would have to be checked again.
pub(crate) trait Paper: Send {
    fn put(&mut self, text: &str) -> io::Result<()>;

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Paper for &mut String {
    fn put(&mut self, text: &str) -> io::Result<()> {
        self.push_str(text);
        Ok(())
    }
}

impl<W: Write + Send> Paper for BufWriter<W> {
    fn put(&mut self, text: &str) -> io::Result<()> {
        self.write_all(text.as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Write::flush(self)
    }
}

pub(crate) struct TextPage<W> {
    out: W,
    has_written: bool,
    /// Whether the next piece is the first of its conversation.
    is_opening: bool,
}

impl<W> TextPage<W> {
    pub fn new(out: W) -> Self {
        Self { out, has_written: false, is_opening: false }
    }
}

impl<W: Paper> Page for TextPage<W> {
    fn begin(&mut self, _: &Conversation) -> io::Result<()> {
        self.is_opening = true;
        Ok(())
    }

    fn piece(&mut self, _: &Conversation, _: &Event<'_>, piece: Piece<'_>) -> io::Result<()> {
        if std::mem::take(&mut self.is_opening) && std::mem::replace(&mut self.has_written, true) {
            self.out.put("\n\n")?;
        }
        piece.lay_out(|text| self.out.put(text))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
