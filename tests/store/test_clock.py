"""A clock that is set back changes no order, shortens no pause and lengthens no lift."""

import json
import os
import time

import pytest

from tests.guards.test_guards import denial
from tests.history.transcripts import Claude
from tests.schedule.schedulers import later
from tests.support.product import AS_MODEL, files_holding, init, profile, read, read_only, remember, say, texts, write
from tests.support.reviewing import Reviewer, talk

RULES = ["Fares are in whole cents.", "Timetables are sorted by platform.", "Stations have three-letter codes."]
TABS, SPACES = "Indent with tabs.", "Indent with four spaces."


def logged(box):
    """The rules that `sla log` names, from the top."""
    return [rule for entry in box.json("log") for rule in RULES if rule in entry["summary"]]


def test_undo_and_log_keep_the_true_order_after_the_clock_goes_back(box):
    init(box)
    remember(box, RULES[0], env=later(48))
    remember(box, RULES[1], env=later(24))
    remember(box, RULES[2])
    for number, path in enumerate(sorted(profile(box).glob("journal/*"))):
        os.utime(path, (0, 1_000 - number))
    assert logged(box) == RULES[::-1]
    box.sla("undo")
    assert sorted(texts(box)) == RULES[:2]
    box.sla("undo")
    assert texts(box) == RULES[:1]


def test_entries_that_are_dated_only_by_their_names_keep_their_order(box):
    init(box)
    remember(box, RULES[0])
    remember(box, RULES[1], env=later(24))
    for path in profile(box).glob("journal/*"):
        stored = json.loads(read(path))
        del stored["seconds"]
        write(path, json.dumps(stored))
    write(profile(box) / "journal/notes.json", "{}")
    remember(box, RULES[2])
    assert logged(box) == RULES[::-1]


def test_a_contradiction_is_not_settled_by_a_clock_that_went_back(box):
    init(box)
    old, new = remember(box, TABS, env=later(24)), remember(box, SPACES)
    Reviewer(box).answers({"op": "contradiction", "ids": [old, new]})
    box.sla("keeper")
    (proposal,) = box.json("proposals")
    assert sorted(texts(box)) == [SPACES, TABS]
    box.sla("proposals", "accept", proposal["id"])
    assert texts(box) == [SPACES]


def test_a_touched_file_is_not_the_later_word(box):
    init(box)
    old, new = remember(box, TABS, env=later(-2)), remember(box, SPACES, env=later(-1))
    os.utime(box.json("show", new)["path"], (0, 1_000))
    os.utime(box.json("show", old)["path"])
    Reviewer(box).answers({"op": "contradiction", "ids": [old, new]})
    box.sla("keeper")
    assert texts(box) == [SPACES]


def test_the_review_takes_a_correction_that_came_after_the_clock_went_back(box):
    init(box)
    reviewer, quote = Reviewer(box), "indent with four spaces from now on"
    id = remember(box, TABS, env=later(24))
    talk(box, f"No, {quote}.")
    reviewer.answers({"op": "replace", "id": id, "text": SPACES, "quote": quote})
    box.sla("review")
    assert texts(box) == [SPACES]


def at(hours):
    return time.time() + hours * 3_600


def assert_only_fares_are_found(box):
    assert len(box.json("search", "fares")) == 1
    assert box.json("search", "zebra") == [] and files_holding(box.home / ".sla", "zebra") == []


@pytest.mark.parametrize(
    ("paused", "said", "resumed"),
    [
        (-10, [-5, -40, -30], -20),
        (-30, [-10, -25], -20),
        (-30, [-50, -25], -20),
        (-10, [-40, -30], None),
    ],
)
def test_a_pause_covers_what_is_said_on_both_sides_of_a_change_of_the_clock(box, paused, said, resumed):
    init(box)
    Claude(box, "before").user("fares", at=at(-60))
    box.sla("pause", env=later(paused))
    for number, hours in enumerate(said):
        Claude(box, f"talk{number}").user("zebra", at=at(hours)).reply("A zebra.", at=at(hours))
        say(box, "zebra", env=later(hours))
    if resumed:
        box.sla("resume", env=later(resumed))
        assert list(box.home.glob(".sla/paused-*")) == []
    assert_only_fares_are_found(box)


def test_a_stored_pause_that_ends_before_it_starts_still_holds(box):
    init(box)
    path = box.home / ".sla/projects.json"
    registry = json.loads(read(path))
    (project,) = registry["projects"].values()
    project["pauses"] = [[at(-10), at(-20)]]
    write(path, json.dumps(registry))
    Claude(box).user("zebra", at=at(-9.9)).user("zebra", at=at(-20.1)).user("fares", at=at(-15))
    assert_only_fares_are_found(box)


def test_a_lift_is_no_longer_for_a_clock_that_went_back(box):
    init(box)
    id = remember(box, RULES[0])
    box.sla("guard", "add", id, "--command", "npm install")
    box.sla("guard", "lift", id, "--for", "30m", env=later(24))
    assert denial(box)
    box.sla("guard", "lift", id, "--end")
    assert denial(box, env=later(24))


def test_spooled_saves_keep_their_order(box):
    init(box)
    for rule, hours in zip(RULES, (48, 24, 0), strict=True):
        assert read_only(box, box.home, f"sla remember '{rule}'", env=AS_MODEL | later(hours)).returncode == 0
    assert logged(box) == RULES[::-1]
