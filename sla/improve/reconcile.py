"""Matches the workers' findings with each other, with the ledger and with earlier decisions, and records them.

The model is never given the whole ledger. It gets the most similar entries, and may search for more.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from sla.core.errors import SlaError
from sla.improve import prompts, trials
from sla.improve.project_groups import ProjectGroup
from sla.improve.reports import WorkerReport
from sla.improve.runs import ImproveRun
from sla.improve.task import ImproveOperation, ImproveTask
from sla.llm import prompt_text
from sla.proposals import filing, ledger, storage
from sla.proposals.ledger import Finding
from sla.proposals.proposal import Proposal
from sla.runtime import ids, words
from sla.store.changes import Change
from sla.store.facts import shorten

T = TypeVar("T")

# The first prompt shows this many ledger entries, and as many earlier decisions.
FIRST_SHOWN = 30
QUERY_ROUNDS = 2
QUERIES_PER_ROUND = 5
RESULTS_PER_QUERY = 5


def by_similarity(items: Sequence[T], text_of: Callable[[T], str], queries: list[str]) -> list[tuple[float, T]]:
    """Scores each item by the query that it matches best. Returns the scores and items, best first."""
    wanted = [set(words.terms(query)) for query in queries]
    scored = []
    for item in items:
        terms = set(words.terms(text_of(item)))
        scored.append((max((ledger.share(terms, query) for query in wanted), default=0), item))
    return sorted(scored, key=lambda pair: -pair[0])


def similar_proposals(group: ProjectGroup, queries: list[str]) -> list[tuple[float, Proposal]]:
    """Ranks the group's earlier proposals. Among equally similar ones, the newest comes first."""
    known = [each for each in storage.everything(group.first.profile)[::-1] if trials.applies_to(each, group.locations)]
    return by_similarity(known, lambda each: f"{each.title} {each.benefit}", queries)


def _words_of(finding: Finding | WorkerReport) -> str:
    return f"{finding.name} {finding.description}"


class ReconcileTask(ImproveTask[None]):
    """Asks a model which new findings are the same as others, and which to drop. They are called n1, n2 and so on."""

    def __init__(self, run: ImproveRun, group: ProjectGroup, priorities: str, reports: list[WorkerReport]) -> None:
        super().__init__(run, group.first, step="")
        self._group = group
        self._priorities = priorities
        self._reports = {f"n{number}": report for number, report in enumerate(reports, 1)}
        self._new_findings = [_described(handle, report, run.names) for handle, report in self._reports.items()]
        self._merged_into: dict[str, str] = {}
        # The prompt's part for each ledger entry and earlier proposal, by id.
        self._shown: dict[str, str] = {}
        has_more = self._look_up([_words_of(report) for report in reports], FIRST_SHOWN, min_score=0)
        self._rounds_left = QUERY_ROUNDS if has_more else 0

    def reconcile(self) -> list[WorkerReport]:
        """Asks again for as long as the model has queries and rounds left, and then applies its last reply."""
        while True:
            self.step = f"reconcile-{ids.digest(''.join(self._new_findings))}-{self._rounds_left}"
            reply = self.ask(self._group.runner).operations
            queries = [each.text("text") for each in map(ImproveOperation, reply) if each.name == "query"]
            if not queries or not self._rounds_left:
                break
            for query in queries[:QUERIES_PER_ROUND]:
                self._look_up([query[:500]], RESULTS_PER_QUERY, min_score=0.001)
            self._rounds_left -= 1
        self.apply(reply)
        return list(self._reports.values())

    def prompt(self) -> str:
        parts = [*self._shown.values(), *self._new_findings]
        rounds = str(self._rounds_left)
        return prompts.prompt(self.location.profile, "reconciler", self._priorities, parts, rounds=rounds)

    def handlers(self) -> Mapping[str, Callable[[ImproveOperation], None]]:
        return {"same": self._same, "drop": self._drop}

    def select(self, operations: list[ImproveOperation]) -> list[ImproveOperation]:
        return [operation for operation in operations if operation.name != "query"]

    def _look_up(self, queries: list[str], limit: int, min_score: float) -> bool:
        """Adds the best matches to the prompt. Returns whether more exist beyond the limit."""
        known = [each for each in ledger.findings(self.location.profile) if self._group.may_see(each.projects)]
        findings = [pair for pair in by_similarity(known, _words_of, queries) if pair[1].id not in self._shown]
        proposals = [pair for pair in similar_proposals(self._group, queries) if pair[1].id not in self._shown]
        for score, finding in findings[:limit]:
            if score >= min_score:
                self._shown[finding.id] = prompts.brief_entry(self.location.workspace, finding)
        for score, proposal in proposals[:limit]:
            if score >= min_score:
                self._shown[proposal.id] = prompts.decision(proposal)
        return max(len(findings), len(proposals)) > limit

    def _handles(self, operation: ImproveOperation) -> list[str]:
        """Returns the findings that the operation names. A merged one stands for the one it was merged into."""
        named = dict.fromkeys(self._merged_into.get(handle, handle) for handle in operation.ids("findings"))
        handles = [handle for handle in named if handle in self._reports]
        if not handles:
            raise SlaError("it names no new finding that is still there")
        return handles

    def _same(self, operation: ImproveOperation) -> None:
        first, *others = self._handles(operation)
        kept = self._reports[first]
        for handle in others:
            merged = self._reports.pop(handle)
            kept.occurrences += merged.occurrences
            kept.entry = kept.entry or merged.entry
            self._merged_into[handle] = first
        for handle, target in self._merged_into.items():
            if target in others:
                self._merged_into[handle] = first
        kept.entry = next((id for id in operation.ids("entry") if id in self._shown), kept.entry)
        kept.description = shorten(operation.text("summary"), 500) or kept.description

    def _drop(self, operation: ImproveOperation) -> None:
        for handle in self._handles(operation):
            del self._reports[handle]


