import builtins
import json
import shutil
import signal
import sqlite3
import sys
import tracemalloc
from contextlib import closing

import pytest

from sla.agents import log_reader
from sla.agents.history.index import History
from sla.core import lock
from sla.core.workspace import Workspace
from tests.history.transcripts import Aider, Claude, Codex, Cursor, OpenCode, append, said
from tests.support.product import profile, read_only, write


def index_file(box):
    return profile(box) / "cache/history.sqlite"


def test_a_second_run_opens_no_transcript(box, history, monkeypatch):
    live = OpenCode(box).session().message("m1", "user", "fares")
    talks = [Claude(box), Claude(box, "other", box.repo("other")), Codex(box), Cursor(box)]
    paths = {str(talk.user("fares").path) for talk in talks}
    paths |= {str(live.path), str(Aider(box.project).start().user("fares").chat)}
    opened, real = [], builtins.open
    monkeypatch.setattr(builtins, "open", lambda path, *a, **k: opened.append(str(path)) or real(path, *a, **k))
    assert history.update() == [] and paths <= set(opened)
    opened.clear()
    assert history.update() == [] and not paths & set(opened)
    assert len(history.search("fares")) == 5 and index_file(box).stat().st_mode & 0o777 == 0o600


def test_only_new_rows_are_parsed(box, history, monkeypatch):
    talk = Claude(box).user("one").reply("two")
    history.update()
    seen, real = [], log_reader.parsed
    monkeypatch.setattr(log_reader, "parsed", lambda line: seen.append(line) or real(line))
    talk.user("three")
    assert said(history) == ["one", "two", "three"] and len(list(filter(None, seen))) == 1


def test_a_half_written_row_and_a_late_result_are_read_later(box, history):
    talk = Claude(box).user("one").call("make")
    row = json.dumps(talk.row("user", "twö"), ensure_ascii=False).encode() + b"\n"
    cut = row.index("ö".encode()) + 1
    append(talk.path, row[:cut])
    assert said(history) == ["one"]
    append(talk.path, row[cut:])
    talk.result("no rule", failed=True)
    assert said(history) == ["one", "twö", ("make", "failed")]


@pytest.mark.parametrize("change", ["truncated", "replaced", "edited", "deleted"])
def test_the_index_follows_a_file_that_changes(box, history, change):
    talk = Claude(box).user("one").user("wrong").user("x" * 500)
    assert len(said(history)) == 3
    old = talk.path.read_bytes()
    talk.path.unlink()
    if change == "replaced":
        talk.user("y" * 3_000)
    elif change != "deleted":
        write(talk.path, old.replace(b"wrong", b"right") if change == "edited" else old.splitlines(True)[0])
    expected = {"truncated": ["one"], "replaced": ["y" * 3_000], "edited": ["one", "right", "x" * 500], "deleted": []}
    assert said(history) == expected[change] and history.search("wrong") == []


def test_odd_rows_are_skipped(box, history):
    talk = Claude(box).user("one")
    odd = [b"not json\n", b"[1]\n", b"[" * 100_000 + b"\n", {}, {"type": "new"}, {"type": "user", "message": 7}]
    append(talk.path, *odd, json.dumps(talk.row("user", "bad ! byte")).encode().replace(b"!", b"\xff") + b"\n")
    talk.user([None, {"type": "text", "text": 7}]).user("lone \ud83d\0half", timestamp=float("nan"), uuid="\ud800")
    Claude(box, "nowhere").user("lost", cwd="/\ud800\0")
    assert said(history) == ["one", "bad \ufffd byte", "lone half"]


def test_any_field_may_have_any_type(box, history):
    def variants(value):
        yield from (None, 7, [[]], {"a": {}}, "text")
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            for other in variants(value[key]):
                changed = value.copy()
                changed[key] = other
                yield changed

    talks = {
        "claude-code": Claude(box).user("one").reply("two").call("make").result("no"),
        "codex": Codex(box).user("one").tool("a", "shell", {"command": ["make"]}, "Exit code: 1\nOutput:\n"),
        "cursor": Cursor(box).user("one").add("assistant", [{"type": "tool_use", "name": "Shell", "input": {}}]),
    }
    talks["codex"].add("event_msg", type="item_completed", item={"type": "CommandExecution", "command": ["ls"]})
    for agent, talk in talks.items():
        rows = map(json.loads, talk.path.read_text().splitlines())
        append(talk.path, *(each for row in rows for each in variants(row)))
        talk.user("last")
        assert said(history, agent)[-1] == "last"


