//! What agents keep in a session's path and in the files beside it.

mod common;

use common::{Folder, json_lines, stdout_of};
use serde_json::{Value, json};
use std::path::Path;

/// A folder in which each of these goldens has the path that its agent would give it.
fn folder_of(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (golden, path) in files {
        folder.write(format!("in/{path}"), std::fs::read(format!("golden/inputs/{golden}")).unwrap());
    }
    folder
}

/// These fields of each record that the command prints.
fn printed(folder: &Folder, arguments: &str, keys: &[&str]) -> Value {
    let fields = |record: &Value| keys.iter().map(|key| record[key].clone()).collect::<Value>();
    json_lines(&folder.run(arguments).1).iter().map(fields).collect()
}

/// Input, output, cache reads and cache writes.
fn tokens(folder: &Folder, arguments: &str) -> [u64; 4] {
    let events = json_lines(&folder.run(arguments).1);
    ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]
        .map(|key| events.iter().filter_map(|event| event["usage"][key].as_u64()).sum())
}

#[test]
fn a_kimi_context_is_read_only_where_there_is_no_log() {
    let folder = folder_of(&[
        ("kimi/normal.jsonl", "0f3a/both/wire.jsonl"),
        ("kimi/context.jsonl", "0f3a/both/context.jsonl"),
        ("kimi/context.jsonl", "0f3a/both/context_1.jsonl"),
        ("kimi/context.jsonl", "0f3a/old/context.jsonl"),
        ("kimi/code.jsonl", "wd_bakery/ses_new/agents/main/wire.jsonl"),
    ]);
    folder.write("in/wd_bakery/ses_new/state.json", r#"{"title":"Trays"}"#);
    assert_eq!(
        printed(&folder, "in --to jsonl", &["session_id", "title"]),
        json!([["both", null], ["old", null], ["new", "Trays"]])
    );
}

#[test]
fn a_vs_code_log_stands_for_its_other_copies() {
    let folder = folder_of(&[
        ("vscode-copilot-chat/normal.json", "chatSessions/s.json"),
        ("vscode-copilot-chat/patches.jsonl", "chatSessions/s.jsonl"),
        ("copilot-cli/normal.jsonl", "GitHub.copilot-chat/transcripts/s.jsonl"),
    ]);
    folder.write("in/workspace.json", r#"{"folder":"file:///srv/my%20bakery"}"#);
    assert_eq!(printed(&folder, "in --to jsonl", &["title"]), json!([["Trays"]]));
    assert_eq!(printed(&folder, "in --to events", &["cwd"])[0], json!(["/srv/my bakery"]));
}

#[test]
fn patches_replace_and_remove_requests() {
    let request = |text: &str| json!({"message": {"text": text}, "response": [{"value": "Hal"}]});
    let patches = [
        json!({"kind": 0, "v": {"sessionId": "s", "requests": [request("kept"), request("removed")]}}),
        json!({"kind": 2, "k": ["requests"], "i": 1, "v": [request("edited")]}),
        json!({"kind": 2, "k": ["requests", 1, "response"], "i": 0, "v": [{"value": "Half done."}]}),
        json!({"kind": 3, "k": ["requests", 0, "response"]}),
    ];
    let folder = Folder::new();
    folder.write("log", patches.map(|patch| format!("{patch}\n")).concat());
    assert_eq!(printed(&folder, "log --to events", &["text"]), json!([["kept"], ["edited"], ["Half done."]]));
}

#[test]
fn cursor_and_copilot_sessions_are_named_by_their_folders() {
    let folder = folder_of(&[
        ("cursor/normal.jsonl", "a/agent-transcripts/s1/s1.jsonl"),
        ("copilot-cli/normal.jsonl", "b/events.jsonl"),
    ]);
    folder.write("in/b/workspace.yaml", "id: b\r\nname: 'Slow test'\r\n");
    assert_eq!(
        printed(&folder, "in --to jsonl", &["session_id", "title"]),
        json!([["s1", null], ["copilot-normal", "Slow test"]])
    );
}

#[test]
fn copilots_totals_count_each_run_once() {
    let folder = folder_of(&[("copilot-cli/messy.jsonl", "log")]);
    // Two runs that share their counters, one that starts them again, and a summary.
    assert_eq!(tokens(&folder, "in --to events"), [500 + 500 + 70, 55 + 60 + 7, 300 + 400, 0]);
}

#[test]
fn droids_totals_are_given_as_they_grow() {
    let folder = folder_of(&[("factory-droid/messy.jsonl", "s.jsonl")]);
    let run = |input: u64| {
        let settings = json!({"tokenUsage": {"inputTokens": input, "cacheReadTokens": 9}});
        folder.write("in/s.settings.json", settings.to_string());
        let message = json!({"type": "message", "message": {"role": "assistant", "content": "More."}});
        folder.append("in/s.jsonl", format!("{message}\n"));
        tokens(&folder, "in --to events --cursor state --auto-commit")
    };
    assert_eq!([run(100), run(130)], [[100, 0, 9, 0], [30, 0, 0, 0]]);

    folder.write("in/s.settings.json", json!({"tokenUsage": {"inputTokens": 1000}}).to_string());
    assert_eq!(tokens(&folder, "in --to events --cursor state --auto-commit"), [870, 0, 0, 0]);
}

#[test]
fn ids_do_not_depend_on_how_a_path_is_typed() {
    for (golden, place, name) in [
        ("cursor/normal.jsonl", "a/agent-transcripts/s1", "s1.jsonl"),
        ("slack/normal.json", "general", "2026-03-04.json"),
        ("aider/normal.md", "shop", ".aider.chat.history.md"),
    ] {
        let folder = folder_of(&[(golden, &format!("{place}/{name}"))]);
        let home = folder.path("in").join(place).canonicalize().unwrap();
        std::fs::create_dir(home.join("below")).unwrap();
        let records = |path: &Path, from: &str| {
            let mut command = folder.sluice("--to events");
            let mut records =
                json_lines(&stdout_of(command.arg(path.join(name)).current_dir(home.join(from))));
            records.iter_mut().for_each(|record| _ = record["source"].take());
            records
        };
        assert_eq!(records("".as_ref(), "."), records(&home, "."), "{golden}");
        assert_eq!(records("..".as_ref(), "below"), records(&home, "."), "{golden}");
    }
}

#[test]
fn a_subagents_log_is_known_from_within_its_folder() {
    let place = "a/agent-transcripts/s1/subagents";
    let folder = folder_of(&[("cursor/normal.jsonl", &format!("{place}/c1.jsonl"))]);
    let within = |arguments| stdout_of(folder.sluice(arguments).current_dir(folder.path("in").join(place)));
    assert_eq!(within("."), "");
    assert_ne!(within(". --subagents"), "");
}

#[cfg(unix)]
#[test]
fn sidecars_are_found_above_a_link_where_the_log_is() {
    let folder = folder_of(&[("factory-droid/messy.jsonl", "s.jsonl")]);
    folder.write("in/s.settings.json", json!({"tokenUsage": {"inputTokens": 777}}).to_string());
    std::fs::create_dir(folder.path("in/below")).unwrap();
    std::os::unix::fs::symlink(folder.path("in/below"), folder.path("link")).unwrap();
    assert_eq!(tokens(&folder, "link/../s.jsonl --to events"), [777, 0, 0, 0]);
}