def _described(handle: str, report: WorkerReport, names: dict[str, str]) -> str:
    where = ", ".join(dict.fromkeys(names.get(each.project, "all") for each in report.occurrences))
    lines = [f"{handle} ({report.kind}; projects: {where}): {report.description}"]
    lines += [f'- {each.description}: "{shorten(each.quote, 200)}"' for each in report.occurrences[:2]]
    return prompt_text.tagged("new-finding", "\n".join(lines))


def record(change: Change, group: ProjectGroup, reports: list[WorkerReport]) -> list[Finding]:
    """Adds the reports to the ledger and to its open proposals. Returns the entries that gained evidence."""
    profile = group.first.profile
    known = [each for each in ledger.findings(profile) if group.may_see(each.projects)]
    touched: dict[str, Finding] = {}
    for report in reports:
        finding = _entry_for(report, known)
        if not finding:
            finding = Finding(ids.new_id(), report.name, report.description, report.kind)
            known.append(finding)
        for occurrence in report.occurrences:
            if finding.add(occurrence):
                touched[finding.id] = finding
    # Several findings may share a proposal, and all of their evidence has to go into the same copy of it.
    copies: dict[str, Proposal] = {}
    for finding in touched.values():
        change.writes.append((finding.id, finding.stored(profile)))
        for proposal in finding.filed(profile):
            if proposal.is_open:
                filing.add_evidence(profile, change, copies.setdefault(proposal.id, proposal), finding.as_evidence())
    return list(touched.values())


def _entry_for(report: WorkerReport, known: list[Finding]) -> Finding | None:
    """Returns the entry that a model named, or else one with the same examples or nearly the same description."""
    for finding in known:
        if finding.id == report.entry:
            return finding
    terms = set(words.terms(_words_of(report)))
    examples = {(each.occasion, each.quote) for each in report.occurrences}
    for finding in known:
        if finding.kind == report.kind and examples <= {(each.occasion, each.quote) for each in finding.evidence}:
            return finding
        if finding.name == report.name:
            similarity = ledger.share(terms, set(words.terms(_words_of(finding))))
            if similarity >= ledger.MIN_SHARE_UNDER_SAME_NAME:
                return finding
    return None
