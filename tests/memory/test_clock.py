"""Which change came last does not depend on the clock."""

import json
import os

from tests.schedule.schedulers import later
from tests.support.product import init, profile, read, remember, texts, write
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
