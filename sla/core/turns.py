"""The queue of what people typed: one small file per turn, so the hook needs no lock and a turn counts once.

A turn's folder is its state. It is `OPEN` while its conversation goes on, `DUE` for review, and then `REVIEWED`, or set
`ASIDE` if that keeps failing, or left out as `SCRIPTED`. Its name says whose it is, and its file's time when it was
said, so the hook reads none.
"""

from __future__ import annotations

import os
import time

from sla.core import activity
from sla.core.redact import GAP, redact_ends
from sla.runtime import files, ids, paths
from sla.runtime.screening import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from sla.runtime.paths import Profile

VERSION = 1
OPEN, DUE, ASIDE, SCRIPTED, REVIEWED = STATES = ("open", "due", "aside", "scripted", "reviewed")
WAITING = (OPEN, DUE, ASIDE)
# Beside those folders, a mark with this ending has the time of a conversation's last turn's end.
ANSWERED = "answered"
# And one with this ending stands for a held save that waits for the conversation's review.
HELD = "held"
MAX_CHARACTERS = 16_000
MAX_WAITING = 2_000
KEEP_SECONDS = 30 * 86_400
RECENT_SECONDS = 86_400


def trim(text: str, limit: int = MAX_CHARACTERS) -> str:
    """Redacted and bounded. People put their own words before or after a long paste, so both ends stay."""
    if len(text) > 4 * MAX_CHARACTERS:
        # Cut wide first: a secret that this cut splits is far outside the part that is kept.
        text = text[: 2 * MAX_CHARACTERS] + "\n" + text[-2 * MAX_CHARACTERS :]
    text = redact_ends(visible(text), MAX_CHARACTERS // 2)
    if len(text) <= limit:
        return text
    return text[: limit // 2] + GAP + text[-(limit // 2) :]


def dictated(text: str) -> str:
    """What follows `remember:` at the start of a turn. That is saved as typed, and nothing else is saved by pattern."""
    return text.lstrip()[9:].strip() if text.lstrip()[:9].lower() in ("remember:", "remember：") else ""


def reminders() -> dict[str, str]:
    return dict(line.split(": ", 1) for line in paths.template("reminders.md").splitlines())


def typed_part(prompt: str) -> str:
    """Without what sla itself sent, which an agent or a paste can hand back."""
    for tag in ("sla-context", "sla-recall", "sla-news") if "<sla-" in prompt else ():
        first, *others = prompt.split(f"<{tag}>")
        prompt = first + "".join(part.partition(f"</{tag}>")[2] if f"</{tag}>" in part else part for part in others)
    for line in reminders().values() if "sla: " in prompt else ():
        prompt = prompt.replace(line, "")
    return prompt.strip()


def prefix(project: str, agent: str, conversation: str = "") -> str:
    """How the names of a conversation's turns start, or with none named, those of all the agent's."""
    return f"{project}.{agent}." + (f"{ids.digest(conversation)}." if conversation else "")


def new(project: str, agent: str, conversation: str, text: str, key: str = "", **details: object) -> dict[str, Any]:
    """`key` names the turn within its conversation, for agents that may report one turn twice."""
    text = trim(text)
    id = ids.digest(f"{agent}\n{conversation}\n{key}\n{text}", 16) if key else ids.new_id()
    turn = {"v": VERSION, "id": id, "time": time.time(), "project": project, "agent": agent}
    return {**turn, "conversation": conversation, "text": text, **details}


def path_of(profile: Profile, turn: dict[str, Any], state: str) -> str:
    name = f"{prefix(turn['project'], turn['agent'], turn['conversation'] or '-')}{turn['id']}.json"
    return profile.path("queue", state, name)


def state_of(profile: Profile, turn: dict[str, Any]) -> str | None:
    return next((state for state in STATES if os.path.exists(path_of(profile, turn, state))), None)


def write(profile: Profile, turn: dict[str, Any], state: str) -> None:
    files.write_json(path_of(profile, turn, state), turn)
    try:
        os.utime(path_of(profile, turn, state), (turn["time"], turn["time"]))
    except FileNotFoundError:
        pass  # It has moved on already.


def add(
    profile: Profile, project: str, agent: str, conversation: str, text: str, key: str = "", **details: object
) -> str:
    """Returns the file that the turn has while it is open."""
    turn = new(project, agent, conversation, text, key, **details)
    if not (key and state_of(profile, turn)):
        write(profile, turn, OPEN)
        activity.note_turn(profile, turn)
    return path_of(profile, turn, OPEN)


def move(profile: Profile, found: Iterable[str], state: str) -> None:
    for path in found:
        files.make_folders(profile.path("queue", state))
        try:
            os.replace(path, profile.path("queue", state, os.path.basename(path)))
        except FileNotFoundError:
            continue  # Another process was quicker.


def turn_files(profile: Profile, start: str = "", states: Iterable[str] = STATES) -> list[str]:
    """Those whose names start so: with a project's id, or a `prefix`."""
    folders = [profile.path("queue", state) for state in states]
    return [os.path.join(at, name) for at in folders for name in files.names(at, ".json") if name.startswith(start)]


def held_marks(profile: Profile, start: str = "") -> list[str]:
    folder = profile.path("queue")
    return [os.path.join(folder, name) for name in files.names(folder, f".{HELD}") if name.startswith(start)]


def read(profile: Profile, path: str) -> dict[str, Any] | None:
    """None if the file is gone or damaged."""
    turn = files.read_json(path)
    if not (isinstance(turn, dict) and isinstance(turn.get("time"), int | float)):
        return None
    is_whole = all(isinstance(turn.get(key), str) for key in ("id", "project", "agent", "conversation", "text"))
    return turn if is_whole and os.path.basename(path_of(profile, turn, OPEN)) == os.path.basename(path) else None


def ages(found: Iterable[str]) -> Iterator[tuple[float, str]]:
    for path in found:
        try:
            yield time.time() - os.path.getmtime(path), path
        except FileNotFoundError:
            continue


def recent(profile: Profile, project: str) -> Iterator[dict[str, Any]]:
    """Newest first."""
    for age, path in sorted(ages(turn_files(profile, project))):
        if age > RECENT_SECONDS:
            return
        # A review may move the turn on at this very moment.
        locations = (profile.path("queue", state, os.path.basename(path)) for state in STATES)
        if turn := read(profile, path) or next(filter(None, (read(profile, each) for each in locations)), None):
            yield turn


def expire(profile: Profile, *, waiting_too: bool) -> int:
    """Returns how many turns that still waited had to go, oldest first, to keep the queue within its bound."""
    old = [path for age, path in ages(turn_files(profile, states=[SCRIPTED, REVIEWED])) if age > KEEP_SECONDS]
    old += [path for _, path in sorted(ages(turn_files(profile, states=[SCRIPTED])))[MAX_WAITING:]]
    excess = (
        [path for _, path in sorted(ages(turn_files(profile, states=WAITING)))[MAX_WAITING:]] if waiting_too else []
    )
    for path in old + excess:
        files.remove(path)
    return len(excess)
