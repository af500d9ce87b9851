//! Aider's `.aider.chat.history.md`: Markdown, with a session for each launch.
//!
//! Keeps prompts, commands as typed, replies with their edits, reasoning and the rounded counts of
//! tokens. The program's own lines are system events. A launch with no prompt is dropped.
//!
//! Aider prefixes a prompt's lines with `#### ` and its own with `> `, and ends both with two
//! spaces. Replies are not escaped, so those spaces are what tells its lines from a reply's
//! headings and quotes. Where an editor has stripped them, the layout has to do.

use super::shared::paths;
use super::{Format, Reader, Recognise};
use crate::digest;
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind, Usage};
use crate::text::elements::Fence;
use crate::text::strip;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

pub static FORMAT: Format = Format::new::<Aider>("aider", "Aider chat histories", Recognise::Text(recognise));

const FILE_NAME: &str = ".aider.chat.history.md";
const PROMPT: &str = "####";
const NOTICE: &str = ">";
const TOKENS: &str = "> Tokens: ";
/// How many lines are searched for the end of a quote.
const LOOKAHEAD: usize = 64;

fn recognise(text: &str) -> bool {
    text.trim_start().split(['\r', '\n']).next().and_then(launch_time).is_some()
}

fn launch_time(line: &str) -> Option<DateTime> {
    line.strip_prefix("# aider chat started at ")?.trim_end().parse().ok()
}

/// Holds one session, since how its lines are told apart depends on all of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Aider {
    session: String,
}

impl Reader for Aider {
    fn text(&mut self, lines: &str, out: &mut Emitter<'_>) {
        for line in lines.split_inclusive('\n') {
            if launch_time(line).is_some() {
                self.finish(out);
            }
            self.session.push_str(line);
        }
    }

    fn finish(&mut self, out: &mut Emitter<'_>) {
        let session = std::mem::take(&mut self.session);
        let lines: Vec<_> = session.lines().collect();
        let started = lines.first().and_then(|line| launch_time(line));
        let passages = Layout::of(&lines[usize::from(started.is_some())..]).passages();
        if let Some(first_prompt) = passages.iter().position(|(kind, _)| *kind == Kind::User) {
            out.next_conversation();
            name_session(started, &passages[..=first_prompt], out);
            // The time is local and its zone unknown. It is given as UTC.
            emit(&passages, started.map(|started| format!("{started}Z")).as_deref(), out);
        }
    }
}

/// A session has no id. It gets one from its time and its opening, which hold wherever the file goes.
fn name_session(started: Option<DateTime>, opening: &[Passage], out: &mut Emitter<'_>) {
    let words = opening.iter().flat_map(|(_, text)| text.split_whitespace());
    let opening = words.fold(0, digest::extend) as u32;
    let file = out.path().ends_with(FILE_NAME).then(|| paths::full(out.path()));
    let cwd = file.and_then(|file| Some(file.parent()?.to_string_lossy().into_owned()));
    let conversation = out.conversation();
    conversation.session_id =
        started.map(|started| format!("{opening:08x}-{}", started.strftime("%Y%m%d-%H%M%S")));
    conversation.cwd = cwd;
}

fn emit(passages: &[Passage], ts: Option<&str>, out: &mut Emitter<'_>) {
    let mut last_prompt = "";
    for (position, (kind, text)) in passages.iter().enumerate() {
        let mut event = Event { id: position.to_string().into(), ts: ts.into(), ..Event::new(*kind, []) };
        let text = strip(text);
        match kind {
            _ if text.is_empty() || text == "<blank>" => continue,
            Kind::Assistant => event.blocks.extend(reply(text)),
            Kind::User => {
                // `/ask` and its like log their text a second time, without the command.
                let command = std::mem::replace(&mut last_prompt, text).strip_prefix('/');
                let asked = command.and_then(|command| command.split_once(char::is_whitespace));
                event.replayed = asked.is_some_and(|(_, asked)| strip(asked) == text);
                event.blocks.push(Block::Text(text.into()));
            }
            _ => {
                if let Some(model) = text.strip_prefix("Main model: ").or(text.strip_prefix("Model: ")) {
                    out.conversation().model = model.split(' ').next().map(str::to_owned);
                }
                (event.usage, event.interrupted) = (usage(text), text.starts_with("^C"));
                event.blocks.push(Block::Text(text.into()));
            }
        }
        out.emit(event);
    }
}

/// Reasoning opens a reply, in an element whose name ends in a hash.
fn reply(text: &str) -> impl Iterator<Item = Block<'_>> {
    let opened = text.strip_prefix("<thinking-content-").and_then(|rest| rest.split_once('>'));
    let (thoughts, words) = opened.map_or(("", text), |(hash, rest)| {
        rest.split_once(&format!("</thinking-content-{hash}>")).unwrap_or((rest, ""))
    });
    let thoughts = opened.map(|_| Block::Thinking(strip(thoughts).into()));
    thoughts.into_iter().chain([Block::Text(strip(words).into())])
}

