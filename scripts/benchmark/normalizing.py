"""The groups that turn inputs into outputs."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import invented
from .bench import Bench
from .inputs import size
from .measure import Failure, Run, measure, require_same, typical_turn
from .rows import Peer, Row

VERSION_2 = ("--normalize-version", "2")
OUTPUTS = ("text", "jsonl", "chunks", "events", "atif")
SHAPES = {
    "cjk": "CJK text",
    "escapes": "Escape-heavy tool output",
    "tiny-records": "Tiny records",
    "huge-records": "Ten huge records",
}
QUADRATIC_TRAPS = {"spaces": "Spaces", "unclosed-tags": "Unclosed noise tags", "one-turn": "One merged turn"}


def _on_one_and_two_threads(bench: Bench, source: Path, *options: str) -> tuple[Run, Run]:
    one, two = (bench.sluice(source, *options, threads=threads) for threads in (1, 2))
    require_same(f"one and two threads on {source.name}", one, two)
    return one, two


def _version_2(bench: Bench, source: Path) -> Run:
    run = bench.sluice(source, *VERSION_2)
    require_same(f"version 2 and MemPalace on {source.name}", run, bench.mempalace(source).run)
    return run


def claude_code(bench: Bench) -> Iterator[Row]:
    log = bench.inputs.claude(200)
    peer = bench.mempalace(log)
    one, two = _on_one_and_two_threads(bench, log)
    yield Row("200 MB log, one thread", log, one, peer, speed=60, megabytes=32)
    yield Row("200 MB log, two threads", log, two, peer, speed=100)
    yield Row("200 MB log, version 2", log, _version_2(bench, log), peer, speed=40, megabytes=32)

    folder = bench.inputs.sessions_200mb()
    peer = bench.mempalace(folder)
    one, two = _on_one_and_two_threads(bench, folder)
    yield Row("200 MB in 100 sessions, one thread", folder, one, peer, speed=60)
    yield Row("200 MB in 100 sessions, two threads", folder, two, peer, speed=100)

    folder = bench.inputs.small_sessions()
    _, two = _on_one_and_two_threads(bench, folder)
    yield Row("2,000 small sessions, two threads", folder, two, bench.mempalace(folder), speed=25)

    small = bench.inputs.small_session()
    yield Row("200 KB session", small, bench.sluice(small), bench.mempalace(small), speed=10)


def exports(bench: Bench) -> Iterator[Row]:
    log = bench.inputs.log("codex", 200)
    one, _ = _on_one_and_two_threads(bench, log)
    yield Row("Codex, 200 MB", log, one, bench.mempalace(log), speed=30)
    for source, name in {"chatgpt": "ChatGPT", "claude-ai": "claude.ai"}.items():
        export, large = bench.inputs.export(source, 200), bench.inputs.export(source, 1000)
        one, _ = _on_one_and_two_threads(bench, export)
        yield Row(f"{name} export, 200 MB", export, one, bench.mempalace(export), speed=20, megabytes=64)
        yield Row(f"{name} export, 1 GB", large, bench.sluice(large), megabytes=64)


def shapes(bench: Bench) -> Iterator[Row]:
    for kind, name in SHAPES.items():
        log = bench.inputs.invented(kind, 100)
        one, _ = _on_one_and_two_threads(bench, log)
        yield Row(f"{name}, 100 MB", log, one, bench.mempalace(log))


def outputs(bench: Bench) -> Iterator[Row]:
    log, small = bench.inputs.claude(200), bench.inputs.small_session()
    for output in OUTPUTS:
        one, two = _on_one_and_two_threads(bench, log, "--to", output)
        yield Row(f"`--to {output}`", log, one)
        yield Row(f"`--to {output}`, two threads", log, two)
        yield Row(f"`--to {output}`, 200 KB", small, bench.sluice(small, "--to", output))
    yield Row("`--quiet`, so without the stamp's hash", log, bench.sluice(log, "--quiet"))
    yield Row("`--verbatim`", log, bench.sluice(log, "--verbatim"))
    yield Row("`sluice hash`", log, bench.run(bench.programs.sluice, "hash", log, "--threads", "1"))

    folder, (out, remove) = bench.inputs.sessions_200mb(), bench.remover("out")
    run = measure(
        [bench.programs.sluice, folder, "--threads", "1", "--out", out], before=remove, is_silent=True
    )
    if size(out) == 0:
        raise Failure("--out wrote nothing")
    yield Row("`--out`, 100 sessions", folder, run)


def routes(bench: Bench) -> Iterator[Row]:
    log = bench.inputs.claude(200)
    file = Peer("the file", bench.sluice(log))
    filter_ = (bench.programs.sluice, "--threads", "1")
    runs = {
        "Standard input": measure(filter_, stdin=log),
        "A pipe from `cat`": measure(["sh", "-c", 'cat "$0" | "$@"', log, *filter_]),
    }
    for name, suffix in {"gzip": ".gz", "zstd": ".zst", "zip": ".zip"}.items():
        runs[name] = bench.sluice(bench.inputs.compressed(log, suffix))
    require_same("the routes", file.run, *runs.values())
    yield from (Row(name, log, run, file) for name, run in runs.items())


def scaling(bench: Bench) -> Iterator[Row]:
    small, large = bench.inputs.claude(100), bench.inputs.claude(1000)
    for options in [*(("--to", output) for output in OUTPUTS), VERSION_2]:
        peer = Peer("100 MB, ten times", bench.sluice(small, *options)).scaled(small, large)
        run, scaled = typical_turn(bench.sluice(large, *options), peer.run)
        yield Row(
            f"`{' '.join(options)}`, 1 GB", large, run, Peer(peer.name, scaled), speed=1 / 1.15, megabytes=48
        )


def linear(bench: Bench) -> Iterator[Row]:
    for (kind, name), version in itertools.product(QUADRATIC_TRAPS.items(), "23"):
        small, large = bench.inputs.invented(kind, 4), bench.inputs.invented(kind, 40)
        options = ("--normalize-version", version)
        peer = Peer("4 MB, ten times", bench.sluice(small, *options)).scaled(small, large)
        yield Row(
            f"{name}, 40 MB, version {version}", large, bench.sluice(large, *options), peer, speed=1 / 2
        )


def cursors(bench: Bench) -> Iterator[Row]:
    original, log = bench.inputs.claude(200), bench.scratch / "growing.jsonl"
    shutil.copyfile(original, log)
    numbers = itertools.count(step=2)

    def append() -> None:
        with log.open("ab") as file:
            file.write(invented.exchange(next(numbers), "Is the build green?", "Yes, all tests pass."))

    for output in ("chunks", "events"):
        state, remove = bench.remover(output)
        command = (bench.programs.sluice, log, "--to", output, "--cursor", state, "--auto-commit")
        yield Row(f"First run on 200 MB, {output}", original, measure(command, before=remove))
        run, speed = measure(command, before=append), 100 if output == "chunks" else None
        yield Row(f"One more exchange, {output}", None, run, bench.mempalace(original), speed, lines=3)

    folder, (state, remove) = bench.inputs.small_sessions(), bench.remover("unchanged")
    command = (bench.programs.sluice, folder, "--to", "chunks", "--cursor", state, "--auto-commit")
    yield Row("First run on 2,000 sessions", folder, measure(command, before=remove))
    find = Peer("find", bench.run("find", folder, "-type", "f", "-printf", r"%s %T@\n"))
    yield Row("2,000 unchanged sessions", None, measure(command, is_silent=True), find, speed=1 / 5)
