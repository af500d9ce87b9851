//! Claude Code sessions and subagent logs: one record a line, read in file order.
//!
//! Keeps prompts wherever they were typed, replies, thinking, calls, results and usage. Flags what
//! the program wrote in the person's place. Drops bookkeeping, progress and other attachments.

mod prompts;
mod queue;

use super::shared::{anthropic, paths};
use super::{Files, Format, Match, Reader, Recognise, SessionFile, Tool, ToolKind, Wording};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Rewind};
use crate::json::Json;
use queue::Queue;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub static FORMAT: Format = Format {
    tools: TOOLS,
    files: Files {
        roots: |env| vec![env.var_or_home("CLAUDE_CONFIG_DIR", ".claude").join("projects")],
        session,
        ..Files::NONE
    },
    wording: Wording::Copied { except_with: &["<command-name"] },
    is_noisy: true,
    ..Format::new::<ClaudeCode>(
        "claude-code",
        "Claude Code sessions and subagent logs",
        Recognise::Record(recognise),
    )
};

/// Fixed by normalize version 2.
pub const TOOLS: &[Tool] = &[
    Tool::new("Bash", ToolKind::Shell, &["command"]),
    Tool::new("Read", ToolKind::Read, &["file_path"]),
    Tool::new("Edit", ToolKind::Edit, &["file_path"]),
    Tool::new("Write", ToolKind::Edit, &["file_path"]),
    Tool::new("Grep", ToolKind::Grep, &["pattern"]),
    Tool::new("Glob", ToolKind::Glob, &["pattern"]),
];

const READ: &[&str] = &["summary", "system", "attachment", "queue-operation", "custom-title", "ai-title"];

const BOOKKEEPING: &[&str] = &[
    "progress",
    "file-history-snapshot",
    "file-history-delta",
    "last-prompt",
    "x-converter-provenance",
    "permission-mode",
    "mode",
    "agent-name",
    "tag",
    "pr-link",
    "frame-link",
    "bridge-session",
    "relocated",
    "worktree-state",
    "content-replacement",
    "atis-latch",
];

/// Whether this is a type of record other than a message.
fn is_known(kind: Json<'_>) -> bool {
    let kind = kind.tag();
    BOOKKEEPING.iter().chain(READ).any(|known| known.as_bytes() == &*kind)
}

pub fn count_if_unknown(kind: Json<'_>, out: &mut Emitter<'_>) {
    if !is_known(kind) {
        out.unknown(&kind.name());
    }
}

fn recognise(record: Json<'_>) -> Match {
    let [kind, message, session_id, leaf, snapshot] =
        record.fields(["type", "message", "sessionId", "leafUuid", "snapshot"]);
    let is_message = matches!(&*kind.name(), "user" | "human" | "assistant")
        && message.get("content").or(message.get("usage")).exists()
        && !super::qwen_code::is_own(record);
    Match::sure_if(is_message).or_hint_if(is_known(kind) && session_id.or(leaf).or(snapshot).exists())
}

fn session(path: &Path) -> Option<SessionFile> {
    let stem = paths::stem(path, "jsonl").filter(|stem| stem != "journal" && stem != "history")?;
    let subagents = paths::levels_up_to(path, "subagents");
    let project = paths::folder(path, subagents.map_or(1, |levels| levels + 2));
    let agent_id = stem.strip_prefix("agent-");
    // Older releases put `agent-<hex>.jsonl` beside the sessions.
    let is_subagent =
        subagents.is_some() || agent_id.is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let parent_id =
        is_subagent.then(|| subagents.and_then(|levels| paths::folder(path, levels + 1)).unwrap_or_default());
    Some(SessionFile { id: agent_id.filter(|_| is_subagent).unwrap_or(&stem).to_owned(), parent_id, project })
}

/// The fields of a record that are read, found in one walk over it.
pub struct Record<'a> {
    pub kind: Json<'a>,
    pub message: Json<'a>,
    whole: Json<'a>,
    uuid: Json<'a>,
    timestamp: Json<'a>,
    session_id: Json<'a>,
    cwd: Json<'a>,
    branch: Json<'a>,
    sidechain: Json<'a>,
    tool_use_result: Json<'a>,
}

impl<'a> Record<'a> {
    pub fn new(whole: Json<'a>) -> Self {
        let [kind, message, uuid, timestamp, session_id, cwd, branch, sidechain, tool_use_result] = whole
            .fields([
                "type",
                "message",
                "uuid",
                "timestamp",
                "sessionId",
                "cwd",
                "gitBranch",
                "isSidechain",
                "toolUseResult",
            ]);
        Self { kind, message, whole, uuid, timestamp, session_id, cwd, branch, sidechain, tool_use_result }
    }

    /// A subagent's log has its parent's session id, and is told from it by its first record.
    pub fn name_subagent(&self, out: &mut Emitter<'_>) {
        if !out.has_begun() && self.sidechain.is_true() {
            out.conversation().agent_id = self.whole.get("agentId").text().owned();
        }
    }

