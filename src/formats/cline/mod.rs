//! Cline and Roo Code: the two files of a task, and the sessions of Cline's SDK.
//!
//! A task is read from `api_conversation_history.json`, which has the calls and their results.
//! `ui_messages.json` beside it adds the tokens and any turns that condensing removed; on its own
//! it is read as the transcript that the panel showed. Keeps the person's words wherever they are
//! wrapped, replies, reasoning, calls, results and usage. Flags environment details, notices and
//! summaries. Drops images, checkpoints and the panel's state.

mod panel;
mod prompts;
mod replies;

use super::shared::{anthropic, patch, paths};
use super::{Environment, Files, Format, Growth, Match, Reader, Recognise, SessionFile, Tool, ToolKind};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Text, Usage};
use crate::json::{Document, Json};
use crate::text::{elements, strip};
use crate::time;
use memchr::memmem;
use panel::Panel;
use replies::Calls;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    tools: TOOLS,
    files: Files {
        roots,
        session,
        is_subagent: |_, session| is_subagent(session),
        sidecars,
        superseded_by: |path| Vec::from_iter(is_named(path, PANEL).then(|| sibling(path, HISTORY))),
        ..Files::NONE
    },
    growth: Growth::Rewritten,
    ..Format::new::<Cline>(
        "cline",
        "Cline and Roo Code tasks, and Cline SDK sessions",
        Recognise::Record(recognise),
    )
};

const TOOLS: &[Tool] = &[
    Tool::new("execute_command", ToolKind::Shell, &["command"]),
    Tool::new("read_file", ToolKind::Read, PATH).described_by(listed),
    Tool::new("write_to_file", ToolKind::Edit, PATH),
    Tool::new("replace_in_file", ToolKind::Edit, PATH),
    Tool::new("apply_diff", ToolKind::Edit, PATH).described_by(listed),
    Tool::new("insert_content", ToolKind::Edit, PATH),
    Tool::new("search_and_replace", ToolKind::Edit, PATH),
    Tool::new("search_replace", ToolKind::Edit, PATH),
    Tool::new("edit_file", ToolKind::Edit, PATH),
    Tool::new("apply_patch", ToolKind::Edit, &[]).described_by(patch::files),
    Tool::new("search_files", ToolKind::Grep, &["regex"]),
    Tool::new("list_files", ToolKind::Glob, PATH),
    // The SDK's.
    Tool::new("run_commands", ToolKind::Shell, &["commands"]).described_by(listed),
    Tool::new("read_files", ToolKind::Read, PATH).described_by(listed),
    Tool::new("editor", ToolKind::Edit, PATH),
    Tool::new("search_codebase", ToolKind::Glob, &["queries"]).described_by(listed),
    // The panel's.
    Tool::new("command", ToolKind::Shell, &[]),
    Tool::new("readFile", ToolKind::Read, PATH).described_by(listed),
    Tool::new("newFileCreated", ToolKind::Edit, PATH),
    Tool::new("editedExistingFile", ToolKind::Edit, PATH),
    Tool::new("appliedDiff", ToolKind::Edit, PATH),
    Tool::new("searchFiles", ToolKind::Grep, &["regex"]),
    Tool::new("listFilesTopLevel", ToolKind::Glob, PATH),
    Tool::new("listFilesRecursive", ToolKind::Glob, PATH),
];
const PATH: &[&str] = &["path", "file_path", "absolutePath"];

/// The subject of a call that takes several files, commands or queries.
fn listed(input: Json<'_>) -> Option<String> {
    let [args, lists @ ..] =
        input.fields(["args", "files", "batchFiles", "file_paths", "commands", "queries"]);
    let (args, items) = (args.name(), lists.into_iter().flat_map(Json::items));
    let items = items.filter_map(|item| item.get("path").or(item).str());
    let subjects: Vec<_> = elements::bodies(&args, "path").map(Into::into).chain(items).collect();
    (!subjects.is_empty()).then(|| subjects.join("; "))
}

