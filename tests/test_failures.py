"""The ways in which such a tool fails that no feature's own tests cover. docs/failures.md has the whole list."""

import json
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from sla.runtime import turns
from tests.keeper.test_keeper import rot
from tests.support.product import (
    ALL_AGENTS,
    AS_MODEL,
    facts_folder,
    files_holding,
    hook,
    init,
    profile,
    queued,
    read,
    remember,
    say,
    texts,
    told,
    tree,
    write,
)
from tests.support.reviewing import Reviewer, lesson, wait_until

ROOT = Path(__file__).parent.parent
RULE = "Größe 東京 😀 stays text."
KEY = "sk-ant-api03-" + "Zx9Qw3Er7Ty1" * 4


def test_every_test_that_the_page_names_exists():
    rows = re.findall(r"(?m)^\| (?!Fault \|)(.+?) \| (.+) \|$", read(ROOT / "docs/failures.md"))
    assert len(rows) > 30
    for fault, cell in rows:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", cell)
        assert named and len(named) == cell.count("`") // 2, fault
        for path, name in named:
            assert f"\ndef {name}(" in read(ROOT / "tests" / path), f"{path} has no {name}"


@pytest.mark.parametrize("config", ["model: x\n", "load: mine.txt\nnotifications-command: beep\n"], ids=range(2))
@pytest.mark.parametrize("has_record", [True, False])
def test_a_second_init_knows_its_entries_without_their_markers(box, config, has_record):
    write(box.home / ".codex/AGENTS.md", "Mine.\n")
    write(box.project / ".aider.conf.yml", config)
    init(box, "codex", "aider", "cursor")
    stripped = {}
    for path in (box.home / ".codex/AGENTS.md", box.project / ".aider.conf.yml", box.project / ".git/info/exclude"):
        stripped[path] = re.sub(r"(?m)^(<!--|# (begin|end) sla).*\n|  # (added by )?sla.*", "", read(path))
        assert stripped[path] != read(path)
        write(path, stripped[path])
    if not has_record:
        (box.home / ".sla/installed.json").unlink()
    init(box, "codex", "aider", "cursor")
    assert {path: read(path) for path in stripped} == stripped
    box.sla("uninstall", "--yes")
    # With neither a marker nor a record, the text may be the user's own.
    assert (read(box.home / ".codex/AGENTS.md") == "Mine.\n") == has_record


@pytest.mark.parametrize("own", [".sla", ".sla/gold.yml"])
def test_a_project_that_means_something_else_by_sla(box, own):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sla-check --hook sla"}]}]}}
    settings = write(box.home / ".claude/settings.json", json.dumps(theirs))
    sprung = box.root / "sprung"
    for name, content in {
        own: "uptime: 99.9\n",
        "sla/__init__.py": f"open({str(sprung)!r}, 'w')\n",
        ".cursor/rules/sla.mdc": "Answer tickets within a day.\n",
        ".claude/skills/sla-proposals/SKILL.md": "---\nname: sla-proposals\ndescription: Draft an SLA.\n---\nDraft.\n",
        ".aider.conf.yml": "# sla\nread: [sla-memory.md]  # sla\n",
    }.items():
        write(box.project / name, content)
    before = tree(box.project, without=())
    init(box, *ALL_AGENTS)
    say(box, f"remember: {RULE}", env={"PYTHONPATH": "."})
    assert box.settle() and RULE in told(box) and "uptime" not in told(box) and "sla-check" in read(settings)
    box.sla("keeper", "--no-model")
    box.sla("uninstall", "--yes")
    assert tree(box.project, without=()) == before and json.loads(read(settings)) == theirs and not sprung.exists()


def test_an_ignore_line_hides_no_file_of_the_same_name(box):
    before = tree(box.project)
    init(box, *ALL_AGENTS)
    ours = [path for path, (_, content) in tree(box.project).items() if content and path not in before]
    ours = [path for path in ours if not path.startswith(".git/")]
    assert len(ours) > 3 and box.git("status", "--porcelain", "-uall").stdout == ""
    for path in (path for path in ours if not path.endswith(".gitignore")):
        write(box.project / "src" / path, "Source.\n")
    assert box.git("ls-files", "--others", "--ignored", "--exclude-standard", "src").stdout == ""


def installed_commands(box):
    found = set()
    for name in (".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json"):
        found |= set(map(json.loads, re.findall(r'"command": (".*?[^\\]")', read(box.home / name))))
    return sorted(found)


