"""The harness itself, without sla: the agents are real, and so are the limits that other tests rely on."""

import json

import pytest

from tests.support.model import Run, Say

PROMPT = 'Name the "zèbre" exactly once.'


def test_nothing_of_the_machine_can_be_found(box):
    script = 'for name in sla claude codex opencode aider crontab; do command -v "$name"; done'
    for shell in (["sh", "-c"], ["bash", "-lc"]):
        assert box.run(*shell, script, check=False).stdout.splitlines() == [str(box.bin / "sla")]


def test_aider_takes_several_turns_and_runs_a_command(agents, box):
    result = agents["aider"].ask([PROMPT, "And then?"], Say("A striped horse."), Run("touch made"))
    assert len(result.requests) == 2
    assert result.first.text.count(PROMPT) == 1
    assert "A striped horse." in result.last.text
    assert (box.project / "made").exists()


def test_claude_code_denies_a_command_that_is_not_allowed(agents, box):
    claude = agents["claude-code"]
    claude.ask("Go.", Run("git tag made"))
    assert box.git("tag").stdout == ""

    claude.ask("Go.", Run("git tag made"), args=["--allowedTools", "Bash(git tag *)"])
    assert box.git("tag").stdout == "made\n"


def test_a_subagent_of_claude_code_has_requests_of_its_own(agents):
    result = agents["claude-code"].subagent(PROMPT, Run("ls"))
    assert len(result.requests) == 2
    assert PROMPT in result.first.text


def test_codex_may_write_to_the_project_but_not_to_the_home(agents, box):
    agents["codex"].ask("Go.", Run('touch made "$HOME/made"'))
    assert (box.project / "made").exists()
    assert not (box.home / "made").exists()


def test_codex_runs_a_hook_only_once_it_is_approved(agents, box):
    codex = agents["codex"]
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo Words from a hook."}]}]}
    (box.home / ".codex/hooks.json").write_text(json.dumps({"hooks": hooks}))
    assert "Words from a hook." not in codex.ask("Go.").first.text

    codex.approve_hooks()
    assert [hook["trustStatus"] for hook in codex.hooks()] == ["trusted"]
    assert "Words from a hook." in codex.ask("Go.").first.text


def test_a_reply_that_the_agent_never_asked_for_is_a_failure(agents):
    with pytest.raises(AssertionError, match="without asking for"):
        agents["claude-code"].ask("Go.", Say("One."), Say("Two."))
