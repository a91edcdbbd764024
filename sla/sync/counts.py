"""Brings the event logs together. Only what the other side lacks is sent, as a record that never changes."""

import json
import os
from collections.abc import Mapping
from typing import Any

from sla.core import events
from sla.core.transaction import Transaction
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.sync.records import Item, Record
from sla.sync.stores import SyncedScope

Event = dict[str, Any]

NAME = "events"
_RUN = 5_000


def _others_log(profile: Profile) -> str:
    return events.log_of(profile, "synced")


def own(profile: Profile) -> list[Event]:
    logs = (os.path.join(events.folder(profile), name) for name in files.names(events.folder(profile), ".jsonl"))
    return [event for log in logs if log != _others_log(profile) for event in events.read(log)[0]]


def exchange(
    txn: Transaction, profile: Profile, remote: Mapping[str, Record], mine: list[Event], synced: list[SyncedScope]
) -> tuple[int, dict[str, Record]]:
    """Stores the events that are new here. Returns their number, and the records to send."""
    here = mine + (events.read(_others_log(profile))[0] if os.path.exists(_others_log(profile)) else [])
    there = [event for record in remote.values() if record.item for event in _events_in(record.item)]
    # A project has another id on each machine.
    shared = {store.scope.owner: "@" + ids.digest(store.name, 12) for store in synced if store.scope.owner}
    if arriving := _lacking(here, there, {label: owner for owner, label in shared.items()}):
        txn.commit([], {_others_log(profile): b"\n" + events.encode(arriving)})
    leaving = _lacking(there, here, shared)
    runs = [Item(NAME, {"": events.encode(leaving[at : at + _RUN])}) for at in range(0, len(leaving), _RUN)]
    return len(arriving), {run.digest: Record({}, run) for run in runs}


def _lacking(has: list[Event], offered: list[Event], projects: Mapping[str, str]) -> list[Event]:
    """An event goes once more when its project becomes known on that side. Whoever counts takes each id once."""
    known, placed = {e["id"] for e in has}, {(e["id"], str(e.get("project"))) for e in has}
    found = []
    for event in offered:
        project = projects.get(str(event.get("project")))
        if event["id"] not in known or (project and (event["id"], project) not in placed):
            found.append({**event, "project": project} if project else event)
            known.add(event["id"])
            placed.add((event["id"], str(project)))
    return found


def _events_in(run: Item) -> list[Event]:
    try:
        found = json.loads(b"[" + b",".join(run.files.get("", b"").splitlines()) + b"]")
    except (ValueError, RecursionError):
        return []
    required = ("id", "kind", "fact", "time")
    return [each for each in found if isinstance(each, dict) and all(isinstance(each.get(k), str) for k in required)]
