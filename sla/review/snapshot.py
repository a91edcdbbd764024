"""Detects what changed in the store while the model was answering, so that its reply does not overwrite that."""

import os
from dataclasses import dataclass

from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.skills import catalog
from sla.store import duplicates, journal, persona
from sla.store.facts import Fact
from sla.store.store import Store

# A change by anything else, such as a sync or an accepted proposal, counts as a person's edit.
_AUTOMATIC = ("review", "keeper")


@dataclass(frozen=True)
class StoreSnapshot:
    """The facts by id, each scope's persona, a digest of each skill's files, and the number of events per fact."""

    facts: dict[str, Fact]
    personas: dict[str, str]
    skills: dict[str, dict[str, str]]
    events: dict[str, int]

    @classmethod
    def of(cls, store: Store) -> "StoreSnapshot":
        skills: dict[str, dict[str, str]] = {}
        for skill in catalog.everything(store.location):
            texts = catalog.files_of(skill)
            skills.setdefault(skill.name, {file: ids.digest(text) for file, text in texts.items()})
        return cls(
            facts={fact.id: fact for fact in store.facts()},
            personas={scope.name: persona.source(scope) for scope in store.scopes},
            skills=skills,
            events=store.event_counts(),
        )


@dataclass(frozen=True)
class ConcurrentChanges:
    """Compares the store at the prompt with the store at the reply, before any of its operations is applied."""

    before: StoreSnapshot
    after: StoreSnapshot

    def is_edited(self, id: str) -> bool:
        return _content(self.before.facts.get(id)) != _content(self.after.facts.get(id))

    def is_touched(self, id: str) -> bool:
        """Whether the fact was edited, taught, weakened or restored."""
        return self.is_edited(id) or self.before.events.get(id) != self.after.events.get(id)

    def removed_wording(self, text: str) -> bool:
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


def is_edited_since(profile: Profile, fact: Fact, time: float) -> bool:
    """Whether a person, and not a model or the keeper, made the latest change to the fact's file after this time."""
    if os.path.getmtime(fact.path) <= time:
        return False
    data = files.read(fact.path)
    for entry in journal.entries(profile):
        if entry.seconds < time:
            break
        if any(write.path == fact.path and write.after == data for _, write in entry.writes):
            by = entry.source.get("by", "")
            if by:
                return by not in _AUTOMATIC
            return not (entry.source.get("agent") or entry.source.get("quote"))
    return True
