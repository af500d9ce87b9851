//! The model's messages, in which older releases write calls as XML.

use crate::event::{Arguments, Block, Event, Text, ToolUse};
use crate::formats::shared::anthropic;
use crate::json::Json;
use crate::text::strip;
use serde_json::{Map, Value};
use std::collections::VecDeque;

/// Tools that only speak to the person, each with the argument that holds its words.
const SPOKEN: &[(&str, &str)] = &[
    ("attempt_completion", "result"),
    ("ask_followup_question", "question"),
    ("ask_question", "question"),
    ("plan_mode_respond", "response"),
    ("plan_mode_response", "response"),
    ("act_mode_respond", "response"),
];

/// The tools that can be written as XML, besides those and the ones in the format's row.
const OTHER_TOOLS: &[&str] = &[
    "access_mcp_resource",
    "browser_action",
    "codebase_search",
    "condense",
    "fetch_instructions",
    "generate_image",
    "list_code_definition_names",
    "load_mcp_documentation",
    "new_rule",
    "new_task",
    "report_bug",
    "run_slash_command",
    "summarize_task",
    "switch_mode",
    "update_todo_list",
    "use_mcp_tool",
    "use_skill",
    "web_fetch",
    "web_search",
];

const INTERRUPTED: &str = "[Response interrupted by ";

/// Pairs results with calls, which have no ids where they are XML.
#[derive(Default)]
pub struct Calls {
    count: u64,
    /// The name and id of each call of the latest reply that has yet to be answered.
    open: VecDeque<(String, String)>,
    answered: Option<(String, String)>,
}

impl Calls {
    /// The id of the call that a result with this tool's name answers.
    pub fn answer_by_name(&mut self, name: &str) -> Option<String> {
        // A call that fails can be answered twice.
        let call = std::iter::from_fn(|| self.open.pop_front()).find(|(own, _)| own == name);
        self.answered = call.or(self.answered.take()).filter(|(own, _)| own == name);
        self.answered.as_ref().map(|(_, id)| id.clone())
    }

    /// The name of the tool that was called with this id.
    pub fn answer_by_id(&mut self, id: &str) -> Option<String> {
        let position = self.open.iter().position(|(_, own)| own == id)?;
        self.open.remove(position).map(|(name, _)| name)
    }
}

pub fn is_spoken(tool: &str) -> bool {
    SPOKEN.iter().any(|(name, _)| *name == tool)
}

/// Fills the event with the reply's words, thoughts and calls.
pub fn sort<'a>(content: Json<'a>, event: &mut Event<'a>, calls: &mut Calls) {
    calls.open.clear();
    let is_xml = !content.items().any(|item| item.get("type").is("tool_use"));
    for block in anthropic::blocks(content) {
        match block {
            Block::Text(text) => split(&text.get(), is_xml, event, calls),
            Block::ToolUse(call) => push_call(call, event, calls),
            other => event.blocks.push(other),
        }
    }
    let thoughts = content.items().filter(|item| item.get("type").is("reasoning"));
    event.blocks.splice(..0, thoughts.map(|item| Block::Thinking(item.get("text").text())));
    flag_interruption(event);
}

/// Takes the program's marker off the end of a reply that was cut short.
pub fn flag_interruption(event: &mut Event<'_>) {
    let Some(block) = event.blocks.last_mut() else { return };
    let Block::Text(whole) = block else { return };
    let text = whole.get().into_owned();
    let (words, last_line) = strip(&text).rsplit_once('\n').unwrap_or(("", strip(&text)));
    if last_line.starts_with(INTERRUPTED) {
        event.interrupted = !last_line.contains("tool use result");
        *block = Block::said(strip(words), std::mem::take(whole));
    }
}

fn push_call<'a>(call: ToolUse<'a>, event: &mut Event<'a>, calls: &mut Calls) {
    let name = call.name.get().into_owned();
    let argument = SPOKEN.iter().find(|(tool, _)| *tool == name).map(|(_, argument)| argument);
    let words = argument.and_then(|argument| call.input.with(|input| input.get(argument).text().owned()));
    calls.open.push_back((name, call.id.get().into_owned()));
    event.blocks.push(words.map_or(Block::ToolUse(call), |words| Block::Text(words.into())));
}

/// Cuts a text at the thoughts and calls in it. One that is not closed was interrupted.
fn split(text: &str, has_calls: bool, event: &mut Event<'_>, calls: &mut Calls) {
    let is_tool = |name: &str| {
        is_spoken(name)
            || OTHER_TOOLS.contains(&name)
            || name.contains('_') && super::FORMAT.tool(name).is_some()
    };
    let is_element = |name: &str| name == "thinking" || has_calls && is_tool(name);
    let push_words = |words: &str, event: &mut Event<'_>| {
        event.blocks.extend((!strip(words).is_empty()).then(|| Block::Text(strip(words).to_owned().into())));
    };
    let mut rest = text;
    while let Some((before, name, after)) = next_tag(rest, is_element) {
        push_words(before, event);
        let unclosed = || after.split_at(after.rfind(INTERRUPTED).unwrap_or(after.len()));
        let body;
        (body, rest) = after.split_once(&format!("</{name}>")).unwrap_or_else(unclosed);
        if name == "thinking" {
            event.blocks.push(Block::Thinking(strip(body).to_owned().into()));
        } else {
            calls.count += 1;
            let id: Text<'_> = format!("call-{}", calls.count).into();
            let input = Arguments::Encoded(arguments(body).to_string().into());
            push_call(ToolUse { id, name: name.to_owned().into(), input }, event, calls);
        }
    }
    push_words(rest, event);
}

/// The first opening tag with a wanted name, and the text on either side. A tag that stands within
/// a line is only mentioned, unless it ends that line.
fn next_tag(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<(&str, &str, &str)> {
    text.match_indices('<').find_map(|(at, _)| {
        let (before, tag) = (&text[..at], &text[at + 1..]);
        let (name, after) = tag.split_at(tag.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        let after = after.strip_prefix('>').filter(|_| is_wanted(name))?;
        let opens_line = before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n');
        (opens_line || after.starts_with(['\n', '\r', '<'])).then_some((before, name, after))
    })
}

/// The elements of a call's body, as an object of strings.
fn arguments(mut body: &str) -> Value {
    let mut arguments = Map::new();
    while let Some((_, name, after)) = next_tag(body, |name| !name.is_empty()) {
        let close = format!("</{name}>");
        // A file's content can hold its own closing tag.
        let parts = if name == "content" { after.rsplit_once(&close) } else { after.split_once(&close) };
        let (value, rest) = parts.unwrap_or((after, ""));
        arguments.insert(name.to_owned(), strip(value).into());
        body = rest;
    }
    arguments.into()
}
