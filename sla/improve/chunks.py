"""Chooses what a run reads of the conversations. Projects take turns, and the oldest pending work goes first."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sla.agents.history.index import Conversation, History
from sla.agents.transcripts import Message
from sla.core.screen import trim
from sla.core.workspace import Workspace
from sla.improve import progress
from sla.improve.coverage import Coverage
from sla.improve.request import Limits
from sla.improve.snapshots import Passage, Window, conversation_key
from sla.runtime import ids

# Frictions are in what people say and in what fails. The rest only has to make that understood.
REPLY_CHARACTERS = 1_500
OUTPUT_CHARACTERS = 200


@dataclass
class Backlog:
    """`spans` has the first and last time that counts, by project. `failed` conversations go last."""

    history: History
    spans: dict[str, tuple[float, float]]
    marks: progress.Marks
    failed: list[str]

    def choose(
        self, workspace: Workspace, conversations: list[Conversation], limits: Limits, coverage: Coverage
    ) -> list[Window]:
        queues: dict[str, deque[Conversation]] = {}
        for conversation in self._oldest_first(workspace, conversations):
            queues.setdefault(conversation.project, deque()).append(conversation)
        chosen, room = list[Window](), limits.characters
        longest = min(limits.conversation_characters, limits.characters)
        for conversation, round in _in_turns(queues):
            window = (
                self._window(workspace, conversation, min(room, longest), longest)
                if round < limits.conversations
                else None
            )
            if window:
                chosen.append(window)
                room -= window.size
                coverage.count(window.project, conversations=1, characters=window.size)
            coverage.count(conversation.project, pending=not window or window.has_more)
        return chosen

    def _oldest_first(self, workspace: Workspace, conversations: list[Conversation]) -> list[Conversation]:
        starts = {
            each: first.time for each in conversations if (first := next(self._unread(workspace, each), (None, 0))[0])
        }
        return sorted(starts, key=lambda each: (conversation_key(each.agent, each.id) in self.failed, starts[each]))

    def _unread(self, workspace: Workspace, conversation: Conversation) -> Iterator[tuple[Passage, int]]:
        """Each with how many of its characters an earlier window had."""
        since, until = self.spans[conversation.project]
        read = progress.extents(self.marks, conversation_key(conversation.agent, conversation.id))
        for passage in _passages(workspace, self.history.messages(conversation.agent, conversation.id)):
            if since <= passage.time < until and (done := read.get(passage.mark, 0)) < len(passage.text):
                yield replace(passage, text=passage.text[done:]), done

    def _window(self, workspace: Workspace, conversation: Conversation, room: int, longest: int) -> Window | None:
        agent, id = conversation.agent, conversation.id
        window = Window(conversation.project, agent, id, self.history.original_of(agent, id), [])
        window.is_continued = window.key in self.marks
        for passage, done in self._unread(workspace, conversation) if room else ():
            if len(passage.text) > room:
                window.has_more = True
                # Only a message that no window could hold is cut.
                if len(passage.text) > longest and not window.passages:
                    window.passages.append(
                        replace(passage, text=passage.text[:room], mark=f"{passage.mark}+{done + room}")
                    )
                break
            window.passages.append(passage)
            room -= len(passage.text)
        return window if window.passages else None


def _in_turns(queues: dict[str, deque[Conversation]]) -> Iterator[tuple[Conversation, int]]:
    for round in range(max(map(len, queues.values()), default=0)):
        yield from ((queue.popleft(), round) for queue in queues.values() if queue)


def _passages(workspace: Workspace, messages: list[Message]) -> Iterator[Passage]:
    """A fingerprint is of the content, so that a transcript which is moved or written anew is not read twice."""
    seen: Counter[str] = Counter()
    is_scripted = False
    takes_scripted = any(each.scripted for each in messages) and workspace.settings.get("review.headless")
    for message in messages:
        is_scripted = message.scripted if message.role == "user" else is_scripted
        content = ids.digest(f"{message.role}\n{message.call}\n{message.text}")
        seen[content] += 1
        if takes_scripted or not is_scripted:
            speaker, text = _spoken(message)
            yield Passage(speaker, message.time, text, content + str(seen[content]) * (seen[content] > 1))


def _spoken(message: Message) -> tuple[str, str]:
    if message.role == "user":
        return "script" if message.scripted else "user", message.text
    if message.role == "assistant":
        return "agent", trim(message.text, REPLY_CHARACTERS)
    output = message.text if message.failed else trim(message.text, OUTPUT_CHARACTERS)
    return "failed" if message.failed else "tool", f"$ {message.call}\n{output}".strip()
