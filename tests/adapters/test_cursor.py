"""Cursor cannot run here, so its hooks are fed the payloads that it documents."""

import json

import pytest

from tests.support.product import hook, init, queued, read, remember, tree, write

RULE = "Components are nouns."


def start(box, root):
    # User-level hooks run in ~/.cursor.
    return hook(box, "cursor", "sessionStart", cwd=box.home / ".cursor", workspace_roots=[str(root)])


def rules(root):
    return "".join(read(path) for path in root.glob(".cursor/rules/**/*.mdc"))


def test_the_rule_comes_back_in_a_worktree_a_clone_and_after_a_clean(box):
    init(box, "cursor")
    remember(box, RULE)
    box.git("worktree", "add", "--quiet", box.root / "tree")
    box.git("clone", "--quiet", box.project, box.root / "clone")
    box.git("clean", "-xfd")
    roots = (box.project, box.root / "tree", box.root / "clone")
    for root in roots:
        assert start(box, root) == {}
        box.settle()
        assert rules(root).count(RULE) == 1 and rules(root).startswith("---\ndescription: ")
        assert box.git("status", "--porcelain", cwd=root).stdout == ""
    remember(box, "Later.")
    assert all("Later." in rules(root) for root in roots)
    box.sla("uninstall", "--yes")
    assert not any((root / ".cursor").exists() for root in roots)


def test_a_workspace_that_is_not_enrolled_is_untouched_until_global(box):
    init(box, "cursor")
    other = box.repo("other")
    before = tree(other)
    assert start(box, other) is hook(box, "cursor", "beforeSubmitPrompt", cwd=other, prompt="hi") is None
    assert tree(other) == before and queued(box) == []
    init(box, "cursor", args=["--global"])
    start(box, other)
    box.settle()
    assert "sla remember" in rules(other) and box.git("status", "--porcelain", cwd=other).stdout == ""
    box.sla("uninstall", "--global", "--yes")
    assert tree(other) == before


@pytest.mark.parametrize("obstacle", ["own file", "link", "unignored"])
def test_private_memory_never_lands_in_a_file_that_git_shows(box, obstacle):
    rule, outside = box.project / ".cursor/rules/sla.mdc", write(box.home / "notes.txt", "Mine.")
    write(rule.with_name("other.mdc"), "")
    if obstacle == "own file":
        write(rule, "Uptime is 99.9%.")
    elif obstacle == "link":
        rule.symlink_to(outside)
    else:
        write(box.project / ".gitignore", ".cursor/*\n!.cursor/rules/\n!.cursor/rules/**\n")
    box.git("add", "--all")
    box.git("commit", "--quiet", "--message=Rules")
    before = tree(box.project)
    init(box, "cursor")
    remember(box, RULE)
    assert rules(box.project).count(RULE) == 1 and read(outside) == "Mine."
    assert box.git("status", "--porcelain").stdout == ""
    box.sla("uninstall", "--yes")
    assert tree(box.project) == before


def test_the_editors_allowlist_is_only_ever_extended(box):
    init(box, "cursor")
    path = box.home / ".cursor/permissions.json"
    assert not path.exists()
    write(path, '{"terminalAllowlist": ["ls"]}')
    init(box, "cursor")
    assert json.loads(read(path))["terminalAllowlist"][:2] == ["ls", "sla remember"]


def test_hooks_that_the_user_adds_later_keep_the_version(box):
    init(box, "cursor")
    path = box.home / ".cursor/hooks.json"
    write(path, read(path).replace('"hooks": {', '"hooks": {"afterFileEdit": [{"command": "theirs"}],'))
    box.sla("uninstall", "--yes")
    assert json.loads(read(path)) == {"version": 1, "hooks": {"afterFileEdit": [{"command": "theirs"}]}}


def test_a_plain_folder_that_becomes_a_repository_does_not_commit_the_rule(box):
    plain = write(box.root / "plain/x", "").parent
    init(box, "cursor", cwd=plain)
    box.git("init", "--quiet", cwd=plain)
    assert box.git("status", "--porcelain", "-uall", cwd=plain).stdout == "?? x\n"


def test_a_rules_folder_that_other_projects_share_gets_no_memory(box):
    (box.project / ".cursor").mkdir()
    (box.project / ".cursor/rules").symlink_to(box.tmp)
    assert "is a link" in init(box, "cursor", "claude-code").stdout
    remember(box, RULE)
    assert list(box.tmp.iterdir()) == [] and "real folder" in box.sla("doctor", check=False).stdout


def test_a_rule_that_a_kill_left_half_written_does_not_stay_for_git_to_see(box):
    init(box, "cursor")
    write(box.project / ".cursor/rules/.abcd2345.sla-tmp", "Private memory.")
    remember(box, "A rule.")
    assert box.git("status", "--porcelain", "-uall").stdout == ""
