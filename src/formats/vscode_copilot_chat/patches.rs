//! A JSON value that patches can change. It is taken apart only as far as they reach.

use crate::json::{self, Document, Json};
use std::collections::BTreeMap;

/// How deep a value is taken apart at once: from the session down to the fields of a request.
const EAGER_DEPTH: usize = 3;
/// Real paths have at most six steps. The limit keeps a tree shallow enough to walk by recursion.
const LONGEST_PATH: usize = 32;

pub enum Tree {
    Written(Vec<u8>),
    Array(Vec<Tree>),
    Object(BTreeMap<String, Tree>),
}

impl Tree {
    pub fn new(value: Json<'_>) -> Self {
        Self::split(value, EAGER_DEPTH)
    }

    fn split(value: Json<'_>, depth: usize) -> Self {
        let child = |child| Self::split(child, depth - 1);
        if depth > 0 && value.is_array() {
            Self::Array(value.items().map(child).collect())
        } else if depth > 0 && value.is_object() {
            Self::Object(value.values().map(|value| (value.key().into_owned(), child(value))).collect())
        } else {
            Self::Written(value.written().to_vec())
        }
    }

    /// Replaces what is at the path. `None` says that the path leads nowhere.
    pub fn set(&mut self, path: Json<'_>, value: Json<'_>) -> Option<()> {
        self.at(path).map(|place| *place = Self::split(value, 0))
    }

    /// Appends items to the array at the path, after cutting it off at any `index`.
    pub fn push(&mut self, path: Json<'_>, items: Json<'_>, index: Json<'_>) -> Option<()> {
        let place = self.at(path)?.opened();
        if matches!(place, Self::Written(_)) {
            *place = Self::Array(Vec::new());
        }
        let Self::Array(array) = place else { return None };
        array.truncate(position(index).unwrap_or(usize::MAX));
        array.extend(items.items().map(|item| Self::split(item, 0)));
        Some(())
    }

    fn at(&mut self, path: Json<'_>) -> Option<&mut Self> {
        if !(1..=LONGEST_PATH).contains(&path.items().count()) {
            return None;
        }
        path.items().try_fold(self, |tree, step| match tree.opened() {
            Self::Array(items) => items.get_mut(position(step)?),
            Self::Object(members) => {
                Some(members.entry(step.str()?.into_owned()).or_insert(Self::Written(Vec::new())))
            }
            Self::Written(_) => None,
        })
    }

    fn opened(&mut self) -> &mut Self {
        if let Self::Written(bytes) = self
            && matches!(bytes.first(), Some(b'[' | b'{'))
            && let Some(document) = Document::parse(std::mem::take(bytes))
        {
            *self = Self::split(document.root(), 1);
        }
        self
    }

    pub fn into_document(self) -> Option<Document> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        Document::parse(bytes)
    }

    fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Written(bytes) if bytes.is_empty() => out.extend(b"null"),
            Self::Written(bytes) => out.extend(bytes),
            Self::Array(items) => {
                out.push(b'[');
                for (place, item) in items.into_iter().enumerate() {
                    out.extend((place > 0).then_some(b','));
                    item.write(out);
                }
                out.push(b']');
            }
            Self::Object(members) => {
                out.push(b'{');
                for (place, (key, value)) in members.into_iter().enumerate() {
                    let mut label = String::from(if place > 0 { "," } else { "" });
                    json::push_quoted(&mut label, &key);
                    out.extend(label.bytes().chain(*b":"));
                    value.write(out);
                }
                out.push(b'}');
            }
        }
    }
}

fn position(index: Json<'_>) -> Option<usize> {
    index.u64()?.try_into().ok()
}
