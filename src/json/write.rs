//! Writes a parsed value back as compact JSON that any strict parser takes.

use super::node::Node;
use super::{Json, Type, lossy};
use std::borrow::Cow;

/// A change made to each string and key.
pub type Edit<'a> = &'a dyn Fn(Cow<'_, str>) -> Cow<'_, str>;

/// Which strings an [`Edit`] has to see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edited {
    All,
    /// Those with an escape other than `\"`, `\\`, `\n`, `\r` or `\t`. The others are copied.
    UnusuallyEscaped,
}

impl Json<'_> {
    /// The value as compact JSON. `NaN` and the infinities become `null`.
    pub fn to_compact(self) -> String {
        self.to_compact_with(&|text| text, Edited::UnusuallyEscaped)
    }

    /// As [`to_compact`](Self::to_compact), with strings and keys passed through `edit`.
    pub fn to_compact_with(self, edit: Edit<'_>, edited: Edited) -> String {
        let mut writer = Writer { out: Vec::with_capacity(self.written().len()), edit, edited };
        writer.value(self);
        lossy(&writer.out).into_owned()
    }

    fn is_finite(self) -> bool {
        matches!(self.written(), digits if digits.len() < 20 && digits.iter().all(u8::is_ascii_digit))
            || self.f64().is_some_and(f64::is_finite)
    }
}

struct Writer<'a> {
    out: Vec<u8>,
    edit: Edit<'a>,
    edited: Edited,
}

impl Writer<'_> {
    fn value(&mut self, value: Json<'_>) {
        match value.kind() {
            Type::String if self.edited == Edited::All || !value.has_only_usual_escapes() => {
                self.edited(value.name());
            }
            Type::Number if !value.is_finite() => self.out.extend(b"null"),
            Type::Missing => self.out.extend(b"null"),
            Type::Null | Type::Bool | Type::Number | Type::String => self.out.extend(value.written()),
            Type::Array => self.list(*b"[]", value, Self::value),
            Type::Object => self.list(*b"{}", value, Self::member),
        }
    }

    fn list(&mut self, [open, close]: [u8; 2], list: Json<'_>, write: impl Fn(&mut Self, Json<'_>)) {
        self.out.push(open);
        for (position, child) in list.children().enumerate() {
            self.out.extend((position > 0).then_some(b','));
            write(self, child);
        }
        self.out.push(close);
    }

    fn member(&mut self, member: Json<'_>) {
        let node = &member.document.nodes[member.node];
        if self.edited == Edited::All || node.has(Node::UNUSUAL_KEY) {
            self.edited(member.key());
        } else {
            self.out.extend(&member.document.buffer[node.key_open as usize..=node.key_close as usize]);
        }
        self.out.push(b':');
        self.value(member);
    }

    fn edited(&mut self, text: Cow<'_, str>) {
        // Writing text to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.out, &(self.edit)(text));
    }
}

/// Appends `text` as a JSON string.
pub fn push_quoted(out: &mut String, text: &str) {
    out.push_str(&serde_json::to_string(text).unwrap_or_default());
}
