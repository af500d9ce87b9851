//! Standard output and error. Control codes from a transcript or a file name never reach a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

/// Buffered standard output, made safe if it is a terminal.
pub fn stdout() -> BufWriter<Box<dyn Write + Send>> {
    let out = io::stdout();
    BufWriter::with_capacity(
        64 << 10,
        if out.is_terminal() { Box::new(Visible::new(out)) } else { Box::new(out) },
    )
}

/// Writes one line to standard error, after the program's name.
pub fn say(message: impl Display) {
    say_to(&mut io::stderr(), message);
}

/// As [`say`], for standard error behind a buffer.
pub fn say_to(err: &mut impl Write, message: impl Display) {
    let line = format!("sluice: {}\n", visible(&message.to_string().replace('\n', "\\n")));
    // There is nowhere to report that standard error is closed.
    let _ = err.write_all(line.as_bytes());
}

/// The text with each control code but tab and line feed spelled out.
pub fn visible(text: &str) -> String {
    let mut out = Visible::new(Vec::new());
    let _ = out.write_all(text.as_bytes());
    String::from_utf8_lossy_owned(out.out)
}

/// Spells out control codes as JSON does, so that JSON stays valid.
struct Visible<W> {
    out: W,
    /// Whether the last byte was 0xc2, with which the C1 controls start, and is still unwritten.
    holds_lead: bool,
}

impl<W> Visible<W> {
    fn new(out: W) -> Self {
        Self { out, holds_lead: false }
    }
}

impl<W: Write> Write for Visible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            match (std::mem::replace(&mut self.holds_lead, byte == 0xc2), byte) {
                (_, 0xc2) => {}
                (true, 0xa0..) => shown.extend([0xc2, byte]),
                (true, 0x80..) | (_, ..=0x08 | 0x0b..=0x1f | 0x7f) => write!(shown, "\\u{byte:04x}")?,
                _ => shown.push(byte),
            }
        }
        self.out.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[test]
fn control_codes_are_spelled_out() {
    assert_eq!(visible("a\x1b[2J\r\u{9b}\t£\n"), "a\\u001b[2J\\u000d\\u009b\t£\n");
}
