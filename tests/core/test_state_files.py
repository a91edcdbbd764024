"""A state file that is cut short, empty or of the wrong shape causes no traceback, and costs no fact."""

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
    "improve folder list",
    "improve status",
    "review",
    "keeper --no-model --dry-run",
    "remember Anything.",
    "forget anything --purge",
]
# Files that the recorded store happens to lack.
OTHERS = {
    "skill-homes.json": {"codex": ["/nowhere"]},
    "schedule/runs.json": {"ended": 1, "done": 1, "error": "", "tries": 1, "week": 1},
    "profiles/default/sync/last.json": {"last_sync": "", "conflicts": [{"kind": "fact", "ids": ["a"], "folder": "/"}]},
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


def wrong_type(depth, wrong):
    return lambda text: json.dumps(replaced(json.loads(text), depth, wrong))


DAMAGE = {
    "empty": lambda text: "",
    "cut short": lambda text: text[: len(text) // 2],
    "empty object": wrong_type(0, {}),
    "list": wrong_type(0, [1]),
    "text at depth 1": wrong_type(1, "text"),
    "list at depth 1": wrong_type(1, [1]),
    "number at depth 2": wrong_type(2, 7),
    "list at depth 2": wrong_type(2, [{}]),
    "null at depth 3": wrong_type(3, None),
}


def test_a_byte_order_mark_is_no_damage(box):
    keeping.unpack(box, STORE)
    commands = [("log", "--all"), ("ledger",), ("skill", "list", "--archived"), ("improve", "folder", "list")]
    before = [box.json(*command) for command in commands]
    for path in (box.home / ".sla").rglob("*.json"):
        write(path, "\ufeff" + read(path))
    assert [box.json(*command) for command in commands] == before
    box.sla("uninstall", "--all", "--yes")


@pytest.mark.parametrize("how", DAMAGE)
def test_every_state_file(box, how):
    keeping.unpack(box, STORE)
    Reviewer(box)
    home, facts = box.home / ".sla", texts(box)
    for name, value in OTHERS.items():
        write(home / name, json.dumps(value))

    def damage(path):
        write(path, DAMAGE[how](read(path)))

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
