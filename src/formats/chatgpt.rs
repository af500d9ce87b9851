//! ChatGPT's data export: conversations, each a tree of which the app shows one branch.
//!
//! Keeps that branch's prompts, replies, voice transcriptions, reasoning, calls and results. Flags
//! custom instructions and hidden messages. Drops other branches, images and saved memory.

use super::shared::paths;
use super::shared::tree::{self, Node, Parent};
use super::{Files, Format, Growth, Match, Reader, Recognise, Tool, ToolKind};
use crate::digest::{DigestMap, digest};
use crate::emit::Emitter;
use crate::event::{Arguments, Block, Event, Kind, Text, ToolResult, ToolUse};
use crate::json::Json;
use crate::time;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub static FORMAT: Format = Format {
    tools: &[Tool::new("python", ToolKind::Shell, &["code"])],
    files: Files { is_exported: paths::is_conversations_file, ..Files::NONE },
    growth: Growth::Branched,
    may_be_wrapped: true,
    ..Format::new::<ChatGpt>("chatgpt", "ChatGPT data exports", Recognise::Record(recognise))
};

/// DeepSeek's exports have a `mapping` too, whose messages have no `author`.
fn recognise(record: Json<'_>) -> Match {
    let [mapping, current_node, create_time] = record.fields(["mapping", "current_node", "create_time"]);
    Match::sure_if(mapping.values().any(|node| node.at(&["message", "author"]).is_object()))
        .or_hint_if(mapping.is_object() && (current_node.exists() || create_time.exists()))
}

#[derive(Default, Serialize, Deserialize)]
struct ChatGpt;

impl Reader for ChatGpt {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [mapping, current_node, conversation_id, id, title, model, created] = record.fields([
            "mapping",
            "current_node",
            "conversation_id",
            "id",
            "title",
            "default_model_slug",
            "create_time",
        ]);
        if !mapping.is_object() {
            return out.odd();
        }
        let conversation = out.conversation();
        conversation.session_id = conversation_id.text().or(id.text()).owned();
        (conversation.title, conversation.model) = (title.text().owned(), model.text().owned());
        out.note_time(&time::from_seconds(created));

        let written_at = |node: Json<'_>| node.at(&["message", "create_time"]).f64().map(f64::to_bits);
        let mut last_call = Text::Absent;
        for node in tree::shown_branch(nodes(mapping), tree::id(current_node), written_at) {
            message(node, &mut last_call, out);
        }
        out.next_conversation();
    }
}

fn nodes(mapping: Json<'_>) -> Vec<Node<'_>> {
    let node = |value| Node {
        id: digest(&*Json::key(value)),
        parent: tree::id(value.get("parent")).map_or(Parent::None, Parent::Id),
        value,
    };
    let mut nodes: Vec<_> = mapping.values().map(node).collect();
    // Some tools save only the links that lead down.
    if nodes.iter().all(|node| node.parent == Parent::None) {
        let mut parents = DigestMap::default();
        for node in &nodes {
            let children = node.value.get("children").items().filter_map(tree::id);
            parents.extend(children.map(|child| (child, Parent::Id(node.id))));
        }
        for node in &mut nodes {
            node.parent = parents.get(&node.id).copied().unwrap_or(Parent::None);
        }
    }
    nodes
}

/// Calls have no ids, so a call goes by its message's, and results answer `last_call`.
fn message<'a>(node: Json<'a>, last_call: &mut Text<'a>, out: &mut Emitter<'_>) {
    let message = node.get("message");
    if !message.is_some() {
        return;
    }
    let [id, author, created, content, metadata, recipient, channel] =
        message.fields(["id", "author", "create_time", "content", "metadata", "recipient", "channel"]);
    let [model, is_hidden, is_instruction] =
        metadata.fields(["model_slug", "is_visually_hidden_from_conversation", "is_user_system_message"]);
    let role = author.get("role").name();
    let kind = match &*role {
        "user" => Kind::User,
        "assistant" => Kind::Assistant,
        "tool" => Kind::Tool,
        "system" => Kind::System,
        other => return out.unknown(other),
    };
    let mut event = Event { kind, ts: time::from_seconds(created), ..Event::default() };
    event.id = if id.is_string() { id.text() } else { node.key().into() };
    push_content(content, &mut event, out);
    match kind {
        _ if event.blocks.is_empty() => return,
        Kind::Assistant if recipient.is_string() && !recipient.is("all") => {
            last_call.clone_from(&event.id);
            let input = Arguments::Encoded(take_text(&mut event));
            event.blocks.push(Block::ToolUse(ToolUse {
                id: event.id.clone(),
                name: recipient.text(),
                input,
            }));
        }
        _ if is_hidden.is_true() || is_instruction.is_true() || kind == Kind::System => {
            event.mark_injected();
            event.kind = if kind == Kind::User { kind } else { Kind::System };
        }
        Kind::Tool => {
            let is_error = content.get("content_type").is("system_error").then_some(true);
            let (tool_use_id, content) = (last_call.clone(), take_text(&mut event));
            let result = ToolResult { tool_use_id, is_error, content, ..ToolResult::default() };
            event.blocks.push(Block::ToolResult(result));
        }
        Kind::Assistant if channel.is("analysis") => {
            let reasoning = take_text(&mut event);
            event.blocks.push(Block::Thinking(reasoning));
        }
        Kind::User => *last_call = Text::Absent,
        _ => {}
    }
    if kind == Kind::Assistant {
        event.model = model.text();
    }
    out.emit(event);
}

fn push_content<'a>(content: Json<'a>, event: &mut Event<'a>, out: &mut Emitter<'_>) {
    let [kind, parts] = content.fields(["content_type", "parts"]);
    let mut push = |block: fn(Text<'a>) -> Block<'a>, text: Text<'a>| {
        if !text.is_empty() {
            event.blocks.push(block(text));
        }
    };
    match &*kind.name() {
        "reasoning_recap" | "model_editable_context" | "computer_output" => {}
        "user_editable_context" => {
            for text in content.fields(["user_profile", "user_instructions"]) {
                push(Block::Injected, text.text());
            }
        }
        "thoughts" => {
            for thought in content.get("thoughts").items().chain(parts.items()) {
                let [body, summary] = thought.fields(["content", "summary"]);
                push(Block::Thinking, thought.text().or(body.text()).or(summary.text()));
            }
        }
        // What was spoken is in parts that are objects.
        _ if parts.is_array() => {
            parts.items().for_each(|part| push(Block::Text, part.text().or(part.get("text").text())));
        }
        other => match content.fields(["text", "result"]) {
            [text, result] if text.exists() || result.exists() => {
                push(Block::Text, text.text().or(result.text()));
            }
            _ if matches!(other, "" | "text" | "multimodal_text") => out.odd(),
            _ => out.unknown(other),
        },
    }
}

/// Takes the event's blocks, and gives their words as one text.
fn take_text<'a>(event: &mut Event<'a>) -> Text<'a> {
    let blocks = std::mem::take(&mut event.blocks);
    match &blocks.iter().filter_map(Block::words).collect::<SmallVec<_, 1>>()[..] {
        [text] => (*text).clone(),
        _ => Block::words_of(&blocks).into_owned().into(),
    }
}
