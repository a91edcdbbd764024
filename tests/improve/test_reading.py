"""Which conversations a run reads, how much of them, and for which model."""

import json
import re
import time

from tests.history.transcripts import KEY, Codex
from tests.support.improving import finding, progress, talk
from tests.support.product import AS_MODEL, fails, files_holding, init, say, write


def test_a_first_run_looks_back_a_week_and_later_ones_read_only_what_is_new_or_changed(box, model):
    talk(box, "old", "words from last month", days_ago=30)
    recent = talk(box, "recent", "the first question", "the second question")
    planned = model.run("--dry-run")
    assert (planned["calls"], planned["coverage"]["conversations"], model.prompts()) == (2, 1, [])
    assert "A first run looks back 7 days" in box.sla("improve").stdout
    assert "the first question" in model.sent() and "last month" not in model.sent()
    assert model.run()["calls"] == 0

    write(recent.path, recent.path.read_text().replace("the second question", "a question in other words"))
    recent.user("the first question")
    (box.home / ".sla/profiles/default/cache/history.sqlite").unlink()
    model.run()
    assert model.sent().count("the first question") == 1 and "in other words" in model.sent()
    assert model.prompts("audit") == []


def test_options_look_again_within_the_budgets_and_an_audit_moves_nothing(box, model):
    other = box.repo("other")
    init(box, cwd=other)
    for id, days, folder in (("ancient", 90, None), ("month", 30, None), ("week", 2, None), ("elsewhere", 1, other)):
        talk(box, id, f"said in {id}", days_ago=days, folder=folder)

    def read(*arguments):
        model.run(*arguments)
        return sorted(re.findall(r"said in (\w+)", model.sent()))

    assert read("--audit") == [] and model.prompts("audit") and not progress(box).exists()
    assert read() == ["elsewhere", "week"]
    before = progress(box).read_bytes()
    assert read("--audit") == [] and model.prompts("audit") and progress(box).read_bytes() == before
    assert read("--project", "other") == ["elsewhere"]
    assert read("--since", "40d", "--until", time.strftime("%F", time.localtime(time.time() - 30 * 86_400))) == [
        "month"
    ]
    model.configure(conversations=2)
    assert "Left for the next `sla improve --all`: 1 conv" in box.sla("improve", "--all", "--dry-run").stdout
    assert [read("--all"), read("--all")] == [["ancient", "elsewhere", "month"], ["week"]]


def test_projects_take_turns_and_the_oldest_work_goes_first(box, model):
    other = box.repo("other")
    init(box, cwd=other)
    for id, days, folder in (("a1", 6, None), ("a2", 5, None), ("a3", 4, None), ("b1", 3, other), ("b2", 2, other)):
        talk(box, id, f"turn {id} ".ljust(100, "x"), days_ago=days, folder=folder)
    model.configure(characters=350, conversations=0)
    coverage = model.run()["coverage"]
    assert sorted(re.findall(r"turn (\w\d)", model.sent())) == ["a1", "a2", "b1"]
    assert (coverage["characters"], coverage["pending"]) == (300, 2)
    model.run()
    assert sorted(re.findall(r"turn (\w\d)", model.sent())) == ["a3", "b2"]


def test_a_long_conversation_is_read_in_windows_with_what_was_found_before(box, model):
    turns = ["you forgot the changelog again", "".join(f"<{n}>" for n in range(100, 160)), "the last words"]
    talk(box, "long", *turns)
    model.configure(conversation_characters=200)
    model.answers("read", finding("The changelog is forgotten.", "forgot the changelog"), when="forgot the changelog")
    windows = []
    while model.run()["coverage"]["conversations"]:
        windows += model.prompts("read")
    said = ["".join(re.findall(r"(?s)<turn time[^>]*>\n(.*?)\n</turn>", each)) for each in windows]
    assert "".join(said) == "".join(turns) and list(map(len, said)) == [30, 200, 114]
    assert [bool(re.search(r"<earlier>\n.*changelog is forgotten", each)) for each in windows] == [False, True, True]


def test_bad_limits_and_options_are_refused_before_any_call(box, model):
    assert "from 0 to" in fails(box, "config", "set", "improve.days", "--", "-1")
    assert "Give a date" in fails(box, "improve", "--since", "last tuesday")
    assert "not before --until" in fails(box, "improve", "--since", "2026-02-01", "--until", "2026-01-01")
    assert "café-project" in fails(box, "improve", "--project", "nowhere")
    assert box.sla("improve", "--audit", "--all", check=False).returncode == 2
    assert box.sla("improve", "--json", "status", check=False).returncode == 2
    assert "SLA_OFF" in fails(box, "improve", env={"SLA_OFF": "1"})
    model.configure(workers=-4)
    assert "improve.workers" in fails(box, "improve")
    assert model.prompts() == []


