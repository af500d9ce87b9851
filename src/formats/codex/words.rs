//! Tells the person's and the model's words from what Codex writes around them.

use crate::event::{Block, Event};
use crate::formats::shared::sorting::{self, starts_with_any};
use crate::text::{elements, strip};
use smallvec::SmallVec;

/// Elements that the program writes. The rest of their block stays.
const WRAPPERS: &[&str] = &[
    "environment_context",
    "user_instructions",
    "INSTRUCTIONS",
    "skill",
    "turn_aborted",
    "subagent_notification",
    "recommended_plugins",
    "user_action",
    "goal_context",
    "codex_internal_context",
    "hook_prompt",
];

const SUMMARY: &str = "Another language model started to solve this problem";

/// Openings of blocks that are the program's from end to end.
const NOTICES: &[&str] = &[
    SUMMARY,
    "# AGENTS.md instructions",
    "<image name=",
    "Warning: apply_patch was requested via ",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged for potentially high-risk",
];

/// What the IDE extension and the desktop app put between their context and the typed request.
const REQUEST_HEADINGS: &[&str] = &["## My request for Codex:", "## My request:"];

/// Sorts the blocks of a user message, and says whether it is a shell line that the person ran.
pub fn sort_prompt(event: &mut Event<'_>, has_event_to_come: bool) -> bool {
    let (mut is_shell_line, mut is_summary, mut interrupted) = (false, false, false);
    sorting::sort_text(event, |text| {
        let text = strip(text);
        is_summary |= text.starts_with(SUMMARY);
        interrupted |= elements::opens(text, "turn_aborted");
        if elements::opens(text, "user_shell_command") {
            is_shell_line = true;
            return elements::body(text, "command").map(|line| format!("!{}", strip(line)));
        }
        // Releases keep adding kinds of context. What the person typed comes again as an event.
        let is_injected = starts_with_any(text, NOTICES)
            || matches!(text, "<image>" | "</image>")
            || has_event_to_come && (is_one_element(text) || text.starts_with("# AGENTS.md"));
        if is_injected {
            return Some(String::new());
        }
        typed_request(text).or_else(|| {
            let is_wrapped = WRAPPERS.iter().any(|tag| elements::opens(text, tag));
            is_wrapped.then(|| elements::cut(text.into(), WRAPPERS).into_owned())
        })
    });
    (event.is_compact_summary, event.interrupted) = (is_summary, interrupted);
    is_shell_line
}

/// Whether the text is all one element, with a name in Codex's style.
fn is_one_element(text: &str) -> bool {
    let closing = text.strip_suffix('>').and_then(|text| text.rsplit_once("</"));
    closing.is_some_and(|(_, tag)| tag.contains('_') && elements::opens(text, tag))
}

/// The request under a preamble, after any comments that the person left on a diff.
fn typed_request(text: &str) -> Option<String> {
    if !text.starts_with('#') {
        return None;
    }
    let (preamble, request) = REQUEST_HEADINGS.iter().find_map(|heading| text.split_once(heading))?;
    let comments = preamble.find("# Diff comments").map_or("", |start| &preamble[start..]);
    (preamble.is_empty() || preamble.ends_with('\n')).then(|| format!("{comments}{}", strip(request)))
}

/// The body of mail from another agent, under its header.
pub fn of_mail(mail: &str) -> Option<String> {
    mail.split_once("\nPayload:\n").map(|(_, body)| body.to_owned())
}

/// A reply as the interface shows it: its prose, and then any plan.
pub fn parts_of_reply(mut block: Block<'_>) -> SmallVec<Block<'_>, 1> {
    let Block::Text(whole) = &mut block else { return [block].into() };
    let text = whole.get();
    let prose = elements::cut((&*text).into(), &["proposed_plan", "oai-mem-citation"]);
    if prose.len() == text.len() {
        if let std::borrow::Cow::Owned(text) = text {
            *whole = text.into();
        }
        return [block].into();
    }
    let plan = elements::body(&text, "proposed_plan").filter(|_| !prose.contains("</proposed_plan>"));
    let parts = [strip(&prose), strip(plan.unwrap_or_default())];
    parts.iter().filter(|part| !part.is_empty()).map(|&part| Block::Text(part.to_owned().into())).collect()
}
