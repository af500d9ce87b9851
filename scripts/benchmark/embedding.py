"""The groups that use sluice as a library, from Rust and from Python."""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from .bench import Bench
from .inputs import Inputs
from .measure import Failure, require_same, typical_turn
from .rows import Peer, Row

READER_MEGABYTES = 20
# How each folder of the corpus is made into one large input.
READERS: dict[str, Callable[[Inputs, str, int], Path]] = {
    "ai-studio": Inputs.document,
    "amp": Inputs.document,
    "antigravity": Inputs.log,
    "atif": Inputs.document,
    "chatgpt": Inputs.export,
    "claude-ai": Inputs.export,
    "claude-code": Inputs.log,
    "cline-roo": Inputs.document,
    "codex": Inputs.log,
    "codex-flat": Inputs.log,
    "continue": Inputs.document,
    "copilot-cli": Inputs.log,
    "cursor": Inputs.log,
    "factory-droid": Inputs.log,
    "gemini-cli-json": Inputs.document,
    "gemini-cli-jsonl": Inputs.log,
    "gemini-contents": Inputs.document,
    "kimi": Inputs.log,
    "messages": Inputs.messages,
    "openclaw": Inputs.log,
    "opencode": Inputs.document,
    "pi": Inputs.log,
    "qwen-code": Inputs.log,
    "slack": Inputs.document,
    "vscode-copilot-chat": Inputs.document,
}


def _require_growth(bench: Bench, small: Path, large: Path) -> None:
    """A reader that took the copies in its input for repeats would drop them, and look fast."""
    of_small, of_large = (
        int(subprocess.check_output([bench.programs.library, "reader", file], stderr=subprocess.DEVNULL))
        for file in (small, large)
    )
    # Sessions differ in how much of them is said, so four times the input is not four times the output.
    if of_large < of_small * 1.25:
        raise Failure(f"the transcript of {large.name} does not grow with it")


def readers(bench: Bench) -> Iterator[Row]:
    for source, make in READERS.items():
        file = make(bench.inputs, source, READER_MEGABYTES)
        _require_growth(bench, make(bench.inputs, source, READER_MEGABYTES // 4), file)
        value = Peer("`Value`", bench.library("value", file))
        yield Row(source, file, bench.library("reader", file), value, speed=1)
    prose = bench.inputs.invented("prose", READER_MEGABYTES)
    value = Peer("`Value`", bench.library("value", prose))
    yield Row("messages, all plain prose", prose, bench.library("reader", prose), value)
    history = bench.inputs.log("aider", READER_MEGABYTES, f"aider-{READER_MEGABYTES}mb.md")
    yield Row("aider", history, bench.library("reader", history))
    store = bench.inputs.opencode_store(READER_MEGABYTES)
    yield Row("opencode, SQLite, by the binary", store, bench.sluice(store))

    log = bench.inputs.claude(200)
    detected, told = bench.sluice(log), bench.sluice(log, "--from", "claude-code")
    require_same("a detected and a named format", detected, told)
    yield Row("Detecting Claude Code, 200 MB", log, detected, Peer("`--from`", told), speed=1 / 1.05)


def library(bench: Bench) -> Iterator[Row]:
    log = bench.inputs.claude(200)
    yield Row("`normalize`", log, bench.library("normalize", log), bench.mempalace(log))
    yield Row("`events`", log, bench.library("events", log), bench.repowise(log), speed=6)
    yield Row("`chunks`", log, bench.library("chunks", log))


def python(bench: Bench) -> Iterator[Row]:
    log, small = bench.inputs.claude(200), bench.inputs.small_session()
    ours, binary = typical_turn(bench.python("normalize", log), bench.sluice(log))
    yield Row("`normalize`, 200 MB", log, ours, Peer("the binary", binary), speed=1 / 1.25)
    ours, theirs = typical_turn(
        bench.python("normalize_small", small), bench.python("mempalace_small", small)
    )
    yield Row("`normalize`, 200 KB", small, ours, Peer("MemPalace", theirs), speed=30)
    one, two = bench.python("normalize_on_one_thread", log), bench.python("normalize_on_two_threads", log)
    require_same("one and two Python threads", one, two)
    one, two = typical_turn(one, two)
    yield Row("`normalize`, 200 MB ten times, two threads", None, two, Peer("one thread", one), speed=1.8)
    yield Row("`events`, 200 MB", log, bench.python("events", log), bench.repowise(log))
    yield Row("`chunks`, 200 MB", log, bench.python("chunks", log))
