//! Zips as ChatGPT, claude.ai and Slack deliver them, and the exports inside.

mod common;

use common::{Folder, claude_exchange, files_under, gzip, json_lines};
use serde_json::{Value, json};
use std::io::{Cursor, Write};
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

fn zip_by(method: CompressionMethod, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    zip_by(CompressionMethod::Deflated, members)
}

fn bytes(value: Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

/// A ChatGPT export with a conversation of one prompt for each of these.
fn chatgpt(prompts: &[&str]) -> Vec<u8> {
    let conversation = |prompt: &&str| {
        let message = json!({"author": {"role": "user"}, "content": {"parts": [prompt]}});
        json!({"id": prompt, "current_node": "n", "mapping": {"n": {"parent": null, "message": message}}})
    };
    bytes(prompts.iter().map(conversation).collect())
}

fn claude_ai(prompts: &[&str]) -> Vec<u8> {
    let conversation =
        |prompt: &&str| json!({"uuid": prompt, "chat_messages": [{"sender": "human", "text": prompt}]});
    bytes(prompts.iter().map(conversation).collect())
}

fn texts(jsonl: &str) -> Vec<String> {
    json_lines(jsonl).iter().map(|record| record["text"].as_str().unwrap().to_owned()).collect()
}

/// The exit status, each conversation's text, and standard error. A path and a pipe must agree.
fn read(archive: &[u8]) -> (i32, Vec<String>, String) {
    let folder = Folder::new();
    folder.write("export.zip", archive);
    let (status, out, err) = folder.run("export.zip --to jsonl");
    let piped = folder.sluice("--to jsonl").write_stdin(archive).assert().code(status);
    assert_eq!(texts(str::from_utf8(&piped.get_output().stdout).unwrap()), texts(&out));
    (status, texts(&out), err)
}

fn assert_reads(archive: &[u8], expected: &[&str]) {
    let (status, texts, err) = read(archive);
    assert_eq!(texts, expected);
    assert_eq!((status, &*err), (0, ""));
}

#[test]
fn chatgpt_shards_are_read_in_order_and_all_else_is_passed_over() {
    let export = zip(&[
        ("conversations-001.json", chatgpt(&["C"])),
        ("chat.html", b"<html><script>var jsonData = []</script></html>".into()),
        ("conversations-000.json", chatgpt(&["A", "B"])),
        ("user.json", bytes(json!({"id": "user-1", "email": "a@example.org"}))),
        ("message_feedback.json", bytes(json!([]))),
        ("shared_conversations.json", bytes(json!([{"id": "s", "conversation_id": "A", "title": "A"}]))),
        ("file-1.dat", b"\x89PNG\r\n\x1a\n\0\0\0".into()),
        ("file-2.dat", b"An uploaded note".into()),
        ("file-3.dat", zip(&[("word/document.xml", b"<document/>".into())])),
        ("__MACOSX/conversations-000.json", chatgpt(&["A copy"])),
    ]);
    assert_reads(&export, &["> A\n", "> B\n", "> C\n"]);
}

#[test]
fn containers_nest() {
    let inner = zip(&[("conversations-000.json", chatgpt(&["A"])), ("more.json.gz", gzip(chatgpt(&["B"])))]);
    let outer = zip(&[
        ("User Online Activity/Conversations_1-chatgpt-0001.zip", inner),
        ("report.csv", b"a,b".into()),
    ]);
    assert_reads(&outer, &["> A\n", "> B\n"]);
    assert_reads(&gzip(outer), &["> A\n", "> B\n"]);
}

#[test]
fn a_claude_ai_export_gives_only_its_conversations() {
    let export = zip(&[
        ("users.json", bytes(json!([{"uuid": "u", "full_name": "A Person"}]))),
        ("projects.json", bytes(json!([{"uuid": "p", "name": "P", "docs": [{"content": "A document"}]}]))),
        ("memories.json", bytes(json!([{"conversations_memory": "Keeps bees", "account_uuid": "u"}]))),
        ("conversations.json", claude_ai(&["A", "B"])),
    ]);
    assert_reads(&export, &["> A\n", "> B\n"]);
}

#[test]
fn a_slack_channel_is_one_conversation_with_names_zipped_or_not() {
    let day = |ts: &str, user: &str, text: &str| {
        bytes(json!([{"type": "message", "ts": ts, "user": user, "text": text}]))
    };
    let users = json!([
        {"id": "U1", "name": "p1", "profile": {"display_name": "potter", "real_name": "Potter One"}},
        {"id": "U2", "name": "g2", "profile": {"display_name": "", "real_name": "Glazer Two"}},
    ]);
    let members = [
        ("users.json", bytes(users)),
        ("channels.json", bytes(json!([{"id": "C2", "name": "random"}]))),
        ("integration_logs.json", bytes(json!([{"user_id": "U1", "date": "1772618400"}]))),
        ("general/2026-03-05.json", day("1772704800.000100", "U2", "Ask in <#C2>")),
        ("general/2026-03-04.json", day("1772618400.000100", "U1", "<@U2> is it dry?")),
        ("general/2026-03-04.json.txt", b"A note".to_vec()),
        ("general/2026-03-06.json", bytes(json!([]))),
        ("random/2026-03-04.json", day("1772618500.000100", "U2", "Hello <@U3>")),
    ];
    let expected = [
        "> [potter] @Glazer Two is it dry?\n\n> [Glazer Two] Ask in #random\n",
        "> [Glazer Two] Hello @U3\n",
    ];
    assert_reads(&zip(&members), &expected);

    let folder = Folder::new();
    for (name, content) in &members {
        folder.write(format!("export/{name}"), content);
    }
    assert_eq!(texts(&folder.run("export --to jsonl").1), expected);
    assert_eq!(texts(&folder.run("export/random/2026-03-04.json --to jsonl").1), expected[1..]);
    let within = folder.sluice(". --to jsonl").current_dir(folder.path("export/general")).output().unwrap();
    assert_eq!(texts(str::from_utf8(&within.stdout).unwrap()), expected[..1]);
}

#[test]
fn a_bad_member_costs_only_itself() {
    let cut = chatgpt(&["B", "Lost"]);
    let members = [
        ("0.json", chatgpt(&["A"])),
        ("1.json", cut[..cut.len() - 9].into()),
        ("2.zip", b"PK\x03\x04 and no more".into()),
        ("3.json", chatgpt(&["C"])),
    ];
    let (status, texts, err) = read(&zip(&members));
    assert_eq!((status, texts), (1, ["> A\n", "> B\n", "> C\n"].map(String::from).into()));
    assert!(
        err.contains("1.json: the JSON is cut off") && err.contains("2.zip: cannot read the zip"),
        "{err}"
    );
}

#[test]
fn a_member_that_fails_its_checksum_is_reported() {
    let mut export =
        zip_by(CompressionMethod::Stored, &[("0.json", chatgpt(&["Spoilt"])), ("1.json", chatgpt(&["B"]))]);
    let spoilt = export.windows(6).position(|window| window == b"Spoilt").unwrap();
    export[spoilt] = b's';
    let (status, texts, err) = read(&export);
    assert_eq!((status, texts.last().unwrap().as_str()), (1, "> B\n"));
    assert!(err.contains("0.json: "), "{err}");
}

#[test]
fn a_first_shard_that_is_cut_off_in_its_first_conversation_is_reported() {
    let cut = chatgpt(&["Lost"]);
    let members = [
        ("conversations-000.json", cut[..cut.len() - 9].into()),
        ("conversations-001.json", chatgpt(&["B"])),
    ];
    let (status, texts, err) = read(&zip(&members));
    assert_eq!((status, texts), (1, vec!["> B\n".to_owned()]));
    assert!(err.contains("conversations-000.json: the JSON is cut off"), "{err}");
}

#[test]
fn a_zip_that_is_cut_off_or_holds_no_transcript_is_an_error() {
    let export = zip(&[("conversations.json", chatgpt(&["A"]))]);
    for (archive, cause) in [
        (&export[..export.len() - 30], "cannot read the zip"),
        (&zip(&[("notes.txt", b"A note".into())]), "holds no transcript"),
    ] {
        let (status, texts, err) = read(archive);
        assert_eq!((status, texts.len()), (1, 0));
        assert!(err.contains("export.zip: ") && err.contains(cause), "{err}");
    }
}

#[test]
fn a_members_name_never_becomes_a_path() {
    let folder = Folder::new();
    let absolute = folder.path("absolute.json");
    let names = ["../../up.json", absolute.to_str().unwrap(), "..\\back.json", "line\nbreak\x1b[2J.json"];
    let mut members: Vec<_> = names.iter().map(|name| (*name, chatgpt(&["A"]))).collect();
    members.push(("bad\x1b[2J.zip", b"PK\x03\x04 and no more".into()));
    let archive = folder.write("in/export.zip", zip(&members));
    let (_, _, err) = folder.run("in/export.zip --to jsonl --out a/b/out");
    assert!(err.contains("cannot read the zip") && !err.contains('\x1b'), "{err:?}");
    assert_eq!(files_under(folder.path("")), [folder.path("a/b/out/export.zip.jsonl"), archive]);
    assert_eq!(texts(&folder.read("a/b/out/export.zip.jsonl")), ["> A\n"; 4]);
}

#[test]
fn an_export_in_a_wrapping_object_is_read_a_conversation_at_a_time() {
    let prompts: Vec<_> = (0..20_000).map(|number| format!("Prompt {number}")).collect();
    let prompts: Vec<_> = prompts.iter().map(String::as_str).collect();
    for export in [chatgpt(&prompts), claude_ai(&prompts)] {
        let folder = Folder::new();
        let wrapped =
            [br#"{"by": {"data": []}, "conversations": "#, &export[..], br#", "tags": [{"a": "]}"}]}"#]
                .concat();
        folder.write("plain.json", export);
        folder.write("wrapped.json", &wrapped);
        folder.write("cut.json", &wrapped[..wrapped.len() - 1]);
        let whole = folder.run("plain.json --quiet");
        assert_eq!(whole.1.matches("> Prompt").count(), prompts.len());
        // As one record it would be over the limit.
        assert_eq!(folder.run("wrapped.json --quiet --max-record-bytes 1000"), whole);
        let (status, out, _) = folder.run("cut.json");
        assert_eq!((status, out), (1, whole.1));
    }
}

#[test]
fn slack_blocks_nested_past_all_reason_cost_only_their_message() {
    let blocks = "[".repeat(990) + &"]".repeat(990);
    let day = format!(
        r#"[{{"type":"message","ts":"1.1","blocks":{blocks}}}, {{"ts":"1.2","user":"U1","text":"Hi"}}]"#
    );
    assert_reads(&zip(&[("general/2026-03-04.json", day.into())]), &["> [U1] Hi\n"]);
}

#[test]
fn a_cursor_reads_an_archive_again_when_subagents_are_asked_for() {
    let folder = Folder::new();
    let log = claude_exchange(0, "Check the docs", "They are fine.");
    folder.write(
        "a.zip",
        zip(&[
            ("p/s.jsonl", claude_exchange(0, "Hello", "Yes.").into()),
            ("p/s/subagents/agent-1.jsonl", log.replace("s1", "s2").into()),
        ]),
    );
    let job = "a.zip --to chunks --cursor state --auto-commit";
    assert!(!folder.run(job).1.contains("Check the docs"));
    assert!(folder.run(&format!("{job} --subagents")).1.contains("Check the docs"));
}

#[test]
fn what_the_compressors_can_write_is_read() {
    let (first, second) = (claude_exchange(0, "A", "Yes."), claude_exchange(1, "B", "No."));
    let expected = ["> A\nYes.\n\n> B\nNo.\n"];
    let log = Vec::from(first.clone() + &second);
    assert_reads(&[gzip(first), vec![0; 3], gzip(second), vec![0; 100_000]].concat(), &expected);
    assert_reads(&zip_by(CompressionMethod::Zstd, &[("a.jsonl", log.clone())]), &expected);
    assert_reads(&[b"PK\x07\x08".to_vec(), zip(&[("a.jsonl", log.clone())])].concat(), &expected);

    let mut long_window = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long_window.window_log(28).unwrap();
    long_window.write_all(&log).unwrap();
    assert_reads(&long_window.finish().unwrap(), &expected);

    // Deflate64 reads a short member as deflate does, so only the method's number has to change.
    let mut deflate64 = zip(&[("a.jsonl", log)]);
    let directory = deflate64.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    (deflate64[8], deflate64[directory + 10]) = (9, 9);
    assert_reads(&deflate64, &expected);
}

#[test]
fn a_member_that_another_of_its_name_hides_is_reported() {
    let with_twins = |members: &[(&str, Vec<u8>)]| {
        let mut export = zip(members);
        while let Some(name) = export.windows(5).position(|window| window == b"twin1") {
            export[name + 4] = b'0';
        }
        export
    };
    let (status, texts, err) =
        read(&with_twins(&[("twin0.json", chatgpt(&["A"])), ("twin1.json", chatgpt(&["B"]))]));
    assert_eq!((status, texts), (1, vec!["> B\n".to_owned()]));
    assert!(err.contains("twin0.json: several members have this name"), "{err}");

    let members = [("twin0.png", Vec::new()), ("twin1.png", Vec::new()), ("a.json", chatgpt(&["A"]))];
    assert_reads(&with_twins(&members), &["> A\n"]);
}

#[test]
fn a_tar_is_not_taken_for_one_damaged_log() {
    for magic in [b"ustar\x0000", b"ustar  \0"] {
        let mut tar = b"a.jsonl".to_vec();
        tar.resize(257, 0);
        tar.extend(magic);
        tar.resize(512, 0);
        tar.extend((0..9).flat_map(|number| claude_exchange(number, "A", "Yes.").into_bytes()));
        for archive in [gzip(&tar), tar] {
            let (status, texts, err) = read(&archive);
            assert_eq!((status, texts.len()), (1, 0));
            assert!(err.contains("export.zip: a tar archive: unpack it first"), "{err}");
        }
    }
}
