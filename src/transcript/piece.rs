//! The pieces that a transcript is made of, and what receives them.

use crate::event::{Conversation, Event};
use crate::sink::Wants;
use crate::text::quote_marks;
use serde::{Deserialize, Serialize};
use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    User,
    /// The model's words, and calls and results.
    Assistant,
    /// The line which says that exchange `from` and all after it are withdrawn.
    Withdrawal {
        from: u32,
    },
    /// Text that passes through.
    Plain,
}

/// What one record adds to one turn. It is never empty, and nothing later changes it.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub role: Role,
    pub opens_turn: bool,
    /// Whether a blank line comes first.
    pub follows_gap: bool,
    /// The text, before layout.
    pub text: &'a str,
    pub(super) escapes_quotes: bool,
}

impl Piece<'_> {
    /// Gives the piece's bytes in the transcript, a few at a time.
    pub fn lay_out<E>(&self, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        if self.role == Role::Plain {
            return write(self.text);
        }
        let is_user = self.role == Role::User;
        write(&"\n> "[usize::from(!self.follows_gap)..if is_user { 3 } else { 1 }])?;
        let mut written = 0;
        if self.escapes_quotes {
            for mark in quote_marks(self.text).filter(|&mark| mark > 0 || !is_user) {
                write(&self.text[written..mark])?;
                write("\\")?;
                written = mark;
            }
        }
        write(&self.text[written..])?;
        write("\n")
    }

    /// Appends the piece's bytes in the transcript.
    pub fn push_to(&self, text: &mut String) {
        let Ok(()) = self.lay_out::<!>(|part| {
            text.push_str(part);
            Ok(())
        });
    }
}

/// Receives transcripts, under the contract of a [`Sink`](crate::sink::Sink). A conversation may
/// have no pieces.
pub trait Page: Send {
    fn wants(&self) -> Wants {
        Wants::default()
    }

    fn begin(&mut self, _conversation: &Conversation) -> io::Result<()> {
        Ok(())
    }

    fn piece(&mut self, conversation: &Conversation, event: &Event<'_>, piece: Piece<'_>) -> io::Result<()>;

    fn end(&mut self, _conversation: &Conversation) -> io::Result<()> {
        Ok(())
    }

    fn abandon(&mut self, conversation: &Conversation) -> io::Result<()> {
        self.end(conversation)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        false
    }
}
