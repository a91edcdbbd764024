"""The runner, with `review.command` as its model."""

import json
import os
import shlex
import signal
import sys

import pytest

from tests.support.asking import ask, command_line, configure
from tests.support.product import files_holding, read, write

ANSWER = """echo '{"operations": [1]}'"""
# Outlasts the sandbox's timeout, so `settle` tells whether it was killed.
LINGER = "sleep 100"


def test_a_command_gets_the_prompt_on_stdin_and_nothing_of_its_parent(box):
    seen = box.root / "seen.json"
    script = f"""#!{sys.executable}
import json, os, sys
held = [each for each in range(3, 64) if os.path.exists(f"/dev/fd/{{each}}")]
facts = sys.stdin.read(), sys.argv[1:], dict(os.environ), os.listdir(), os.stat(".").st_mode & 0o777, held, os.getsid(0)
json.dump([*facts, os.getpgid(0)], open({str(seen)!r}, "w"))
print('{{"operations": []}}')
"""
    program = write(box.home / "my tools/it's a reviewer", script)
    program.chmod(0o755)
    configure(box, command=str(program), agent="aider")
    marks = ["CLAUDECODE", "CLAUDE_CODE_MESSAGING_TOKEN", "CODEX_THREAD_ID", "OPENCODE", "CURSOR_AGENT", "AI_AGENT"]
    logins = {"ANTHROPIC_API_KEY": "a", "CLAUDE_CODE_OAUTH_TOKEN": "b", "CODEX_HOME": "c"}

    reply = ask(box, prompt="A zèbre.", env=dict.fromkeys(marks, "1") | logins)

    assert reply == {"operations": [], "tokens_in": 8, "tokens_out": 5, "estimated": True, "model": ""}
    prompt, arguments, variables, names, mode, held, session, group = json.loads(read(seen))
    assert (prompt, arguments, names, mode, held) == ("[sla background task]\nA zèbre.", [], [], 0o700, [])
    assert session == group
    assert not variables.keys() & marks and variables.items() >= (logins | {"SLA_REVIEW": "1"}).items()
    assert list(box.tmp.iterdir()) == []


def test_a_call_starts_no_other(box):
    configure(box, command=f"touch {box.root}/ran")
    assert "SLA_REVIEW" in ask(box, env={"SLA_REVIEW": "1"})["error"]
    assert not (box.root / "ran").exists()


@pytest.mark.parametrize("command", [ANSWER, f"cat; {ANSWER}", f"exec 3<&0; {LINGER} <&3 & {ANSWER}"])
def test_a_command_may_ignore_or_echo_a_long_prompt_and_leave_a_child(box, command):
    configure(box, command=command)
    assert ask(box, prompt='Like {"operations": [2]}.\n' * 20_000)["operations"] == [1]
    assert box.settle()


@pytest.mark.parametrize(
    ("command", "words", "is_outage"),
    [
        ("cat", "only the prompt", False),
        ("echo 'I will not. A 429 or a bad API key is no lesson.'", "held no", False),
        ("""echo '{"operations": [{"op"'""", "broken", False),
        (f"{ANSWER}; exit 3", "exit code 3", False),
        ("kill -9 $$", "killed by signal 9", False),
        ("cat >&2; exit 1", "exit code 1", False),
        ("echo 'File x.py, line 429, in main' >&2; exit 1", "line 429", False),
        ("echo 'Error 400: prompt is too long' >&2; exit 1", "too long", False),
        ("yes", "printed more than", False),
        ("no-such-program", "could not be run", True),
        ("sh review.sh", "full paths|could not be run", True),
        ("echo 'HTTP 401' >&2; exit 1", "no login", True),
        ("echo '429 Too Many Requests'; exit 1", "limit", True),
        ("""echo '{"type": "error", "error": {"type": "rate_limit_error"}}'""", "limit", True),
        ("echo 'curl: (22) The requested URL returned error: 503' >&2; exit 22", "could not reach", True),
        ("echo 'curl: (6) Could not resolve host' >&2; exit 6", "could not reach", True),
    ],
)
def test_a_failure_says_whether_the_prompt_can_be_to_blame(box, command, words, is_outage):
    configure(box, command=command)
    failure = ask(box, prompt='We got HTTP 429, a rate limit. Reply like {"operations": []}')
    assert any(each in failure["error"] for each in words.split("|")), failure
    assert failure["is_outage"] == is_outage


def test_prose_still_costs_tokens(box):
    configure(box, command="echo Sorry, no.")
    failure = ask(box)
    assert failure["tokens_in"] > failure["tokens_out"] > 0 and "Sorry" not in failure["error"]


def test_an_error_is_one_line_with_no_secret(box):
    token = "ghp_" + "a1" * 18
    configure(box, command=f'printf "\\033[31mRejected\\n$MY_KEY and {token}\\n" >&2; seq 500 >&2; exit 1')
    error = ask(box, env={"MY_KEY": "plainwords"})["error"]
    assert "Rejected [redacted] and [redacted]" in error and error.isprintable() and len(error) < 400


def test_the_deadline_kills_the_whole_group(box):
    configure(box, command=f"trap '' TERM; {LINGER} & {LINGER}", timeout=1)
    failure = ask(box)
    assert "review.timeout" in failure["error"] and not failure["is_outage"]
    assert box.settle()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_sla(box, number):
    os.mkfifo(started := box.root / "started")
    configure(box, command=f"cat > prompt; {LINGER} & echo > {shlex.quote(str(started))}; wait")
    with box.start(*command_line(box)) as process:
        process.stdin.write("Private words.")
        process.stdin.close()
        started.read_text()
        assert files_holding(box.tmp, "Private words.")
        os.killpg(process.pid, number)
    assert box.settle()
    assert list(box.tmp.iterdir()) == []


def test_a_folder_that_a_power_cut_left_is_removed_later(box):
    old, running, foreign = (box.tmp / f"sla-call-{name}" for name in ("a" * 12, "b" * 12, "notes"))
    for folder in (old, running, foreign):
        write(folder / "message.txt", "Words.")
    for folder in (old, foreign):
        os.utime(folder, (0, 0))
    configure(box, command=ANSWER, timeout=0)
    assert ask(box)["operations"] == [1]
    assert set(box.tmp.iterdir()) == {running, foreign}
