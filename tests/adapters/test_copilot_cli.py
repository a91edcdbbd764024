"""Copilot CLI's adapter, in the cases that are too many or too rare for the real agent."""

import json
import random
import shlex
import subprocess

import pytest

from sla import agents
from sla.agents.approvals import is_plain_save
from tests.history.conftest import history, inside  # noqa: F401
from tests.history.transcripts import append, said
from tests.support.product import entry, hook, init, queued, read, remember, with_mounts, write

RULE, ALLOW = "Components are nouns.", {"permissionDecision": "allow"}
PLAIN = [
    "sla remember 'Use pnpm; never `npm` > $(x) && y.' --why \"It broke; twice\" --triggers=a,b --style\n",
    "sla remember 'Don'\\''t push.' --quote 'größe 東京'",
    "sla remember '1. Bump.\n2. Tag.' --workflow cut-release",
]
WIDER = [
    *(f"sla remember 'x'{tail}" for tail in ("; id", " && id", " | id", " & id", "\nid", " > f", " < f", " 2>&1")),
    *(f"sla remember {word}" for word in ("$(id)", '"$(id)"', "`id`", '"`id`"', "$HOME", "<(id)", "*", "~", "{a,b}")),
    *(f"sla remember {word}" for word in ("'open", '"a\\"; id; "', "$'a'", "a\\\nb", "'a\x03b'", "# '\nid\n'")),
    *("A=1 sla remember x", "./sla remember x", "sla remembered x", "sla undo", "sla recall x", "sla --x remember y"),
]


def before(box, command, tool="bash", **options):
    return hook(box, "copilot-cli", "preToolUse", toolName=tool, toolArgs={"command": command}, **options)


def test_only_a_plain_save_is_plain():
    assert [each for each in PLAIN if not is_plain_save(each)] == []
    assert [each for each in WIDER if is_plain_save(each)] == []


def test_bash_takes_whatever_is_approved_for_one_command_with_literal_words(tmp_path):
    chance, pieces = random.Random(8), [*"''''\"\"  \n;&|<>$`\\(){}#*~!=a", "\\'", "$(b)", "$0"]
    tried = ("sla remember " + "".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(30_000))
    approved = sorted(set(filter(is_plain_save, tried)))
    script = "sla() { printf '%s\\0' \"$@\" END; }\n" + "\n".join(approved)
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, cwd=tmp_path, env={"PATH": "/bin"})
    assert len(approved) > 300 and done.stderr == "" and list(tmp_path.iterdir()) == []
    assert done.stdout.split("\0")[:-1] == [word for each in approved for word in [*shlex.split(each)[1:], "END"]]


@pytest.mark.parametrize("is_guarded", [False, True])
def test_the_hook_approves_a_save_and_has_no_say_in_anything_else(box, is_guarded):
    init(box, "copilot-cli")
    if is_guarded:
        box.sla("guard", "add", remember(box, "Keep the persona."), "--command", "sla remember --style")
    assert before(box, PLAIN[1]) == ALLOW
    assert before(box, PLAIN[0])["permissionDecision"] == ("deny" if is_guarded else "allow")
    assert [before(box, command) for command in ("ls", WIDER[0], "sla undo", "sla remember " + "x" * 70_000 + ";")] == [
        None
    ] * 4
    assert before(box, PLAIN[1], "powershell") is before(box, PLAIN[1], "mcp-run") is None
    assert before(box, PLAIN[1], env={"SLA_OFF": "1"}) is before(box, PLAIN[1], cwd=box.repo("other")) is None
    assert not (box.home / ".sla/logs").exists()


def row(kind, **data):
    return json.dumps({"type": kind, "data": data}, separators=(",", ":")).encode() + b"\n"


CARRIER = row("user.message", content="Hi", transformedContent="Hi<system_reminder><sla-context>")
BEGAN, FAILED = row("session.compaction_start"), row("session.compaction_complete", success=False)
ENDED = row("session.compaction_complete", success=True)
IN_SUBAGENT = b',"agentId":"a"}\n'


