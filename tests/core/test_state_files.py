"""A state file that holds JSON of the wrong shape causes no traceback, and costs no fact."""

import json
from pathlib import Path

import pytest

from tests.releases import keeping
from tests.support.product import hook, read, texts, told, write
from tests.support.reviewing import Reviewer

STORE = Path(__file__).parent.parent / "releases/stores/0.1.0.json"
COMMANDS = [
    "status",
    "log --all",
    "report",
    "ledger",
    "proposals",
    "schedule",
    "skill list --archived",
    "review",
    "keeper --no-model --dry-run",
    "remember Anything.",
    "forget anything --purge",
]
# Files that the recorded store happens to lack.
OTHERS = {
    "skill-homes.json": {"codex": ["/nowhere"]},
    "schedule/runs.json": {"ended": 1, "done": 1, "error": "", "tries": 1, "week": 1},
    "spool/1-a.json": {"id": "a", "folder": "/", "agent": "codex", "conversation": "a", "save": {"text": "A."}},
}


def replaced(value, depth, wrong):
    """With `wrong` in place of everything that lies this deep."""
    if depth == 0:
        return wrong
    if isinstance(value, dict):
        return {key: replaced(item, depth - 1, wrong) for key, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, depth - 1, wrong) for item in value]
    return value


def assert_no_traceback(box, command):
    done = box.sla(*command.split(), check=False)
    assert "Traceback" not in done.stderr and "a bug in sla" not in done.stderr, (command, done.stderr)


@pytest.mark.parametrize(
    ("depth", "wrong"), [(0, {}), (0, [1]), (1, "text"), (1, [1]), (2, 7), (2, [{}]), (3, None)], ids=str
)
def test_every_state_file(box, depth, wrong):
    keeping.unpack(box, STORE)
    Reviewer(box)
    home, facts = box.home / ".sla", texts(box)
    for name, value in OTHERS.items():
        write(home / name, json.dumps(value))

    def damage(path):
        write(path, json.dumps(replaced(json.loads(read(path)), depth, wrong)))

    # A refusal over one of these two would hide what the others do.
    for path in set(home.rglob("*.json")) - {home / "projects.json", home / "installed.json"}:
        damage(path)
    assert "pnpm" in told(box) and hook(box, "claude-code", "UserPromptSubmit", prompt="hello") and box.settle()
    for command in COMMANDS:
        assert_no_traceback(box, command)
    assert set(facts) <= set(texts(box))
    assert not (home / "outage-drain").exists()
    damage(home / "installed.json")
    for command in ("status", "init --yes --no-schedule", "uninstall --all --yes"):
        assert_no_traceback(box, command)
