"""The standing context: the protocol, the persona, and as many facts and skills as fit."""

from __future__ import annotations

from sla.runtime import paths
from sla.store import already_loaded, persona
from sla.store.facts import inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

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
    """`saving` names how this agent's model saves: by "command" or by "marker".

    `wanted` is SQL that leaves out the facts which the agent gets from a file of its own. `reader` is that agent and
    its folder, for the accepted rules that it cuts off such a file.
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
        self._head = "<sla-context>\n" + opening + (f"\n## Persona\n{self.persona}\n" if self.persona else "")
        room = budget - _RESERVE - len(self._head.encode())
        self._cut_off = ""
        if reader:
            from sla.store import cutoff  # Most prompts build no context, and are spared the import.

            self._cut_off = cutoff.section(store.location, *reader, room // 2)
            room -= len(self._cut_off.encode())
        share = len(self._skills(int(room * _SKILLS_SHARE[saving])).encode())
        self._rows = store.cache.use(lambda db: self._highest_ranked(db, room - share))
        self._skills_room = room - _size(self._rows)

    def _skills(self, room: int) -> str:
        from sla.store import skill_list  # Most prompts build no context, and are spared the import.

        return skill_list.section(self._store.location, room, self._saving)

    def _highest_ranked(self, db: Connection, room: int) -> list[Row]:
        """A clone's files are all new, and others can pin them. So the user's own facts can always have half."""
        rows, is_full = self._filled(db, room, "1", [])
        team = self._store.team
        if team and is_full and _size([row for row in rows if row[1] == "team"]) > room // 2:
            own, _ = self._filled(db, room // 2, f"scope != '{team.key}'", [])
            rows, _ = self._filled(db, room, f"scope = '{team.key}'", own)
        return rows

    def _filled(self, db: Connection, room: int, where: str, first: list[Row]) -> tuple[list[Row], bool]:
        """`first`, then as many of these facts as fit, and whether one did not."""
        names = {scope.key: scope.name for scope in self._store.scopes}
        sql = self._store.loaded("score, id, scope, type, context_line", f"({self._wanted}) AND {where}")
        ranked = db.execute(sql + " ORDER BY score DESC")
        rows, said, room = list(first), {line.rpartition(" [")[0] for _, _, line in first}, room - _size(first)
        self._repeats *= bool(first)
        cut_off = already_loaded.Passages([], self._cut_off)
        for _, id, scope, type, line in ranked:
            if (rule := line.rpartition(" [")[0]) in said or (self._cut_off and cut_off.hold(rule)):
                self._repeats += 1
                continue
            said.add(rule)
            room -= len(line.encode()) + 1
            if room < 0:
                break
            rows.append((id, "user" if type == "user" and names[scope] != "team" else names[scope], line))
        ranked.close()
        return rows, room < 0

    @property
    def lines(self) -> dict[str, str]:
        """The line of each fact that fits, by id."""
        return {id: line for id, _, line in self._rows}

    @property
    def left_out(self) -> int:
        total: int = sum(count for (count,) in self._store.query(self._store.loaded("count(*)", self._wanted)))
        return total - len(self._rows) - self._repeats

    @property
    def text(self) -> str:
        parts = [self._head]
        if self._cut_off:
            parts.append(self._cut_off)
        for section, heading in _HEADINGS.items():
            if lines := [line for _, row_section, line in self._rows if row_section == section]:
                parts.append("\n".join([heading, *lines, ""]))
        if left_out := self.left_out:
            parts.append(paths.template(f"left-out-{self._saving}.md", count=str(left_out)))
        if skills := self._skills(self._skills_room):
            parts.append(skills)
        return "\n".join(parts) + "</sla-context>\n"


def _size(rows: list[Row]) -> int:
    return sum(len(line.encode()) + 1 for _, _, line in rows)


def protocol(saving: str) -> str:
    return paths.template("protocol.md", saving=paths.template(f"save-by-{saving}.md").strip())


def personas(store: Store) -> str:
    """Widest first, so that the narrower has the last word."""
    return inert("\n".join(filter(None, (persona.read(scope) for scope in reversed(store.scopes)))))
