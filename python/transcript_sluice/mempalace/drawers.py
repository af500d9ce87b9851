"""Replaces a file's drawers so that only new text is embedded and a failure loses none.

The stock miner deletes all of a file's drawers, then embeds and writes them anew.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from mempalace.backends.base import initialize_last_modified_metadata
from mempalace.backends.embedding_wrapper import _embed_texts
from mempalace.config import MempalaceConfig
from mempalace.embedding import current_model_name
from mempalace.palace import _metadata_matches_extract_mode
from numpy.typing import NDArray

BATCH_LEN = 1000
# MemPalace records no model for each drawer, and none at all for an embedding server.
MODEL_KEY = "sluice_embedder"
# The cosine of one model's vectors for one text. It falls short of 1 when their batches differ.
SAME_VECTOR = 0.9999
# A modification time that no file has.
UNFINISHED = -1.0

Metadata = dict[str, Any]
Vector = NDArray[np.float32]
T = TypeVar("T")


@dataclass
class Drawer:
    id: str
    text: str
    metadata: Metadata


class Replacement:
    """Stands in for the collection while the miner files one transcript.

    It holds back the miner's deletes and writes, and carries them out when the last drawer has come.
    """

    def __init__(self, collection: Any, count: int, mtime: float) -> None:
        self.collection = collection
        self.count = count
        self.stamps = {"source_mtime": mtime, MODEL_KEY: model_digest()}
        self.old_ids: list[str] = []
        self.new: list[Drawer] = []

    def get(self, **query: Any) -> Any:
        return self.collection.get(**query)

    def delete(self, *, ids: list[str]) -> None:
        self.old_ids = ids

    def upsert(self, *, documents: list[str], ids: list[str], metadatas: list[Metadata]) -> None:
        stamped = [metadata | self.stamps for metadata in initialize_last_modified_metadata(metadatas)]
        self.new += map(Drawer, ids, documents, stamped)
        if len(self.new) == self.count:
            self._replace()

    def _replace(self) -> None:
        old = {drawer.id: drawer for drawer in self._load(self.old_ids)}
        texts = {new.text for new in self.new}
        reusable = [drawer for drawer in old.values() if drawer.text in texts]
        if not self._is_same_model(reusable):
            reusable = []
        kept = old.keys() & {new.id for new in self.new}
        unchanged = {
            new.id for new in self.new if reusable and new.id in kept and old[new.id].text == new.text
        }
        vectors = self._vectors([new for new in self.new if new.id not in unchanged], reusable)
        for new in self.new:
            if new.id in kept:
                # A write keeps the keys that it does not name, and removes those that it sets to None.
                new.metadata = dict.fromkeys(old[new.id].metadata) | new.metadata

        # Nothing has been changed so far, and nothing is deleted until all is written. The file
        # counts as mined once all its drawers have its time, so one gets that last.
        first = self.new[0]
        first.metadata["source_mtime"] = UNFINISHED
        self._write(self.new, unchanged, vectors)
        for batch in batches(list(old.keys() - kept)):
            self.collection.delete(ids=batch)
        self.collection.update(ids=[first.id], metadatas=[self.stamps])

    def _load(self, ids: list[str]) -> Iterator[Drawer]:
        for batch in batches(ids):
            rows = self.collection.get(ids=batch, include=["documents", "metadatas"])
            yield from map(Drawer, rows["ids"], rows["documents"], rows["metadatas"])

    def _is_same_model(self, old: list[Drawer]) -> bool:
        """Drawers that do not name today's model may still have its vectors: one is embedded to see."""
        samples = {
            drawer.metadata.get(MODEL_KEY): drawer
            for drawer in old
            if drawer.metadata.get(MODEL_KEY) != self.stamps[MODEL_KEY]
        }
        stored = self._stored_vectors(list(samples.values()))
        return all(_is_close(stored.get(text), vector) for text, vector in _embed(list(samples.values())))

    def _vectors(self, wanted: list[Drawer], reusable: list[Drawer]) -> dict[str, Vector]:
        by_text = {drawer.text: drawer for drawer in wanted}
        vectors = self._stored_vectors([drawer for drawer in reusable if drawer.text in by_text])
        return vectors | dict(_embed([drawer for text, drawer in by_text.items() if text not in vectors]))

    def _stored_vectors(self, drawers: list[Drawer]) -> dict[str, Vector]:
        vectors = {}
        for batch in batches([drawer.id for drawer in drawers]):
            rows = self.collection.get(ids=batch, include=["documents", "embeddings"])
            for text, vector in zip(rows["documents"], rows["embeddings"] or [], strict=False):
                if vector is not None and len(vector):
                    vectors[text] = np.asarray(vector, dtype=np.float32)
        return vectors

    def _write(self, drawers: list[Drawer], unchanged: set[str], vectors: dict[str, Vector]) -> None:
        for batch in batches([drawer for drawer in drawers if drawer.id not in unchanged]):
            self.collection.upsert(
                ids=[drawer.id for drawer in batch],
                documents=[drawer.text for drawer in batch],
                metadatas=[drawer.metadata for drawer in batch],
                embeddings=[vectors[drawer.text].tolist() for drawer in batch],
            )
        for batch in batches([drawer for drawer in drawers if drawer.id in unchanged]):
            self.collection.update(
                ids=[drawer.id for drawer in batch], metadatas=[drawer.metadata for drawer in batch]
            )


def _embed(drawers: list[Drawer]) -> Iterator[tuple[str, Vector]]:
    for batch in batches(drawers):
        texts = [drawer.text for drawer in batch]
        vectors = _embed_texts(texts, metadatas=[drawer.metadata for drawer in batch])
        yield from zip(texts, np.asarray(vectors, dtype=np.float32), strict=True)


def _is_close(stored: Vector | None, fresh: Vector) -> bool:
    if stored is None or stored.shape != fresh.shape:
        return False
    return bool(stored @ fresh >= SAME_VECTOR * np.linalg.norm(stored) * np.linalg.norm(fresh))


def model_digest() -> str:
    """Names the configured model. It is a digest because a server's address may hold a password."""
    config = MempalaceConfig()
    model = (current_model_name(), config.embedding_api_url, config.embedding_api_model)
    return hashlib.sha256(repr(model).encode()).hexdigest()[:16]


def drawers_of(collection: Any, source_file: str, mode: str) -> dict[str, Metadata]:
    """The metadata, by id, of the drawers that mining a file in this extract mode replaces."""
    rows = collection.get_all_rows(where={"source_file": source_file}, include=["metadatas"])
    return {
        drawer_id: metadata
        for drawer_id, metadata in zip(rows["ids"], rows["metadatas"], strict=True)
        if _metadata_matches_extract_mode(metadata or {}, mode)
    }


def batches(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + BATCH_LEN]) for start in range(0, len(items), BATCH_LEN))
