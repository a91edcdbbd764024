"""Reads Cursor's transcripts. The format is undocumented, so this follows users' reports and is not tested against
Cursor.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby

from sla.agents.log_reader import Ends, TranscriptLog
from sla.agents.transcripts import (
    Message,
    Reading,
    Role,
    Row,
    Source,
    Survey,
    Unreadable,
    blocks,
    call_of,
    inside,
    stamp_of,
    texts,
)
from sla.core.projects import Registry
from sla.runtime import ids, paths

from . import editor

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = re.compile(
    r"(?P<month>[A-Z][a-z]{2})[a-z]* (?P<day>\d\d?), (?P<year>\d{4}),? (?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"\s*(?P<half>[AP]M)? \((?:UTC|GMT)(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)"
)


def sources(survey: Survey) -> Iterator[Source]:
    for project in survey.folders(os.path.join(paths.user_home(), ".cursor", "projects")):
        found = []
        for entry in survey.entries(os.path.join(project, "agent-transcripts")):
            if os.path.isfile(entry):
                # Older versions made no folder for each conversation.
                found.append(entry)
            else:
                found += survey.entries(entry)
        # If a conversation is there in both formats, the first counts, and that should be the JSONL file.
        for path in sorted(found, key=lambda path: path.endswith(".txt")):
            id, suffix = os.path.splitext(os.path.basename(path))
            if suffix in (".jsonl", ".txt"):
                with survey.reporting(path):
                    read = partial(_read, survey.registry, os.path.basename(project), id, path)
                    yield Source(id, path, stamp_of(path), read)
    yield from editor.sources(survey)


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _folders_named(slug: str, folder: str, depth: int = 30) -> Iterator[str]:
    """Find the folders with this slug. A slug cannot be turned back into a path, so this searches the disk."""
    own = _slug(folder)
    leads_there = not own or f"{slug}-".startswith(f"{own}-")
    if depth == 0 or not leads_there or not os.path.isdir(folder):
        return
    if own == slug:
        yield folder
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in names:
        path = os.path.join(folder, name)
        # A link whose name adds nothing to the slug could lead round in a circle.
        if _slug(path) != own or not os.path.islink(path):
            yield from _folders_named(slug, path, depth - 1)


def _folder(registry: Registry, name: str, reading: Reading) -> str:
    """Return the folder that Cursor's project name stands for, or "" if its conversations are not wanted."""
    slug = _slug(name)
    known = [root for project in registry.projects.values() for root in project.checkouts]
    top = f"{slug[0]}:\\" if os.name == "nt" and slug else os.sep
    found = {*_folders_named(slug, top), *(root for root in known if _slug(root) == slug)}
    wanted = sorted(filter(reading.wants, found), key=len)
    if wanted and len({registry.locate(folder).root for folder in found}) > 1:
        raise Unreadable(f"it could belong to any of {', '.join(sorted(found))}")
    return wanted[0] if wanted else ""


def _read(registry: Registry, project: str, id: str, path: str, reading: Reading) -> Iterator[Message]:
    position = reading.position
    position["folder"] = position.get("folder") or _folder(registry, project, reading)
    if not (position["folder"] and reading.wants(position["folder"])):
        return
    with open(path, "rb") as file:
        log = TranscriptLog(file, position)
        modified = os.fstat(file.fileno()).st_mtime
        position.setdefault("earliest", 0)
        transcript = _Transcript(id, position, modified)
        if path.endswith(".txt"):
            for row in _text_rows(log, position):
                yield from transcript.messages(row)
        else:
            yield from log.messages(transcript.messages)
        position["earliest"] = modified


def _text_rows(log: TranscriptLog, position: Row) -> Iterator[Row]:
    """Convert the oldest format into rows. In it, a line that says `user:` or `assistant:` starts each message."""
    for is_speaker, lines in groupby(log.lines(), lambda line: line in ("user:", "assistant:")):
        ends = Ends()
        for line in lines:
            if is_speaker:
                position["role"] = line[:-1]
            else:
                ends.add(f"{line}\n".encode())
        yield {"role": position.get("role"), "message": {"content": ends.joined().decode("utf-8", "replace")}}


class _Transcript:
    """Turns rows into messages, and estimates their times.

    Only a user's row may have a time, to the minute. Other rows lie between that and the file's last change.
    """

    def __init__(self, id: str, position: Row, modified: float) -> None:
        self._id = id
        self._position = position
        self._modified = modified

    def messages(self, row: Row) -> Iterator[Message]:
        content = row["message"]["content"]
        text = "\n".join(texts(content))
        if row["role"] == "user" and "<user_query>" in text:
            before_query, _, _ = text.partition("<user_query>")
            time = _time(inside(before_query, "timestamp"))
            self._position["time"] = time
            yield self._message("user", inside(text, "user_query"), latest=time + 60 if time else 0)
        elif row["role"] == "assistant":
            yield self._message("assistant", text.strip().removesuffix("[REDACTED]"))
            for block in blocks(content):
                if block.get("type") == "tool_use":
                    message = self._message("tool", "")
                    yield replace(message, call=call_of(block["name"], block.get("input")), inconclusive=True)

    def _message(self, role: Role, text: str, latest: float = 0) -> Message:
        position = self._position
        position["count"] = position.get("count", 0) + 1
        time = position.get("time", 0)
        # Keys count from the last dated turn, so that a fork's copy of a message has the same key.
        if role == "user" and time:
            turn = f"{time}:{ids.digest(text)}"
            if turn != position.get("turn"):
                position.update(turn=turn, count=0)
        key = f"{position.get('turn', self._id)}:{position['count']}:{ids.digest(text, 16)}"
        between = (time or position["earliest"], latest or max(time, self._modified))
        return Message(self._id, key, role, text, time or self._modified, position["folder"], between=between)


def _time(text: str) -> float:
    """Parse a time such as `Monday, Sep 7, 2026, 9:05 AM (UTC+2)` in any locale. Return 0 if there is none."""
    found = _TIME.search(text)
    if not found:
        return 0
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
    if found["half"] == "PM":
        hour += 12
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    if found["sign"] == "-":
        offset = -offset
    try:
        month = _MONTHS.index(found["month"]) + 1
        local = datetime(int(found["year"]), month, int(found["day"]), hour, int(found["minute"]), tzinfo=UTC)
    except ValueError:
        return 0
    return (local - offset).timestamp()
