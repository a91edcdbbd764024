"""Replies as real models write them, and what of them reaches the team."""

import pytest

from sla.core.errors import SlaError
from sla.improve import passages
from tests.support.improving import edit, finding, propose, reasons, talk
from tests.support.product import files_holding, read, remember, write

CODE = "## Test\n```sh\nmake test\n```\n\n## Testing notes\n```\nslow\n```\n"


@pytest.mark.parametrize(
    ("text", "old", "through", "left"),
    [
        ("- One.\n- Two.\n- Three.\n", "Two.", "", "- One.\n- Three.\n"),
        ("1. One. Two.\n", "One. ", "", "1. Two.\n"),
        ("One.\n\nTwo.\n\nThree.\n", "Two.\n", "", "One.\n\nThree.\n"),
        ("One.\n\nTwo.", "Two.", "", "One.\n"),
        ("Don’t say “no” — ever.\nKept.\n", 'Don\'t say "no" - ever.', "", "Kept.\n"),
        (CODE, "## Test", "```", "\n## Testing notes\n```\nslow\n```\n"),
        (CODE, "## Testing notes", "```", "## Test\n```sh\nmake test\n```\n"),
    ],
)
def test_a_passage_is_cut_where_it_is_meant_and_leaves_no_stump(text, old, through, left):
    assert passages.replaced(text, passages.find(text, old, through, "a.md"), "") == left


@pytest.mark.parametrize(("old", "through"), [("```", ""), ("## Test", "make test"), ("slow", "make test")])
def test_a_passage_that_is_in_doubt_is_refused(old, through):
    with pytest.raises(SlaError, match=r"a\.md"):
        passages.find(CODE, old, through, "a.md")


def test_a_slip_in_the_form_of_a_reply_costs_nothing(box, model):
    rules = write(box.project / "CLAUDE.md", "# Rules\n\n## Backfill\nRun `make backfill`.\n\n- Be kind.\n- Use npm.\n")
    skill = write(box.project / ".claude/skills/ftp/SKILL.md", "---\nname: ftp\ndescription: Use it.\n---\nBy FTP.\n")
    stale, narrow = remember(box, "Times are local."), remember(box, "Commit only on request.")
    talk(box, "one", "no, we use pnpm in this repository, as I keep saying", "and do not commit", "start the db first")
    model.answers(
        "read",
        {"op": "Finding", "description": "It uses npm.", "quote": "no, we use pnpm ... I keep saying"},
        {"op": "finding", "summary": "Lockfiles.", "evidence": ["in this repository"]},
        *(finding(f"About {each}.", each) for each in ("I keep saying", "do not commit", "the db first")),
    )
    model.answers("audit", finding("Too long.", "Run make backfill"))
    same = [{"op": "same", "findings": "n1, n2", "entry": "none"}, {"op": "same", "findings": ["n2", "n3"]}]
    model.answers("reconcile", *same)
    alike = [f"Before you run any of the tests, {each}." for each in ("start the db", "build", "lint")]
    model.answers(
        "prioritise",
        propose(
            "long",
            op="proposal",
            edits=[{"file": "CLAUDE.md", "old": "## Backfill", "through": "backfill`.", "to_skill": "back-fill"}],
            skills={"name": "Back fill", "description": "Use when backfilling.", "body": ["# Steps", "In order."]},
            remove=["ftp"],
        ),
        propose(
            "npm",
            edits=[
                {"path": str(rules), "old_string": "npm", "new_string": "pnpm"},
                edit("CLAUDE.md", "Be kind.", None),
            ],
            facts=[alike[2]],
            advice="Delete package-lock.json.",
        ),
        propose(
            "db", facts=[{"text": each, "type": "rule", "scope": "project"} for each in alike[:2]], forget=f"[{stale}]"
        ),
        propose("commit", facts=[{"text": "Commit only on request.", "scope": "Global"}]),
    )
    run = model.run()
    assert reasons(run) == [] and run["watching"] == []
    assert len(run["proposals"][1]["evidence"]) == 3 and "package-lock.json" in run["proposals"][1]["reason"]
    for each in reversed(run["proposals"]):
        box.sla("proposals", "accept", each["id"])
    assert read(rules) == "# Rules\n\n- Use pnpm.\n" and not skill.exists()
    assert read(box.project / ".claude/skills/back-fill/SKILL.md").endswith(
        "order.\n\n## Backfill\nRun `make backfill`.\n"
    )
    facts = {fact["text"]: fact["scope"] for fact in box.json("list")}
    assert facts == {**dict.fromkeys(alike, "repo"), "Commit only on request.": "everywhere"}
    assert {fact["id"] for fact in box.json("list", "--archived")} >= {stale, narrow}


def test_the_team_gets_no_quote_or_home_path_and_loses_nothing_of_a_tracked_file(box, model):
    said, tracked = "good grief, pause the jobs first", '## Examples\nThe vendor wrote: they said "use v2".'
    write(box.project / "CLAUDE.md", f"# Rules\n\n{tracked}\n")
    write(box.project / "CLAUDE.local.md", f"Keep logs in {box.home}/logs.\n")
    box.git("add", "CLAUDE.md")
    talk(box, "one", said, "it is make, not just")
    model.answers("read", finding("Jobs run on.", said), finding("Wrong runner.", "make, not just"))
    moved = [
        edit("CLAUDE.md", "## Examples", "", through='v2".', to_skill="backfill"),
        edit("CLAUDE.local.md", "Keep logs", "", through="/logs.", to_skill="backfill"),
    ]
    body = f'Run {box.project}/pause.sh. As in "{said}".\n\n## Examples\n- {said}'
    skill = {"name": "backfill", "description": f'Use when backfilling. Or on "{said}".', "body": body, "scope": "team"}
    fact = {"text": "Pause jobs before a backfill.", "why": f"Data was lost. Good grief, {said[12:]}.", "scope": "team"}
    model.answers(
        "prioritise",
        propose("Jobs", edits=moved, skills=[skill], facts=[fact]),
        propose("runner", facts=[{"text": "Build with make.", "scope": "team"}]),
    )
    first, second = model.run()["proposals"]
    assert "CLAUDE.local.md, which is private" in first["reason"]
    for each in (first, second):
        box.sla("proposals", "accept", each["id"])
    shared = read(box.project / ".sla/skills/backfill/SKILL.md")
    assert all(each in shared for each in ("Run pause.sh.", tracked, "Keep logs in ~/logs."))
    assert files_holding(box.project / ".sla", "grief") == []
    assert sorted(each["why"] for each in box.json("list")) == ["", "Data was lost."]


def test_a_file_that_goes_during_the_call_is_not_made_again_and_an_audit_weighs_anew(box, model):
    rules = write(box.project / "CLAUDE.md", "One rule is here.\n")
    write(box.project / "AGENTS.md", "Caf\xe9 rules are here.\r\nUse npm.\r\n".encode("cp1252"))
    model.answers("audit", finding("Too short.", "rules are here"))
    model.answers("prioritise", propose("short", edits=[edit("CLAUDE.md", "", "More.")]), first=f"rm '{rules}'")
    assert reasons(model.run()) == ["café-project/CLAUDE.md is gone"]
    assert model.run()["calls"] == 0
    model.answers("prioritise", propose("short", edits=[edit("AGENTS.md", "npm", "pnpm")]))
    box.sla("proposals", "accept", model.run("--audit")["proposals"][0]["id"])
    assert (box.project / "AGENTS.md").read_bytes() == b"Caf\xe9 rules are here.\r\nUse pnpm.\r\n"
