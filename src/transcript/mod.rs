//! From events to turns: what is printed, whose turn it is in, and how it is laid out.

mod piece;
pub(crate) mod tools;

pub use piece::{Page, Piece, Role};

use crate::digest::DigestMap;
use crate::event::{Block, Conversation, Event, Kind, Rewind, Text, ToolResult, ToolUse};
use crate::formats::{Format, ToolKind};
use crate::options::Rules;
use crate::sink::{Sink, Wants};
use crate::text::{self, strip};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::io;

/// The sink that makes a transcript and hands it to a [`Page`], one record's part at a time.
pub struct Transcript<P> {
    pub page: P,
    pub state: State,
    rules: Rules,
    /// The two sides of the record in hand.
    assistant: String,
    user: String,
}

/// What the rest of a conversation's transcript depends on.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State {
    last: Option<Role>,
    /// The kind of tool behind each call's id.
    calls: DigestMap<ToolKind>,
    /// The same for calls without ids that have had no result.
    calls_in_order: VecDeque<ToolKind>,
    /// The exchanges that stand, each with the first words of its prompt.
    exchanges: Vec<(u32, Box<str>)>,
}

impl<P: Page> Transcript<P> {
    pub fn new(page: P, rules: Rules) -> Self {
        Self { page, state: State::default(), rules, assistant: String::new(), user: String::new() }
    }

    /// Renders the event's blocks into `self.assistant` and `self.user`.
    fn render(&mut self, format: &Format, event: &Event<'_>) {
        let Self { state, rules, assistant, user, .. } = self;
        assistant.clear();
        user.clear();
        for block in &event.blocks {
            if let (Kind::Assistant, Block::ToolUse(call)) = (event.kind, block) {
                state.note_call(call, format, *rules);
            }
        }
        for block in &event.blocks {
            let is_tool = matches!(block, Block::ToolUse(_) | Block::ToolResult(_));
            let is_users = match event.kind {
                Kind::User => rules.whole_records || !is_tool,
                Kind::Tool => !is_tool,
                Kind::Assistant | Kind::System => false,
            };
            let side = if is_users { &mut *user } else { &mut *assistant };
            let has_turn = is_users || event.kind == Kind::Assistant || state.last == Some(Role::Assistant);
            push_line(side, |side| match block {
                Block::Wrapped { whole, .. } | Block::Injected(whole) if rules.injected => {
                    side.push_str(&whole.get())
                }
                Block::Text(words) | Block::Wrapped { words, .. } => side.push_str(&rules.clean(words.get())),
                Block::ToolUse(call) => tools::push_call(side, call, format, *rules),
                // A result with no turn to join is kept only as the answer to a known call.
                Block::ToolResult(result) => match state.kind_of(result) {
                    kind if has_turn || kind.is_some() && !rules.whole_records => {
                        tools::push_result(side, result, kind.unwrap_or_default(), *rules);
                    }
                    _ => {}
                },
                _ => {}
            });
        }
    }

    fn print_side(&mut self, role: Role, conversation: &Conversation, event: &Event<'_>) -> io::Result<()> {
        let side = strip(if role == Role::User { &self.user } else { &self.assistant });
        if side.is_empty() {
            return Ok(());
        }
        let is_noisy = self.rules.noise && conversation.origin().is_noisy;
        let side =
            if is_noisy { text::remove_noise(side.into(), self.rules.spares_code) } else { side.into() };
        let opens_turn = role == Role::User || self.state.last != Some(role);
        let piece = self.state.lay_out(role, opens_turn, strip(&side), self.rules);
        let Some(piece) = piece else { return Ok(()) };
        if role == Role::User && event.is_prompt() && conversation.format.keeps_history {
            self.state.calls_in_order.clear();
            self.state.exchanges.push((event.exchange, opening_of(piece.text).into()));
        }
        self.page.piece(conversation, event, piece)
    }

    fn print_whole(
        &mut self,
        role: Role,
        text: &str,
        conversation: &Conversation,
        event: &Event<'_>,
    ) -> io::Result<()> {
        let piece = self.state.lay_out(role, true, text, self.rules);
        piece.map_or(Ok(()), |piece| self.page.piece(conversation, event, piece))
    }

