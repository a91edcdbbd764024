"""Cursor's transcripts. The format is undocumented: this follows users' reports, and was never run against Cursor."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby

from sla.agents.log_reader import Ends, Log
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

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_TIME = re.compile(
    r"(?P<month>[A-Z][a-z]{2})[a-z]* (?P<day>\d\d?), (?P<year>\d{4}),? (?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"\s*(?P<half>[AP]M)? \((?:UTC|GMT)(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)"
)


def sources(survey: Survey) -> Iterator[Source]:
    for project in survey.folders(os.path.join(paths.user_home(), ".cursor", "projects")):
        found = []
        for entry in survey.entries(os.path.join(project, "agent-transcripts")):
            # Older versions have no folder for each. Subagents' files are a level further down.
            found += [entry] if os.path.isfile(entry) else survey.entries(entry)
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
    """A slug cannot be turned back into a path, so this walks down the folders whose own slugs lead to it."""
    own = _slug(folder)
    if depth and (not own or f"{slug}-".startswith(f"{own}-")) and os.path.isdir(folder):
        if own == slug:
            yield folder
        try:
            names = os.listdir(folder)
        except OSError:
            return
        for path in (os.path.join(folder, name) for name in names):
            if _slug(path) != own or not os.path.islink(path):
                yield from _folders_named(slug, path, depth - 1)


def _folder(registry: Registry, name: str, reading: Reading) -> str:
    """Empty unless the conversation is wanted."""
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
        log, stat = Log(file, position), os.fstat(file.fileno())
        position.setdefault("earliest", 0)
        transcript = _Transcript(id, position, stat.st_mtime)
        if path.endswith(".txt"):
            yield from (message for row in _text_rows(log, position) for message in transcript.messages(row))
        else:
            yield from log.messages(transcript.messages)
        position["earliest"] = stat.st_mtime


def _text_rows(log: Log, position: Row) -> Iterator[Row]:
    """The oldest format, in which a line that says `user:` or `assistant:` starts each message."""
    for is_speaker, lines in groupby(log.lines(), ("user:", "assistant:").__contains__):
        ends = Ends()
        for line in lines:
            if is_speaker:
                position["role"] = line[:-1]
            else:
                ends.add(f"{line}\n".encode())
        yield {"role": position.get("role"), "message": {"content": ends.joined().decode("utf-8", "replace")}}


class _Transcript:
    """Only a user's row may have a time, to the minute. Other rows came after it, and before the file's last change."""

    def __init__(self, id: str, position: Row, modified: float) -> None:
        self._id, self._position, self._modified = id, position, modified

    def messages(self, row: Row) -> Iterator[Message]:
        content = row["message"]["content"]
        text = "\n".join(texts(content))
        if row["role"] == "user" and "<user_query>" in text:
            self._position["time"] = time = _time(inside(text.partition("<user_query>")[0], "timestamp"))
            yield self._said("user", inside(text, "user_query"), latest=time + 60 if time else 0)()
        elif row["role"] == "assistant":
            yield self._said("assistant", text.strip().removesuffix("[REDACTED]"))()
            for block in blocks(content):
                if block.get("type") == "tool_use":
                    yield self._said("tool", "")(call=call_of(block["name"], block.get("input")), inconclusive=True)

    def _said(self, role: Role, text: str, latest: float = 0) -> "partial[Message]":
        position = self._position
        position["count"] = position.get("count", 0) + 1
        time = position.get("time", 0)
        # A dated turn names what follows it, which is how a fork's copies are known.
        if role == "user" and time:
            turn = f"{time}:{ids.digest(text)}"
            position.update(turn=turn, count=position["count"] if turn == position.get("turn") else 0)
        key = f"{position.get('turn', self._id)}:{position['count']}:{ids.digest(text, 16)}"
        between = (time or position["earliest"], latest or max(time, self._modified))
        return partial(Message, self._id, key, role, text, time or self._modified, position["folder"], between=between)


def _time(text: str) -> float:
    """From `Monday, Sep 7, 2026, 9:05 AM (UTC+2)`, whatever the locale here."""
    if not (found := _TIME.search(text)):
        return 0
    hour = int(found["hour"]) % 12 + 12 * (found["half"] == "PM") if found["half"] else int(found["hour"])
    ahead = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    try:
        date = int(found["year"]), _MONTHS.index(found["month"]) // 3 + 1, int(found["day"])
        local = datetime(*date, hour, int(found["minute"]), tzinfo=UTC)
    except ValueError:
        return 0
    return (local + ahead if found["sign"] == "-" else local - ahead).timestamp()
