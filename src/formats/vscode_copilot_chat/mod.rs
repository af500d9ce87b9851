//! Chat sessions of VS Code: one JSON document, or a log of patches that builds that document.
//!
//! Keeps the requests that the chat shows, with pasted text, replies, thinking, calls, results,
//! answers to the agent's questions and usage. Flags requests that a button or the editor made.
//! Drops attached context, progress, the text of edits, unsent input and removed requests.

mod patches;
mod response;

use super::shared::{copilot, paths};
use super::{Environment, Files, Format, Growth, Match, Reader, Recognise, SessionFile};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Usage};
use crate::json::{Document, Json};
use crate::time;
use patches::Tree;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    tools: copilot::TOOLS,
    files: Files {
        roots,
        session,
        sidecars: |path| Vec::from_iter(workspace(path).map(|folder| folder.join("workspace.json"))),
        // VS Code leaves the document behind when it moves a session to a log.
        superseded_by: |path| {
            Vec::from_iter(paths::stem(path, "json").map(|id| path.with_file_name(id + ".jsonl")))
        },
        ..Files::NONE
    },
    growth: Growth::Rewritten,
    ..Format::new::<Chat>(
        "vscode-copilot-chat",
        "Copilot Chat sessions of VS Code",
        Recognise::Record(recognise),
    )
};

fn recognise(record: Json<'_>) -> Match {
    let [kind, value] = record.fields(["kind", "v"]);
    let session = if kind.u64() == Some(0) { value } else { record };
    let [requests, responder, created, id] =
        session.fields(["requests", "responderUsername", "creationDate", "sessionId"]);
    let is_chat = responder.or(created).exists()
        || id.exists() && (value.exists() || requests.first().get("message").exists());
    Match::sure_if(requests.is_array() && is_chat)
}

fn roots(env: &Environment) -> Vec<PathBuf> {
    let stores = |user: PathBuf| {
        [user.join("workspaceStorage"), user.join("globalStorage").join("emptyWindowChatSessions")]
    };
    paths::editor_user_folders(env).into_iter().flat_map(stores).collect()
}

/// The folder in which the editor keeps what it knows of the session's workspace.
fn workspace(path: &Path) -> Option<&Path> {
    path.parent().filter(|folder| folder.ends_with("chatSessions"))?.parent()
}

fn session(path: &Path) -> Option<SessionFile> {
    paths::folder(path, 1)
        .filter(|folder| folder == "chatSessions" || folder == "emptyWindowChatSessions")?;
    let id = paths::stem(path, "jsonl").or_else(|| paths::stem(path, "json"))?;
    Some(SessionFile { id, ..SessionFile::default() })
}

#[derive(Default, Serialize, Deserialize)]
struct Chat {
    /// The session that a log has built so far. A cursor reads the log again instead of saving it.
    #[serde(skip)]
    tree: Option<Tree>,
}

impl Reader for Chat {
    fn sidecar(&mut self, _: &Path, content: Vec<u8>, out: &mut Emitter<'_>) {
        let Some(workspace) = Document::parse(content) else { return };
        out.conversation().cwd = workspace.root().get("folder").str().map(|uri| paths::from_uri(&uri));
    }

    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, path, value, index] = record.fields(["kind", "k", "v", "i"]);
        let applied = match (kind.u64(), &mut self.tree) {
            (None, _) if record.get("requests").is_array() => return read_session(record, out),
            (Some(0), _) => {
                self.finish(out);
                return self.tree = Some(Tree::new(value));
            }
            (Some(1), Some(tree)) => tree.set(path, value),
            (Some(2), Some(tree)) => tree.push(path, value, index),
            (Some(3), Some(tree)) => tree.set(path, Json::default()),
            (Some(other @ 4..), _) => return out.unknown(&other.to_string()),
            _ => None,
        };
        if applied.is_none() {
            out.odd();
        }
    }

    fn finish(&mut self, out: &mut Emitter<'_>) {
        match self.tree.take().map(Tree::into_document) {
            Some(Some(session)) => read_session(session.root(), out),
            Some(None) => out.odd(),
            None => {}
        }
    }
}

fn read_session(session: Json<'_>, out: &mut Emitter<'_>) {
    let [id, title, requests] = session.fields(["sessionId", "customTitle", "requests"]);
    if out.has_begun() {
        out.next_conversation();
    }
    (out.conversation().session_id, out.conversation().title) = (id.text().owned(), title.text().owned());
    for request in requests.items() {
        if request.is_object() { read_request(request, out) } else { out.odd() }
    }
}

fn read_request(request: Json<'_>, out: &mut Emitter<'_>) {
    let [id, timestamp, model, response_id, parts, result, state, is_canceled] = request.fields([
        "requestId",
        "timestamp",
        "modelId",
        "responseId",
        "response",
        "result",
        "modelState",
        "isCanceled",
    ]);
    let ts = time::from_millis(timestamp);
    out.emit(Event { id: id.text(), ts: ts.clone(), ..prompt(request) });

    const CANCELLED: u64 = 2;
    let model = model.name();
    let template = Event {
        ts,
        model: model.trim_prefix("copilot/").into(),
        message_id: response_id.text(),
        ..Event::default()
    };
    for event in response::events(parts, result.get("metadata")) {
        out.emit(Event { kind: event.kind, blocks: event.blocks, ..template.clone() });
    }
    let interrupted = is_canceled.is_true() || state.get("value").u64() == Some(CANCELLED);
    let usage = usage(request, result);
    if interrupted || usage.is_some() {
        out.emit(Event { interrupted, usage, ..template });
    }
}

fn prompt(request: Json<'_>) -> Event<'_> {
    let [message, variables, button, is_editors] =
        request.fields(["message", "variableData", "confirmation", "isSystemInitiated"]);
    let pasted = variables.get("variables").items().filter(|variable| variable.get("kind").is("paste"));
    let texts = [message.get("text").or(message)].into_iter().chain(pasted.map(|paste| paste.get("code")));
    let mut event = Event::new(Kind::User, texts.map(|text| Block::Text(text.text())));
    if button.is_string() || is_editors.is_true() {
        event.mark_injected();
    }
    event
}

/// Releases have kept the counts in three places. None says how much of the input was cached.
fn usage(request: Json<'_>, result: Json<'_>) -> Option<Usage> {
    let holders = [request, result.get("usage"), result.get("metadata")];
    let count = |key| holders.iter().find_map(|holder| holder.get(key).u64());
    let usage = Usage {
        input_tokens: count("promptTokens").unwrap_or(0),
        output_tokens: count("completionTokens").or_else(|| count("outputTokens")).unwrap_or(0),
        ..Usage::default()
    };
    (usage != Usage::default()).then_some(usage)
}
