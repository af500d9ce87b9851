//! The main job on the command line: stamps, exit statuses, folders and manifests.

mod common;

use common::{
    Folder, claude_exchange, claude_record, claude_session, files_under, gzip, json_lines, sha256, stdout_of,
};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

const TRANSCRIPT: &str = "> Hello\nHi.\n";

fn folder_with_session() -> Folder {
    let folder = Folder::new();
    folder.write("a.jsonl", claude_exchange(0, "Hello", "Hi."));
    folder
}

#[test]
fn the_stamp_holds_the_hash_of_the_output() {
    let folder = folder_with_session();
    let stamp = format!(
        "sluice: a.jsonl format=claude-code normalize_version=3 sha256={} records=2 skipped=0\n",
        sha256(TRANSCRIPT)
    );
    assert_eq!(folder.run("a.jsonl"), (0, TRANSCRIPT.into(), stamp));
    assert_eq!(folder.run("a.jsonl --quiet"), (0, TRANSCRIPT.into(), String::new()));
    assert_eq!(stdout_of(folder.sluice("").write_stdin(gzip(folder.read("a.jsonl")))), TRANSCRIPT);
    assert_eq!(folder.run("a.jsonl --from text").1, folder.read("a.jsonl"));
}

#[test]
fn skipped_records_are_reported_once_and_fail_only_a_strict_run() {
    let folder = folder_with_session();
    folder.append("a.jsonl", "{\"secret words\n{\"type\":\"progress\"}\n{\"type\":\"hologram\"}\n[1]\n");
    let report = "sluice: a.jsonl: skipped 2 records malformed, first at line 3; \
                  skipped 1 record of unknown type \"hologram\", first at line 5\n";
    assert_eq!(folder.run("a.jsonl -q"), (0, TRANSCRIPT.into(), report.into()));
    assert_eq!(folder.run("a.jsonl -q --strict"), (1, TRANSCRIPT.into(), report.into()));
}

