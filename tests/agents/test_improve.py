"""`sla improve` with a real agent as its workers, several at once, reading that agent's real transcript."""

import json

import pytest

from tests.support.improving import STEPS, finding
from tests.support.model import Say
from tests.support.product import init, write

SAID = "you forgot the changelog again"


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode", "aider"])
def test_each_agent_studies_its_own_conversations_and_setup(box, agents, model, name):
    agent = agents[name]
    write(box.project / "AGENTS.md", "Indent with tabs.\n")
    init(box, name, args=["--no-review"])
    box.sla("config", "set", "review.headless", "true")
    agent.ask(SAID, Say("Sorry about that."))
    for step, phrase in STEPS.items():
        model.aside(phrase, Say(json.dumps({"operations": [finding("It is forgotten.", SAID)] * (step == "read")})))
    run = box.json("improve", timeout=300)
    assert (run["calls"], run["coverage"]["errors"], run["dropped"]) == (4, [], [])
    assert [(e["agent"], e["quote"]) for each in run["watching"] for e in each["evidence"]] == [(name, SAID)]
    assert "Indent with tabs." in model.wait_for(STEPS["audit"]).text
    assert box.json("improve")["calls"] == 0
