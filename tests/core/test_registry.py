"""A damaged `projects.json` costs no enrolment, binding, rule or pause."""

import json

import pytest

from tests.history.transcripts import Claude
from tests.support.product import files_holding, hook, init, queued, read, remember, say, texts, told, write

RULE = "Bill by the hour."
DAMAGE = {
    "cut": lambda text: text[: len(text) // 2],
    "empty": lambda text: "",
    "zeroed": lambda text: "\0" * len(text),
    "an empty object": lambda text: "{}",
    "a wrong type": lambda text: text.replace('"pauses": []', '"pauses": "no"'),
    "deleted": None,
}


def damage(path, kind):
    write(path, DAMAGE[kind](read(path))) if DAMAGE[kind] else path.unlink()


@pytest.mark.parametrize("kind", DAMAGE)
def test_it_is_restored_from_its_copy(box, kind):
    office, path = box.repo("office"), box.home / ".sla/projects.json"
    init(box, args=["--no-review"])
    box.sla("profile", "new", "work", "--folder", office)
    init(box, cwd=office)
    remember(box, RULE, cwd=office)
    box.sla("pause", cwd=office)
    whole = read(path)
    damage(path, kind)

    assert RULE in told(box, cwd=office, session_id="work") and box.settle()
    assert read(path) == whole
    say(box, "said in the pause", cwd=office, session_id="work")
    damage(path, kind)
    assert RULE not in say(box, "how do we bill by the hour?") and box.settle()
    assert queued(box) == ["how do we bill by the hour?"] and not files_holding(box.home / ".sla", "said in the pause")
    assert "restored" in box.sla("doctor").stdout


def test_a_damaged_copy_is_renewed_before_it_is_needed(box):
    init(box, args=["--no-review"])
    remember(box, RULE)
    for name in ("projects.copy.json", "projects.json"):
        damage(box.home / ".sla" / name, "cut")
        assert texts(box) == [RULE]


@pytest.mark.parametrize("kind", ["empty", "deleted"])
def test_without_a_good_copy_doctor_names_the_cause_and_the_fix(box, kind):
    init(box, args=["--no-review"])
    remember(box, RULE)
    box.sla("pause")
    Claude(box).user("said in the pause")
    both = [box.home / ".sla/projects.json", box.home / ".sla/projects.copy.json"]
    for path in both:
        damage(path, kind)
    assert "sla doctor" in hook(box, "claude-code", "UserPromptSubmit", prompt="hello")["systemMessage"]
    assert "projects.json is" in read(box.home / ".sla/logs/faults.log")
    done = box.sla("doctor", "--json", check=False)
    (finding,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 1 and str(both[0]) in finding["message"] and "`sla init`" in finding["fix"]

    for path in both:
        path.unlink(missing_ok=True)
    init(box)
    assert texts(box) == [RULE] and box.json("search", "pause") == []
