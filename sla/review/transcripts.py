"""Matches queued turns with messages in the transcripts, and queues the typed messages that no hook reported."""

from collections.abc import Iterator

from sla import agents
from sla.agents.history.index import History, IndexedConversation
from sla.agents.transcripts import Message
from sla.core import feeds
from sla.core.projects import Location
from sla.core.screen import trim
from sla.core.workspace import Workspace
from sla.learn.authority import MIN_QUOTE_WORDS, words
from sla.review.batches import QueuedTurn
from sla.runtime import activity, turns
from sla.runtime.paths import Profile

# Only the start of a turn is compared, because the queue and the transcript trim long text differently.
_COMPARED_CHARACTERS = 1_000
_SAME_MOMENT_SECONDS = 60


def queued(profile: Profile, project: str, agent: str, conversation: str) -> list[QueuedTurn]:
    """Returns all of a conversation's turns, reviewed or not, in order."""
    paths = turns.turn_files(profile, turns.prefix(project, agent, conversation or "-"))
    found = filter(None, [turns.read(profile, path) for path in paths])
    return sorted(found, key=lambda turn: turn["time"])


def _opening_words(text: str) -> str:
    return " ".join(words(text[:_COMPARED_CHARACTERS])[:60]) or text.strip()


def _one_contains_other(first: str, second: str) -> bool:
    """Whether the longer text has most of the shorter one.

    A hook reports a slash command with its arguments, or an attachment's name, which a transcript may leave out.
    """
    shorter, longer = sorted((first, second), key=len)
    return shorter.count(" ") + 1 >= MIN_QUOTE_WORDS and shorter[: len(shorter) * 3 // 4] in longer


def positions_of(known: list[QueuedTurn], messages: list[Message]) -> dict[str, int]:
    """Maps each turn's id to the index of its message. Exact matches are made first, and the nearest in time wins."""
    unmatched = {index: _opening_words(each.text) for index, each in enumerate(messages) if each.role == "user"}
    positions: dict[str, int] = {}
    for allows_partial in (False, True):
        for turn in known:
            if turn["id"] in positions:
                continue
            opening = _opening_words(turn["text"])
            candidates = []
            for index, other in unmatched.items():
                distance = abs(messages[index].time - turn["time"])
                may_be_partial = allows_partial and distance < _SAME_MOMENT_SECONDS
                if other == opening or (may_be_partial and _one_contains_other(opening, other)):
                    candidates.append((distance, index))
            if candidates:
                _, nearest = min(candidates)
                positions[turn["id"]] = nearest
                del unmatched[nearest]
    return positions


def unqueued(
    workspace: Workspace, history: History, since: float, project: str = ""
) -> Iterator[tuple[Location, list[QueuedTurn]]]:
    """Yields, for each conversation from the oldest, the messages typed since then that are not in the queue."""
    for conversation in history.conversations(since, project):
        location = workspace.locate(conversation.folder)
        if not location.is_in_profile:
            continue  # The project has moved to another profile.
        missed = _missed_turns(history, conversation, location, since)
        if missed:
            yield location, missed


def _missed_turns(
    history: History, conversation: IndexedConversation, location: Location, since: float
) -> list[QueuedTurn]:
    agent = conversation.agent
    known = queued(location.profile, conversation.project, agent, conversation.id)
    messages = history.messages(agent, conversation.id)
    matched = set(positions_of(known, messages).values())

    # Some transcripts store a command's template as if the user had typed it. So while a hook was reporting turns, only
    # the messages that no hook sees are taken from the transcript: those typed in the middle of a turn.
    from_hook = [turn for turn in known if not turn.get("from_transcript")]
    has_hook = bool(from_hook) or feeds.queues_turns_of(location, agent)
    hook_start = location.enrolled_at(agent)
    if from_hook and not getattr(agents.transcript_reader(agent), "STORES_TEMPLATES", False):
        hook_start = max(hook_start, from_hook[0]["time"] - _SAME_MOMENT_SECONDS)

    details = {"folder": location.root, "from_transcript": True}
    missed = []
    for index, message in enumerate(messages):
        if message.role != "user" or message.time < since or index in matched:
            continue
        if message.interjected or not has_hook or message.time < hook_start:
            turn = turns.new(conversation.project, agent, conversation.id, trim(message.text), message.key, **details)
            turn.update(time=message.time, scripted=message.scripted)
            missed.append(turn)
    return missed


def queue_missed_turns(workspace: Workspace, history: History, since: float) -> None:
    """Queues the messages that no hook reported, unless they are from before sla was set up for their agent."""
    profile = workspace.profile
    scripted_too = workspace.settings.get("review.headless")
    for location, missed in unqueued(workspace, history, since):
        first = missed[0]
        prefix = turns.prefix(first["project"], first["agent"], first["conversation"])
        open_turns = [turns.read(profile, path) for path in turns.turn_files(profile, prefix, [turns.OPEN])]
        first_open_time = min((turn["time"] for turn in open_turns if turn), default=float("inf"))
        for turn in missed:
            if turn["time"] >= location.enrolled_at(turn["agent"]) and (scripted_too or not turn["scripted"]):
                turns.write(profile, turn, turns.OPEN if turn["time"] > first_open_time else turns.DUE)
                activity.note_turn(profile, turn)
