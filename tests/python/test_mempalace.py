"""The real MemPalace mines into a real palace, stock and through sluice."""

import gzip
import importlib.util
import json
import os
import shutil
import struct
import threading
import time
from pathlib import Path

import pytest

from palaces import SCRIPTS, Embedder, Palace, vector
from sessions import INPUTS, NORMAL, REPORTED, append, exchange, log

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the harness knows only POSIX environments")
KEPT = ("wing", "room", "hall", "entities", "chunk_index", "chunk_total", "content_hash", "source_mtime")
SECRET = "ghp_" + "a1B2" * 9
WHO_READS = "import mempalace.convo_miner as m; print(m.normalize_conversations.__module__)"


@pytest.fixture
def palace(tmp_path):
    with Embedder() as embedder:
        threading.Thread(target=embedder.serve_forever, args=[0.01]).start()
        try:
            yield Palace(tmp_path, embedder)
        finally:
            embedder.shutdown()


def assert_vectors_are_of(palace, model):
    for row in palace.rows().values():
        assert row["vector"] == pytest.approx(vector(model, row["text"]), abs=1e-5)


def test_version_2_gives_the_stock_drawers_and_disable_undoes_the_switch(palace):
    for name in ["06-cc-prompt-typed-mid-turn.jsonl", "15-chatgpt-regenerated-reply.json"]:
        shutil.copy(REPORTED / name, palace.logs)
    shutil.copy(NORMAL, palace.logs)
    shutil.copy(INPUTS / "text/normal.md", palace.logs)
    (palace.logs / "long.jsonl").write_bytes(log(30) + exchange(31, prompt=f"Use {SECRET}", parent=28))
    (palace.logs / "empty.jsonl").touch()
    before = sorted(palace.packages.iterdir())
    assert "disabled" in palace.switch("status")
    palace.mine()
    stock, dates = palace.drawers(*KEPT), palace.drawers("authored_at")

    palace.start_afresh()
    palace.switch("enable", "--normalize-version", "2")
    assert "normalize version 2" in palace.switch("status")
    palace.mine()
    assert palace.drawers(*KEPT) == stock
    logs = [key for key, row in palace.rows().items() if row["source_file"].endswith(".jsonl")]
    ours = palace.drawers("authored_at")
    assert [ours[key] for key in logs] == [dates[key] for key in logs]
    assert any("sluice_embedder" in row for row in palace.rows().values())

    palace.start_afresh()
    palace.switch("enable")
    palace.switch("disable")
    assert sorted(palace.packages.iterdir()) == before
    palace.mine()
    assert palace.drawers(*KEPT) == stock
    assert not any("sluice_embedder" in row for row in palace.rows().values())


def test_it_mines_what_stock_cannot(palace):
    cases = {case["file"]: case for case in json.loads((REPORTED / "expect.json").read_bytes())}
    names = [name for name in cases if name[:2] in ("03", "08", "09", "10", "16", "22")]
    for name in names:
        shutil.copy(REPORTED / name, palace.logs)
    with (palace.logs / "09-codex-compressed.jsonl.zst").open("r+b") as large:
        # A frame that zstd skips takes it over 500 MB, without the time or the disk.
        large.seek(0, os.SEEK_END)
        large.write(struct.pack("<II", 0x184D2A50, 501 << 20))
        large.truncate(large.tell() + (501 << 20))
    (palace.logs / "dated.gz").write_bytes(gzip.compress(log(3)))
    (palace.logs / "photo.png").write_bytes(b"\x89PNG\0\0")
    (palace.logs / "build.py").write_text("print('no transcript')\n")
    palace.switch("enable")
    palace.mine()

    texts = palace.texts()
    assert texts.keys() == {*names, "dated.gz"}
    for name in names:
        withdrawn = cases[name].get("withdrawn", [])
        assert all(words in texts[name] for words in cases[name]["contains"] if words not in withdrawn), name
        absent = [*cases[name].get("lacks", []), *withdrawn, "[withdrawn", '{"']
        assert not any(words in texts[name] for words in absent), name
    dates = {row["authored_at"] for row in palace.rows().values() if "dated" in row["source_file"]}
    assert dates == {"2026-03-04T00:03:00.000Z"}


