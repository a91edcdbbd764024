"""Turns a code review note from the inbox into proposed rules. The user has yet to confirm where each is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sla import agents
from sla.core import purges, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import rejection_reason
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.learn import authority
from sla.learn.inbox import items, personal, prompt
from sla.learn.inbox.items import Item
from sla.learn.submit import Effect, Request, submit
from sla.llm import prompt_text, runner, selection
from sla.llm.task import UNKNOWN, ModelTask, Operation
from sla.proposals import targets
from sla.proposals.filing import Filer
from sla.proposals.proposal import Evidence, Proposal
from sla.proposals.rule_payload import RulePayload
from sla.runtime import ids, words
from sla.store import changes, duplicates
from sla.store.changes import Change
from sla.store.facts import shorten
from sla.store.saves import Save
from sla.store.store import Store

MAX_CANDIDATES = 20


@dataclass(frozen=True)
class Candidate:
    """A rule drawn from a note."""

    save: Save
    target: str = ""
    repeats: str = ""  # The id of an earlier candidate that says the same.


@dataclass
class NoteResult:
    """The proposals that a note gave, and why each of its other rules was left out."""

    filed: list[Proposal] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


class NoteTask(ModelTask[Operation, Candidate]):
    """Asks a model for the rules in one part of a note."""

    purpose = "inbox"
    operation_type = Operation

    def __init__(self, store: Store, item: Item, part: str) -> None:
        self.store = store
        self.item = item
        self.part = part
        self.location = store.location

    def prompt(self) -> str:
        return prompt.render(self.store, self.item, self.part)

    def handlers(self) -> Mapping[str, Callable[[Operation], Candidate]]:
        return {"rule": self._rule, "remember": self._rule, "workflow": self._rule}

    def _rule(self, operation: Operation) -> Candidate:
        fields = dict(operation.fields)
        steps = operation.get("steps")
        if isinstance(steps, list):
            numbered = [f"{number}. {step}" for number, step in enumerate(steps, 1)]
            fields["text"] = " ".join([str(fields.get("description", "")), *numbered])
        for key, value in fields.items():
            if isinstance(value, str):
                fields[key] = prompt_text.unescape(value)
        save = _checked(fields, self.item)
        if not authority.quotes(save.quote, self.part):
            raise SlaError(f"{_named(save)} has no evidence in the note.")
        rejection = rejection_reason(f"{save.wording}\n{save.quote}")
        if rejection:
            raise SlaError(f"{_named(save)} {rejection}.")
        return Candidate(save, operation.string("target"), str(fields.get("repeats", "")))


def choose_runner(location: Location) -> runner.Runner:
    """Picks the project's agent that runs this command, or else the best one that is installed."""
    running = [name for name in agents.running() if name in location.agents]
    preferred = selection.best(location.workspace, running, [location]) if running else ""
    return selection.runner_in(location, preferred)


def proposals_from(location: Location, item: Item) -> list[Proposal]:
    """The proposals that have this note as evidence."""
    return [each for each in prompt.earlier(location) if any(seen.id.startswith(item.id) for seen in each.evidence)]


@purges.restarting
def propose_with_model(workspace: Workspace, location: Location, item: Item, model: runner.Runner) -> NoteResult:
    """Asks a model for the rules in a note and proposes them. It takes the lock once the model has answered."""
    store = Store(location)
    item = items.find(store.location, item.id)
    found: list[Candidate] = []
    result = NoteResult()
    for part in prompt.parts(prompt.readable(item)):
        for outcome in NoteTask(store, item, part).run(model):
            if isinstance(outcome, Candidate):
                found.append(outcome)
            elif outcome.op == UNKNOWN:
                result.skipped.append("An operation that is not a rule.")
            else:
                result.skipped.append(outcome.reason)
    if len(found) > MAX_CANDIDATES:
        result.skipped.append(f"{len(found) - MAX_CANDIDATES} more, since a note gives at most {MAX_CANDIDATES}.")
    with transaction.begin(store.workspace) as txn:
        purges.check(workspace)
        item = items.find(store.location, item.id)
        earlier = prompt.earlier(store.location)
        change = Change(f"propose rules from {item.id}")
        filer = Filer(store.profile, change)
        for candidate in found[:MAX_CANDIDATES]:
            twin = _earlier_version(candidate, item, earlier)
            if twin and twin.status in ("accepted", "applied", "evaluating"):
                result.skipped.append(f"{_named(candidate.save)} was accepted before, as {twin.id}.")
                continue
            filed = _propose(filer, store.location, item, _with_valid_target(candidate, store.location), twin, item.id)
            if filed:
                result.filed = [each for each in result.filed if each.id != filed.id]
                result.filed.append(filed)
            else:
                result.skipped.append(f"{_named(candidate.save)} was rejected before, and has no new evidence.")
        change.writes.append(replace(item, proposed=ids.timestamp()).stored(store.profile))
        changes.apply(txn, store, change)
    return result


