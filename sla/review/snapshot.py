"""What the memory was when the reviewer was asked. Whatever has changed by its reply wins over that reply."""

import os
from dataclasses import dataclass, field

from sla.runtime import files, ids
from sla.skills import catalog
from sla.store import duplicates, journal, persona
from sla.store.facts import Fact
from sla.store.store import Store

# What a sync brings, or what the user accepts, is a person's edit.
_AUTOMATIC = ("review", "keeper")


@dataclass(frozen=True)
class Snapshot:
    """`facts` are by id. `skills` has a digest of each file, and `events` a count for each fact."""

    facts: dict[str, Fact] = field(default_factory=dict)
    personas: dict[str, str] = field(default_factory=dict)
    skills: dict[str, dict[str, str]] = field(default_factory=dict)
    events: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store) -> "Snapshot":
        skills: dict[str, dict[str, str]] = {}
        for skill in catalog.everything(store.location):
            texts = catalog.files_of(skill)
            skills.setdefault(skill.name, {file: ids.digest(text) for file, text in texts.items()})
        return cls(
            facts={fact.id: fact for fact in store.facts()},
            personas={scope.name: persona.source(scope) for scope in store.scopes},
            skills=skills,
            events=dict(store.query("SELECT fact, count(*) FROM events GROUP BY fact")),
        )


@dataclass(frozen=True)
class Changes:
    """Both snapshots are from before the first operation, so a reply does not get in its own way."""

    before: Snapshot
    after: Snapshot

    def is_edited(self, id: str) -> bool:
        return _content(self.before.facts.get(id)) != _content(self.after.facts.get(id))

    def is_touched(self, id: str) -> bool:
        """It was edited, or taught, weakened or restored."""
        return self.is_edited(id) or self.before.events.get(id) != self.after.events.get(id)

    def took_away(self, text: str) -> bool:
        """Whether a fact said this, and has been reworded or removed."""
        for id, old in self.before.facts.items():
            new = self.after.facts.get(id)
            if (not new or new.text != old.text) and duplicates.is_same(old.text, text):
                return True
        return False

    @property
    def is_persona_edited(self) -> bool:
        return self.before.personas != self.after.personas

    def is_skill_edited(self, name: str) -> bool:
        return self.before.skills.get(name) != self.after.skills.get(name)


def _content(fact: Fact | None) -> dict[str, object] | None:
    if not fact:
        return None
    return {key: value for key, value in fact.to_json().items() if key not in ("count", "tier")}


def is_edited_since(fact: Fact, time: float) -> bool:
    """Whether a person, and not a model or the keeper, gave the file its present bytes after that time."""
    if os.path.getmtime(fact.path) <= time:
        return False
    data = files.read(fact.path)
    for entry in journal.entries():
        if entry.seconds < time:
            break
        if any(write.path == fact.path and write.after == data for _, write in entry.writes):
            by = entry.source.get("by", "")
            if by:
                return by not in _AUTOMATIC
            return not (entry.source.get("agent") or entry.source.get("quote"))
    return True
