//! Kimi CLI and its successor Kimi Code. Each logs a session in a `wire.jsonl` of its own design,
//! and Kimi CLI also keeps the model's context as chat messages in a `context.jsonl`.
//!
//! Keeps prompts, commands, shell lines, answers, words on refusing a call, approved plans, replies,
//! thinking, calls, results, usage and undos. Flags injected messages and summaries. Drops
//! bookkeeping, and the copies of a subagent's events in its parent's log.

mod cli;
mod code;
mod words;

use super::shared::{openai, paths};
use super::{Files, Format, Match, Reader, Recognise, SessionFile, Tool, ToolKind};
use crate::emit::Emitter;
use crate::json::{Document, Json};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    tools: &[
        Tool::new("Shell", ToolKind::Shell, &["command"]),
        Tool::new("Bash", ToolKind::Shell, &["command"]),
        Tool::new("ReadFile", ToolKind::Read, &["path"]),
        Tool::new("Read", ToolKind::Read, &["path"]),
        Tool::new("WriteFile", ToolKind::Edit, &["path"]),
        Tool::new("StrReplaceFile", ToolKind::Edit, &["path"]),
        Tool::new("Write", ToolKind::Edit, &["path"]),
        Tool::new("Edit", ToolKind::Edit, &["path"]),
        Tool::new("Grep", ToolKind::Grep, &["pattern"]),
        Tool::new("Glob", ToolKind::Glob, &["pattern"]),
    ],
    files: Files {
        roots: |env| {
            [("KIMI_SHARE_DIR", ".kimi"), ("KIMI_CODE_HOME", ".kimi-code")]
                .map(|(name, in_home)| env.var_or_home(name, in_home).join("sessions"))
                .into()
        },
        session,
        sidecars: |path| Vec::from_iter(session_folder(path).map(|folder| folder.join("state.json"))),
        superseded_by,
        ..Files::NONE
    },
    ..Format::new::<Kimi>("kimi", "Kimi CLI and Kimi Code sessions", Recognise::Record(recognise))
};

/// The roles of a context's records that are not messages.
const MARKS: &[&str] = &["_system_prompt", "_checkpoint", "_usage"];

fn recognise(record: Json<'_>) -> Match {
    let [kind, version, role, timestamp, message] =
        record.fields(["type", "protocol_version", "role", "timestamp", "message"]);
    let is_sure = match &*kind.name() {
        "metadata" => version.exists(),
        "turn.prompt" | "context.append_message" | "context.append_loop_event" => true,
        "" => MARKS.contains(&&*role.name()) || timestamp.exists() && cli::is_event(message),
        _ => false,
    };
    Match::sure_if(is_sure)
}

/// The folder of the session that a log belongs to. An agent's own folder is two levels below it.
fn session_folder(path: &Path) -> Option<&Path> {
    paths::stem(path, "jsonl").filter(|stem| stem == "wire" || stem.starts_with("context"))?;
    let is_agents = matches!(paths::folder(path, 2).as_deref(), Some("agents" | "subagents"));
    path.ancestors().nth(if is_agents { 3 } else { 1 })
}

fn session(path: &Path) -> Option<SessionFile> {
    let folder = session_folder(path)?;
    let name = paths::folder(folder, 0)?;
    // Kimi Code imports the session `<id>` as `ses_<id>`. Under one id, its chunks are stored once.
    let session_id = name.trim_prefix("ses_").to_owned();
    let agent_id = paths::folder(path, 1).filter(|agent| *agent != name && agent != "main");
    let project = paths::folder(folder, 1);
    Some(match agent_id {
        Some(id) => SessionFile { id, parent_id: Some(session_id), project },
        None => SessionFile { id: session_id, parent_id: None, project },
    })
}

/// A context, and each earlier one that was set aside, repeats the log beside it.
fn superseded_by(path: &Path) -> Vec<PathBuf> {
    let is_context = paths::stem(path, "jsonl").is_some_and(|stem| stem.starts_with("context"));
    let logs = ["wire.jsonl", "wire.jsonl.gz", "wire.jsonl.zst"].iter().filter(|_| is_context);
    logs.map(|name| path.with_file_name(name)).collect()
}

#[derive(Default, Serialize, Deserialize)]
struct Kimi {
    cli: cli::Log,
    code: code::Log,
}

impl Reader for Kimi {
    fn sidecar(&mut self, _: &Path, content: Vec<u8>, out: &mut Emitter<'_>) {
        let Some(state) = Document::parse(content) else { return };
        let [title, custom_title, work_dir, cwd] =
            state.root().fields(["title", "custom_title", "workDir", "cwd"]);
        out.conversation().title = custom_title.or(title).text().owned();
        out.conversation().cwd = work_dir.or(cwd).text().owned();
    }

    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, role, message, timestamp] = record.fields(["type", "role", "message", "timestamp"]);
        out.name_by_path();
        if role.exists() {
            context_message(&role.name(), record, out);
        } else if kind.exists() {
            self.code.record(&kind.name(), record, out);
        } else {
            self.cli.record(message, timestamp, out);
        }
    }
}

fn context_message(role: &str, message: Json<'_>, out: &mut Emitter<'_>) {
    if !out.has_begun() {
        // `context_1.jsonl` and its like share their session's id, and must not share its chunks'.
        let part = paths::stem(out.path(), "jsonl").filter(|stem| stem.starts_with("context_"));
        let agent_id = &mut out.conversation().agent_id;
        *agent_id = agent_id.take().into_iter().chain(part).reduce(|agent, part| format!("{agent}/{part}"));
    }
    match openai::kind(role) {
        Some(kind) => words::emit(words::sorted(openai::event(kind, message)), out),
        None if MARKS.contains(&role) => {}
        None => out.unknown(role),
    }
}