def test_a_giant_row_is_read_in_bounded_memory(box, history):
    picture = {"type": "image", "source": {"data": "A" * 40_000_000}}
    talk = Claude(box).user([picture, {"type": "text", "text": "start " + 'é"\\\n ' * 900_000 + "end"}])
    talk.call("make").result("log\n" * 1_000_000 + "no rule", failed=True)
    tracemalloc.start()
    text, tool = said(history)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.startswith('start é"\\\n é') and text.endswith('é"\\\n end') and len(text) < 16_100
    assert tool == ("make", "failed") and history.messages("claude-code", "talk")[1].text.endswith("no rule")
    assert peak < 20_000_000


@pytest.mark.parametrize("content", [b"plain words\n", b"\x89PNG", None])
def test_an_unreadable_source_is_reported_each_time_and_stops_no_other(box, history, content):
    bad = Claude(box, "bad").path
    Claude(box).user("fares")
    write(bad, content) if content else bad.mkdir()
    for _ in range(2):
        assert [(problem.agent, problem.path) for problem in history.update()] == [("claude-code", str(bad))]
    assert len(history.search("fares")) == 1


def test_a_folder_that_cannot_be_listed_is_not_empty(box, history):
    Claude(box).user("fares")
    history.update()
    folder = box.home / ".claude/projects"
    shutil.rmtree(folder)
    folder.symlink_to(folder)
    assert [problem.path for problem in history.update()] == [str(folder)] and len(history.search("fares")) == 1


def test_a_moved_home_is_remembered_in_a_shell_without_its_variable(box, history, monkeypatch):
    Codex(box).user("fares")
    monkeypatch.setenv("CODEX_HOME", str((box.home / ".codex").rename(box.home / "moved")))
    assert said(history, "codex") == ["fares"]
    monkeypatch.delenv("CODEX_HOME")
    assert said(history, "codex") == ["fares"]


def test_an_update_outlives_its_working_folder(box, history, monkeypatch):
    Claude(box).user("fares")
    monkeypatch.chdir(box.tmp)
    box.tmp.rmdir()
    assert said(history) == ["fares"]


def test_a_forks_copies_are_stored_once_and_outlive_the_original(box, history):
    original, fork = Claude(box).user("one").reply("two"), Claude(box, "a-fork")
    append(fork.path, original.path.read_bytes())
    fork.user("another way")
    original.user("three")
    assert said(history) == ["one", "two", "three"] and said(history, conversation="a-fork") == ["another way"]
    original.path.unlink()
    assert said(history, conversation="a-fork") == ["one", "two", "another way"]


@pytest.mark.parametrize("damage", ["header", "pages", "version", "deleted"])
def test_a_damaged_index_is_rebuilt(box, history, damage):
    Claude(box).user("fares")
    history.update()
    history.close()
    path = index_file(box)
    if damage == "version":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 999")
    elif damage == "deleted":
        path.unlink()
        history.update()
    else:
        kept = 0 if damage == "header" else 8192
        write(path, path.read_bytes()[:kept].ljust(path.stat().st_size, b"x"))
    assert [hit.snippet for hit in history.search("fares")] == ["fares"]


KILLED = """
import os, signal
from sla.agents.history import database, index, indexer
from sla.core.workspace import Workspace
indexer._COMMIT_SECONDS, add, added = 0, database.add, []
def add_and_die(*args):
    added.append(add(*args))
    if len(added) == 30:
        os.kill(os.getpid(), signal.SIGKILL)
database.add = add_and_die
index.History(Workspace()).update()
"""


def test_a_kill_or_a_second_process_loses_and_doubles_nothing(box, history):
    talk, turns = Claude(box), [f"fare {number}" for number in range(300)]
    for turn in turns:
        talk.user(turn)
    assert box.run(sys.executable, "-c", KILLED, check=False).returncode == -signal.SIGKILL
    assert len(history.messages("claude-code", "talk")) == 29
    searches = [box.start("sla", "search", "fare", "--limit=999", "--json") for _ in range(3)]
    assert [len(json.loads(search.communicate()[0])) for search in searches] == [300] * 3
    assert said(history) == turns


def test_it_waits_for_no_writer_of_the_store_and_not_long_for_its_own(box, history):
    Claude(box).user("fares")
    with lock.held():
        assert said(history) == ["fares"]
    with lock.held(name="history.lock"), History(Workspace()) as other:
        assert "still updating" in other.update(timeout=0)[0].reason and len(other.search("fares")) == 1


@pytest.mark.parametrize("is_indexed", [True, False])
def test_search_in_a_read_only_home(box, history, is_indexed):
    talk = Claude(box).user("old fares")
    if is_indexed:
        history.update()
    talk.user("new fares")
    OpenCode(box).session().message("m1", "user", "more fares").db.close()
    done = read_only(box, box.home, "sla search fares --json")
    assert done.stderr == "" and len(json.loads(done.stdout)) == 3
