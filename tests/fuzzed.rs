//! What the fuzzers found.

mod common;

use common::{Folder, Store, claude_exchange, claude_record, claude_session};
use std::io::Read;
use transcript_sluice::{ChunkOp, Input, Options, chunks, normalize};

#[test]
fn text_of_a_record_without_an_id_is_not_put_down_to_the_next() {
    let log = r#"{"type":"user","message":{"content":"Metres"}}"#.to_owned()
        + "\n"
        + &claude_record(1, "assistant", "Done");
    let mut options = Options::default();
    options.chunk_size = 4;
    let cut = chunks(log.as_bytes(), &options).map(|operation| match operation.unwrap() {
        ChunkOp::Put(chunk) => format!("{:?} {:?}", chunk.text, chunk.record_ids),
        other => panic!("{other:?}"),
    });
    assert_eq!(
        cut.collect::<Vec<_>>(),
        [r#""> Me" []"#, r#""tres" []"#, r#""\nDon" ["r1"]"#, r#""e" ["r1"]"#]
    );
}

#[test]
fn a_log_that_gives_its_session_id_late_keeps_its_chunk_ids_when_resumed() {
    let (folder, job) = (Folder::new(), "log --to chunks --cursor state --auto-commit");
    folder.write(
        "log",
        r#"{"type":"user","message":{"content":"Hello"}}"#.to_owned() + "\n" + &claude_exchange(1, "Q", "A"),
    );
    let first = folder.run(job).1;
    folder.append("log", claude_exchange(2, "More", "Yes"));
    assert_eq!(first + &folder.run(job).1, folder.run("log --to chunks").1);
}

#[test]
fn and_its_chunks_name_the_same_session_wherever_it_is_cut() {
    let lines = [
        r#"{"type":"user","message":{"content":"Hello"}}"#.to_owned() + "\n",
        claude_record(1, "assistant", "Yes"),
        claude_exchange(1, "Q", "A"),
    ];
    for cut in 1..lines.len() {
        let (folder, job) = (Folder::new(), "log --to chunks --cursor state --auto-commit");
        let mut store = Store::default();
        for part in [&lines[..cut], &lines[cut..]] {
            folder.append("log", part.concat());
            store.apply(&folder.run(job).1);
        }
        assert_eq!(store, Store::from_lines(&folder.run("log --to chunks").1), "{cut}");
    }
}

#[test]
fn a_log_with_a_damaged_opening_is_not_binary_wherever_a_read_ends() {
    let opening = format!("torn\0\n{}{}\n", claude_record(99, "user", "Q"), "x".repeat(8200));
    let log = opening.clone() + "a\nb\nc\n" + &claude_session(10);
    let expected = normalize(log.as_bytes(), &Options::default()).unwrap();
    for end in opening.len()..opening.len() + 20 {
        let (first, rest) = log.as_bytes().split_at(end);
        assert_eq!(
            normalize(Input::reader(first.chain(rest)), &Options::default()).unwrap(),
            expected,
            "{end}"
        );
    }
}

#[test]
fn a_damaged_zstd_stream_is_an_error_wherever_a_read_ends() {
    let log = claude_session(3);
    let raw_block = ((log.len() as u32) << 3).to_le_bytes();
    let reserved_block = b"\x06\0\0";
    let stream = [b"\x28\xb5\x2f\xfd\0\x58", &raw_block[..3], log.as_bytes(), reserved_block].concat();
    for end in 0..stream.len() {
        let (first, rest) = stream.split_at(end);
        let error = normalize(Input::reader(first.chain(rest)), &Options::default()).unwrap_err();
        assert!(error.to_string().contains("cannot read the zstd stream"), "{end}: {error}");
    }
}
