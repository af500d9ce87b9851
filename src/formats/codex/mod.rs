//! OpenAI Codex rollouts: flat, enveloped or paginated, one record a line.
//!
//! Keeps prompts, shell lines, answers to questions, replies, plans, reasoning, calls, results and
//! usage. A rollout stores most of these twice, as an item and as an event, and the first copy
//! counts. Flags injected context, compaction, rollbacks and what a fork inherited. Drops the
//! history that a compaction repeats, and the events that describe a call again.

mod copies;
mod files;
mod lineage;
mod tools;
mod words;

use super::shared::{echoes, sorting};
use super::{Format, Match, Reader, Recognise, Wording};
use crate::digest::digest;
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Rewind, Usage};
use crate::json::Json;
use copies::{Copies, Stream};
use lineage::Lineage;
use serde::{Deserialize, Serialize};

pub static FORMAT: Format = Format {
    tools: tools::TOOLS,
    files: files::FILES,
    wording: Wording::Copied { except_with: &["entered_review_mode", "EnteredReviewMode"] },
    ..Format::new::<Codex>("codex", "OpenAI Codex rollouts", Recognise::Record(recognise))
};

/// Types of record, item and event that say nothing which another record does not.
const BOOKKEEPING: &[&str] = &[
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "agent_reasoning_section_break",
    "background_event",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "context_compacted",
    "context_compaction",
    "exec_command_begin",
    "exec_command_end",
    "ghost_snapshot",
    "guardian_assessment",
    "image_generation_end",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "item_started",
    "mcp_tool_call_begin",
    "mcp_tool_call_end",
    "patch_apply_begin",
    "patch_apply_end",
    "realtime_item",
    "retained_context",
    "security_risk_score",
    "sub_agent_activity",
    "thread_goal_updated",
    "thread_settings_applied",
    "undo_completed",
    "view_image_tool_call",
    "web_search_begin",
    "web_search_end",
    "world_state",
];

fn count_if_unknown(kind: &str, out: &mut Emitter<'_>) {
    if !BOOKKEEPING.contains(&kind) && !sorting::starts_with_any(kind, &["collab_", "dynamic_tool_call_"]) {
        out.unknown(kind);
    }
}

fn recognise(record: Json<'_>) -> Match {
    let [kind, payload, record_type, instructions] =
        record.fields(["type", "payload", "record_type", "instructions"]);
    let is_enveloped = payload.is_object()
        && matches!(&*kind.name(), "session_meta" | "response_item" | "event_msg" | "turn_context");
    let is_header = is_flat_header(record);
    let is_state = record_type.is("state") && !kind.exists();
    Match::sure_if(is_enveloped || is_state || is_header && instructions.exists()).or_hint_if(is_header)
}

/// The first line of the oldest rollouts, which has no `type`.
fn is_flat_header(record: Json<'_>) -> bool {
    record.fields(["id", "timestamp"]).iter().all(|field| field.is_string())
        && record
            .values()
            .all(|field| matches!(&*field.key(), "id" | "timestamp" | "instructions" | "git" | "cwd"))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Codex {
    lineage: Lineage,
    is_subagent: bool,
    /// Whether the rollout has events, which the oldest do not.
    is_enveloped: bool,
    /// During a review, prompts are the program's template.
    is_reviewing: bool,
    /// How many records there have been, which numbers the messages that have no id.
    records: u64,
    messages: Copies,
    counts: Copies,
    /// The running total of the latest `token_count`.
    total: Option<Usage>,
    /// The exchanges that a rollback counts. Shell lines and answers are not among them.
    turns: Vec<u32>,
}

impl Reader for Codex {
    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, payload, ts, ordinal] = record.fields(["type", "payload", "timestamp", "ordinal"]);
        self.records += 1;
        self.lineage.advance(ordinal, ts);
        match &*kind.name() {
            "response_item" | "event_msg" | "session_meta" if !payload.is_object() => out.odd(),
            "response_item" => self.item(payload, ts, out),
            "event_msg" => self.event(payload, ts, out),
            "session_meta" => self.header(payload, ts, true, out),
            "turn_context" => self.turn_context(payload, out),
            "token_usage_record" => self.usage_record(payload, ts, out),
            "compacted" => {
                let summary = [Block::Injected(payload.get("message").text())];
                self.emit(Event { is_compact_summary: true, ..Event::new(Kind::User, summary) }, ts, out);
            }
            "" if record.get("record_type").exists() => {}
            "" if record.get("id").exists() && !record.get("role").exists() => {
                self.header(record, ts, false, out)
            }
            other if payload.exists() => count_if_unknown(other, out),
            _ => self.item(record, ts, out),
        }
        // After the record, since a header may have begun another conversation.
        out.note_time(&ts.text());
    }
}

