"""Chooses which parts of the conversations a run reads. Projects take turns, and the oldest unread text goes first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from sla.agents.history.index import History, IndexedConversation
from sla.agents.transcripts import Message
from sla.core.screen import trim
from sla.core.workspace import Workspace
from sla.improve import progress
from sla.improve.coverage import Coverage
from sla.improve.request import Limits
from sla.improve.snapshots import Passage, Window, conversation_key
from sla.runtime import ids

# Problems show in the user's messages and in failed tool calls, so only the other messages are shortened.
REPLY_CHARACTERS = 1_500
OUTPUT_CHARACTERS = 200


@dataclass
class Backlog:
    """The unread conversations. `spans` has each project's first and last time. `failed` conversations go last."""

    workspace: Workspace
    history: History
    spans: dict[str, tuple[float, float]]
    marks: progress.Marks
    failed: list[str]

    def choose(self, conversations: list[IndexedConversation], limits: Limits, coverage: Coverage) -> list[Window]:
        """Takes one conversation from each project in turn, until the limits are reached."""
        by_project: dict[str, list[IndexedConversation]] = {}
        for conversation in self._oldest_first(conversations):
            by_project.setdefault(conversation.project, []).append(conversation)
        chosen = []
        budget = limits.characters
        longest = min(limits.conversation_characters, limits.characters)
        for position, one_of_each in enumerate(zip_longest(*by_project.values())):
            for conversation in filter(None, one_of_each):
                window = None
                if position < limits.conversations and budget:
                    window = self._window(conversation, min(budget, longest), longest)
                if window:
                    chosen.append(window)
                    budget -= window.size
                    coverage.count(window.project, conversations=1, characters=window.size)
                coverage.count(conversation.project, pending=not window or window.has_more)
        return chosen

    def _oldest_first(self, conversations: list[IndexedConversation]) -> list[IndexedConversation]:
        """Returns the conversations that have unread messages, ordered by the first of those."""
        order = {}
        for conversation in conversations:
            first, _ = next(self._unread(conversation), (None, 0))
            if first:
                has_failed = conversation_key(conversation.agent, conversation.id) in self.failed
                order[conversation] = (has_failed, first.time)
        return sorted(order, key=lambda conversation: order[conversation])

    def _unread(self, conversation: IndexedConversation) -> Iterator[tuple[Passage, int]]:
        """Yields the unread rest of each message, with the number of its characters that were read before."""
        since, until = self.spans[conversation.project]
        read = progress.characters_read(self.marks, conversation_key(conversation.agent, conversation.id))
        for passage in _passages(self.workspace, self.history.messages(conversation.agent, conversation.id)):
            offset = read.get(passage.mark, 0)
            if since <= passage.time < until and offset < len(passage.text):
                yield replace(passage, text=passage.text[offset:]), offset

    def _window(self, conversation: IndexedConversation, budget: int, longest: int) -> Window | None:
        original = self.history.original_of(conversation.agent, conversation.id)
        window = Window(conversation.project, conversation.agent, conversation.id, original, [])
        window.is_continued = window.key in self.marks
        for passage, offset in self._unread(conversation):
            if len(passage.text) > budget:
                window.has_more = True
                # A message is cut only if it is too long for any window.
                if len(passage.text) > longest and not window.passages:
                    mark = f"{passage.mark}+{offset + budget}"
                    window.passages.append(replace(passage, text=passage.text[:budget], mark=mark))
                break
            window.passages.append(passage)
            budget -= len(passage.text)
        return window if window.passages else None


def _passages(workspace: Workspace, messages: list[Message]) -> Iterator[Passage]:
    """Marks each message by its content, so that a transcript which is moved or rewritten is not read twice."""
    seen: Counter[str] = Counter()
    is_scripted = False
    takes_scripted = any(each.scripted for each in messages) and workspace.settings.get("review.headless")
    for message in messages:
        if message.role == "user":
            is_scripted = message.scripted
        mark = ids.digest(f"{message.role}\n{message.call}\n{message.text}")
        seen[mark] += 1
        if seen[mark] > 1:
            mark += str(seen[mark])
        if takes_scripted or not is_scripted:
            speaker, text = _speaker_and_text(message)
            yield Passage(speaker, message.time, text, mark)


def _speaker_and_text(message: Message) -> tuple[str, str]:
    if message.role == "user":
        return "script" if message.scripted else "user", message.text
    if message.role == "assistant":
        return "agent", trim(message.text, REPLY_CHARACTERS)
    if message.failed:
        return "failed", f"$ {message.call}\n{message.text}".strip()
    return "tool", f"$ {message.call}\n{trim(message.text, OUTPUT_CHARACTERS)}".strip()
