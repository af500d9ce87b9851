//! Whose a conversation is: from its records, and from its file's name where that knows better.

use super::Corpus;
use super::discover::Log;
use super::turns::clean;
use crate::event::Conversation;
use crate::formats::shared::paths::uncompressed_name;
use serde::Serialize;

/// Where a conversation belongs. Credentials are masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The session's id. For a subagent, its parent's.
    pub session_id: String,
    /// Set for a subagent's log, and for any other that continues a session in a file of its own.
    pub subagent_id: Option<String>,
    /// The format's name.
    pub agent: &'static str,
    /// The folder that the session started in or, failing that, what its path says.
    pub project: Option<String>,
    /// The file.
    pub source: String,
    /// Whether a model wrote its prompts.
    #[serde(skip)]
    pub(crate) is_subagent: bool,
    /// How many conversations its input held before it.
    #[serde(skip)]
    pub(crate) ordinal: usize,
}

impl Origin {
    /// The subagent's id, or else the session's.
    pub fn id(&self) -> &str {
        self.subagent_id.as_ref().unwrap_or(&self.session_id)
    }
}

impl Corpus {
    pub(super) fn origin(&self, log: &Log, conversation: &Conversation, ordinal: usize) -> Origin {
        let Conversation { source, format, agent_id, .. } = conversation;
        let of_member = (*source != log.path).then(|| (format.files.session)(source)).flatten();
        let name = of_member.as_ref().or_else(|| log.name_in(format));
        let parent_id = name.and_then(|name| name.parent_id.as_deref());
        let own_id = name.map(|name| &*name.id);
        let subagent_id = agent_id.as_deref().or(own_id.filter(|_| parent_id.is_some()));

        // A resumed session can open with the records of the one before it.
        let named_id = match subagent_id {
            Some(_) => parent_id.filter(|id| !id.is_empty()),
            None => own_id.filter(|_| conversation.position == 0),
        };
        let session_id =
            named_id.filter(|id| is_uuid(id)).or(conversation.session_id.as_deref()).or(named_id);
        let from_file = || {
            let stem = uncompressed_name(source).file_stem().unwrap_or_default().display().to_string();
            if conversation.position == 0 { stem } else { format!("{stem}#{}", conversation.position + 1) }
        };

        // A subagent may work in a folder of its own.
        let parent =
            log.parent.and_then(|place| self.logs.get(place)).filter(|parent| parent.parent.is_none());
        let parents_project = parent.and_then(|parent| self.head(parent)?.project.as_deref());
        let project = parents_project.or(conversation.cwd.as_deref()).or_else(|| name?.project.as_deref());
        Origin {
            session_id: clean(&session_id.map_or_else(from_file, str::to_owned)),
            subagent_id: subagent_id.map(clean),
            agent: format.name,
            project: project.map(clean),
            source: clean(&source.to_string_lossy()),
            is_subagent: subagent_id.is_some() && !conversation.is_continuation,
            ordinal,
        }
    }
}

/// Only a program gives a file such a name. Any other may be a person's name for a copy.
pub(super) fn is_uuid(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}
