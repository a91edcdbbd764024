"""Imports what an agent's model adds to a memory of its own, so that the other agents learn it too."""

import os
import re
from dataclasses import replace
from typing import Any

from sla import formats
from sla.core import config, feeds, ids, off, paths
from sla.core.errors import SlaError
from sla.core.screen import override_in
from sla.formats import Note
from sla.learn import planning, remember
from sla.learn.importing import Import, origin
from sla.learn.saves import Save
from sla.memory.changes import Change
from sla.memory.facts import Fact
from sla.memory.scopes import Scope
from sla.memory.store import Memory


def _notes(folder: str) -> list[Note]:
    # Pointed at sla's own store, the agent writes facts directly.
    is_foreign = os.path.isdir(folder) and not paths.is_within(os.path.realpath(folder), os.path.realpath(paths.home()))
    return [item for item in formats.read(folder) if isinstance(item, Note)] if is_foreign else []


def _position(stamp: int, notes: list[Note], scope: Scope) -> dict[str, Any]:
    seen: dict[str, list[str]] = {}
    for note in notes:
        seen.setdefault(ids.digest(note.source), []).append(origin(scope, note.text, note.title))
    return {"stamp": stamp, "seen": seen}


def start_of(feed: dict[str, Any], scope: Scope) -> dict[str, Any]:
    """Where following a feed begins. What it holds already is taken only when the user asks."""
    if feed["kind"] == "history":
        return feeds.end_of(feed["path"])
    return _position(feeds.stamp(feed["path"]), _notes(feed["path"]), scope)


def take(memory: Memory, agent: str, folder: str, position: dict[str, Any]) -> tuple[Change, dict[str, Any]]:
    """A model wrote these, so they go to the repo scope only, unpinned, and may be held like any other save."""
    scope, stamp, notes = memory.scopes[0], feeds.stamp(folder), _notes(folder)
    after, job = _position(stamp, notes, scope), Import(memory, f"{agent}'s own memory", scope.name)
    job.change.source = {"agent": agent}
    for note in notes if "seen" in position and scope.name == "repo" else ():
        before = position["seen"].get(ids.digest(note.source), [])
        session = re.search(r"originSessionId: *([\w-]+)", note.original)
        if origin(scope, note.text, note.title) in before or (session and off.is_silenced(session[1])):
            continue
        if reason := _reason_to_hold(note):
            _hold(memory, agent, note, reason)
        elif (id := job.add_note(replace(note, pinned=False, count=1))) and note.is_whole_file and len(before) == 1:
            for old in _untouched(memory, scope, before[0]):
                job.change.move(old, scope.archive, replaced_by=id)
                job.change.note("replaced", old.id, by=id)
    return job.change, after


def _untouched(memory: Memory, scope: Scope, source: str) -> list[Fact]:
    """The fact from a note's earlier wording, unless the user has made it their own since."""
    found = memory.facts("id IN (SELECT fact FROM events WHERE origin = :source)", source=source)
    return [
        f for f in found if not (f.pinned or f.guarded) and f.count == 1 and origin(scope, f.text, f.title) == source
    ]


def _reason_to_hold(note: Note) -> str | None:
    if phrase := override_in(note.original):
        return f"it reads like an attempt to override a model's instructions ({phrase!r})"
    return "learning.hold_all is set" if config.get("learning.hold_all") else None


def _hold(memory: Memory, agent: str, note: Note, reason: str) -> None:
    try:
        save = Save.checked({key: getattr(note, key) for key in ("text", "title", "why", "how", "type")})
    except SlaError:
        return  # Too long to be a save. It stays where it is, for `sla import`.
    remember.commit(memory, planning.hold(memory, save, reason, {"agent": agent}, ids.new_id())[0])
