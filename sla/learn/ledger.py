"""Workflows that the user has explained, each with its evidence. One file each, which a person can read."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any

from sla.core import files, ids, paths, transaction
from sla.memory.changes import Change

VERSION = 1


@dataclass
class Observation:
    """Each piece of evidence has the agent, conversation, time and quote, and the steps as they were told then."""

    id: str
    project: str
    name: str
    description: str
    status: str = "watching"
    evidence: list[dict[str, Any]] = field(default_factory=list)

    @property
    def path(self) -> str:
        return paths.profile("ledger", f"{self.id}.json")

    @property
    def conversations(self) -> int:
        return len({(each["agent"], each["conversation"]) for each in self.evidence})

    def stored(self) -> transaction.Write:
        text = json.dumps({"v": VERSION, **asdict(self)}, indent=1, ensure_ascii=False) + "\n"
        return transaction.put(self.path, text if self.evidence else None)


def _load(path: str) -> Observation | None:
    stored = files.read_json(path)
    try:
        found = Observation(**{key: value for key, value in stored.items() if key != "v"})
        return found if found.path == path and found.conversations else None
    except (AttributeError, TypeError, KeyError):
        return None


def observations(project: str) -> list[Observation]:
    folder = paths.profile("ledger")
    found = (_load(os.path.join(folder, name)) for name in files.names(folder, ".json"))
    return [each for each in found if each and each.project == project]


def observe(change: Change, project: str, name: str, description: str, steps: list[str]) -> Observation:
    """Adds the change's source as evidence."""
    known = next((each for each in observations(project) if each.name == name), None)
    observation = known or Observation(ids.new_id(), project, name, description)
    source = {key: change.source.get(key, "") for key in ("agent", "conversation", "time", "quote")}
    if not any(source.items() <= each.items() for each in observation.evidence):
        observation.evidence.append({**source, "steps": steps})
        change.writes.append((observation.id, observation.stored()))
    change.summary = f"note the workflow {name}: {description}"
    return observation
