"""Carries out the plans as one change, which `sla undo` reverts."""

import json
import os
import re
from dataclasses import replace

from sla.core import encoding, transaction
from sla.core.transaction import Transaction, Write
from sla.core.workspace import Workspace
from sla.learn import leftovers
from sla.learn.purge import purge
from sla.runtime import files
from sla.store import changes, skill_files, typed_secrets
from sla.store.changes import Change
from sla.store.user_edits import RIVAL_KEY
from sla.sync import layout, local_changes, stores
from sla.sync.planning import SyncPlan
from sla.sync.records import Item, digest_of
from sla.sync.report import SyncResult


def altered(plan: SyncPlan) -> list[str]:
    return sorted(
        key for key in {*plan.had, *plan.wanted} if digest_of(plan.had.get(key)) != digest_of(plan.wanted.get(key))
    )


def erase(txn: Transaction, workspace: Workspace, plan: SyncPlan, spared: set[str], outcome: SyncResult) -> None:
    """What another machine purged goes from all that this one keeps."""
    location = workspace.registry.location_of(plan.scope.owner) or stores.outside_projects(workspace)
    ids = {layout.id_in(key) for key in plan.erasing}
    purged = purge(txn, location, ids, spared)
    if known := ids & {fact.id for fact in purged.lineage.versions}:
        outcome.purged += len(known)
        outcome.leftovers += leftovers.of(workspace.profile, purged)


def set_modes(plan: SyncPlan) -> None:
    """A write leaves the mode of a file that exists as it is."""
    for key in altered(plan):
        old, new = plan.had.get(key), plan.wanted.get(key)
        if not (old and new and old.path == new.path):
            continue
        for file in (old.programs ^ new.programs) & old.files.keys() & new.files.keys():
            path = layout.on_disk(plan.scope, old.path + file)
            mode = os.stat(path).st_mode & 0o777
            os.chmod(path, mode | 0o100 if file in new.programs else mode & ~0o111)


def describe(plans: list[SyncPlan]) -> Change:
    change = Change("", {"by": local_changes.SOURCE}, is_wide=True)
    originals: dict[str, bytes] = {}
    for plan in plans:
        originals |= _originals(plan)
        _describe(change, plan)
    # Done here too, since the bases must be of the bytes that are written, or redaction would pass for an edit.
    change.writes = changes.redacted(change.writes)
    change.writes = [(id, _with_secrets(write, originals)) for id, write in change.writes]
    written = {write.path: write.after for _, write in change.writes}
    written |= {path: typed_secrets.masked(written.get(path) or b"") for path in originals}
    for plan in plans:
        for key in altered(plan):
            if item := plan.wanted.get(key):
                stored = {file: written.get(layout.on_disk(plan.scope, item.path + file)) for file in item.files}
                _store_as(plan, key, {file: stored[file] or data for file, data in item.files.items()})
    return change


def _store_as(plan: SyncPlan, key: str, contents: dict[str, bytes]) -> None:
    """Other bytes for the same version, so they are not sent as an edit."""
    item = plan.wanted[key]
    plan.wanted[key] = replace(item, files=contents)
    if key in plan.bases and plan.bases[key].digest == item.digest:
        plan.bases[key] = plan.bases[key]._replace(digest=plan.wanted[key].digest)


def _originals(plan: SyncPlan) -> dict[str, bytes]:
    """For the path of each fact or persona that is about to be written, the file here that it continues.

    Sync sees such a file only with its secrets masked, and what it writes must not take them out of the original.
    """
    found = {}
    for key in altered(plan):
        new = plan.wanted.get(key)
        if not new or key.startswith("skill:"):
            continue
        rival_of = re.search(rf"(?m)^ *{RIVAL_KEY}: *(\S+)", encoding.lenient_text(new.files[""]))
        old = plan.had.get(key) or (rival_of and plan.had.get(f"fact:{rival_of[1]}")) or new
        found[layout.on_disk(plan.scope, new.path)] = files.read(layout.on_disk(plan.scope, old.path)) or b""
    return found


def _with_secrets(write: Write, originals: dict[str, bytes]) -> Write:
    if write.after is None or write.path not in originals:
        return write
    return replace(write, after=typed_secrets.unmasked(write.after, originals[write.path]))


def _describe(change: Change, plan: SyncPlan) -> None:
    """One file may pass from one thing to another, so each has a single write."""
    keys = altered(plan)
    targets: dict[str, tuple[str, bytes | None, bool]] = {}
    for key in keys:
        if old := plan.had.get(key):
            blank = stores.blank_persona(plan.scope) if key == layout.PERSONA else None
            targets |= {old.path + file: (key, blank, file in old.programs) for file in old.files}
    for key in keys:
        if new := plan.wanted.get(key):
            targets |= {new.path + file: (key, data, file in new.programs) for file, data in new.files.items()}
            if key.startswith("fact:") and new.modified:
                change.times[layout.on_disk(plan.scope, new.path)] = new.modified
            elif key.startswith("skill:"):
                change.writes += [("", write) for write in _marks(plan, new)]
    for path, (key, data, is_program) in targets.items():
        write = transaction.put(layout.on_disk(plan.scope, path), data, 0o700 if is_program else 0o600)
        if write.before != write.after:
            change.writes.append((layout.id_in(key) if key.startswith("fact:") else "", write))
    change.writes = list({write.path: (id, write) for id, write in change.writes}.values())


def _marks(plan: SyncPlan, skill: Item) -> list[Write]:
    """Approvals stay on each machine, so code that arrives must not pass for what the user wrote here."""
    if not skill_files.runs_code({file[1:]: data for file, data in skill.files.items() if file != layout.NOTE}):
        return []
    names = {layout.name_of(skill.path), _name_before_archiving(skill)}
    marks = [skill_files.sync_mark(plan.scope.root, name) for name in sorted(names) if skill_files.is_name(name)]
    return [transaction.put(mark, "synced\n") for mark in marks if files.read(mark) is None]


def _name_before_archiving(skill: Item) -> str:
    try:
        return str(json.loads(skill.files.get(layout.NOTE, b"").decode("utf-8-sig", "replace"))["name"])
    except (ValueError, KeyError, TypeError):
        return ""
