"""Turns a note into candidate rules. Each is a proposal whose target the user has yet to confirm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sla import agents
from sla.core import purges, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import rejection_reason
from sla.core.transaction import Transaction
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
    """`repeats` is the id of an earlier candidate that says the same."""

    save: Save
    target: str = ""
    repeats: str = ""


@dataclass
class Yield:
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
    """Of the project's agents, the one that runs this command, or else the best that is installed."""
    running = [name for name in agents.running() if name in location.agents]
    return selection.runner_in(location, selection.best(location.workspace, running, [location]) if running else "")


def drawn_from(location: Location, item: Item) -> list[Proposal]:
    return [each for each in prompt.earlier(location) if any(seen.id.startswith(item.id) for seen in each.evidence)]


@purges.restarting
def by_model(store: Store, item: Item, model: runner.Runner) -> Yield:
    """Call this without the lock."""
    store = Store(store.location)
    item = items.find(store.location, item.id)
    found, result = list[Candidate](), Yield()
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
        purges.check()
        item, earlier = items.find(store.location, item.id), prompt.earlier(store.location)
        change = Change(f"propose rules from {item.id}")
        filer = Filer(store.profile, change)
        for candidate in found[:MAX_CANDIDATES]:
            twin = _twin(candidate, item, earlier)
            if twin and twin.status in ("accepted", "applied", "evaluating"):
                result.skipped.append(f"{_named(candidate.save)} was accepted before, as {twin.id}.")
            elif filed := _file(filer, store.location, item, _aimed(candidate, store.location), twin, item.id):
                result.filed = [*(each for each in result.filed if each.id != filed.id), filed]
            else:
                result.skipped.append(f"{_named(candidate.save)} was rejected before, and has no new evidence.")
        change.writes.append(replace(item, proposed=ids.timestamp()).stored(store.profile))
        changes.apply(txn, store, change)
    return result


def by_hand(txn: Transaction, store: Store, item: Item, given: dict[str, str], target: str) -> Proposal:
    """The user's wish is itself new evidence, so no rejection stands in its way."""
    note = prompt.readable(item)
    save = replace(Save.checked(given), quote=_checked(given, item).quote)  # The user's own words are not scrubbed.
    if save.quote and not authority.quotes(save.quote, note):
        raise SlaError(f"That --quote is not in the note. Copy three or more words from `sla inbox show {item.id}`.")
    candidate = Candidate(replace(save, quote=save.quote or shorten(note, 300)), target or "repo")
    change = Change(
        f"propose a rule from {item.id}", writes=[replace(item, proposed=ids.timestamp()).stored(store.profile)]
    )
    filed = _file(Filer(store.profile, change), store.location, item, candidate, None, f"{item.id}-{ids.new_id()}")
    assert filed
    changes.apply(txn, store, change)
    return filed


def _checked(given: dict[str, object] | dict[str, str], item: Item) -> Save:
    """Checked first for its size, and again for what is left of it."""
    wanted = Save.checked({name: given.get(name) for name in ("text", "why", "quote", "triggers")}).to_json()
    triggers = [each for each in wanted.pop("triggers", []) if personal.scrubbed(each, item.text) == each]
    return Save.checked(
        {name: personal.scrubbed(text, item.text) for name, text in wanted.items()} | {"triggers": triggers}
    )


def _named(save: Save) -> str:
    return f'"{shorten(save.text, 80)}"'


def _aimed(candidate: Candidate, location: Location) -> Candidate:
    """A model can suggest only what it was offered, and what can be written."""
    try:
        if candidate.target in prompt.offered(location) and targets.diff_for(location, candidate.target, {}):
            return candidate
    except SlaError:
        pass
    return replace(candidate, target="repo")


def _twin(candidate: Candidate, item: Item, earlier: list[Proposal]) -> Proposal | None:
    """A model that reads a note twice words its rules differently, but finds them in the same passages."""
    text, quote = candidate.save.text, candidate.save.quote
    for each in reversed(earlier):
        if each.id == candidate.repeats or duplicates.is_same(each.text, text):
            return each
    for each in reversed(earlier):
        passages = [evidence.quote for evidence in each.evidence if evidence.id == item.id]
        is_akin = set(words.terms(text)).intersection(words.terms(each.text))
        if is_akin and any(
            authority.quotes(quote, passage) or authority.quotes(passage, quote) for passage in passages
        ):
            return each
    return None


def _file(
    filer: Filer, location: Location, item: Item, candidate: Candidate, twin: Proposal | None, occasion: str
) -> Proposal | None:
    save = candidate.save
    origin = f"inbox item {item.id}"
    if item.category:
        origin += f", under {item.category}"
    proposal = Proposal(
        kind="rule",
        target=candidate.target,
        key=twin.key if twin else prompt.KEY + ids.digest(f"{item.project} {authority.words(save.text)}", 16),
        evidence=[Evidence(occasion, save.quote, time=item.added, note=origin)],
        benefit="Agents follow this from the start, so reviewers need not ask for it again.",
        verify="Later reviews no longer raise it.",
        payload=RulePayload(save.to_json(), ask_target=True),
    )
    effects = {Effect.ADOPTS_REVIEW_COMMENT: "it comes from a review, and only you can make that a rule"}
    _, filed = submit(filer, Request(location, effects), proposal)
    return filed
