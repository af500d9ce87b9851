//! Events as records that own their text.

use super::Records;
use super::queue::Pull;
use crate::digest::Digest;
use crate::error::Result;
use crate::event::{Block, Conversation, Event, Kind, Rewind, Text, Usage};
use crate::json::Json;
use crate::options::{Options, Rules, Version};
use crate::report::Report;
use crate::sink::{Sink, Wants};
use crate::source::Input;
use crate::transcript::push_line;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use std::collections::VecDeque;
use std::io;

/// One record of a conversation, as `--to events` writes it. Credentials are masked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EventRecord {
    /// The input's name.
    pub source: String,
    /// The rules that it was read by.
    pub normalize_version: Version,
    /// Whose record it is.
    pub kind: Kind,
    /// The record's id.
    pub id: Option<String>,
    /// Its time, in RFC 3339.
    pub ts: Option<String>,
    /// The conversation's id. A subagent may share its parent's.
    pub session_id: Option<String>,
    /// What tells this log from others of the same session.
    pub agent_id: Option<String>,
    /// The folder that the agent worked in.
    pub cwd: Option<String>,
    /// The git branch there.
    pub branch: Option<String>,
    /// What the speaker said. In a meta record, what the program wrote.
    pub text: String,
    /// The model's reasoning, where it is kept.
    pub thinking: String,
    /// The calls that it makes.
    pub tool_uses: Vec<ToolUseRecord>,
    /// The results that it brings.
    pub tool_results: Vec<ToolResultRecord>,
    /// The tokens not yet reported, so that a plain sum over a file is right.
    pub usage: Option<Usage>,
    /// The API response that it is part of.
    pub message_id: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Whether it is a subagent's.
    pub sidechain: bool,
    /// Whether it is a user record that a program wrote.
    pub is_meta: bool,
    /// Whether it is the summary that replaced earlier context.
    pub is_compact_summary: bool,
    /// Whether it marks an interruption.
    pub interrupted: bool,
    /// Whether it repeats a record of this conversation, or of the one it was forked from.
    pub replayed: bool,
    /// How many prompts the conversation has had, this one included.
    pub exchange: u32,
    /// Set where a rewind withdraws the earlier exchanges from this number on.
    pub withdraws_from: Option<u32>,
}

/// A call of a tool.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolUseRecord {
    /// The id that its result names.
    pub id: Option<String>,
    /// The tool.
    pub name: String,
    /// The arguments, as JSON. Free text, such as a patch, is a string.
    #[serde(serialize_with = "as_json")]
    pub input: Option<String>,
}

/// What a tool gave back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolResultRecord {
    /// The id of the call.
    pub tool_use_id: Option<String>,
    /// Whether the call failed, where the format says.
    pub is_error: Option<bool>,
    /// The text that the model saw.
    pub content: String,
    /// The program's structured copy, as JSON.
    #[serde(serialize_with = "as_json")]
    pub payload: Option<String>,
}

fn as_json<S: Serializer>(json: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    let value = json.as_deref().map(serde_json::from_str::<&RawValue>).transpose();
    value.map_err(serde::ser::Error::custom)?.serialize(serializer)
}

/// The events of an input, read as they are asked for.
///
/// ```
/// use transcript_sluice::{Kind, Options, events};
///
/// let log = br#"{"type":"user","message":{"content":"Rename the cart module"}}"#;
/// for event in events(&log[..], &Options::default()) {
///     let event = event?;
///     assert_eq!((event.kind, &*event.text), (Kind::User, "Rename the cart module"));
/// }
/// # Ok::<(), transcript_sluice::Error>(())
/// ```
pub fn events<'a>(input: impl Into<Input<'a>>, options: &Options) -> Events<'a> {
    Events(Pull::new(input.into(), options, EventSink::new(VecDeque::new(), options)))
}

/// The iterator of [`events`]. An error is its last item.
pub struct Events<'a>(Pull<'a, EventSink<VecDeque<EventRecord>>>);

impl Events<'_> {
    /// Skips, before parsing, each line of a log whose raw bytes `keep` turns down. The events
    /// are then those of a log that holds only the other lines.
    ///
    /// ```
    /// use transcript_sluice::{Kind, Options, events};
    ///
    /// let log = br#"{"type":"user","message":{"content":"Rename the cart"}}
    /// {"type":"assistant","message":{"content":"Done."}}"#;
    /// let kept = events(&log[..], &Options::default()).prefilter(|line| line.ends_with(br#"Done."}}"#));
    /// assert_eq!(kept.map(|event| event.unwrap().kind).collect::<Vec<_>>(), [Kind::Assistant]);
    /// ```
    #[must_use]
    pub fn prefilter(mut self, keep: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        self.0.pass.filter = Some(std::sync::Arc::new(keep));
        self
    }

    /// The format, and the records read and skipped so far.
    pub fn report(&self) -> &Report {
        &self.0.pass.report
    }
}

