"""When skills were loaded. Uses are events with no journal entry, so `sla log` and `sla undo` never see them."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from sla.agents.history.index import Conversation, History
from sla.agents.transcripts import Message, seconds
from sla.core import events, transaction
from sla.core.projects import Registry
from sla.core.state_file import OnDamage, StateFile
from sla.core.workspace import Workspace
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.skills import catalog
from sla.store.skills import Skill

Event = dict[str, Any]

# A transcript can be read long after its last message, as when a conversation was left open.
_OVERLAP_SECONDS = 7 * 86_400
# For each conversation that has been counted, the time of its last message then.
_SEEN_FILE = StateFile(dict[str, float], OnDamage.SKIP_ENTRY)
_NAME = r"([a-z0-9][a-z0-9-]*)"
_TYPED = re.compile(rf"(?:^\s*/|(?<!\S)\$){_NAME}(?![\w/-])")
_READERS = r"(?i:read\w*|view|cat|sed(?! -i)|head|tail|nl|bat|less|more|type|get-content)"
_CALLED = re.compile(
    rf"^(?i:skill) /?{_NAME}\s*$|\bsla skill show (?:--json )?[\"']?{_NAME}"
    rf"|(?:^|[;&|(]\s*){_READERS} [^;&|>\n]*?[/\\]{_NAME}[/\\]SKILL\.md"
)


def record(workspace: Workspace, history: History) -> None:
    """Count the loads that the indexed conversations reveal."""
    mark = workspace.profile.path("cache", "skill-uses.json")
    seen = _SEEN_FILE.read(mark) or {}
    recent = history.conversations(max(seen.values(), default=0) - _OVERLAP_SECONDS)
    latest = {ids.digest(f"{each.agent}\n{each.id}"): each for each in recent}
    registry = workspace.registry
    changed = [each for key, each in latest.items() if seen.get(key) != each.last]
    _append(workspace, [use for conversation in changed for use in _uses_in(history, conversation, registry)])
    if changed:
        _SEEN_FILE.write(mark, {key: each.last for key, each in latest.items()})


def _uses_in(history: History, conversation: Conversation, registry: Registry) -> Iterator[Event]:
    loads: dict[str, float] = {}
    for message in history.messages(conversation.agent, conversation.id):
        loads |= {name: message.time for name in _loaded_by(message) if name not in loads}
    if not loads:
        return
    # A worktree may be gone by now.
    project = registry.projects.get(conversation.project)
    locations = map(registry.locate, [conversation.folder, *(project.checkouts if project else ())])
    location = next((each for each in locations if each.project is project and each.is_in_profile), None)
    for name in loads.keys() & {skill.name for skill in (catalog.everything(location) if location else ())}:
        use = _use(name, conversation.project, conversation.agent, conversation.id)
        yield {**use, "time": ids.timestamp(loads[name])}


def _loaded_by(message: Message) -> list[str]:
    if message.role == "user":
        return _TYPED.findall(message.text)
    if message.role == "tool" and not message.failed:
        return ["".join(groups) for groups in _CALLED.findall(message.call[:2_000])]
    return []


def note(workspace: Workspace, skill: Skill, project: str, agent: str, conversation: str) -> None:
    """A model has run `sla skill show`."""
    _append(workspace, [_use(skill.name, project, agent, conversation)], patience=2)


def _use(name: str, project: str, agent: str, conversation: str) -> Event:
    where = {"project": project, "agent": agent, "conversation": conversation}
    return {"kind": "used", "fact": catalog.event_id(name), **where}


def _append(workspace: Workspace, uses: list[Event], patience: float = 30) -> None:
    if not uses:
        return
    with transaction.begin(workspace, patience) as txn:
        known = {
            (each["fact"], each.get("conversation")) for each in _events(workspace.profile) if each["kind"] == "used"
        }
        machine = txn.machine_name()
        new = [events.stamped(use, machine) for use in uses if (use["fact"], use["conversation"] or 0) not in known]
        txn.commit([], {events.log_of(workspace.profile, machine): events.encode(new)} if new else {})


def uses(profile: Profile, skill: Skill) -> tuple[int, float]:
    """In how many conversations it was loaded, and when last, in seconds. Never is 0."""
    found = [event for event in _events_of(profile, skill) if event["kind"] == "used"]
    last = max((seconds(event["time"]) for event in found), default=0)
    return len({str(event.get("conversation") or event["id"]) for event in found}), last


def since(profile: Profile, skill: Skill) -> float:
    """When it was added, imported or restored, in seconds. For one written by hand, the time of its file."""
    times = [seconds(e["time"]) for e in _events_of(profile, skill) if e["kind"] in ("created", "imported", "restored")]
    return max(times) if times else os.path.getmtime(skill.path)


def _events_of(profile: Profile, skill: Skill) -> list[Event]:
    """Two projects can each have a skill of one name."""
    owner, id = skill.scope.owner if skill.scope else "", catalog.event_id(skill.name)
    return [event for event in _events(profile) if event["fact"] == id and owner in ("", event.get("project"))]


def _events(profile: Profile) -> list[Event]:
    logs = [os.path.join(events.folder(profile), name) for name in files.names(events.folder(profile))]
    return _read(tuple((log, os.path.getsize(log)) for log in logs))


@lru_cache(1)
def _read(sizes: tuple[tuple[str, int], ...]) -> list[Event]:
    return [event for log, _ in sizes for event in events.read(log)[0] if event["fact"].startswith("skill:")]
