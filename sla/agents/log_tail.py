"""Lets a dialect look into the end of an agent's own file, at the speed that a hook needs."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# More of a transcript than a model's context holds.
MAX_BYTES = 16_000_000


def read(path: str, limit: int = MAX_BYTES) -> bytes:
    """Empty if the file cannot be read."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - limit))
            return file.read(limit)
    except OSError:
        return b""


def lines_with(data: bytes, needle: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line that holds the needle, with its offset, the last one first."""
    start = len(data)
    while (found := data.rfind(needle, 0, start)) >= 0:
        start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
        yield start, data[start : end if end >= 0 else None]
