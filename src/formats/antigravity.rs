//! The transcripts of Google Antigravity's editor and CLI: one step a line.
//!
//! Keeps requests, comments on artifacts, answers to questions, replies, thinking, calls and
//! results. Flags checkpoints and the metadata around a request. Drops reminders. The log has no
//! counts of tokens.

use super::shared::paths;
use super::{Files, Format, Match, Reader, Recognise, SessionFile, Tool, ToolKind};
use crate::emit::Emitter;
use crate::event::{Arguments, Block, Event, Kind, Text, ToolResult, ToolUse};
use crate::json::{self, Document, Json};
use crate::text::{elements, strip};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::path::Path;

pub static FORMAT: Format = Format {
    tools: &[
        Tool::new("run_command", ToolKind::Shell, &["CommandLine"]),
        Tool::new("view_file", ToolKind::Read, &["AbsolutePath"]),
        Tool::new("write_to_file", ToolKind::Edit, &["TargetFile"]),
        Tool::new("replace_file_content", ToolKind::Edit, &["TargetFile"]),
        Tool::new("multi_replace_file_content", ToolKind::Edit, &["TargetFile"]),
        Tool::new("grep_search", ToolKind::Grep, &["Query"]).within(&["SearchPath"]),
        Tool::new("find_by_name", ToolKind::Glob, &["Pattern"]),
        Tool::new("list_dir", ToolKind::Glob, &["DirectoryPath"]),
    ],
    files: Files {
        roots: |env| {
            let brain = |product| env.home.join(".gemini").join(product).join("brain");
            ["antigravity", "antigravity-cli", "antigravity-ide"].map(brain).into()
        },
        session: |path| Some(SessionFile { id: session_id(path)?, ..SessionFile::default() }),
        // The shorter file cuts long texts off.
        superseded_by: |path| {
            let is_short = paths::stem(path, "jsonl").is_some_and(|stem| stem == "transcript");
            Vec::from_iter(is_short.then(|| path.with_file_name("transcript_full.jsonl")))
        },
        ..Files::NONE
    },
    ..Format::new::<Antigravity>("antigravity", "Antigravity transcripts", Recognise::Record(recognise))
};

/// From `<id>/.system_generated/logs/transcript.jsonl`.
fn session_id(path: &Path) -> Option<String> {
    paths::stem(path, "jsonl").filter(|stem| stem.starts_with("transcript"))?;
    paths::folder(path, 1 + paths::levels_up_to(path, ".system_generated")?)
}

