//! What readers say and sinks hear: one [`Event`] a record, borrowed from that record.

use crate::digest::{self, Digest};
use crate::formats::Format;
use crate::json::{self, Document, Json, Type};
use crate::text;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::path::PathBuf;

/// Whose record it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A prompt, or text that a program put in a prompt's place.
    User,
    /// What the model said, thought or called.
    Assistant,
    /// Results of calls, and nothing else.
    Tool,
    /// A notice from the program, a count of tokens or a rollback. Never part of a transcript.
    #[default]
    System,
}

/// One record of a conversation. Its texts are decoded only if a sink asks for them.
#[derive(Clone, Debug, Default)]
pub struct Event<'a> {
    pub kind: Kind,
    /// Unique in the conversation. A record that repeats an id gives only what is new in it.
    pub id: Text<'a>,
    /// RFC 3339.
    pub ts: Text<'a>,
    /// Where absent, the conversation's holds. So it is with `cwd`, `branch` and `model`.
    pub session_id: Text<'a>,
    pub cwd: Text<'a>,
    pub branch: Text<'a>,
    pub model: Text<'a>,
    /// The API response. Events that share one share its usage, in this file and in others.
    pub message_id: Text<'a>,
    pub blocks: SmallVec<Block<'a>, 1>,
    /// From a reader, the response's count so far. To a sink, the part not yet reported.
    pub usage: Option<Usage>,
    pub sidechain: bool,
    /// A user record with none of the person's words.
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub interrupted: bool,
    /// The conversation, or the one it was forked from, already holds this record.
    pub replayed: bool,
    /// Earlier exchanges that are withdrawn just before this event.
    pub rewind: Option<Rewind>,
    /// How many prompts there have been, this event's included. Set on the way to the sink.
    pub exchange: u32,
}

impl<'a> Event<'a> {
    /// An event of the given kind with these blocks and nothing else.
    pub fn new(kind: Kind, blocks: impl IntoIterator<Item = Block<'a>>) -> Self {
        Self { kind, blocks: blocks.into_iter().collect(), ..Self::default() }
    }

    /// Whether the person speaks here.
    pub fn is_prompt(&self) -> bool {
        self.kind == Kind::User && self.blocks.iter().any(|block| block.words().is_some())
    }

    /// Whether it brings what a tool gave back.
    pub fn has_results(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::ToolResult(_)))
    }

    /// Marks all the text as a program's.
    pub fn mark_injected(&mut self) {
        for block in &mut self.blocks {
            if let Block::Text(whole) | Block::Wrapped { whole, .. } = block {
                *block = Block::Injected(std::mem::take(whole));
            }
        }
    }
}

/// Which exchanges a rewind withdraws. Sinks see only `From`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewind {
    /// The exchange with this number and all after it.
    From(u32),
    /// The last few that still stand.
    Last(u32),
    /// If an earlier prompt had this same parent: its exchange and all after it.
    IfSibling(Digest),
}

