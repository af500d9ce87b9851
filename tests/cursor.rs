//! Cursors: many runs over a changing file leave a miner with what one run would give it.

mod common;

use common::{
    Folder, Store, claude_exchange, claude_record, claude_session, corpus, files_under, goldens, gzip,
    json_lines, seeded,
};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use transcript_sluice::{Cursor, Options, Output, Version, write};

const CHUNKS: &str = "--to chunks --cursor state --auto-commit";

/// Grows a log in steps that end at `cuts`, and compares the runs with one run over the whole.
fn assert_resumes(log: &Path, cuts: &[Index], version: Version) {
    let mut bytes = std::fs::read(log).unwrap();
    bytes.push(b'\n');
    let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([bytes.len()]).collect();
    ends.sort_unstable();
    let mut options = Options::default();
    (options.version, options.chunk_size) = (version, 200);
    let folder = Folder::new();
    let path = folder.path("log.jsonl");
    let (mut outputs, mut start) = ([(Output::Chunks, Vec::new()), (Output::Events, Vec::new())], 0);
    for end in ends {
        folder.append("log.jsonl", &bytes[std::mem::replace(&mut start, end)..end]);
        for (output, written) in &mut outputs {
            let mut cursor = Cursor::open(folder.path(format!("{output:?}")), *output, &options).unwrap();
            // The start of a file may be too little to tell its format by.
            let _ = cursor.write(path.as_path(), written);
            cursor.commit().unwrap();
        }
    }
    for (output, written) in outputs {
        let mut whole = Vec::new();
        let _ = write(path.as_path(), output, &options, &mut whole);
        let [written, whole] = [written, whole].map(|bytes| String::from_utf8(bytes).unwrap());
        match output {
            Output::Chunks => {
                assert_eq!(Store::from_lines(&written), Store::from_lines(&whole), "{}", log.display())
            }
            _ => assert_eq!(written, whole, "{}", log.display()),
        }
    }
}

fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

proptest! {
    #![proptest_config(seeded(5))]
    #[test]
    fn runs_over_a_growing_log_equal_one_run(cuts in prop::collection::vec(any::<Index>(), 1..7)) {
        for (_, log) in goldens().iter().filter(|(_, path)| is_log(path)) {
            assert_resumes(log, &cuts, Version::V3);
            assert_resumes(log, &cuts, Version::V2);
        }
    }
}

proptest! {
    #![proptest_config(seeded(1))]
    #[test]
    fn so_they_do_for_the_logs_of_the_corpus(cuts in prop::collection::vec(any::<Index>(), 3)) {
        for log in corpus().map(files_under).unwrap_or_default().iter().filter(|path| is_log(path)) {
            assert_resumes(log, &cuts, Version::V3);
        }
    }

    #[test]
    fn runs_that_are_killed_lose_nothing(delays in prop::collection::vec(0..60_u64, 12)) {
        let folder = Folder::new();
        let job = "log.jsonl --to chunks --cursor state --out out";
        let log = claude_session(1200);
        for (part, delay) in log.as_bytes().chunks(log.len().div_ceil(delays.len())).zip(delays) {
            folder.append("log.jsonl", part);
            let mut child = folder.process(job).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(delay));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_eq!(folder.run(job).0, 0);
        let increments = files_under(folder.path("out")).into_iter().filter(|path| is_log(path));
        let applied = Store::from_lines(&increments.map(|path| folder.read(path)).collect::<String>());
        prop_assert!(applied == Store::from_lines(&folder.run("log.jsonl --to chunks").1));
    }
}

/// The operations of a run, as `put <text>` or `delete`.
fn operations(folder: &Folder, input: &str) -> Vec<String> {
    let show = |operation: &serde_json::Value| {
        operation["text"].as_str().map_or("delete".into(), |text| format!("put {text}"))
    };
    json_lines(&folder.run(&format!("{input} {CHUNKS}")).1).iter().map(show).collect()
}

#[test]
fn only_what_was_added_comes_out_and_old_bytes_are_not_read() {
    let folder = Folder::new();
    let mut log = claude_session(1000);
    folder.write("log", &log);
    assert_eq!(operations(&folder, "log").len(), 1000);
    assert_eq!(operations(&folder, "log"), [""; 0]);

    // A change between the fingerprint's samples shows only if the old bytes are read again.
    log = log.replace("Question 30\"", "Changed! 30\"") + &claude_exchange(1000, "New", "One.");
    folder.write("log", &log);
    assert_eq!(operations(&folder, "log"), ["put > New\nOne."]);

    let record = claude_record(2002, "assistant", "Two.");
    folder.append("log", &record[..30]);
    assert_eq!(folder.run(&format!("log {CHUNKS}")), (0, String::new(), String::new()));
    folder.append("log", record[30..].trim_end());
    assert_eq!(operations(&folder, "log"), ["put > New\nOne.\nTwo."]);
}

