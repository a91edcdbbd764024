"""What grows with use is bounded, or is the user's own. docs/storage.md has the list."""

import gzip
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sla.store.store import MAX_READERS
from tests.support.product import facts_folder, hook, init, profile, read, remember, texts, told, write
from tests.support.reviewing import Reviewer, talk


def age(box, days):
    assert box.settle(300)
    for path in [*(box.home / ".sla").rglob("*"), *box.project.rglob("*.sla-tmp")]:
        then = path.lstat().st_mtime - days * 86_400
        os.utime(path, (then, then), follow_symlinks=False)


def start_an_agent(box):
    """Again if need be, since on a busy machine a hook may give up before it has started the chores."""
    marks, began = box.home / ".sla", time.time()

    def has_done_the_chores():
        told(box, session_id="today")
        assert box.settle(300)
        times = [path.stat().st_mtime if path.exists() else 0 for path in (marks / "swept", marks / "looked")]
        return all(began - 3_600 < each <= time.time() for each in times)

    assert any(has_done_the_chores() for _ in range(10))


def cached(box, table):
    with closing(sqlite3.connect(profile(box) / "cache/facts.sqlite")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_conversations_in_throwaway_worktrees_leave_nothing_in_the_end(box):
    write(box.project / ".sla/memory/team.md", "The team's rule.\n")
    box.git("add", ".")
    box.git("commit", "--quiet", "--message=Share")
    init(box, "claude-code", "opencode")
    Reviewer(box)
    remember(box, "Kept.")
    named = Path(hook(box, "opencode", "config")["instructions"])

    for name in ("one", "two"):
        worktree = box.root / name
        box.git("worktree", "add", "--quiet", worktree)
        hook(box, "opencode", "chat.message", prompt="hello there", cwd=worktree, session_id=name)
        talk(box, "hello again", cwd=worktree, session_id=name)
        box.sla("review")
        assert box.settle(300)
        box.git("worktree", "remove", "--force", worktree)
    patterns = ("conversations/*", "queue/reviewed/*", "queue/*answered", "cache/skills/*")
    working = [list(profile(box).glob(pattern)) for pattern in patterns]
    assert all(working) and len(list(named.parent.iterdir())) > 1 and cached(box, "facts") > 2

    age(box, 91)
    start_an_agent(box)
    left = [path for found in working for path in found if path.exists()]
    assert [path for path in left if time.time() - path.stat().st_mtime > 86_400] == []
    assert list(named.parent.iterdir()) == [named] and cached(box, "facts") == 2
    assert sorted(texts(box)) == ["Kept.", "The team's rule."]


def test_what_kills_leave_goes_and_what_is_in_use_or_the_users_stays(box):
    init(box, "claude-code", "cursor", "aider")
    for step in range(1, 40):
        box.sla("doctor", fault=("kill", step), check=False)
        if texts(box):
            break
    assert "doctor is testing" in texts(box)[0]
    folders = [box.home / ".sla", profile(box) / "queue/open", facts_folder(box), box.project / ".cursor/rules"]
    halves = [write(folder / ".abcd2345.sla-tmp", "half") for folder in folders]
    theirs = [
        write(facts_folder(box) / "doctor-notes.md", "Run sla doctor after an upgrade."),
        write(box.home / ".sla/drafts/refused.md", "My edit."),
        write(next((box.home / ".sla/views").iterdir()) / "notes.md", "Put here by hand."),
        *(box.home / ".sla/views").glob("*/sla-memory.md"),
    ]
    age(box, 400)
    in_use = write(profile(box) / "queue/open/.efgh2345.sla-tmp", "being written")
    start_an_agent(box)
    assert [path for path in halves if path.exists()] == [] and len(theirs) == 4
    assert all(path.exists() for path in [*theirs, in_use]) and texts(box) == ["Run sla doctor after an upgrade."]
    assert "doctor is testing" not in read(facts_folder(box) / "MEMORY.md") + read(theirs[-1])


def test_old_notices_readers_and_months_and_a_clock_that_was_set_back(box):
    init(box)
    decided, _ = (remember(box, text, "--style", env={"AI_AGENT": "1"}) for text in ("Be brief.", "Be kind."))
    box.sla("proposals", "reject", decided)
    told(box)
    (log,) = profile(box).glob("activity/*.jsonl")
    past = write(log.with_name(f"{log.name.partition('-')[0]}-2020-01.jsonl"), read(log))
    with closing(sqlite3.connect(profile(box) / "cache/facts.sqlite")) as db, db:
        db.executemany("INSERT INTO readers VALUES (?, '', 0)", zip(range(MAX_READERS + 1)))
    assert box.settle() and len(list(profile(box).glob("notices/waiting/*"))) == 2
    packed = past.read_bytes()
    write(box.home / ".sla/looked", "")
    os.utime(write(box.home / ".sla/swept", ""), (0, time.time() + 365 * 86_400))
    start_an_agent(box)
    assert len(list(profile(box).glob("notices/waiting/*"))) == 1 and cached(box, "readers") == 0
    assert gzip.decompress(Path(f"{past}.gz").read_bytes()) == packed and not past.exists() and log.exists()
    assert "a proposal waits" in hook(box, "claude-code", "UserPromptSubmit", prompt="hello")["systemMessage"]


def test_each_profile_sweeps_its_own(box):
    work = box.repo("work")
    box.sla("profile", "new", "work")
    init(box, "claude-code", "opencode", cwd=work, env={"SLA_PROFILE": "work"})
    init(box)
    named = Path(hook(box, "opencode", "config", cwd=work)["instructions"])
    told(box, cwd=work)
    state = next((box.home / ".sla/profiles/work/conversations").glob("*.json"))
    age(box, 91)
    start_an_agent(box)
    assert named.exists() and state.exists()
    box.sla("drain", "--agent=claude-code", "--folder", work, cwd=work)
    assert named.exists() and not state.exists()
