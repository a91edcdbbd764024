"""Every adapter's transcript reader, on damaged copies of what its agent writes."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from sla import agents
from sla.agents.history import database
from sla.agents.history.index import History
from sla.core.workspace import Workspace
from sla.runtime.protocol import has_part
from tests.support.fuzzing import ODD_VALUES, chances, mutated, naming, reshaped, superlinear
from tests.support.playing import Player
from tests.support.product import init, tree, write

PIECES = [
    *'{}[]",:\\<> \n',
    "\n#### ",
    "\n+",
    "  \n",
    "\n# ",
    "<!-- sla {",
    "<user_query>",
    "<system-reminder>",
    "```\n",
]
pytestmark = pytest.mark.parametrize("agent", [name for name in agents.names() if has_part(name, "history")])


@pytest.fixture
def sample(box, inside, agent):
    """Writes a conversation that starts with these words, and returns its files with their bytes."""
    init(box, agent, args=["--no-review"])
    before = tree(box.root)

    def written(words="no, use pnpm"):
        for path in new_files():
            path.unlink()
        Player(box, agent).write_transcript(words)
        return {path: path.read_bytes() for path in new_files()}

    def new_files():
        return [box.root / name for name, (_, data) in tree(box.root).items() if name not in before and data]

    return written


def read(*, afresh=True):
    """What the index holds after an update, and how many problems it had."""
    if afresh:
        shutil.rmtree(os.path.dirname(database.path(Workspace().profile)), ignore_errors=True)
    with History(Workspace()) as history:
        problems = history.update()
        found = [m for each in history.conversations(0) for m in history.messages(each.agent, each.id)]
    # The reader of a source says what is wrong with it. Anything else is a fault of the index.
    assert all(problem.agent for problem in problems), problems
    assert all(isinstance(m.text + m.call + m.folder, str) and 0 <= m.time < 2**33 for m in found)
    return [(m.role, m.text, m.call, m.failed) for m in found], len(problems)


def is_database(data):
    return data.startswith(b"SQLite format")


def damaged_text(chance, text):
    """JSON is reshaped more often than broken, since a reader skips what does not parse."""
    try:
        return (
            json.dumps(reshaped(chance, json.loads(text))) if chance.random() < 0.85 else mutated(chance, text, PIECES)
        )
    except ValueError:
        lines = text.split("\n")
        for n in chance.sample(range(len(lines)), min(3, len(lines))):
            lines[n] = damaged_text(chance, lines[n]) if len(lines) > 1 else mutated(chance, text, PIECES)
        return "\n".join(lines)


def damage(chance, path, data):
    write(path, data)
    if not is_database(data):
        write(path, damaged_text(chance, data.decode()).encode(errors="surrogatepass"))
        return
    with closing(sqlite3.connect(path)) as db, db:
        (table,) = chance.choice(db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall())
        rows = db.execute(f"SELECT rowid, * FROM {table}")
        names, row = [column[0] for column in rows.description], chance.choice(rows.fetchall() or [None])
        if row:
            n = chance.choice([-1, chance.randrange(1, len(row))])
            odd = chance.choice([*(v for v in ODD_VALUES[:10] if v != 10**30), b"\xff", "\0"])
            value = damaged_text(chance, row[n]) if str(row[n]).startswith("{") else odd
            db.execute(f"UPDATE OR IGNORE {table} SET {names[n]} = ? WHERE rowid = ?", (value, row[0]))


def test_damage_is_skipped_or_reported_and_a_repair_is_read_whole(sample):
    files = sample()
    whole = read()
    assert whole[0][0][:2] == ("user", "no, use pnpm") and len(whole[0]) >= 3 and not whole[1]
    outcomes = set()
    for chance in chances(40):
        (path,) = chance.choices(list(files), [len(data) for data in files.values()])
        damage(chance, path, files[path])
        with naming(path.read_bytes()):
            outcomes.add(read() == whole)
        write(path, files[path])
    # A row that changes behind its agent's back keeps its time, so a database is damaged as a whole.
    for path in (path for path, data in files.items() if is_database(data)):
        write(path, b"\xff" * len(files[path]))
        assert read() == ([], 1)
        write(path, files[path])
    assert False in outcomes and read(afresh=False) == whole


def test_a_transcript_read_while_it_is_written_ends_as_one_read_whole(sample):
    files = sample()
    whole = read()
    # The largest is the conversation. A database cut short stands for one that is being copied.
    path = max(files, key=lambda path: len(files[path]))
    for chance in chances(6):
        cuts = sorted(chance.sample(range(len(files[path])), 3))
        with naming(cuts):
            for cut in cuts:
                write(path, files[path][:cut])
                read(afresh=cut == cuts[0])
            write(path, files[path])
            assert read(afresh=False) == whole


def test_no_words_take_more_than_linear_time(sample):
    def write_and_read(words):
        sample(words)
        read()

    assert superlinear(write_and_read, PIECES[-8:], ["@x"], extra=2, size=32_000) == []
