"""Times one command."""

import hashlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]

# A command is run again until it has had this long, within these counts.
SECONDS_EACH = 2.0
FEWEST_RUNS, MOST_RUNS = 3, 25
SECONDS_IN_TURNS = 10.0
TURNS = 15
# A program that times itself, to leave out its start, says so on standard error.
OWN_TIME = re.compile(rb"^seconds=(\S+)$", re.MULTILINE)


class Failure(Exception):
    """A command failed or gave a wrong result, so its time means nothing."""


@dataclass(frozen=True)
class Run:
    """The best time of several runs, and the first one's memory and output."""

    seconds: float
    peak_bytes: int
    sha256: str = ""
    lines: int = 0
    # Times the command once more.
    again: Callable[[], float] | None = None


def measure(
    command: Command,
    *,
    stdin: Path | None = None,
    env: Mapping[str, str] | None = None,
    before: Callable[[], object] = lambda: None,
    is_silent: bool = False,
) -> Run:
    """`before` prepares each run, untimed. A command must print something, unless it `is_silent`."""

    def once(command: Command, out: IO[bytes]) -> float:
        before()
        with open(stdin or os.devnull, "rb") as source:
            return _seconds(command, source, out, env or {})

    with tempfile.TemporaryFile() as out, tempfile.NamedTemporaryFile() as peak:
        # A child of this process would report our memory as its own, and a child of `time` does not.
        times = [once(["time", "--format=%M", f"--output={peak.name}", *command], out)]
        peak_bytes = int(peak.read().split()[-1]) * 1024
        if (os.fstat(out.fileno()).st_size == 0) != is_silent:
            raise Failure(f"{_shown(command)} gave {'some' if is_silent else 'no'} output")
        sha256, lines = _summary(out)

    def again() -> float:
        # A program may skip work for /dev/null, as grep does, but cannot tell that of /dev/zero.
        with open("/dev/zero", "wb") as nowhere:
            return once(command, nowhere)

    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < SECONDS_EACH):
        times.append(again())
    return Run(min(times), peak_bytes, sha256, lines, again)


def in_turns(one: Run, other: Run) -> tuple[Run, Run]:
    """Times two commands again by turns, so that a busy spell of the machine does not fall on one alone."""
    end = time.monotonic() + SECONDS_IN_TURNS
    while one.again and other.again and time.monotonic() + one.seconds + other.seconds < end:
        one = replace(one, seconds=min(one.seconds, one.again()))
        other = replace(other, seconds=min(other.seconds, other.again()))
    return one, other


def typical_turn(one: Run, other: Run) -> tuple[Run, Run]:
    """Times two commands by turns, and gives the turn whose ratio is the median.

    Best times would compare two different moments, and favour the command that needs a shorter lull.
    """
    if not (one.again and other.again):
        return one, other
    turns = sorted(((one.again(), other.again()) for _ in range(TURNS)), key=lambda turn: turn[0] / turn[1])
    seconds, others = turns[TURNS // 2]
    return replace(one, seconds=seconds, again=None), replace(other, seconds=others, again=None)


def require_same(what: str, *runs: Run) -> None:
    if len({run.sha256 for run in runs}) != 1:
        raise Failure(f"{what} differ in their bytes")


def _seconds(command: Command, stdin: IO[bytes], out: IO[bytes], env: Mapping[str, str]) -> float:
    environment = {**os.environ, "TZ": "UTC", **env}
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        status = subprocess.call(command, stdin=stdin, stdout=out, stderr=errors, env=environment)
        seconds = time.perf_counter() - start
        errors.seek(0)
        said = errors.read()
    if status != 0:
        raise Failure(f"{_shown(command)} exited with {status}: {said[-300:].decode(errors='replace')}")
    own = OWN_TIME.search(said)
    return float(own[1]) if own else seconds


def _summary(out: IO[bytes]) -> tuple[str, int]:
    out.seek(0)
    digest, lines = hashlib.sha256(), 0
    while block := out.read(1 << 20):
        digest.update(block)
        lines += block.count(b"\n")
    return digest.hexdigest(), lines


def _shown(command: Command) -> str:
    return f"`{' '.join(map(str, command))}`"
