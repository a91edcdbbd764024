"""One pass matches the workers' findings with each other, with the ledger and with earlier decisions.

The model is never given the whole ledger: it gets the nearest entries, and may ask a few queries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.improve import model_calls, operations, prompts, trials
from sla.improve.project_groups import ProjectGroup
from sla.improve.reports import WorkerReport
from sla.improve.runs import ImproveRun
from sla.llm import prompt_text
from sla.llm.operations import Operation
from sla.proposals import filing, ledger, storage
from sla.proposals.ledger import Finding
from sla.proposals.proposal import Proposal
from sla.runtime import ids, words
from sla.runtime.paths import Profile
from sla.store.changes import Change
from sla.store.facts import shorten

T = TypeVar("T")

# Entries, and as many decisions, at the start. Then rounds of queries, queries in a round, and results of each kind.
FIRST_SHOWN, ROUNDS, QUERIES, RESULTS = 30, 2, 5, 5


def nearest(items: Sequence[T], text_of: Callable[[T], str], queries: list[str]) -> list[tuple[float, T]]:
    """Each with how like it is to the query that it is most like, best first."""
    wanted = [set(words.terms(query)) for query in queries]
    terms = [set(words.terms(text_of(item))) for item in items]
    scores = [max((ledger.share(each, query) for query in wanted), default=0) for each in terms]
    return sorted(zip(scores, items, strict=True), key=lambda pair: -pair[0])


def decisions(profile: Profile, project_group: ProjectGroup, about: list[str]) -> list[tuple[float, Proposal]]:
    known = [each for each in storage.everything(profile)[::-1] if trials.bears_on(each, project_group.locations)]
    return nearest(known, lambda each: f"{each.title} {each.benefit}", about)


def _words_of(finding: Finding | WorkerReport) -> str:
    return f"{finding.name} {finding.description}"


@dataclass
class Reconciler:
    run: ImproveRun
    circle: ProjectGroup
    priorities: str
    reports: list[WorkerReport]
    _shown: dict[str, str] = field(default_factory=dict)
    _handles: dict[str, WorkerReport] = field(default_factory=dict)
    _heirs: dict[str, str] = field(default_factory=dict)

    def reconcile(self, workspace: Workspace) -> list[WorkerReport]:
        self._handles = {f"n{number}": report for number, report in enumerate(self.reports, 1)}
        found = [_described(handle, report, self.run.names) for handle, report in self._handles.items()]
        is_whole = self._look_up(workspace, list(map(_words_of, self.reports)), FIRST_SHOWN, least=0)
        for left in range(0 if is_whole else ROUNDS, -1, -1):
            prompt = prompts.prompt(
                workspace.profile, "reconciler", self.priorities, [*self._shown.values(), *found], rounds=str(left)
            )
            name = f"reconcile-{ids.digest(''.join(found))}-{left}"
            reply = model_calls.ask(workspace, self.run, name, self.circle.runner, prompt, self.circle.first.root)
            queries = [operations.text(each, "text") for each in reply if _is_query(each) and isinstance(each, dict)]
            if not (queries and left):
                break
            for query in queries[:QUERIES]:
                self._look_up(workspace, [query[:500]], RESULTS, least=0.001)
        answers = [each for each in reply if not _is_query(each)]
        operations.each(self.run, answers, {"same": self._same, "drop": self._drop})
        return list(self._handles.values())

    def _look_up(self, workspace: Workspace, queries: list[str], limit: int, least: float) -> bool:
        """Returns whether there is nothing more to find."""
        known = [each for each in ledger.findings(workspace.profile) if self.circle.may_see(each.projects)]
        entries = [(s, each.id, each) for s, each in nearest(known, _words_of, queries) if each.id not in self._shown]
        decided = [
            (s, each.id, each)
            for s, each in decisions(workspace.profile, self.circle, queries)
            if each.id not in self._shown
        ]
        self._shown |= {id: prompts.brief(workspace, each) for score, id, each in entries[:limit] if score >= least}
        self._shown |= {id: prompts.decision(each) for score, id, each in decided[:limit] if score >= least}
        return max(len(entries), len(decided)) <= limit

    def _named(self, operation: Operation) -> list[str]:
        """One that was merged stands for the one that it went into."""
        named = dict.fromkeys(self._heirs.get(each, each) for each in operations.ids(operation, "findings"))
        if not (handles := [each for each in named if each in self._handles]):
            raise SlaError("it names no new finding that is still there")
        return handles

    def _same(self, operation: Operation) -> None:
        first, *others = self._named(operation)
        entry = next((id for id in operations.ids(operation, "entry") if id in self._shown), "")
        kept, merged = self._handles[first], [self._handles.pop(each) for each in others]
        self._heirs = {old: first if heir in others else heir for old, heir in self._heirs.items()}
        self._heirs |= dict.fromkeys(others, first)
        kept.occurrences += [occurrence for each in merged for occurrence in each.occurrences]
        kept.entry = entry or next((each.entry for each in (kept, *merged) if each.entry), "")
        kept.description = shorten(operations.text(operation, "summary"), 500) or kept.description

    def _drop(self, operation: Operation) -> None:
        for handle in self._named(operation):
            del self._handles[handle]


def _is_query(operation: object) -> bool:
    return isinstance(operation, dict) and operations.word(operation, "op") == "query"


def _described(handle: str, report: WorkerReport, names: dict[str, str]) -> str:
    where = ", ".join(dict.fromkeys(names.get(each.project, "all") for each in report.occurrences))
    lines = [f"{handle} ({report.kind}; projects: {where}): {report.description}"]
    lines += [f'- {each.description}: "{shorten(each.quote, 200)}"' for each in report.occurrences[:2]]
    return prompt_text.tagged("new-finding", "\n".join(lines))


def record(profile: Profile, change: Change, project_group: ProjectGroup, reports: list[WorkerReport]) -> list[Finding]:
    """Returns the entries that have gained evidence."""
    known = [each for each in ledger.findings(profile) if project_group.may_see(each.projects)]
    touched: dict[str, Finding] = {}
    for report in reports:
        if not (finding := _entry_for(report, known)):
            known.append(finding := Finding(ids.new_id(), report.name, report.description, report.kind))
        if sum(map(finding.add, report.occurrences)):
            touched[finding.id] = finding
    waiting: dict[str, Proposal] = {}
    for finding in touched.values():
        change.writes.append((finding.id, finding.stored(profile)))
        for each in (each for each in finding.filed(profile) if each.is_open):
            filing.add_evidence(profile, change, waiting.setdefault(each.id, each), finding.as_evidence())
    return list(touched.values())


def _entry_for(report: WorkerReport, known: list[Finding]) -> Finding | None:
    """What no model has matched is still the same finding if it is told, or shown, in the same way."""
    terms, examples = set(words.terms(_words_of(report))), {(e.occasion, e.quote) for e in report.occurrences}

    def is_alike(each: Finding) -> bool:
        if each.kind == report.kind and examples <= {(e.occasion, e.quote) for e in each.evidence}:
            return True
        return (
            each.name == report.name
            and ledger.share(terms, set(words.terms(_words_of(each)))) >= ledger.MIN_SHARE_UNDER_SAME_NAME
        )

    return next((each for each in known if each.id == report.entry), None) or next(filter(is_alike, known), None)
