//! Continue's sessions, from its IDE extensions and the `cn` command: one document each.
//!
//! Keeps prompts, replies, reasoning, calls, results and usage. Flags compaction summaries. Drops
//! system prompts, attached context, and the copies in `editorState` and `promptLogs`.

use super::shared::{openai, paths};
use super::{Files, Format, Growth, Match, Reader, Recognise, SessionFile, Tool, ToolKind};
use crate::digest::{DigestMap, DigestSet};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, ToolResult, Usage};
use crate::json::Json;
use crate::time;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub static FORMAT: Format = Format {
    tools: TOOLS,
    files: Files {
        roots: |env| vec![env.var_or_home("CONTINUE_GLOBAL_DIR", ".continue").join("sessions")],
        session,
        ..Files::NONE
    },
    growth: Growth::Rewritten,
    ..Format::new::<Continue>("continue", "Continue sessions", Recognise::Record(recognise))
};

const PATH: &[&str] = &["filepath", "file_path"];

const TOOLS: &[Tool] = &[
    Tool::new("run_terminal_command", ToolKind::Shell, &["command"]),
    Tool::new("read_file", ToolKind::Read, PATH),
    Tool::new("read_file_range", ToolKind::Read, PATH),
    Tool::new("create_new_file", ToolKind::Edit, PATH),
    Tool::new("edit_existing_file", ToolKind::Edit, PATH),
    Tool::new("single_find_and_replace", ToolKind::Edit, PATH),
    Tool::new("multi_edit", ToolKind::Edit, PATH),
    Tool::new("grep_search", ToolKind::Grep, &["query"]),
    Tool::new("file_glob_search", ToolKind::Glob, &["pattern"]),
    Tool::new("Bash", ToolKind::Shell, &["command"]),
    Tool::new("Read", ToolKind::Read, PATH),
    Tool::new("Write", ToolKind::Edit, PATH),
    Tool::new("Edit", ToolKind::Edit, PATH),
    Tool::new("MultiEdit", ToolKind::Edit, PATH),
    Tool::new("Search", ToolKind::Grep, &["pattern"]),
];

/// How older releases of `cn` open the reply that is a summary.
const COMPACTION_MARKER: &str = "[COMPACTED HISTORY]";

fn recognise(record: Json<'_>) -> Match {
    let [history, session_id, workspace] = record.fields(["history", "sessionId", "workspaceDirectory"]);
    let (first, has_id) = (history.first(), session_id.is_string());
    let is_nested = first.at(&["message", "role"]).is_string();
    Match::sure_if(history.is_array() && (is_nested || has_id && workspace.exists())).or_hint_if(
        history.is_array() && has_id || first.get("role").is_string() && first.get("content").exists(),
    )
}

/// `sessions.json` is the index.
fn session(path: &Path) -> Option<SessionFile> {
    let id = paths::stem(path, "json").filter(|stem| stem != "sessions")?;
    (paths::folder(path, 1)? == "sessions").then(|| SessionFile { id, ..SessionFile::default() })
}

#[derive(Default, Serialize, Deserialize)]
struct Continue;

impl Reader for Continue {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [history, session_id, title, workspace, model, total, created] = record.fields([
            "history",
            "sessionId",
            "title",
            "workspaceDirectory",
            "chatModelTitle",
            "usage",
            "dateCreated",
        ]);
        if !history.is_array() {
            return out.odd();
        }
        let conversation = out.conversation();
        (conversation.session_id, conversation.title) = (session_id.text().owned(), title.text().owned());
        conversation.cwd = workspace.text().some().map(|folder| paths::from_uri(&folder));
        conversation.model = model.text().owned();
        out.note_time(&time::from_millis(created));

        let mut calls = Calls::default();
        history.items().for_each(|item| read_item(item, &mut calls, out));
        // The total covers the messages' own counts, where they have any.
        if !history.items().any(|item| item.at(&["message", "usage"]).is_object())
            && let Some(usage) = usage(total, model).filter(|usage| *usage != Usage::default())
        {
            out.emit(Event { usage: Some(usage), message_id: session_id.text(), ..Event::default() });
        }
        out.next_conversation();
    }
}

/// The latest reply's calls. A result can be in a call's state, in a later item, or in both.
#[derive(Default)]
struct Calls {
    is_error: DigestMap<bool>,
    answered: DigestSet,
}

