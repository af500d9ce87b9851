//! Version 2's formats of one record a line, and its plain text.

use super::{extract, row, turn};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind};
use crate::formats::claude_code::{Record, count_if_unknown};
use crate::formats::shared::paths::uncompressed_name;
use crate::formats::{Format, Match, Reader};
use crate::json::{Document, Json};
use crate::text::strip;
use serde::{Deserialize, Serialize};

pub static CLAUDE_CODE: Format =
    Format { is_noisy: true, ..row::<ClaudeCode>("claude-code", |_| Match::Sure) };
pub static CODEX: Format =
    row::<Codex>("codex", |record| Match::sure_if(record.get("type").is("session_meta")));
pub static GEMINI: Format = row::<Gemini>("gemini-jsonl", |_| Match::Sure);
pub static PI: Format = row::<Pi>("pi", |record| {
    Match::sure_if(record.get("type").is("session") && record.get("version").exists())
});
pub static TEXT: Format = row::<PassThrough>("text", |_| Match::Sure);

/// Only a file named `.jsonl` has a date: its records' greatest `timestamp`, compared as text.
fn is_dated(out: &Emitter<'_>) -> bool {
    out.wants().authored_at
        && uncompressed_name(out.path()).extension().is_some_and(|extension| extension == "jsonl")
}

fn note_date(record: Json<'_>, out: &mut Emitter<'_>) {
    if is_dated(out) {
        let latest = &mut out.conversation().authored_at;
        *latest = latest.take().max(record.get("timestamp").str().map(Into::into));
    }
}

#[derive(Default, Serialize, Deserialize)]
struct ClaudeCode;

impl Reader for ClaudeCode {
    fn record(&mut self, whole: Json<'_>, out: &mut Emitter<'_>) {
        note_date(whole, out);
        let record = Record::new(whole);
        let content = record.message.get("content");
        let has_only_results =
            || content.is_array() && content.items().all(|item| item.get("type").is("tool_result"));
        let kind = match &*record.kind.tag() {
            b"assistant" => Kind::Assistant,
            b"user" | b"human" if has_only_results() => Kind::Tool,
            b"user" | b"human" => Kind::User,
            _ => return count_if_unknown(record.kind, out),
        };
        record.name_subagent(out);
        out.emit(record.event(kind, content));
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Codex;

impl Reader for Codex {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        note_date(record, out);
        let [kind, payload] = record.fields(["type", "payload"]);
        if kind.is("event_msg") {
            let [role, message] = payload.fields(["type", "message"]);
            emit_dated(
                turn(role, &["user_message"], &["agent_message"], || strip(&message.name()).to_owned()),
                record,
                out,
            );
        } else if kind.is("session_meta") && out.conversation().session_id.is_none() {
            out.conversation().session_id = payload.get("id").text().owned();
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Gemini {
    has_header: bool,
}

impl Reader for Gemini {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        note_date(record, out);
        let [kind, content] = record.fields(["type", "content"]);
        self.has_header |= kind.is("session_metadata");
        let texts =
            content.items().map(|part| part.get("text").name()).filter(|text| !strip(text).is_empty());
        emit_dated(
            turn(kind, &["user"], &["gemini"], || texts.collect::<Vec<_>>().join("\n"))
                .filter(|_| self.has_header),
            record,
            out,
        );
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Pi;

impl Reader for Pi {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        note_date(record, out);
        let [kind, message, id] = record.fields(["type", "message", "id"]);
        if kind.is("message") {
            emit_dated(
                turn(message.get("role"), &["user"], &["assistant"], || {
                    extract(message.get("content"), true)
                }),
                record,
                out,
            );
        } else if kind.is("session") && out.conversation().session_id.is_none() {
            out.conversation().session_id = id.text().owned();
        }
    }
}

fn emit_dated(turn: Option<super::Turn>, record: Json<'_>, out: &mut Emitter<'_>) {
    if let Some((kind, text)) = turn {
        let [id, timestamp] = record.fields(["id", "timestamp"]);
        out.emit(Event {
            id: id.text(),
            ts: timestamp.text(),
            ..Event::new(kind, [Block::Turn(text.into())])
        });
    }
}

#[derive(Default, Serialize, Deserialize)]
struct PassThrough;

impl Reader for PassThrough {
    fn text(&mut self, lines: &str, out: &mut Emitter<'_>) {
        if is_dated(out) {
            lines
                .split('\n')
                .filter_map(|line| Document::parse(strip(line)))
                .for_each(|record| note_date(record.root(), out));
        }
        out.emit(Event::new(Kind::System, [Block::Plain(lines.into())]));
    }
}
