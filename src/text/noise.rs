//! Removes Claude Code's noise, in the passes and order that normalize version 2 fixes.

use super::elements::{Reach, cut_within};
use super::{Edits, is_space, line_starts};
use crate::window;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::memmem;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

const TAGS: [&str; 6] = [
    "system-reminder",
    "command-message",
    "command-name",
    "task-notification",
    "user-prompt-submit-hook",
    "hook_output",
];

const LINE_PREFIXES: [&str; 10] = [
    "CURRENT TIME:",
    "VERIFIED FACTS (do not contradict)",
    "AGENT SPECIALIZATION:",
    "Checking verified facts...",
    "Injecting timestamp...",
    "Starting background pipeline...",
    "Checking emotional weights...",
    "Auto-save reminder...",
    "Checking pipeline...",
    "MemPalace auto-save checkpoint.",
];

const EXPAND_HINT: &str = "(ctrl+o to expand)";
const BLANK_LINES: &str = "\n\n\n\n";

const HOOK_EVENTS: &str =
    "Stop|PreCompact|PreToolUse|PostToolUse|UserPromptSubmit|Notification|SessionStart|SessionEnd";
const SPACE: &str = r"[\s\x1c-\x1f]";

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// With `spare_code`, tags inside code blocks stay. The result is not stripped.
pub fn remove_noise(mut text: Cow<'_, str>, spare_code: bool) -> Cow<'_, str> {
    if !may_hold_noise(&text) {
        return text;
    }
    let reach = if spare_code { Reach::OneParagraphOfProse } else { Reach::OneParagraph };
    for tag in TAGS {
        text = cut_within(text, &[tag], reach);
    }
    text = remove_lines(text, hook_line_len);
    text = remove_lines(text, collapsed_lines_len);
    if text.contains(EXPAND_HINT) {
        text = remove_token_counts(text);
    }
    Edits::apply(text, |edits| {
        while let Some(found) = memmem::find(&edits.text.as_bytes()[edits.done..], BLANK_LINES.as_bytes()) {
            let rest = &edits.text[edits.done + found..];
            edits.replace(
                edits.done + found..edits.text.len() - rest.trim_start_matches('\n').len(),
                "\n\n\n",
            );
        }
    })
}

/// Nearly all texts have no noise, and one look at them shows it.
#[expect(clippy::redundant_closure, reason = "only a closure is sure to be inlined into the vector code")]
fn may_hold_noise(text: &str) -> bool {
    let is_noise = |at: usize| match text[at..].strip_prefix('\n') {
        Some(line) => may_be_noise(line) || text[at..].starts_with(BLANK_LINES),
        None => text[at..].starts_with(EXPAND_HINT),
    };
    may_be_noise(text)
        || dispatch!(Level::new(), simd => window::find(simd, text.as_bytes(), 3, #[inline(always)] |window| suspects(window), is_noise))
            .is_some()
}

/// Each `(c`, and each line feed before a line that `may_be_noise` or two blank ones.
#[inline(always)]
fn suspects<S: Simd>(window: u8x64<S>) -> u64 {
    let line_feeds = window.simd_eq(b'\n').to_bitmask();
    let openings = (window - b'<').simd_le(b'Z' - b'<').to_bitmask() >> 1;
    let ellipses = window.simd_eq("…".as_bytes()[1]).to_bitmask() >> 2;
    let hints = window.simd_eq(b'(').to_bitmask() & window.simd_eq(b'c').to_bitmask() >> 1;
    line_feeds & (openings | ellipses | line_feeds >> 1 & line_feeds >> 2) | hints
}

fn unquoted(line: &str) -> &str {
    line.trim_prefix("> ")
}

fn may_be_noise(line: &str) -> bool {
    let line = unquoted(line);
    match line.as_bytes().first() {
        Some(b'<') => TAGS.iter().any(|tag| line[1..].starts_with(tag)),
        Some(b'A'..=b'Z') => hook_line_len(line).is_some(),
        _ => line.starts_with('…'),
    }
}

/// Removes each line whose opening `matched_len` takes, with the rest of the line it ends on.
fn remove_lines(text: Cow<'_, str>, matched_len: fn(&str) -> Option<usize>) -> Cow<'_, str> {
    Edits::apply(text, |edits| {
        let text = edits.text;
        for start in line_starts(text) {
            let line = unquoted(&text[start..]);
            if start >= edits.done
                && let Some(len) = matched_len(line)
            {
                let after = line[len..].split_once('\n').map_or("", |(_, after)| after);
                edits.replace(start..text.len() - after.len(), "");
            }
        }
    })
}

fn hook_line_len(line: &str) -> Option<usize> {
    static HOOK: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"^Ran \d+ (?:{HOOK_EVENTS}) hook")));
    let is_noise = LINE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line
            .strip_prefix("Ran ")
            .is_some_and(|rest| rest.starts_with(char::is_numeric) && HOOK.is_match(line));
    is_noise.then_some(0)
}

fn collapsed_lines_len(line: &str) -> Option<usize> {
    static COLLAPSED: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"^…{SPACE}*\+\d+ lines")));
    line.starts_with('…').then(|| COLLAPSED.find(line))?.map(|found| found.end())
}

fn remove_token_counts(text: Cow<'_, str>) -> Cow<'_, str> {
    static COUNT: LazyLock<Regex> =
        LazyLock::new(|| compile(&format!(r"\[\d+{SPACE}+tokens?\]{SPACE}*\(ctrl\+o to expand\)")));
    Edits::apply(text, |edits| {
        for found in COUNT.find_iter(edits.text) {
            let kept = edits.text[edits.done..found.start()].trim_end_matches(is_space);
            edits.replace(edits.done + kept.len()..found.end(), "");
        }
    })
}
