//! ATIF, the Agent Trajectory Interchange Format: one document a trajectory.
//!
//! Keeps prompts, replies, reasoning, calls, results and usage, and reads each embedded subagent
//! as a further conversation. System steps are events only. Drops media, costs and token ids.

use super::shared::paths;
use super::{Files, Format, Growth, Match, Reader, Recognise, Tool, ToolKind};
use crate::emit::Emitter;
use crate::event::{Arguments, Block, Event, Kind, Rewind, Text, ToolResult, ToolUse, Usage};
use crate::json::Json;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    tools: TOOLS,
    files: Files { sidecars: |path| predecessor(path).into_iter().collect(), ..Files::NONE },
    growth: Growth::Rewritten,
    ..Format::new::<Atif>("atif", "ATIF trajectories", Recognise::Record(recognise))
};

/// For agents that have no row of their own.
const TOOLS: &[Tool] = &[
    Tool::new("bash_command", ToolKind::Shell, &["keystrokes", "command"]),
    Tool::new("terminal", ToolKind::Shell, &["command"]),
    Tool::new("exec", ToolKind::Shell, &["command"]),
    Tool::new("read", ToolKind::Read, &["path", "file_path"]),
    Tool::new("read_file", ToolKind::Read, &["path", "file_path"]),
    Tool::new("edit", ToolKind::Edit, &["path", "file_path"]),
    Tool::new("write", ToolKind::Edit, &["path", "file_path"]),
    Tool::new("write_file", ToolKind::Edit, &["path", "file_path"]),
];

/// The order of a step's parts unless its `extra.records` gives another: `|` opens a record, and
/// `t`, `c` and `r` stand for the next text, call and result.
pub fn usual_records(texts: usize, calls: usize, results: usize) -> String {
    let records = ["t".repeat(texts) + &"c".repeat(calls), "r".repeat(results)];
    records.iter().filter(|record| !record.is_empty()).flat_map(|record| ["|", record]).collect()
}

fn recognise(record: Json<'_>) -> Match {
    let [version, agent, steps] = record.fields(["schema_version", "agent", "steps"]);
    let is_unlabelled = agent.is_object() && steps.first().get("step_id").exists();
    Match::sure_if(version.name().starts_with("ATIF-v") || is_unlabelled)
}

/// The file that `trajectory.cont-2.json` continues.
fn predecessor(path: &Path) -> Option<PathBuf> {
    let stem = paths::stem(path, "json")?;
    let (name, number) = stem.rsplit_once(".cont-")?;
    Some(path.with_file_name(match number.parse::<u32>().ok()?.checked_sub(1)? {
        0 => format!("{name}.json"),
        number => format!("{name}.cont-{number}.json"),
    }))
}

#[derive(Default, Serialize, Deserialize)]
struct Atif {
    /// Whether the trajectory that copied steps come from is there. If not, they are the only copy.
    has_predecessor: bool,
}

impl Reader for Atif {
    fn sidecar(&mut self, _: &Path, _: Vec<u8>, _: &mut Emitter<'_>) {
        self.has_predecessor = true;
    }

    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        // A list rather than recursion, since the input decides how deep subagents go.
        let mut trajectories = vec![(record, false)];
        while let Some((trajectory, is_subagent)) = trajectories.pop() {
            self.trajectory(trajectory, is_subagent, out);
            let first = trajectories.len();
            trajectories.extend(trajectory.get("subagent_trajectories").items().map(|child| (child, true)));
            trajectories[first..].reverse();
        }
    }
}

impl Atif {
    fn trajectory(&self, trajectory: Json<'_>, is_subagent: bool, out: &mut Emitter<'_>) {
        let [steps, agent, session_id, trajectory_id, extra, totals, subagents] = trajectory.fields([
            "steps",
            "agent",
            "session_id",
            "trajectory_id",
            "extra",
            "final_metrics",
            "subagent_trajectories",
        ]);
        if !steps.is_array() {
            return out.odd();
        }
        let conversation = out.conversation();
        let continuation = agent.at(&["extra", "continuation_index"]).any_text();
        conversation.session_id = session_id.text().owned();
        conversation.agent_id = trajectory_id.text().or(continuation).owned();
        conversation.model = agent.get("model_name").text().owned();
        conversation.converted_from = Format::named(&agent.get("name").name());
        [conversation.title, conversation.cwd, conversation.branch] =
            extra.fields(["title", "cwd", "branch"]).map(|value| value.text().owned());

        let mut held = None;
        steps.items().for_each(|step| self.step(step, is_subagent, &mut held, out));
        held.into_iter().for_each(|event| out.emit(event));
        // The totals cover the steps' own counts, and the subagents'.
        if !subagents.first().exists() && !steps.items().any(|step| step.get("metrics").is_object()) {
            let keys = ["total_prompt_tokens", "total_completion_tokens", "total_cached_tokens", "extra"];
            if let Some(usage) = usage(totals.fields(keys)) {
                out.emit(Event { usage: Some(usage), ..Event::default() });
            }
        }
        out.next_conversation();
    }

