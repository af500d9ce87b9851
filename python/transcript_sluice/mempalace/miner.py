"""Rebinds the names through which MemPalace's conversation miner finds, reads and files transcripts."""

import os
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mempalace.backends.embedding_wrapper import EmbeddingCollection

import transcript_sluice as sluice
from transcript_sluice._native import superseded_by

from . import seams
from .damage import holds_chunks, is_damaged, skipped_records
from .drawers import Metadata, Replacement, batches, drawers_of

# `remine` gives drawers this `normalize_version`, which MemPalace takes for out of date.
OUT_OF_DATE = 0


def attach(module: Any, version: int) -> None:
    """Makes the module `mempalace.convo_miner` mine through sluice, or raises and leaves it as it is."""
    seams.check()
    miner = Miner(module, version)
    module.normalize_conversations = miner.normalize_conversations
    module._extract_authored_at = miner.authored_at
    module._file_chunks_locked = miner.file_chunks
    module._register_file = miner.register_file
    module.MAX_FILE_SIZE = sys.maxsize
    # Version 2 stands for the drawers of stock MemPalace, and so for its choice of files.
    if version > 2:
        module.CONVO_EXTENSIONS = AnyExtension()
        module.scan_convos = miner.scan


class AnyExtension:
    """All but that of a palace's own databases: closing a file drops this process's locks on it."""

    def __contains__(self, extension: str) -> bool:
        return not extension.startswith(".sqlite3")


@dataclass(frozen=True)
class Reading:
    """What the later steps of filing a transcript need from its one parse."""

    # From before the parse, so that a file which grew meanwhile is mined again.
    mtime: float
    authored_at: str | None


class Miner:
    """The replacements. Each keeps the arguments and the result of the function it stands in for."""

    def __init__(self, module: Any, version: int) -> None:
        self.stock = SimpleNamespace(**vars(module))
        self.version = version
        self.thread = threading.local()

    def scan(self, *args: Any, **kwargs: Any) -> list[Path]:
        files = self.stock.scan_convos(*args, **kwargs)
        listed = set(files)
        return [file for file in files if self._is_wanted(file, listed)]

    def _is_wanted(self, file: Path, listed: set[Path]) -> bool:
        """What stock takes, unless another file holds it in a better form, and any other transcript."""
        if file.suffix.lower() in self.stock.CONVO_EXTENSIONS and listed.isdisjoint(superseded_by(file)):
            return True
        try:
            return sluice.detect(file, subagents=True) is not None
        except (OSError, sluice.Error):
            # It may be a transcript. Reading it says what is wrong.
            return True

    def normalize_conversations(self, path: str) -> list[str]:
        """Any failure is raised as the one exception that leaves the file, and its drawers, for a retry."""
        try:
            mtime = os.path.getmtime(path)
            records = sluice.conversations(path, version=self.version, withdrawn=False)
            if not records and (skipped := skipped_records(path)):
                raise ValueError(f"no text, and {skipped} of its records could not be read")
        except Exception as error:
            raise self.stock.UnparsedCodexTranscriptError(str(error).removeprefix(f"{path}: ")) from error
        authored_at = max(filter(None, (record["authored_at"] for record in records)), default=None)
        self.thread.reading = Reading(mtime, authored_at)
        return [record["text"] for record in records]

    @property
    def reading(self) -> Reading:
        """The miner reads a file and then files it, on one thread."""
        reading: Reading = self.thread.reading
        return reading

    def authored_at(self, _: Path) -> str | None:
        return self.reading.authored_at

    def file_chunks(
        self,
        collection: Any,
        source_file: str,
        chunks: list[Any],
        wing: str,
        room: str,
        agent: str,
        mode: str,
        **rest: Any,
    ) -> Any:
        drawers = drawers_of(collection, source_file, mode)
        if len(chunks) < len(drawers) and self._keeps_drawers(source_file, drawers):
            return 0, {}, True
        # A backend that embeds by itself has no vectors to be given.
        if isinstance(collection, EmbeddingCollection):
            collection = Replacement(collection, len(chunks), self.reading.mtime)
        return self.stock._file_chunks_locked(
            collection, source_file, chunks, wing, room, agent, mode, **rest
        )

    def _keeps_drawers(self, path: str, drawers: dict[str, Metadata]) -> bool:
        """Whether damage, and not a rewind or `remine`, may be why a file now gives fewer. If so, it says so."""
        with suppress(OSError, sluice.Error):
            if _is_marked(drawers) or not is_damaged(path):
                return False
            if self._has_rewind(path) and holds_chunks(path, len(drawers)):
                return False
        print(f"sluice: {path} keeps its drawers: it is damaged, and now gives fewer", file=sys.stderr)
        return True

    def register_file(self, collection: Any, source_file: str, wing: str, agent: str, mode: str) -> None:
        """Notes that a file has nothing to file. Stock would keep all its drawers, even withdrawn ones."""
        with self.stock.mine_lock(source_file):
            drawers = drawers_of(collection, source_file, mode)
            try:
                is_obsolete = _is_marked(drawers) or (bool(drawers) and self._has_rewind(source_file))
            except (OSError, sluice.Error):
                # It has changed since it was read, and is left for the next mine.
                return
            if drawers and self._keeps_drawers(source_file, drawers):
                return
            for ids in batches(list(drawers) if is_obsolete else []):
                collection.delete(ids=ids)
            self.stock._register_file(Marker(collection, self.reading.mtime), source_file, wing, agent, mode)

    def _has_rewind(self, path: str) -> bool:
        read = partial(sluice.normalize_conversations, path, version=self.version)
        return read(withdrawn=True) != read(withdrawn=False)


def _is_marked(drawers: dict[str, Metadata]) -> bool:
    return any(each.get("normalize_version") == OUT_OF_DATE for each in drawers.values())


@dataclass
class Marker:
    """Stands in for the collection while the miner marks a file as done, to say as of when."""

    collection: Any
    mtime: float

    def upsert(self, *, metadatas: list[dict[str, Any]], **rest: Any) -> None:
        self.collection.upsert(metadatas=[each | {"source_mtime": self.mtime} for each in metadatas], **rest)