    /// The record as an event with the blocks of `content`, just as they were written.
    pub fn event(&self, kind: Kind, content: Json<'a>) -> Event<'a> {
        Event {
            id: self.uuid.text(),
            ts: self.timestamp.text(),
            session_id: self.session_id.text(),
            cwd: self.cwd.text(),
            branch: self.branch.text(),
            sidechain: self.sidechain.is_true(),
            ..Event::new(kind, anthropic::blocks(content))
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct ClaudeCode {
    queue: Queue,
    /// Whether there has been a message of the main chain. A subagent's own log has none.
    has_main_chain: bool,
    /// How good the title in hand is: the person's beats the model's, which beats a summary.
    title_rank: u8,
}

impl Reader for ClaudeCode {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let record = Record::new(record);
        record.name_subagent(out);
        match &*record.kind.tag() {
            b"user" | b"human" => self.message(Kind::User, &record, out),
            b"assistant" => self.message(Kind::Assistant, &record, out),
            b"attachment" => self.attachment(&record, out),
            b"queue-operation" => self.queue_operation(&record, out),
            b"system" => self.system(&record, out),
            b"summary" => self.title(1, record.whole.get("summary"), out),
            b"ai-title" => self.title(2, record.whole.get("aiTitle"), out),
            b"custom-title" => self.title(3, record.whole.get("customTitle"), out),
            _ => count_if_unknown(record.kind, out),
        }
    }
}

impl ClaudeCode {
    fn message(&mut self, kind: Kind, record: &Record<'_>, out: &mut Emitter<'_>) {
        let [content, id, model, usage] = record.message.fields(["content", "id", "model", "usage"]);
        if !content.exists() && !usage.exists() {
            return out.odd();
        }
        let mut event = record.event(kind, content);
        self.has_main_chain |= !event.sidechain;
        if kind == Kind::User {
            return self.user(event, record, out);
        }
        (event.message_id, event.model) = (id.text(), model.text());
        if out.wants().usage {
            event.usage = anthropic::usage(usage);
        }
        out.emit(event);
    }

    fn user<'a>(&mut self, mut event: Event<'a>, record: &Record<'a>, out: &mut Emitter<'_>) {
        let has_results = event.has_results();
        if event.is_prompt() {
            self.queue.note_user_record(&event);
            let [parent, agent_id, is_meta, is_summary, origin, source] = record.whole.fields([
                "parentUuid",
                "agentId",
                "isMeta",
                "isCompactSummary",
                "origin",
                "promptSource",
            ]);
            event.is_compact_summary = is_summary.is_true();
            let is_machine = is_meta.is_true()
                || is_summary.is_true()
                || prompts::is_machine(origin)
                || source.is("system");
            self.sort_text(&mut event, is_machine);
            if event.is_prompt() && !has_results && parent.is_string() {
                let chain = agent_id.text().digest(event.session_id.digest(event.sidechain.into()));
                event.rewind = Some(Rewind::IfSibling(parent.text().digest(chain)));
            }
        }
        if has_results {
            prompts::sort_results(&mut event, record.tool_use_result);
            self.sort_text_of_sidechain(&mut event);
        }
        out.emit(event);
    }

    fn sort_text(&self, event: &mut Event<'_>, is_machine: bool) {
        prompts::sort_text(event);
        if is_machine {
            event.mark_injected();
        }
        self.sort_text_of_sidechain(event);
    }

    /// In a parent's log, a subagent's prompt is the model's call over again.
    fn sort_text_of_sidechain(&self, event: &mut Event<'_>) {
        if event.sidechain && self.has_main_chain {
            event.mark_injected();
        }
    }

    fn attachment(&mut self, record: &Record<'_>, out: &mut Emitter<'_>) {
        let attachment = record.whole.get("attachment");
        if !attachment.get("type").is("queued_command") {
            return;
        }
        let [prompt, mode, origin, is_meta] =
            attachment.fields(["prompt", "commandMode", "origin", "isMeta"]);
        let mut event = record.event(Kind::User, prompt);
        event.replayed = self.queue.note_attachment(&event);
        let is_machine =
            mode.is_some() && !mode.is("prompt") || prompts::is_machine(origin) || is_meta.is_true();
        self.sort_text(&mut event, is_machine);
        out.emit(event);
    }

    fn queue_operation(&mut self, record: &Record<'_>, out: &mut Emitter<'_>) {
        let [operation, content] = record.whole.fields(["operation", "content"]);
        let mut event = record.event(Kind::User, content);
        if let Some(prompt) = self.queue.apply(&operation.name(), &event) {
            event.blocks = [Block::Text(prompt.into())].into();
            event.id = event.id.or(event.ts.some().map(|ts| format!("queued-{ts}")).into());
            self.sort_text(&mut event, false);
            out.emit(event);
        }
    }

    /// Newer releases log a slash command that needs no model as a system record.
    fn system(&mut self, record: &Record<'_>, out: &mut Emitter<'_>) {
        let [subtype, content] = record.whole.fields(["subtype", "content"]);
        let mut event = record.event(Kind::System, content);
        if subtype.is("local_command") && prompts::slash_command(&content.name()).is_some() {
            event.kind = Kind::User;
            self.sort_text(&mut event, false);
        }
        out.emit(event);
    }

    fn title(&mut self, rank: u8, title: Json<'_>, out: &mut Emitter<'_>) {
        if let Some(title) = title.text().owned().filter(|_| rank >= self.title_rank) {
            (self.title_rank, out.conversation().title) = (rank, Some(title));
        }
    }
}