const HISTORY: &str = "api_conversation_history";
const PANEL: &str = "ui_messages";

fn roots(env: &Environment) -> Vec<PathBuf> {
    let data =
        env.var("CLINE_DATA_DIR").unwrap_or_else(|| env.var_or_home("CLINE_DIR", ".cline").join("data"));
    let mut roots =
        vec![env.var("CLINE_SESSION_DATA_DIR").unwrap_or_else(|| data.join("sessions")), data.join("tasks")];
    for user in paths::editor_user_folders(env) {
        let tasks = |extension| user.join("globalStorage").join(extension).join("tasks");
        roots.extend(["saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline"].map(tasks));
    }
    roots
}

fn is_named(path: &Path, name: &str) -> bool {
    paths::stem(path, "json").is_some_and(|stem| stem.eq_ignore_ascii_case(name))
}

fn sibling(path: &Path, name: &str) -> PathBuf {
    path.with_file_name(format!("{name}.json"))
}

fn sdk_session_id(path: &Path) -> Option<String> {
    Some(paths::stem(path, "json")?.strip_suffix(".messages")?.to_owned())
}

/// A task's id is the name of its folder.
fn task_id(path: &Path) -> Option<String> {
    (is_named(path, HISTORY) || is_named(path, PANEL)).then(|| paths::folder(path, 1))?
}

fn session(path: &Path) -> Option<SessionFile> {
    Some(SessionFile { id: task_id(path).or_else(|| sdk_session_id(path))?, ..SessionFile::default() })
}

fn sidecars(path: &Path) -> Vec<PathBuf> {
    let name = is_named(path, HISTORY).then(|| PANEL.to_owned()).or_else(|| sdk_session_id(path));
    Vec::from_iter(name.map(|name| sibling(path, &name)))
}

fn is_subagent(session: Json<'_>) -> bool {
    matches!(&*session.get("agent").name(), "subagent" | "teammate")
}

fn recognise(record: Json<'_>) -> Match {
    let [role, content, kind, ts, messages, agent, session_id] =
        record.fields(["role", "content", "type", "ts", "messages", "agent", "sessionId"]);
    let is_panel = (kind.is("say") || kind.is("ask")) && ts.exists() && record.get(&kind.name()).is_string();
    let is_session =
        messages.is_array() && session_id.is_string() && (agent.is("lead") || is_subagent(record));
    // Nothing names the product, and other prompts have a `<task>` too: here it is a whole block.
    let is_wrapper = |block: Json<'_>| {
        let text = block.get("text").text();
        ["task", "user_message", "environment_details"].into_iter().any(|tag| {
            text.opens_with("<")
                && elements::opens(&text.get(), tag)
                && strip(&text.get()).ends_with(&format!("\n</{tag}>"))
        })
    };
    let is_summary = ts.exists() && content.exists() && record.get("isSummary").is_true();
    Match::sure_if(is_panel || is_session || is_summary || role.is("user") && content.items().any(is_wrapper))
}

/// The files are rewritten whole, so no cursor stores this.
#[derive(Default, Serialize, Deserialize)]
pub struct Cline {
    #[serde(skip)]
    panel: Panel,
    #[serde(skip)]
    calls: Calls,
    /// Whether the person's words come in wrappers here, so that bare text is the program's.
    is_wrapped: bool,
    is_subagent: bool,
    /// How many messages of the history there have been, summaries apart, and the last one's time.
    messages: u64,
    latest: Option<u64>,
}

