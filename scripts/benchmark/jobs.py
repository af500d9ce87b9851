"""What the benchmark runs in other interpreters: `python jobs.py JOB PATH`.

Each job imports what it needs itself, since no interpreter has it all and start-up may be timed.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

SMALL_REPEATS = 50
POOL_CALLS = 10


def _mempalace() -> Callable[[str], str]:
    sys.modules["autocorrect"] = None  # type: ignore[assignment]  # would rewrite the user's words
    normalize: Callable[[str], str] = importlib.import_module("mempalace.normalize").normalize
    return normalize


def _sluice() -> Any:
    return importlib.import_module("transcript_sluice")


def _timed(job: Callable[[], int], repeats: int = 1) -> None:
    """Prints how much came of the job, and its best time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        amount = job()
        times.append(time.perf_counter() - start)
    if not amount:
        sys.exit("nothing was read")
    print(amount)
    print(f"seconds={min(times)}", file=sys.stderr)


def mempalace(path: str) -> None:
    """Prints the transcript of a file, or of each file in a folder."""
    normalize = _mempalace()
    found = sorted(os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in found or [path]:
        sys.stdout.buffer.write(normalize(file).encode())


def mempalace_small(path: str) -> None:
    normalize = _mempalace()
    _timed(lambda: len(normalize(path)), SMALL_REPEATS)


def repowise_events(path: str) -> None:
    adapter = importlib.import_module("repowise.core.sessions").ClaudeCodeAdapter()
    file = importlib.import_module("pathlib").Path(path)
    _timed(lambda: sum(1 for _ in adapter.iter_events(file)))


def normalize(path: str) -> None:
    sluice = _sluice()
    _timed(lambda: len(sluice.normalize(path)))


def normalize_small(path: str) -> None:
    sluice = _sluice()
    _timed(lambda: len(sluice.normalize(path)), SMALL_REPEATS)


def normalize_on_one_thread(path: str) -> None:
    _normalize_in_a_pool(path, 1)


def normalize_on_two_threads(path: str) -> None:
    _normalize_in_a_pool(path, 2)


def _normalize_in_a_pool(path: str, threads: int) -> None:
    sluice = _sluice()
    with importlib.import_module("concurrent.futures").ThreadPoolExecutor(threads) as pool:
        # Each text is freed where it was made. The main thread would be a second one for a pool of one.
        _timed(lambda: sum(pool.map(lambda file: len(sluice.normalize(file)), [path] * POOL_CALLS)))


def events(path: str) -> None:
    sluice = _sluice()
    _timed(lambda: sum(1 for _ in sluice.events(path)))


def chunks(path: str) -> None:
    sluice = _sluice()
    _timed(lambda: sum(1 for _ in sluice.chunks(path)))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