def test_it_takes_every_format_and_no_superseded_file(palace):
    for file in INPUTS.glob("*/normal.*"):
        shutil.copy(file, palace.logs / f"{file.parent.name}-{file.name}")
    expected = {file.name for file in palace.logs.iterdir()}
    shutil.copy(REPORTED / "10-gemini-log-with-rewind.jsonl", palace.logs / "session-resumed.jsonl")
    said = [{"id": "1", "type": "user", "content": "Before it was resumed"}]
    earlier = {
        "sessionId": "resumed",
        "projectHash": "0",
        "startTime": "2026-03-04T10:00:00Z",
        "messages": said,
    }
    for name in "session-resumed.json", "session-alone.json":
        (palace.logs / name).write_text(json.dumps(earlier))
    palace.switch("enable")
    assert "duplicate" not in palace.mine()
    assert palace.texts().keys() == expected | {"session-resumed.jsonl", "session-alone.json"}


def test_a_grown_session_embeds_only_its_new_chunks(palace):
    session = palace.logs / "session.jsonl"
    session.write_bytes(log(120))
    palace.mine()
    assert len(palace.embedder.texts) == len(palace.rows()) == 120

    palace.switch("enable")
    append(session, exchange(121))
    palace.mine()
    # Stock drawers do not name their model, so one is embedded again to compare.
    assert len(palace.embedder.texts) == 2

    append(session, exchange(122))
    palace.mine()
    assert [text[:22] for text in palace.embedder.texts] == ["> What does firing 122"]
    assert_vectors_are_of(palace, "first")
    grown = palace.drawers(*KEPT, "authored_at")
    palace.start_afresh()
    palace.mine()
    assert grown == palace.drawers(*KEPT, "authored_at") and len(grown) == 122


def test_vectors_follow_text_that_moves_but_not_a_model_that_changes(palace):
    session = palace.logs / "session.jsonl"
    session.write_bytes(log(9))
    palace.switch("enable")
    palace.mine()

    session.write_bytes(b"".join(map(exchange, range(4, 11))))
    palace.mine()
    assert len(palace.embedder.texts) == 1 and len(palace.rows()) == 7
    assert_vectors_are_of(palace, "first")

    palace.environment["MEMPALACE_EMBEDDING_API_MODEL"] = "second"
    append(session, exchange(11))
    palace.mine()
    assert_vectors_are_of(palace, "second")


def test_a_rewind_takes_drawers_away(palace):
    session, rollout = palace.logs / "session.jsonl", palace.logs / "rollout.jsonl"
    session.write_bytes(log(6))
    lines = (REPORTED / "22-codex-rolled-back-turn.jsonl").read_bytes().splitlines(keepends=True)
    rollout.write_bytes(b"".join(lines[:8]))
    palace.switch("enable")
    palace.mine()
    assert "firing 5" in palace.texts()["session.jsonl"] and "reef tank" in palace.texts()["rollout.jsonl"]

    append(session, exchange(7, parent=3))
    append(rollout, next(line for line in lines if b"thread_rolled_back" in line))
    palace.mine()
    texts = palace.texts()
    assert [number for number in range(8) if f"firing {number}" in texts["session.jsonl"]] == [1, 2, 3, 7]
    assert "reef tank" not in texts["rollout.jsonl"]


def test_no_failure_marks_a_file_done_or_costs_it_its_drawers(palace):
    damage = {
        "binary.jsonl": b"\0\x01\x02" * 99,
        "cut.jsonl.gz": gzip.compress(log(9))[:-20],
        "foreign.jsonl": b'{"tabs": 4}',
        "newer.jsonl": b'{"type":"summary","summary":"","leafUuid":"a1"}\n{"type":"user_v9","text":"Hello"}\n',
    }
    for name in damage:
        (palace.logs / name).write_bytes(log(3, session=name))
    palace.switch("enable")
    palace.mine()
    before = palace.rows()

    for name, content in damage.items():
        (palace.logs / name).write_bytes(content)
    (palace.logs / "never-read.json").write_bytes(b'{"tabs": 8}')
    said = palace.mine()
    assert all(f"Skipping {palace.logs / name}: " in said for name in [*damage, "never-read.json"])
    assert palace.rows() == before

    for name in damage:
        (palace.logs / name).write_bytes(log(4, session=name))
    palace.embedder.is_down = True
    palace.mine(status=1)
    assert palace.rows() == before

    palace.embedder.is_down = False
    palace.mine()
    assert len(palace.embedder.texts) == len(damage) and len(palace.rows()) == len(before) + len(damage)