impl Codex {
    fn header(&mut self, meta: Json<'_>, ts: Json<'_>, is_enveloped: bool, out: &mut Emitter<'_>) {
        let [id, session_id, cwd, git] = meta.fields(["id", "session_id", "cwd", "git"]);
        let thread = id.or(session_id).name();
        if self.lineage.takes_header(&thread, ts) {
            return;
        }
        if self.lineage.thread().is_some() {
            // Rollouts that were joined into one stream.
            out.next_conversation();
            *self = Self::default();
        }
        self.lineage = Lineage::new(&thread, meta, ts);
        (self.is_subagent, self.is_enveloped) = (files::is_subagents(meta), is_enveloped);
        if !out.has_begun() {
            let is_child = session_id.is_string() && !session_id.is(&thread);
            let rollout_id = files::rollout_id(out.path(), meta);
            let conversation = out.conversation();
            conversation.is_continuation = rollout_id.is_some() && !self.is_subagent;
            let agent_id = rollout_id.or_else(|| is_child.then(|| thread.to_string()));
            (conversation.session_id, conversation.agent_id) = (session_id.or(id).text().owned(), agent_id);
        }
        let conversation = out.conversation();
        (conversation.cwd, conversation.branch) = (cwd.text().owned(), git.get("branch").text().owned());
    }

    fn turn_context(&mut self, context: Json<'_>, out: &mut Emitter<'_>) {
        let [turn_id, model, cwd] = context.fields(["turn_id", "model", "cwd"]);
        self.lineage.meet_turn(turn_id, false);
        let conversation = out.conversation();
        if model.is_string() && !conversation.model.as_deref().is_some_and(|known| model.is(known)) {
            conversation.model = model.text().owned();
        }
        if conversation.cwd.is_none() {
            conversation.cwd = cwd.text().owned();
        }
    }