#[test]
fn a_rewind_deletes_what_earlier_runs_put() {
    let folder = Folder::new();
    folder.write("log", claude_session(3));
    operations(&folder, "log");
    folder.append("log", claude_record(2, "user", "Instead").replace("\"r2\"", "\"other\""));
    assert_eq!(operations(&folder, "log"), ["delete", "delete", "put > Instead"]);
    folder.write("log.gz", gzip(folder.read("log")));
    assert_eq!(operations(&folder, "log.gz"), [""; 0]);
}

#[test]
fn the_memory_outlives_the_log() {
    let folder = Folder::new();
    let log = claude_session(3) + &claude_record(6, "assistant", "And more.");
    folder.write("in/log", &log);
    operations(&folder, "in");
    for remains in [
        claude_session(3),
        log[..log.len() / 2].to_owned(),
        String::new(),
        log[claude_session(1).len()..].to_owned(),
        log.clone(),
    ] {
        folder.write("in/log", remains);
        assert_eq!(operations(&folder, "in"), [""; 0]);
    }
    let mut store = Store::from_lines(&folder.run("in --to chunks").1);
    folder.write("in/log", claude_exchange(0, "Another", "Session.").replace("\"s1\"", "\"s2\""));
    store.apply(&folder.run(&format!("in {CHUNKS}")).1);
    assert_eq!(store.texts().len(), 4);
    std::fs::remove_file(folder.path("in/log")).unwrap();
    assert_eq!(operations(&folder, "in"), [""; 0]);
}

/// A claude.ai export of one conversation with these messages, each its own id.
fn export(messages: &[&str]) -> String {
    let senders = ["human", "assistant"].iter().cycle();
    let messages: Vec<_> = messages
        .iter()
        .zip(senders)
        .map(|(text, sender)| json!({"uuid": text, "sender": sender, "text": text}))
        .collect();
    json!([{"uuid": "c1", "chat_messages": messages}]).to_string()
}

#[test]
fn a_later_export_gives_only_what_changed() {
    let folder = Folder::new();
    let steps: [(&[&str], &[&str]); 7] = [
        (&["A", "a", "B", "b"], &["put > A\na", "put > B\nb"]),
        (&["A", "a", "B", "b", "C", "c"], &["put > C\nc"]),
        (&["A", "a", "B"], &[]),
        (&["A", "a", "B", "b2"], &["put > B\nb2", "delete"]),
        (&["A", "a", "D", "d"], &["put > D\nd", "delete"]),
        (&["A", "a", "B", "b"], &["put > B\nb", "delete"]),
        (&["E", "e"], &["put > E\ne", "delete", "delete"]),
    ];
    for (number, (messages, expected)) in steps.into_iter().enumerate() {
        folder.write(format!("{number}.json"), export(messages));
        assert_eq!(operations(&folder, &format!("{number}.json")), expected, "export {number}");
    }
    folder.write("events.json", export(&["A", "a"]));
    assert_eq!(folder.run("events.json --to events --cursor events --auto-commit").1.lines().count(), 2);
    folder.write("events.json", export(&["A", "a", "B"]));
    assert_eq!(folder.run("events.json --to events --cursor events --auto-commit").1.lines().count(), 1);
}

