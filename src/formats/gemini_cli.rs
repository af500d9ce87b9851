//! Gemini CLI sessions: a document that is rewritten, or a log of edits to one.
//!
//! Keeps prompts, shell lines, answers to questions, replies, thoughts, calls, results and usage,
//! each once, however often a message is updated or the history is written out again. Flags
//! injected context, compression and rewinds. Drops the files that an `@` inlined.

use super::shared::{echoes, gemini, gemini_prompts, paths};
use super::{Files, Format, Match, Reader, Recognise, SessionFile, Tool, ToolKind};
use crate::digest::{self, DigestMap, DigestSet};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Rewind, Text, ToolResult};
use crate::json::{self, Json};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    tools: TOOLS,
    files: Files {
        roots: |env| vec![env.var_or_home("GEMINI_CLI_HOME", "").join(".gemini").join("tmp")],
        session,
        is_subagent: |_, header| header.get("kind").is("subagent"),
        sidecars: |path| {
            project_folder(path).map(|folder| folder.join(".project_root")).into_iter().collect()
        },
        superseded_by,
        ..Files::NONE
    },
    ..Format::new::<GeminiCli>("gemini-cli", "Gemini CLI sessions", Recognise::Record(recognise))
};

/// Qwen Code has kept these names, and the API's contents often come from one of the two.
pub const TOOLS: &[Tool] = &[
    Tool::new("run_shell_command", ToolKind::Shell, &["command"]),
    Tool::new("code_execution", ToolKind::Shell, &["code"]),
    Tool::new("read_file", ToolKind::Read, &["file_path", "absolute_path", "path"]),
    Tool::new("read_many_files", ToolKind::Read, &["include", "paths"]),
    Tool::new("write_file", ToolKind::Edit, &["file_path"]),
    Tool::new("replace", ToolKind::Edit, &["file_path"]),
    Tool::new("edit", ToolKind::Edit, &["file_path"]),
    Tool::new("grep_search", ToolKind::Grep, &["pattern"]).within(SEARCHED),
    Tool::new("search_file_content", ToolKind::Grep, &["pattern"]).within(SEARCHED),
    Tool::new("glob", ToolKind::Glob, &["pattern"]),
    Tool::new("list_directory", ToolKind::Glob, &["dir_path", "path"]),
];

const SEARCHED: &[&str] = &["path", "glob", "dir_path", "include"];

fn recognise(record: Json<'_>) -> Match {
    let [kind, session_id, project, start, messages, set, content] =
        record.fields(["type", "sessionId", "projectHash", "startTime", "messages", "$set", "content"]);
    let is_header = session_id.is_string() && !kind.exists() && project.or(start).is_string();
    let is_own = |message: Json<'_>| message.get("type").is("gemini");
    let is_sure = is_header && project.is_string()
        || kind.is("session_metadata")
        || kind.is("gemini") && content.exists()
        || messages.items().any(is_own);
    Match::sure_if(is_sure).or_hint_if(is_header || set.get("lastUpdated").or(set.get("messages")).exists())
}

/// `<project>/chats/session-<time>-<start of the id>`, or a subagent's `chats/<parent>/<id>`.
fn session(path: &Path) -> Option<SessionFile> {
    let stem = paths::stem(path, "jsonl").or_else(|| paths::stem(path, "json"))?;
    let project = paths::folder(project_folder(path)?, 0);
    if let Some(name) = stem.strip_prefix("session-") {
        return Some(SessionFile { id: name.rsplit('-').next()?.to_owned(), parent_id: None, project });
    }
    let is_in_parents_folder = paths::levels_up_to(path, "chats") == Some(2);
    let is_under_root = paths::folder(path, 4).is_some_and(|root| root == "tmp");
    (is_in_parents_folder && is_under_root).then(|| SessionFile {
        id: stem,
        parent_id: paths::folder(path, 1),
        project,
    })
}

fn project_folder(path: &Path) -> Option<&Path> {
    path.ancestors().nth(1 + paths::levels_up_to(path, "chats").filter(|levels| *levels <= 2)?)
}

