"""Finds the conflicts that the user has to resolve. A conflict stays open while both versions are active."""

import os
import re

from sla.core.workspace import Workspace
from sla.runtime import paths
from sla.store.scopes import Scope
from sla.store.user_edits import RIVAL_KEY
from sla.sync import layout, local_files, merging
from sla.sync.records import SyncItem
from sla.sync.report import Conflict

_RIVAL_FACT = re.compile(rf"(?m)^ *{RIVAL_KEY}: ([\w-]+)".encode())


def among(scope: Scope, items: dict[str, SyncItem]) -> list[Conflict]:
    """The conflicts among a scope's items."""
    active = {key: item for key, item in items.items() if not item.is_archived}
    found = []
    for key, item in sorted(active.items()):
        kind = key.partition(":")[0]
        original = _original_of(key, item)
        if original in active:
            ids = [layout.id_in(original), layout.id_in(key)]
            found.append(Conflict(kind=kind, ids=ids, folder=scope.root))
        elif kind == layout.PERSONA and merging.PERSONA_MARK.encode() in item.files[""]:
            found.append(Conflict(kind=kind, ids=[], folder=scope.root))
    return found


def _original_of(key: str, item: SyncItem) -> str:
    """The key of the fact or skill that this item is a rival version of, or an empty string."""
    if key.startswith("fact:"):
        named = _RIVAL_FACT.search(item.files[""])
        if named:
            return f"fact:{named[1].decode()}"
    if key.startswith("skill:"):
        stem = merging.RIVAL_SKILL.fullmatch(key)
        if stem:
            return stem[1]
    return ""


def still_open(workspace: Workspace, recorded: list[Conflict]) -> list[Conflict]:
    """Checks the scopes of these conflicts again, because the user may have chosen since the last sync."""
    if not recorded:
        return []
    folders = {conflict["folder"] for conflict in recorded}
    found = []
    for synced in local_files.synced_scopes(workspace):
        if synced.scope.root in folders:
            found += among(synced.scope, local_files.read(synced.scope, {}).items)
    return found


def advice(conflict: Conflict) -> str:
    """Tells the user how to resolve the conflict."""
    where = paths.tilde(conflict["folder"])
    if conflict["kind"] == layout.PERSONA:
        return f"Two machines changed the same lines of {os.path.join(where, layout.PERSONA_FILE)}. Edit it to choose."
    if conflict["kind"] == "fact":
        show, drop = "show", "forget"
    else:
        show, drop = "skill show", "skill archive"
    return (
        f"Two machines changed one {conflict['kind']} in {where}, and both versions are kept: "
        f"{' and '.join(conflict['ids'])}. Read them with `sla {show}`, and `sla {drop}` the one you do not want."
    )
