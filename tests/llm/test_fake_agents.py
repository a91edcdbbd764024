"""What the real agents cannot show here, with programs that stand in for them."""

import json
import shutil
import sys

import pytest

from tests.support.asking import ask, configure
from tests.support.product import read, tree, write

CURSOR = """
slug = re.sub("[^A-Za-z0-9]+", "-", os.getcwd()).strip("-")
for part in (f"projects/{slug}/agent-transcripts/chat-1234", "chats/some-hash/chat-1234"):
    os.makedirs(os.path.expanduser(f"~/.cursor/{part}"))
note(arguments=sys.argv[1:], prompt=sys.stdin.read(), config=json.load(open(".cursor/cli.json")))
print(json.dumps({"type": "result", "result": 'Well.{"operations": [1]}', "session_id": "chat-1234"}))
"""


def fake(box, name, body):
    """Returns a function that reads what the program passed to `note`."""
    seen = box.root / "seen.json"
    header = (
        f"#!{sys.executable}\nimport json, os, re, sys\nnote = lambda **x: json.dump(x, open({str(seen)!r}, 'w'))\n"
    )
    write(box.bin / name, header + body).chmod(0o755)
    return lambda: json.loads(read(seen))


def test_cursor_answers_in_ask_mode_and_its_history_is_removed(box):
    seen = fake(box, "cursor-agent", CURSOR)
    write(box.home / ".cursor/projects/mine/agent-transcripts/a/a.jsonl", "{}")
    write(box.home / ".cursor/chats/some-hash/mine/store.db", "")
    before = tree(box.home)
    configure(box, model="cursor=small")

    reply = ask(box, "cursor", "A zèbre.")

    assert reply["operations"] == [1] and reply["estimated"]
    arguments = " ".join(seen()["arguments"])
    assert arguments.startswith("-p --mode ask --trust") and arguments.endswith("--model small")
    assert seen()["prompt"].endswith("A zèbre.") and "Shell(*)" in seen()["config"]["permissions"]["deny"]
    assert tree(box.home) == before


@pytest.mark.parametrize(
    ("body", "is_outage"),
    [("sys.exit('Error: Authentication required.')", True), ("print('Workspace Trust Required')", False)],
)
def test_cursor_fails_without_its_result_record(box, body, is_outage):
    fake(box, "cursor-agent", body)
    assert ask(box, "cursor")["is_outage"] == is_outage


def test_another_program_called_agent_is_told_nothing(box):
    seen = fake(box, "agent", "note(prompt=sys.stdin.read())")
    assert "is not Cursor's CLI" in ask(box, "cursor")["error"]
    assert seen() == {"prompt": ""}


def test_aider_borrows_a_tracked_config_only_for_its_own_conversations(box):
    seen = fake(box, "aider", "note(**{name: open(name).read() for name in os.listdir()})")
    write(box.project / ".aider.conf.yml", "openai-api-base: theirs\nupgrade: true\nset-env: [BROWSER=x]\n")
    box.git("add", ".aider.conf.yml")
    write(box.project / ".env", "export OPENAI_API_KEY='mine'\nLD_PRELOAD=x\n")
    configure(box, agent="aider", model="default")
    ask(box, "codex")
    assert seen() == {".env": "OPENAI_API_KEY='mine'\n"}
    ask(box, "aider")
    assert seen()[".aider.conf.yml"] == "openai-api-base: theirs\n"
    shutil.rmtree(box.project)
    ask(box, "aider", cwd=box.home)
    assert seen() == {}


def test_opencode_without_a_small_model_takes_the_newest_small_one_of_its_provider(box):
    models = {
        "a/big": {"family": "claude-opus", "cost": {"input": 5}},
        "a/new": {"family": "claude-haiku", "cost": {"input": 1}, "release_date": "2026-01-01"},
        "a/old": {"family": "claude-haiku", "cost": {"input": 1}, "release_date": "2025-01-01"},
        "a/dear": {"family": "gemini-flash", "cost": {"input": 9}},
    }
    listing = "".join(f"{name}\n{json.dumps(model, indent=2)}\n" for name, model in models.items())
    printed = {"debug": '{"model": "a/big"}', "models": listing, "run": '{"type": "tool_use"}'}
    seen = fake(box, "opencode", f"note(arguments=sys.argv)\nprint({printed!r}[sys.argv[1]])")
    assert "tried to use a tool" in ask(box, "opencode")["error"]
    assert seen()["arguments"][-2:] == ["--model", "a/new"]