/// One part of a record.
#[derive(Clone, Debug)]
pub enum Block<'a> {
    /// The person's or the model's words.
    Text(Text<'a>),
    /// Words that a program wrote other text around. `--verbatim` prints the whole.
    Wrapped {
        words: Text<'a>,
        whole: Text<'a>,
    },
    /// A program's text in a speaker's place. Only `--verbatim` prints it.
    Injected(Text<'a>),
    Thinking(Text<'a>),
    ToolUse(ToolUse<'a>),
    ToolResult(ToolResult<'a>),
    /// A finished turn, which is neither cleaned nor merged with its neighbours.
    Turn(Text<'a>),
    /// A piece of plain text, which takes no layout.
    Plain(Text<'a>),
}

impl<'a> Block<'a> {
    /// The block for a text of which only `words` are the speaker's.
    pub fn said(words: &str, whole: Text<'a>) -> Self {
        if text::strip(words).is_empty() {
            Self::Injected(whole)
        } else {
            Self::Wrapped { words: words.to_owned().into(), whole }
        }
    }

    /// What the speaker said in these blocks, with a line feed between them.
    pub fn words_of(blocks: &[Self]) -> Cow<'_, str> {
        text::join_lines(blocks.iter().filter_map(Self::words).map(Text::get))
    }

    /// What the speaker said here.
    pub fn words(&self) -> Option<&Text<'a>> {
        match self {
            Self::Text(words) | Self::Wrapped { words, .. } | Self::Turn(words) | Self::Plain(words) => {
                Some(words).filter(|words| !words.is_empty())
            }
            _ => None,
        }
    }
}

/// A call of a tool.
#[derive(Clone, Debug, Default)]
pub struct ToolUse<'a> {
    /// Where calls have no ids, results are paired with them in order.
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub input: Arguments<'a>,
}

/// The input of a call.
#[derive(Clone, Debug)]
pub enum Arguments<'a> {
    Json(Json<'a>),
    /// A JSON object written as text or, failing that, free text such as a patch.
    Encoded(Text<'a>),
}

impl Default for Arguments<'_> {
    fn default() -> Self {
        Self::Json(Json::default())
    }
}

impl<'a> Arguments<'a> {
    /// For a field that holds either the arguments or a string that encodes them.
    pub fn either(value: Json<'a>) -> Self {
        if value.is_string() { Self::Encoded(value.text()) } else { Self::Json(value) }
    }

    /// Lends the arguments as a value. Free text is a string.
    pub fn with<R>(&self, use_value: impl FnOnce(Json<'_>) -> R) -> R {
        let text = match self {
            Self::Json(value) => return use_value(*value),
            Self::Encoded(text) => text.get(),
        };
        let document =
            Document::parse(text.as_bytes()).filter(|parsed| parsed.root().is_object()).or_else(|| {
                let mut quoted = String::new();
                json::push_quoted(&mut quoted, &text);
                Document::parse(quoted)
            });
        use_value(document.as_ref().map_or_default(Document::root))
    }
}

/// What a tool gave back.
#[derive(Clone, Debug, Default)]
pub struct ToolResult<'a> {
    pub tool_use_id: Text<'a>,
    /// `None` where the format does not say.
    pub is_error: Option<bool>,
    pub content: Text<'a>,
    /// What a transcript shows, where `content` also holds a header or the person's words.
    pub shown: Option<Text<'a>>,
    /// The program's structured copy of the result.
    pub payload: Json<'a>,
}

/// Tokens. No two of the four overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from a cache nor written to one.
    pub input_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
    /// Input read from a cache.
    pub cache_read_tokens: u64,
    /// Input written to a cache.
    pub cache_write_tokens: u64,
}

impl Usage {
    /// From four counts that do not overlap: input, output, cache reads and cache writes.
    pub(crate) fn read(counts: [Json<'_>; 4]) -> Self {
        let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens] =
            counts.map(|count| count.u64().unwrap_or(0));
        Self { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }
    }

    /// For formats whose input count includes the cached tokens.
    #[must_use]
    pub(crate) fn without_cache_in_input(self) -> Self {
        let cached = self.cache_read_tokens.saturating_add(self.cache_write_tokens);
        Self { input_tokens: self.input_tokens.saturating_sub(cached), ..self }
    }

    /// The four counts together.
    pub fn total(self) -> u64 {
        [self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(self.input_tokens, u64::saturating_add)
    }

    /// Combines two usages count by count, as in `a.zip(b, u64::saturating_add)`.
    #[must_use]
    pub fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input_tokens: combine(self.input_tokens, other.input_tokens),
            output_tokens: combine(self.output_tokens, other.output_tokens),
            cache_read_tokens: combine(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: combine(self.cache_write_tokens, other.cache_write_tokens),
        }
    }
}

/// Text that may still lie undecoded in its record, or be absent.
#[derive(Clone, Debug, Default)]
pub enum Text<'a> {
    #[default]
    Absent,
    /// A string; the texts of an array, a line each; or any other value as JSON.
    Json(Json<'a>),
    Decoded(Cow<'a, str>),
}

impl<'a> Json<'a> {
    /// A string as text. Anything else is absent.
    #[inline]
    pub fn text(self) -> Text<'a> {
        if self.is_string() { Text::Json(self) } else { Text::Absent }
    }

    /// Any value but `null` as text: for numeric ids and the content of results.
    #[inline]
    pub fn any_text(self) -> Text<'a> {
        if self.is_some() { Text::Json(self) } else { Text::Absent }
    }
}

impl<'a> Text<'a> {
    /// Decodes the text. Absent text is empty.
    pub fn get(&self) -> Cow<'_, str> {
        match self {
            Self::Absent => Cow::Borrowed(""),
            Self::Decoded(text) => Cow::Borrowed(text),
            Self::Json(value) => match value.kind() {
                Type::String => value.name(),
                Type::Array => text::join_lines(value.items().filter_map(text_of_item)),
                _ => value.to_compact().into(),
            },
        }
    }

    /// Decodes the text, unless it is absent or empty.
    pub fn some(&self) -> Option<Cow<'_, str>> {
        (!self.is_empty()).then(|| self.get())
    }

    /// A copy that outlives the record, unless the text is absent or empty.
    pub fn owned(&self) -> Option<String> {
        self.some().map(Cow::into_owned)
    }

    /// Whether the text is absent or `""`, without decoding it.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.written().is_empty()
    }

    /// Whether the text is written with this opening, which must need no escape.
    pub fn opens_with(&self, opening: &str) -> bool {
        self.written().starts_with(opening.as_bytes())
    }

    /// This text, or `other` if it is empty.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    /// A digest of the text as it is written, which within one file tells texts apart.
    #[inline]
    pub fn digest(&self, scope: Digest) -> Digest {
        digest::extend(scope, self.written())
    }

    #[inline]
    fn written(&self) -> &[u8] {
        match self {
            Self::Absent => &[],
            Self::Json(value) => value.written_str().unwrap_or_else(|| value.written()),
            Self::Decoded(text) => text.as_bytes(),
        }
    }
}

