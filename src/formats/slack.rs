//! Slack's workspace export: a folder for each channel, with an array of messages for each day.
//!
//! Keeps each message as `[name] text`, a person's as a user turn and an app's as a reply, in the
//! order written. Flags Slack's own notices. Drops link previews, reactions and edit history.

use super::shared::paths;
use super::{Files, Format, Growth, Match, Reader, Recognise};
use crate::emit::Emitter;
use crate::event::{Block, Event, Kind};
use crate::json::{Document, Json};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub static FORMAT: Format = Format {
    files: Files { sidecars, in_series: is_day_file, is_exported: is_day_file, ..Files::NONE },
    growth: Growth::Rewritten,
    ..Format::new::<Slack>("slack", "Slack workspace exports", Recognise::Record(recognise))
};

/// Far deeper than Slack nests blocks, and shallow enough for any thread's stack.
const MAX_BLOCK_DEPTH: usize = 32;

fn recognise(record: Json<'_>) -> Match {
    let is_message = |message: Json<'_>| {
        let [kind, ts] = message.fields(["type", "ts"]);
        kind.is("message") && time_of(ts).is_some()
    };
    Match::sure_if(is_message(record) || is_message(record.get("messages").first()))
}

/// Seconds and a fraction, which as a float would lose digits.
fn time_of(ts: Json<'_>) -> Option<Timestamp> {
    let ts = ts.str()?;
    let (seconds, fraction) = ts.split_once('.').unwrap_or((&ts, "0"));
    let scale = 10_u32.pow(9_usize.checked_sub(fraction.len())? as u32);
    Timestamp::new(seconds.parse().ok()?, (fraction.parse::<u32>().ok()? * scale) as i32).ok()
}

fn is_day_file(path: &Path) -> bool {
    paths::stem(path, "json")
        .is_some_and(|stem| stem.len() == 10 && stem.parse::<jiff::civil::Date>().is_ok())
}

fn sidecars(path: &Path) -> Vec<PathBuf> {
    let Some(channel) = path.parent().filter(|_| is_day_file(path)) else { return Vec::new() };
    let export = channel.file_name().and(channel.parent()).map_or_else(|| channel.join(".."), Path::to_owned);
    ["org_users.json", "users.json", "channels.json", "groups.json"].map(|name| export.join(name)).into()
}

#[derive(Default, Serialize, Deserialize)]
struct Slack {
    /// The names of users and channels by id, from the export's lists.
    #[serde(skip)]
    listed: HashMap<String, String>,
    /// Those that only this conversation's messages have given.
    #[serde(skip)]
    met: HashMap<String, String>,
}

impl Reader for Slack {
    fn sidecar(&mut self, _: &Path, content: Vec<u8>, _: &mut Emitter<'_>) {
        let Some(list) = Document::parse(content) else { return };
        self.listed.extend(list.root().items().filter_map(|entry| {
            Some((entry.get("id").text().owned()?, name_in(entry.get("profile")).or_else(|| name_in(entry))?))
        }));
    }

    fn record(&mut self, record: Json<'_>, out: &mut Emitter<'_>) {
        if !out.has_begun() && is_day_file(out.path()) {
            let channel = paths::folder(&paths::full(out.path()), 1);
            out.conversation().session_id.clone_from(&channel);
            out.conversation().title = channel;
        }
        let [ts, page] = record.fields(["ts", "messages"]);
        if ts.exists() || !page.is_array() {
            return self.message(record, out);
        }
        // A saved response of the API has its newest message first.
        let mut messages: Vec<_> = page.items().collect();
        messages.sort_by_cached_key(|message| time_of(message.get("ts")));
        messages.into_iter().for_each(|message| self.message(message, out));
    }

    fn finish(&mut self, _: &mut Emitter<'_>) {
        self.met.clear();
    }
}

fn name_in(profile: Json<'_>) -> Option<String> {
    profile.fields(["display_name", "real_name", "name"]).into_iter().find_map(|name| name.text().owned())
}