@pytest.mark.parametrize(
    "launcher", ["#!/bin/sh\necho usage >&2; exit 2\n", "#!/gone/python\n", "if (", None], ids=range(4)
)
def test_every_installed_entry_exits_0_whatever_the_launcher_does(box, launcher):
    init(box, "claude-code", "codex", "cursor")
    path, commands = box.home / ".sla/hook", installed_commands(box)
    write(path, launcher) if launcher else path.chmod(0o600)
    assert len(commands) > 15
    for command in commands:
        done = box.run("sh", "-c", command, input="{}")
        assert done.stdout + done.stderr == ""


def test_a_hook_works_after_a_cd_and_with_no_path_and_ignores_a_wrong_call(box):
    init(box, "claude-code", "codex", "cursor")
    remember(box, RULE)
    (command,) = [each for each in installed_commands(box) if "claude-code SessionStart" in each]
    given, lost = json.dumps({"cwd": str(box.tmp)}), {"CLAUDE_PROJECT_DIR": box.project, "PATH": "/nowhere"}
    assert json.dumps(RULE)[1:-1] in box.run("/bin/sh", "-c", command, cwd=box.tmp, env=lost, input=given).stdout
    for arguments in (["--help"], ["nobody", "Stop"], ["claude-code"], ["claude-code", "NoSuchEvent"]):
        done = box.run(box.home / ".sla/hook", *arguments, input=given)
        assert done.stdout + done.stderr == ""


def start_hook(box, event, **options):
    command, variables = [box.home / ".sla/hook", "claude-code", event], box.environment(box.project)
    return subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options)


def test_a_detached_review_holds_none_of_the_agents_pipes(box):
    init(box)
    reviewer, gate = Reviewer(box), box.root / "gate"
    reviewer.answers(first=f"until [ -e '{gate}' ]; do sleep 0.05; done")
    say(box, "hello there")
    reading, writing = os.pipe()
    with start_hook(box, "SessionEnd", stderr=subprocess.PIPE, pass_fds=[writing]) as process:
        os.close(writing)
        try:
            process.communicate(json.dumps({"cwd": str(box.project), "session_id": "talk"}).encode(), timeout=60)
            wait_until(lambda: reviewer.prompts_so_far)
            os.set_blocking(reading, False)
            assert os.read(reading, 1) == b""  # It raises while any process holds the other end.
        finally:
            gate.touch()
            os.close(reading)


@pytest.mark.parametrize(("piece", "pause"), [(b"x" * 2**20, 0), (b"x", 0.1)], ids=["a flood", "a trickle"])
def test_input_without_an_end_is_given_up_on(box, piece, pause):
    init(box)
    sent, deadline = 0, time.monotonic() + 60
    with start_hook(box, "UserPromptSubmit") as process:
        with suppress(BrokenPipeError):
            process.stdin.write(b'{"prompt": "')
            while time.monotonic() < deadline:
                sent += process.stdin.write(piece)
                time.sleep(pause)
        assert time.monotonic() < deadline and sent < 70_000_000
        assert (process.wait(), process.stdout.read()) == (0, b"")


def test_a_rule_beyond_an_agents_own_cut_off_is_still_delivered(box):
    early, late = "Fares are in cents.", "Stops are sorted by name."
    filler = "".join(f"- Line {n} {'is padding ' * 3}.\n" for n in range(900))
    own = write(box.home / ".codex/AGENTS.md", filler)
    write(box.project / "AGENTS.md", f"- {early}\n{filler}- {late}\n")
    write(box.project / "CLAUDE.md", "Nothing.\n")
    notes = box.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(box.project)) / "memory/MEMORY.md"
    write(notes, f"- {early}\n" + "- x\n" * 200 + f"- {late}\n")
    init(box, "claude-code", "codex")
    for text in (early, late):
        remember(box, text)
    assert len(filler) > 32_768 and "sla context" in read(own)[:500]
    for agent in ("claude-code", "codex"):
        context = hook(box, agent, "SessionStart")["hookSpecificOutput"]["additionalContext"]
        assert late in context and early not in context


def test_a_store_far_over_the_budget_takes_a_correction(box):
    init(box)
    for number in range(600):
        write(facts_folder(box) / f"feedback_{number}.md", f"Platform {number} is swept before the first train.")
    old, new = remember(box, "The API port is 8080."), "The API port is 8443."
    say(box, "no, the API port is 8443")
    remember(box, new, "--replaces", old, "--quote=port is 8443", env=AS_MODEL)
    context = told(box, session_id="next")
    assert new in context and "8080" not in context and "lower-ranked" in context and len(context) < 10_000
    assert len(texts(box)) == 601