fn text_of_item(item: Json<'_>) -> Option<Cow<'_, str>> {
    let [kind, text] = item.fields(["type", "text"]);
    item.str().or_else(|| matches!(&*kind.name(), "text" | "input_text" | "output_text").then(|| text.name()))
}

impl<'a> From<Cow<'a, str>> for Text<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self::Decoded(text)
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::Decoded(text.into())
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self::Decoded(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Text<'_> {
    fn from(text: Option<T>) -> Self {
        text.map_or(Self::Absent, Into::into)
    }
}

/// What is known so far of the conversation that events belong to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    /// The input's name; for a member of an archive, the archive's name and then the member's.
    #[serde(skip)]
    pub source: PathBuf,
    #[serde(skip, default = "Format::text")]
    pub format: &'static Format,
    /// For a trajectory that names the agent behind it, that agent's own format.
    #[serde(skip)]
    pub converted_from: Option<&'static Format>,
    /// A digest of the first record, which names a conversation that has no id and no path.
    pub first_record: Digest,
    /// How many conversations the same file held before this one.
    pub position: u64,
    /// If the reader leaves it unset, the first that an event gives. So it is with `cwd`.
    pub session_id: Option<String>,
    /// Whether its first event came before any `session_id`, so that it goes by its path for good.
    pub began_unnamed: bool,
    /// Tells apart logs that share a session id: a subagent's, or another rollout's.
    pub agent_id: Option<String>,
    /// Whether the person speaks here although it has an `agent_id`.
    #[serde(default)]
    pub is_continuation: bool,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// The latest time in the conversation.
    pub authored_at: Option<String>,
    /// Whether a summary has stood in for some of it.
    pub is_compacted: bool,
}

impl Conversation {
    pub(crate) fn new(source: PathBuf, format: &'static Format, position: u64) -> Self {
        Self {
            source,
            format,
            converted_from: None,
            first_record: 0,
            position,
            session_id: None,
            began_unnamed: false,
            agent_id: None,
            is_continuation: false,
            title: None,
            cwd: None,
            branch: None,
            model: None,
            authored_at: None,
            is_compacted: false,
        }
    }

    /// The id by which it is known from its first event on, and so in every run over its file.
    pub(crate) fn lasting_id(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|_| !self.began_unnamed)
    }

    /// The format whose tools and noise the conversation has.
    pub(crate) fn origin(&self) -> &'static Format {
        self.converted_from.unwrap_or(self.format)
    }
}
