//! The table of formats. Each row is one file here, which also holds the format's reader.

pub(crate) mod ai_studio;
pub(crate) mod aider;
pub(crate) mod amp;
pub(crate) mod antigravity;
pub(crate) mod atif;
pub(crate) mod chatgpt;
pub(crate) mod claude_ai;
pub(crate) mod claude_code;
pub(crate) mod cline;
pub(crate) mod codex;
pub(crate) mod continue_dev;
pub(crate) mod copilot_cli;
pub(crate) mod cursor;
pub(crate) mod factory_droid;
pub(crate) mod gemini_api;
pub(crate) mod gemini_cli;
pub(crate) mod kimi;
pub(crate) mod messages;
pub(crate) mod opencode;
pub(crate) mod pi;
pub(crate) mod qwen_code;
pub(crate) mod shared;
pub(crate) mod slack;
pub(crate) mod text;
pub(crate) mod vscode_copilot_chat;

mod files;
mod reader;
mod tools;

pub(crate) use files::{Environment, Files, SessionFile};
pub(crate) use reader::{AnyReader, Reader, Start, start};
pub(crate) use tools::{Tool, ToolKind};

use crate::json::Json;

/// Every format that sluice reads. Where two claim a record, the earlier has it.
pub fn formats() -> &'static [&'static Format] {
    static TABLE: &[&Format] = &[
        &claude_code::FORMAT,
        &qwen_code::FORMAT,
        &factory_droid::FORMAT,
        &cursor::FORMAT,
        &codex::FORMAT,
        &gemini_cli::FORMAT,
        &gemini_api::FORMAT,
        &ai_studio::FORMAT,
        &pi::FORMAT,
        &copilot_cli::FORMAT,
        &vscode_copilot_chat::FORMAT,
        &kimi::FORMAT,
        &opencode::FORMAT,
        &cline::FORMAT,
        &amp::FORMAT,
        &antigravity::FORMAT,
        &atif::FORMAT,
        &chatgpt::FORMAT,
        &claude_ai::FORMAT,
        &continue_dev::FORMAT,
        &slack::FORMAT,
        &aider::FORMAT,
        &messages::FORMAT,
        &text::FORMAT,
    ];
    TABLE
}

/// A kind of log or export that sluice reads.
pub struct Format {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) recognise: Recognise,
    pub(crate) reader: Start,
    /// The tools that get the rules of Bash, Read, Edit and Grep. All others are shown alike.
    pub(crate) tools: &'static [Tool],
    pub(crate) files: Files,
    pub(crate) growth: Growth,
    pub(crate) wording: Wording,
    /// Whether its records may be the items of an array that an object wraps.
    pub(crate) may_be_wrapped: bool,
    /// Whether Claude Code's noise is removed from its text.
    pub(crate) is_noisy: bool,
    /// Whether repeats, rewinds and exchanges are followed. If not, records go on as they are.
    pub(crate) keeps_history: bool,
}

/// How a conversation's file changes, which tells a cursor what a change means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    /// Records are added, so reading can go on where it stopped.
    Appended,
    /// It is written again as a whole, and its later part may have been replaced.
    Rewritten,
    /// It shows one branch of a tree, which may part from the last one even at its first prompt.
    Branched,
}

/// Where a reader's text comes from, which tells a search whether raw bytes can rule a log out.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wording {
    /// Anywhere: it may be joined from pieces, decoded or looked up.
    Assembled,
    /// An event's words, calls and results come from one record. Each line of them stands unbroken
    /// in that record, but for a `!` before it.
    Copied {
        /// In a record that holds one of these (two at most), only each word does, in upper or lower case.
        except_with: &'static [&'static str],
    },
}

/// How a format is told from the others.
pub(crate) enum Recognise {
    /// By any one record: a line of a log, an item of a top-level array, or a whole document.
    Record(fn(Json<'_>) -> Match),
    /// By the first few kilobytes of an input that is not JSON.
    Text(fn(&str) -> bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Match {
    No,
    /// Enough if no record in the prefix is sure of any format.
    Hint,
    Sure,
}

impl Match {
    pub fn sure_if(is_sure: bool) -> Self {
        if is_sure { Self::Sure } else { Self::No }
    }

    pub fn or_hint_if(self, is_hint: bool) -> Self {
        if self == Self::No && is_hint { Self::Hint } else { self }
    }
}

impl Format {
    /// A row without tools or standard files, for `Format { tools, ..Format::new(…) }`.
    pub(crate) const fn new<R: Reader>(
        name: &'static str,
        description: &'static str,
        recognise: Recognise,
    ) -> Self {
        Self {
            name,
            description,
            recognise,
            reader: start::<R>,
            tools: &[],
            files: Files::NONE,
            growth: Growth::Appended,
            wording: Wording::Assembled,
            may_be_wrapped: false,
            is_noisy: false,
            keeps_history: true,
        }
    }

    /// The format that `--from` knows by this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        formats().iter().copied().find(|format| format.name == name)
    }

    /// The name in `--from`, stamps and records.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What writes this format.
    pub fn description(&self) -> &'static str {
        self.description
    }

    pub(crate) fn text() -> &'static Self {
        &text::FORMAT
    }

    /// How plainly the record is one of this format's.
    pub(crate) fn matches(&self, record: Json<'_>) -> Match {
        match self.recognise {
            Recognise::Record(recognise) => recognise(record),
            Recognise::Text(_) => Match::No,
        }
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&'static Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