    /// The last event is `held`, since the next step may go on with its record.
    fn step<'a>(
        &self,
        step: Json<'a>,
        is_subagent: bool,
        held: &mut Option<Event<'a>>,
        out: &mut Emitter<'_>,
    ) {
        let [source, message, calls, observation, reasoning, metrics, extra] = step.fields([
            "source",
            "message",
            "tool_calls",
            "observation",
            "reasoning_content",
            "metrics",
            "extra",
        ]);
        let [records, is_meta, is_plain] = extra.fields(["records", "is_meta", "is_plain_text"]);
        let (kind, block): (_, fn(Text<'a>) -> Block<'a>) = match &*source.name() {
            "agent" => (Kind::Assistant, Block::Text),
            "user" => (Kind::User, Block::Text),
            "system" if is_meta.is_true() => (Kind::User, Block::Injected),
            "system" if is_plain.is_true() => (Kind::System, Block::Plain),
            "system" => (Kind::System, Block::Injected),
            other => return out.unknown(other),
        };
        let parts = std::iter::once(message).chain(message.items().map(|part| part.get("text")));
        let mut texts = parts.map(Json::text).filter(|text| !text.is_empty()).map(block);
        let mut calls = calls.items().map(call);
        let mut results = observation.get("results").items().filter_map(result);
        let records = order(records, [texts.clone().count(), calls.clone().count(), results.clone().count()]);

        let mut first = self.event(step, kind, extra);
        first.sidechain |= is_subagent;
        let later = Event { ts: first.ts.clone(), model: first.model.clone(), ..Event::default() };
        let later = Event { kind, sidechain: first.sidechain, replayed: first.replayed, ..later };
        let goes_on = kind == Kind::Assistant && records.starts_with(['t', 'c', 'r']);
        let mut event = held.take_if(|held| goes_on && held.kind == kind).unwrap_or(first);
        held.take().into_iter().for_each(|event| out.emit(event));

        event.blocks.extend(reasoning.is_string().then(|| Block::Thinking(reasoning.text())));
        if let Some(usage) =
            usage(metrics.fields(["prompt_tokens", "completion_tokens", "cached_tokens", "extra"]))
        {
            event.usage = Some(usage.zip(event.usage.unwrap_or_default(), u64::saturating_add));
        }
        for (place, marks) in records.trim_prefix('|').split('|').enumerate() {
            if place > 0 {
                out.emit(std::mem::replace(&mut event, later.clone()));
            }
            let is_results = !marks.is_empty() && marks.bytes().all(|mark| mark == b'r');
            if is_results && (place > 0 || kind != Kind::Assistant) {
                event.kind = Kind::Tool;
            }
            event.blocks.extend(marks.chars().filter_map(|mark| match mark {
                't' => texts.next(),
                'c' => calls.next(),
                _ => results.next(),
            }));
        }
        *held = Some(event);
    }

    /// The step's first event, without its blocks.
    fn event<'a>(&self, step: Json<'a>, kind: Kind, extra: Json<'a>) -> Event<'a> {
        let [number, timestamp, model, is_copied] =
            step.fields(["step_id", "timestamp", "model_name", "is_copied_context"]);
        let [id, sidechain, is_summary, interrupted, withdrawn] = extra.fields([
            "record_id",
            "sidechain",
            "is_compact_summary",
            "interrupted",
            "withdrawn_prompts",
        ]);
        Event {
            kind,
            id: id.text().or(number.u64().map(|number| format!("step-{number}")).into()),
            ts: time(timestamp),
            model: model.text(),
            sidechain: sidechain.is_true(),
            is_compact_summary: is_summary.is_true(),
            interrupted: interrupted.is_true(),
            replayed: is_copied.is_true() && self.has_predecessor,
            rewind: withdrawn.u64().and_then(|count| count.try_into().ok()).map(Rewind::Last),
            ..Event::default()
        }
    }
}

/// The stated order if it accounts for every text, call and result, or else the usual one.
fn order(stated: Json<'_>, counts: [usize; 3]) -> Cow<'_, str> {
    let fits = |records: &Cow<'_, str>| ['t', 'c', 'r'].map(|mark| records.matches(mark).count()) == counts;
    stated.str().filter(fits).unwrap_or_else(|| usual_records(counts[0], counts[1], counts[2]).into())
}

/// ISO 8601 allows a time without an offset, which is taken for UTC.
fn time(timestamp: Json<'_>) -> Text<'_> {
    let written = timestamp.name();
    if written.parse::<jiff::Timestamp>().is_ok() {
        return written.into();
    }
    written.parse::<jiff::civil::DateTime>().ok().map(|time| format!("{time}Z")).into()
}

fn call(call: Json<'_>) -> Block<'_> {
    let [id, name, arguments, extra] = call.fields(["tool_call_id", "function_name", "arguments", "extra"]);
    let input = if extra.get("is_wrapped").is_true() { arguments.get("input") } else { arguments };
    Block::ToolUse(ToolUse { id: id.text(), name: name.text(), input: Arguments::Json(input) })
}

/// A result that only points to a subagent gives nothing.
fn result(result: Json<'_>) -> Option<Block<'_>> {
    let [call_id, content, extra] = result.fields(["source_call_id", "content", "extra"]);
    let [earlier_call, is_error, shown] = extra.fields(["tool_call_id", "is_error", "shown"]);
    content.or(call_id).is_some().then(|| {
        Block::ToolResult(ToolResult {
            tool_use_id: call_id.or(earlier_call).text(),
            is_error: is_error.bool(),
            content: content.any_text(),
            shown: shown.exists().then(|| shown.any_text()),
            ..ToolResult::default()
        })
    })
}

/// The prompt's count includes the cache, whose writes have no field and so go in `extra`.
fn usage([prompt, completion, cached, extra]: [Json<'_>; 4]) -> Option<Usage> {
    let [created, written] = extra.fields(["cache_creation_input_tokens", "cache_write_input_tokens"]);
    let usage = Usage::read([prompt, completion, cached, created.or(written)]).without_cache_in_input();
    Some(usage).filter(|usage| *usage != Usage::default())
}
