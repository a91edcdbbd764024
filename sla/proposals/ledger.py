"""The ledger of observations: workflows, and what `sla improve` has found. A readable file each, with its evidence."""

import os
import re
import unicodedata
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from sla.core import transaction, turns
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.state_file import OnDamage, StateFile
from sla.core.workspace import Workspace
from sla.proposals import filing, storage
from sla.proposals.proposal import Evidence, Proposal
from sla.runtime import files, ids, words
from sla.runtime.paths import Profile
from sla.store import scopes, skill_lookup, skills
from sla.store.changes import Change

STATUSES = ("watching", "actionable", "resolved", "dismissed")
MAX_OCCURRENCES = 40
MAX_EXAMPLES = 3
# The share of their terms that two tellings have in common if they are one workflow, under two names or under one.
ALIKE, AKIN = 0.6, 0.4
# Starts the occasion of an example that is from a file of the setup, and from no conversation.
IN_SETUP = "setup:"
_PASSING = ("typo", "one-time-fix", "outage")


@dataclass
class Occurrence:
    """One telling, which `is_vouched` if a person's words are behind it.

    `original` names the conversation that this one is a fork of, and `turns` is its length.
    """

    project: str
    agent: str
    conversation: str
    time: str
    quote: str = ""
    description: str = ""
    steps: list[str] = field(default_factory=list)
    is_vouched: bool = False
    original: str = ""
    turns: int = 1

    @property
    def occasion(self) -> str:
        return self.original or self.conversation

    @property
    def terms(self) -> set[str]:
        return set(words.terms("\n".join(self.steps)))

    @property
    def commands(self) -> set[str]:
        """Without numbers, which change from one time to the next."""
        return {re.sub(r"\d+", "", command) for step in self.steps for command in re.findall("`([^`]+)`", step)}


@dataclass
class Observation:
    """`fact` is the one that it grew from. `closed` is a status that no proposal gave it, with the reason and time.

    `draft` is a digest of the skill that was last proposed, which `is_outdated` once a later telling adds to it.
    """

    id: str
    name: str
    description: str
    kind: str = "workflow"
    fact: str = ""
    draft: str = ""
    is_outdated: bool = False
    closed: dict[str, str] = field(default_factory=dict)
    evidence: list[Occurrence] = field(default_factory=list)
    counterexamples: list[Occurrence] = field(default_factory=list)

    noun: ClassVar[str] = "workflow"

    def path(self, profile: Profile) -> str:
        return profile.path("ledger", f"{self.id}.json")

    @property
    def key(self) -> str:
        return f"workflow:{self.id}"

    def filed(self, profile: Profile) -> list[Proposal]:
        return storage.with_key(profile, self.key) if self.draft else []

    @property
    def projects(self) -> list[str]:
        return list(dict.fromkeys(each.project for each in self.evidence))

    def conversations(self, workspace: Workspace) -> list[str]:
        """Those that count."""
        least = workspace.settings.number("skills.min_turns")
        return list(dict.fromkeys(each.occasion for each in self.evidence if each.turns >= least))

    def count(self, workspace: Workspace) -> int:
        return len(self.conversations(workspace)) - len({each.occasion for each in self.counterexamples})

    def status(self, workspace: Workspace) -> str:
        """It follows from the proposals, so that undoing a decision takes this back too."""
        filed = self.filed(workspace.profile)
        if self.closed:
            return self.closed["status"]
        if filed and filed[-1].status not in ("proposed", "deferred", "rejected"):
            return "resolved"
        if filed and filed[-1].status == "rejected" and not self.is_due_for_draft(workspace):
            return "dismissed"
        return "actionable" if filed or self.is_due_for_draft(workspace) else "watching"

    def is_due_for_draft(self, workspace: Workspace) -> bool:
        """Whether a skill is to be drafted. An idea that was turned down needs more new evidence each time."""
        repeats = max(1, workspace.settings.number("skills.repeats"))
        if self.closed or self.count(workspace) < repeats:
            return False
        filed = self.filed(workspace.profile)
        if any(each.status != "rejected" for each in filed):
            return self.is_outdated and filed[-1].is_open
        known = {evidence.id for each in filed for evidence in each.evidence}
        news = {each.occasion for each in self.evidence if not {each.occasion, each.conversation} & known}
        return len(news) >= max(1, repeats * (len(filed) - 1))

    def skill_at(self, location: Location) -> skills.Skill | None:
        found = skill_lookup.at(location.profile, scopes.at(location))
        return next((s for s in found if s.metadata.get("id") == self.id or s.name == self.closed.get("skill")), None)

    def resembles(self, name: str, occurrence: Occurrence) -> bool:
        """Deploying to staging and to production differ in one word, which is in their names or their commands."""
        telling = set(words.terms(name)) ^ set(words.terms(self.name))
        return any(
            share(occurrence.terms, each.terms) >= (AKIN if name == self.name else ALIKE)
            and (name == self.name or len(occurrence.terms) > 4)
            and not telling & (occurrence.terms ^ each.terms)
            and (occurrence.commands <= each.commands or each.commands <= occurrence.commands)
            for each in self.evidence
        )

    def as_evidence(self) -> list[Evidence]:
        latest = {each.occasion: each for each in self.evidence}
        return [Evidence(id, e.quote, e.agent, e.time, "; ".join(e.steps)) for id, e in latest.items()]

    def stored(self, profile: Profile) -> transaction.Write:
        return transaction.put(self.path(profile), _FILE.encode(self))

    def to_json(self, workspace: Workspace) -> dict[str, Any]:
        derived = {"status": self.status(workspace), "count": self.count(workspace), "projects": self.projects}
        return {
            **asdict(self),
            **derived,
            "conversations": self.conversations(workspace),
            "path": self.path(workspace.profile),
        }


