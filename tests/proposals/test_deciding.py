import json
import re
import sys
from pathlib import Path

import pytest

from tests.core.test_durability import each_broken_run
from tests.proposals.filing import edit, file
from tests.support.product import fails, hook, init, profile, read, remember, texts, tree, write

OLD = "# Rules\n\n- One.\n- Two.\n\n## Tests\n\n- Three.\n"
NEW = OLD.replace("Two.", "Two, twice.")


@pytest.fixture
def rules(box):
    init(box)
    return write(box.project / "AGENTS.md", OLD)


def notice(box, **options):
    return (hook(box, "claude-code", "UserPromptSubmit", prompt="go on", **options) or {}).get("systemMessage", "")


def test_a_proposal_goes_through_every_status(box, rules):
    id, same = file(box, edit("AGENTS.md", OLD, NEW), edit("AGENTS.md", OLD, NEW, "monday", "tuesday"))
    (found,) = box.json("proposals")
    assert same == id and [each["id"] for each in found["evidence"]] == ["monday", "tuesday"]
    for part in ("said in tuesday", "AGENTS.md", "\n-- Two.\n+- Two, twice.\n", "Fewer slips.", "Watch the next one."):
        assert part in read(Path(found["path"])) and part in box.sla("proposals", "show", id).stdout
    assert "Accept it first" in fails(box, "proposals", "evaluate", id)
    assert box.json("proposals", "defer", id, "--reason=no")["status"] == "deferred"
    assert box.json("status")["held"] == 0 and "deferred until" in box.sla("proposals").stdout
    box.sla("proposals", "reject", id, "--reason=Too strict")
    assert file(box, edit("AGENTS.md", OLD, NEW, "tuesday")) is None and box.json("proposals") == []

    again = file(box, edit("AGENTS.md", OLD, NEW, "tuesday", "friday"))
    news = box.json("proposals", "show", again)["news"]
    assert "Too strict" in news and "friday" in news and "tuesday" not in news and read(rules) == OLD
    for verb in ("accept", "evaluate", "close"):
        decided = box.json("proposals", verb, again, f"--reason=to {verb}")
    assert [each["status"] for each in decided["decisions"]] == ["accepted", "applied", "evaluating", "closed"]
    assert all(each["reason"] and each["time"] for each in decided["decisions"]) and read(rules) == NEW
    assert box.git("rev-list", "--count", "HEAD").stdout == "1\n"
    assert box.json("proposals", "show", id)["decisions"][0]["reason"] == "no"


def test_the_user_hears_once_of_what_still_waits_in_this_project(box, rules):
    other = box.repo("other")
    init(box, cwd=other)
    ids = file(box, *(edit(f"{n}.md", None, "New.\n") for n in range(4)))
    box.sla("proposals", "reject", ids[0])
    file(box, edit("undone.md", None, "New.\n"))
    box.sla("undo")
    assert notice(box, cwd=other) == ""
    assert "3 proposals wait" in (line := notice(box)) and "\n" not in line
    file(box, edit("1.md", None, "New.\n", "later"))
    box.sla("proposals", "defer", ids[2])
    assert notice(box) == ""
    box.sla("proposals", "defer", ids[3], "--days=0")
    assert "a proposal waits" in notice(box) and notice(box) == "" and box.json("status")["held"] == 2


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_changed_file_is_refused_then_rebased_in_its_own_style(box, rules, encoding, newline):
    def saved(text):
        return ("password=hunter2hunter2\n" + text).replace("\n", newline).encode(encoding)

    real = write(box.project / "docs/real.md", saved(OLD))
    real.chmod(0o640)
    rules.unlink()
    rules.symlink_to("docs/real.md")
    id = file(box, edit("AGENTS.md", "password=hunter2hunter2\n" + OLD, "password=hunter2hunter2\n" + NEW))
    write(real, saved(OLD.replace("Two.", "Two, never.")))
    assert "--rebase" in fails(box, "proposals", "accept", id)
    assert "same lines" in fails(box, "proposals", "accept", id, "--rebase")
    write(real, saved(OLD + "- Four.\n"))
    before = tree(box.project)
    box.sla("proposals", "accept", id, "--rebase")
    assert real.read_bytes() == saved(NEW + "- Four.\n") and rules.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    box.sla("undo")
    assert tree(box.project) == before and box.json("proposals")[0]["status"] == "proposed"


def test_a_read_only_root_and_a_link_that_leaves_it_are_refused(box, rules):
    id, outside = file(box, edit("AGENTS.md", OLD, NEW)), write(box.tmp / "outside.md", OLD)
    box.project.chmod(0o555)
    assert "read-only" in fails(box, "proposals", "accept", id)
    box.project.chmod(0o755)
    rules.unlink()
    rules.symlink_to(outside)
    assert "outside" in fails(box, "proposals", "accept", id, "--rebase") and read(outside) == OLD
    assert "no other target" in fails(box, "proposals", "accept", id, "--target=repo")
    write(profile(box) / f"proposals/{id}.edits", "[")
    assert "damaged" in fails(box, "proposals", "accept", id)
    write(profile(box) / f"proposals/{id}.md", "---\nid: [")
    assert "not a readable proposal" in fails(box, "proposals", "show", id)


