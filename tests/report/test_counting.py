"""What is a turn, a correction and a repeat."""

import gzip
import json

import pytest

from tests.history.transcripts import Aider, Codex
from tests.support.product import (
    AS_MODEL,
    facts_folder,
    fails,
    files_holding,
    hook,
    init,
    profile,
    read,
    remember,
    say,
    told,
    write,
)
from tests.support.reviewing import Reviewer, lesson

PNPM, AGAIN = "Install packages with pnpm, never npm.", "again: install packages with pnpm"


def totals(box, *args, **options):
    """Turns, corrections, repeats, and corrections whose fact was known but not delivered."""
    assert box.settle()
    found = box.json("report", *args, **options)["totals"]
    return tuple(found[name] for name in ("turns", "corrections", "repeats", "undelivered"))


def reinforce(box, id, env=AS_MODEL):
    remember(box, PNPM, "--reinforces", id, env=env)


def test_a_fact_that_came_with_the_correction_or_after_it_was_not_delivered_in_time(box):
    init(box)
    reviewer = Reviewer(box)
    told(box)
    id = remember(box, PNPM)
    assert PNPM in say(box, AGAIN)
    say(box, "thanks")
    reviewer.answers({"op": "reinforce", "id": id, "quote": AGAIN}, when=AGAIN)
    box.sla("review")
    assert totals(box) == (2, 2, 0, 1)
    say(box, "and now")
    say(box, "pnpm!")
    reinforce(box, id)
    reinforce(box, id)
    assert totals(box) == (4, 3, 1, 1)
    box.sla("undo")
    box.sla("undo")
    assert totals(box) == (4, 2, 0, 1)
    box.sla("undo", box.json("log")[0]["id"])
    assert totals(box) == (4, 3, 1, 1)
    assert files_holding(profile(box) / "activity", "pnpm") == files_holding(profile(box) / "events", "pnpm") == []


def test_one_telling_is_one_correction_however_it_is_saved(box):
    init(box)
    reviewer, id = Reviewer(box), remember(box, PNPM)
    told(box)
    say(box, AGAIN)
    reviewer.answers(lesson(PNPM, AGAIN), when=AGAIN)
    box.sla("review")
    say(box, "go on")
    twin = "Reach for pnpm when adding a dependency."
    remember(box, twin, env=AS_MODEL)
    remember(box, twin, "--reinforces", id, env=AS_MODEL)
    assert totals(box) == (2, 2, 1, 0)
    invented = remember(box, "The user likes haiku.", env=AS_MODEL)
    reviewer.answers({"op": "retract", "id": invented}, when="go on")
    box.sla("review")
    assert totals(box) == (2, 2, 1, 0) and box.json("report")["retired"] == []


def test_a_merge_moves_repeats_and_adds_none_and_a_proposed_one_is_the_keepers_too(box):
    init(box)
    id = remember(box, PNPM)
    told(box)
    say(box, AGAIN)
    reinforce(box, id)
    write(facts_folder(box) / "twin.md", f"---\nid: twin\npinned: true\n---\n{PNPM}\n")
    box.sla("keeper", "--no-model")
    (waiting,) = box.json("report")["waiting"]
    box.sla("proposals", "accept", waiting["id"])
    report = box.json("report")
    assert totals(box) == (1, 2, 1, 0) and report["waiting"] == []
    assert [(row["id"], row["successor"]) for row in report["retired"]] == [(id, "twin")]
    assert [(row["id"], row["repeats"]) for row in report["broken"]] == [("twin", 1)]
    box.sla("restore", id)
    assert box.json("report")["retired"] == []


def test_a_rule_in_the_agents_own_file_has_been_delivered(box):
    init(box)
    id = remember(box, PNPM)
    write(box.project / "CLAUDE.md", f"- {PNPM}\n")
    assert PNPM not in told(box) + say(box, AGAIN)
    reinforce(box, id)
    assert totals(box) == (1, 2, 1, 0)


def test_a_file_delivers_its_facts_and_counts_once_in_a_conversation(box):
    init(box, "opencode")
    id = remember(box, PNPM)
    hook(box, "opencode", "config", session_id="")
    replies = [hook(box, "opencode", "chat.message", prompt=text, message_id=text) for text in (AGAIN, "ok", "ok")]
    remember(box, PNPM, "--reinforces", id, env={"SLA_OPENCODE_SESSION": "talk", "OPENCODE": "1"})
    size = len(read(box.root / replies[0]["instructions"]).encode()) + sum(
        len(each["text"].encode()) for each in replies
    )
    assert totals(box) == (2, 2, 1, 0) and box.json("report")["context"]["bytes"] == size


