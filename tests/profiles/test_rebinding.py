"""A project that changes profile loses nothing and takes nothing along."""

import shlex
from pathlib import Path

from tests.adapters.test_aider import CHAT, marker, turn
from tests.history.transcripts import Claude
from tests.profiles.test_crossings import INVOICE, KNIT, found, linked, store
from tests.support.product import facts_folder, files_holding, hook, init, read, remember, say, texts, told, write
from tests.support.reviewing import Reviewer, lesson


def test_there_and_back(box):
    second = box.root / "second"
    box.git("worktree", "add", second)
    init(box, "claude-code", "cursor")
    init(box, "cursor", cwd=second)
    reviewer = Reviewer(box)
    reviewer.answers(lesson("Use blue wool.", "the scarf is blue"), when="scarf")
    remember(box, KNIT)
    box.sla("skill", "new", "knit", "--description=Use when asked.", input="1. Cast on.")
    say(box, "the scarf is blue")
    old = Claude(box).user("the scarf is blue")
    box.sla("profile", "new", "work")

    said = box.sla("profile", "use", "work").stdout
    assert "stay in default" in said and "1 fact" in said and "1 turn not yet reviewed" in said
    assert texts(box) == texts(box, cwd=second) == [] and found(box, "scarf") == []
    for folder in (box.project, second):
        assert not linked(folder) and "scarf" not in read(folder / ".cursor/rules/sla.mdc")

    # The open conversation still holds the other profile's memory.
    notice = hook(box, "claude-code", "UserPromptSubmit", prompt="remember: the scarf is long")
    assert list(notice.values()) == [
        "sla: this conversation began in the profile default. Start a new one to use work."
    ]
    assert told(box, source="compact") == say(box, "and the scarf is wide") == ""
    old.user("and the scarf is wide")
    remember(box, INVOICE)
    Claude(box, "new").user("send the invoice")
    box.sla("review", "--history", "--yes")
    box.sla("review", cwd=box.home)
    assert not any("scarf" in prompt for prompt in reviewer.prompts)
    assert found(box, "the") == ["send the invoice"] and found(box, "the", cwd=box.home) == ["the scarf is blue"]
    assert not files_holding(store(box, "work"), "scarf")

    box.sla("profile", "use", "default", cwd=second)
    assert texts(box) == [KNIT] and linked(box.project) == {"knit"} and KNIT in told(box, session_id="back")
    box.sla("review")
    assert "Use blue wool." in texts(box) and found(box, "the") == ["the scarf is blue"]
    assert not files_holding(store(box, "default"), "invoice")


def test_the_command_that_it_prints_copies_the_facts_and_skills(box):
    init(box)
    remember(box, KNIT, "--why", "Tests are slow.")
    remember(box, "I like blue.", "--type=user")
    box.sla("forget", remember(box, "Use red wool."))
    box.sla("skill", "new", "knit", "--description=Use when asked.", input="1. Cast on.")
    box.sla("profile", "new", "work")
    (line,) = (line for line in box.sla("profile", "use", "work").stdout.splitlines() if "sla import" in line)
    box.run(*shlex.split(line.partition(": ")[2]))
    copied = {(fact["text"], fact["why"], fact["scope"]) for fact in box.json("list")}
    assert copied == {(KNIT, "Tests are slow.", "repo"), ("I like blue.", "", "repo")}
    assert linked(box.project) == {"knit"} and files_holding(facts_folder(box), "scarf")


def test_the_team_scope_comes_along_and_no_outdated_copy_does(box):
    init(box)
    id, old = remember(box, KNIT), facts_folder(box).parent
    box.sla("guard", "add", id, "--command", "crochet")
    shared = Path(box.json("share", id)["path"])
    write(shared, read(shared).replace("scarf", "hat"))
    box.sla("profile", "new", "work")
    box.sla("profile", "use", "work")
    assert "the team's version counts" in box.sla("import", old).stdout
    assert texts(box) == [KNIT.replace("scarf", "hat")] and not files_holding(store(box, "work"), "a scarf while")
    assert box.json("status")["team"]["unapproved"] == [{"kind": "guard", "id": id}]
    box.sla("profile", "use", "default")
    assert box.json("status")["team"]["unapproved"] == []


def test_a_project_can_be_bound_before_it_is_enrolled(box):
    Claude(box).user("an old invoice")
    for name in ("play", "work"):
        box.sla("profile", "new", name)
        assert "Now run `sla init`" in box.sla("profile", "use", name).stdout
    assert "already" in box.sla("profile", "use", "work").stdout
    init(box)
    remember(box, INVOICE)
    assert found(box, "old") == ["an old invoice"] and found(box, "old", cwd=box.home) == []
    assert files_holding(store(box, "work"), "invoice") and not files_holding(store(box, "default"), "invoice")


def test_at_a_terminal_the_turns_that_wait_are_reviewed_before_the_move(box):
    init(box)
    Reviewer(box).answers(lesson("Use blue wool.", "the scarf is blue"), when="scarf")
    say(box, "the scarf is blue")
    box.sla("profile", "new", "work")
    terminal = box.terminal("sla", "profile", "use", "work")
    terminal.wait_for("Review 1 waiting turn in default first?")
    terminal.send("\n")
    assert terminal.finish() == 0 and "not yet reviewed" not in terminal.screen()
    assert files_holding(store(box, "default"), "Use blue wool.") and not files_holding(store(box, "work"), "wool")


def test_turns_that_stayed_behind_are_reviewed_unasked_when_the_project_is_back(box):
    init(box)
    Reviewer(box).answers(lesson("Use blue wool.", "the scarf is blue"), when="scarf")
    say(box, "the scarf is blue")
    box.sla("profile", "new", "work")
    box.sla("profile", "use", "work")
    box.sla("profile", "use", "default")
    told(box, session_id="back")
    assert box.settle() and texts(box) == ["Use blue wool."]


def test_an_aider_that_is_open_during_the_move_teaches_the_new_profile_nothing(box):
    def start(when):
        with (box.project / CHAT).open("a") as file:
            file.write(f"\n# aider chat started at 2026-01-05 {when}\n")

    init(box, "aider", args=["--no-review"])
    start("10:00:00")
    turn(box, "the scarf is blue", "Fine.")
    box.sla("profile", "new", "work")
    box.sla("profile", "use", "work")
    turn(box, "and the scarf is long", marker(KNIT))
    assert texts(box) == [] and not files_holding(store(box, "work"), "scarf")
    start("11:00:00")
    turn(box, "send the invoice", marker(INVOICE))
    assert texts(box) == [INVOICE]