/// Whether Slack writes the text of this subtype, though the message carries a `user`.
fn is_notice(subtype: &str) -> bool {
    let family = subtype.split('_').next().unwrap_or_default();
    matches!(family, "channel" | "group" | "pinned" | "unpinned" | "reminder" | "joiner" | "huddle" | "sh")
        || matches!(subtype, "bot_add" | "bot_remove" | "bot_enable" | "bot_disable" | "tombstone")
}

impl Slack {
    fn message(&mut self, message: Json<'_>, out: &mut Emitter<'_>) {
        let [kind, subtype, ts, user, text, bot_id, comment] =
            message.fields(["type", "subtype", "ts", "user", "text", "bot_id", "comment"]);
        if kind.exists() && !kind.is("message") {
            return out.unknown(&kind.name());
        }
        let subtype = subtype.name();
        let (user, text) = match &*subtype {
            "message_changed" | "message_deleted" | "message_replied" => return,
            "file_comment" => (comment.get("user").or(user), comment.get("comment").or(text)),
            "" | "bot_message" | "file_share" | "file_mention" | "me_message" | "thread_broadcast"
            | "reply_broadcast" | "slackbot_response" => (user, text),
            other if is_notice(other) => (user, text),
            other => return out.unknown(other),
        };
        let is_app = subtype == "bot_message" || bot_id.is_string() || user.is("USLACKBOT");
        let speaker = self.speaker(user, message);
        let body = body(text.name(), message, is_app);
        if body.trim().is_empty() {
            return if text.is_some() && !text.is_string() {
                out.odd()
            };
        }
        let mut turn =
            format!("[{}] ", speaker.replace(|c: char| c.is_control() || c == '[' || c == ']', "_"));
        self.push_without_markup(&mut turn, body.trim());
        let event = match is_app {
            _ if is_notice(&subtype) => Event::new(Kind::User, [Block::Injected(turn.into())]),
            true => Event::new(Kind::Assistant, [Block::Text(turn.into())]),
            false => Event::new(Kind::User, [Block::Text(turn.into())]),
        };
        out.emit(Event { id: ts.text(), ts: time_of(ts).map(|time| format!("{time:.6}")).into(), ..event });
    }

    fn name_of(&self, id: &str) -> Option<&str> {
        self.listed.get(id).or_else(|| self.met.get(id)).map(String::as_str)
    }

    fn speaker(&mut self, user: Json<'_>, message: Json<'_>) -> String {
        let id = user.name();
        if let Some(name) = self.name_of(&id) {
            return name.to_owned();
        }
        let [profile, username, bot, bot_id] =
            message.fields(["user_profile", "username", "bot_profile", "bot_id"]);
        if let Some(name) = name_in(profile).filter(|_| !id.is_empty()) {
            self.met.insert(id.into_owned(), name.clone());
            return name;
        }
        // In old messages about files, `username` is a mention.
        let username = username.text().owned().filter(|name| !name.starts_with('<'));
        let name = username.or_else(|| name_in(bot)).or_else(|| user.text().or(bot_id.text()).owned());
        name.unwrap_or_else(|| "unknown".to_owned())
    }

    /// Writes mentions and links as the app shows them, and undoes the three escapes.
    fn push_without_markup(&self, out: &mut String, text: &str) {
        let mut pieces = text.split('<');
        push_unescaped(out, pieces.next().unwrap_or_default());
        for piece in pieces {
            let rest =
                piece.split_once('>').and_then(|(span, rest)| self.push_span(out, span).map(|()| rest));
            if rest.is_none() {
                out.push('<');
            }
            push_unescaped(out, rest.unwrap_or(piece));
        }
    }

    /// `None` if what stands between the angle brackets is no markup.
    fn push_span(&self, out: &mut String, span: &str) -> Option<()> {
        let (target, label) = span.split_once('|').unwrap_or((span, ""));
        let label = Some(label).filter(|label| !label.is_empty());
        let parts: &[&str] = match (target.split_at_checked(1)?, label) {
            _ if target.contains(char::is_whitespace) && !target.starts_with('!') => return None,
            ((sign @ ("@" | "#"), id), _) => &[sign, self.name_of(id).or(label).unwrap_or(id)],
            (("!", _), Some(label)) if target.contains('^') => &[label],
            (("!", group), _) => &["@", group],
            _ if !target.contains(':') => return None,
            (_, None) => &[target],
            // A label that is the address as it was typed.
            (_, Some(label)) if is_address_of(label, target) => &[label],
            (_, Some(label)) => &[label, " (", target, ")"],
        };
        parts.iter().for_each(|part| push_unescaped(out, part));
        Some(())
    }
}

