import os
from pathlib import Path

import pytest

from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.skills import catalog, spec
from sla.store import scopes
from sla.store.changes import Change
from tests.history.conftest import inside  # noqa: F401
from tests.skills.test_delivery import add, by_hand
from tests.support.product import AS_MODEL, at_terminal, fails, init, profile, read, tree, write


def test_from_new_to_archive_and_back(box):
    init(box)
    add(box, "ours")
    for conversation in ("one", "one", "two"):
        shown = box.sla("skill", "show", "ours", env={**AS_MODEL, "CLAUDE_CODE_SESSION_ID": conversation}).stdout
        assert "1. Bump it." in shown
    skill = box.json("skill", "show", "ours")
    assert (skill["scope"], skill["uses"], skill["files"]) == ("repo", 2, ["SKILL.md"]) and skill["last_used"]
    assert "2 uses" in box.sla("skill", "list").stdout and len(box.json("log")) == 1

    folder = Path(skill["path"]).parent
    write(folder / "scripts/go.sh", "echo go").chmod(0o700)
    write(folder / "logo.png", b"\x89PNG\0\xff")
    before = tree(folder / "scripts"), (folder / "logo.png").read_bytes()
    box.sla("skill", "archive", "ours", "--reason=CI does it")
    (archived,) = box.json("skill", "list", "--archived")
    assert archived["reason"] == "CI does it" and box.json("skill", "list") == [] and not folder.exists()
    add(box, "ours")
    assert "already" in fails(box, "skill", "restore", "ours")
    box.sla("undo")
    box.sla("skill", "restore", "ours")
    assert (tree(folder / "scripts"), (folder / "logo.png").read_bytes()) == before
    assert box.json("skill", "list", "--archived") == []


def test_bad_input_gets_a_sentence_and_changes_nothing(box):
    assert "sla init" in fails(box, "skill", "new", "a", "--description=x", input="Steps.")
    init(box)
    by_hand(box.home / ".claude/skills/theirs")
    (profile(box) / "skills").mkdir()
    (profile(box) / "skills/linked").symlink_to(by_hand(box.root / "linked").parent)
    for command in ("new", "show", "archive", "restore", "approve"):
        assert "cannot be a skill's name" in fails(box, "skill", command, "../x")
    for text, problem in {"": "no steps", "x" * 1_000_001: "is over", "\udcff": "not UTF-8"}.items():
        assert problem in fails(box, "skill", "new", "a", "--description=x", input=text)
    assert "--description" in fails(box, "skill", "new", "a", input="Steps.")
    assert "1,024" in fails(box, "skill", "new", "a", "--description", "x" * 1025, input="Steps.")
    assert "theirs-2" in fails(box, "skill", "new", "theirs", "--description=x", input="Steps.")
    assert "leaves it alone" in fails(box, "skill", "archive", "theirs")
    assert "is a link" in fails(box, "skill", "archive", "linked") and os.listdir(box.root / "linked")
    assert "no skill 'a'" in fails(box, "skill", "show", "a") and box.json("log") == []


def test_new_opens_the_editor_at_a_terminal(box):
    init(box)
    editor = write(box.bin / "edit", '#!/bin/sh\necho "Bump it." >> "$1"\n')
    editor.chmod(0o755)
    assert "Added ours" in at_terminal(box, "skill", "new", "ours", "--description=Use it.", env={"EDITOR": editor})
    assert "1. \nBump it." in read(box.project / ".claude/skills/ours/SKILL.md")


def test_the_catalog(box, request):
    init(box, "claude-code", "codex")
    add(box, "a" * 64)
    (box.project / ".agents/skills/theirs").symlink_to(by_hand(box.home / ".claude/skills/theirs").parent)
    request.getfixturevalue("inside")
    location = Workspace().locate(str(box.project))
    assert [(skill.name, bool(skill.scope)) for skill in catalog.everything(location)] == [
        ("a" * 64, True),
        ("theirs", False),
    ]
    names = [catalog.free_name(location, name) for name in ("a" * 64, "theirs", "sla-proposals", "new")]
    assert names == ["a" * 62 + "-2", "theirs-2", "sla-proposals-2", "new"]
    for path in ("../x.md", "/x.md", "a\\..\\x.md"):
        with pytest.raises(SlaError, match="cannot be a file"):
            catalog.add(Change(""), scopes.at(location)[0], "b", {"SKILL.md": spec.render("b", "x", "y"), path: ""})