def test_the_clean_up_leaves_the_users_own_skills_alone(box):
    init(box, "claude-code", "codex")
    rot(box)
    homes = [box.home / ".claude/skills", box.project / ".claude/skills", profile(box) / "skills"]
    names = [f"old-{number}" for number in range(len(homes))]
    for home, name in zip(homes, names, strict=True):
        text = f"---\nname: {name}\ndescription: Use when importing.\n---\nRun `src/legacy.py`.\n"
        os.utime(write(home / name / "SKILL.md", text), (0, time.time() - 400 * 86_400))
    before = [tree(home / name) for home, name in zip(homes, names, strict=True)]
    fold = {"op": "fold", "skills": names, "name": "one", "description": "Use always.", "steps": ["Go."], "reason": "x"}
    Reviewer(box).answers(fold, *({"op": "archive", "id": name, "reason": "Unused."} for name in names))
    remember(box, "A fact, so that the model is asked.")
    assert box.json("keeper")["calls"] and box.json("proposals")
    assert [tree(home / name) for home, name in zip(homes, names, strict=True)] == before


def test_a_windows_code_page_and_two_byte_order_marks(box):
    box.env |= {"PYTHONIOENCODING": "cp1252", "LANG": "C"}
    init(box, "cursor", "claude-code")
    given = {"workspace_roots": [str(box.project)], "conversation_id": "c", "prompt": f"remember: {RULE}"}
    marked = "\ufeff" * 2 + json.dumps(given, ensure_ascii=False)
    reply = box.run(box.home / ".sla/hook", "cursor", "beforeSubmitPrompt", input=marked).stdout
    assert reply.isascii() and json.loads(reply)["continue"] and box.settle()
    assert RULE in box.sla("list").stdout and RULE in told(box) and RULE in read(box.project / ".cursor/rules/sla.mdc")


def test_a_key_is_in_no_log_and_no_file_is_open_to_others(box):
    umask = os.umask(0)
    try:
        init(box, *ALL_AGENTS)
        reviewer = Reviewer(box)
        reviewer.answers(reply=f"HTTP 401 for {KEY}", code=1)
        say(box, f"remember: deploy with {KEY}")
        box.sla("review", check=False)
        junk = write(box.home / f".sla/spool/{KEY}.json", "[]")  # The fault that this causes names the file.
        assert texts(box) == ["deploy with [redacted]"] and not junk.exists()
        box.sla("report", "--html")
        assert box.settle()
    finally:
        os.umask(umask)
    home = box.home / ".sla"
    assert all("[redacted]" in read(home / "logs" / name) for name in ("review.log", "faults.log"))
    assert files_holding(box.home, KEY[13:]) == [] and KEY[13:] not in told(box)
    assert [path for path, (mode, _) in tree(home).items() if mode & 0o077] == []


def test_the_copy_of_a_config_that_a_killed_init_leaves_is_private_and_soon_gone(box):
    write(box.home / ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}})).chmod(0o644)
    pending = box.home / ".sla/pending.json"
    for step in range(1, 40):
        init(box, fault=("kill", step), check=False)
        if pending.exists():
            break
    assert KEY in read(pending) and [path.stat().st_mode & 0o777 for path in (pending, pending.parent)] == [
        0o600,
        0o700,
    ]
    box.sla("status")
    assert files_holding(pending.parent, KEY) == []


def test_a_capture_that_fails_is_told_once_and_not_called_saved(box):
    init(box)
    obstacle = write(profile(box) / "queue", "not a folder")

    def prompt(text):
        reply = hook(box, "claude-code", "UserPromptSubmit", prompt=text)
        return reply["hookSpecificOutput"]["additionalContext"], reply.get("systemMessage")

    context, notice = prompt(f"remember: {RULE}")
    assert "sla remember" in context and turns.reminders()["saved"] not in context and "sla doctor" in notice
    assert prompt("hello")[1] is None
    assert all("queueing a turn" in box.sla(command, check=False).stdout for command in ("status", "doctor"))
    obstacle.unlink()
    assert prompt("mended")[1] is None and queued(box) == ["mended"]
    (profile(box) / "queue").rename(box.root / "queue")
    write(obstacle, "broken again")
    assert "sla doctor" in prompt("hello")[1]


def test_every_prompt_before_an_idle_is_reviewed(box):
    init(box, "opencode")
    reviewer, said = Reviewer(box), ["we indent with tabs", "now run the tests", "and then commit"]
    reviewer.answers(lesson("Indent with tabs.", said[0]))
    for number, text in enumerate(said):
        hook(box, "opencode", "chat.message", prompt=text, message_id=f"m{number}")
    for event in ("session.idle", "dispose"):
        hook(box, "opencode", event)
    (prompt,) = reviewer.prompts
    assert all(text in prompt for text in said) and texts(box) == ["Indent with tabs."]