fn is_address_of(label: &str, target: &str) -> bool {
    label == target || target.split_once(':').is_some_and(|(_, rest)| rest.trim_start_matches('/') == label)
}

fn push_unescaped(out: &mut String, text: &str) {
    let mut pieces = text.split('&');
    out.push_str(pieces.next().unwrap_or_default());
    for piece in pieces {
        out.extend(match piece.split_once(';') {
            Some(("amp", rest)) => ["&", rest],
            Some(("lt", rest)) => ["<", rest],
            Some(("gt", rest)) => [">", rest],
            _ => ["&", piece],
        });
    }
}

/// All that a message says, in Slack's markup. A person's blocks repeat the text and their
/// attachments are previews, so those count only where there is no text.
fn body<'a>(text: Cow<'a, str>, message: Json<'_>, is_app: bool) -> Cow<'a, str> {
    let has_text = !text.trim().is_empty();
    if has_text && !is_app {
        return text;
    }
    let [blocks, attachments, files] = message.fields(["blocks", "attachments", "files"]);
    let (mut laid_out, mut attached) = (String::new(), String::new());
    for block in blocks.items().filter(|block| !has_text || !block.get("type").is("rich_text")) {
        push_block(&mut laid_out, block, 0);
    }
    for attachment in attachments.items() {
        let before = attached.len();
        let parts = attachment.fields(["pretext", "title", "text", "fields", "blocks"]);
        parts.into_iter().for_each(|part| push_block(&mut attached, part, 0));
        if attached.len() == before {
            push_block(&mut attached, attachment.get("fallback"), 0);
        }
    }
    let mut body = once_each(once_each(text.into_owned(), laid_out), attached);
    if body.trim().is_empty() {
        let names = files.items().filter_map(|file| file.get("name").or(file.get("title")).str());
        body.extend(names.map(|name| format!("[file: {name}]\n")));
    }
    body.into()
}

/// Both texts, unless one has no word that the other lacks.
fn once_each(first: String, second: String) -> String {
    fn words(text: &str) -> HashSet<&str> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
    }
    if first.is_empty() || second.is_empty() {
        return first + &second;
    }
    let (in_first, in_second) = (words(&first), words(&second));
    match (in_second.is_subset(&in_first), in_first.is_subset(&in_second)) {
        (true, _) => first,
        (_, true) => second,
        _ => format!("{}\n{second}", first.trim_end()),
    }
}

/// Writes a block, or any part of one, as markup. Buttons and menus are left out.
fn push_block(out: &mut String, block: Json<'_>, depth: usize) {
    let [kind, text, url, name] = block.fields(["type", "text", "url", "name"]);
    match &*kind.name() {
        _ if depth > MAX_BLOCK_DEPTH => {}
        "actions" | "input" => {}
        "text" => out.push_str(&text.name().replace('&', "&amp;").replace('<', "&lt;")),
        "link" => out.extend(["<", &url.name(), "|", &text.name(), ">"]),
        "emoji" => out.extend([":", &name.name(), ":"]),
        "user" => out.extend(["<@", &block.get("user_id").name(), ">"]),
        "usergroup" => out.extend(["<@", &block.get("usergroup_id").name(), ">"]),
        "channel" => out.extend(["<#", &block.get("channel_id").name(), ">"]),
        "broadcast" => out.extend(["<!", &block.get("range").name(), ">"]),
        _ => {
            out.push_str(&block.name());
            let parts = block.fields(["title", "text", "value", "fields", "elements", "rows"]);
            let parts = block.items().chain(parts).filter(|part| part.is_some());
            parts.for_each(|part| push_block(out, part, depth + 1));
            // An array of inline elements is one line, which the object around it ends.
            if !block.is_array() && !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
        }
    }
}
