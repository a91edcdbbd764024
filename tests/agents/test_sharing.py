"""The real agents, a scripted model: tell one, and all of them know."""

import json
import shlex
import shutil

import pytest

from tests.support.model import Run, Say
from tests.support.product import ALL_AGENTS, hook, init, queued, read, remember, texts, write

REAL = ("claude-code", "codex", "opencode", "aider")
PROTOCOL = "On every turn, ask whether"


@pytest.fixture
def wired(box, agents):
    for name in REAL:
        agents[name]
    init(box, *ALL_AGENTS)
    agents["codex"].approve_hooks()
    return agents


def teach(agent, name, rule, cwd=None):
    """For every project, so that it takes effect only if the turn was queued and the quote found."""
    said = f"from now on, {rule}"
    if name == "aider":
        reply = Say(f"Done.\n<!-- sla {json.dumps({'text': rule, 'quote': said, 'scope': 'everywhere'})} -->")
    else:
        reply = Run(shlex.join(["sla", "remember", rule, "--quote", said, "--scope", "everywhere"]))
    return agent.ask(said, reply, cwd=cwd)


def assert_all_know(box, agents, rules, *, cwd=None, names=REAL, root=None):
    for name in names:
        request = agents[name].ask("What now?", cwd=cwd).first.text
        assert [request.count(text) for text in [PROTOCOL, *rules]] == [1] * (1 + len(rules)), name
    if root:
        hook(box, "cursor", "sessionStart", workspace_roots=[str(root)])
        box.settle()
    assert [read((root or box.project) / ".cursor/rules/sla.mdc").count(rule) for rule in rules] == [1] * len(rules)


@pytest.mark.parametrize("teacher", REAL)
def test_tell_one_and_all_five_know(box, wired, teacher):
    rule = "Timetables are sorted by platform."
    teach(wired[teacher], teacher, rule)
    assert_all_know(box, wired, [rule])
    assert sorted(queued(box)) == ["What now?"] * 4 + [f"from now on, {rule}"]
    assert box.json("show", box.json("list")[0]["id"])["sources"][0]["agent"] == teacher


@pytest.mark.parametrize("where", ["subfolder", "worktree", "cleaned", "global-too"])
def test_the_same_holds_elsewhere(box, wired, where):
    cwd = root = box.project
    if where == "subfolder":
        cwd = write(box.project / "web app/src/x", "").parent
    elif where == "global-too":
        init(box, *ALL_AGENTS, args=["--global"])
    else:
        if where == "worktree":
            cwd = root = box.root / "new tree"
            box.git("worktree", "add", "--quiet", "--detach", root)
        else:
            box.git("clean", "-xfd")
        findings = json.loads(box.sla("doctor", "--json", cwd=cwd, check=False).stdout)["findings"]
        failures = [finding for finding in findings if finding["level"] == "fail"]
        assert failures and all(each["agent"] == "aider" and "sla init" in each["fix"] for each in failures)
        init(box, "aider", cwd=cwd)
    rules = [f"Platform {number} is for freight." for number in range(len(REAL))]
    for name, rule in zip(REAL, rules, strict=True):
        teach(wired[name], name, rule, cwd)
    assert_all_know(box, wired, rules, cwd=cwd, root=root)


def test_a_project_that_is_not_enrolled_gets_nothing_until_global(box, wired):
    teach(wired["claude-code"], "claude-code", "Sign every commit.")
    remember(box, "Only in the first project.")
    other, before = box.repo("other"), queued(box)
    for name in REAL:
        request = wired[name].ask("A private remark.", cwd=other).first.text
        assert not any(text in request for text in ("Sign every", "the first project", PROTOCOL, "sla remember")), name
    box.settle()
    assert queued(box) == before

    init(box, *ALL_AGENTS, args=["--global"])
    assert_all_know(box, wired, ["Sign every commit."], cwd=other, root=other)
    assert texts(box, cwd=other) == ["Sign every commit."]
    assert all(".aider." in line for line in box.git("status", "--porcelain", cwd=other).stdout.splitlines())


@pytest.mark.parametrize("gone", ["program", "home"])
def test_with_sla_deleted_every_agent_still_works(box, wired, gone):
    (box.bin / "sla").unlink()
    if gone == "home":
        shutil.rmtree(box.home / ".sla")
    else:
        launcher = box.home / ".sla/hook"
        write(launcher, read(launcher).replace("exec ", "exec /deleted"))
    for name in REAL:
        result = wired[name].ask("Are you there?", Say("Still working."))
        assert "Are you there?" in result.first.text and "Still working." in result.output, name
        assert "Failed" not in result.output and "hook error" not in result.output, name
