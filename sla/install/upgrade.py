"""From what an earlier sla wrote to what this one wants, without losing what the user has changed in between."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sla import agents
from sla.agents.declarations import Insert
from sla.agents.splice import Block, Edit, JsonItem, WholeFile, formats
from sla.agents.splice.text_edits import SIGNATURE
from sla.core import transaction
from sla.core.merge import merge_lines
from sla.core.transaction import Write
from sla.install.record import InstallRecord
from sla.runtime import ids, paths
from sla.runtime.paths import Profile


def carried_over(text: str, old: Edit, new: Edit) -> str | None:
    """The text with `new` in place of its earlier version `old`. None means that `old` should just come off."""
    if isinstance(old, Block) and isinstance(new, Block) and (old.label, old.comment) == (new.label, new.comment):
        return old.rewritten(text, lambda theirs: merged(old.body.splitlines(), theirs, new.body.splitlines()))
    if isinstance(old, JsonItem) and isinstance(new, JsonItem) and old.signed:
        if (old.keys, old.signature) == (new.keys, new.former_signature):
            return new.renewed(text)
        is_adjusted = old.is_in(text) and old.value not in _array(text, old)
        return text if is_adjusted and (old.keys, old.signature) == (new.keys, new.signature) else None
    return None


def as_adjusted(edit: Edit, text: str) -> Edit:
    """The edit that puts an entry back as the user has it now, with their longer timeout, say."""
    if not (isinstance(edit, JsonItem) and edit.signed):
        return edit
    others = _array(edit.remove(text, None), edit)
    gone = [
        item for item in _array(text, edit) if item not in others and json.dumps(edit.signature) in json.dumps(item)
    ]
    # An entry that also holds a hook of the user's own is never taken out whole.
    return replace(edit, value=gone[0]) if gone and len(others) < len(_array(text, edit)) else edit


def _array(text: str, item: JsonItem) -> list[Any]:
    found: Any = formats.parse(text, "jsonc")
    for key in item.keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, list) else []


def merged(old: list[str], theirs: list[str], new: list[str]) -> list[str]:
    """Apply sla's changes to the user's lines. Where both changed or deleted a line, the user's version wins."""
    # A line that the user already added is not added again.
    new = [line for line in new if line in old or line not in theirs]
    # A formatter may have indented the block, which does not count as changing it.
    as_indented = {line.strip(): line for line in theirs}

    def indented(lines: list[str]) -> list[str]:
        return [line if line in theirs else as_indented.get(line.strip(), line) for line in lines]

    return merge_lines(indented(old), theirs, indented(new)).lines


def rescue(profile: Profile, path: str, data: bytes, wanted: Sequence[Edit], written: Sequence[Edit]) -> Write | None:
    """A program cannot be merged blindly, so one of sla's own that was edited is copied aside before it is replaced."""
    programs = [edit for edit in wanted if isinstance(edit, WholeFile)]
    is_program = any(
        SIGNATURE in edit.content or paths.is_within(path, os.path.realpath(paths.home())) for edit in programs
    )
    text = data.decode(errors="replace")
    if not (is_program and text.strip()) or any(edit.is_in(text) for edit in [*programs, *written]):
        return None
    return transaction.put(profile.working_path("drafts", f"{ids.digest(text)}-{os.path.basename(path)}"), data)


def wired_here(record: InstallRecord) -> dict[str, list[Edit]]:
    """What was written for each agent at user level, in files that are still there and a config folder still in use."""
    found: dict[str, list[Edit]] = {}
    for applied in (applied for path, file in record.files.items() if os.path.exists(path) for applied in file.edits):
        for owner in applied.owners:
            is_known = owner.layer == "user" and owner.agent in agents.names()
            if is_known and owner.folder == str(agents.adapter(owner.agent).folder()):
                found.setdefault(owner.agent, []).append(applied.edit)
    return found


def is_outdated(written: Sequence[Edit], wanted: Sequence[Insert]) -> bool:
    """Only signed edits are sure to be in the record: any other may have been there before, as the user's own."""
    edits = [insert.edit for insert in wanted]
    return any(edit not in edits for edit in written) or any(edit.signed and edit not in written for edit in edits)
