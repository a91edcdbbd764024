"""Builds what an agent is told at a conversation's start: how to save, the persona, the facts and the skills."""

from sqlite3 import Connection

from sla.runtime import paths
from sla.store import already_loaded, cutoff, persona, skill_list
from sla.store.facts import escape_closing_tags
from sla.store.store import Store

# A fact's id, section and line.
Row = tuple[str, str, str]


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


class SessionContext:
    """The text for the start of one conversation, within a budget of bytes.

    `saving` says how the agent's model saves: by 'command' or by 'marker'. `wanted` is an SQL condition that leaves out
    the facts which the agent gets from its own files. `reader` is the agent and its folder, for the rules that it cuts
    off such a file.
    """

    def __init__(
        self,
        store: Store,
        wanted: str = "1",
        budget: int = BUDGET,
        saving: str = "command",
        reader: tuple[str, str] | None = None,
    ) -> None:
        self._store, self._wanted, self._saving = store, wanted, saving
        self._repeats = 0
        self.persona = personas(store)
        opening = paths.template("paused.md") if store.location.is_paused else protocol(saving)
        self._head = "<sla-context>\n" + opening
        if self.persona:
            self._head += f"\n## Persona\n{self.persona}\n"
        room = budget - _RESERVE - len(self._head.encode())
        self._cut_off = ""
        if reader:
            self._cut_off = cutoff.section(store.location, *reader, room // 2)
            room -= len(self._cut_off.encode())
        share = len(self._skills(int(room * _SKILLS_SHARE[saving])).encode())
        self._rows = store.cache.use(lambda db: self._highest_ranked(db, room - share))
        self._skills_room = room - _size(self._rows)

    def _skills(self, room: int) -> str:
        return skill_list.section(self._store.location, room, self._saving)

    def _highest_ranked(self, db: Connection, room: int) -> list[Row]:
        """The facts that fit. The team's cannot take more than half from the user's own, since anyone can pin those."""
        rows, is_full = self._filled(db, room, "1", [])
        team = self._store.team
        if team and is_full and _size([row for row in rows if row[1] == "team"]) > room // 2:
            own, _ = self._filled(db, room // 2, f"scope != '{team.key}'", [])
            rows, _ = self._filled(db, room, f"scope = '{team.key}'", own)
        return rows

    def _filled(self, db: Connection, room: int, where: str, first: list[Row]) -> tuple[list[Row], bool]:
        """The rows `first` and as many matching facts as fit after them, and whether any did not fit."""
        names = {scope.key: scope.name for scope in self._store.scopes}
        sql = self._store.loaded("score, id, scope, type, context_line", f"({self._wanted}) AND {where}")
        ranked = db.execute(sql + " ORDER BY score DESC")
        rows = list(first)
        said = {line.rpartition(" [")[0] for _, _, line in first}
        room -= _size(first)
        if not first:
            self._repeats = 0
        cut_off = already_loaded.Passages([], self._cut_off)
        for _, id, scope, type, line in ranked:
            rule = line.rpartition(" [")[0]
            if rule in said or (self._cut_off and cut_off.hold(rule)):
                self._repeats += 1
                continue
            said.add(rule)
            room -= len(line.encode()) + 1
            if room < 0:
                break
            section = names[scope]
            if type == "user" and section != "team":
                section = "user"
            rows.append((id, section, line))
        ranked.close()
        return rows, room < 0

    @property
    def lines(self) -> dict[str, str]:
        """The line of each fact that fits, by id."""
        return {id: line for id, _, line in self._rows}

    @property
    def left_out(self) -> int:
        """The number of facts that did not fit."""
        total: int = sum(count for (count,) in self._store.query(self._store.loaded("count(*)", self._wanted)))
        return total - len(self._rows) - self._repeats

    @property
    def text(self) -> str:
        parts = [self._head]
        if self._cut_off:
            parts.append(self._cut_off)
        for section, heading in _HEADINGS.items():
            lines = [line for _, row_section, line in self._rows if row_section == section]
            if lines:
                parts.append("\n".join([heading, *lines, ""]))
        left_out = self.left_out
        if left_out:
            parts.append(paths.template(f"left-out-{self._saving}.md", count=str(left_out)))
        skills = self._skills(self._skills_room)
        if skills:
            parts.append(skills)
        return "\n".join(parts) + "</sla-context>\n"


def _size(rows: list[Row]) -> int:
    return sum(len(line.encode()) + 1 for _, _, line in rows)


def protocol(saving: str) -> str:
    """The instructions that tell a model about its memory and how to save."""
    return paths.template("protocol.md", saving=paths.template(f"save-by-{saving}.md").strip())


def personas(store: Store) -> str:
    """The personas of all scopes, widest first, so that the narrowest has the last word."""
    return escape_closing_tags("\n".join(filter(None, (persona.read(scope) for scope in reversed(store.scopes)))))
