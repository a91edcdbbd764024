"""Reads an append-only transcript in bounded memory, resuming where the last reading stopped."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

from sla.agents.transcripts import ODD_ROW, Message, Rewritten, Row, Unreadable

_CHUNK = 1 << 20
_MAX_ROW = 8 << 20
# This many bytes are kept at each end of a long string in a huge row, which is far more than the index keeps.
_END = 100_000
_MAX_WAITING = 100


class TranscriptLog:
    """A transcript of lines, whose offset and checksum are saved in `position` for the next reading.

    A stream that cannot seek needs an empty `position`, and is read from its start every time.
    """

    def __init__(self, file: IO[bytes], position: Row, *, is_stream: bool = False) -> None:
        self._file = file
        self._position = position
        self.is_stream = is_stream
        self._end: int = position.get("offset", 0)
        # The offset of the line that was read last.
        self.start = self._end
        self._checked = 0
        self._checksum = 0
        if self._end and self._checksum_so_far() != position.get("checksum"):
            raise Rewritten

    def _checksum_so_far(self) -> int | None:
        """Return the checksum of all that has been read, and seek to its end. Return None if the file has shrunk."""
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
        """Return the next line, its size in the file, and whether it is complete. A huge line is shortened."""
        line = self._file.readline(_CHUNK)
        size = len(line)
        is_whole = line.endswith(b"\n")

        def rest() -> Iterator[bytes]:
            nonlocal size, is_whole
            while not is_whole:
                chunk = self._file.readline(_CHUNK)
                if not chunk:
                    return
                size += len(chunk)
                is_whole = chunk.endswith(b"\n")
                yield chunk

        if size == _CHUNK and not is_whole:
            line = shorten(chain([line], rest()))
        return line, size, is_whole

    def _advance(self, size: int) -> None:
        self.start = self._end
        self._end += size

    def lines(self) -> Iterator[str]:
        """Yield each line as text. An unfinished last line is left for the next reading."""
        while True:
            line, size, is_whole = self._next(_ends)
            if not is_whole:
                self.save()
                return
            self._advance(size)
            yield line.decode("utf-8", "replace").rstrip("\r\n")

    def rows(self) -> Iterator[Row]:
        """Yield each line that is a JSON object. Raise `Unreadable` if the file has only other lines."""
        has_rows = bool(self._position.get("has_rows"))
        has_others = False
        while True:
            line, size, is_whole = self._next(_with_short_strings)
            row = parsed(line)
            if row is None and not is_whole:
                break
            self._advance(size)
            if row is None:
                has_others = has_others or bool(line.strip())
            else:
                has_rows = True
                yield row
        # The agent may still be writing its first row, which starts with a brace or a byte order mark.
        may_become_row = line.strip()[:1] in (b"", b"{", b"\xef")
        if not has_rows and (has_others or not may_become_row):
            raise Unreadable("none of its lines is a JSON object")
        self._position["has_rows"] = has_rows
        self.save()

    def messages(self, of_row: Callable[[Row], Iterable[Message]]) -> Iterator[Message]:
        """Yield the messages in each row, skipping any row of an unknown shape."""
        for row in self.rows():
            try:
                yield from of_row(row)
            except ODD_ROW:
                continue

    def row_at(self, offset: int) -> Row:
        """Read the row at this offset again, without moving on."""
        here = self._file.tell()
        self._file.seek(offset)
        line, _, _ = self._next(_with_short_strings)
        self._file.seek(here)
        return parsed(line) or {}


class Waiting:
    """The rows of tool calls that have no result yet. Only their offsets are saved between readings."""

    def __init__(self, log: TranscriptLog, position: Row) -> None:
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
        """Remove a call, and return its row and offset. The row is empty if the call is unknown."""
        if id not in self._offsets:
            return {}, 0
        offset = self._offsets.pop(id)
        if self._log.is_stream:
            return self._rows.pop(offset, {}), offset
        return self._log.row_at(offset), offset


def parsed(data: bytes | str) -> Row | None:
    """Parse a JSON object, or return None. A crash can leave zero bytes in front of one."""
    text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
    try:
        row = json.loads(text.lstrip("\ufeff\0"), strict=False)
    except ODD_ROW:
        return None
    return row if isinstance(row, dict) else None


class Ends:
    """Collects bytes that arrive in pieces, keeping only their start and their end."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._is_cut = False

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
        # The cut must not fall inside a JSON escape, which is up to six bytes long.
        head = self._head[:-6] + self._head[-6:].partition(b"\\")[0]
        return bytes(head + b" [...] " + self._tail)


def _ends(chunks: Iterable[bytes]) -> bytes:
    ends = Ends()
    for chunk in chunks:
        ends.add(chunk)
    return ends.joined()


def _with_short_strings(chunks: Iterable[bytes]) -> bytes:
    """Shorten each long string in a huge JSON row. It is usually an image or a tool's output."""
    kept = bytearray()
    current = Ends()
    carried = b""
    for chunk in chunks:
        if len(kept) > _MAX_ROW:
            continue
        # After these escapes are rewritten, every remaining quote opens or closes a string.
        chunk = (carried + chunk).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        carried = b"\\" if chunk.endswith(b"\\") else b""
        *closed, still_open = chunk.removesuffix(carried).split(b'"')
        for piece in closed:
            current.add(piece)
            kept += current.joined() + b'"'
            current = Ends()
        current.add(still_open)
    return bytes(kept + current.joined())
