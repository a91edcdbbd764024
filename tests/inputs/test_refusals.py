"""At a limit an input is taken, and beyond it refused with the limit's number. Nothing waits on a pipe or a device."""

import json
import os
import re
import stat

import pytest

from sla.agents.splice import formats
from sla.core import config
from sla.learn.inbox import items
from sla.runtime import files
from sla.store import fact_file, facts, skills
from tests.support.in_process import run
from tests.support.product import facts_folder, fails, init, profile, read, remember, told, write


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("sla inbox add", items.MAX_BYTES),
        ("sla inbox add /dev/stdin", items.MAX_BYTES),
        ("sla skill new ship --description 'Use when.'", skills.MAX_FILE_BYTES),
        ("sla keeper --apply", 1_000_000),
    ],
)
def test_endless_stdin_is_refused_and_a_closed_one_is_empty(box, command, limit):
    init(box, args=["--no-review"])
    endless, closed = (box.run("sh", "-c", line, check=False) for line in (f"yes | {command}", f"{command} <&-"))
    assert (endless.returncode, closed.returncode) == (1, 1)
    assert f"over {limit:,} bytes" in endless.stderr and "bug" not in closed.stderr


def test_each_side_of_a_limit(box, inside):
    init(box, args=["--no-review"])
    commands = {
        facts.MAX_CHARACTERS: lambda size: run("remember", "a" * size),
        items.MAX_BYTES: lambda size: run("inbox", "add", write(box.tmp / "note", "a" * size)),
        config.MAX_CHARACTERS: lambda size: run("config", "set", "review.model", "a" * size),
        config.MAX_NUMBER: lambda size: run("config", "set", "keeper.unused_days", size),
    }
    for limit, command in commands.items():
        assert not command(limit).startswith("Error") and f"{limit:,}" in command(limit + 1)
    assert json.loads(run("keeper", "--no-model", "--json"))["findings"] == []
    assert "aaa" in run("log", "--limit", 10**30)


def test_an_oversized_edit_is_refused_and_kept(box):
    init(box, args=["--no-review"])
    id = remember(box, "Use pnpm.")
    editor = f"sh -c 'yes | head -c {fact_file.MAX_FILE_BYTES} >> \"$0\"'"
    assert "over 256,000 bytes" in fails(box, "edit", id, env={"EDITOR": editor})
    assert box.json("show", id)["text"] == "Use pnpm." and len(list(box.home.glob(".sla/drafts/*"))) == 1


@pytest.mark.parametrize(
    ("name", "limit"), [(".sla/config.toml", config.MAX_BYTES), (".claude/settings.json", formats.MAX_BYTES)]
)
def test_a_config_that_is_huge_or_a_pipe_is_named_and_left_alone(box, name, limit):
    def refusal():
        return fails(box, "init", "--yes", "--agent=claude-code", timeout=60)

    path = write(box.home / name, " " * (limit + 1))
    assert f"over {limit:,} bytes" in refusal()
    os.truncate(path, 10**11)  # Sparse. Reading it would fill the memory.
    assert path.name in refusal()
    path.unlink()
    os.mkfifo(path)
    assert re.search(f"{path.name}.*: it is a pipe", refusal()) and stat.S_ISFIFO(path.stat().st_mode)


def test_a_device_is_not_read_and_a_pipe_is_not_replaced(tmp_path):
    assert files.read(os.devnull) == b""
    with pytest.raises(files.RefusedError):
        files.read("/dev/zero")
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(files.RefusedError):
        files.replace(str(pipe), b"x")
    with pytest.raises(OSError, match="No such device"):
        files.append(str(pipe), b"x")


def test_pipes_among_the_files_that_people_write_stop_nothing(box):
    init(box, args=["--no-review"])
    remember(box, "Use pnpm.")
    pipes = [
        facts_folder(box) / "a.md",
        *(profile(box) / name for name in ("SOUL.md", "skills/a/SKILL.md", "inbox/a.md")),
    ]
    pipes += [box.project / name for name in ("CLAUDE.md", "AGENTS.md", "Makefile", ".sla/memory/a.md", "note.md")]
    for pipe in pipes:
        write(pipe, "").unlink()
        os.mkfifo(pipe)
    assert "Use pnpm." in told(box) and "Use pnpm." in box.sla("context", timeout=60).stdout
    assert box.json("keeper", "--no-model", timeout=60)["findings"] == box.json("inbox", "list", timeout=60) == []
    assert "is empty" in fails(box, "inbox", "add", "note.md", timeout=60)
    added = box.run("bash", "-c", "sla inbox add --json <(sleep 1; echo Late note.)").stdout
    assert json.loads(added)["text"] == "Late note.\n"


def test_a_hook_outlasts_endless_input(box):
    init(box, args=["--no-review"])
    done = box.run("sh", "-c", 'yes | "$HOME/.sla/hook" claude-code UserPromptSubmit', timeout=60)
    log = "".join(map(read, box.home.glob(".sla/logs/*")))
    assert done.stdout == "" and ("over 64,000,000 bytes" in log or "gave up" in log)
