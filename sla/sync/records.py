"""The records on the remote, one to each encrypted file, and the version vectors that order their versions."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NotRequired, TypedDict

from sla.core import typed_json

# A version vector: for each machine that has changed an item, when it last did. Comparing two of them shows whether
# one version follows from the other, or whether they were made independently.
Clock = dict[str, int]


@dataclass(frozen=True)
class SyncItem:
    """One version of a fact, a persona or a skill, or a batch of events."""

    path: str  # Relative to the scope's root, with forward slashes.
    files: dict[str, bytes]  # By what follows `path`: "" for a single file, or "/SKILL.md".
    executables: frozenset[str] = field(default=frozenset(), compare=False)
    modified: int = field(default=0, compare=False)  # In nanoseconds.

    @cached_property
    def digest(self) -> str:
        parts = [_encoded(self.path)]
        for file, content in sorted(self.files.items()):
            parts += [_encoded(file), content]
        hasher = hashlib.blake2b(digest_size=10)
        for part in parts:
            hasher.update(b"%d:%s" % (len(part), part))
        for file in sorted(self.executables.intersection(self.files)):
            hasher.update(b"x" + _encoded(file))
        return hasher.hexdigest()

    @property
    def is_archived(self) -> bool:
        return self.path.startswith("archive/")


def _encoded(path: str) -> bytes:
    return path.encode("utf-8", "surrogatepass")


@dataclass(frozen=True)
class SyncRecord:
    """An item with its version. A record without an item says that the item was removed."""

    clock: Clock
    item: SyncItem | None = None
    purged: bool = False

    def encode(self, name: str) -> bytes:
        stored: dict[str, Any] = {"name": name, "clock": self.clock, "purged": self.purged}
        if self.item:
            stored["files"] = self.item.files
            stored["path"] = self.item.path
            stored["programs"] = sorted(self.item.executables)
            stored["modified"] = self.item.modified
        return json.dumps(stored, default=typed_json.json_default).encode()


class _StoredRecord(TypedDict):
    name: str
    clock: Clock
    purged: bool
    # These four are present together, or not at all.
    path: NotRequired[str]
    files: NotRequired[dict[str, bytes]]
    programs: NotRequired[list[str]]
    modified: NotRequired[int]


def decode(plain: bytes | None) -> tuple[str, SyncRecord] | None:
    """Returns the record's name and the record, or None if these bytes are not a record."""
    try:
        stored = typed_json.from_json(_StoredRecord, json.loads(plain or b""))
        item = None
        if "path" in stored:
            modified = min(max(stored["modified"], 0), time.time_ns())
            item = SyncItem(stored["path"], stored["files"], frozenset(stored["programs"]), modified)
    except (ValueError, KeyError, RecursionError):
        return None
    return stored["name"], SyncRecord(stored["clock"], item, stored["purged"])


def record_name(scope_name: str, key: str) -> str:
    return f"{scope_name}\n{key}"


def split_name(name: str) -> tuple[str, str]:
    """The inverse of `record_name`."""
    scope_name, _, key = name.partition("\n")
    return scope_name, key


def digest_of(item: SyncItem | None) -> str:
    return item.digest if item else ""


def has_seen(clock: Clock, other: Clock) -> bool:
    """Whether the version with `clock` includes every change of the version with `other`."""
    return all(clock.get(machine, 0) >= tick for machine, tick in other.items())


def joined(one: Clock, other: Clock) -> Clock:
    return {machine: max(one.get(machine, 0), other.get(machine, 0)) for machine in {*one, *other}}


def next_tick(number: int) -> int:
    """A higher number, taken from the time so that a machine restored from a backup does not use a number twice."""
    return max(number + 1, time.time_ns() // 1_000_000)
