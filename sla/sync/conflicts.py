"""The choices that wait for the user. Each lasts for as long as both versions are in use."""

import os
import re
from typing import Any

from sla.core import paths
from sla.store.scopes import Scope
from sla.store.user_edits import RIVAL_KEY
from sla.sync import layout, merging, stores
from sla.sync.records import Item

_RIVAL_FACT = re.compile(rf"(?m)^ *{RIVAL_KEY}: ([\w-]+)".encode())


def among(scope: Scope, items: dict[str, Item]) -> list[dict[str, Any]]:
    active = {key: item for key, item in items.items() if not item.is_archived}
    found = []
    for key, item in sorted(active.items()):
        kind, ids = key.partition(":")[0], None
        if kind == "fact" and (named := _RIVAL_FACT.search(item.files[""])) and f"fact:{named[1].decode()}" in active:
            ids = [named[1].decode(), layout.id_in(key)]
        elif kind == "skill" and (stem := merging.RIVAL_SKILL.fullmatch(key)) and stem[1] in active:
            ids = [layout.id_in(stem[1]), layout.id_in(key)]
        elif kind == layout.PERSONA and merging.PERSONA_MARK.encode() in item.files[""]:
            ids = []
        if ids is not None:
            found.append({"kind": kind, "ids": ids, "folder": scope.root})
    return found


def still_open(noted: list[Any]) -> list[dict[str, Any]]:
    """The user may have chosen since the last sync."""
    folders = {each.get("folder") for each in noted if isinstance(each, dict)}
    scopes = [store.scope for store in stores.synced() if store.scope.root in folders] if folders else []
    return [each for scope in scopes for each in among(scope, stores.read(scope, {}).items)]


def advice(conflict: dict[str, Any]) -> str:
    where = paths.tilde(conflict["folder"])
    if conflict["kind"] == layout.PERSONA:
        return f"Two machines changed the same lines of {os.path.join(where, layout.PERSONA_FILE)}. Edit it to choose."
    show, drop = ("show", "forget") if conflict["kind"] == "fact" else ("skill show", "skill archive")
    return (
        f"Two machines changed one {conflict['kind']} in {where}, and both versions are kept: "
        f"{' and '.join(conflict['ids'])}. Read them with `sla {show}`, and `sla {drop}` the one you do not want."
    )
