"""The message type that every agent's transcripts are read into, and helpers for the adapters that read them.

An adapter's `history.py` has `sources(survey)`, which lists its transcripts without reading them. The index then
reads those whose stamp has changed, each from the position where its last reading stopped.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sla.core.projects import Registry

Role = Literal["user", "assistant", "tool"]
Row = dict[str, Any]
# The errors that a reader may raise on a row of an unknown shape.
ODD_ROW = (KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)

_MAIN_ARGUMENTS = ("file_path", "filePath", "path", "url", "pattern", "query", "description", "name")


@dataclass
class Said:
    """An item of a history file: a turn that a person typed, or a `save` that the model asked for."""

    conversation: str
    text: str = ""
    key: str = ""
    save: object = None
    scripted: bool = False


@dataclass(frozen=True)
class Message:
    """What a person typed, what the model answered, or one tool call with its result.

    `conversation` is the id that the agent's hooks report. `key` identifies the message within its agent, and a fork's
    copy has the same key. `time` is in seconds, and `folder` is where the conversation was started.
    For a tool, `call` is the command (or the tool's name and main argument) and `text` the output.
    `inconclusive` marks a call that proves nothing: it was refused or interrupted, or its outcome is not recorded.
    `interjected` marks words typed in mid-turn or on rejecting a tool, which no prompt hook reports.
    `forked_from` names the original of a fork that copies none of its messages.
    Where `time` is an estimate, `between` is the earliest and the latest that it can be.
    """

    conversation: str
    key: str
    role: Role
    text: str
    time: float
    folder: str
    call: str = ""
    failed: bool = False
    interjected: bool = False
    scripted: bool = False
    inconclusive: bool = False
    between: tuple[float, float] | None = None
    forked_from: str = ""


class Unreadable(Exception):
    """A transcript cannot be read. The message gives the reason, worded to start with "it"."""


class Rewritten(Exception):
    """A part of the transcript that was already read has changed, so it must be read again from its start."""


@dataclass(frozen=True)
class Reading:
    """The state of reading one transcript.

    The reader saves its progress in `position`, which is stored as JSON and must not hold any message text. It calls
    `wants` with a conversation's folder before it yields anything, and stops if that returns False.
    """

    position: Row
    wants: Callable[[str], bool]


@dataclass(frozen=True)
class Source:
    """One transcript, with the function that reads it.

    `name` stays the same when the transcript moves, and if two have one name the first counts. `stamp` changes
    whenever the transcript does. `started` orders new transcripts, so that a fork is read after its original.
    """

    name: str
    path: str
    stamp: str
    read: Callable[[Reading], Iterator[Message]]
    started: Callable[[], float] = float


@dataclass
class FileListing:
    """Helps an adapter list its files. `memo` is kept for the next listing, and `problems` has paths with reasons."""

    memo: Row = field(default_factory=dict)
    problems: list[tuple[str, str]] = field(default_factory=list)

    @contextmanager
    def reporting(self, path: str) -> Iterator[None]:
        """Record an error in reading this path as a problem, instead of raising it."""
        try:
            yield
        except (OSError, Unreadable) as error:
            # An agent may delete a transcript at any moment.
            if not isinstance(error, FileNotFoundError) or os.path.lexists(path):
                self.problems.append((path, getattr(error, "strerror", None) or str(error)))
        except ODD_ROW as error:
            self.problems.append((path, f"it has a shape that this sla does not know ({type(error).__name__})"))

    def entries(self, folder: str, suffix: str = "") -> list[str]:
        """Return the paths in a folder. One that exists but cannot be listed is recorded as a problem."""
        with self.reporting(folder):
            return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
        return []

    def folders(self, folder: str) -> list[str]:
        return [path for path in self.entries(folder) if not os.path.isfile(path)]

    def with_earlier(self, kind: str, *paths: str) -> list[str]:
        """Return these paths and those of earlier listings. A variable that moves them is not set in every shell."""
        known = dict.fromkeys([*self.memo.get(kind, []), *paths])
        self.memo[kind] = [path for path in known if not _is_gone(path)]
        return list(self.memo[kind])

    def rows_of(self, database: str, query: Callable[[sqlite3.Connection], list[Any]]) -> list[Any]:
        """Run the query, or reuse its last result if the database has not changed."""
        with self.reporting(database):
            stamp = stamp_of(database)
            if _size(database + "-wal"):
                stamp += stamp_of(database + "-wal")
            last_stamp, rows = self.memo.get(database, [None, []])
            if stamp != last_stamp:
                with opened(database) as db:
                    rows = query(db)
                self.memo[database] = [stamp, rows]
            return list(rows)
        return []


@dataclass(kw_only=True)
class Survey(FileListing):
    """A listing of all of an agent's transcripts. It has the registry, since some agents keep them in each project."""

    registry: Registry


def _is_gone(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0


def stamp_of(path: str) -> str:
    """Return a string that changes whenever the file does."""
    stat = os.stat(path)
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        raise Unreadable("it is not a file")
    return f"{stat.st_size}:{stat.st_mtime_ns};"


@contextmanager
def opened(database: str) -> Iterator[sqlite3.Connection]:
    """Open a read-only snapshot of an agent's database, including what is still in its write-ahead log."""
    with open(database, "rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"
    # With no log there is no writer, and `mode=ro` would leave a log behind, or fail in a read-only folder.
    mode = "immutable=1" if uses_wal and not os.path.exists(database + "-wal") else "mode=ro"
    try:
        with closing(sqlite3.connect(f"{Path(database).as_uri()}?{mode}", uri=True, isolation_level=None)) as db:
            db.text_factory = lambda data: data.decode("utf-8", "replace")
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise Unreadable(str(error)) from error


def seconds(value: object, default: float = 0) -> float:
    """Convert an ISO time, which is local if it has no zone, or a number of milliseconds to Unix time."""
    try:
        if isinstance(value, str):
            found = datetime.fromisoformat(value).timestamp()
        elif isinstance(value, int | float):
            found = value / 1000
        else:
            return default
    except (*ODD_ROW, OSError):
        return default
    return found if 0 < found < 2**33 else default


def blocks(content: object) -> list[Row]:
    """Return a message's content as a list of blocks. A plain string becomes one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []


def texts(content: object) -> list[str]:
    """Return the text of each text block in a message's content."""
    spoken = [block.get("text") for block in blocks(content) if str(block.get("type")).lower().endswith("text")]
    return [text for text in spoken if isinstance(text, str)]


def call_of(tool: object, arguments: object) -> str:
    """Describe a tool call: a shell's command, or another tool's name and main argument."""
    given = arguments if isinstance(arguments, dict) else {}
    command = given.get("command") or given.get("cmd")
    if isinstance(command, str):
        return command
    if isinstance(command, list):
        words = [str(word) for word in command]
        is_shell_script = len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command")
        return words[2] if is_shell_script else " ".join(words)
    preferred = [given.get(name) for name in _MAIN_ARGUMENTS]
    for value in [*preferred, *given.values()]:
        if isinstance(value, str):
            return f"{tool} {value}".strip()
    return str(tool).strip()


def inside(text: str, tag: str) -> str:
    """Return the text between `<tag>` and `</tag>`."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def scripted_in(path: str, read: Callable[[Reading], Iterator[Message]]) -> Iterator[str]:
    """Yield the prompts in one transcript that no person typed, for an adapter's `scripted_prompts`."""
    with FileListing().reporting(path):
        for message in read(Reading({}, lambda folder: True)):
            if message.role == "user" and message.scripted:
                yield message.text