def test_aiders_turns_come_through_the_drain(box):
    init(box, "aider")
    id = remember(box, PNPM)
    size = len(box.json("context")["text"])
    chat = Aider(box.project).start().user("add left-pad").reply("Done.")
    chat.user("we indent with tabs").reply(f"<!-- sla {json.dumps({'text': 'Indent with tabs.'})} -->")
    chat.user(AGAIN).reply(f"<!-- sla {json.dumps({'text': PNPM, 'reinforces': id})} -->")
    assert totals(box) == (3, 3, 1, 0)
    context = box.json("report")["context"]
    assert context["conversations"] == 1 and 0.7 * size < context["bytes"] < 1.5 * size
    chat.start("aider --message hello").user("hello").reply("Hi.")
    assert totals(box)[0] == 3


def test_only_a_persons_turns_count_and_each_in_its_own_project(box):
    init(box, "claude-code", "codex")
    other, id = box.repo("other"), remember(box, PNPM)
    init(box, cwd=other)
    say(box, "in the other project", cwd=other, session_id="other")
    say(box, "here", session_id="here")
    scripted = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}
    told(box, env=scripted)
    say(box, AGAIN, env=scripted)
    reinforce(box, id)
    hook(box, "codex", "UserPromptSubmit", prompt="run the nightly job", session_id="exec")
    transcript = Codex(box, "exec", source="exec").user("run the nightly job").path
    box.sla("doctor", check=False)
    say(box, "off the record", env={"SLA_OFF": "1"}, session_id="off")
    box.sla("pause")
    say(box, "paused", session_id="paused")
    box.sla("resume")
    assert totals(box) == (1, 1, 0, 0) and box.json("report")["context"]["conversations"] == 1
    transcript.unlink()
    assert totals(box, cwd=other) == (1, 0, 0, 0)
    assert totals(box, "--all") == totals(box, cwd=box.home) == (2, 1, 0, 0)


def test_failed_calls_cost_too_and_a_damaged_log_costs_only_its_lines(box):
    init(box)
    Reviewer(box).answers(reply="No JSON here.")
    say(box, "first")
    box.sla("review", check=False)
    (cost,) = box.json("report")["cost"]
    assert (cost["purpose"], cost["calls"], cost["failed"]) == ("review", 1, 1) and cost["tokens_in"] > 0
    (log,) = profile(box).glob("activity/*")
    odd = [{"at": "soon"}, {"at": 1e99}, {"at": 5, "id": []}, {"at": 5, "kind": "given", "facts": 3, "bytes": "x"}]
    lines = [json.dumps({"v": 1, "kind": "turn", "id": "odd", **each}) for each in odd]
    write(log, "\n".join([read(log), *lines, "[]", '{"v":1,"kind":"tu']))
    write(log.with_name(f"{log.name}.gz"), gzip.compress(log.read_bytes()))  # As a kill while compressing leaves it.
    write(log.with_name("other-2020-01.jsonl.gz"), "garbage")
    write(profile(box) / "events/other.jsonl", '{"id":"a","kind":"taught","fact":"b","time":"never","at":[]}\n')
    say(box, "second")
    assert totals(box) == (2, 0, 0, 0) and box.json("report")["cost"] == [cost]
    assert "other-2020-01.jsonl.gz is damaged" in box.sla("report").stderr


def test_a_page_replaces_only_an_earlier_one(box):
    init(box)
    assert "not a report" in fails(box, "report", "--html", "README.md") and "folder" in fails(
        box, "report", "--html", "a/"
    )
    for _ in range(2):
        box.sla("report", "--html", "week.html")
    assert box.git("status", "--porcelain").stdout == "?? week.html\n"


def test_the_review_counts_each_turn_that_repeats_a_rule_once(box):
    init(box)
    reviewer, id = Reviewer(box), remember(box, PNPM)
    told(box)
    said = [AGAIN, "I told you to use pnpm", "pnpm, for the third time"]
    for batch in (said[:1], said[1:]):
        for words in batch:
            say(box, words)
        reviewer.answers(*({"op": "reinforce", "id": id, "quote": words} for words in batch * 2))
        box.sla("review")
    assert totals(box) == (3, 4, 3, 0)
    shown = box.json("show", id)
    assert shown["count"] == 2 and len(shown["sources"]) == 4


@pytest.mark.parametrize("command", ["recall", "show"])
def test_a_fact_that_the_model_fetched_was_given(box, command):
    init(box)
    told(box)
    say(box, "hello")
    id = remember(box, PNPM)
    assert PNPM in box.sla(command, id if command == "show" else "install packages pnpm", env=AS_MODEL).stdout
    say(box, AGAIN)
    reinforce(box, id)
    assert totals(box)[2:] == (1, 0)