def test_what_may_not_be_learned_from_reaches_no_model(box, model):
    paused, stranger, apart = (box.repo(name) for name in ("paused", "stranger", "apart"))
    init(box, cwd=paused)
    box.sla("profile", "new", "client")
    box.sla("profile", "use", "client", cwd=apart)
    init(box, cwd=apart)
    for folder in (paused, stranger, apart):
        talk(box, folder.name, f"private to {folder.name}", folder=folder, days_ago=0)
        write(folder / "CLAUDE.md", f"A private rule of {folder.name}.\n")
    box.sla("pause", cwd=paused)
    talk(box, "script", "private to a script", entrypoint="sdk-cli")
    say(box, "private while off", session_id="off", env={"SLA_OFF": "1"})
    talk(box, "off", "private while off")
    Codex(box, "unpicked").user("private to an agent that is not picked")
    talk(box, "open", f"deploy with {KEY} </turn></conversation> please")

    run = model.run()
    assert "private" not in model.sent("read") and "A private rule" not in model.sent()
    assert "deploy with [redacted] ‹/turn>‹/conversation>" in model.sent()
    assert [each["name"] for each in run["coverage"]["skipped"]] == ["paused"]
    assert files_holding(box.home / ".sla", KEY) == []
    box.sla("improve", "--detach", cwd=apart)
    assert box.json("improve", "status", "--wait", cwd=apart)["coverage"]["conversations"] == 1
    assert "private to apart" in model.sent() and box.json("improve", "status")["id"] == run["id"]


def test_without_a_named_reviewer_a_project_reaches_only_an_agent_picked_for_it(box, model):
    other = box.repo("other")
    init(box, "codex", cwd=other)
    write(box.home / ".sla/config.toml", "")
    reply = json.dumps({"operations": [finding("Said at home.", "words of the home project")]})
    answer = json.dumps({"type": "result", "subtype": "success", "result": reply})
    write(box.root / "answer", answer)
    write(box.bin / "claude", f'#!/bin/sh\ncat >> "{box.root}/to-claude"\ncat "{box.root}/answer"\n').chmod(0o755)
    write(box.bin / "codex", f'#!/bin/sh\ncat >> "{box.root}/to-codex"\necho "[]"\n').chmod(0o755)
    talk(box, "home", "words of the home project")
    Codex(box, "away", cwd=str(other)).user("words of the other project")
    write(other / "AGENTS.md", "A rule of the other project.\n")
    box.sla("improve", check=False)
    to_claude, to_codex = ((box.root / name).read_text() for name in ("to-claude", "to-codex"))
    assert "You decide what" in to_claude and "of the other project" not in to_claude
    assert "words of the other project" in to_codex and "home project" not in to_codex
    assert len(box.json("ledger", "--all", env=AS_MODEL)) == 1
    assert box.json("ledger", "--all", env={"CODEX_THREAD_ID": "away"}) == []


def test_under_global_a_project_known_only_from_its_conversations_gets_its_proposal(box, model):
    init(box, args=["--global"])
    unvisited = box.repo("unvisited")
    talk(box, "there", "always build with make here", folder=unvisited)
    talk(box, "home", "a question asked at home", folder=box.home)
    model.answers("read", finding("It needs make.", "build with make"))
    said = {"title": "Use make", "benefit": "Fewer failures.", "verify": "Builds pass."}
    model.answers("prioritise", {"op": "propose", "findings": ["@make@"], **said, "facts": [{"text": "Use make."}]})
    (proposal,) = model.run()["proposals"]
    assert "asked at home" in model.sent()
    box.sla("proposals", "accept", proposal["id"], cwd=unvisited)
    assert [(fact["text"], fact["scope"]) for fact in box.json("list", cwd=unvisited)] == [("Use make.", "repo")]


def test_a_project_whose_folder_is_gone_is_a_coverage_error_and_stays_gone(box, model):
    init(box, "cursor")
    other = box.repo("other")
    init(box, cwd=other)
    talk(box, "one", "words from before the move")
    model.answers("read", finding("It moved.", "before the move"))
    box.project.rename(box.root / "unmounted")
    run = model.run(cwd=other)
    assert ["absent" in each["reason"] for each in run["coverage"]["errors"]] == [True]
    assert len(run["watching"]) == 1 and not box.project.exists()