def test_a_mine_that_is_cut_short_or_overtaken_is_finished_by_the_next(palace):
    session = palace.logs / "session.jsonl"
    session.write_bytes(log(6))
    palace.switch("enable")
    palace.mine()
    mine = f"miner.mine_convos({str(palace.logs)!r}, {str(palace.path)!r})"

    append(session, exchange(7, parent=3))
    fails_to_delete = f"""
from mempalace import convo_miner as miner, palace
palace.EmbeddingCollection.delete = lambda *_, **__: 1 / 0
{mine}
"""
    assert "ZeroDivisionError" in palace.run("-c", fails_to_delete, status=1)
    grows_after_the_read = f"""
from mempalace import convo_miner as miner
def grow(_):
    with open({str(session)!r}, "ab") as file:
        file.write({exchange(8)!r})
    return "general"
miner.detect_convo_room = grow
{mine}
"""
    assert "Drawers filed: 4" in palace.run("-c", grows_after_the_read)
    palace.mine()
    text = palace.texts()["session.jsonl"]
    assert [number for number in range(9) if f"firing {number}" in text] == [1, 2, 3, 7, 8]


def test_enabling_mines_nothing_again_and_remine_only_what_differs(palace):
    (palace.logs / "same.jsonl").write_bytes(log(5, session="same"))
    (palace.logs / "leaky.jsonl").write_bytes(log(5) + exchange(6, prompt=f"Push with {SECRET}"))
    (palace.logs / "bookkeeping.jsonl").write_bytes(b'{"type":"summary","summary":"","leafUuid":"a1"}\n')
    (palace.logs / "gone.jsonl").write_bytes(log(3, session="gone", prompt=f"Fetch with {SECRET}"))
    palace.mine("--wing", "pottery")
    stock = palace.rows()
    (palace.logs / "gone.jsonl").unlink()

    assert "enable" in palace.switch("remine", status=1)
    palace.switch("enable")
    palace.mine("--wing", "pottery")
    listed = palace.switch("remine", "--dry-run")
    assert palace.rows() == stock
    differing = [Path(line).name for line in listed.splitlines() if line.startswith("differs: ")]
    assert differing == ["bookkeeping.jsonl", "leaky.jsonl"] and "gone.jsonl keeps its drawers" in listed

    palace.switch("remine")
    rows, texts = palace.rows(), palace.texts()
    assert "[masked:" in texts["leaky.jsonl"] and SECRET not in texts["leaky.jsonl"]
    assert "leafUuid" not in texts["bookkeeping.jsonl"]
    assert all(
        rows[key] == row for key, row in stock.items() if Path(row["source_file"]).name not in differing
    )
    assert {(row["wing"], row["normalize_version"]) for row in rows.values()} == {("pottery", 2)}
    assert "0 to mine again" in palace.switch("remine")


def test_the_server_and_the_hooks_mine_through_it(palace):
    for name in "served", "hooked":
        (palace.logs / f"{name}.jsonl").write_bytes(log(3, session=name, prompt=f"Push with {SECRET}"))
    palace.switch("enable")
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    mine = {"source": str(palace.logs / "served.jsonl"), "mode": "convos"}
    calls = [("initialize", client), ("tools/call", {"name": "mempalace_mine", "arguments": mine})]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": n, "method": m, "params": p}) for n, (m, p) in enumerate(calls)
    ]
    palace.run(SCRIPTS / "mempalace-mcp", stdin="\n".join(lines) + "\n")

    event = json.dumps({"session_id": "hooked", "transcript_path": str(palace.logs / "hooked.jsonl")})
    hook = ["hook", "run", "--hook", "precompact", "--harness", "claude-code"]
    palace.run(SCRIPTS / "mempalace", *hook, stdin=event)
    # The hook leaves its mine running, and that prints to the hooks' log.
    deadline = time.monotonic() + 120
    while "Drawers filed" not in (palace.home / ".mempalace/hook_state/hook.log").read_text():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    texts = palace.texts()
    assert "[masked:" in texts["served.jsonl"] and "[masked:" in texts["hooked.jsonl"]


