"""The line that sla installs, fired by Debian's cron, with a real agent and a scripted model."""

import json

import pytest

from tests.schedule.schedulers import ODD_NAME, later
from tests.support.agents import Agents
from tests.support.model import Model, Say
from tests.support.product import init, remember, texts, told, tree, write
from tests.support.reviewing import wait_until

JUST_BEFORE_NINE_ON_A_MONDAY = "2030-01-07 08:59:59"
KEEPER = "You are the memory keeper"
GONE = "Seed the database with `scripts/seed.sh`."
WRONG, RIGHT = "The API listens on port 8080.", "The API listens on port 8443."
TRUE = "Write commit messages in the imperative."


@pytest.fixture
def model(box):
    server = Model()
    yield server
    box.settle()
    server.close()


def commit(box, message):
    box.git("add", "--all")
    box.git("commit", "--quiet", "--message", message)


def let_the_store_rot(box, model):
    """The model corrects the port, and archives the fact about the script that is gone."""
    seed, server = write(box.project / "scripts/seed.sh", "echo seed\n"), box.project / "api/server.py"
    write(server, "PORT = 8080\n")
    commit(box, "Add the API")
    gone, wrong, _ = (remember(box, text, "--type=project") for text in (GONE, WRONG, TRUE))
    seed.unlink()
    write(server, "PORT = 8443\n")
    commit(box, "Move the API, and drop the seed script")
    judgment = {"op": "archive", "id": gone, "reason": "scripts/seed.sh was deleted."}
    correction = {"op": "correct", "id": wrong, "text": RIGHT}
    model.aside(KEEPER, Say(json.dumps({"operations": [judgment, correction]})))


def fire(box, cron):
    with cron.running(at=JUST_BEFORE_NINE_ON_A_MONDAY):
        wait_until(lambda: any(map(box.json("schedule").get, ("last_run", "last_error"))))
        state = box.json("schedule")
    assert box.settle() and not state["last_error"]
    return state


def test_cron_cleans_a_rotten_store_and_undo_restores_every_byte(box, cron, model):
    home, settings = box.root / ODD_NAME, box.root / "moved config/settings.json"
    Agents(box, model)["claude-code"]
    box.env |= {"SLA_HOME": str(home), "CLAUDE_CONFIG_DIR": str(settings.parent)}
    write(
        settings, json.dumps({"env": {name: box.env.pop(name) for name in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_TMPDIR")}})
    )
    assert "It uses Claude Code" in init(box).stdout
    let_the_store_rot(box, model)

    def store():
        """Every file but the books, which only grow."""
        found = tree(home / "profiles", without=("activity", "cache", "events", "journal", "keeper", "review.json"))
        return {path: entry for path, entry in found.items() if entry[1] is not None}

    rotten = store()
    assert fire(box, cron)["last_run_complete"]
    assert sorted(texts(box)) == [RIGHT, TRUE] and GONE in texts(box, "--archived")
    assert GONE in model.wait_for(KEEPER).text
    box.sla("undo")
    assert store() == rotten


def test_with_a_key_in_the_shell_the_next_agent_does_the_models_part(box, cron, model):
    Agents(box, model)["claude-code"]
    init(box)
    let_the_store_rot(box, model)
    assert not fire(box, cron)["last_run_complete"]
    assert sorted(texts(box)) == [GONE, WRONG, TRUE] and model.requests == []
    told(box, env=later(1))  # By then the pause after the failed call is over.
    assert box.settle(timeout=120) and box.json("schedule")["last_run_complete"]
    assert sorted(texts(box)) == [RIGHT, TRUE]
