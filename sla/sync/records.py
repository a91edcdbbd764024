"""What one encrypted file holds: a version of a fact, a persona or a skill, its removal, or a run of events."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

# For each machine that has changed a thing, when it last did. It tells a newer version from an older or a rival one.
Clock = dict[str, int]


@dataclass(frozen=True)
class Item:
    """`path` is below the scope's root, with slashes. Each file is named by what follows it: "" or "/SKILL.md"."""

    path: str
    files: dict[str, bytes]
    programs: frozenset[str] = field(default=frozenset(), compare=False)
    modified: int = field(default=0, compare=False)

    @cached_property
    def digest(self) -> str:
        whole = hashlib.blake2b(digest_size=10)
        for part in (self.path, *(each for file in sorted(self.files.items()) for each in file)):
            data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
            whole.update(b"%d:%s" % (len(data), data))
        for file in sorted(self.programs.intersection(self.files)):
            whole.update(b"x" + file.encode("utf-8", "surrogatepass"))
        return whole.hexdigest()

    @property
    def is_archived(self) -> bool:
        return self.path.startswith("archive/")


@dataclass(frozen=True)
class Record:
    """Without an item, it says that the thing was removed."""

    clock: Clock
    item: Item | None = None
    purged: bool = False

    def encode(self, name: str) -> bytes:
        stored: dict[str, Any] = {"name": name, "clock": self.clock, "purged": self.purged}
        if item := self.item:
            stored["files"] = {file: data.decode(errors="surrogateescape") for file, data in item.files.items()}
            stored |= {"path": item.path, "programs": sorted(item.programs), "modified": item.modified}
        return json.dumps(stored).encode()


def decode(plain: bytes | None) -> tuple[str, Record] | None:
    try:
        stored, item = json.loads(plain or b""), None
        if "path" in stored:
            files = {file: text.encode(errors="surrogateescape") for file, text in stored["files"].items()}
            modified = min(max(int(stored["modified"]), 0), time.time_ns())
            item = Item(stored["path"] + "", files, frozenset(stored["programs"]), modified)
        clock = {machine: int(tick) for machine, tick in stored["clock"].items()}
        return stored["name"] + "", Record(clock, item, bool(stored["purged"]))
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return None


def digest_of(item: Item | None) -> str:
    return item.digest if item else ""


def has_seen(clock: Clock, other: Clock) -> bool:
    return all(clock.get(machine, 0) >= tick for machine, tick in other.items())


def joined(one: Clock, other: Clock) -> Clock:
    return {machine: max(one.get(machine, 0), other.get(machine, 0)) for machine in {*one, *other}}


def after(number: int) -> int:
    """A time and no count, so that a machine or remote that was restored from a backup uses no number twice."""
    return max(number + 1, time.time_ns() // 1_000_000)