impl Iterator for Events<'_> {
    type Item = Result<EventRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next(|sink| &mut sink.records)
    }

    /// The lower bound is how many can be had without reading on.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.sink.records.len(), None)
    }
}

pub(crate) struct EventSink<R> {
    pub records: R,
    version: Version,
    rules: Rules,
    /// The session, agent, folder, branch and model.
    repeated: [Repeated; 5],
}

/// A field that is mostly the same as in the event before, and so is cleaned only when it changes.
#[derive(Default)]
struct Repeated {
    written: Digest,
    cleaned: String,
}

impl Repeated {
    fn get(&mut self, own: &Text<'_>, inherited: Option<&str>, rules: Rules) -> Option<String> {
        let inherited = Text::from(inherited);
        let (scope, text) = [own, &inherited].into_iter().enumerate().find(|(_, text)| !text.is_empty())?;
        let written = text.digest(scope as Digest);
        if written != self.written {
            *self = Self { written, cleaned: rules.clean(text.get()).into_owned() };
        }
        Some(self.cleaned.clone())
    }
}

impl<R> EventSink<R> {
    pub fn new(records: R, options: &Options) -> Self {
        Self { records, version: options.version, rules: options.rules(), repeated: Default::default() }
    }
}

impl<R: Records<EventRecord>> Sink for EventSink<R> {
    fn wants(&self) -> Wants {
        Wants { usage: true, ..Wants::default() }
    }

    fn event(&mut self, conversation: &Conversation, event: &Event<'_>) -> io::Result<()> {
        self.records.put(EventRecord::new(conversation, event, self.version, self.rules, &mut self.repeated))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.records.flush()
    }
}

impl EventRecord {
    fn new(
        conversation: &Conversation,
        event: &Event<'_>,
        normalize_version: Version,
        rules: Rules,
        [session_id, agent_id, cwd, branch, model]: &mut [Repeated; 5],
    ) -> Self {
        let clean = |text: &Text<'_>| text.some().map(|text| rules.clean(text).into_owned());

        let json = |value: Json<'_>| value.exists().then(|| rules.clean_json(value));
        let (mut text, mut thinking) = (String::new(), String::new());
        let (mut tool_uses, mut tool_results) = (Vec::new(), Vec::new());
        let push = |to: &mut String, text: &Text<'_>| match rules.clean(text.get()) {
            text if to.is_empty() => *to = text.into_owned(),
            text => push_line(to, |to| to.push_str(&text)),
        };
        let shows_injected = rules.injected || event.is_meta || event.kind == Kind::System;
        for block in &event.blocks {
            match block {
                Block::Wrapped { whole, .. } | Block::Injected(whole) if shows_injected => {
                    push(&mut text, whole)
                }
                Block::Thinking(reasoning) => push(&mut thinking, reasoning),
                Block::ToolUse(call) => tool_uses.push(ToolUseRecord {
                    id: clean(&call.id),
                    name: clean(&call.name).unwrap_or_default(),
                    input: call.input.with(json),
                }),
                Block::ToolResult(result) => tool_results.push(ToolResultRecord {
                    tool_use_id: clean(&result.tool_use_id),
                    is_error: result.is_error,
                    content: clean(&result.content).unwrap_or_default(),
                    payload: json(result.payload),
                }),
                other => other.words().into_iter().for_each(|words| push(&mut text, words)),
            }
        }
        let is_models = event.kind == Kind::Assistant || event.usage.is_some();
        Self {
            source: conversation.source.to_string_lossy().into_owned(),
            normalize_version,
            kind: event.kind,
            id: clean(&event.id),
            ts: event.ts.owned(),
            session_id: session_id.get(&event.session_id, conversation.session_id.as_deref(), rules),
            agent_id: agent_id.get(&Text::Absent, conversation.agent_id.as_deref(), rules),
            cwd: cwd.get(&event.cwd, conversation.cwd.as_deref(), rules),
            branch: branch.get(&event.branch, conversation.branch.as_deref(), rules),
            text,
            thinking,
            tool_uses,
            tool_results,
            usage: event.usage,
            message_id: clean(&event.message_id),
            model: model.get(&event.model, conversation.model.as_deref().filter(|_| is_models), rules),
            sidechain: event.sidechain,
            is_meta: event.is_meta,
            is_compact_summary: event.is_compact_summary,
            interrupted: event.interrupted,
            replayed: event.replayed,
            exchange: event.exchange,
            withdraws_from: match event.rewind {
                Some(Rewind::From(exchange)) => Some(exchange),
                _ => None,
            },
        }
    }
}