/// Resuming a `.json` session copies it into a `.jsonl`.
fn superseded_by(path: &Path) -> Vec<PathBuf> {
    let stem = paths::stem(path, "json").filter(|stem| stem.starts_with("session-"));
    stem.map(|stem| path.with_file_name(stem + ".jsonl")).into_iter().collect()
}

#[derive(Default, Serialize, Deserialize)]
pub struct GeminiCli {
    is_subagent: bool,
    /// For each message, the first exchange that a rewind to it withdraws.
    #[serde(with = "digest::packed_pairs")]
    messages: DigestMap<u32>,
    /// For each text, the same number at each time that it was said.
    said: DigestMap<Vec<u32>>,
    #[serde(with = "digest::packed")]
    calls: DigestSet,
    /// A result is stored with its call, and again as a user message.
    #[serde(with = "digest::packed")]
    results: DigestSet,
}

impl Reader for GeminiCli {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, rewind_to, set, patch, session_id, messages] =
            record.fields(["type", "$rewindTo", "$set", "$patch", "sessionId", "messages"]);
        if rewind_to.is_string() {
            // Gemini CLI clears the whole conversation for an id that it does not know.
            let from = self.messages.get(&rewind_to.text().digest(0)).copied().unwrap_or(0);
            out.emit(Event { rewind: Some(Rewind::From(from)), ..Event::default() });
        } else if set.is_object() {
            self.header(set, out);
        } else if kind.is("session_metadata") || !kind.exists() && session_id.or(messages).exists() {
            self.header(record, out);
        } else if !patch.exists() {
            self.message(record, None, out);
        }
    }

    fn sidecar(&mut self, _path: &Path, content: Vec<u8>, out: &mut Emitter<'_>) {
        let root = json::lossy(content.trim_ascii());
        out.conversation().cwd = (!root.is_empty()).then(|| root.into_owned());
    }
}

impl GeminiCli {
    /// The header, or a change to it. Either can hold the whole list of messages.
    fn header(&mut self, header: Json<'_>, out: &mut Emitter<'_>) {
        let [id, kind, summary, messages, start] =
            header.fields(["sessionId", "kind", "summary", "messages", "startTime"]);
        let is_another =
            start.exists() && out.conversation().session_id.as_ref().is_some_and(|known| !id.is(known));
        if is_another {
            out.next_conversation();
            *self = Self::default();
        }
        self.is_subagent |= kind.is("subagent");
        if !out.has_begun() && id.is_string() {
            out.conversation().session_id = id.text().owned();
        }
        if let Some(title) = summary.text().owned() {
            out.conversation().title = Some(title);
        }
        let mut listed = DigestMap::default();
        for message in messages.items() {
            self.message(message, Some(&mut listed), out);
        }
    }

    /// For a message in a list, `listed` counts how often the list has had each text.
    fn message(&mut self, message: Json<'_>, listed: Option<&mut DigestMap<usize>>, out: &mut Emitter<'_>) {
        let [id, ts, calls] = message.fields(["id", "timestamp", "toolCalls"]);
        let Some(event) = read(message, out) else { return };
        let mut event = Event { id: id.text(), ts: ts.text(), sidechain: self.is_subagent, ..event };
        let is_known = !event.id.is_empty() && self.messages.contains_key(&event.id.digest(0));
        let text = echoes::fingerprint(&event);
        let mut exchange = out.exchange() + 1;

        if let Some(listed) = listed {
            // Compression lists the messages that it keeps under new ids.
            let earlier = text.and_then(|text| {
                let times = listed.entry(text).and_modify(|times| *times += 1).or_insert(1);
                self.said.get(&text).filter(|said| said.len() >= *times)?.last().copied()
            });
            let is_old = |block: &Block<'_>| matches!(block, Block::ToolUse(call) if self.calls.contains(&call.id.digest(0)));
            event.replayed =
                is_known || earlier.is_some() || text.is_none() && event.blocks.iter().any(is_old);
            exchange = earlier.unwrap_or(exchange);
        }
        if !is_known {
            self.messages.insert(event.id.digest(0), exchange);
            if let Some(text) = text.filter(|_| !event.replayed) {
                self.said.entry(text).or_default().push(exchange);
            }
        }
        if !is_known && !event.replayed {
            // Some providers number each reply's calls afresh.
            calls.items().for_each(|call| _ = self.results.remove(&call.get("id").text().digest(0)));
        }
        self.emit(event, out);

        let results = Event::new(Kind::User, calls.items().filter_map(result_of).map(Block::ToolResult));
        if !results.blocks.is_empty() {
            let ts = calls.items().last().unwrap_or_default().get("timestamp").or(ts).text();
            self.emit(Event { ts, sidechain: self.is_subagent, ..results }, out);
        }
    }

