"""Edits that only insert into someone else's file, each with an inverse.

An edit never re-serialises. It has `is_in(text)`, `add(text)`, which returns the new text and a small memo of what it
had to create, and `remove(text, memo)`. Edits are data, so the install record can store them.
"""

import dataclasses
from typing import Any

from sla.agents.splice.json_edits import JsonDefault, JsonItem
from sla.agents.splice.text_edits import Block, WholeFile
from sla.agents.splice.yaml_edits import YamlItem, YamlPrefix, YamlValue

__all__ = ["Block", "Edit", "JsonDefault", "JsonItem", "WholeFile", "YamlItem", "YamlPrefix", "YamlValue"]

Edit = Block | WholeFile | JsonItem | JsonDefault | YamlItem | YamlValue | YamlPrefix
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in Edit.__args__}


def to_json(edit: Edit) -> dict[str, Any]:
    return {"kind": type(edit).__name__, **dataclasses.asdict(edit)}


def from_json(stored: dict[str, Any]) -> Edit:
    edit: Edit = _KINDS[stored["kind"]](**{key: value for key, value in stored.items() if key != "kind"})
    return edit
