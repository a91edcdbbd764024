"""The one model that every agent's transcripts are read into.

An adapter's `history.py` has `sources(survey)`, which lists its transcripts without reading them. The index then reads
those whose stamp has changed, each from the position that its last reading left.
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
# What a row of a shape that we do not know raises on its way through a reader.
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

    `conversation` is the id that the agent's hooks report. `key` names the message within its agent, and a fork's
    copy of it has the same one. `time` is in seconds, and `folder` is where the conversation was started.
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
    """The message says why, as the end of a sentence about the source."""


class Rewritten(Exception):
    """What was read before has changed, so the source must be read from its start."""


@dataclass(frozen=True)
class Reading:
    """A reader keeps its place in `position`, which is stored as JSON and so must hold nobody's words.

    It asks `wants` about a conversation's folder before it yields from it, and stops if the answer is no.
    """

    position: Row
    wants: Callable[[str], bool]


@dataclass(frozen=True)
class Source:
    """`name` stays the same when the source moves, and of two with one name the first counts.

    `stamp` changes whenever the source does. `started` orders new sources, so that a fork follows its original.
    """

    name: str
    path: str
    stamp: str
    read: Callable[[Reading], Iterator[Message]]
    started: Callable[[], float] = float


@dataclass
class Listing:
    """Helps an adapter list its files. `memo` is kept until the next survey, and `problems` are paths and reasons."""

    memo: Row = field(default_factory=dict)
    problems: list[tuple[str, str]] = field(default_factory=list)

    @contextmanager
    def reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except (OSError, Unreadable) as error:
            # An agent may delete a transcript at any moment.
            if not isinstance(error, FileNotFoundError) or os.path.lexists(path):
                self.problems.append((path, getattr(error, "strerror", None) or str(error)))
        except ODD_ROW as error:
            self.problems.append((path, f"it has a shape that this sla does not know ({type(error).__name__})"))

    def entries(self, folder: str, suffix: str = "") -> list[str]:
        """The paths in a folder. One that cannot be listed is a problem, unless it is not there."""
        with self.reporting(folder):
            return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
        return []

    def folders(self, folder: str) -> list[str]:
        return [path for path in self.entries(folder) if not os.path.isfile(path)]

    def with_earlier(self, kind: str, *paths: str) -> list[str]:
        """These and the ones given before, since a variable that moves an agent's files is not set in every shell."""
        self.memo[kind] = [path for path in dict.fromkeys([*self.memo.get(kind, []), *paths]) if not _is_gone(path)]
        return list(self.memo[kind])

    def rows_of(self, database: str, query: Callable[[sqlite3.Connection], list[Any]]) -> list[Any]:
        """What the query finds, from the memo while the database stays as it is."""
        with self.reporting(database):
            stamp = stamp_of(database) + (stamp_of(database + "-wal") if _size(database + "-wal") else "")
            if self.memo.get(database, [None])[0] != stamp:
                with opened(database) as db:
                    self.memo[database] = [stamp, query(db)]
            return list(self.memo[database][1])
        return []


@dataclass(kw_only=True)
class Survey(Listing):
    """A listing of all of an agent's transcripts. Some agents' can only be found from the known projects."""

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
    stat = os.stat(path)
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        raise Unreadable("it is not a file")
    return f"{stat.st_size}:{stat.st_mtime_ns};"


@contextmanager
def opened(database: str) -> Iterator[sqlite3.Connection]:
    """One read-only snapshot of an agent's database, with what is still in its write-ahead log."""
    with open(database, "rb") as file:
        is_logged = file.read(20)[18:] == b"\2\2"
    # With no log there is no writer, and `mode=ro` would leave a log behind, or fail in a read-only folder.
    mode = "immutable=1" if is_logged and not os.path.exists(database + "-wal") else "mode=ro"
    try:
        with closing(sqlite3.connect(f"{Path(database).as_uri()}?{mode}", uri=True, isolation_level=None)) as db:
            db.text_factory = lambda data: data.decode("utf-8", "replace")
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise Unreadable(str(error)) from error


def seconds(value: object, default: float = 0) -> float:
    """From an ISO time, which is local if it names no zone, or from milliseconds."""
    if not isinstance(value, str | int | float):
        return default
    try:
        found = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value / 1000
    except (*ODD_ROW, OSError):
        return default
    return found if 0 < found < 2**33 else default


def blocks(content: object) -> list[Row]:
    """A message's content is a string or a list of blocks."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def texts(content: object) -> list[str]:
    spoken = [block.get("text") for block in blocks(content) if str(block.get("type")).lower().endswith("text")]
    return [text for text in spoken if isinstance(text, str)]


def call_of(tool: object, arguments: object) -> str:
    """A shell's command, or another tool's name and main argument."""
    given = arguments if isinstance(arguments, dict) else {}
    command = given.get("command") or given.get("cmd")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command") else " ".join(words)
    if isinstance(command, str):
        return command
    main = (value for value in (*map(given.get, _MAIN_ARGUMENTS), *given.values()) if isinstance(value, str))
    return f"{tool} {next(main, '')}".strip()


def inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def scripted_in(path: str, read: Callable[[Reading], Iterator[Message]]) -> Iterator[str]:
    """For an adapter's `scripted_prompts`: the prompts in one transcript that no person typed."""
    with Listing().reporting(path):
        for message in read(Reading({}, lambda folder: True)):
            if message.role == "user" and message.scripted:
                yield message.text
