"""From the edits that each owner wants to the new bytes of each file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sla.agents.declarations import Insert
from sla.agents.splice import JsonItem, formats
from sla.core import encoding
from sla.core.transaction import Write
from sla.install import upgrade
from sla.install.record import Applied, FileRecord, InstallRecord, Owner, naming
from sla.runtime import files, paths
from sla.runtime.paths import Profile


@dataclass(frozen=True)
class Step:
    """A write, with what to tell the user about it. Bookkeeping has no purpose and is not shown.

    With `is_skill`, the write only describes a link or a folder, which `sla.store.linker` makes or removes.
    """

    write: Write
    purpose: str = ""
    is_skill: bool = False


def reconcile(profile: Profile, record: InstallRecord, wanted: Mapping[Owner, Sequence[Insert]]) -> list[Step]:
    """Updates the record in memory. Owners that are not named keep what they have."""
    by_path: dict[str, list[tuple[Owner, Insert]]] = {}
    for owner, inserts in wanted.items():
        for insert in inserts:
            by_path.setdefault(os.path.realpath(insert.path), []).append((owner, insert))
    for path, file in record.files.items():
        if any(applied.owners & wanted.keys() for applied in file.edits):
            by_path.setdefault(path, [])
    steps = []
    for path, wants in by_path.items():
        written = [applied.edit for applied in record.files[path].edits] if path in record.files else []
        with naming(str(wants[0][1].path) if wants else path):
            write = _reconcile_file(record, path, wants, set(wanted))
        if write.before != write.after:
            purpose = ", ".join(dict.fromkeys(insert.purpose for _, insert in wants)) or "take out what sla added"
            if copy := upgrade.rescue(
                profile, path, write.before or b"", [insert.edit for _, insert in wants], written
            ):
                steps.append(Step(copy))
                purpose += f"; your edited version is kept as {paths.tilde(copy.path)}"
            steps.append(Step(write, purpose))
    return steps


def _reconcile_file(record: InstallRecord, path: str, wants: list[tuple[Owner, Insert]], named: set[Owner]) -> Write:
    before = files.read(path)
    format = wants[0][1].format if wants else record.files[path].format
    text = formats.decode(before or b"", format)
    had_settings = bool(formats.parse(text, format))
    file = record.files.setdefault(path, FileRecord(format, before is not None, had_settings, edits=[]))
    file.existed &= before is not None

    for applied in file.edits:
        applied.owners -= named
        applied.owners |= {owner for owner, insert in wants if insert.edit == applied.edit}
    text = _remove_unwanted(file, _carry_over(file, text, wants))
    for owner, insert in wants:
        text = _ensure(file, text, owner, insert)

    if not file.edits:
        del record.files[path]
        return Write(path, before, None if before is None else _leftover(file, before, text))
    formats.parse(text, format)
    after = None if before is None and not text else encoding.encode(text, like=before or b"")
    return Write(path, before, after, wants[0][1].mode if wants else 0o666)


def _carry_over(file: FileRecord, text: str, wants: list[tuple[Owner, Insert]]) -> str:
    """An edit that has a newer version changes where it stands."""
    for owner, insert in wants:
        is_new = all(applied.edit != insert.edit for applied in file.edits)
        for applied in (applied for applied in file.edits if is_new and not applied.owners):
            if (carried := upgrade.carried_over(text, applied.edit, insert.edit)) is not None:
                text, applied.edit, applied.owners = carried, insert.edit, {owner}
                break
    return text


def _remove_unwanted(file: FileRecord, text: str) -> str:
    """Later edits may sit in containers that an earlier one created, so they come off first and go back after."""
    first = next((n for n, applied in enumerate(file.edits) if not applied.owners), len(file.edits))
    staying = [applied for applied in file.edits[first:] if applied.owners and applied.edit.is_in(text)]
    lifted = [(applied, upgrade.as_adjusted(applied.edit, text)) for applied in staying]
    for applied in reversed(file.edits[first:]):
        text = applied.edit.remove(text, applied.memo)
    for applied, edit in lifted:
        if not edit.is_in(text):
            text, applied.memo = edit.add(text)
    file.edits = [applied for applied in file.edits if applied.owners]
    return text


def _ensure(file: FileRecord, text: str, owner: Owner, insert: Insert) -> str:
    edit = insert.edit
    if isinstance(edit, JsonItem):
        text = edit.renewed(text)
    applied = next((applied for applied in file.edits if applied.edit == edit), None)
    if not edit.is_in(text):
        if applied:  # Taken out by hand: clear away what was made to hold it.
            text = edit.remove(text, applied.memo)
            file.edits.remove(applied)
        text, memo = edit.add(text)
        file.edits.append(Applied(edit, memo, {owner} | (applied.owners if applied else set())))
    elif applied:
        applied.owners.add(owner)
    elif edit.signed:  # Anything else that is already there may be the user's own.
        file.edits.append(Applied(edit, None, {owner}))
    return text


def _leftover(file: FileRecord, before: bytes, text: str) -> bytes | None:
    """What remains of a file once sla has left it."""
    # A YAML config with no keys can stop its program from starting.
    emptied = file.format == "yaml" and (file.had_settings or not file.existed) and "{}" not in text
    emptied = not formats.parse(text, file.format) and emptied
    if not text.strip() and (emptied or not file.existed):
        return None
    return encoding.encode(text.rstrip("\r\n") + "\n{}\n" if emptied else text, like=before)
