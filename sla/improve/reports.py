"""What the workers report. An example counts only if it is in the text that the worker was given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from sla.core.errors import SlaError
from sla.improve import operations, trials
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import Call, Part, Passage, Window
from sla.learn.authority import quotes
from sla.llm.operations import Operation
from sla.proposals import ledger
from sla.proposals.ledger import Occurrence
from sla.proposals.proposal import Proposal
from sla.runtime import ids
from sla.store.facts import shorten

MAX_FINDINGS_PER_CALL = 20
MAX_EXAMPLES = 20
MAX_QUOTE_CHARACTERS = 400
_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")
_WHOSE = {
    "user": "the user",
    "script": "a script",
    "agent": "the agent",
    "tool": "a tool call",
    "failed": "a failed tool call",
}


@dataclass
class WorkerReport:
    """`entry` is the one of the ledger that it adds to, if the worker or the reconciling pass has named one."""

    name: str
    kind: str
    description: str
    occurrences: list[Occurrence]
    entry: str = ""


@dataclass
class Harvest:
    """`on_trial` are the applied changes, by id."""

    run: ImproveRun
    on_trial: dict[str, Proposal]
    reports: list[WorkerReport] = field(default_factory=list)
    outcomes: list[trials.TrialResult] = field(default_factory=list)

    def take(self, call: Call, reply: list[object]) -> None:
        finding = partial(self._finding, call, len(self.reports) + MAX_FINDINGS_PER_CALL)
        operations.each(self.run, reply, {"finding": finding, "outcome": partial(self._outcome, call)})

    def _finding(self, call: Call, most: int, operation: Operation) -> None:
        if len(self.reports) >= most:
            raise SlaError(f"a worker reports at most {MAX_FINDINGS_PER_CALL} findings")
        description, occurrences, is_background = operations.sentence(operation, "summary"), [], True
        for example in operations.listed(operation, "examples")[:MAX_EXAMPLES]:
            source, quote = _example(call, example)
            if found := next(_in_windows(call, source, quote), None):
                occurrences.append(_said(*found, quote))
                is_background = False
            elif part := _in_parts(call, source, quote):
                occurrences.append(_written(part, quote, self.run.started))
                is_background &= part.is_read_only
        if not occurrences:
            raise SlaError("none of its examples is in the text that was read")
        if is_background:
            raise SlaError("its examples are all from a read-only folder")
        name = ledger.slug(operations.text(operation, "name") or description)[:64].strip("-") or "finding"
        kind = ledger.slug(operations.text(operation, "kind"))[:24] or "friction"
        self.reports.append(WorkerReport(name, kind, description, occurrences, operations.text(operation, "id")))

    def _outcome(self, call: Call, operation: Operation) -> None:
        id, result = operations.text(operation, "change"), operations.word(operation, "result")
        if id not in call.trials or id not in self.on_trial or result not in trials.RESULTS:
            raise SlaError(f"it names no change on trial, or its result is none of {', '.join(trials.RESULTS)}")
        source, quote = _example(call, operation)
        for window, passage in _in_windows(call, source, quote):
            if ids.timestamp(passage.time) >= trials.applied_at(self.on_trial[id]):
                self.outcomes.append(trials.TrialResult.of(id, window, result, _short(quote), passage.time))
                return
        raise SlaError("its quote is in nothing that was said after the change")


def _example(call: Call, given: object) -> tuple[str, str]:
    """Where it is said to be from, and its words. Of a quote with gaps, the longest piece that was read counts."""
    example = given if isinstance(given, dict) else {"quote": given}
    source, whole = operations.text(example, "in"), operations.text(example, "quote")
    pieces = sorted({whole, *map(str.strip, _GAP.split(whole, 5))}, key=lambda piece: (-len(piece), piece))
    read = (each for each in pieces if next(_in_windows(call, source, each), None) or _in_parts(call, source, each))
    return source, next(read, "") if len(pieces) > 1 else whole


def _short(quote: str) -> str:
    return shorten(quote, MAX_QUOTE_CHARACTERS)


def _in_windows(call: Call, source: str, quote: str) -> Iterator[tuple[Window, Passage]]:
    """The named conversation first, and a person's words before their echo."""
    for _, window in sorted(enumerate(call.windows, 1), key=lambda pair: f"c{pair[0]}" != source):
        for passage in sorted(window.passages, key=lambda each: each.speaker != "user"):
            if quotes(quote, passage.text):
                yield window, passage


def _in_parts(call: Call, source: str, quote: str) -> Part | None:
    return next((p for p in sorted(call.parts, key=lambda part: part.name != source) if quotes(quote, p.text)), None)


def _said(window: Window, passage: Passage, quote: str) -> Occurrence:
    origin = (window.project, window.agent, window.conversation, ids.timestamp(passage.time))
    is_vouched = passage.speaker == "user"
    return Occurrence(*origin, _short(quote), _WHOSE[passage.speaker], is_vouched=is_vouched, original=window.original)


def _written(part: Part, quote: str, seconds: float) -> Occurrence:
    occasion = ledger.IN_SETUP + ids.digest(part.path)
    return Occurrence(part.project, "", occasion, ids.timestamp(seconds), _short(quote), part.name)
