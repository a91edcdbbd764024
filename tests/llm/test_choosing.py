"""Who answers, with which model, and who pays."""

import json

import pytest

from tests.support.asking import ask, configure, describe
from tests.support.product import write

SECRET = "dummy-secret"


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        ({}, ("claude-code", False, "haiku")),
        ({"model": "default"}, ("claude-code", False, "its usual model")),
        ({"model": "codex=big"}, ("claude-code", False, "haiku")),
        ({"model": "other, codex = big", "agent": "codex"}, ("codex", True, "big")),
        ({"model": "other, codex = big"}, ("claude-code", False, "other")),
        ({"command": "A=b/c cat", "agent": "codex"}, ("command", True, "whatever review.command uses")),
    ],
)
def test_a_command_outranks_a_named_agent_which_outranks_the_conversations_own(box, review, expected):
    configure(box, **review)
    runner = describe(box, "claude-code")
    assert (runner["name"], runner["is_named"], runner["model"]) == expected


@pytest.mark.parametrize(
    "review",
    [
        {"agent": "nobody"},
        {"model": "nobody=big"},
        {"model": "codex="},
        {"model": "one,two"},
        {"model": "--force"},
        {"command": "./review.sh --fast"},
        {"command": "'my tools/review'"},
    ],
)
def test_a_bad_setting_is_named(box, review):
    configure(box, **review)
    (key,) = review
    assert f"review.{key}" in describe(box, "codex")["error"]


def test_a_missing_agent_is_replaced_by_no_other_and_by_no_file_of_the_project(box):
    for path in (box.bin / "claude", box.project / "codex"):
        write(path, f"#!/bin/sh\ntouch {box.root}/ran\n").chmod(0o755)
    failure = ask(box, "codex", env={"PATH": f".:{box.env['PATH']}"})
    assert "`codex` is not on PATH" in failure["error"] and failure["is_outage"]
    assert not (box.root / "ran").exists()


@pytest.mark.parametrize(
    ("agent", "variable", "files", "words"),
    [
        ("claude-code", "", {".claude/settings.json": "{broken"}, "subscription login"),
        ("claude-code", "ANTHROPIC_API_KEY", {}, "the API key in ANTHROPIC_API_KEY"),
        ("claude-code", "", {".claude/settings.json": {"env": {"ANTHROPIC_AUTH_TOKEN": SECRET}}}, "AUTH_TOKEN"),
        ("claude-code", "", {".claude/settings.json": {"apiKeyHelper": f"echo {SECRET}"}}, "apiKeyHelper"),
        ("codex", "OPENAI_API_KEY", {".codex/auth.json": {"tokens": {"id_token": SECRET}}}, "ChatGPT login"),
        ("codex", "", {".codex/config.toml": "model_provider='a'\nmodel_providers.a.env_key='A_KEY'"}, "in A_KEY"),
        ("cursor", "CURSOR_API_KEY", {}, "the API key in CURSOR_API_KEY"),
        ("opencode", "GROQ_API_KEY", {".config/opencode/opencode.json": {"model": "groq/a"}}, "in GROQ_API_KEY"),
        (
            "opencode",
            "",
            {
                ".local/state/opencode/model.json": {"recent": [{"providerID": "openai", "modelID": "a"}]},
                ".local/share/opencode/auth.json": {"openai": {"type": "oauth", "access": SECRET}},
            },
            "subscription login for openai",
        ),
        (
            "aider",
            "ANTHROPIC_API_KEY",
            {".env": f"OPENAI_API_KEY={SECRET}\nAIDER_MODEL=gpt-4o"},
            "OPENAI_API_KEY, from",
        ),
        ("aider", "", {".aider.conf.yml": f"model: sonnet\napi-key: [anthropic={SECRET}]"}, "anthropic API key in"),
    ],
)
def test_the_login_is_named_without_its_secret(box, agent, variable, files, words):
    for path, content in files.items():
        write(box.home / path, content if isinstance(content, str) else json.dumps(content))
    login = describe(box, agent, env={variable: SECRET} if variable else {})["login"]
    assert words in login and SECRET not in login
