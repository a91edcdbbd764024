"""Stores the inbox's review notes, one file each, in sla's home and so outside git."""

import json
import os
import unicodedata
from dataclasses import asdict, dataclass
from typing import Any

import yaml

from sla.core import encoding, frontmatter_block, safe_yaml, transaction
from sla.core.errors import ParseError, SlaError
from sla.core.projects import Location
from sla.core.screen import clean
from sla.core.transaction import Transaction
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.store import changes
from sla.store.changes import Change
from sla.store.facts import one_line, shorten
from sla.store.store import Store

CATEGORIES = ("rules", "workflow", "testing", "security", "docs", "other")
MAX_BYTES = 256_000
TOO_LARGE = "That is too large for a note, so add the part that matters."


@dataclass
class Item:
    """A review note."""

    id: str
    project: str
    added: str
    source: str
    text: str
    category: str = ""
    proposed: str = ""  # When rules were last proposed from it.

    def path(self, profile: Profile) -> str:
        return profile.path("inbox", f"{self.id}.md")

    @property
    def status(self) -> str:
        if self.proposed:
            return "proposed"
        if self.category:
            return "categorized"
        return "new"

    def stored(self, profile: Profile) -> tuple[str, transaction.Write]:
        fields = {name: value for name, value in asdict(self).items() if name != "text"}
        head = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
        return self.id, transaction.put(self.path(profile), f"---\n{head}---\n{self.text}")

    def to_json(self, profile: Profile) -> dict[str, Any]:
        return {**asdict(self), "status": self.status, "path": self.path(profile)}


def _load(profile: Profile, path: str) -> Item | None:
    try:
        # The limit is higher here, since the user may have added to a note of the largest size.
        stored = encoding.lenient_text(files.read(path, 4 * MAX_BYTES) or b"").replace("\r\n", "\n")
        block = frontmatter_block.split(stored)
        if not block:
            return None
        item = Item(**safe_yaml.run(yaml.load, block.head.replace("\xa0", " "), yaml.BaseLoader), text=block.body)
    except (yaml.YAMLError, TypeError, ValueError, files.RefusedError):
        return None
    if not all(isinstance(value, str) for value in vars(item).values()) or item.path(profile) != path:
        return None
    return item


def _paths(profile: Profile) -> list[str]:
    return [profile.path("inbox", name) for name in files.names(profile.path("inbox"), ".md")]


def unreadable(profile: Profile) -> list[str]:
    return [path for path in _paths(profile) if not _load(profile, path)]


def at(location: Location) -> list[Item]:
    """This project's notes, oldest first."""
    if not location.project:
        return []
    loaded = [_load(location.profile, path) for path in _paths(location.profile)]
    found = [item for item in loaded if item and item.project == location.project.id]
    return sorted(found, key=lambda item: item.added)


def find(location: Location, id: str) -> Item:
    for item in at(location):
        if item.id == id:
            return item
    raise SlaError(f"There is no item {id!r} in this project's inbox. `sla inbox list` shows the ids.")


def read(path: str, name: str) -> str:
    """Reads a note from a file or a pipe, as in `<(command)`. A pipe without a writer is read as empty."""
    never_wait = getattr(os, "O_NONBLOCK", 0)
    with open(path, "rb", opener=lambda path, flags: os.open(path, flags | never_wait)) as file:
        if never_wait:
            os.set_blocking(file.fileno(), True)
        data = file.read(MAX_BYTES + 1)
    check_size(len(data), name)
    return decode(data, name)


def decode(data: bytes, name: str) -> str:
    try:
        return encoding.strict_text(data)
    except ParseError as error:
        raise SlaError(f"{name} cannot be read, {error}. Give the review as UTF-8 text or Markdown.") from error


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise SlaError(f"{name} is over {MAX_BYTES:,} bytes. {TOO_LARGE}")


def _wording(text: str) -> str:
    """The text without the differences in spacing and Unicode form that an editor may introduce."""
    return one_line(unicodedata.normalize("NFC", text))


def add(txn: Transaction, store: Store, text: str, source: str, *, identity: str = "") -> tuple[Item, bool]:
    """Returns the item and whether anything was new. A note with the `identity` of an earlier one replaces it."""
    check_size(len(text.encode("utf-8", "replace")), source)
    text = clean(text)
    project = store.location.register().id
    if not text.strip():
        raise SlaError(f"The note from {source} is empty, so nothing was added. Give a file or text with the review.")
    # The same note always gets the same id, so adding it again does not count as new evidence.
    item = Item(ids.digest(f"{project}\n{identity or _wording(text)}"), project, ids.timestamp(), clean(source), text)
    known = _load(store.profile, item.path(store.profile))
    if known:
        if _wording(known.text) == _wording(text):
            return known, False
        item.category = known.category
    change = Change(f"add {item.id} to the inbox: {shorten(source, 100)}", writes=[item.stored(store.profile)])
    changes.apply(txn, store, change)
    return item, True


def categorize(txn: Transaction, store: Store, item: Item, category: str) -> None:
    if item.category != category:
        item.category = category
        changes.apply(txn, store, Change(f"file {item.id} under {category}", writes=[item.stored(store.profile)]))


def remove(txn: Transaction, store: Store, item: Item) -> None:
    path = item.path(store.profile)
    change = Change(f"remove {os.path.basename(path)} from the inbox", writes=[(item.id, transaction.put(path, None))])
    changes.apply(txn, store, change)
