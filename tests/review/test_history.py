"""`sla review --history`, and the offer of it."""

import os
import signal
import time

from tests.support.product import fails, init, remember, texts, told
from tests.support.reviewing import Reviewer, Transcript, lesson, wait_until
from tests.support.terminal import ENTER

TABS = lesson("Indent with tabs.", "we indent with tabs")


def test_it_shows_the_amount_and_learns_from_the_last_days(box, reviewer):
    Transcript(box, "recent", days_ago=3).user(TABS["quote"]).reply("Noted.").user("thanks")
    Transcript(box, "ancient", days_ago=20).user("long ago")
    Transcript(box, "foreign", days_ago=1, folder=box.repo("not enrolled")).user("none of our business")
    reviewer.answers(TABS)
    told(box)
    box.sla("review")
    planned = box.json("review", "--history", "--dry-run")["planned"]
    assert reviewer.prompts == []
    done = box.sla("review", "--history")
    assert done.stdout.startswith("2 turns in 1 conversation of the last 14 days: 1 call") and "[1/1]" in done.stderr
    assert 0 <= len(reviewer.prompts[0]) - planned["characters"] < 50
    (source,) = box.json("show", box.json("list")[0]["id"])["sources"]
    assert source["time"][:10] == time.strftime("%Y-%m-%d", time.gmtime(time.time() - 3 * 86_400))
    assert "No conversation" in box.sla("review", "--history").stdout
    box.sla("review", "--history", "--days", "30", "--all")
    assert len(reviewer.prompts) == 2 and "long ago" in reviewer.prompts[1] and "business" not in str(reviewer.prompts)


def test_it_can_be_stopped_and_resumed(box, reviewer):
    for days, word in enumerate(["third", "second", "first"], 1):
        Transcript(box, word, days_ago=days).user(word)
    reviewer.answers(when="second", first="sleep 300")
    with box.start("sla", "review", "--history") as review:
        wait_until(lambda: len(reviewer.prompts_so_far) == 2)
        os.kill(review.pid, signal.SIGINT)
        assert "goes on from here" in review.stderr.read()
    told(box)
    assert len(reviewer.prompts) == 2
    reviewer.answers()
    box.sla("review", "--history")
    turns = [prompt.rpartition("<turn>\n")[2].split()[0] for prompt in reviewer.prompts]
    assert turns == ["first", "second", "second", "third"]


def test_it_gives_up_after_three_failures(box, reviewer):
    for number in range(5):
        Transcript(box, f"talk-{number}", days_ago=1).user(f"request {number}")
    reviewer.answers(reply="HTTP 429", code=1)
    assert "429" in fails(box, "review", "--history") and len(reviewer.prompts) == 3
    reviewer.answers(when="request 4")
    assert "4 turns could not" in fails(box, "review", "--history")
    assert box.json("review", "--history", "--dry-run")["planned"]["turns"] == 4


def test_an_old_conversation_does_not_overrule_a_newer_word(box, reviewer):
    Transcript(box, "old", days_ago=5).user(TABS["quote"]).user("lint with pylint please")
    spaces = remember(box, "Indent with spaces.")
    box.sla("forget", remember(box, "Lint with pylint."))
    reviewer.answers({**TABS, "op": "replace", "id": spaces}, lesson("Lint with pylint.", "lint with pylint"))
    assert len(box.json("review", "--history")["dropped"]) == 2 and texts(box) == ["Indent with spaces."]


def test_init_offers_it_and_only_a_person_accepts(box):
    Transcript(box, "old", days_ago=2).user(TABS["quote"])
    reviewer = Reviewer(box)
    reviewer.answers(TABS)
    terminal = box.terminal("sla", "init", "--agent", "claude-code")
    assert "Background review is on" in terminal.wait_for("Apply?")
    terminal.send(ENTER)
    assert "1 turn in 1 conversation" in terminal.wait_for("Learn from them now?")
    terminal.send(ENTER)
    assert terminal.finish() == 0
    init(box)
    assert reviewer.prompts == []
    terminal = box.terminal("sla", "init", "--agent", "claude-code")
    terminal.wait_for("Learn from them now?")
    terminal.send("y" + ENTER)
    assert terminal.finish() == 0 and texts(box) == [TABS["text"]]


def test_it_needs_an_enrolled_project(box):
    assert "sla init" in fails(box, "review") and "sla init" in fails(box, "review", "--history")
    assert not (box.home / ".sla").exists()
