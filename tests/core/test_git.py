"""What is not tracked is trusted and may be overwritten, so no failure of git may pass for that answer."""

import pytest

from sla.core import git
from tests.support.product import fails, init, queued, read, texts, write
from tests.support.teams import changed, commit

FAILURES = {
    "killed": "kill -KILL $$",
    "slow": "exec sleep 30",
    "refusing": "echo 'fatal: detected dubious ownership' >&2; exit 128",
    "missing": None,
}


def break_git(box, how):
    script = write(box.bin / "git", f"#!/bin/sh\n{FAILURES[how]}\n")
    script.chmod(0o755)
    return script


@pytest.fixture
def project(box, monkeypatch):
    for name in (".env", "docs/real/chat.md", ":odd[1].md"):
        write(box.project / name, "")
    write(box.project / "docs/.gitignore", "*.log\n!kept.log\n")
    (box.project / "docs/link").symlink_to("real")
    commit(box)
    monkeypatch.setattr("os.environ", box.environment(box.project))
    return box.project


def answers(root):
    tracked = (".env", ".ENV", "docs", "docs/real/chat.md", "docs/link", "docs/link/chat.md", ":odd[1].md")
    others = ("mine.md", "doc", "docs/real/chat", "absent/a.md", ":odd1.md", "../outside.md")
    return [name for name in (*tracked, *others) if git.is_tracked(str(root / name)) != (name in tracked)]


@pytest.mark.parametrize("how", [None, *FAILURES])
def test_the_index_answers_where_git_does_not(box, project, monkeypatch, how):
    box.git("worktree", "add", "--quiet", box.root / "tree")
    git.os.environ |= {"GIT_INDEX_FILE": str(box.root / "none"), "GIT_LITERAL_PATHSPECS": "1"}
    if how == "missing":
        git.os.environ["PATH"] = str(box.bin)
    elif how:
        break_git(box, how)
        monkeypatch.setattr(git, "SECONDS", 0.02 if how == "slow" else 20)
    assert answers(project) == answers(box.root / "tree") == []
    assert [git.is_unignored(str(project / name)) for name in ("docs/kept.log", "kept.log")] == [True, False]
    assert git.is_ignored(str(project / "docs/a.log")) == (not how)


@pytest.mark.parametrize("layout", ["--index-version=4", "--split-index"])
def test_an_index_that_leaves_doubt_is_an_error(box, project, layout):
    box.git("update-index", layout)
    assert answers(project) == []
    break_git(box, "refusing")
    for question in (lambda: git.is_tracked(str(project / ".env")), lambda: git.tracked_below(str(project), ["a"])):
        with pytest.raises(git.NoAnswerError, match=r"dubious ownership.*git status"):
            question()


@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_history_waits_until_git_says_whose_it_is(box, is_tracked):
    history, rule = write(box.project / ".aider.chat.history.md", ""), "Fares are in whole cents."
    if is_tracked:
        commit(box)
    init(box, "aider")
    box.git("update-index", "--index-version=4")
    write(box.project / ".aider.input.history", f"\n# 2026-01-01 10:00:01\n+remember: {rule}\n")
    write(
        history,
        f"\n# aider chat started at 2026-01-01 10:00:00\n\n#### remember: {rule}  \n\nOK.\n\n> Tokens: 1 sent\n",
    )
    script = break_git(box, "killed")
    box.sla("remember", "Mine.")
    assert texts(box) == ["Mine."] and queued(box) == [] and box.json("search", "fares") == []
    assert "stays unread for now: git gave no answer" in box.json("status")["last_fault"]
    script.unlink()
    assert (rule in texts(box)) != is_tracked


def test_no_tracked_file_is_overwritten_while_git_is_broken(box):
    init(box, "claude-code", "cursor")
    box.git("add", "--force", ".claude/skills/sla-proposals", ".cursor")
    commit(box)
    page = write(box.project / "index.html", "<p>Ours.</p>")
    commit(box)
    script = break_git(box, "killed")
    assert "already exists" in fails(box, "report", "--html", page) and read(page) == "<p>Ours.</p>"
    box.sla("uninstall", "--yes")
    script.unlink()
    assert changed(box) == []