@dataclass
class Finding(Observation):
    """What `sla improve` has seen. Its sightings say in `description` whose words they are, or which file's.

    `draft` is the key of its proposals, which findings can share. It `is_outdated` while its news are not yet weighed.
    A sighting in the setup that all projects share has no project.
    """

    kind: str = "friction"
    source: str = "improve"

    noun: ClassVar[str] = "finding"

    @property
    def key(self) -> str:
        return self.draft or f"finding:{self.id}"

    @property
    def projects(self) -> list[str]:
        return list(filter(None, super().projects))

    def conversations(self, workspace: Workspace) -> list[str]:
        return list(dict.fromkeys(e.occasion for e in self.evidence if not e.occasion.startswith(IN_SETUP)))

    def is_due_for_draft(self, workspace: Workspace) -> bool:
        return False

    def status(self, workspace: Workspace) -> str:
        """Once its proposal is rejected or closed, only a new occasion has it watched again."""
        if self.closed:
            return self.closed["status"]
        if not (filed := self.filed(workspace.profile)):
            return "watching"
        if filed[-1].status not in ("rejected", "closed"):
            return "actionable" if filed[-1].is_open else "resolved"
        known = {evidence.id for each in filed for evidence in each.evidence}
        applied = max((d.time for each in filed for d in each.decisions if d.status == "accepted"), default="")
        if any(each.occasion not in known and each.time > applied for each in self.evidence):
            return "watching"
        return "dismissed" if filed[-1].status == "rejected" else "resolved"

    def as_evidence(self) -> list[Evidence]:
        return [Evidence(e.occasion, e.quote, e.agent, e.time, e.description) for e in self.evidence]

    def add(self, occurrence: Occurrence) -> bool:
        """Whether it is new. One occasion keeps few examples, so that it cannot crowd out the others."""
        told = [each.quote for each in self.evidence if each.occasion == occurrence.occasion]
        if occurrence.quote in told or len(told) >= MAX_EXAMPLES:
            return False
        self.evidence = sorted([*self.evidence, occurrence], key=lambda each: each.time)[-MAX_OCCURRENCES:]
        self.is_outdated = True
        return True


def share(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / max(1, len(ours | theirs))


# Only a finding has the key `source`, which tells the two apart.
_FILE = StateFile[Observation](Observation | Finding, OnDamage.RESET, version=1, indent=1, ensure_ascii=False)


def _load(profile: Profile, path: str) -> Observation | None:
    entry = _FILE.read(path)
    if entry is None or entry.path(profile) != path or not entry.evidence:
        return None
    if entry.closed and not ("status" in entry.closed and "time" in entry.closed):
        return None
    return entry


def entries(profile: Profile, project: str | None = None) -> list[Observation]:
    """Workflows and findings: those that bear on this project, or on any."""
    folder = profile.path("ledger")
    found = (_load(profile, os.path.join(folder, name)) for name in files.names(folder, ".json"))
    return [each for each in found if each and (project is None or project in each.projects or not each.projects)]


def observations(profile: Profile, project: str | None = None) -> list[Observation]:
    """The workflows."""
    return [each for each in entries(profile, project) if not isinstance(each, Finding)]


def findings(profile: Profile) -> list[Finding]:
    return [each for each in entries(profile) if isinstance(each, Finding)]


def shown_to(location: Location, agent: str) -> list[Observation]:
    """This project's, and those still watched in other projects that have picked the agent too."""
    here, registry = location.register().id, location.registry

    def is_open_to_join(each: Observation) -> bool:
        is_picked = not agent or all(agent in registry.picked_for(id) for id in each.projects)
        return is_picked and not (each.draft or each.closed)

    return [each for each in observations(location.profile) if here in each.projects or is_open_to_join(each)]


def name_of(given: str) -> str:
    """A name that a skill can have."""
    if ".." in given or not (given.strip()[:1].isalnum() and 0 < len(slug(given)) <= 64):
        raise SlaError("A workflow's name has up to 64 Latin letters, digits and hyphens, such as cut-release.")
    return slug(given)


def slug(text: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))


