//! Streams the logs of coding agents and the exports of chat apps into transcripts, events and
//! chunks. The same input and [`Version`] always give the same bytes.
//!
//! ```
//! use transcript_sluice::{Options, normalize};
//!
//! let log = br#"
//! {"type":"user","message":{"content":"Rename the cart module"}}
//! {"type":"assistant","message":{"content":[{"type":"text","text":"It is now basket."}]}}
//! "#;
//! let transcript = normalize(&log[..], &Options::default())?;
//! assert_eq!(transcript, "> Rename the cart module\nIt is now basket.\n");
//! # Ok::<(), transcript_sluice::Error>(())
//! ```
//!
//! An [`Input`] is a file, any reader or bytes, and its format is found from its content.
//! [`write()`] streams it to a writer, [`normalize`] and [`conversations`] collect its text, and
//! [`events`] and [`chunks`] iterate over it. A [`Cursor`] gives only what is new.
//! The library never prints, exits or writes to an input.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod corpus;

mod chunk;
mod cursor;
mod decoder;
mod detect;
mod digest;
mod emit;
mod error;
mod event;
mod formats;
mod frame;
mod history;
mod json;
#[cfg(feature = "mcp")]
mod mcp;
mod options;
mod output;
mod parallel;
mod pass;
#[cfg(feature = "python")]
mod python;
mod report;
mod sink;
mod source;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod transcript;
mod v2;
mod window;

pub use cursor::Cursor;
pub use error::{Error, ErrorKind, Result};
pub use event::{Kind, Usage};
pub use formats::{Format, formats};
pub use options::{NORMALIZE_VERSION, Options, UnknownVersion, Version};
pub use output::{
    Chunk, ChunkOp, Chunks, ConversationRecord, EventRecord, Events, Output, ToolResultRecord, ToolUseRecord,
    Withdrawn, chunks, conversations, events, normalize, write,
};
pub use report::{Cause, Problems, Report, Tally};
pub use source::{Input, walk};
