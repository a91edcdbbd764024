"""The last task of a run: turns the best findings into proposals, and judges the changes that are on trial."""

from collections.abc import Callable, Mapping

from sla.core import transaction
from sla.core.errors import SlaError
from sla.core.merge import merge_text
from sla.core.transaction import Transaction
from sla.improve import documents, prompts, reconcile, trials
from sla.improve.coverage import Coverage
from sla.improve.documents import Document
from sla.improve.drafts import ProposalDraft
from sla.improve.progress import Progress
from sla.improve.project_groups import ProjectGroup
from sla.improve.runs import ImproveRun
from sla.improve.setup import Setup
from sla.improve.snapshots import Part
from sla.improve.task import ImproveOperation, ImproveTask
from sla.learn.submit import Effect, Request, submit
from sla.llm.task import Dropped
from sla.proposals import ledger, statuses
from sla.proposals.edits import text_of
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.filing import Filer
from sla.proposals.ledger import Finding, Occurrence
from sla.proposals.proposal import IMPROVEMENT, Proposal
from sla.runtime import ids
from sla.store import changes
from sla.store.changes import Change
from sla.store.facts import shorten
from sla.store.store import Store

MAX_PROPOSALS = 5
MAX_CANDIDATES = 30
MAX_DECISIONS = 20
EXAMPLES_SHOWN = 6
SETUP_CHARACTERS = 100_000


