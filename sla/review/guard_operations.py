"""The operation that proposes guards for a rule. It never turns one on."""

import time
from collections.abc import Iterator

from sla import agents
from sla.agents.history.index import History
from sla.agents.transcripts import Message
from sla.learn.submit import Effect, Request, submit
from sla.llm.operations import Operation, listed
from sla.proposals import storage
from sla.proposals.edits import FileEdit
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.filing import Filer
from sla.proposals.proposal import Evidence, Proposal
from sla.review.case import Case, Citation, Result
from sla.review.evidence import DroppedError
from sla.runtime import files, guard_matcher, ids, paths
from sla.runtime.protocol import FileChange, ToolCall
from sla.store import guard_edits, guard_state
from sla.store.changes import Change
from sla.store.facts import Fact, shorten
from sla.store.guard_state import Guard

MAX_GUARDS = 8
RECENT_DAYS = 30
MAX_CONVERSATIONS = 50
MAX_CALLS = 2_000
MAX_SHOWN = 8


def guard(case: Case, operation: Operation) -> Result:
    citation, location = case.quoted(operation), case.store.location
    fact = _fact(case, operation, citation)
    if case.changes.is_edited(fact.id) and fact.id in case.changes.before.facts:
        raise DroppedError("the fact was changed while the review ran")
    wanted = [each for each in _guards(case, operation) if each not in fact.guards]
    if not wanted:
        raise DroppedError("the fact has those guards already")
    benefit, stopped = _replay(case, [Guard(each, fact.id, fact.paths, fact.scope) for each in wanted])
    said = Evidence(case.origin.conversation, citation.quote, case.origin.agent, ids.timestamp(citation.time))
    source, change = guard_edits.source_with(fact, [*fact.guards, *wanted]), Change("")
    edit = FileEdit(fact.path, fact.scope.boundary or paths.home(), files.read(fact.path), source, fact.id)
    proposal = Proposal(
        kind="guard",
        title=f"Guard {'; '.join(wanted)} for: {shorten(fact.rule, 120)}",
        key=f"guard:{fact.id}:{ids.digest(repr(sorted(wanted)))}",
        evidence=[said, *stopped],
        benefit=benefit,
        verify="`sla guard list` shows it, and `sla guard test` tries it.",
        anywhere=fact.scope.name == "everywhere",
        payload=EditsPayload([edit]),
    )
    request = Request(location, {Effect.ADDS_GUARD: "no guard is turned on without you"})
    _, filed = submit(Filer(change), request, proposal)
    if not (filed and change.writes):
        raise DroppedError("it waits already" if filed else "the user has rejected it")
    case.commit(change, citation)
    return Result("guard", "proposed", filed.id, filed.title)


def _fact(case: Case, operation: Operation, citation: Citation) -> Fact:
    """By its id, by its words, or as the only one that this turn taught."""
    id, text = (value if isinstance(value := operation.get(key), str) else "" for key in ("id", "text"))
    found = (case.store.matching(id) if id else []) or (case.store.stating(text) if text else [])
    if not found and not (id and case.store.matching(id, archived=True)):
        in_this_turn = "conversation = :conversation AND kind = 'taught' AND time = :time"
        taught = f"id IN (SELECT fact FROM events WHERE {in_this_turn})"
        found = case.store.facts(taught, conversation=case.origin.conversation, time=int(citation.time))
        found += [each.fact for each in case.saved if each.fact and each.exchange is citation.exchange]
        found = [] if text and any(text == each.text for each in storage.at(case.store.location)) else found
    if len({fact.id for fact in found}) != 1 or found[0].scope.archived:
        raise DroppedError("it names no fact that is in the memory")
    return found[0]


def _guards(case: Case, operation: Operation) -> list[str]:
    given = listed(operation, "guards")
    if not (0 < len(given) <= MAX_GUARDS and all(isinstance(each, str) for each in given)):
        raise DroppedError(f"its guards are not a list of up to {MAX_GUARDS} texts")
    return list(
        dict.fromkeys(guard_edits.spelled(*guard_state.split(str(each)), case.store.location) for each in given)
    )


def _replay(case: Case, guards: list[Guard]) -> tuple[str, list[Evidence]]:
    """What the guards would have done to the project's recent tool calls, newest first."""
    calls = sorted(_recent_calls(case), key=lambda pair: -pair[1].time)[:MAX_CALLS]
    hits = [pair for pair in calls if guard_matcher.breaches(guards, _as_call(*pair), case.store.location.checkout)[0]]
    benefit = f"It would have stopped {len(hits)} of the last {len(calls)} tool calls in this project."
    if not calls:
        benefit = "It stops a call that breaks the rule. There are no recent tool calls here to try it on."
    elif any(each.kind == "text" for each in guards):
        benefit += " The history lacks what edits wrote, so text was looked for only in shell commands."
    return benefit, [
        Evidence(call.conversation, shorten(call.call, 300), agent, ids.timestamp(call.time), "would have been stopped")
        for agent, call in hits[:MAX_SHOWN]
    ]


def _recent_calls(case: Case) -> Iterator[tuple[str, Message]]:
    with History() as history:
        recent = history.conversations(time.time() - RECENT_DAYS * 86_400, case.project)[-MAX_CONVERSATIONS:]
        for agent, id in {(case.origin.agent, case.origin.conversation), *((each.agent, each.id) for each in recent)}:
            yield from ((agent, message) for message in history.messages(agent, id) if message.role == "tool")


def _as_call(agent: str, message: Message) -> ToolCall:
    """The history has a shell's command, or a tool's name followed by its file, its files or its patch."""
    tool, _, rest = message.call.partition(" ")
    if not (agents.hooks(agent).TOOL_EVENT and tool in agents.pretool_hooks(agent).EDIT_TOOLS):
        return ToolCall([], working_folder=message.folder, command=message.call)
    named = [] if "\n" in rest else rest.replace(" /", "\n/").split("\n")
    return ToolCall([], working_folder=message.folder, patch=rest, changes=[FileChange(path) for path in named])
