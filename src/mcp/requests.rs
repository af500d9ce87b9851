//! The tools' arguments. The comments are what a model reads of them.

use crate::Format;
use crate::corpus::{Filter, Query, Role, Step, UsageBy};
use anyhow::Context;
use rmcp::model::{CallToolRequestParams, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

const DEFAULT_LIMIT: usize = 20;
const MAX_LIMIT: usize = 100;
const MAX_CONTEXT: usize = 5;

/// Names an argument that is unknown or of the wrong type, which serde cannot do beside `flatten`.
/// A misspelt filter would otherwise widen the answer unnoticed. A null counts as left out.
pub fn check_arguments(tool: &Tool, request: &mut CallToolRequestParams) -> anyhow::Result<()> {
    let (Some(Value::Object(known)), Some(arguments)) =
        (tool.input_schema.get("properties"), &mut request.arguments)
    else {
        return Ok(());
    };
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in arguments {
        let schema = known.get(name).with_context(|| {
            format!("unknown argument \"{name}\": expected one of {:?}", Vec::from_iter(known.keys()))
        })?;
        // The type of an optional argument is a list that ends in "null".
        let (fits, expected) = match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("integer") => (value.is_u64(), "a whole number, 0 or more"),
            Some("boolean") => (value.is_boolean(), "true or false"),
            _ => (value.is_string(), "a string"),
        };
        anyhow::ensure!(fits, "\"{name}\" must be {expected}");
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// How many results to skip: the last reply's next_offset.
    #[serde(default)]
    pub offset: usize,
    /// The most results to give: 20 by default, 100 at most.
    pub limit: Option<usize>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.map_or(DEFAULT_LIMIT, |limit| if limit == 0 { MAX_LIMIT } else { limit.min(MAX_LIMIT) })
    }

    /// How many results it takes to fill the page and know whether another follows.
    pub fn needed(&self) -> usize {
        self.offset.saturating_add(self.limit() + 1)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    /// Only this project: its path as list_projects gives it, or its folder's name.
    project: Option<String>,
    /// Only this program's sessions, such as claude-code or codex.
    agent: Option<String>,
    /// From this local time on: 2026-03-04, 2026-03-04T10:00, today, yesterday, or an age such as 7d or 12h.
    since: Option<String>,
    /// Before this time. A date includes its whole day.
    until: Option<String>,
}

impl Scope {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        let named = |name: &str| {
            Format::named(name)
                .with_context(|| format!("unknown agent \"{name}\": expected one of {:?}", crate::formats()))
        };
        let window = Filter::between(self.since.as_deref(), self.until.as_deref())?;
        Ok(Filter {
            project: self.project.clone(),
            agent: self.agent.as_deref().map(named).transpose()?,
            ..window
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Pattern {
    /// A regular expression, as in ripgrep.
    pattern: String,
    /// Take the pattern as plain text.
    #[serde(default)]
    fixed_string: bool,
    /// Match letters in either case.
    #[serde(default)]
    ignore_case: bool,
    /// Search the calls and results of tools too.
    #[serde(default)]
    tools: bool,
    /// Only such turns.
    role: Option<Role>,
    /// How many turns to give on each side of a hit, 5 at most.
    #[serde(default)]
    context: usize,
}

impl Pattern {
    pub fn query(&self, paging: &Paging) -> Query {
        Query {
            fixed_string: self.fixed_string,
            ignore_case: self.ignore_case,
            tools: self.tools,
            roles: self.role.into_iter().collect(),
            context: self.context.min(MAX_CONTEXT),
            limit: paging.needed(),
            ..Query::new(&self.pattern)
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListSessions {
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    #[serde(flatten)]
    pub pattern: Pattern,
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    /// The id of a session or a subagent, or its first 6 or more characters.
    pub session_id: String,
    #[serde(flatten)]
    pub pattern: Pattern,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadTurn {
    /// The id of a hit or a turn. It needs no session_id.
    pub turn_id: Option<String>,
    /// The id of a session or, for a turn that has a subagent_id, that one.
    pub session_id: Option<String>,
    /// The turn's number there.
    pub turn: Option<usize>,
    /// How many characters of the text to skip: the last reply's next_offset.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Browse {
    /// The id of a session or a subagent, or its first 6 or more characters.
    pub session_id: String,
    /// The number of the first turn: a hit's turn, or the last reply's next_start.
    pub start: Option<usize>,
    /// The most turns to give: 20 by default, 100 at most.
    pub limit: Option<usize>,
    /// Give the calls and results of tools too.
    #[serde(default)]
    pub tools: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct AgentDetail {
    /// A subagent's id, or its first 6 or more characters.
    pub agent_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct TimelineRequest {
    /// The length of a period.
    #[serde(default)]
    pub by: Step,
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
pub struct UsageRequest {
    /// What each row stands for.
    #[serde(default)]
    pub by: UsageBy,
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub paging: Paging,
}