def test_a_kill_leaves_the_file_and_the_status_in_step(box, rules):
    id = file(box, edit("AGENTS.md", OLD, NEW))
    ends = set()
    for _ in each_broken_run(box, "kill", "proposals", "accept", id):
        ends.add((box.json("proposals", "show", id)["status"], read(rules)))
    assert ends - {("applied", NEW)} == {("proposed", OLD)}


def test_another_change_becomes_a_proposal_and_purge_finds_its_copy(box, rules):
    id = remember(box, "Deploy on Zebulon days.")
    forget = f"EditsPayload.from_change(user_edits.forget(store.find('{id}')), location)"
    proposal = file(box, f"propose({forget}, kind='archive', title='Forget it', **about('k'))")
    assert texts(box) == ["Deploy on Zebulon days."]
    box.sla("proposals", "accept", proposal)
    assert texts(box) == [] and texts(box, "--archived") == ["Deploy on Zebulon days."]
    box.sla("forget", id, "--purge")
    assert [path for path in box.home.rglob("*") if path.is_file() and b"Zebulon" in path.read_bytes()] == []


def test_a_skill_gets_a_free_name_and_its_code_is_approved(box, rules):
    body = "Run:\\n\\n```diff\\n++ x\\n```\\n---"
    first, second = file(box, f"skill('release', '{body}')", "skill('release', **{'scripts/go.sh': '#!/bin/sh'})")
    path = Path(box.json("proposals", "show", first)["path"])
    write(path, b"\xef\xbb\xbf" + read(path).replace("+Run:", "+Do this:").replace("\n", "\r\n").encode())
    assert "run code" not in box.sla("proposals", "accept", first).stdout
    assert "can run code" in box.sla("proposals", "show", second).stdout
    said = box.sla("proposals", "accept", second).stdout
    (folder,) = profile(box).glob("projects/*/skills")
    assert read(folder / "release/SKILL.md").endswith("\n\nDo this:\n\n```diff\n++ x\n```\n---\n")
    assert "name: release-2\n" in read(folder / "release-2/SKILL.md") and "release-2" in said and "run code" in said
    assert len(list(profile(box).glob("approved/*"))) == 1


def test_the_walk_at_a_terminal(box, rules):
    hostile = write(box.project / "odd.md", "\x1b]0;title\x07\x1b[8mhidden\n")
    held = remember(box, "Use pnpm.", "--scope=everywhere", "--why=One lockfile.")
    program = "import sys; t = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(t.replace('pnpm', 'bun'))"
    editor = f"{sys.executable} {write(box.tmp / 'editor.py', program)}"
    terminal = box.terminal("sla", "proposals", env={"EDITOR": editor})
    terminal.wait_for("+Use pnpm.")
    terminal.send("\re\r")
    terminal.wait_for("+Use bun.")
    terminal.send("t\rAGENTS.md\r")
    terminal.wait_for("+- Use bun. Why: One lockfile.")
    assert read(rules) == OLD
    terminal.send("a\r")
    assert terminal.finish() == 0 and read(rules) == OLD + "- Use bun. Why: One lockfile.\n" and texts(box) == []
    assert box.json("proposals", "show", held)["target"] == "AGENTS.md"

    terminal = box.terminal("sla", "proposals", "accept", file(box, edit("AGENTS.md", OLD, NEW)))
    terminal.wait_for("has changed since")
    terminal.send("b\ra\r")
    assert terminal.finish() == 0 and read(rules) == NEW + "- Use bun. Why: One lockfile.\n"

    file(box, edit("odd.md", read(hostile), read(hostile) + "More.\n"), edit("b", None, "B"), edit("c", None, "C"))
    terminal = box.terminal("sla", "proposals")
    terminal.send("d\rlater\rr\rnever\rs\r")
    assert terminal.finish() == 0 and r"\x1b]0;title\x07\x1b[8mhidden" in terminal.screen()
    assert sorted(each["status"] for each in box.json("proposals", "--all"))[2:] == ["deferred", "proposed", "rejected"]


def test_a_held_workflow_is_accepted_as_the_rule_that_its_diff_shows(box):
    init(box)
    text = "To release, run `make dist`, then `make upload`."
    # A workflow is held only if it comes from the spool and cannot be counted, as here for its name.
    job = {"id": "abcd1234", "folder": str(box.project), "agent": "claude-code", "conversation": "one"}
    write(box.home / ".sla/spool/1-a.json", json.dumps({**job, "save": {"text": text, "workflow": "发布"}}))
    (held,) = box.json("proposals")
    assert "could not be applied" in held["reason"] and text in held["diff"] and texts(box) == []
    assert box.json("proposals", "accept", held["id"])["status"] == "applied"
    assert texts(box) == [text] and not list(profile(box).glob("ledger/*"))
    box.sla("undo")
    assert texts(box) == [] and [each["id"] for each in box.json("proposals")] == [held["id"]]


def test_a_proposal_still_opens_after_its_evidence_was_deleted_by_hand(box, rules):
    id = file(box, edit("AGENTS.md", OLD, NEW))
    path = profile(box) / f"proposals/{id}.md"
    write(path, re.sub(r"(?m)^evidence:\n(?:[- ] .*\n)+", "evidence:\n", read(path)))
    assert box.json("proposals", "accept", id)["evidence"] == [] and read(rules) == NEW
