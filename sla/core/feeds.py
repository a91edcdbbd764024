"""History files that sla follows, for agents whose hooks say nothing about the conversation."""

from __future__ import annotations

import os

from sla.core import files, ids, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.core.projects import Place

_MAX_READ = 8_000_000
_HEAD_BYTES = 200


def path() -> str:
    return paths.home("feeds.json")


def positions() -> dict[str, dict[str, Any]]:
    stored = files.read_json(path())
    return stored if isinstance(stored, dict) else {}


def _size(feed: str) -> int:
    return os.path.getsize(feed) if os.path.isfile(feed) else 0


def _head(feed: str, offset: int) -> str:
    if not offset:
        return ""
    with open(feed, "rb") as file:
        return ids.digest(file.read(min(offset, _HEAD_BYTES)).hex())


def end_of(feed: str) -> dict[str, Any]:
    """Following starts here: what was said before enrolment is not read."""
    size = _size(feed)
    return {"offset": size, "size": size, "head": _head(feed, size), "state": {}}


def grown(place: Place) -> list[tuple[str, str, dict[str, Any]]]:
    """The checkout, agent and feed of each history in this project that has news."""
    checkouts = place.project.checkouts if place.project else {}
    feeds = [(root, a, feed) for root, wired in checkouts.items() for a in wired for feed in wired[a]["feeds"]]
    known = positions() if feeds else {}
    return [row for row in feeds if _size(row[2]["path"]) != known.get(row[2]["path"], {}).get("size")]


def unread(feed: str, position: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The whole lines after the position, and the position after them. A file that was replaced starts again."""
    if not (position and os.path.isfile(feed)):
        return "", end_of(feed)
    offset, state = position["offset"], position["state"]
    if offset > _size(feed) or _head(feed, offset) != position["head"]:
        offset, state = 0, {}
    with open(feed, "rb") as file:
        file.seek(offset)
        data = file.read(_MAX_READ)
    whole = data[: data.rfind(b"\n") + 1] or (data if len(data) == _MAX_READ else b"")
    end = offset + len(whole)
    position = {"offset": end, "size": offset + len(data), "head": _head(feed, end), "state": state}
    return whole.decode("utf-8", "replace"), position