    /// Emits the event less the results that have been given already.
    fn emit(&mut self, mut event: Event<'_>, out: &mut Emitter<'_>) {
        let mut has_repeat = false;
        event.blocks.retain(|block| match block {
            Block::ToolUse(call) if !call.id.is_empty() => {
                self.calls.insert(call.id.digest(0));
                true
            }
            Block::ToolResult(result) if !result.tool_use_id.is_empty() => {
                let is_new = self.results.insert(result.tool_use_id.digest(0));
                has_repeat |= !is_new;
                is_new
            }
            _ => true,
        });
        if event.kind == Kind::User {
            gemini_prompts::take_answers(&mut event);
        }
        if !has_repeat || !event.blocks.is_empty() {
            out.emit(event);
        }
    }
}

/// What a message says, apart from the results that are stored with its calls.
fn read<'a>(message: Json<'a>, out: &mut Emitter<'_>) -> Option<Event<'a>> {
    let [kind, id, content, typed, thoughts, calls, tokens, model] = message.fields([
        "type",
        "id",
        "content",
        "displayContent",
        "thoughts",
        "toolCalls",
        "tokens",
        "model",
    ]);
    let mut event = Event::new(Kind::System, gemini::blocks(content));
    match &*kind.name() {
        "user" => {
            event.kind = Kind::User;
            gemini_prompts::prefer_typed(&mut event, gemini::blocks(typed));
            // With these words the program makes the model go on after a reply that seems unfinished.
            if matches!(&event.blocks[..], [Block::Text(text)] if text.opens_with("Please") && text.get() == "Please continue.")
            {
                event.mark_injected();
            }
            gemini_prompts::sort(&mut event);
        }
        kind @ ("gemini" | "message_update") => {
            event.kind = if kind == "gemini" { Kind::Assistant } else { Kind::System };
            gemini_prompts::sort(&mut event);
            // A history that was written out again has these in `content` as well.
            event.blocks.retain(|block| match block {
                Block::Thinking(_) => !thoughts.first().exists(),
                Block::ToolUse(_) => !calls.first().exists(),
                _ => true,
            });
            event.blocks.splice(..0, thoughts.items().map(|thought| Block::Thinking(thinking(thought))));
            event.blocks.extend(calls.items().map(|call| Block::ToolUse(gemini::tool_use(call))));
            (event.model, event.message_id) = (model.text(), echoes::response_id(id));
            if out.wants().usage {
                event.usage =
                    gemini::usage_under(tokens, ["input", "tool", "cached", "output", "thoughts", "total"]);
            }
        }
        "info" | "warning" | "error" => event.interrupted = content.is("Request cancelled."),
        other => {
            out.unknown(other);
            return None;
        }
    }
    Some(event)
}

fn thinking(thought: Json<'_>) -> Text<'_> {
    match thought.fields(["subject", "description"]) {
        [subject, description] if subject.text().is_empty() => description.text(),
        [subject, description] => format!("**{}** {}", subject.name(), description.name()).into(),
    }
}

fn result_of(call: Json<'_>) -> Option<ToolResult<'_>> {
    let [id, parts, status, display] = call.fields(["id", "result", "status", "resultDisplay"]);
    let results = gemini::blocks(parts).filter_map(|block| match block {
        Block::ToolResult(result) => Some(result),
        Block::Text(content) => Some(ToolResult { content, ..ToolResult::default() }),
        _ => None,
    });
    // The list can hold the results of all the calls of a turn.
    let result = results.min_by_key(|result| !id.is(&result.tool_use_id.get()))?;
    let is_error =
        status.is_string().then(|| status.is("error") || status.is("cancelled")).or(result.is_error);
    Some(ToolResult { tool_use_id: id.text(), is_error, payload: display, ..result })
}