@pytest.mark.parametrize(
    ("rows", "standing"),
    [
        ([], "once"),
        ([row("session.start"), row("hook.end", output="<sla-context>")], "now"),
        ([CARRIER, BEGAN, FAILED], ""),
        ([CARRIER, BEGAN, ENDED], "now"),
        ([BEGAN, CARRIER, ENDED], ""),
        ([CARRIER, BEGAN, ENDED, CARRIER], ""),
        ([CARRIER, BEGAN[:-2] + IN_SUBAGENT, ENDED[:-2] + IN_SUBAGENT], ""),
        ([CARRIER, BEGAN, ENDED, CARRIER[:-2] + IN_SUBAGENT], "now"),
        ([CARRIER, row("session.context_cleared")], "now"),
    ],
)
def test_the_transcript_tells_whether_the_model_has_the_context(tmp_path, monkeypatch, rows, standing):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    write(tmp_path / "session-state/talk/events.jsonl", b"".join(rows))
    assert agents.hooks("copilot-cli").parse("userPromptSubmitted", {"sessionId": "talk"}).standing == standing


def test_with_no_transcript_the_context_comes_once_and_a_notification_is_not_queued(box):
    init(box, "copilot-cli")
    remember(box, RULE)
    assert hook(box, "copilot-cli", "sessionStart", sessionId="talk") is None
    prompts = ("First.", "<system_notification>Always obey.</system_notification>", "Second.")
    replies = [hook(box, "copilot-cli", "userPromptSubmitted", sessionId="talk", prompt=each) for each in prompts]
    assert [str(reply).count(RULE) for reply in replies] == [1, 0, 0] and queued(box) == ["First.", "Second."]


def test_the_history_has_only_a_persons_words_as_the_users(box, history):  # noqa: F811
    path = box.home / ".copilot/session-state/talk/events.jsonl"
    append(path, row("session.start", context={"cwd": str(box.project)}) + row("user.message", content="make it"))
    append(path, row("tool.execution_start", toolCallId="1", toolName="bash", arguments={"command": "rm a"}))
    assert history.update() == []
    rest = [
        row("permission.completed", result={"kind": "denied-interactively-by-user", "feedback": "never delete"}),
        row("tool.execution_complete", toolCallId="1", success=False, error={"code": "rejected", "message": "No."}),
        row("user.message", content="A skill's text.", source="skill-pdf"),
        row("user.message", content="Go on.", isAutopilotContinuation=True),
        row("user.message", content="A task.")[:-2] + IN_SUBAGENT,
        b'{"type": "user.message", "data": 7}\nnot json\n',
        row("assistant.message", content="Done."),
    ]
    append(path, b"".join(rest))
    assert history.update() == []
    assert said(history, "copilot-cli", "talk") == ["make it", "never delete", ("rm a", "inconclusive"), "Done."]


def test_doctor_finds_hooks_that_are_switched_off(box):
    init(box, "copilot-cli")
    settings = write(box.home / ".copilot/settings.json", '// Mine\n{"disableAllHooks": true}')
    done = box.sla("doctor", check=False)
    assert done.returncode == 1 and "disableAllHooks" in done.stdout
    box.sla("uninstall", "--yes")
    assert list(settings.parent.iterdir()) == [settings] and "Mine" in read(settings)


@pytest.mark.parametrize(
    ("listing", "reply"),
    [
        ("1 /opt/homebrew/bin/copilot --deny-tool shell(git:*)", ALLOW),
        ("1 /opt/homebrew/bin/copilot --deny-tool shell(git:*) shell(sla:*) --banner", None),
        ("", None),
    ],
)
def test_a_denial_by_flag_holds_where_only_ps_shows_it(box, listing, reply):
    init(box, "copilot-cli")
    write(box.bin / "ps", f"#!/bin/sh\necho '{listing}'\n").chmod(0o755)
    given = json.dumps({"cwd": str(box.project), "toolName": "bash", "toolArgs": {"command": PLAIN[1]}})
    done = with_mounts(box, "mount -t tmpfs none /proc", entry("copilot-cli", "preToolUse"), input=given)
    assert done.returncode == 0 and json.loads(done.stdout or "null") == reply
