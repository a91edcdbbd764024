"""Facts that an agent already loads from a file of its own, such as the one that they were imported from."""

import json
import os
from sqlite3 import Connection

from sla import agents
from sla.core.projects import Location
from sla.core.screen import clean
from sla.runtime import ids
from sla.store import negation
from sla.store.store import Store

MAX_BYTES = 4_000_000
_ENDINGS = (".", "!", "?", ":", "。")


def files_of(location: Location, agent: str, folder: str) -> list[tuple[str, int]]:
    """The files that this agent loads when it starts in this folder, each with how many of its bytes."""
    sources = agents.hooks(agent).loaded_files(location, os.path.realpath(folder))
    return sources + [(path, MAX_BYTES) for path in (location.agent_setup(agent) or {}).get("reads", [])]


def wanted_by(store: Store, agent: str, folder: str) -> str:
    """SQL for the facts that do not stand in any file which this agent loads when it starts in this folder."""
    sources = files_of(store.location, agent, folder)
    stats = {source: os.stat(source[0]) for source in sources if os.path.isfile(source[0])}
    if not stats:
        return "1"
    reader = ids.digest(f"{agent}\n{folder}\n{store.keys}")
    stamp = ids.digest(str([(source, stat.st_mtime_ns, stat.st_size) for source, stat in stats.items()]))
    store.cache.use(lambda db: _update(db, store, reader, stamp, list(stats)))
    return f"NOT EXISTS (SELECT 1 FROM elsewhere e WHERE e.reader = '{reader}' AND e.n = f.n)"


def _update(db: Connection, store: Store, reader: str, stamp: str, sources: list[tuple[str, int]]) -> None:
    """Rows are never reused, so while the files stay the same only new rows need a look."""
    known = db.execute("SELECT last_row FROM readers WHERE key = ? AND stamp = ?", (reader, stamp)).fetchone()
    sql = f"SELECT n, fields FROM facts NOT INDEXED WHERE n > ? AND scope IN ({store.keys}) AND fields IS NOT NULL"
    rows = db.execute(sql, known or (0,)).fetchall()
    if not rows:
        return
    passages = Passages(sources)
    facts = ((n, json.loads(fields)) for n, fields in rows)
    standing = [(reader, n) for n, fact in facts if passages.hold(fact["text"], fact["title"])]
    with db:
        db.execute("BEGIN IMMEDIATE")
        if not known:
            db.execute("DELETE FROM elsewhere WHERE reader = ?", (reader,))
        db.executemany("INSERT OR IGNORE INTO elsewhere VALUES (?, ?)", standing)
        db.execute("INSERT OR REPLACE INTO readers VALUES (?, ?, ?)", (reader, stamp, rows[-1][0]))


def _words(line: str) -> list[str]:
    """Case and symbols stay, since `SELECT` is not `select` and C# is not C."""
    words = [word.strip("*") or word for word in line.lstrip("#> \t").replace("`", "").split()]
    is_bullet = words and (words[0] in ("-", "+", "*", "•") or (words[0][:-1].isdigit() and words[0][-1] in ".)"))
    return words[1:] if is_bullet else words


class Passages:
    """Matches whole sentences or lines only: "Use tabs." does not stand in "Never use tabs."."""

    def __init__(self, sources: list[tuple[str, int]], more: str = "") -> None:
        self._words: list[str] = []
        self._bounds = {0}
        # The positions of the words that stand under a heading or lead-in such as "Never:".
        self._negated: set[int] = set()
        for path, limit in sources:
            self._add(_read(path, limit))
        self._add(more)
        self._starts: dict[tuple[str, ...], list[int]] = {}
        for start in self._bounds:
            for length in (1, 2, 3, 8):
                self._starts.setdefault(tuple(self._words[start : start + length]), []).append(start)

    def _add(self, text: str) -> None:
        is_under_ban = False
        for line in text.splitlines():
            follows_ban, line_start = is_under_ban, len(self._words)
            for word in _words(line):
                if follows_ban:
                    self._negated.add(len(self._words))
                self._words += filter(None, [word.rstrip(".")])
                if word.endswith(_ENDINGS):
                    self._bounds.add(len(self._words))
                if word.endswith(":") and not follows_ban:
                    follows_ban = negation.has_negation(" ".join(self._words[line_start:][-8:]))
            self._bounds.add(len(self._words))
            if line.startswith("#") or line.rstrip("* ").endswith(":"):
                is_under_ban = negation.has_negation(line)

    def hold(self, text: str, title: str = "") -> bool:
        wanted = [word.rstrip(".") for line in text.splitlines() for word in _words(line) if word.rstrip(".")]
        if not wanted:
            return False
        is_ban = negation.has_negation(f"{title} {text}")
        # The first letter may be a capital only because it starts a sentence.
        for first in (wanted[0], wanted[0][0].swapcase() + wanted[0][1:]):
            words = [first, *wanted[1:]]
            for start in self._starts.get(tuple(words[: 8 if len(words) >= 8 else 3]), ()):
                end = start + len(words)
                if end in self._bounds and self._words[start:end] == words and (is_ban or start not in self._negated):
                    return True
        return False


def _read(path: str, limit: int) -> str:
    try:
        with open(path, "rb") as file:
            text = file.read(max(0, min(limit, MAX_BYTES))).decode("utf-8-sig", "replace")
    except OSError:
        return ""
    # A rule that is commented out no longer stands.
    first, *others = ("\n" + clean(text)).split("\n<!--")
    return "\n".join([first, *(part.partition("-->")[2] for part in others)])