def kinds(workspace: Workspace, setting: str) -> list[str]:
    return list(filter(None, map(slug, str(workspace.settings.get(setting)).split(","))))


def kind_of(workspace: Workspace, given: str) -> str:
    """A kind that nobody has listed is a plain workflow."""
    known = ("fix", *_PASSING, *kinds(workspace, "skills.detect"), *kinds(workspace, "skills.ignore"))
    return next((kind for kind in known if kind.removesuffix("s") == slug(given).removesuffix("s")), "workflow")


def steps_in(text: str) -> list[str]:
    """The items of a list, on separate lines or numbered within one. Empty if there are fewer than two."""
    lines = re.split(r"(?m)^[ \t]*(?:\d{1,2}[.)]|[-*])[ \t]+", text)[1:]
    inline = re.split(r"(?:^|\s)\(?\d{1,2}[.)]\s+", text)[1:] if re.search(r"(?s)\b1[.)]\s.*\s\(?2[.)]\s", text) else []
    steps = [step.strip() for step in (lines if len(lines) > 1 else inline) if step.strip()]
    return steps if len(steps) > 1 else []


def match(location: Location, name: str, occurrence: Occurrence, id: str = "") -> Observation | None:
    """The entry that this telling belongs to. Two projects may well mean different things by one name."""
    # Where its skill is gone, or never was, the count starts again.
    known = [
        each
        for each in shown_to(location, occurrence.agent)
        if each.status(location.workspace) != "resolved" or each.skill_at(location)
    ]
    here = [each for each in known if occurrence.project in each.projects]
    candidates = [
        *(each for each in known if each.id == id),
        *(each for each in here if each.name == name),
        *(each for each in known if each.resembles(name, occurrence)),
    ]
    return next(iter(candidates), None)


def add(
    workspace: Workspace, change: Change, observation: Observation, occurrence: Occurrence, *, against: bool = False
) -> None:
    """Adds nothing to the change if the telling is there already."""
    occurrences = observation.counterexamples if against else observation.evidence
    told = [each for each in occurrences if each.conversation == occurrence.conversation]
    if any((each.quote, each.steps) == (occurrence.quote, occurrence.steps) for each in told):
        return
    others = [
        o
        for o in observations(workspace.profile)
        if any(each.conversation == occurrence.conversation for each in o.evidence)
    ]
    if not (against or told) and len(others) >= workspace.settings.number("skills.per_conversation"):
        raise SlaError("This conversation has counted toward as many workflows as skills.per_conversation allows.")
    if observation.closed.get("until", "~") < occurrence.time:
        observation.closed = {}
    occurrence.turns = max(
        1,
        len(
            turns.turn_files(
                workspace.profile, turns.prefix(occurrence.project, occurrence.agent, occurrence.conversation)
            )
        ),
    )
    is_news = against or bool(occurrence.terms - {term for each in observation.evidence for term in each.terms})
    occurrences.append(occurrence)
    if len(occurrences) > MAX_OCCURRENCES:
        occurrences.remove(told[0] if told else occurrences[0])
    change.summary = f"note {'an exception to ' * against}the workflow {observation.name}: {observation.description}"
    for waiting in (each for each in observation.filed(workspace.profile) if each.is_open):
        filing.add_evidence(workspace.profile, change, waiting, observation.as_evidence())
        observation.is_outdated |= is_news
    change.writes.append((observation.id, observation.stored(workspace.profile)))


def close(profile: Profile, change: Change, observation: Observation, status: str, reason: str, **details: str) -> None:
    """`details` may name the `skill` that covers it, or the time `until` which it stays closed."""
    observation.closed = {"status": status, "reason": reason, "time": ids.timestamp(), **details}
    change.summary = f"close the {observation.noun} {observation.name}: {reason}"
    change.writes.append((observation.id, observation.stored(profile)))
