"""Tells a file that has lost text to damage from one that was meant to have less."""

import os
from collections import deque

import transcript_sluice as sluice


def skipped_records(path: str) -> int:
    events = sluice.events(path)
    deque(events, maxlen=0)
    return events.skipped


def is_damaged(path: str) -> bool:
    """Whether it has unreadable records, or is JSON that is zeroed at its end or no longer a transcript."""
    try:
        if skipped_records(path):
            return True
    except sluice.Error:
        # Only version 2 has text for such a file, and that is all of it.
        return False
    is_json = path.lower().endswith((".json", ".jsonl"))
    return is_json and (_ends_in_zeros(path) or sluice.detect(path, subagents=True) is None)


def _ends_in_zeros(path: str) -> bool:
    """A crash leaves whole blocks of them. UTF-16 and archives end in a few."""
    zeros = bytes(32)
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - len(zeros)))
        return file.read(len(zeros)) == zeros


def holds_chunks(path: str, count: int) -> bool:
    """Whether it has so many chunks, counting those that a rewind withdrew."""
    return sum(operation["op"] == "put" for operation in sluice.chunks(path)) >= count