#[test]
fn a_bad_input_is_named_with_its_cause_and_costs_only_itself() {
    let folder = folder_with_session();
    folder.write("image", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    folder.write("other.json", r#"{"name": "shop"}"#);
    folder.write("cut.json", "{\n \"mapping\": {");
    folder.write("broken.json", "{\n \"a\": 1,\n \"b\": ?\n}\n");
    folder.write("deep.json", "[".repeat(5000));
    folder.write("table.json", format!("[{}[0]]", "[1,2],".repeat(400_000)));
    folder.write("cut.gz", &gzip("words")[..12]);
    for (file, cause) in [
        ("missing", "(os error 2)"),
        ("image", "binary data, not a transcript (--from text"),
        ("other.json", "JSON in no known format (--from text"),
        ("cut.json", "cut off"),
        ("broken.json", "invalid JSON at line 3"),
        ("deep.json", "nested past the limit of 1000"),
        ("table.json", "JSON in no known format"),
        ("cut.gz", "the gzip stream is cut off"),
    ] {
        let (status, out, err) = folder.run(&format!("-q {file} a.jsonl"));
        assert_eq!((status, &*out), (1, TRANSCRIPT), "{file}");
        assert!(err.starts_with(&format!("sluice: {file}: ")) && err.contains(cause), "{err}");
    }
}

#[test]
fn what_came_before_a_cut_is_kept_but_does_not_look_whole() {
    let folder = Folder::new();
    let whole = gzip(claude_session(2000));
    folder.write("a.gz", &whole[..whole.len() / 2]);
    let (status, text, err) = folder.run("a.gz");
    assert!(status == 1 && text.contains("> Question 500\n") && !err.contains("sha256="), "{err}");
    let record = &json_lines(&folder.run("a.gz --to jsonl").1)[0];
    assert!(record["incomplete"] == true && record.get("sha256").is_none());
    assert_eq!(folder.run("a.gz --out out").0, 1);
    assert!(files_under(folder.path("out")).is_empty());
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = folder_with_session();
    for arguments in [
        "--normalize-version 4",
        "--from nothing",
        "--threads 0",
        "--cursor state",
        "--auto-commit",
        "--follow --to jsonl",
    ] {
        let (status, out, _) = folder.run(&format!("a.jsonl {arguments}"));
        assert_eq!((status, &*out), (2, ""), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    folder.write("big.jsonl", claude_session(10_000));
    for arguments in ["big.jsonl", "big.jsonl big.jsonl --to events"] {
        let mut child =
            folder.process(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    }
}

#[test]
fn output_keeps_up_with_an_open_pipe() {
    let mut child = Folder::new()
        .process("-q")
        .current_dir(".")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for (number, kind, line) in [(0, "user", "> One"), (1, "assistant", "Two"), (2, "assistant", "Three")] {
        let record = claude_record(number, kind, line.trim_start_matches("> "));
        child.stdin.as_ref().unwrap().write_all(record.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), line);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn threads_never_change_the_output() {
    let folder = Folder::new();
    folder.write("in/big.jsonl", claude_session(6000) + "torn\n");
    (1..40).for_each(|size| _ = folder.write(format!("in/{size}.jsonl"), claude_session(size)));
    for job in ["in/big.jsonl", "in/big.jsonl --normalize-version 2", "in/big.jsonl --to chunks", "in"] {
        assert!(
            folder.run(&format!("{job} --threads 1")) == folder.run(&format!("{job} --threads 3")),
            "{job}"
        );
    }
}

#[test]
fn a_walk_takes_only_transcripts() {
    let folder = Folder::new();
    folder.write("in/shop/b.JSONL", claude_exchange(0, "Second", "2"));
    folder.write("in/shop/a", claude_exchange(0, "First", "1"));
    folder.write("in/shop/a1/subagents/agent-7f.jsonl", claude_exchange(0, "Delegated", "3"));
    folder.write("in/shop/a1/tool-results/t1.txt", "output");
    folder.write("in/.env", "TOKEN=1");
    folder.write("in/package.json", r#"{"name":"shop"}"#);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path("in"), folder.path("in/loop")).unwrap();

    let (status, out, err) = folder.run("in");
    assert_eq!((status, &*out), (0, "> First\n1\n\n\n> Second\n2\n"));
    assert!(err.ends_with("sluice: 2 read, 4 skipped, 0 failed\n"), "{err}");
    assert_eq!(folder.run("in --normalize-version 2").1, out);
    assert!(folder.run("in --subagents").1.contains("> Delegated"));
    assert!(folder.run("in --from text").1.contains("TOKEN=1"));
    assert_eq!(folder.run("in/.env").1, "TOKEN=1");
}

#[test]
fn out_gives_each_input_its_own_file_and_spares_the_inputs() {
    let folder = folder_with_session();
    folder.write("other/a.jsonl", claude_exchange(0, "Other", "Yes."));
    folder.write("a.jsonl.txt", "notes");
    assert_eq!(folder.run("a.jsonl other/a.jsonl a.jsonl.txt --out .").0, 0);
    let written =
        ["a.jsonl.txt", "a.jsonl~2.txt", "a.jsonl~3.txt", "a.jsonl.txt.txt"].map(|name| folder.read(name));
    assert_eq!(written, ["notes", TRANSCRIPT, "> Other\nYes.\n", "notes"]);

    for _ in 0..2 {
        assert_eq!(folder.run("other --to jsonl --out other/out").0, 0);
        assert_eq!(files_under(folder.path("other/out")), [folder.path("other/out/a.jsonl.jsonl")]);
    }
}

#[test]
fn a_manifest_checks_under_the_version_that_made_it() {
    let folder = folder_with_session();
    let (_, manifest, _) = folder.run("hash a.jsonl --normalize-version 2");
    assert_eq!(manifest, format!("# normalize_version=2\n{}  a.jsonl\n", sha256(TRANSCRIPT)));
    folder.write("hashes", format!("\u{feff}{}\r\n", manifest.replace('\n', "\r\n")));
    assert_eq!(folder.run("hash --check hashes"), (0, "a.jsonl: OK\n".into(), String::new()));

    folder.append("a.jsonl", claude_exchange(1, "More", "Yes."));
    let differs = "sluice: hashes: 1 of 1 hashes differ\n";
    assert_eq!(folder.run("hash --check hashes"), (1, "a.jsonl: FAILED\n".into(), differs.into()));
    folder.write("hashes", manifest.replace("=2", "=9"));
    assert!(folder.run("hash --check hashes").2.contains("unknown normalize version 9"));
}

#[cfg(target_os = "linux")]
#[test]
fn any_file_name_can_be_read_listed_and_checked() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new();
    folder.write(
        std::ffi::OsStr::from_bytes(b"in/caf\xe9\n\x1b[2J\\x.jsonl"),
        claude_exchange(0, "Hello", "Hi."),
    );
    let (status, out, err) = folder.run("in");
    assert_eq!((status, &*out, err.lines().count()), (0, TRANSCRIPT, 2));
    assert!(!err.contains('\x1b'));
    folder.write("hashes", folder.run("hash in").1);
    for job in ["hash --check hashes", "in --out out", "in --to chunks --cursor state"] {
        assert_eq!(folder.run(job).0, 0, "{job}");
    }
}

#[test]
fn every_output_masks_credentials_unless_it_is_verbatim() {
    let key = format!("ghp_{}", "A1b2".repeat(9));
    let call = |name: &str| serde_json::json!([{"type": "tool_use", "id": "t", "name": name, "input": {"command": format!("{} {key}", "x".repeat(180))}}]);
    let result = serde_json::json!([{"type": "tool_result", "tool_use_id": "t", "content": format!("{} {key}", "y".repeat(2030))}]);
    let folder = Folder::new();
    folder.write("a.jsonl", format!("{{\"type\":\"ai-title\",\"aiTitle\":\"{key}\"}}\n"));
    for (number, (kind, content)) in [
        ("user", key.clone().into()),
        ("assistant", call("Bash")),
        ("assistant", call("Run")),
        ("user", result),
    ]
    .into_iter()
    .enumerate()
    {
        folder.append("a.jsonl", claude_record(number, kind, content));
    }
    for output in ["text", "jsonl", "chunks", "events", "atif"] {
        let out = folder.run(&format!("a.jsonl --to {output}")).1;
        assert!(out.contains("[masked:github]") && !out.contains("ghp_"), "{output}: {out}");
        assert!(folder.run(&format!("a.jsonl --to {output} --verbatim")).1.contains(&key), "{output}");
    }
}

#[test]
fn trajectories_written_beside_their_logs_are_not_read_by_the_next_run() {
    let folder = folder_with_session();
    for _ in 0..3 {
        assert_eq!(folder.run(". --to atif --out .").0, 0);
        assert_eq!(
            files_under(folder.path("")),
            ["a.jsonl", "a.jsonl.atif.jsonl"].map(|name| folder.path(name))
        );
    }
}

#[test]
fn trajectories_that_got_a_number_are_not_read_by_the_next_run() {
    let folder = folder_with_session();
    for _ in 0..2 {
        assert_eq!(folder.run(". a.jsonl --to atif --out .").0, 0);
        assert_eq!(files_under(folder.path("")).len(), 3);
    }
}

#[test]
fn a_manifest_remembers_subagents() {
    let folder = folder_with_session();
    assert!(folder.run("hash a.jsonl --subagents").1.contains("\n# subagents=true\n"));
}

#[test]
fn an_option_before_a_command_is_a_wrong_call() {
    let (status, _, error) = Folder::new().run("-q search cart");
    assert!(status == 2 && error.contains("put the options after `search`"), "{error}");
}

#[test]
fn each_command_has_a_man_page() {
    let folder = Folder::new();
    assert_eq!(folder.run("man --out man").0, 0);
    assert!(folder.read("man/sluice.1").contains(r"sluice\-search(1)"));
    assert!(folder.read("man/sluice-search.1").contains(r"fixed\-strings"));
}