fn read_item(item: Json<'_>, calls: &mut Calls, out: &mut Emitter<'_>) {
    let [message, summary, reasoning] = item.fields(["message", "conversationSummary", "reasoning"]);
    let message = message.or(item);
    let [role, content, id, call_id] = message.fields(["role", "content", "id", "toolCallId"]);
    let text = content.any_text();
    let mut summary = summary.text();
    let event = |kind, block| Event { id: id.text(), ..Event::new(kind, [block]) };
    match &*role.name() {
        "user" => out.emit(event(Kind::User, Block::Text(text))),
        "thinking" => out.emit(event(Kind::Assistant, Block::Thinking(text))),
        "assistant"
            if text.opens_with(COMPACTION_MARKER) || summary.some().is_some_and(|it| it == text.get()) =>
        {
            summary = text;
        }
        "assistant" => {
            let mut event = event(Kind::Assistant, Block::Text(text));
            let [thought, started] = reasoning.fields(["text", "startAt"]);
            event.blocks.splice(..0, thought.is_string().then(|| Block::Thinking(thought.text())));
            event.ts = time::from_millis(started);
            reply(event, item, message, calls, out);
        }
        "tool" => {
            let (tool_use_id, content) = (call_id.text(), text);
            let call = tool_use_id.digest(0);
            if tool_use_id.is_empty() || calls.answered.insert(call) {
                let is_error = calls.is_error.get(&call).copied();
                let result = ToolResult { tool_use_id, is_error, content, ..ToolResult::default() };
                out.emit(event(Kind::Tool, Block::ToolResult(result)));
            }
        }
        "system" => {}
        other => out.unknown(other),
    }
    if !summary.is_empty() {
        out.emit(Event { is_compact_summary: true, ..Event::new(Kind::User, [Block::Injected(summary)]) });
    }
}

fn reply<'a>(
    mut event: Event<'a>,
    item: Json<'a>,
    message: Json<'a>,
    calls: &mut Calls,
    out: &mut Emitter<'_>,
) {
    let [tool_calls, tokens] = message.fields(["toolCalls", "usage"]);
    let [states, only_state, logs] = item.fields(["toolCallStates", "toolCallState", "promptLogs"]);
    let states = states.items().chain(only_state.is_object().then_some(only_state));
    event.blocks.extend(tool_calls.items().map(openai::call).map(Block::ToolUse));
    if !tool_calls.first().exists() {
        event.blocks.extend(states.clone().map(|state| Block::ToolUse(openai::call(state.get("toolCall")))));
    }
    let model = tokens.get("model").or(logs.first().get("modelTitle"));
    (event.model, event.usage) = (model.text(), usage(tokens, model));
    out.emit(event);

    *calls = Calls::default();
    for state in states {
        let [id, status, output] = state.fields(["toolCallId", "status", "output"]);
        let is_error = matches!(&*status.name(), "errored" | "canceled");
        calls.is_error.insert(id.text().digest(0), is_error);
        let content: Vec<_> = output.items().filter_map(|item| item.get("content").str()).collect();
        if !content.is_empty() && calls.answered.insert(id.text().digest(0)) {
            let (tool_use_id, content) = (id.text(), content.join("\n\n").into());
            let result =
                ToolResult { tool_use_id, is_error: Some(is_error), content, ..ToolResult::default() };
            out.emit(Event::new(Kind::Tool, [Block::ToolResult(result)]));
        }
    }
}

/// The counts are declared in camel case, and written for each message as the provider gave them.
fn usage(tokens: Json<'_>, model: Json<'_>) -> Option<Usage> {
    let either =
        |object: Json<'_>, keys| object.fields::<2>(keys).into_iter().find_map(Json::u64).unwrap_or(0);
    let details = tokens.get("promptTokensDetails").or(tokens.get("prompt_tokens_details"));
    let usage = Usage {
        input_tokens: either(tokens, ["promptTokens", "prompt_tokens"]),
        output_tokens: either(tokens, ["completionTokens", "completion_tokens"]),
        cache_read_tokens: either(details, ["cachedTokens", "cached_tokens"]),
        cache_write_tokens: either(details, ["cacheWriteTokens", "cache_write_tokens"]),
    };
    // Anthropic's count of the prompt leaves the cache out, and only Anthropic reports writes.
    let is_anthropic = usage.cache_write_tokens > 0
        || usage.cache_read_tokens > usage.input_tokens
        || model.name().to_lowercase().contains("claude");
    tokens.is_object().then(|| if is_anthropic { usage } else { usage.without_cache_in_input() })
}