def propose_by_hand(txn: Transaction, store: Store, item: Item, given: dict[str, str], target: str) -> Proposal:
    """Proposes a rule that the user has written for a note, even if the same rule was rejected before."""
    note = prompt.readable(item)
    save = replace(Save.checked(given), quote=_checked(given, item).quote)  # The user's own words are not scrubbed.
    if save.quote and not authority.quotes(save.quote, note):
        raise SlaError(f"That --quote is not in the note. Copy three or more words from `sla inbox show {item.id}`.")
    candidate = Candidate(replace(save, quote=save.quote or shorten(note, 300)), target or "repo")
    change = Change(f"propose a rule from {item.id}")
    change.writes.append(replace(item, proposed=ids.timestamp()).stored(store.profile))
    # A fresh id makes this count as new evidence.
    evidence_id = f"{item.id}-{ids.new_id()}"
    filed = _propose(Filer(store.profile, change), store.location, item, candidate, None, evidence_id)
    assert filed
    changes.apply(txn, store, change)
    return filed


def _checked(given: Mapping[str, object], item: Item) -> Save:
    """The save without personal data. It is checked before scrubbing to bound its size, and again afterwards."""
    save = Save.checked({name: given.get(name) for name in ("text", "why", "quote", "triggers")})
    scrubbed = {name: personal.scrubbed(getattr(save, name), item.text) for name in ("text", "why", "quote")}
    triggers = [each for each in save.triggers if personal.scrubbed(each, item.text) == each]
    return Save.checked({**scrubbed, "triggers": triggers})


def _named(save: Save) -> str:
    return f'"{shorten(save.text, 80)}"'


def _with_valid_target(candidate: Candidate, location: Location) -> Candidate:
    """Falls back to the repo scope unless the model's target was offered to it and can be written."""
    try:
        if candidate.target in prompt.offered(location) and targets.diff_for(location, candidate.target, {}):
            return candidate
    except SlaError:
        pass
    return replace(candidate, target="repo")


def _earlier_version(candidate: Candidate, item: Item, earlier: list[Proposal]) -> Proposal | None:
    """The latest proposal of the same rule, if there is one."""
    save = candidate.save
    for proposal in reversed(earlier):
        if proposal.id == candidate.repeats or duplicates.is_same(proposal.text, save.text):
            return proposal
    # A model that reads a note twice words its rules differently, but quotes the same passages.
    for proposal in reversed(earlier):
        if set(words.terms(save.text)).isdisjoint(words.terms(proposal.text)):
            continue
        for evidence in proposal.evidence:
            if evidence.id == item.id and _overlap(evidence.quote, save.quote):
                return proposal
    return None


def _overlap(first: str, second: str) -> bool:
    return authority.quotes(first, second) or authority.quotes(second, first)


def _propose(
    filer: Filer, location: Location, item: Item, candidate: Candidate, twin: Proposal | None, evidence_id: str
) -> Proposal | None:
    save = candidate.save
    origin = f"inbox item {item.id}"
    if item.category:
        origin += f", under {item.category}"
    proposal = Proposal(
        kind="rule",
        target=candidate.target,
        key=twin.key if twin else prompt.KEY + ids.digest(f"{item.project} {authority.words(save.text)}", 16),
        evidence=[Evidence(evidence_id, save.quote, time=item.added, note=origin)],
        benefit="Agents follow this from the start, so reviewers need not ask for it again.",
        verify="Later reviews no longer raise it.",
        payload=RulePayload(save.to_json(), ask_target=True),
    )
    effects = {Effect.ADOPTS_REVIEW_COMMENT: "it comes from a review, and only you can make that a rule"}
    _, filed = submit(filer, Request(location, effects), proposal)
    return filed
