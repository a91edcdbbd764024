"""Reads a transcript that grows at its end: from where the last reading stopped, and in bounded memory."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

from sla.agents.transcripts import ODD_ROW, Message, Rewritten, Row, Unreadable

_CHUNK = 1 << 20
_MAX_ROW = 8 << 20
# Of each long string in a giant row, this many bytes stay at either end: far more than the index keeps.
_END = 100_000
_MAX_WAITING = 100


class Log:
    """Keeps its place in `position`. A stream that cannot seek needs an empty one, and is read whole."""

    def __init__(self, file: IO[bytes], position: Row, *, is_stream: bool = False) -> None:
        self._file, self._position, self.is_stream = file, position, is_stream
        self._end: int = position.get("offset", 0)
        # Where the latest line began.
        self.start = self._end
        self._checked, self._checksum = 0, 0
        if self._end and self._checksum_so_far() != position.get("checksum"):
            raise Rewritten

    def _checksum_so_far(self) -> int | None:
        """Of all that has been read, since an edit may be anywhere in it. Leaves the file at the end of that."""
        self._file.seek(self._checked)
        while self._checked < self._end:
            chunk = self._file.read(min(_CHUNK, self._end - self._checked))
            if not chunk:
                return None
            self._checked += len(chunk)
            self._checksum = zlib.crc32(chunk, self._checksum)
        return self._checksum

    def save(self) -> None:
        if not self.is_stream:
            self._position.update(offset=self._end, checksum=self._checksum_so_far())

    def _next(self, shorten: Callable[[Iterable[bytes]], bytes]) -> tuple[bytes, int, bool]:
        """A line, how long it is in the file, and whether it has its end."""
        line = self._file.readline(_CHUNK)
        size, is_whole = len(line), line.endswith(b"\n")

        def rest() -> Iterator[bytes]:
            nonlocal size, is_whole
            while not is_whole and (chunk := self._file.readline(_CHUNK)):
                size, is_whole = size + len(chunk), chunk.endswith(b"\n")
                yield chunk

        if size == _CHUNK and not is_whole:
            line = shorten(chain([line], rest()))
        return line, size, is_whole

    def lines(self) -> Iterator[str]:
        """A last line that has no end yet is left for the next reading."""
        while True:
            line, size, is_whole = self._next(_ends)
            if not is_whole:
                return self.save()
            self.start, self._end = self._end, self._end + size
            yield line.decode("utf-8", "replace").rstrip("\r\n")

    def rows(self) -> Iterator[Row]:
        """The JSON objects, one to a line. Other lines are skipped, unless there is nothing else."""
        has_rows, has_others = bool(self._position.get("has_rows")), False
        while True:
            line, size, is_whole = self._next(_with_short_strings)
            row = parsed(line)
            if row is None and not is_whole:
                break
            self.start, self._end = self._end, self._end + size
            if row is None:
                has_others = has_others or bool(line.strip())
            else:
                has_rows = True
                yield row
        if not has_rows and (has_others or line.strip()[:1] not in b"{\xef"):
            raise Unreadable("none of its lines is a JSON object")
        self._position["has_rows"] = has_rows
        self.save()

    def messages(self, of_row: Callable[[Row], Iterable[Message]]) -> Iterator[Message]:
        for row in self.rows():
            try:
                yield from of_row(row)
            except ODD_ROW:
                continue

    def row_at(self, offset: int) -> Row:
        here = self._file.tell()
        self._file.seek(offset)
        line, _, _ = self._next(_with_short_strings)
        self._file.seek(here)
        return parsed(line) or {}


class Waiting:
    """The rows of tool calls that have no result yet. From one reading to the next only their offsets are kept."""

    def __init__(self, log: Log, position: Row) -> None:
        self._log = log
        self._offsets: dict[str, int] = position.setdefault("waiting", {})
        self._rows: dict[int, Row] = {}

    def add(self, id: str, row: Row, offset: int | None = None) -> None:
        self._offsets[id] = self._log.start if offset is None else offset
        if self._log.is_stream:
            self._rows[self._offsets[id]] = row
        if len(self._offsets) > _MAX_WAITING:
            self.pop(next(iter(self._offsets)))

    def pop(self, id: str) -> tuple[Row, int]:
        """The row and its offset. An unknown call has an empty row."""
        if id not in self._offsets:
            return {}, 0
        offset = self._offsets.pop(id)
        return self._rows.pop(offset, {}) if self._log.is_stream else self._log.row_at(offset), offset


def parsed(data: bytes | str) -> Row | None:
    text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
    try:
        row = json.loads(text.lstrip("\ufeff\0"), strict=False)
    except ODD_ROW:
        return None
    return row if isinstance(row, dict) else None


class Ends:
    """The start and the end of bytes that arrive in pieces."""

    def __init__(self) -> None:
        self._head, self._tail, self._is_cut = bytearray(), bytearray(), False

    def add(self, piece: bytes) -> None:
        room = _END - len(self._head)
        self._head += piece[:room]
        self._tail += piece[room:]
        if len(self._tail) > _END:
            del self._tail[:-_END]
            self._is_cut = True

    def joined(self) -> bytes:
        if not self._is_cut:
            return bytes(self._head + self._tail)
        # Not in the middle of a JSON escape.
        return bytes(self._head[:-6] + self._head[-6:].partition(b"\\")[0] + b" [...] " + self._tail)


def _ends(chunks: Iterable[bytes]) -> bytes:
    ends = Ends()
    for chunk in chunks:
        ends.add(chunk)
    return ends.joined()


def _with_short_strings(chunks: Iterable[bytes]) -> bytes:
    """A giant row is mostly a picture or a tool's output, and what stands beside that still matters."""
    kept, current, carried = bytearray(), Ends(), b""
    for chunk in chunks:
        if len(kept) > _MAX_ROW:
            continue
        # Respelled, so that every quote that is left opens or closes a string.
        chunk = (carried + chunk).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        carried = b"\\" * chunk.endswith(b"\\")
        *closed, still_open = chunk.removesuffix(carried).split(b'"')
        for piece in closed:
            current.add(piece)
            kept += current.joined() + b'"'
            current = Ends()
        current.add(still_open)
    return bytes(kept + current.joined())
