//! The lines that stand for calls and results, and their caps.

use crate::event::{Text, ToolResult, ToolUse};
use crate::formats::{Format, Tool, ToolKind};
use crate::json::{Edit, Json};
use crate::options::Rules;
use crate::text::python::{self, is_falsy, show};
use crate::text::{cut_at, elements, strip};
use std::borrow::Cow;
use std::fmt::Write;

/// The characters shown of a command, or of the input of an unclassified tool.
const CALL_CAP: usize = 200;
/// The characters shown of an unclassified tool's result.
const RESULT_CAP: usize = 2048;
/// The lines shown of a search's result, and of each end of a command's.
const LINE_CAP: usize = 20;

pub fn name_of<'t>(call: &'t ToolUse<'_>) -> Cow<'t, str> {
    match &call.name {
        Text::Absent => "Unknown".into(),
        Text::Json(name) => show(*name),
        decoded => decoded.get(),
    }
}

pub fn push_call(out: &mut String, call: &ToolUse<'_>, format: &Format, rules: Rules) {
    let name = name_of(call);
    out.push('[');
    out.push_str(&rules.clean(Cow::Borrowed(&name)));
    call.input.with(|input| match format.tool(&name) {
        Some(tool) => push_known_call(out, tool, input, rules),
        None => {
            let limit = if rules.caps { CALL_CAP } else { usize::MAX };
            let clean: Edit<'_> = &|text| rules.clean(text);
            let is_empty = !input.exists() || input.is_array();
            let dump = if is_empty {
                "{}".to_owned()
            } else {
                python::dump(input, limit, rules.cleans.then_some(clean))
            };
            out.push_str("] ");
            push_capped(out, &dump, rules.caps);
        }
    });
}

fn push_known_call(out: &mut String, tool: &Tool, input: Json<'_>, rules: Rules) {
    let argument = tool.subject.iter().map(|key| input.get(key)).find(|value| value.exists());
    // Free text in place of arguments is the subject itself.
    let argument = argument.or(Some(input).filter(|input| input.is_string()));
    let described = (tool.describe)(input);
    let is_text = described.is_some() || argument.is_some_and(Json::is_string);
    let subject =
        described.map(Cow::Owned).or_else(|| argument.map(show)).map(|subject| rules.clean(subject));
    let subject = subject.as_deref();
    let _ = match tool.kind {
        ToolKind::Shell => {
            out.push_str("] ");
            return push_capped(out, subject.unwrap_or_default(), rules.caps && is_text);
        }
        ToolKind::Read => {
            write!(out, " {}{}]", subject.unwrap_or("?"), rules.clean(line_range(input).into()))
        }
        ToolKind::Edit => write!(out, " {}]", subject.unwrap_or("?")),
        ToolKind::Grep => {
            let place = tool.place.iter().map(|key| input.get(key)).find(|place| !is_falsy(*place));
            write!(out, "] {} in {}", subject.unwrap_or_default(), rules.clean(place.map_or_default(show)))
        }
        ToolKind::Glob | ToolKind::Other => write!(out, "] {}", subject.unwrap_or_default()),
    };
}

fn line_range(input: Json<'_>) -> String {
    let [offset, limit] = input.fields(["offset", "limit"]);
    if !offset.is_some() || !limit.is_some() {
        return String::new();
    }
    match python::to_int(offset)
        .zip(python::to_int(limit))
        .and_then(|(offset, limit)| offset.checked_add(limit))
    {
        Some(end) => format!(":{}-{end}", show(offset)),
        None => format!(":{}+{}", show(offset), show(limit)),
    }
}

fn push_capped(out: &mut String, text: &str, is_capped: bool) {
    match cut_at(text, CALL_CAP).filter(|_| is_capped) {
        Some(start) => out.extend([start, "..."]),
        None => out.push_str(text),
    }
}

/// A result's text in a transcript, before cleaning and caps.
pub fn shown_of<'t>(result: &'t ToolResult<'_>) -> Cow<'t, str> {
    match result.shown.as_ref().unwrap_or(&result.content) {
        Text::Json(value) if is_falsy(*value) => "".into(),
        Text::Json(value) if !value.is_array() => show(*value),
        content => content.get(),
    }
}

pub fn push_result(out: &mut String, result: &ToolResult<'_>, kind: ToolKind, rules: Rules) {
    if rules.caps && matches!(kind, ToolKind::Read | ToolKind::Edit) {
        return;
    }
    let content = rules.clean(shown_of(result));
    let mut text = strip(&content);
    while let Some(before) = elements::before_appended(text, "system-reminder").filter(|_| rules.cleans) {
        text = strip(before);
    }
    if text.is_empty() {
        return;
    }
    let breaks = || memchr::memchr_iter(b'\n', text.as_bytes());
    let lines = if rules.caps && kind != ToolKind::Other { breaks().count() + 1 } else { 0 };
    let head = || &text[..breaks().nth(LINE_CAP - 1).unwrap_or(text.len())];
    match kind {
        ToolKind::Other => match cut_at(text, RESULT_CAP).filter(|_| rules.caps) {
            Some(start) => _ = write!(out, "→ {start}... [truncated, {} chars]", text.chars().count()),
            None => out.extend(["→ ", text]),
        },
        ToolKind::Shell if lines > 2 * LINE_CAP => {
            push_arrowed(out, head());
            let _ = write!(out, "\n→ ... [{} lines omitted] ...\n", lines - 2 * LINE_CAP);
            push_arrowed(out, &text[breaks().nth_back(LINE_CAP - 1).map_or(0, |at| at + 1)..]);
        }
        ToolKind::Grep | ToolKind::Glob if lines > LINE_CAP => {
            push_arrowed(out, head());
            let _ = write!(out, "\n→ ... [{} more matches]", lines - LINE_CAP);
        }
        _ => push_arrowed(out, text),
    }
}

fn push_arrowed(out: &mut String, text: &str) {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]) {
        out.push_str("→ ");
        out.push_str(&text[start..end]);
        start = end;
    }
}
