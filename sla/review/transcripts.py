"""Matches the queue with the transcripts, which have the replies, and the turns that no hook reported."""

from collections.abc import Iterator

from sla import agents
from sla.agents.history.index import History
from sla.agents.transcripts import Message
from sla.core import activity, feeds, turns
from sla.core.projects import Location, Registry
from sla.learn.authority import MIN_QUOTE_WORDS, words
from sla.review.batches import Turn

# Enough of a turn's start to know it by, however each copy was trimmed.
_KNOWN_BY = 1_000
_SAME_MOMENT_SECONDS = 60


def queued(project: str, agent: str, conversation: str) -> list[Turn]:
    """All of a conversation's turns, reviewed or not, in order."""
    found = filter(None, map(turns.read, turns.turn_files(turns.prefix(project, agent, conversation or "-"))))
    return sorted(found, key=lambda turn: turn["time"])


def _gist(text: str) -> str:
    return " ".join(words(text[:_KNOWN_BY])[:60]) or text.strip()


def _is_part(first: str, second: str) -> bool:
    """A hook reports a slash command with its arguments, or an attachment's name, and a transcript may not."""
    shorter, longer = sorted((first, second), key=len)
    return shorter.count(" ") + 1 >= MIN_QUOTE_WORDS and shorter[: len(shorter) * 3 // 4] in longer


def pair(known: list[Turn], messages: list[Message]) -> dict[str, int]:
    """For each turn's id, the position of the same words in the transcript."""
    free = {n: _gist(message.text) for n, message in enumerate(messages) if message.role == "user"}
    positions: dict[str, int] = {}
    for is_exact in (True, False):
        for turn in (turn for turn in known if turn["id"] not in positions):
            gist = _gist(turn["text"])
            distances = {n: abs(messages[n].time - turn["time"]) for n in free}
            same = [
                n
                for n, other in free.items()
                if other == gist or (not is_exact and distances[n] < _SAME_MOMENT_SECONDS and _is_part(gist, other))
            ]
            if same:
                positions[turn["id"]] = min(same, key=distances.__getitem__)
                del free[positions[turn["id"]]]
    return positions


def unqueued(history: History, since: float, project: str = "") -> Iterator[tuple[Location, list[Turn]]]:
    """For each conversation, oldest first, what a person has typed since then that is not in the queue."""
    for conversation in history.conversations(since, project):
        location, agent = Registry().locate(conversation.folder), conversation.agent
        if not location.is_in_profile:
            continue  # It has been rebound since, and is reviewed here only if it comes back.
        known = queued(conversation.project, agent, conversation.id)
        messages = history.messages(agent, conversation.id)
        paired = set(pair(known, messages).values())
        # A hook knows better than a transcript what was typed: some store a command's template as the user's words.
        hooked = [turn for turn in known if not turn.get("from_transcript")]
        is_hooked = bool(hooked) or feeds.queues_turns_of(location, agent)
        unhooked_until = location.enrolled_at(agent)
        if hooked and not getattr(agents.transcript_reader(agent), "STORES_TEMPLATES", False):
            unhooked_until = max(unhooked_until, hooked[0]["time"] - _SAME_MOMENT_SECONDS)
        details = {"folder": location.root, "from_transcript": True}
        missed = [
            turns.new(conversation.project, agent, conversation.id, message.text, message.key, **details)
            | {"time": message.time, "scripted": message.scripted}
            for n, message in enumerate(messages)
            if message.role == "user" and message.time >= since and n not in paired
            if message.interjected or not is_hooked or message.time < unhooked_until
        ]
        if missed:
            yield location, missed


def adopt(history: History, since: float, *, scripted_too: bool) -> None:
    """Queues what was typed in mid-turn, or where hooks do not run, since sla was set up for that agent."""
    for location, missed in unqueued(history, since):
        first = missed[0]
        still_open = turns.turn_files(
            turns.prefix(first["project"], first["agent"], first["conversation"]), [turns.OPEN]
        )
        opened = min((turn["time"] for turn in map(turns.read, still_open) if turn), default=float("inf"))
        for turn in missed:
            if turn["time"] >= location.enrolled_at(turn["agent"]) and (scripted_too or not turn["scripted"]):
                turns.write(turn, turns.OPEN if turn["time"] > opened else turns.DUE)
                activity.note_turn(turn)
