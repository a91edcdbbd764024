"""One clean-up: the evidence, then the model's judgment, then one change."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import islice

from sla.core import purges, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.transaction import Transaction
from sla.keeper import apply, batches, fact_sets, notes, operations, promotion, rule_based
from sla.keeper.batches import Batch
from sla.keeper.decisions import Decision
from sla.keeper.fact_sets import FactSet
from sla.keeper.notes import KeeperResult, Notes
from sla.llm import client, logins, selection
from sla.store import changes, counts, views

# The rest of a large store is judged in later runs.
MAX_CALLS_PER_STORE = 15


@dataclass
class KeeperRun:
    """`here` is where the command runs. An `unattended` run obeys the daily cap, and repeats nothing undone."""

    locations: list[Location]
    here: Location
    dry_run: bool = False
    unattended: bool = False

    def __post_init__(self) -> None:
        self.fact_sets, skipped = fact_sets.gather(self.locations, self.here)
        self.notes = Notes.load(self.here.profile)
        self.outcome = KeeperResult(
            facts=sum(len(each.facts) for each in self.fact_sets), dry_run=self.dry_run, skipped=skipped
        )
        self._judgments: list[Decision] = []
        self._seen: list[Batch] = []
        self._put_off: set[str] = set()
        self._overtaken = apply.overtaken(self.here.profile, self.fact_sets)
        for fact_set in self.fact_sets:
            for id in (id for ids in self._overtaken.values() for id in ids):
                self._judged(fact_set).pop(id, None)

    def _judged(self, fact_set: FactSet) -> dict[str, str]:
        return self.notes.judged.setdefault(fact_set.id, {})

    def ask_model(self, on_call: Callable[[FactSet], None]) -> None:
        for fact_set in self.fact_sets:
            try:
                for batch in islice(batches.of(fact_set, self._judged(fact_set)), MAX_CALLS_PER_STORE):
                    self._ask(batch, on_call)
            except SlaError as error:
                self.outcome.errors += [str(error)] * (str(error) not in self.outcome.errors)

    def _ask(self, batch: Batch, on_call: Callable[[FactSet], None]) -> None:
        locations = [batch.fact_set.location] if batch.fact_set.survey else []
        runner, prompt = (
            selection.runner_for(self.here.workspace, batch.fact_set.picked, locations),
            batches.prompt([batch]),
        )
        if not runner:
            raise SlaError("No program of a picked agent is on the PATH. Install one, or set review.command.")
        if self.unattended and not client.may_ask_in_background(self.here.workspace, runner, len(prompt)):
            raise SlaError(f"{runner.title} has failed lately, or today's cap is reached. `sla status` says which.")
        environment = None
        projects = [location.register().id for location in locations]
        marks = (
            logins.latest(self.here.profile, runner.name, projects) if self.unattended and not runner.is_named else None
        )
        if marks is not None and (environment := logins.environment_with(runner.name, marks)) is None:
            raise SlaError(f"This run lacks the login that {runner.title} has in {batch.fact_set.name}.")
        on_call(batch.fact_set)
        self.outcome.calls += 1
        reply = client.ask(
            self.here.workspace,
            runner,
            prompt,
            batch.fact_set.location.root,
            purpose="keeper",
            in_background=self.unattended,
            environment=environment,
        )
        self.take([batch], reply.operations)

    def by_hand(self) -> list[Batch]:
        """The next batch of each store, for the model in a conversation. With all judged, they start over."""
        is_done = not any(batches.unjudged(fact_set, self._judged(fact_set)) for fact_set in self.fact_sets)
        for fact_set in self.fact_sets if is_done else ():
            self._judged(fact_set).clear()
        return [
            batch for fact_set in self.fact_sets for batch in islice(batches.of(fact_set, self._judged(fact_set)), 1)
        ]

    def show(self, found: list[Batch]) -> None:
        """Notes what `--prompt` printed. A sandbox may forbid that, and then nothing counts as judged."""
        stored = Notes.load(self.here.profile)
        stored.shown = [mark for batch in found for mark in batch.marks.values()]
        with suppress(OSError):
            stored.store(self.here.profile)

    def take_by_hand(self, reply: list[object]) -> None:
        found, shown = self.by_hand(), set(self.notes.shown)
        for batch in found:
            batch.marks = {id: mark for id, mark in batch.marks.items() if mark in shown}
        self.take(found, reply)

    def take(self, found: list[Batch], reply: list[object]) -> None:
        self._judgments += operations.check(found, reply, self.outcome.dropped)
        self._seen += found

    def finish(self) -> KeeperResult:
        decisions = self._decisions()
        with nullcontext() if self.dry_run else transaction.begin(self.here.workspace) as txn:
            purges.check()
            closing = {*self._overtaken, *apply.answered(self.here.profile, self._judgments)}
            change, applied = apply.plan_change(
                self.here.profile, decisions, set(self.notes.applied if self.unattended else ()), closing
            )
            self.outcome.findings = [finding for decision in decisions for finding in decision.findings()]
            if txn:
                change.summary, change.is_wide = f"clean-up, {self.outcome.summary}", len(self.locations) > 1
                if change.writes or change.events:
                    self.outcome.change = changes.apply(txn, self.fact_sets[0].store, change)
                self._rebuild_indexes(txn)
                self.notes.applied += applied
        self._note_judged(decisions)
        self.outcome.unjudged = sum(
            len(batches.unjudged(fact_set, self._judged(fact_set))) for fact_set in self.fact_sets
        )
        if not self.dry_run:
            operations.log(self.here.profile, self.outcome.dropped)
            self.notes.store(self.here.profile)
            notes.write_report(self.here.profile, self.outcome)
        return self.outcome

    def _decisions(self) -> list[Decision]:
        """One for each fact: the model's first, then what needs no model, then the model's lesser ones."""
        lesser = [each for each in self._judgments if each.kind in ("triggers", "procedure")]
        stale = [each for fact_set in self.fact_sets for each in rule_based.stale(fact_set)]
        for decision in stale:
            if self.notes.kept.get(decision.facts[0].id) == batches.mark(decision.fact_set, decision.facts[0]):
                decision.action, decision.build = "keep", None
        candidates = [each for each in self._judgments if each.kind not in ("triggers", "procedure")] + stale
        candidates += [
            each
            for fact_set in self.fact_sets
            for each in (*rule_based.duplicate_merges(fact_set), *rule_based.unused_skills(fact_set))
        ]
        candidates += promotion.to_everywhere(self.fact_sets[-1], self.fact_sets[:-1])
        candidates += [each for fact_set in self.fact_sets[:-1] for each in promotion.to_the_team(fact_set)]
        decisions, claimed, reported = [], set[str](), set[tuple[str, str]]()
        for decision in candidates + lesser:
            written = decision.facts + decision.others * (decision.action == "merge")
            touched = {fact.path for fact in written} or {decision.subject}
            findings = {(fact.path, decision.kind) for fact in decision.facts}
            if findings & reported or (touched & claimed and decision.kind != "stale"):
                if decision.kind != "triggers" and any(decision is each for each in self._judgments):
                    self._put_off |= {fact.id for fact in decision.facts + decision.others}
                continue
            if touched & claimed:
                decision.action, decision.build = "report", None
            decisions.append(decision)
            reported |= findings
            claimed |= touched if decision.build else set()
        return decisions

    def _rebuild_indexes(self, txn: Transaction) -> None:
        """Ranks move with time, as repeats rise and settle."""
        self.fact_sets[-1].store.cache.use(counts.rerank_repeated)
        for fact_set in self.fact_sets:
            fact_set.store.refresh()
            fact_set.store.query(f"UPDATE scopes SET published = NULL WHERE key IN ({fact_set.store.keys})")
            views.publish(txn, fact_set.store)

    def _note_judged(self, decisions: list[Decision]) -> None:
        for batch in self._seen:
            self._judged(batch.fact_set).update(
                {id: mark for id, mark in batch.marks.items() if id not in self._put_off}
            )
        for decision in (
            each for each in self._judgments if each.action == "keep" and each.facts and not each.proposal
        ):
            self.notes.kept[decision.facts[0].id] = batches.mark(decision.fact_set, decision.facts[0])
        for fact_set in self.fact_sets if not self.dry_run else ():
            judged, ours = self._judged(fact_set), [each for each in decisions if each.fact_set is fact_set]
            # The keeper's own rewording is no reason to ask again, and a judgment that came too late is one.
            reworded = {f.id for each in ours if each.action in ("correct", "merge") for f in each.facts + each.others}
            living = [fact for fact in fact_set.store.facts() if fact.id in fact_set.by_id]
            changed = [fact for fact in living if fact.id in reworded and fact.id in judged]
            fact_set.examinations |= fact_set.examine(changed) if changed else {}
            judged |= {fact.id: batches.mark(fact_set, fact) for fact in changed}
            fact_set.facts = living
            for id in fact_set.by_id.keys() - {fact.id for fact in living}:
                judged.pop(id, None)
