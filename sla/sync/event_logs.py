"""Syncs the event logs. The events that the remote lacks are sent in batches, each a record that never changes."""

import json
import os
from collections.abc import Mapping
from typing import Any

from sla.core import events
from sla.core.transaction import Transaction
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.sync.local_files import SyncedScope
from sla.sync.records import SyncItem, SyncRecord

Event = dict[str, Any]

# In the name of a batch's record, this stands where other records have their scope's name.
NAME = "events"
_BATCH_SIZE = 5_000
_REQUIRED_KEYS = ("id", "kind", "fact", "time")


def received_log(profile: Profile) -> str:
    return events.log_of(profile, "synced")


def own_events(profile: Profile) -> list[Event]:
    """All events except those that sync has received."""
    found = []
    for name in files.names(events.folder(profile), ".jsonl"):
        log = os.path.join(events.folder(profile), name)
        if log != received_log(profile):
            found += events.read(log)[0]
    return found


def exchange(
    txn: Transaction, profile: Profile, remote: Mapping[str, SyncRecord], own: list[Event], synced: list[SyncedScope]
) -> tuple[int, dict[str, SyncRecord]]:
    """Stores the events that are new here. Returns their number, and the records to send."""
    local_events = list(own)
    if os.path.exists(received_log(profile)):
        local_events += events.read(received_log(profile))[0]
    remote_events = []
    for record in remote.values():
        if record.item:
            remote_events += _events_in(record.item)

    # A project has a different id on each machine, so on the remote it goes by a digest of its scope's name.
    remote_ids = {each.scope.owner: "@" + ids.digest(each.name, 12) for each in synced if each.scope.owner}
    local_ids = {remote_id: local_id for local_id, remote_id in remote_ids.items()}

    incoming = _missing_from(local_events, remote_events, local_ids)
    if incoming:
        txn.commit([], {received_log(profile): b"\n" + events.encode(incoming)})

    outgoing = _missing_from(remote_events, local_events, remote_ids)
    batches = {}
    for start in range(0, len(outgoing), _BATCH_SIZE):
        batch = SyncItem(NAME, {"": events.encode(outgoing[start : start + _BATCH_SIZE])})
        batches[batch.digest] = SyncRecord({}, batch)
    return len(incoming), batches


def _missing_from(existing: list[Event], offered: list[Event], project_ids: Mapping[str, str]) -> list[Event]:
    """Returns the offered events that are not among the existing ones, with their project ids translated.

    An event is returned a second time once its project can be translated. Readers count each event id only once.
    """
    known = {event["id"] for event in existing}
    known_with_project = {(event["id"], str(event.get("project"))) for event in existing}
    missing = []
    for event in offered:
        id = event["id"]
        project = project_ids.get(str(event.get("project")))
        if project and (id, project) not in known_with_project:
            missing.append({**event, "project": project})
            known_with_project.add((id, project))
        elif id not in known:
            missing.append(event)
        known.add(id)
    return missing


def _events_in(batch: SyncItem) -> list[Event]:
    lines = batch.files.get("", b"").splitlines()
    try:
        values = json.loads(b"[" + b",".join(lines) + b"]")
    except (ValueError, RecursionError):
        return []
    return [value for value in values if _is_event(value)]


def _is_event(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in _REQUIRED_KEYS)
