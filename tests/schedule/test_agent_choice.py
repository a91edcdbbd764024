"""Work that belongs to no conversation goes to the agent in most use, on a subscription if there is one."""

import json

from tests.schedule.schedulers import program
from tests.support.product import hook, init, read, remember, write

PROMPTS = {"claude-code": "UserPromptSubmit", "codex": "UserPromptSubmit", "cursor": "beforeSubmitPrompt"}
PROGRAMS = {
    "aider": "aider",
    "copilot-cli": "copilot",
    "claude-code": "claude",
    "codex": "codex",
    "cursor": "cursor-agent",
}
CLAUDE_KEY, CURSOR_KEY = {"ANTHROPIC_API_KEY": "dummy-key"}, {"CURSOR_API_KEY": "dummy-key"}


def enrol(box, *agents, **options):
    for agent in agents:
        answer = json.dumps({"type": "result", "result": '{"operations": []}'})
        program(box, PROGRAMS[agent], f"cat >/dev/null; echo {agent} >> '{box.root}/called'; echo '{answer}'")
    return init(box, *agents, args=["--no-review"], **options).stdout


def work(box, agent, count, **options):
    for number in range(count):
        hook(box, agent, PROMPTS[agent], prompt=f"Turn number {number}.", **options)
    assert box.settle()


def judges(box):
    return {project: each["name"] for each in box.json("schedule")["agents"] for project in each["projects"]}


def called(box):
    names = set(read(box.root / "called").split())
    (box.root / "called").unlink()
    return names


def test_the_agent_with_the_most_typed_turns_is_named_and_used(box):
    enrol(box, "aider", "claude-code", "cursor")
    remember(box, "Fares are in cents.")
    remember(box, "Ferries leave on the hour.")
    work(box, "cursor", 2)
    work(box, "claude-code", 1)
    work(box, "claude-code", 3, env={"CLAUDE_CODE_SESSION_ATTENDED": "0"})
    assert judges(box) == {"café-project": "cursor"} and "It uses Cursor" in init(box, "cursor").stdout
    box.sla("keeper", "--scheduled")
    assert called(box) == {"cursor"}
    note = box.json("inbox", "add", input="Please store money as integer cents.")["id"]
    box.sla("inbox", "propose", note)
    assert called(box) == {"cursor"}


def test_a_subscription_in_use_beats_a_key_that_the_job_does_not_even_have(box):
    enrol(box, "claude-code", "cursor")
    work(box, "claude-code", 2, env=CLAUDE_KEY)
    assert judges(box) == {"café-project": "claude-code"}
    work(box, "cursor", 1)
    assert judges(box) == {"café-project": "cursor"}
    work(box, "cursor", 2, env=CURSOR_KEY)
    work(box, "claude-code", 1)
    assert judges(box) == {"café-project": "claude-code"}


def test_a_new_install_goes_by_the_login_and_then_by_the_transcripts(box):
    assert "It uses Claude Code" in enrol(box, "aider", "claude-code", "codex")
    write(box.home / ".codex/sessions/2026/01/05/rollout-2026-01-05T09-00-00-talk.jsonl", "{}\n")
    assert judges(box) == {"café-project": "codex"}


def test_each_project_has_its_own_choice(box):
    other = box.repo("other")
    enrol(box, "claude-code", "cursor")
    enrol(box, "claude-code", "cursor", cwd=other)
    work(box, "claude-code", 1)
    work(box, "cursor", 2, cwd=other)
    assert judges(box) == {"café-project": "claude-code", "other": "cursor", "the everywhere scope": "cursor"}


def test_a_subscription_from_another_project_beats_a_key(box):
    other = box.repo("other")
    enrol(box, "claude-code", "cursor")
    enrol(box, "cursor", cwd=other)
    work(box, "claude-code", 1, env=CLAUDE_KEY)
    work(box, "cursor", 1, cwd=other)
    assert judges(box)["café-project"] == "cursor"


def test_an_idle_project_is_not_billed_to_a_key_that_the_job_happens_to_have(box):
    other = box.repo("other")
    enrol(box, "claude-code")
    enrol(box, "claude-code", cwd=other)
    program(box, "claude", f"cat >/dev/null; echo \"${{ANTHROPIC_API_KEY-subscription}}\" >> '{box.root}/called'")
    remember(box, "Fares are in cents.")
    remember(box, "Ferries leave on the hour.")
    work(box, "claude-code", 1, cwd=other)
    box.sla("keeper", "--scheduled", env=CLAUDE_KEY, check=False)
    assert called(box) == {"subscription"}


def test_copilot_with_a_provider_of_ones_own_is_no_subscription(box):
    enrol(box, "claude-code", "copilot-cli")
    work(box, "claude-code", 2, env=CLAUDE_KEY)
    hook(box, "copilot-cli", "userPromptSubmitted", sessionId="talk", prompt="Hello.")
    assert judges(box) == {"café-project": "copilot-cli"}
    write(box.home / ".copilot/session-state/talk/events.jsonl", '{"data":{"isByok":true}}\n')
    assert judges(box) == {"café-project": "claude-code"}
