import json
import shlex
from pathlib import Path

import yaml

from tests.support.product import fails, init, read, remember, write

TEAM = '---\nguards: ["path: dist/**", "text: console.log"]\n---\nKeep the build clean.\n'


def found(box, *args, **options):
    done = box.sla("check", *args, "--json", check=False, **options)
    rows = [(each["file"], each["line"]) for each in json.loads(done.stdout)]
    assert done.returncode == bool(rows)
    return rows


def test_a_clone_is_checked_with_nothing_set_up(box):
    for name in ("dist/moved", "dist/gone", "old.js", "link"):
        write(box.project / name, f"{name}\nconsole.log(0)\nend\n")
    box.git("add", ".")
    box.git("commit", "-m", "Before")
    box.git("checkout", "-b", "work")
    write(box.project / ".sla/memory/rule.md", TEAM)
    box.git("mv", "dist/moved", "moved")
    box.git("rm", "dist/gone")
    (box.project / "link").unlink()
    (box.project / "link").symlink_to("old.js")
    write(box.project / "dist/a.png", b"\0\1")
    write(box.project / "old.js", "old.js\n  console.log(0)\nend\n++ b/x\nconsole.log(1)\n")
    write(box.project / 'sub/é "q".js', b"\xff\x0c\r\nconsole.log(2)")
    assert found(box) == [("dist/gone", 1), ("dist/moved", 1)]
    box.git("add", ".")
    box.git("config", "diff.relative", "true")
    expected = [("dist/a.png", 1), ("dist/gone", 1), ("dist/moved", 1), ("old.js", 5), ('sub/é "q".js', 2)]
    assert found(box, cwd=box.project / "sub") == expected
    assert "old.js:5: Keep the build clean." in box.sla("check", check=False).stdout
    box.git("commit", "-m", "After")
    assert found(box) == found(box, "HEAD..main") == found(box, "main~1") == []
    assert found(box, "main..HEAD") == found(box, "HEAD") == expected
    assert found(box, env={"PRE_COMMIT_FROM_REF": "main", "PRE_COMMIT_TO_REF": "work"}) == expected
    assert "cannot compare" in fails(box, "check", "nowhere..HEAD")
    assert not (box.home / ".sla").exists()


def test_the_shipped_entry_stops_a_commit_until_the_guard_is_lifted(box):
    init(box, "aider")
    id = remember(box, "Leave no debugger in.")
    assert "sla check" in box.sla("guard", "add", id, "--text", "debugger").stderr
    (shipped,) = yaml.safe_load(read(Path(__file__).parents[2] / ".pre-commit-hooks.yaml"))
    write(box.project / ".git/hooks/pre-commit", f"#!/bin/sh\n{shlex.join(shipped['entry'].split())}\n").chmod(0o755)
    write(box.project / "README.md", "debugger\n")
    assert "README.md:1: Leave no debugger in." in box.git("commit", "-am", "Try", check=False).stderr
    box.sla("guard", "lift", id)
    box.git("commit", "-am", "Try")


def test_attributes_moves_and_the_bases_that_ci_gives(box):
    write(
        box.project / ".sla/memory/rule.md", '---\npaths: ["src/**"]\nguards: ["text: debugger"]\n---\nNo debugger.\n'
    )
    write(box.project / "scratch/d.js", "a\ndebugger\n")
    box.git("add", ".")
    box.git("commit", "-m", "Before")
    write(box.project / ".gitattributes", "m.js -diff\n")
    for name, content in {"m.js": "debugger\n", "n\nl.js": "debugger\n", "real.bin": "\0\ndebugger\n"}.items():
        write(box.project / "src" / name, content)
    box.git("mv", "scratch/d.js", "src/d.js")
    box.git("add", ".")
    lines = box.sla("check", check=False).stdout.splitlines()
    assert [line.partition(": ")[0] for line in lines[:-1]] == ["src/d.js:2", "src/m.js:1", '"src/n\\nl.js":1']
    assert lines[-1].endswith("in the staged changes.")
    box.git("commit", "-m", "After")
    for base in ("0" * 40, "4b825dc642cb6eb9a060e54bf8d69288fbee4904"):
        assert len(found(box, f"{base}..HEAD")) == 3
    box.git("clone", "--depth=1", box.project.as_uri(), box.root / "shallow")
    for commits in ("HEAD", "HEAD~1..HEAD"):
        assert "fetch more history" in box.sla("check", commits, cwd=box.root / "shallow", check=False).stderr