class PrioritizeTask(ImproveTask[None]):
    """`tested` has the ids of the changes on trial for which this run has read later conversations."""

    _txn: Transaction

    def __init__(self, run: ImproveRun, group: ProjectGroup, step: str, priorities: str, tested: set[str]) -> None:
        super().__init__(run, group.first, step)
        self._workspace = self.location.workspace
        self._profile = self.location.profile
        self._group = group
        self._priorities = priorities
        self._candidates = {finding.id: finding for finding in self._watched()[:MAX_CANDIDATES]}
        self._trials = {proposal.id: proposal for proposal in trials.on_trial(self._profile) if proposal.id in tested}
        self._change = Change("", {"by": "improve"}, spans_projects=len(group.locations) > 1)
        self._filer = Filer(self._profile, self._change)
        self._drafts: list[ProposalDraft] = []

    @property
    def is_needed(self) -> bool:
        if self._trials:
            return True
        if len(self._run.proposals) >= MAX_PROPOSALS:
            return False
        # A user who asks for another look may have changed the priorities or the model, so old findings count too.
        if self._run.request.reads_again or self._run.request.audit:
            return bool(self._candidates)
        return any(finding.is_outdated for finding in self._candidates.values())

    def prioritize(self) -> None:
        """Reads the setup, which both the prompt and the handlers use, and then runs the task."""
        # The files that cannot be read were reported when the run was planned, so this coverage is not kept.
        self._setup = Setup(self._workspace, self._group.locations, Coverage())
        self._parts, self._shown = self._choose_files()
        self.run(self._group.runner)

    def _watched(self) -> list[Finding]:
        """Returns the group's findings that are on watch: those with new evidence first, then the most frequent."""
        found = []
        for finding in ledger.findings(self._profile):
            is_visible = self._group.may_see(finding.projects) and self._examples(finding)
            if is_visible and finding.status(self._workspace) == "watching":
                found.append(finding)

        def priority(finding: Finding) -> tuple[bool, int, str]:
            return finding.is_outdated, len(finding.conversations(self._workspace)), finding.evidence[-1].time

        return sorted(found, key=priority, reverse=True)

    def _examples(self, finding: Finding) -> list[Occurrence]:
        """Returns one example from each conversation or file, and then others. An audit gets only those from files."""
        found = finding.evidence
        if self._run.request.audit:
            found = [each for each in found if each.occasion.startswith(ledger.IN_SETUP)]
        latest = list({each.occasion: each for each in found}.values())[::-1]
        others = [each for each in found if each not in latest]
        return (latest + others)[:EXAMPLES_SHOWN]

    def _choose_files(self) -> tuple[list[Part], list[Document]]:
        """Fills the budget with the files that the findings quote, then instruction files, then the most similar."""
        findings = list(self._candidates.values())
        if not findings:
            return [], []
        quoted = {example.occasion for finding in findings for example in finding.evidence}
        projects = {"", *(id for finding in findings for id in finding.projects)}
        queries = [f"{finding.description} {finding.evidence[-1].quote}" for finding in findings]
        ranked = [each for _, each in reconcile.by_similarity(self._setup.documents, lambda each: each.text, queries)]
        ranked.sort(
            key=lambda each: (ledger.IN_SETUP + ids.digest(each.path) not in quoted, each.kind != "instructions")
        )
        parts = []
        shown = {}
        budget = SETUP_CHARACTERS
        for document in ranked:
            if document.project not in projects:
                continue
            for part in document.parts():
                if part.size > budget:
                    break
                budget -= part.size
                parts.append(part)
                shown[document.name] = document
        return parts, list(shown.values())

    def prompt(self) -> str:
        findings = list(self._candidates.values())
        names = self._run.names
        similar = reconcile.similar_proposals(self._group, [finding.description for finding in findings])
        decided = [proposal for _, proposal in similar if proposal.id not in self._trials]
        read_later = Progress.load(self._profile).trials
        data = [
            *map(prompts.folder, self._setup.folders),
            *map(prompts.part, self._parts),
            *map(prompts.decision, decided[:MAX_DECISIONS]),
            *(prompts.full_entry(self._workspace, each, names, self._examples(each)) for each in findings),
            *(self._trial(each, len(read_later.get(each.id, []))) for each in self._trials.values()),
        ]
        most = str(MAX_PROPOSALS - len(self._run.proposals))
        projects = ", ".join(names[id] for id in self._group.locations)
        return prompts.prompt(self._profile, "prioritiser", self._priorities, data, most=most, projects=projects)

    def _trial(self, proposal: Proposal, conversations: int) -> str:
        lines = [f"Later conversations read: {conversations}"]
        for outcome in trials.outcomes_in(proposal, self._group.locations)[-10:]:
            lines.append(f'- {outcome.time[:10]}, {outcome.note}: "{outcome.quote}"')
        return prompts.trial(proposal, trials.applied_at(proposal), lines)

    def handlers(self) -> Mapping[str, Callable[[ImproveOperation], None]]:
        return {"propose": self._propose, "verdict": self._verdict}

    def apply(self, reply: list[object]) -> list[Dropped | None]:
        """Commits the proposals together with the run's state, so that a resumed run does not file them twice."""
        with transaction.begin(self._workspace) as txn:
            self._txn = txn
            self._run.check(self._profile)
            # The user may have decided on, dismissed or purged a finding during the call.
            current = {finding.id: finding for finding in self._watched()}
            self._candidates = {id: current[id] for id in self._candidates if id in current}
            considered = list(self._candidates.values())
            results = super().apply(reply)
            is_full = len(self._run.proposals) >= MAX_PROPOSALS
            for finding in considered:
                # A finding that may have been left out only for lack of room is considered again in the next run.
                if not (is_full and finding.id in self._candidates):
                    finding.is_outdated = False
                write = finding.stored(self._profile)
                if write.before != write.after:
                    self._change.writes.append((finding.id, write))
            self._change.summary = f"improve: propose {', '.join(self._run.proposals) or 'nothing'}"
            self._run.done.append(self.step)
            self._change.bookkeeping.append(self._run.stored(self._profile))
            changes.commit(txn, self._group.store(), self._change)
        return results

    def _propose(self, operation: ImproveOperation) -> None:
        findings = [self._candidates[id] for id in operation.ids("findings") if id in self._candidates]
        if not findings:
            raise SlaError("it rests on no finding that is on watch")
        if len(self._run.proposals) >= MAX_PROPOSALS:
            raise SlaError(f"a run makes at most {MAX_PROPOSALS} proposals")
        title = operation.sentence("title")
        benefit = operation.sentence("benefit")
        verify = operation.sentence("verify")

        draft = self._draft(operation, findings)
        advice = shorten(operation.text("advice"), 1_000)
        if all(write.before == write.after for _, write in draft.change.writes):
            # A proposal that changes no file consists of its advice.
            title += f": {operation.sentence('advice', 1_000)}"
            draft.is_for_project = len({id for finding in findings for id in finding.projects}) == 1
        elif advice:
            draft.notes.append(f"it leaves this to you: {advice}")
        if not all(_are_independent(draft, other) for other in self._drafts):
            raise SlaError("it changes the same lines as another proposal")

        key = next((finding.draft for finding in findings if finding.draft), findings[0].key)
        proposal = Proposal(
            kind=IMPROVEMENT,
            title=title,
            benefit=benefit,
            verify=verify,
            key=key,
            evidence=[evidence for finding in findings for evidence in finding.as_evidence()],
            anywhere=not draft.is_for_project,
            payload=EditsPayload.from_change(draft.change, draft.location),
        )
        request = Request(draft.location, {Effect.CHANGES_SETUP: "; ".join(dict.fromkeys(draft.notes))})
        _, filed = submit(self._filer, request, proposal)
        if not filed:
            raise SlaError("the user has rejected it, and there is no new evidence")
        for finding in findings:
            finding.draft = key
            del self._candidates[finding.id]
        self._drafts.append(draft)
        self._run.proposals.append(filed.id)

    def _draft(self, operation: ImproveOperation, findings: list[Finding]) -> ProposalDraft:
        """Plans the writes in the project of the edited files, else the named project, else that of the findings."""
        locations = self._group.locations
        named = operation.text("project").casefold()
        projects = [id for id in locations if self._run.names[id].casefold() == named]
        if not projects:
            projects = [id for finding in findings for id in finding.projects]
        shown = documents.by_any_name(self._shown, projects)
        files = [edit.text("file").strip() for edit in operation.objects("edits")] + operation.texts("remove")
        owners = [shown[name].project for name in files if name in shown]
        location = next((locations[id] for id in owners + projects if id in locations), self._group.first)

        quotes = [example.quote for finding in findings for example in finding.evidence if example.is_vouched]
        taken = {write.path for other in self._drafts for _, write in other.change.writes}
        draft = ProposalDraft(Store(location), shown, self._setup.folders, quotes, taken)
        draft.plan(operation)
        return draft

    def _verdict(self, operation: ImproveOperation) -> None:
        """Closes a change's trial."""
        id = operation.text("change")
        result = operation.word("result")
        still_on_trial = {each.id: each for each in trials.on_trial(self._profile) if each.id in self._trials}
        if id not in still_on_trial or result not in trials.VERDICTS:
            raise SlaError(f"it names no change on trial, or its result is none of {', '.join(trials.VERDICTS)}")
        proposal = still_on_trial[id]
        reason = f"{result}: {operation.sentence('reason')}"
        statuses.close(self._txn, self._group.store(proposal.project), proposal, reason=reason)
        self._run.verdicts.append(id)


def _are_independent(first: ProposalDraft, second: ProposalDraft) -> bool:
    """Whether the user can accept both, because their edits to the same files merge without a conflict."""
    theirs = {write.path: write for _, write in second.change.writes}
    for _, ours in first.change.writes:
        if ours.path not in theirs:
            continue
        versions = (ours.before, theirs[ours.path].after, ours.after)
        if None in versions or merge_text(*map(text_of, versions)) is None:
            return False
    return True
