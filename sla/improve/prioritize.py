"""One pass prioritises: a few findings become proposals, the rest stay on watch, and trials get their verdicts."""

from functools import partial

from sla.core import transaction
from sla.core.errors import SlaError
from sla.core.merge import merge_text
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.improve import documents, model_calls, operations, prompts, reconcile, trials
from sla.improve.coverage import Coverage
from sla.improve.documents import Document
from sla.improve.drafts import Draft
from sla.improve.progress import Progress
from sla.improve.project_groups import ProjectGroup
from sla.improve.runs import ImproveRun
from sla.improve.setup import Setup
from sla.improve.snapshots import Part
from sla.learn import remember
from sla.learn.submit import Effect, Request, submit
from sla.llm.operations import Operation
from sla.proposals import ledger, statuses
from sla.proposals.edits import text_of
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.filing import Filer
from sla.proposals.ledger import Finding, Occurrence
from sla.proposals.proposal import IMPROVEMENT, Proposal
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.facts import shorten
from sla.store.store import Store

MAX_PROPOSALS = 5
MAX_CANDIDATES = 30
MAX_DECISIONS = 20
EXAMPLES_SHOWN = 6
SETUP_CHARACTERS = 100_000


class Prioritizer:
    """`tested` are the changes on trial that this run has read later conversations for."""

    def __init__(
        self, workspace: Workspace, run: ImproveRun, project_group: ProjectGroup, priorities: str, tested: set[str]
    ) -> None:
        self._workspace = workspace
        self._run, self._project_group, self._priorities = run, project_group, priorities
        self._later = Progress.load(workspace.profile).trials
        self._candidates = {each.id: each for each in self._watched()[:MAX_CANDIDATES]}
        self._trials = {each.id: each for each in trials.running(workspace.profile) if each.id in tested}
        self._shown: dict[str, Document] = {}
        self._change = Change("", {"by": "improve"}, is_wide=len(project_group.locations) > 1)
        self._filer = Filer(workspace.profile, self._change)
        self._drafts: list[Draft] = []

    @property
    def is_due(self) -> bool:
        # Whoever asks for another look may have changed the priorities, or the model.
        is_asked = self._run.request.looks_again or self._run.request.audit
        has_news = any(is_asked or each.is_outdated for each in self._candidates.values())
        return bool(self._trials) or (has_news and len(self._run.proposals) < MAX_PROPOSALS)

    def _watched(self) -> list[Finding]:
        found = [
            each
            for each in ledger.findings(self._workspace.profile)
            if self._project_group.may_see(each.projects) and self._examples(each)
        ]
        found.sort(
            key=lambda each: (each.is_outdated, len(each.conversations(self._workspace)), each.evidence[-1].time),
            reverse=True,
        )
        return [each for each in found if each.status(self._workspace) == "watching"]

    def _examples(self, finding: Finding) -> list[Occurrence]:
        """The latest of each occasion first. An audit is shown no conversation."""
        found = [e for e in finding.evidence if not self._run.request.audit or e.occasion.startswith(ledger.IN_SETUP)]
        spread = list({each.occasion: each for each in found}.values())[::-1]
        return [*spread, *(each for each in found if each not in spread)][:EXAMPLES_SHOWN]

    def run_step(self, step: str) -> None:
        # What cannot be read was reported when the run was planned.
        self._setup = Setup(self._workspace, self._project_group.locations, Coverage())
        reply = model_calls.ask(
            self._workspace, self._run, step, self._project_group.runner, self._prompt(), self._project_group.first.root
        )
        with transaction.begin(self._workspace) as txn:
            self._run.check(self._workspace.profile)
            # The user may have decided, dismissed or purged something during the call.
            now = {each.id: each for each in self._watched()}
            self._candidates = {id: now[id] for id in self._candidates if id in now}
            weighed = list(self._candidates.values())
            operations.each(self._run, reply, {"propose": self._propose, "verdict": partial(self._verdict, txn)})
            for finding in weighed:
                # What lost to a full list gets its turn in the next run.
                finding.is_outdated &= len(self._run.proposals) >= MAX_PROPOSALS and finding.id in self._candidates
                if (write := finding.stored(self._workspace.profile)).before != write.after:
                    self._change.writes.append((finding.id, write))
            self._change.summary = f"improve: propose {', '.join(self._run.proposals) or 'nothing'}"
            self._run.done.append(step)
            remember.commit(
                txn,
                self._project_group.store(self._workspace),
                self._change,
                [self._run.stored(self._workspace.profile)],
            )

    def _prompt(self) -> str:
        findings, names = list(self._candidates.values()), self._run.names
        about = [each.description for each in findings]
        decided = [
            each
            for _, each in reconcile.decisions(self._workspace.profile, self._project_group, about)
            if each.id not in self._trials
        ]
        data = [
            *map(prompts.folder, self._setup.folders),
            *map(prompts.part, self._parts(findings)),
            *map(prompts.decision, decided[:MAX_DECISIONS]),
            *(prompts.entry(self._workspace, each, names, self._examples(each)) for each in findings),
            *map(self._trial, self._trials.values()),
        ]
        values = {"most": str(MAX_PROPOSALS - len(self._run.proposals))}
        values["projects"] = ", ".join(names[id] for id in self._project_group.locations)
        return prompts.prompt(self._workspace.profile, "prioritiser", self._priorities, data, **values)

    def _parts(self, findings: list[Finding]) -> list[Part]:
        """The files that the findings quote, then the instructions of their projects, then the nearest in words."""
        quoted = {e.occasion for each in findings for e in each.evidence}
        projects = {"", *(id for each in findings for id in each.projects)}
        about = [f"{each.description} {each.evidence[-1].quote}" for each in findings]
        ranked = [each for _, each in reconcile.nearest(self._setup.documents, lambda each: each.text, about)]
        ranked.sort(key=lambda d: (ledger.IN_SETUP + ids.digest(d.path) not in quoted, d.kind != "instructions"))
        parts, room = [], SETUP_CHARACTERS
        for document in (each for each in ranked if each.project in projects and findings):
            for part in document.parts():
                if part.size > room:
                    break
                parts.append(part)
                room -= part.size
                self._shown[document.name] = document
        return parts

    def _trial(self, proposal: Proposal) -> str:
        seen = [
            f'- {e.time[:10]}, {e.note}: "{e.quote}"'
            for e in trials.outcomes_in(proposal, self._project_group.locations)
        ]
        count = f"Later conversations read: {len(self._later.get(proposal.id, []))}"
        return prompts.trial(proposal, trials.applied_at(proposal), [count, *seen[-10:]])

    def _propose(self, operation: Operation) -> None:
        findings = [self._candidates[id] for id in operations.ids(operation, "findings") if id in self._candidates]
        if not findings:
            raise SlaError("it rests on no finding that is on watch")
        if len(self._run.proposals) >= MAX_PROPOSALS:
            raise SlaError(f"a run makes at most {MAX_PROPOSALS} proposals")
        said = {key: operations.sentence(operation, key) for key in ("title", "benefit", "verify")}
        draft = self._draft(operation, findings)
        if not any(write.before != write.after for _, write in draft.change.writes):
            said["title"] += f": {operations.sentence(operation, 'advice', 1_000)}"
            draft.is_for_project = len({id for each in findings for id in each.projects}) == 1
        elif advice := shorten(operations.text(operation, "advice"), 1_000):
            draft.notes.append(f"it leaves this to you: {advice}")
        if not all(_are_independent(draft, other) for other in self._drafts):
            raise SlaError("it changes the same lines as another proposal")
        key = next((each.draft for each in findings if each.draft), findings[0].key)
        evidence = [e for each in findings for e in each.as_evidence()]
        proposal = Proposal(
            kind=IMPROVEMENT,
            title=said["title"],
            benefit=said["benefit"],
            verify=said["verify"],
            key=key,
            evidence=evidence,
            anywhere=not draft.is_for_project,
            payload=EditsPayload.from_change(draft.change, draft.location),
        )
        request = Request(draft.location, {Effect.CHANGES_SETUP: "; ".join(dict.fromkeys(draft.notes))})
        _, filed = submit(self._filer, request, proposal)
        if not filed:
            raise SlaError("the user has rejected it, and there is no new evidence")
        for finding in findings:
            self._candidates.pop(finding.id).draft = key
        self._drafts.append(draft)
        self._run.proposals.append(filed.id)

    def _draft(self, operation: Operation, findings: list[Finding]) -> Draft:
        """Its project is that of its files, else the one that it names, else that of its findings."""
        locations, names = self._project_group.locations, self._run.names
        meant = [id for id in locations if names[id].casefold() == operations.text(operation, "project").casefold()]
        meant = meant or [id for each in findings for id in each.projects]
        shown = documents.by_any_name(list(self._shown.values()), meant)
        files = [operations.text(each, "file").strip() for each in operations.objects(operation, "edits")]
        owners = [shown[name].project for name in files + operations.texts(operation, "remove") if name in shown]
        location = next((locations[id] for id in owners + meant if id in locations), self._project_group.first)
        quotes = [e.quote for each in findings for e in each.evidence if e.is_vouched]
        taken = {write.path for each in self._drafts for _, write in each.change.writes}
        draft = Draft(Store(location), shown, self._setup.folders, quotes, taken)
        draft.take(operation)
        return draft

    def _verdict(self, txn: Transaction, operation: Operation) -> None:
        id, result = operations.text(operation, "change"), operations.word(operation, "result")
        proposal = next(
            (each for each in trials.running(self._workspace.profile) if each.id == id and id in self._trials), None
        )
        if not proposal or result not in trials.VERDICTS:
            raise SlaError(f"it names no change on trial, or its result is none of {', '.join(trials.VERDICTS)}")
        reason = f"{result}: {operations.sentence(operation, 'reason')}"
        statuses.close(txn, self._project_group.store(self._workspace, proposal.project), proposal, reason=reason)
        self._run.verdicts.append(id)


def _are_independent(first: Draft, second: Draft) -> bool:
    """Whether the user can accept either, or both."""
    theirs = {write.path: write for _, write in second.change.writes}
    for ours in (write for _, write in first.change.writes if write.path in theirs):
        versions = (ours.before, theirs[ours.path].after, ours.after)
        if None in versions or merge_text(*map(text_of, versions)) is None:
            return False
    return True