    /// What the model saw.
    fn item(&mut self, item: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, id, role, content] = item.fields(["type", "id", "role", "content"]);
        let new = |kind, blocks| Event { id: id.text(), blocks, ..Event::new(kind, []) };
        match &*kind.name() {
            "message" | "" if role.is_string() => match &*role.name() {
                _ if !content.is_some() => out.odd(),
                "user" => self.prompt(Stream::Items, new(Kind::User, texts(content).collect()), ts, out),
                "assistant" => self.reply(Stream::Items, id, content, ts, out),
                _ => self.emit(new(Kind::System, texts(content).collect()), ts, out),
            },
            "message" => out.odd(),
            "reasoning" => {
                let thoughts = item.get("summary").items().chain(content.items());
                let thoughts = thoughts.map(|thought| Block::Thinking(thought.get("text").text()));
                let event = new(Kind::Assistant, thoughts.collect());
                if !event.blocks.is_empty() {
                    self.emit(event, ts, out);
                }
            }
            // Mail between agents. The first that a subagent gets is its task.
            "agent_message" => {
                let mut event = new(Kind::User, texts(content).collect());
                let is_task = self.is_subagent && out.exchange() == 0;
                sorting::sort_text(&mut event, |mail| {
                    if is_task { words::of_mail(mail) } else { Some(String::new()) }
                });
                self.emit(event, ts, out);
            }
            other => match tools::event(other, item, out.wants().transcript) {
                Some(event) => self.emit(Event { id: id.text(), ..event }, ts, out),
                None => count_if_unknown(other, out),
            },
        }
    }

    /// What the interface was told.
    fn event(&mut self, event: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, message, item] = event.fields(["type", "message", "item"]);
        let notice = Event::default;
        match &*kind.name() {
            "token_count" => self.token_count(event, ts, out),
            "user_message" | "agent_message" if !message.is_string() => out.odd(),
            "user_message" => self.prompt(Stream::Events, Event::new(Kind::User, texts(message)), ts, out),
            "agent_message" => self.reply(Stream::Events, Json::default(), message, ts, out),
            "item_completed" => self.completed(item, ts, out),
            "task_started" | "turn_started" => self.lineage.meet_turn(event.get("turn_id"), true),
            "entered_review_mode" => self.review(event, ts, out),
            "exited_review_mode" | "task_complete" | "task_completed" | "turn_complete" => {
                self.is_reviewing = false
            }
            "turn_aborted" => {
                self.is_reviewing = false;
                self.emit(Event { interrupted: true, ..notice() }, ts, out);
            }
            "thread_rolled_back" => {
                let count = event.get("num_turns").u64().and_then(|count| usize::try_from(count).ok());
                let kept = self.turns.len().saturating_sub(count.unwrap_or(0));
                let rewind = self.turns.drain(kept..).next().map(Rewind::From);
                self.emit(Event { rewind, ..notice() }, ts, out);
            }
            "thread_name_updated" => out.conversation().title = event.get("thread_name").text().owned(),
            "error" | "warning" | "stream_error" => {
                self.emit(Event::new(Kind::System, texts(message)), ts, out)
            }
            other => count_if_unknown(other, out),
        }
    }

    /// The events of a paginated rollout. Calls and reasoning are taken from the items.
    fn completed(&mut self, item: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, id, content, text] = item.fields(["type", "id", "content", "text"]);
        match &*kind.name() {
            "UserMessage" => self.prompt(
                Stream::Events,
                Event { id: id.text(), ..Event::new(Kind::User, texts(content)) },
                ts,
                out,
            ),
            "AgentMessage" | "Plan" => self.reply(Stream::Events, id, content.or(text), ts, out),
            "EnteredReviewMode" => self.review(item, ts, out),
            "ExitedReviewMode" => self.is_reviewing = false,
            _ => {}
        }
    }

    fn review(&mut self, request: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        let command = format!("/review {}", request.get("user_facing_hint").name());
        self.prompt(Stream::Events, Event::new(Kind::User, [Block::Text(command.into())]), ts, out);
        self.is_reviewing = true;
    }

    fn prompt<'a>(&mut self, stream: Stream, mut event: Event<'a>, ts: Json<'a>, out: &mut Emitter<'_>) {
        let has_event_to_come = stream == Stream::Items && self.is_enveloped;
        let is_shell_line = words::sort_prompt(&mut event, has_event_to_come);
        if self.is_reviewing {
            event.mark_injected();
        }
        let before = out.exchange();
        self.say(stream, event, ts, out);
        if out.exchange() > before && !is_shell_line {
            self.turns.push(out.exchange());
        }
    }

    fn reply(
        &mut self,
        stream: Stream,
        id: Json<'_>,
        content: Json<'_>,
        ts: Json<'_>,
        out: &mut Emitter<'_>,
    ) {
        // Each part has an event of its own.
        for part in texts(content).flat_map(words::parts_of_reply) {
            self.say(stream, Event { id: id.text(), ..Event::new(Kind::Assistant, [part]) }, ts, out);
        }
    }

    /// Emits a message, unless the other stream has already given it.
    fn say<'a>(&mut self, stream: Stream, mut event: Event<'a>, ts: Json<'a>, out: &mut Emitter<'_>) {
        if echoes::fingerprint(&event).is_some_and(|message| self.messages.is_second(stream, message)) {
            return;
        }
        if event.id.is_empty() {
            event.id = self.lineage.thread().map(|thread| format!("{thread}-{}", self.records)).into();
        }
        self.emit(event, ts, out);
    }

    fn token_count(&mut self, event: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        if !out.wants().usage {
            return;
        }
        let [total, last, model] =
            event.get("info").fields(["total_token_usage", "last_token_usage", "model"]);
        let (total, before) = (usage(total), self.total);
        self.total = total.or(before);
        // The same total is reported again whenever the rate limits change.
        if total.is_some() && total == before {
            return;
        }
        let growth = || Some(total?.zip(before.unwrap_or_default(), u64::saturating_sub));
        // The call has no id, but no two in a thread leave the same total.
        let scope = self.lineage.thread().map(Into::into).or_else(|| ts.str());
        let call = scope.zip(total).map(|(scope, total)| {
            format!("{scope}-{}-{}-{}", total.input_tokens, total.cache_read_tokens, total.output_tokens)
        });
        let count = Event { message_id: call.into(), model: model.text(), ..Event::default() };
        self.count(Stream::Events, usage(last).or_else(growth), count, ts, out);
    }

    fn usage_record(&mut self, record: Json<'_>, ts: Json<'_>, out: &mut Emitter<'_>) {
        if out.wants().usage {
            let [counts, response] = record.fields(["usage", "response_id"]);
            let count = Event { message_id: response.text(), ..Event::default() };
            self.count(Stream::Items, usage(counts), count, ts, out);
        }
    }

    fn count<'a>(
        &mut self,
        stream: Stream,
        usage: Option<Usage>,
        event: Event<'a>,
        ts: Json<'a>,
        out: &mut Emitter<'_>,
    ) {
        let Some(used) = usage.filter(|usage| *usage != Usage::default()) else { return };
        let counts = [used.input_tokens, used.output_tokens, used.cache_read_tokens].map(u64::to_le_bytes);
        if !self.counts.is_second(stream, digest(counts.as_flattened())) {
            self.emit(Event { usage: Some(used.without_cache_in_input()), ..event }, ts, out);
        }
    }

    fn emit<'a>(&self, event: Event<'a>, ts: Json<'a>, out: &mut Emitter<'_>) {
        out.emit(Event {
            ts: ts.text(),
            sidechain: self.is_subagent,
            replayed: self.lineage.is_inherited(),
            ..event
        });
    }
}

/// The texts of a `content`, which is a string or a list of parts.
fn texts(content: Json<'_>) -> impl Iterator<Item = Block<'_>> {
    std::iter::once(content).chain(content.items()).filter_map(|part| {
        let [kind, text] = part.fields(["type", "text"]);
        let block = if kind.is("reasoning") { Block::Thinking } else { Block::Text };
        Some(text.or(part)).filter(|text| text.is_string()).map(|text| block(text.text()))
    })
}

/// Token counts as Codex gives them, with the cached tokens inside the input.
fn usage(counts: Json<'_>) -> Option<Usage> {
    let keys = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
    counts.is_object().then(|| Usage::read(counts.fields(keys)))
}
