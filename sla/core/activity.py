"""The other half of the event log: turns, what was given to each conversation, and calls to a model.

It is apart from `events` because the hook writes it with no lock, and the cache has no use for it. There is a file for
each machine and month, which is compressed once the month is over. Records hold ids and numbers, never anyone's words.
"""

from __future__ import annotations

import os
import time

from sla.core import error_log
from sla.runtime import files, ids, paths, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from sla.core.transaction import Transaction
    from sla.runtime.paths import Profile

VERSION = 1


def folder(profile: Profile) -> str:
    return profile.path("activity")


def _log_at(profile: Profile, seconds: float) -> str:
    machine = files.read_text(paths.home("machine")).strip() or "unnamed"
    return os.path.join(folder(profile), f"{machine}-{ids.timestamp(seconds)[:7]}.jsonl")


def add(profile: Profile, kind: str, project: str, at: float = 0, **details: object) -> None:
    """One append of one line, so that writers need no lock. A failure costs the report a record, and nothing else."""
    record = {"v": VERSION, "kind": kind, "at": round(at or time.time(), 3), "project": project}
    # The line break comes first, so that a line which a full disk has cut short does not spoil the next.
    line = "\n" + stdlib.json_dumps(record | {key: value for key, value in details.items() if value})
    try:
        log = _log_at(profile, time.time())
        files.make_folders(os.path.dirname(log))
        files.append(log, line.encode())
    except OSError as error:
        error_log.record(profile, "noting activity for the report", error)


def name_of(conversation: str) -> str:
    return ids.digest(conversation) if conversation else ""


def note_turn(profile: Profile, turn: dict[str, Any], *, scripted: bool = False) -> None:
    """A turn may be noted again, as when its transcript shows that it was scripted."""
    whose = {"id": turn["id"], "conversation": name_of(turn["conversation"])}
    add(profile, "turn", turn["project"], turn["time"], **whose, scripted=scripted or bool(turn.get("scripted")))


def note_given(
    profile: Profile, project: str, conversation: str, facts: Iterable[str], size: int, *, from_start: bool = False
) -> None:
    """`size` is in bytes. `from_start` says that the conversation has had these facts since before its first turn."""
    if conversation and ((given := sorted(facts)) or size):
        add(
            profile,
            "given",
            project,
            conversation=name_of(conversation),
            facts=given,
            bytes=size,
            from_start=from_start,
        )


def compress(txn: Transaction, profile: Profile) -> None:
    """This machine's past months."""
    import gzip

    # An hour's grace, for a hook that began as the month ended.
    current = os.path.basename(_log_at(profile, time.time() - 3_600))
    for name in files.names(folder(profile), ".jsonl"):
        if name < current and name.rsplit("-", 2)[0] == current.rsplit("-", 2)[0]:
            path = os.path.join(folder(profile), name)
            packed = (files.read(f"{path}.gz") or b"") + gzip.compress(files.read(path) or b"")
            files.replace(f"{path}.gz", packed, durable=True, tag="activity")
            files.remove(path)


def read(profile: Profile, unreadable: list[str]) -> Iterator[dict[str, Any]]:
    """Every machine's records, in no order. The paths of damaged files are added to `unreadable`."""
    import gzip
    import zlib

    # A kill during `compress` leaves a month in both forms.
    for month in sorted({name.removesuffix(".gz") for name in files.names(folder(profile))}):
        path = os.path.join(folder(profile), month)
        data = files.read(path) or b""
        try:
            data += b"\n" + gzip.decompress(files.read(f"{path}.gz") or b"")
        except (OSError, EOFError, zlib.error):
            unreadable.append(f"{path}.gz")
        for line in dict.fromkeys(data.decode("utf-8", "replace").splitlines()):
            try:
                record = stdlib.json_loads(line)
            except ValueError:
                continue
            if isinstance(record, dict) and record.get("v") == VERSION:
                yield record