impl Reader for Cline {
    fn sidecar(&mut self, path: &Path, content: Vec<u8>, out: &mut Emitter<'_>) {
        let Some(document) = Document::parse(content) else { return };
        if is_named(path, PANEL) {
            self.panel = Panel::beside_history(document);
        } else {
            let [cwd, metadata] = document.root().fields(["cwd", "metadata"]);
            let conversation = out.conversation();
            (conversation.cwd, conversation.title) =
                (cwd.text().owned(), metadata.get("title").text().owned());
        }
    }

    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        out.name_by_path();
        let [kind, messages, session_id] = record.fields(["type", "messages", "sessionId"]);
        if kind.is("say") || kind.is("ask") {
            self.panel.entry(record, out);
        } else if messages.is_array() {
            if out.has_begun() {
                out.next_conversation();
            }
            *self = Self { is_subagent: is_subagent(record), ..Self::default() };
            out.conversation().session_id = session_id.text().owned();
            messages.items().for_each(|message| self.message(message, out));
        } else {
            self.message(record, out);
        }
    }

    fn finish(&mut self, out: &mut Emitter<'_>) {
        self.panel.count_tokens_until(u64::MAX, out);
    }
}

impl Cline {
    fn message(&mut self, message: Json<'_>, out: &mut Emitter<'_>) {
        let [role, kind, content, id, ts, model, metrics, is_summary, is_marker] = message.fields([
            "role",
            "type",
            "content",
            "id",
            "ts",
            "modelInfo",
            "metrics",
            "isSummary",
            "isTruncationMarker",
        ]);
        let kind = match &*role.or(kind).name() {
            "user" => Kind::User,
            "assistant" => Kind::Assistant,
            "reasoning" => return,
            other => return out.unknown(other),
        };
        let mut event = Event {
            ts: time::from_millis(ts),
            model: model.get("id").or(model.get("modelId")).text(),
            sidechain: self.is_subagent,
            is_compact_summary: is_summary.is_true(),
            ..Event::new(kind, [])
        };
        if is_summary.is_true() || is_marker.is_true() {
            event.blocks.extend(anthropic::blocks(content));
            event.mark_injected();
            return out.emit(Event { kind: Kind::User, ..event });
        }
        // A task's messages have no ids. Their times serve, for as long as they tell them apart.
        event.id = id.text().or(if ts.u64() > self.latest { ts.any_text() } else { None::<&str>.into() });
        self.catch_up(ts.u64(), kind, out);
        if kind == Kind::User {
            self.is_wrapped |= prompts::sort(content, &mut event, &mut self.calls, self.is_wrapped);
            event.blocks.iter().for_each(|block| note_environment(block, out));
        } else {
            replies::sort(content, &mut event, &mut self.calls);
            let counts =
                metrics.fields(["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"]);
            event.usage = counts[0].exists().then(|| Usage::read(counts).without_cache_in_input());
            event.message_id = id.text();
        }
        out.emit(event);
    }

    /// Gives what only the panel has from before this time.
    fn catch_up(&mut self, ts: Option<u64>, kind: Kind, out: &mut Emitter<'_>) {
        // Older releases condense and truncate by deleting the messages that follow the first.
        if let (1, Some(opening), Some(ts)) = (self.messages, self.latest, ts) {
            self.panel.fill_gap(opening, ts, kind, out);
        }
        match ts {
            Some(ts) => self.panel.count_tokens_until(ts, out),
            None if kind == Kind::Assistant => self.panel.count_next_request(out),
            None => {}
        }
        (self.messages, self.latest) = (self.messages + 1, self.latest.max(ts));
    }
}

/// The folder and the model are given only in the details that go with each request.
fn note_environment(block: &Block<'_>, out: &mut Emitter<'_>) {
    let Block::Injected(details @ Text::Json(written)) = block else { return };
    let conversation = out.conversation();
    let is_known =
        |model: &String| memmem::find(written.written(), format!(">{model}<").as_bytes()).is_some();
    if !details.opens_with(prompts::DETAILS) || conversation.model.as_ref().is_some_and(is_known) {
        return;
    }
    let details = details.get();
    conversation.model = elements::body(&details, "model").map(str::to_owned).or(conversation.model.take());
    if conversation.cwd.is_none() {
        let heading = details.lines().find_map(|line| line.strip_circumfix("# Current Work", ") Files"));
        conversation.cwd = heading.and_then(|heading| Some(heading.split_once(" Directory (")?.1.to_owned()));
    }
}