    fn print_withdrawal(
        &mut self,
        from: u32,
        conversation: &Conversation,
        event: &Event<'_>,
    ) -> io::Result<()> {
        let kept = self.state.exchanges.partition_point(|(exchange, _)| *exchange < from);
        let withdrawn = self.state.exchanges.split_off(kept);
        let Some((_, opening)) = withdrawn.first() else { return Ok(()) };
        let words: Vec<_> = opening.split(text::is_space).filter(|word| !word.is_empty()).take(6).collect();
        let marker =
            format!("[withdrawn: {} earlier exchanges, from \"{}…\"]", withdrawn.len(), words.join(" "));
        self.print_whole(Role::Withdrawal { from }, &marker, conversation, event)
    }
}

impl State {
    fn note_call(&mut self, call: &ToolUse<'_>, format: &Format, rules: Rules) {
        let kind = format.tool(&call.name.get()).map_or(ToolKind::Other, |tool| tool.kind);
        if !call.id.is_empty() {
            self.calls.insert(call.id.digest(0), kind);
        } else if !rules.mempalace_readers {
            self.calls_in_order.push_back(kind);
        }
    }

    fn kind_of(&mut self, result: &ToolResult<'_>) -> Option<ToolKind> {
        match &result.tool_use_id {
            id if id.is_empty() => self.calls_in_order.pop_front(),
            // Gemini gives a result an id even where its call has none.
            id => self.calls.get(&id.digest(0)).copied().or_else(|| self.calls_in_order.pop_front()),
        }
    }

    fn lay_out<'t>(
        &mut self,
        role: Role,
        opens_turn: bool,
        text: &'t str,
        rules: Rules,
    ) -> Option<Piece<'t>> {
        if text.is_empty() {
            return None;
        }
        let follows_gap = match (self.last.replace(role), role) {
            (None, _) | (_, Role::Plain) | (Some(Role::User), Role::Assistant) => false,
            _ => opens_turn,
        };
        Some(Piece { role, opens_turn, follows_gap, text, escapes_quotes: rules.escapes_quotes })
    }
}

/// Adds what `push` writes as a line of its own, unless it writes nothing.
pub(crate) fn push_line(text: &mut String, push: impl FnOnce(&mut String)) {
    let before = text.len();
    text.push_str(if before > 0 { "\n" } else { "" });
    let start = text.len();
    push(text);
    if text.len() == start {
        text.truncate(before);
    }
}

fn opening_of(prompt: &str) -> &str {
    text::cut_at(prompt, 60).unwrap_or(prompt)
}

impl<P: Page> Sink for Transcript<P> {
    fn wants(&self) -> Wants {
        Wants { transcript: true, ..self.page.wants() }
    }

    fn begin(&mut self, conversation: &Conversation) -> io::Result<()> {
        self.state = State::default();
        self.page.begin(conversation)
    }

    fn event(&mut self, conversation: &Conversation, event: &Event<'_>) -> io::Result<()> {
        if let Some(Rewind::From(from)) = event.rewind {
            self.print_withdrawal(from, conversation, event)?;
        }
        let role = if event.kind == Kind::User { Role::User } else { Role::Assistant };
        match &event.blocks[..] {
            _ if event.replayed => Ok(()),
            [Block::Plain(plain)] => {
                self.print_whole(Role::Plain, &plain_text(plain, self.rules), conversation, event)
            }
            [Block::Turn(turn)] => self.print_whole(role, &turn.get(), conversation, event),
            _ if event.kind == Kind::System => Ok(()),
            _ => {
                self.render(conversation.origin(), event);
                self.print_side(Role::Assistant, conversation, event)?;
                self.print_side(Role::User, conversation, event)
            }
        }
    }

    fn end(&mut self, conversation: &Conversation) -> io::Result<()> {
        self.page.end(conversation)
    }

    fn abandon(&mut self, conversation: &Conversation) -> io::Result<()> {
        self.page.abandon(conversation)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.page.flush()
    }

    fn is_satisfied(&self) -> bool {
        self.page.is_satisfied()
    }
}

fn plain_text<'t>(plain: &'t Text<'_>, rules: Rules) -> std::borrow::Cow<'t, str> {
    if rules.cleans { text::mask(plain.get()) } else { plain.get() }
}
