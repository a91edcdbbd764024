"""What one conversation has been told, so that it hears of each change once."""

from __future__ import annotations

import os
import time

from sla.core import faults, files, ids, paths
from sla.memory import context
from sla.memory.context import Standing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.memory.store import Memory

NEWS_BUDGET = 1_500
KEEP_SECONDS = 90 * 86_400


def _folder() -> str:
    return paths.profile("conversations")


def expire() -> None:
    for name in files.names(_folder()):
        if time.time() - os.path.getmtime(os.path.join(_folder(), name)) > KEEP_SECONDS:
            files.remove(os.path.join(_folder(), name))


class Conversation:
    """`in_file` is the standing context of an agent that reads it afresh from a file. The state holds no text."""

    def __init__(self, memory: Memory, agent: str, id: str, in_file: Standing | None) -> None:
        self._memory, self._id, self._in_file = memory, id, in_file
        self._path = os.path.join(_folder(), ids.digest(f"{agent}\n{id}", 16) + ".json")
        stored = files.read_json(self._path)
        self.is_known = (
            bool(id) and isinstance(stored, dict) and stored.keys() == {"sent", "persona", "revision", "mark"}
        )
        self._state: dict[str, Any] = stored if self.is_known else {}
        self._is_changed = False

    def begin(self) -> Standing:
        standing = self._in_file or Standing(self._memory)
        sent = {} if self._in_file else {id: ids.digest(line) for id, line in standing.lines.items()}
        self._state = {"sent": sent, "persona": _line_digests(standing.persona)}
        self._catch_up()
        return standing

    def _catch_up(self) -> None:
        sql = "SELECT max(changed) FROM facts WHERE scope = ?"
        marks = [self._memory.query(sql, (scope.key,))[0][0] or 0 for scope in self._memory.scopes]
        self._state.update(revision=self._memory.revision(), mark=max(marks))
        self._is_changed = True

    def save(self) -> None:
        if self._id and self._is_changed:
            try:
                files.write_json(self._path, self._state)
            except OSError as error:
                faults.record("noting what a conversation was told", error)

    def news(self) -> str:
        """What has changed in the store since this conversation last heard."""
        if not self.is_known:
            self.begin()
        lines = [] if self._in_file else self._persona_news()
        # While a scan is unfinished, a fact that is not read yet would look forgotten.
        if self._memory.revision() != self._state["revision"] and self._memory.complete:
            lines += _within_budget([*self._changed_facts(), *self._new_facts()])
            self._catch_up()
        return paths.template("news.md").replace("{news}", "\n".join(lines)) if lines else ""

    def _persona_news(self) -> list[str]:
        text, told = context.personas(self._memory), self._state["persona"]
        digests = self._state["persona"] = _line_digests(text)
        if digests == told:
            return []
        self._is_changed = True
        if set(told) - set(digests):
            return ["The persona is now:", text] if text else ["The persona is now empty."]
        added = [line for line in text.splitlines() if ids.digest(line) not in told]
        return ["Added to the persona:", *added] if added else []

    def _changed_facts(self) -> list[str]:
        lines, sent = [], self._state["sent"]
        sql = self._memory.loaded("context_line", "id = :id")
        for id, digest in list(sent.items()):
            current = [line for (line,) in self._memory.query(sql, {"id": id})]
            if not current:
                del sent[id]
                lines.append(self._retirement(id))
            elif digest not in map(ids.digest, current):
                sent[id] = ids.digest(current[0])
                lines.append(f"Changed: {current[0][2:]}")
        return lines

    def _retirement(self, id: str) -> str:
        """The id is enough, since the model has the fact's line. Repeating the rule would only reinforce it."""
        successors = self._memory.query("SELECT 1 FROM events WHERE fact = ? AND kind = 'replaced'", (id,))
        return f"{'Replaced' if successors else 'Forgotten'}, so no longer follow it: the fact marked [{id}]"

    def _new_facts(self) -> list[str]:
        sent, in_file = self._state["sent"], self._in_file.lines if self._in_file else {}
        own = "SELECT 1 FROM events WHERE fact = f.id AND kind = 'taught' AND conversation = :conversation"
        sql = self._memory.loaded(f"score, id, context_line, EXISTS ({own})", "changed > :mark")
        rows = self._memory.query(f"{sql} ORDER BY 1 DESC", {"mark": self._state["mark"], "conversation": self._id})
        lines, size = [], 0
        for _, id, line, saved_here in rows:
            if id in sent or id in in_file:
                continue
            if not saved_here:
                lines.append(f"New: {line[2:]}")
                size += len(lines[-1].encode()) + 1
            if saved_here or size <= NEWS_BUDGET:
                sent[id] = ids.digest(line)
        return lines


def _line_digests(text: str) -> list[str]:
    return [ids.digest(line) for line in text.splitlines()]


def _within_budget(lines: list[str]) -> list[str]:
    room = NEWS_BUDGET
    for count, line in enumerate(lines):
        room -= len(line.encode()) + 1
        if room < 0:
            return [
                *lines[:count],
                f"({len(lines) - count} more changes are left out. `sla context` shows the memory.)",
            ]
    return lines
