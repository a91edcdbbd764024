"""A worker's task: read conversations or setup files, and report findings. Each needs a quote from what was read."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.improve import trials
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import Part, Passage, Window, WorkerCall
from sla.improve.task import ImproveOperation, ImproveTask
from sla.improve.trials import TrialResult
from sla.learn.authority import quotes
from sla.proposals import ledger
from sla.proposals.ledger import Occurrence
from sla.proposals.proposal import Proposal
from sla.runtime import ids
from sla.store.facts import shorten

MAX_FINDINGS_PER_CALL = 20
MAX_EXAMPLES = 20
MAX_QUOTE_CHARACTERS = 400
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
_SPEAKERS = {
    "user": "the user",
    "script": "a script",
    "agent": "the agent",
    "tool": "a tool call",
    "failed": "a failed tool call",
}


@dataclass
class WorkerReport:
    """A finding as a worker reported it. `entry` is the id of the ledger entry that a model has matched it with."""

    name: str
    kind: str
    description: str
    occurrences: list[Occurrence]
    entry: str = ""


class WorkerTask(ImproveTask[WorkerReport | TrialResult]):
    """Sends one of the snapshot's prompts. Applying the reply writes nothing."""

    def __init__(self, run: ImproveRun, location: Location, call: WorkerCall) -> None:
        super().__init__(run, location, call.id)
        self._call = call
        self._finding_count = 0

    def prompt(self) -> str:
        return self._call.prompt

    def handlers(self) -> Mapping[str, Callable[[ImproveOperation], WorkerReport | TrialResult]]:
        return {"finding": self._finding, "outcome": self._outcome}

    def _finding(self, operation: ImproveOperation) -> WorkerReport:
        if self._finding_count >= MAX_FINDINGS_PER_CALL:
            raise SlaError(f"a worker reports at most {MAX_FINDINGS_PER_CALL} findings")
        description = operation.sentence("summary")
        occurrences = self._occurrences(operation)
        name = ledger.slug(operation.text("name") or description)[:64].strip("-") or "finding"
        kind = ledger.slug(operation.text("kind"))[:24] or "friction"
        self._finding_count += 1
        return WorkerReport(name, kind, description, occurrences, operation.text("id"))

    def _occurrences(self, operation: ImproveOperation) -> list[Occurrence]:
        """Returns the finding's examples that really are in the prompt."""
        occurrences = []
        only_read_only = True
        for item in operation.items("examples")[:MAX_EXAMPLES]:
            example = ImproveOperation(item if isinstance(item, dict) else {"quote": item})
            source = example.text("in")
            quote = self._quote_of(example)
            found = next(self._passages_with(quote, source), None)
            if found:
                occurrences.append(_in_conversation(*found, quote))
                only_read_only = False
                continue
            part = self._part_with(quote, source)
            if part:
                occurrences.append(_in_file(part, quote, self._run.started))
                only_read_only &= part.is_read_only
        if not occurrences:
            raise SlaError("none of its examples is in the text that was read")
        if only_read_only:
            raise SlaError("its examples are all from a read-only folder")
        return occurrences

    @cached_property
    def _on_trial(self) -> dict[str, Proposal]:
        return {each.id: each for each in trials.on_trial(self.location.profile) if each.id in self._call.trials}

    def _outcome(self, operation: ImproveOperation) -> TrialResult:
        """Reports how a conversation went after a change was applied."""
        proposal = self._on_trial.get(operation.text("change"))
        result = operation.word("result")
        if not proposal or result not in trials.RESULTS:
            raise SlaError(f"it names no change on trial, or its result is none of {', '.join(trials.RESULTS)}")
        quote = self._quote_of(operation)
        for window, passage in self._passages_with(quote, operation.text("in")):
            if ids.timestamp(passage.time) >= trials.applied_at(proposal):
                return TrialResult.of(proposal.id, window, result, shorten(quote, MAX_QUOTE_CHARACTERS), passage.time)
        raise SlaError("its quote is in nothing that was said after the change")

    def _quote_of(self, example: ImproveOperation) -> str:
        """Returns the example's quote. If it has ellipses, this is its longest piece that is in the prompt."""
        source = example.text("in")
        whole = example.text("quote")
        pieces = {whole, *map(str.strip, _ELLIPSIS.split(whole, 5))}
        if len(pieces) == 1:
            return whole
        for piece in sorted(pieces, key=lambda piece: (-len(piece), piece)):
            if any(self._passages_with(piece, source)) or self._part_with(piece, source):
                return piece
        return ""

    def _passages_with(self, quote: str, source: str) -> Iterator[tuple[Window, Passage]]:
        """Yields matches in the conversation called `source` first, and within each, the user's own messages first."""
        windows = {f"c{number}": window for number, window in enumerate(self._call.windows, 1)}
        for handle in sorted(windows, key=lambda handle: handle != source):
            for passage in sorted(windows[handle].passages, key=lambda passage: passage.speaker != "user"):
                if quotes(quote, passage.text):
                    yield windows[handle], passage

    def _part_with(self, quote: str, source: str) -> Part | None:
        for part in sorted(self._call.parts, key=lambda part: part.name != source):
            if quotes(quote, part.text):
                return part
        return None


def _in_conversation(window: Window, passage: Passage, quote: str) -> Occurrence:
    return Occurrence(
        window.project,
        window.agent,
        window.conversation,
        ids.timestamp(passage.time),
        shorten(quote, MAX_QUOTE_CHARACTERS),
        _SPEAKERS[passage.speaker],
        is_vouched=passage.speaker == "user",
        original=window.original,
    )


def _in_file(part: Part, quote: str, seconds: float) -> Occurrence:
    occasion = ledger.IN_SETUP + ids.digest(part.path)
    quote = shorten(quote, MAX_QUOTE_CHARACTERS)
    return Occurrence(part.project, "", occasion, ids.timestamp(seconds), quote, part.name)