fn recognise(record: Json<'_>) -> Match {
    let [index, source, kind] = record.fields(["step_index", "source", "type"]);
    let is_capitals = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    Match::sure_if(index.u64().is_some() && source.is_string() && kind.written_str().is_some_and(is_capitals))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Antigravity {
    /// The latest reply's calls: the id given to each, and whether it asks the person. Their results
    /// follow in order, as steps of any type.
    open_calls: VecDeque<(String, bool)>,
}

impl Reader for Antigravity {
    fn record(&mut self, step: Json<'_>, out: &mut Emitter<'_>) {
        let [index, source, kind, status, created, content, thinking, calls] = step.fields([
            "step_index",
            "source",
            "type",
            "status",
            "created_at",
            "content",
            "thinking",
            "tool_calls",
        ]);
        out.name_by_path();
        // An index is used again after a rewind, so it takes the time as well to name a step.
        let id = format!("{}-{}", index.any_text().get(), created.name());
        let mut event = Event { ts: created.text(), ..Event::default() };
        let (kind, is_persons) = (kind.name(), source.is("USER_EXPLICIT") || source.is("user"));
        match &*kind {
            "USER_INPUT" if is_persons => {
                let text = content.name();
                if let Some(model) = chosen_model(&text) {
                    out.conversation().model = Some(model.to_owned());
                }
                event.kind = Kind::User;
                event.blocks.push(Block::said(&request(&text), content.text()));
            }
            "CHECKPOINT" => {
                // Every session has a checkpoint 0, which is where it gets its title.
                event.is_compact_summary = !content.text().opens_with("{{ CHECKPOINT 0 }}");
                out.conversation().title =
                    out.conversation().title.take().or_else(|| objective(&content.name()));
                event.kind = Kind::User;
                event.blocks.push(Block::Injected(content.text()));
            }
            "EPHEMERAL_MESSAGE" | "CONVERSATION_HISTORY" | "KNOWLEDGE_ARTIFACTS" | "KNOWLEDGE_GENERATION" => {
                return;
            }
            _ if kind == "PLANNER_RESPONSE" || calls.is_array() => {
                self.open_calls.clear();
                event.kind = Kind::Assistant;
                event.blocks.extend(thinking.is_string().then(|| Block::Thinking(thinking.text())));
                event.blocks.extend(content.is_string().then(|| Block::Text(content.text())));
                for (position, call) in calls.items().enumerate() {
                    let ([name, args], id) = (call.fields(["name", "args"]), format!("{id}.{position}"));
                    self.open_calls.push_back((id.clone(), name.is("ask_question")));
                    event.blocks.push(Block::ToolUse(ToolUse {
                        id: id.into(),
                        name: name.text(),
                        input: arguments(args),
                    }));
                }
            }
            _ if source.is("MODEL") || kind == "ERROR_MESSAGE" && !self.open_calls.is_empty() => {
                let (text, is_error) = (content.name(), status.is("ERROR") || kind == "ERROR_MESSAGE");
                let output = output(&text);
                let (call, is_question) = self.open_calls.pop_front().unwrap_or_default();
                let answers = is_question.then(|| answers(&output)).flatten();
                event.kind = Kind::User;
                event.blocks.push(Block::ToolResult(ToolResult {
                    tool_use_id: call.into(),
                    is_error: Some(is_error || output.starts_with("The command failed")),
                    content: content.text(),
                    shown: Some(if answers.is_some() { Text::Absent } else { output.into() }),
                    ..ToolResult::default()
                }));
                event.blocks.extend(answers.map(|answers| Block::Text(answers.into())));
            }
            // Notices, and reports of what the person did in the editor.
            _ if matches!(&*source.name(), "SYSTEM" | "system" | "USER_EXPLICIT" | "USER_IMPLICIT") => {
                event.blocks.push(Block::Text(content.text()));
            }
            other => return out.unknown(other),
        }
        out.emit(Event { id: id.into(), ..event });
    }
}

/// What the person typed: any comments on an artifact, and then the request.
fn request(text: &str) -> String {
    let Some((before, rest)) = text.split_once("<USER_REQUEST>") else {
        return elements::cut(text.into(), &["ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE"]).into_owned();
    };
    let closed = rest.split_once("</USER_REQUEST>\n<").or_else(|| rest.rsplit_once("</USER_REQUEST>"));
    let comments = before.split("\nComment: \"").skip(1).filter_map(|comment| {
        let comment = comment.split("\nSelection:\n").next()?.split("\nComments on artifact URI: ").next()?;
        Some(comment.rsplit_once('"')?.0)
    });
    let words: Vec<_> = comments.chain([strip(closed.map_or(rest, |(request, _)| request))]).collect();
    strip(&words.join("\n")).to_owned()
}

fn objective(checkpoint: &str) -> Option<String> {
    let (_, rest) = checkpoint.split_once("# USER Objective:\n")?;
    Some(rest.lines().next()?.trim_start_matches(['#', ' ']).to_owned())
}

fn chosen_model(text: &str) -> Option<&str> {
    let (_, change) = elements::body(text, "USER_SETTINGS_CHANGE")?.split_once("`Model Selection` from ")?;
    Some(change.split_once(" to ")?.1.split_once(". ")?.0)
}

/// A result less the times that head it and the indentation of its template.
fn output(text: &str) -> String {
    let is_heading = |line: &&str| {
        line.is_empty() || line.starts_with("Created At: ") || line.starts_with("Completed At: ")
    };
    let lines = text.lines().skip_while(is_heading).map(|line| line.trim_prefix("\t\t\t\t"));
    lines.collect::<Vec<_>>().join("\n")
}

/// The person's answers, from lines like `A1: …`.
fn answers(output: &str) -> Option<String> {
    fn answer(line: &str) -> Option<&str> {
        line.strip_prefix('A')?.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(": ")
    }
    answer(output)?;
    Some(output.lines().map(|line| answer(line).unwrap_or(line)).collect::<Vec<_>>().join("\n"))
}

/// `transcript.jsonl` writes each argument as a string of JSON, which it may cut off. In the full
/// transcript a string can look like that too, but not most of a call's.
fn arguments(args: Json<'_>) -> Arguments<'_> {
    let is_encoded = |value: &Json<'_>| {
        value.written_str().is_some_and(|text| {
            matches!(text, [b'\\', b'"', ..] | [b'[' | b'{' | b'0'..=b'9', ..] | b"true" | b"false")
        })
    };
    let has_quotes = args.values().any(|value| value.written().starts_with(br#""\""#));
    if !has_quotes || args.values().filter(is_encoded).count() * 2 <= args.values().count() {
        return Arguments::Json(args);
    }
    let mut decoded = String::new();
    for value in args.values() {
        decoded.push(if decoded.is_empty() { '{' } else { ',' });
        json::push_quoted(&mut decoded, &value.key());
        decoded.push(':');
        match value.str() {
            Some(text) if Document::parse(text.as_bytes()).is_some() => decoded.push_str(&text),
            Some(text) => json::push_quoted(&mut decoded, text.trim_start_matches('"')),
            None => decoded.push_str(&value.to_compact()),
        }
    }
    Arguments::Encoded((decoded + "}").into())
}