/// From `Tokens: 2.4k sent, 1.1k cache hit, 12 received.`
fn usage(notice: &str) -> Option<Usage> {
    let (counts, _) = notice.strip_prefix("Tokens: ")?.split_once(" received")?;
    let mut usage = Usage::default();
    for count in counts.split(", ") {
        let (number, label) = count.split_once(' ').unwrap_or((count, "received"));
        let (number, scale) = number.strip_suffix('k').map_or((number, 1.0), |thousands| (thousands, 1e3));
        *match label {
            "sent" => &mut usage.input_tokens,
            "cache write" => &mut usage.cache_write_tokens,
            "cache hit" => &mut usage.cache_read_tokens,
            "received" => &mut usage.output_tokens,
            _ => continue,
        } = (number.replace(',', "").parse::<f64>().ok()? * scale).round() as u64;
    }
    Some(usage.without_cache_in_input())
}

/// A prompt, a reply or one notice, less its prefixes.
type Passage = (Kind, String);

/// The lines of a session, and the habits that they show.
struct Layout<'t> {
    lines: &'t [&'t str],
    /// Whether Aider's lines still end in two spaces.
    is_marked: bool,
    /// Whether every reply is closed by a count of tokens, as in all but old releases.
    counts_tokens: bool,
    /// Whether a reply follows its prompt with no blank line between.
    is_tight: bool,
}

fn after<'t>(prefix: &str, line: &'t str) -> Option<&'t str> {
    line.strip_prefix(prefix)
        .and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') })
}

fn is_prefixed(line: &str) -> bool {
    after(PROMPT, line).or(after(NOTICE, line)).is_some()
}

fn is_prose(line: &str) -> bool {
    !line.trim().is_empty() && !is_prefixed(line)
}

impl<'t> Layout<'t> {
    fn of(lines: &'t [&'t str]) -> Self {
        let mut from_first_prompt = lines.iter().skip_while(|line| after(PROMPT, line).is_none());
        Self {
            lines,
            is_marked: lines.iter().any(|line| is_prefixed(line) && line.ends_with("  ")),
            counts_tokens: lines.iter().any(|line| line.starts_with(TOKENS)),
            is_tight: from_first_prompt
                .find(|line| after(PROMPT, line).is_none())
                .is_some_and(|line| is_prose(line)),
        }
    }

    fn passages(&self) -> Vec<Passage> {
        let mut passages: Vec<Passage> = Vec::new();
        let (mut fence, mut has_prompt, mut is_notice_open) = (Fence::default(), false, false);
        for (at, &line) in self.lines.iter().enumerate() {
            let last = passages.last().map(|(kind, _)| *kind);
            let follows_blank = at == 0 || self.lines[at - 1].trim().is_empty();
            let is_prefix_kept = last == Some(Kind::Assistant) && {
                let is_code = fence.covers(line);
                self.continues_reply(at, follows_blank, is_code)
            };
            let (kind, text, is_new) = match (after(PROMPT, line), after(NOTICE, line)) {
                _ if is_prefix_kept => (Kind::Assistant, line, false),
                // A notice of several lines has the prefix on its first and the spaces on its last.
                (None, None) if is_notice_open => (Kind::System, line, false),
                (Some(text), _) if self.is_own(line) => (Kind::User, text, follows_blank),
                (_, Some(text))
                    if self.is_own(line) || !has_prompt || !follows_blank || line.starts_with(TOKENS) =>
                {
                    (Kind::System, text, true)
                }
                _ if line.trim().is_empty() => continue,
                // Where the spaces are gone, only a notice's place shows that it goes on.
                _ if !has_prompt || last == Some(Kind::System) && !follows_blank => {
                    (Kind::System, line, false)
                }
                _ => (Kind::Assistant, line, false),
            };
            has_prompt |= kind == Kind::User;
            is_notice_open = kind == Kind::System && !self.is_own(line);
            let text = if kind == Kind::Assistant { text } else { text.trim_suffix("  ") };
            match passages.last_mut().filter(|_| last == Some(kind) && !is_new) {
                Some((_, passage)) => passage.extend(["\n", text]),
                None => {
                    fence = Fence::default();
                    fence.covers(line);
                    passages.push((kind, text.to_owned()));
                }
            }
        }
        passages
    }

    fn is_own(&self, line: &str) -> bool {
        !self.is_marked || line.ends_with("  ")
    }

    /// Whether a line that comes within a reply is the model's, whatever it starts with.
    fn continues_reply(&self, at: usize, follows_blank: bool, is_code: bool) -> bool {
        let (before, rest) = self.lines.split_at(at);
        let Some((line, next)) = rest.split_first().filter(|(line, _)| is_prefixed(line)) else {
            return true;
        };
        if line.starts_with(TOKENS) && (follows_blank || !is_code) {
            return false;
        }
        // A reply that was cut short can leave a code block open, so the spaces overrule one.
        if !self.is_own(line) || !follows_blank && !self.is_tight || is_code && !self.is_marked {
            return true;
        }
        if after(NOTICE, line).is_some() {
            let mut quote = rest.iter().take_while(|line| after(NOTICE, line).is_some());
            let is_interrupt = quote.clone().any(|line| line.contains("^C"));
            let next_passage = rest
                .iter()
                .take(LOOKAHEAD)
                .find(|line| !line.trim().is_empty() && after(NOTICE, line).is_none());
            return follows_blank
                && !is_interrupt
                && (!quote.all(|line| self.is_own(line))
                    || self.counts_tokens && next_passage.is_some_and(|line| is_prose(line)));
        }
        let is_announced =
            || before.iter().rfind(|line| !line.trim().is_empty()).is_some_and(|line| line.ends_with(':'));
        next.first().is_some_and(|next| is_prose(next)) && (!self.is_tight || is_announced())
    }
}
