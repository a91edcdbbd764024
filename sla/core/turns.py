"""The queue of what people typed: one small file per turn, so the hook needs no lock and a turn counts once."""

from __future__ import annotations

import os
import time

from sla.core import files, ids, paths
from sla.core.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

VERSION = 1
MAX_CHARACTERS = 16_000
KEEP_SECONDS = 30 * 86_400
RECENT_SECONDS = 86_400


def trim(text: str) -> str:
    """Redacted and bounded. People put their own words before or after a long paste, so both ends stay."""
    half = MAX_CHARACTERS // 2
    if len(text) > 4 * MAX_CHARACTERS:
        # Cut wide first: a secret that this cut splits is far outside the part that is kept.
        text = text[: 2 * MAX_CHARACTERS] + "\n" + text[-2 * MAX_CHARACTERS :]
    text = redact(text)
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"


def dictated(text: str) -> str:
    """What follows `remember:` at the start of a turn. That is saved as typed, and nothing else is saved by pattern."""
    return text.lstrip()[9:].strip() if text.lstrip()[:9].lower() in ("remember:", "remember：") else ""


def add(project: str, agent: str, conversation: str, text: str, key: str = "", **details: object) -> None:
    """`key` names the turn within its conversation, for agents that may report one turn twice."""
    text = trim(text)
    name = ids.digest(f"{agent}\n{conversation}\n{key}\n{text}", 16) if key else ids.new_id()
    turn = {"v": VERSION, "id": name, "time": ids.timestamp(), "project": project, "agent": agent}
    turn_file = paths.profile("queue", project, name + ".json")
    files.write_json(turn_file, {**turn, "conversation": conversation, "text": text, **details})


def turn_files(project: str | None = None) -> list[str]:
    queue = paths.profile("queue")
    folders = [os.path.join(queue, name) for name in ([project] if project else files.names(queue))]
    return [os.path.join(folder, name) for folder in folders for name in files.names(folder, ".json")]


def _ages(project: str | None) -> Iterator[tuple[float, str]]:
    for path in turn_files(project):
        try:
            yield time.time() - os.path.getmtime(path), path
        except FileNotFoundError:
            continue


def recent(project: str) -> Iterator[dict[str, Any]]:
    """Newest first."""
    for age, path in sorted(_ages(project)):
        if age > RECENT_SECONDS:
            return
        if isinstance(turn := files.read_json(path), dict):
            yield turn


def expire() -> None:
    for age, path in _ages(None):
        if age > KEEP_SECONDS:
            files.remove(path)
