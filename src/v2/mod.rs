//! Normalize version 2's dispatch and readers: MemPalace 3.11.0's, accidents included.
//!
//! They stand apart from the format table so that no mending of a reader can move their bytes.
//! Parsing, tool lines, noise and layout are the ones that version 3 uses.

mod dispatch;
mod documents;
mod logs;

pub use dispatch::dispatch;

use crate::emit::Emitter;
use crate::event::{Block, Event, Kind};
use crate::formats::shared::anthropic;
use crate::formats::{Format, Growth, Match, Reader, Recognise, ToolKind, claude_code};
use crate::json::Json;
use crate::options::{Rules, Version};
use crate::text::strip;
use crate::transcript::{push_line, tools};

/// The format of whatever no other applies to.
pub static PASSED_THROUGH: &Format = &logs::TEXT;

/// One of version 2's formats. It applies only if `requires` holds for some record.
const fn row<R: Reader>(name: &'static str, requires: fn(Json<'_>) -> Match) -> Format {
    Format {
        tools: claude_code::TOOLS,
        keeps_history: false,
        ..Format::new::<R>(name, "", Recognise::Record(requires))
    }
}

const fn document_row<R: Reader>(name: &'static str, requires: fn(Json<'_>) -> Match) -> Format {
    Format { growth: Growth::Rewritten, ..row::<R>(name, requires) }
}

/// The text of a `content` outside Claude Code, where caps always hold and no id is bound.
fn extract(content: Json<'_>, with_tools: bool) -> String {
    let rules = Rules::new(Version::V2, false);
    let mut text = String::new();
    for block in anthropic::blocks(content) {
        push_line(&mut text, |text| match &block {
            Block::Text(words) => text.push_str(&words.get()),
            Block::ToolUse(call) if with_tools => tools::push_call(text, call, &logs::CLAUDE_CODE, rules),
            Block::ToolResult(result) if with_tools => {
                tools::push_result(text, result, ToolKind::Other, rules)
            }
            _ => {}
        });
    }
    strip(&text).to_owned()
}

type Turn = (Kind, String);

/// A turn, if the role is one of these and there is text.
fn turn(role: Json<'_>, users: &[&str], assistants: &[&str], text: impl FnOnce() -> String) -> Option<Turn> {
    let role = role.name();
    let kind = if users.contains(&&*role) {
        Kind::User
    } else {
        assistants.contains(&&*role).then_some(Kind::Assistant)?
    };
    Some((kind, text())).filter(|(_, text)| !text.is_empty())
}

fn emit(turns: impl IntoIterator<Item = Turn>, out: &mut Emitter<'_>) {
    for (kind, text) in turns {
        out.emit(Event::new(kind, [Block::Turn(text.into())]));
    }
}
