//! Which of an agent's files a walk takes, and what is counted when several hold the same turns.

mod common;

use common::{Folder, claude_record, json_lines};
use serde_json::{Value, json};

const THREAD: &str = "019df210-0000-7000-8000-000000000001";

fn golden(name: &str) -> Vec<u8> {
    std::fs::read(format!("golden/inputs/{name}")).unwrap()
}

fn rollout(ids: &str) -> String {
    format!("rollout-2026-05-04T10-00-00-{ids}.jsonl")
}

/// One field of each record that a command prints.
fn column(folder: &Folder, command: &str, field: &str) -> Vec<Value> {
    json_lines(&folder.run(command).1).iter().map(|record| record[field].clone()).collect()
}

#[test]
fn a_compressed_rollout_is_read_until_it_has_a_plain_twin() {
    let (folder, log) = (Folder::new(), golden("codex/normal.jsonl"));
    let sources = || column(&folder, ". --to jsonl", "source");
    let is_only = |suffix: &str| matches!(&sources()[..], [Value::String(name)] if name.ends_with(suffix));
    folder.write(rollout(THREAD) + ".zst", zstd::encode_all(&log[..], 1).unwrap());
    assert!(is_only(".zst"));
    folder.write(rollout(THREAD), &log);
    assert!(is_only(".jsonl"));
}

#[test]
fn subagents_and_forks_add_only_their_own_tokens() {
    let folder = Folder::new();
    folder.write(rollout(THREAD), golden("codex/normal.jsonl"));
    folder.write(rollout("fork"), golden("codex/early-fork.jsonl"));
    folder.write(rollout("helper"), golden("codex/subagent.jsonl"));
    assert_eq!(column(&folder, ". --to jsonl", "text").len(), 2);
    assert_eq!(column(&folder, ". --to jsonl --subagents", "text").len(), 3);

    let report: Value = serde_json::from_str(&folder.run("usage --json .").1).unwrap();
    let expected = json!({
        "input_tokens": 1100 + 400 + 300,
        "output_tokens": 90 + 5 + 3,
        "cache_read_tokens": 1100,
        "cache_write_tokens": 0,
    });
    assert_eq!(report["totals"], expected);
}

#[test]
fn rollouts_of_one_thread_do_not_share_chunk_ids() {
    let folder = Folder::new();
    folder.write(rollout(THREAD), golden("codex/normal.jsonl"));
    folder.write(rollout(&format!("{THREAD}_second")), golden("codex/normal.jsonl"));
    assert_eq!(column(&folder, ". --to chunks", "session_id"), [THREAD, THREAD]);
    let ids = column(&folder, ". --to chunks", "id");
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_resumed_gemini_session_is_read_once_and_in_its_project() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("tides/chats")).unwrap();
    folder.write("tides/.project_root", "/srv/tides\n");
    folder.write("tides/chats/session-7c1e52d0.json", golden("gemini-cli/normal.json"));
    folder.write("tides/chats/session-7c1e52d0.jsonl", golden("gemini-cli/messy.jsonl"));
    assert_eq!(column(&folder, "tides --to jsonl", "text").len(), 1);
    assert_eq!(column(&folder, "tides --to events", "id")[0], "ctx");
    assert_eq!(column(&folder, "tides --to events", "cwd")[0], "/srv/tides");
}

#[test]
fn the_prompts_of_a_reverted_thread_are_the_persons() {
    let prompts = |ids: &str| {
        let folder = Folder::new();
        folder.write(rollout(ids), golden("codex/normal.jsonl"));
        assert!(!folder.run("search . .").1.contains("subagent of"));
        column(&folder, "timeline --json .", "projects")[0][0]["prompts"].as_u64().unwrap()
    };
    assert!(prompts(THREAD) > 0);
    assert_eq!(prompts(&format!("{THREAD}_second")), prompts(THREAD));
}

#[test]
fn a_goal_is_the_programs_only_if_nothing_else_is_said() {
    let folder = Folder::new();
    let typed = ["<goal>Ship it</goal>\nStart with the tests.", "Plan this:\n<goal>\nShip it\n</goal>"];
    let prompts = ["<goal>Keep going</goal>", typed[0], "<tick>10:00</tick>", typed[1]];
    folder.write(
        "log",
        prompts.iter().enumerate().map(|(at, prompt)| claude_record(at, "user", *prompt)).collect::<String>(),
    );
    assert_eq!(folder.run("log").1, format!("> {}\n\n> {}\n", typed[0], typed[1]));
}

#[test]
fn a_local_servers_short_ids_are_not_taken_for_one_response() {
    let folder = Folder::new();
    for (name, ts) in
        [("a", "2026-03-04T10:00:00Z"), ("fork", "2026-03-04T10:00:00Z"), ("b", "2026-03-05T10:00:00Z")]
    {
        let message = json!({"id": "chatcmpl-1", "content": "Yes", "usage": {"output_tokens": 10}});
        folder.write(
            name,
            json!({"type": "assistant", "sessionId": name, "timestamp": ts, "message": message}).to_string(),
        );
    }
    assert_eq!(column(&folder, "usage --json .", "totals")[0]["output_tokens"], 20);
}
