"""Brings the cache up to date with the fact files and the event logs."""

from __future__ import annotations

import os
import time

from sla.core import events, fastjson, files, ids
from sla.core.errors import ParseError
from sla.memory import ranking
from sla.memory.facts import Fact, rule_key
from sla.memory.scopes import INDEX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any

    from sla.memory.scopes import Scope

# Up to this many files, looking at each costs so little that even a prompt does it.
SMALL_SCOPE = 200
_NOT_FACTS = (INDEX, "README.md")


def _folder_time(scope: Scope) -> int:
    try:
        return os.stat(scope.facts).st_mtime_ns
    except OSError:
        return 0


def _stat_all(scope: Scope, subfolder: str = "") -> dict[str, os.stat_result]:
    found: dict[str, os.stat_result] = {}
    try:
        entries = list(os.scandir(os.path.join(scope.facts, subfolder))) if scope.may_follow(scope.facts) else []
    except OSError:
        return found
    for entry in entries:
        name = entry.name
        try:
            if name[0] == "." or name in _NOT_FACTS or (entry.is_symlink() and not scope.may_follow(entry.path)):
                continue
            if name[-3:].lower() == ".md" and entry.is_file():
                found[subfolder + name] = entry.stat()
            elif entry.is_dir(follow_symlinks=False):
                found.update(_stat_all(scope, subfolder + name + os.sep))
        except OSError:
            continue  # Deleted while we looked.
    return found


def _stamp(stat: os.stat_result) -> int:
    return hash((stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino))


def sync_scope(db: Connection, scope: Scope, *, thorough: bool, deadline: float | None = None) -> bool:
    """Returns False if the deadline passed first. What was read by then is kept."""
    known = db.execute("SELECT folder_time, fingerprint, size FROM scopes WHERE key = ?", (scope.key,)).fetchone()
    folder_time = _folder_time(scope)
    if known and known[0] == folder_time and not thorough and known[2] > SMALL_SCOPE:
        return True
    stats = _stat_all(scope)
    fingerprint = sum(map(_stamp, stats.values())) % 2**62
    if known[:2] == (folder_time, fingerprint) if known else not stats:
        return True
    with db:
        db.execute("BEGIN IMMEDIATE")
        cached = dict(db.execute("SELECT file, stamp FROM facts WHERE scope = ?", (scope.key,)))
        changed = [file for file, stat in stats.items() if cached.pop(os.fsencode(file), None) != _stamp(stat)]
        for gone in cached:
            _forget(db, scope, gone)
        complete = True
        for file in sorted(changed, key=lambda file: -stats[file].st_mtime_ns):
            if deadline and time.monotonic() > deadline:
                complete = False
                break
            _load(db, scope, file, stats[file])
        db.execute("INSERT OR IGNORE INTO scopes (key) VALUES (?)", (scope.key,))
        state = (folder_time, fingerprint) if complete else (None, None)
        sql = "UPDATE scopes SET folder_time = ?, fingerprint = ?, size = ? WHERE key = ?"
        db.execute(sql, (*state, len(stats), scope.key))
        if changed or cached:
            _revise(db, scope.key)
    return complete


def _revise(db: Connection, key: str) -> None:
    db.execute("UPDATE scopes SET revision = ? WHERE key = ?", (ids.new_id(), key))


def _forget(db: Connection, scope: Scope, file: bytes) -> None:
    db.execute("DELETE FROM facts WHERE scope = ? AND file = ?", (scope.key, file))


def _load(db: Connection, scope: Scope, file: str, stat: os.stat_result) -> None:
    row: dict[str, Any] = {"scope": scope.key, "file": os.fsencode(file), "stamp": _stamp(stat)}
    row.update(changed=max(stat.st_ctime_ns, 0), modified=stat.st_mtime)
    try:
        fields = _read(scope, file, stat.st_size)
    except (ParseError, OSError) as error:
        row["problem"] = error.strerror if isinstance(error, OSError) else str(error)
    else:
        fact = Fact(scope, file.encode("utf-8", "replace").decode(), fields)
        row.update(id=fact.id, name=fact.name, type=fact.type, pinned=fact.pinned, rule_key=rule_key(fact.text))
        row.update(context_line=fact.context_line, index_line=fact.index_line, fields=fastjson.dumps(fields))
        row["count"], row["score"] = _rank(db, fact.id, fact.pinned, fact.type, stat.st_mtime)
    _forget(db, scope, row["file"])
    db.execute(f"INSERT INTO facts ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))


def _read(scope: Scope, file: str, size: int) -> dict[str, Any]:
    from sla.core.screen import override_in
    from sla.memory import factfile

    if size > factfile.MAX_FILE_BYTES:
        raise ParseError(f"the file is over {factfile.MAX_FILE_BYTES:,} bytes, so split it or make it a skill", 1)
    text = factfile.decode(files.read(os.path.join(scope.facts, file)) or b"")
    fields = factfile.parse(text, file, scope.fallback_id(file))
    if scope.boundary and (phrase := override_in(" ".join([text, fields["title"], fields["rule"], *fields["paths"]]))):
        raise ParseError(f"it tries to override a model's instructions ({phrase!r})", 1)
    return fields


def _rank(db: Connection, id: str, pinned: bool, type: str, modified: float) -> tuple[int, float]:
    history = db.execute("SELECT kind, conversation, time FROM events WHERE fact = ?", (id,)).fetchall()
    count = ranking.count([(kind, conversation) for kind, conversation, _ in history])
    last = max([modified, *(when for kind, _, when in history if kind == "reinforced")])
    return count, ranking.score(pinned, count, type, last)


def sync_events(db: Connection) -> None:
    sizes = {name: os.path.getsize(os.path.join(events.folder(), name)) for name in files.names(events.folder())}
    if sizes == dict(db.execute("SELECT name, offset FROM logs")):
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        offsets, touched = dict(db.execute("SELECT name, offset FROM logs")), set()
        if any(sizes.get(name, -1) < offset for name, offset in offsets.items()):
            touched = {fact for (fact,) in db.execute("SELECT fact FROM events")}
            db.execute("DELETE FROM events")
            db.execute("DELETE FROM logs")
            offsets = {}
        for name in sizes:
            new, offset = events.read(os.path.join(events.folder(), name), offsets.get(name, 0))
            db.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?)", map(_event_row, new))
            # An undone event keeps its row with no kind, so it does not matter which log is read first.
            undone = [(str(event.get("of")),) for event in new if event["kind"] == "undone"]
            db.executemany("INSERT OR REPLACE INTO events (id) VALUES (?)", undone)
            db.execute("INSERT OR REPLACE INTO logs VALUES (?, ?)", (name, offset))
            touched.update(event["fact"] for event in new)
        _rerank(db, touched)


def _event_row(event: events.Event) -> tuple[object, ...]:
    from datetime import datetime

    try:
        when = datetime.fromisoformat(event["time"]).timestamp()
    except ValueError:
        when = 0
    conversation = str(event.get("conversation") or event["id"])
    return event["id"], event["fact"], event["kind"], conversation, when, str(event.get("change"))


def _rerank(db: Connection, fact_ids: set[str]) -> None:
    scopes = set()
    for id in fact_ids:
        rows = db.execute("SELECT n, scope, pinned, type, modified FROM facts WHERE id = ?", (id,)).fetchall()
        for n, scope, pinned, type, modified in rows:
            db.execute("UPDATE facts SET count = ?, score = ? WHERE n = ?", (*_rank(db, id, pinned, type, modified), n))
            scopes.add(scope)
    for scope in scopes:
        _revise(db, scope)
