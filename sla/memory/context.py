"""The standing context: the protocol, the persona, and as many facts and skills as fit."""

from __future__ import annotations

from sla.core import paths
from sla.memory import persona
from sla.memory.facts import inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from sla.memory.store import Memory

BUDGET = 9_000
_HEADINGS = {
    "user": "## About the user",
    "repo": "## This repository",
    "team": "## From the team",
    "everywhere": "## Every project",
}
# Kept free for the headings and the line that counts what was left out.
_RESERVE = 280
# The most that skills can take from the facts, by how the model saves. They also get whatever the facts leave.
_SKILLS_SHARE = {"command": 0.25, "marker": 0.5}


class Standing:
    """`saving` names how this agent's model saves: by "command" or by "marker".

    `wanted` is SQL that leaves out the facts which the agent gets from a file of its own.
    """

    def __init__(self, memory: Memory, wanted: str = "1", budget: int = BUDGET, saving: str = "command") -> None:
        self._memory, self._wanted, self._saving = memory, wanted, saving
        self._repeats = 0
        self.persona = personas(memory)
        opening = paths.template("paused.md") if memory.place.is_paused else protocol(saving)
        self._head = "<sla-context>\n" + opening + (f"\n## Persona\n{self.persona}\n" if self.persona else "")
        room = budget - _RESERVE - len(self._head.encode())
        share = len(self._skills(int(room * _SKILLS_SHARE[saving])).encode())
        self._rows = memory.cache.use(lambda db: self._highest_ranked(db, room - share))
        self._skills_room = room - sum(len(line.encode()) + 1 for _, _, line in self._rows)

    def _skills(self, room: int) -> str:
        from sla.memory import skilllist  # Most prompts build no context, and are spared the import.

        return skilllist.section(self._memory.place, room, self._saving)

    def _highest_ranked(self, db: Connection, room: int) -> list[tuple[str, str, str]]:
        names = {scope.key: scope.name for scope in self._memory.scopes}
        ranked = db.execute(
            self._memory.loaded("score, id, scope, type, context_line", self._wanted) + " ORDER BY score DESC"
        )
        rows, said, self._repeats = [], set(), 0
        for _, id, scope, type, line in ranked:
            if (rule := line.rpartition(" [")[0]) in said:
                self._repeats += 1
                continue
            said.add(rule)
            room -= len(line.encode()) + 1
            if room < 0:
                break
            rows.append((id, "user" if type == "user" and names[scope] != "team" else names[scope], line))
        ranked.close()
        return rows

    @property
    def lines(self) -> dict[str, str]:
        """The line of each fact that fits, by id."""
        return {id: line for id, _, line in self._rows}

    @property
    def left_out(self) -> int:
        total: int = sum(count for (count,) in self._memory.query(self._memory.loaded("count(*)", self._wanted)))
        return total - len(self._rows) - self._repeats

    @property
    def text(self) -> str:
        parts = [self._head]
        for section, heading in _HEADINGS.items():
            if lines := [line for _, row_section, line in self._rows if row_section == section]:
                parts.append("\n".join([heading, *lines, ""]))
        if left_out := self.left_out:
            parts.append(paths.template(f"left-out-{self._saving}.md").replace("{count}", str(left_out)))
        if skills := self._skills(self._skills_room):
            parts.append(skills)
        return "\n".join(parts) + "</sla-context>\n"


def protocol(saving: str) -> str:
    return paths.template("protocol.md").replace("{saving}", paths.template(f"save-by-{saving}.md").strip())


def personas(memory: Memory) -> str:
    """Widest first, so that the narrower has the last word."""
    return inert("\n".join(filter(None, (persona.read(scope) for scope in reversed(memory.scopes)))))