#[test]
fn into_a_pipe_the_cursor_waits_for_a_commit_and_into_a_file_it_does_not() {
    let folder = Folder::new();
    let job = "log --to chunks --cursor state";
    folder.write("log", claude_session(2));
    let first = folder.run(job);
    assert!(first.1.lines().count() == 2 && first.2.contains("`sluice commit state`"));
    assert_eq!(folder.run(job), first);
    assert_eq!(folder.run("commit state").0, 0);
    assert_eq!(folder.run(job), (0, String::new(), String::new()));

    folder.append("log", claude_exchange(2, "New", "One."));
    assert!(
        folder
            .process(job)
            .stdout(std::fs::File::create(folder.path("new")).unwrap())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!((folder.read("new").lines().count(), folder.run(job).1), (1, String::new()));
}

#[test]
fn state_that_is_damaged_in_use_or_made_otherwise_is_refused() {
    let folder = Folder::new();
    folder.write("log", claude_session(2));
    operations(&folder, "log");
    folder.append("log", claude_exchange(2, "New", "One."));
    let assert_refused = |arguments: &str, cause: &str| {
        let (status, out, err) = folder.run(arguments);
        assert!(status == 1 && out.is_empty() && err.contains(cause), "{arguments}: {err}");
    };
    assert_refused("log --to events --cursor state", "state: the cursor state was made with `--to chunks");
    assert_refused(&format!("log {CHUNKS} --chunk-size 9"), "made with");
    assert_refused("log --to chunks --cursor .", "holds other files");
    assert_refused("commit nowhere", "no cursor state");
    let cursor = Cursor::open(folder.path("state"), Output::Chunks, &Options::default()).unwrap();
    assert_refused(&format!("log {CHUNKS}"), "in use");
    drop(cursor);
    for file in ["state/blobs-0", "state/index"] {
        folder.write(file, folder.read(file).replace('1', "2").replace("cursor 2", "cursor 1"));
        assert_refused(&format!("log {CHUNKS}"), "state: the cursor state is damaged");
    }
}

#[test]
fn state_is_private_small_and_free_of_credentials() {
    let key = format!("ghp_{}", "A1b2".repeat(9));
    let queued = |operation| {
        format!("{}\n", json!({"type": "queue-operation", "operation": operation, "content": key}))
    };
    for options in ["", "--verbatim", "--normalize-version 2"] {
        let folder = Folder::new();
        let mut store = Store::default();
        for more in [claude_exchange(0, &key, &key), queued("enqueue"), queued("remove")] {
            folder.append("log", more);
            store.apply(&folder.run(&format!("log {CHUNKS} {options}")).1);
            for file in files_under(folder.path("state")) {
                assert!(!folder.read(&file).contains("A1b2"), "{options}");
                #[cfg(unix)]
                assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0);
            }
        }
        assert_eq!(store, Store::from_lines(&folder.run(&format!("log --to chunks {options}")).1));
    }

    let folder = Folder::new();
    folder.write("log", claude_session(1000));
    let size_after = |number| {
        folder.append("log", claude_exchange(number, "New", "One."));
        assert!(!operations(&folder, "log").is_empty());
        files_under(folder.path("state")).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>()
    };
    let sizes: Vec<_> = (1000..1012).map(size_after).collect();
    assert!(sizes.windows(2).any(|pair| pair[1] < pair[0]), "old state is never dropped: {sizes:?}");
}

#[cfg(unix)]
#[test]
fn follow_reads_what_is_added_and_ends_cleanly_on_ctrl_c() {
    let folder = Folder::new();
    folder.write("in/a.jsonl", claude_record(0, "user", "One"));
    let mut child = folder.process("in --follow -q").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| !line.is_empty());
    assert_eq!(lines.next().unwrap(), "> One");
    folder.append("in/a.jsonl", claude_record(1, "assistant", "Two"));
    assert_eq!(lines.next().unwrap(), "Two");
    folder.write("in/b.jsonl", claude_record(0, "user", "Three").replace("s1", "s2"));
    assert_eq!(lines.next().unwrap(), "> Three");
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), lines.next()), (Some(0), None));
}

/// `golden/cursor-state/<format version>/` is what that version stored after the first half of each
/// listed log. It is never made again.
#[cfg(target_os = "linux")]
#[test]
fn state_that_a_release_stored_goes_on_where_it_stopped() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("golden/cursor-state/1");
    for output in ["chunks", "events"] {
        // State knows a file by its absolute path, and this one is the same in every folder.
        let job =
            |state| format!("/proc/self/cwd/logs --subagents --to {output} --cursor {state} --auto-commit");
        let folder = Folder::new();
        let logs = std::fs::read_to_string(stored.join("logs.txt")).unwrap();
        let write_logs = |halves: usize| {
            for log in logs.lines() {
                let bytes = std::fs::read(Path::new("golden/inputs").join(log)).unwrap();
                folder.write(Path::new("logs").join(log), &bytes[..bytes.len() * halves / 2]);
            }
        };
        write_logs(1);
        folder.run(&job("fresh"));
        for file in files_under(stored.join(output)) {
            folder.write(Path::new("old").join(file.file_name().unwrap()), std::fs::read(&file).unwrap());
        }
        write_logs(2);
        let ((status, resumed, err), (_, expected, _)) = (folder.run(&job("old")), folder.run(&job("fresh")));
        assert_eq!((status, &resumed), (0, &expected), "{err}");
        assert!(resumed.len() < folder.run(&job("new")).1.len());
    }
}

#[test]
fn a_commit_after_a_run_that_failed_to_start_commits_nothing() {
    let folder = Folder::new();
    folder.write("log", claude_session(2));
    let lost = folder.run("log --to chunks --cursor state").1;
    assert_eq!(folder.run("log --to events --cursor state").0, 1);
    folder.run("commit state");
    assert_eq!(folder.run("log --to chunks --cursor state").1, lost);
}

#[test]
fn state_within_the_input_is_not_read_however_it_is_named() {
    let folder = Folder::new();
    folder.write("log", claude_session(2));
    let (status, _, said) = folder.run(&format!(". {CHUNKS}"));
    assert_eq!((status, &*said), (0, "sluice: 1 read, 0 skipped, 0 failed\n"));
}
