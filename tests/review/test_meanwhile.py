"""What is changed while the reviewer runs wins over its reply."""

import shlex
from pathlib import Path

import pytest

from tests.support.product import AS_MODEL, profile, read, remember, say, texts, write
from tests.support.reviewing import lesson

OLD, EDITED, NEW = "The API listens on port 8080.", "The API listens on port 9090.", "The API listens on port 8443."
SAID = "no, the api moved to 8443"


def path_of(box, id):
    return box.json("show", id)["path"]


def editing(path):
    """It keeps the file's time, as a move or a restore from a backup would."""
    path = shlex.quote(str(path))
    return f"sed s/8080/9090/g {path} > {path}.new && touch -r {path} {path}.new && mv {path}.new {path}"


def outcome(box, reviewer, *operations, first=""):
    reviewer.answers(*operations, first=first)
    done = box.json("review")
    return [each["action"] for each in done["learned"]] + ["dropped" for _ in done["dropped"]]


@pytest.mark.parametrize(
    ("operation", "action"),
    [
        ({"op": "replace", "text": NEW}, "held"),
        ({"op": "weaken"}, "dropped"),
        ({"op": "reinforce"}, "dropped"),
        ({"op": "guard", "guards": ["text: 8443"]}, "dropped"),
        (lesson(OLD, SAID), "held"),
    ],
    ids=["replace", "weaken", "reinforce", "guard", "remember"],
)
def test_an_edited_fact_stays_as_it_was_edited(box, reviewer, operation, action):
    id = remember(box, OLD)
    say(box, SAID)
    assert outcome(box, reviewer, {**operation, "id": id, "quote": SAID}, first=editing(path_of(box, id))) == [action]
    assert [(fact["text"], fact["count"]) for fact in box.json("list")] == [(EDITED, 1)]


def test_an_edit_between_the_turn_and_its_review_wins_and_the_user_can_still_accept(box, reviewer):
    id = remember(box, OLD)
    say(box, SAID)
    path = Path(path_of(box, id))
    write(path, read(path).replace("8080", "9090"))
    assert outcome(box, reviewer, {"op": "replace", "id": id, "text": NEW, "quote": SAID}) == ["held"]
    box.sla("proposals", "accept", box.json("proposals")[0]["id"])
    assert texts(box) == [NEW]


def test_the_replacement_of_a_deleted_fact_is_held(box, reviewer):
    id = remember(box, OLD)
    say(box, SAID)
    delete = shlex.join(["rm", path_of(box, id)])
    assert outcome(box, reviewer, {"op": "replace", "id": id, "text": NEW, "quote": SAID}, first=delete) == ["held"]
    assert texts(box) == []


def test_an_edit_stops_a_retraction_and_a_release(box, reviewer):
    say(box, SAID)
    id = remember(box, OLD, env=AS_MODEL)
    held = remember(box, NEW, "--replaces", id, "--quote", SAID, env=AS_MODEL)
    operations = {"op": "retract", "id": id}, {"op": "release", "id": held, "quote": SAID}
    assert outcome(box, reviewer, *operations, first=editing(path_of(box, id))) == ["dropped", "dropped"]
    assert texts(box) == [EDITED] and [each["id"] for each in box.json("proposals")] == [held]


def test_an_edited_persona_gets_no_line(box, reviewer):
    persona = write(profile(box) / "SOUL.md", "- Answer in 8080 words.\n")
    say(box, "keep your answers short")
    operation = {"op": "persona", "text": "Keep answers short.", "quote": "keep your answers short"}
    assert outcome(box, reviewer, operation, first=editing(persona)) == ["held"]
    assert read(persona) == "- Answer in 9090 words.\n"


def test_an_edited_skill_gets_a_proposal(box, reviewer):
    box.sla("config", "set", "allow.skills", "true")
    box.sla("skill", "new", "serve", "--description=Use when serving.", input="1. Open port 8080.\n2. Run make.\n")
    (skill,) = profile(box).glob("projects/*/skills/serve/SKILL.md")
    say(box, "serve needs make all")
    patch = {"op": "patch", "skill": "serve", "old": "Run make.", "new": "Run make all.", "quote": "needs make all"}
    assert outcome(box, reviewer, patch, first=editing(skill)) == ["proposed"]
    assert "port 9090.\n2. Run make.\n" in read(skill)


def test_one_reply_may_change_the_same_thing_twice(box, reviewer):
    id = remember(box, OLD)
    say(box, SAID)
    lines = [{"op": "persona", "text": text, "quote": SAID} for text in ("Be brief.", "Use metric units.")]
    replace = {"op": "replace", "id": id, "text": NEW, "quote": SAID}
    assert outcome(box, reviewer, *lines, lesson(OLD, SAID, triggers=["host"]), replace)[-1] == "replaced"
    assert "metric" in read(profile(box) / "SOUL.md")
