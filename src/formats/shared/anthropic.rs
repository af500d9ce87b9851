//! The content blocks and token counts of Anthropic's Messages API, which many agents store.

use crate::event::{Arguments, Block, Text, ToolResult, ToolUse, Usage};
use crate::json::Json;

/// The blocks of a `content`: an array of them, a string, or an object with a `text`.
pub fn blocks(content: Json<'_>) -> impl Iterator<Item = Block<'_>> {
    let whole = if content.is_object() { content.get("text") } else { content };
    whole.is_string().then(|| Block::Text(whole.text())).into_iter().chain(content.items().filter_map(block))
}

/// One item of a `content` array. Images and unknown types give nothing.
pub fn block(item: Json<'_>) -> Option<Block<'_>> {
    if item.is_string() {
        return Some(Block::Text(item.text()));
    }
    let [kind, text, thinking, id, name, input, tool_use_id, content, is_error] = item.fields([
        "type",
        "text",
        "thinking",
        "id",
        "name",
        "input",
        "tool_use_id",
        "content",
        "is_error",
    ]);
    Some(match &*kind.tag() {
        b"text" => Block::Text(text.text()),
        b"thinking" => Block::Thinking(thinking.text()),
        b"tool_use" => Block::ToolUse(ToolUse {
            id: id.any_text(),
            name: if name.exists() { Text::Json(name) } else { Text::Absent },
            input: Arguments::Json(input),
        }),
        b"tool_result" => Block::ToolResult(ToolResult {
            tool_use_id: tool_use_id.any_text(),
            is_error: is_error.bool(),
            content: content.any_text(),
            ..ToolResult::default()
        }),
        _ => return None,
    })
}

pub fn usage(usage: Json<'_>) -> Option<Usage> {
    let keys = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    usage.is_object().then(|| Usage::read(usage.fields(keys)))
}
