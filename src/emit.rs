//! A reader's view of the world: somewhere to put events and to own up to what it skipped.

use crate::event::{Block, Conversation, Event, Kind, Text};
use crate::formats::shared::paths;
use crate::history::History;
use crate::report::{Cause, Problems};
use crate::sink::{Sink, Wants};
use crate::time;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;

/// The conversation in hand, as it stands between records.
#[derive(Debug, Serialize, Deserialize)]
pub struct Thread {
    pub conversation: Conversation,
    history: History,
    /// Whether the sink has had `begin`.
    pub begun: bool,
}

impl Thread {
    pub fn new(conversation: Conversation) -> Self {
        Self { conversation, history: History::default(), begun: false }
    }
}

/// Takes a reader's events to the sink.
pub struct Emitter<'a> {
    thread: &'a mut Thread,
    sink: &'a mut dyn Sink,
    problems: &'a mut Problems,
    wants: Wants,
    keeps_history: bool,
    /// The line on which the current record starts.
    pub(crate) line: u64,
    /// Whether the current record is an item of a top-level array.
    pub(crate) in_array: bool,
    /// The sink's first error. Readers need not care: the pass ends after this record.
    pub(crate) failure: Option<io::Error>,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(thread: &'a mut Thread, sink: &'a mut dyn Sink, problems: &'a mut Problems) -> Self {
        let (wants, keeps_history) = (sink.wants(), thread.conversation.format.keeps_history);
        Self { thread, sink, problems, wants, keeps_history, line: 0, in_array: false, failure: None }
    }

    /// The input's name, for formats that keep the session's id or project there.
    pub fn path(&self) -> &Path {
        &self.thread.conversation.source
    }

    /// The conversation in hand, for the reader to fill in. Set its ids before the first event.
    pub fn conversation(&mut self) -> &mut Conversation {
        &mut self.thread.conversation
    }

    /// Takes the conversation's ids from its path, for formats whose records have none.
    pub(crate) fn name_by_path(&mut self) {
        let Thread { conversation, begun: false, .. } = self.thread else { return };
        let Some(file) = (conversation.format.files.session)(&paths::full(&conversation.source)) else {
            return;
        };
        (conversation.session_id, conversation.agent_id) = match file.parent_id {
            Some(parent_id) => (Some(parent_id), Some(file.id)),
            None => (Some(file.id), None),
        };
    }

    pub fn wants(&self) -> Wants {
        self.wants
    }

    /// Whether the sink has heard of the conversation, after which its ids must not change.
    pub fn has_begun(&self) -> bool {
        self.thread.begun
    }

    /// The number of the latest exchange; the next prompt opens the one after it.
    pub fn exchange(&self) -> u32 {
        self.thread.history.exchange()
    }

    /// Hands on one event. A user event with only results becomes a tool event, and one with only
    /// injected text is flagged as meta.
    pub fn emit(&mut self, mut event: Event<'_>) {
        if event.kind == Kind::User {
            if !event.is_prompt() && event.has_results() && self.keeps_history {
                event.kind = Kind::Tool;
            }
            event.is_meta |= event.kind == Kind::User
                && !event.is_prompt()
                && event.blocks.iter().any(|block| matches!(block, Block::Injected(_)));
        }
        if !self.wants.usage {
            event.usage = None;
        }
        if self.keeps_history {
            self.thread.history.admit(&mut event);
            self.note_time(&event.ts);
        }
        let Thread { conversation, begun, .. } = &mut *self.thread;
        conversation.is_compacted |= event.is_compact_summary;
        if conversation.session_id.is_none() {
            conversation.session_id = event.session_id.owned();
        }
        conversation.began_unnamed |= conversation.session_id.is_none();
        if conversation.cwd.is_none() {
            conversation.cwd = event.cwd.owned();
        }
        if self.failure.is_none() {
            let begin = if std::mem::replace(begun, true) { Ok(()) } else { self.sink.begin(conversation) };
            self.failure = begin.and_then(|()| self.sink.event(conversation, &event)).err();
        }
    }

    /// Counts a time towards the conversation's date. Events' own times count by themselves.
    pub fn note_time(&mut self, ts: &Text<'_>) {
        let latest = &mut self.thread.conversation.authored_at;
        if self.wants.authored_at
            && let Some(ts) = ts.some()
            && latest.as_ref().is_none_or(|latest| time::is_later(&ts, latest))
        {
            *latest = Some(ts.into_owned());
        }
    }

    /// Ends the conversation in hand, if it has had an event, and starts afresh.
    pub fn next_conversation(&mut self) {
        let Thread { conversation, begun, .. } = &*self.thread;
        if *begun && self.failure.is_none() {
            self.failure = self.sink.end(conversation).err();
        }
        let position = conversation.position + u64::from(*begun);
        let next = Conversation::new(conversation.source.clone(), conversation.format, position);
        *self.thread = Thread::new(Conversation { first_record: conversation.first_record, ..next });
    }

    /// Counts a record whose type the reader does not know.
    pub fn unknown(&mut self, record_type: &str) {
        self.note(Cause::unknown_type(record_type));
    }

    /// Counts a record of a known type whose shape cannot be read.
    pub fn odd(&mut self) {
        self.note(Cause::OddShape);
    }

    /// Whether any record of the input has been skipped so far.
    pub(crate) fn has_skipped(&self) -> bool {
        !self.problems.is_empty()
    }

    /// Whether the sink has failed or has all it wants.
    pub(crate) fn is_over(&self) -> bool {
        self.failure.is_some() || self.sink.is_satisfied()
    }

    pub(crate) fn note(&mut self, cause: Cause) {
        self.problems.note(cause, self.line);
    }
}
