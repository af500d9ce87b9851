"""Mines again just the files whose text differs from what a palace holds."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mempalace import convo_miner
from mempalace.palace import get_collection, mine_palace_lock, prefetch_content_hashes

import transcript_sluice as sluice

from .damage import is_damaged
from .drawers import batches, drawers_of
from .miner import OUT_OF_DATE

# Seconds. A palace may round the times that it stores.
SAME_TIME = 0.001


@dataclass
class Filed:
    """A file as it was last mined in one extract mode."""

    path: str
    mode: str
    wing: str
    agent: str
    hashes: str = ""
    is_marked: bool = False
    # The modification times that its drawers were mined at. A file without drawers has none.
    mtimes: set[float] = field(default_factory=set)


def differing(palace: str) -> list[Filed]:
    """The mined files that would now give other text. One that cannot be read is named and left."""
    collection = get_collection(palace, create=False, read_only=True)
    files = list(_filed(collection))
    known = {mode: prefetch_content_hashes(collection, mode) for mode in {file.mode for file in files}}
    return [file for file in files if _differs(file, known[file.mode])]


def _filed(collection: Any) -> Iterator[Filed]:
    files: dict[tuple[str, str], Filed] = {}
    for row in collection.get_all_metadata(where={"ingest_mode": {"$in": ["convos", "registry"]}}):
        # Rows without a time were not mined from a file, or are mined again anyway.
        if "source_mtime" in row and row.get("extract_mode") in ("exchange", "general"):
            key = (row["source_file"], row["extract_mode"])
            file = files.setdefault(key, Filed(*key, row["wing"], row["added_by"]))
            file.hashes = row.get("content_hash", file.hashes)
            if row["ingest_mode"] == "convos":
                file.mtimes.add(row["source_mtime"])
            file.is_marked |= row.get("normalize_version") == OUT_OF_DATE
    return (files[key] for key in sorted(files))


def _has_changed(file: Filed) -> bool:
    now = os.path.getmtime(file.path)
    return all(abs(now - then) >= SAME_TIME for then in file.mtimes)


def _differs(file: Filed, known: dict[tuple[str, str], str]) -> bool:
    try:
        texts = convo_miner.normalize_conversations(file.path)
        if file.mtimes and _has_changed(file) and (not texts or is_damaged(file.path)):
            raise ValueError("it has been emptied or damaged since it was mined")
    except (convo_miner.UnparsedCodexTranscriptError, OSError, ValueError, sluice.Error) as error:
        print(f"sluice: {file.path} keeps its drawers: {error}", file=sys.stderr)
        return False
    own, _ = convo_miner._split_new_and_duplicate_conversations(texts, file.wing, file.path, known)
    hashes = ",".join(digest for digest, _ in own)
    if file.mtimes:
        return file.is_marked or not hashes or hashes != file.hashes
    # Only the exchange mode makes drawers of any text.
    return file.is_marked or (bool(hashes) and file.mode == "exchange")


def remine(palace: str, files: list[Filed]) -> None:
    """Marks the files as out of date, then mines them. If that is cut short, any later mine goes on."""
    mines = defaultdict(list)
    with mine_palace_lock(palace):
        collection = get_collection(palace, create=False)
        for file in files:
            for ids in batches(list(drawers_of(collection, file.path, file.mode))):
                collection.update(ids=ids, metadatas=[{"normalize_version": OUT_OF_DATE} for _ in ids])
            mines[Path(file.path).anchor, file.wing, file.agent, file.mode].append(Path(file.path))
        # One mine for many files, since each mine reads through the whole palace.
        for (_, wing, agent, mode), paths in mines.items():
            with patch.object(convo_miner, "scan_convos", return_value=paths):
                convo_miner.mine_convos(os.path.commonpath(paths), palace, wing, agent, extract_mode=mode)