def test_a_mempalace_with_other_seams_stays_stock(palace):
    installed = Path(importlib.util.find_spec("mempalace").origin).parent
    miner = shutil.copytree(installed, palace.packages / "mempalace") / "convo_miner.py"
    source = miner.read_text("utf-8")
    miner.write_text(source.replace("\n    try:\n", "\n    # A comment is no change.\n    try:\n"), "utf-8")
    palace.switch("enable")
    assert palace.run("-c", WHO_READS) == "transcript_sluice.mempalace.miner\n"

    miner.write_text(source.replace("except (OSError, ValueError):", "except Exception:"), "utf-8")
    for said in palace.run("-c", WHO_READS), palace.switch("status", status=1):
        assert "stays stock" in said and "_normalize_convo_conversations" in said
    assert "mempalace.normalize" in palace.run("-c", WHO_READS)
    palace.switch("disable")
    assert "stays stock" in palace.switch("enable", status=1)
    assert "disabled" in palace.switch("status")


def test_the_switch_costs_other_programs_no_import_and_outlives_an_uninstall(palace):
    modules = "import sys; print(sorted(sys.modules))"
    before = palace.run("-c", modules)
    palace.switch("enable")
    assert palace.run("-c", modules) == before
    said = palace.run("-c", f"import sys; sys.modules['transcript_sluice'] = None; {WHO_READS}")
    assert "mempalace.normalize" in said and "stays stock" in said


def test_a_file_that_is_blanked_or_partly_damaged_keeps_its_drawers(palace):
    def sound(name):
        return log(6, session=name) + exchange(7, session=name, parent=5)

    torn = b'{"type":"user","mess\xff\n' * 2
    damage = {
        "blank.jsonl": b"\xef\xbb\xbf\n",
        "torn.jsonl": log(2, session="torn.jsonl") + torn,
        "zeroed.jsonl": log(2, session="zeroed.jsonl") + bytes(4096),
        "overwritten.jsonl": b"The server is not available. Try again in a few minutes.\n",
        "rewound.jsonl": log(2, session="rewound.jsonl")
        + torn
        + exchange(7, session="rewound.jsonl", parent=1),
    }
    for name in damage:
        (palace.logs / name).write_bytes(sound(name))
    palace.switch("enable")
    palace.mine()
    before = palace.drawers(*KEPT)

    for name, content in damage.items():
        (palace.logs / name).write_bytes(content)
    for said in palace.switch("remine"), palace.mine(), palace.switch("remine"):
        assert said.count("keeps its drawers") == len(damage)
    assert palace.drawers(*KEPT) == before

    # A file that is only shorter, and a rewind in one with a bad line, are taken at their word.
    (palace.logs / "torn.jsonl").write_bytes(log(2, session="torn.jsonl"))
    rewind = exchange(8, session="rewound.jsonl", parent=1)
    (palace.logs / "rewound.jsonl").write_bytes(sound("rewound.jsonl") + torn + rewind)
    palace.mine()
    texts = palace.texts()
    assert [name for name in damage if "firing 3" not in texts[name]] == ["torn.jsonl", "rewound.jsonl"]


def test_no_drawer_is_deleted_before_the_new_ones_are_written(palace):
    session = palace.logs / "session.jsonl"
    session.write_bytes(log(3))
    palace.switch("enable")
    palace.mine()
    tag = f"""
from mempalace import palace
drawers = palace.get_collection({str(palace.path)!r})
drawers.update(ids=drawers.get()["ids"], metadatas=[{{"tag": "of the old text"}}] * 3)
"""
    palace.run("-c", tag)
    before = palace.rows()

    session.write_bytes(exchange(9))
    fails_to_write = f"""
from mempalace import convo_miner, palace
palace.EmbeddingCollection.upsert = lambda *_, **__: 1 / 0
convo_miner.mine_convos({str(palace.logs)!r}, {str(palace.path)!r})
"""
    assert "ZeroDivisionError" in palace.run("-c", fails_to_write, status=1)
    assert palace.rows() == before
    palace.mine()
    [row] = palace.rows().values()
    assert "firing 9" in row["text"] and "tag" not in row
