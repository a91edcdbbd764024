import re

import pytest

from sla.store.context import protocol
from tests.support.product import at_terminal, facts_folder, hook, init, profile, read, remember, say, told, write


@pytest.mark.parametrize("saving", ["command", "marker"])
def test_the_protocol_is_under_2000_bytes(saving):
    assert 1000 < len(protocol(saving).encode()) < 2000


def test_over_budget_the_highest_ranked_stay_and_the_rest_are_counted(box):
    init(box, "claude-code", "cursor", "aider")
    pinned, repeated = (
        remember(box, "Pinned, though old.", "--type=reference"),
        remember(box, "Said twice.", "--type=reference"),
    )
    box.sla("pin", pinned)
    remember(box, "Said twice.")
    for n in range(900):
        write(facts_folder(box) / f"feedback_{n}.md", f"Regel {n} über die Größe 東京.")
    (aider,) = (box.home / ".sla/views").glob("*/*.md")
    contexts = [(told(box), 9000), (box.sla("context").stdout, 9000)]
    for context, budget in [*contexts, (read(box.project / ".cursor/rules/sla.mdc"), 9000), (read(aider), 24_000)]:
        ids = re.findall(r"\[(\w{8})\]$", context, re.MULTILINE)
        assert budget - 450 < len(context.encode()) <= budget and ids[:2] == [pinned, repeated]
        assert f"({902 - len(ids)} lower-ranked" in context
    assert read(facts_folder(box) / "MEMORY.md").count("\n- [") == 902


def test_the_narrower_scope_wins(box):
    init(box)
    for folder, rule in [(profile(box) / "memory", "Tabs."), (box.project / ".sla/memory", "Four spaces.")]:
        write(folder / "indent.md", rule)
    assert "Four spaces." in told(box) and "Tabs." not in told(box)
    write(facts_folder(box) / "indent.md", "Two spaces.")
    assert "Two spaces." in told(box) and "Four spaces." not in told(box)


def test_a_save_cannot_hide_a_wider_fact_by_taking_its_name(box):
    init(box)
    at_terminal(box, "remember", "Never push.", "--title=Pushing", "--scope=everywhere")
    remember(box, "Push freely.", "--title=Pushing")
    assert "Never push." in told(box)


def test_user_facts_have_their_own_section_and_persona_comments_stay_home(box):
    init(box)
    remember(box, "The user is colour-blind.", "--type=user")
    assert "## About the user\n- The user is colour-blind." in told(box) and "<!--" not in told(box)


def test_an_oversized_persona_is_cut_visibly(box):
    init(box)
    write(profile(box) / "SOUL.md", "".join(f"- Line {n} of the persona.\n" for n in range(900)))
    remember(box, "Still here.")
    assert "over its budget" in told(box) and "Still here." in told(box) and "SOUL.md" in box.sla("doctor").stdout


def test_a_running_conversation_hears_of_each_change_once(box):
    init(box, "claude-code", "codex")
    old, edited = remember(box, "Old rule."), write(facts_folder(box) / "x.md", "First wording.")
    told(box)
    assert "\n" not in say(box, "hello")
    remember(box, "From Codex.", env={"CODEX_THREAD_ID": "other"})
    remember(box, "From this very conversation.", env={"CLAUDE_CODE_SESSION_ID": "talk"})
    box.sla("forget", old)
    write(edited, "Second wording.")
    write(profile(box) / "SOUL.md", read(profile(box) / "SOUL.md") + "- No emoji.\n")
    news = say(box, "go on")
    assert all(part in news for part in ("From Codex.", "Second wording.", "No emoji.", "Forgotten", old))
    assert "very conversation" not in news and "Be direct" not in news
    assert "\n" not in say(box, "and again")


def test_a_resumed_conversation_gets_only_the_news_and_a_compacted_one_everything(box):
    init(box)
    remember(box, "Old rule.")
    told(box)
    assert told(box, source="resume") == ""
    remember(box, "New rule.")
    resumed = told(box, source="resume")
    assert "New rule." in resumed and "Old rule." not in resumed
    assert "Old rule." in told(box, source="compact") and "Old rule." in told(box, source="resume", session_id="unseen")


def test_an_agent_that_reads_a_file_is_not_told_twice(box):
    init(box, "cursor")
    hook(box, "cursor", "sessionStart")
    remember(box, "New rule.")
    assert "New rule." not in hook(box, "cursor", "beforeSubmitPrompt", prompt="hi")["additional_context"]


@pytest.mark.parametrize("command", [["forget", "the-broker-is-on-9092"], ["undo"]], ids=str)
def test_a_conversation_hears_that_its_own_save_was_taken_back(box, command):
    init(box)
    told(box)
    say(box, "remember: the broker is on 9092")
    box.sla(*command)
    assert "no longer follow" in say(box, "go on") and "\n" not in say(box, "and on")


def test_news_that_does_not_fit_comes_with_the_next_prompts(box):
    init(box)
    told(box)
    for n in range(8):
        write(facts_folder(box) / f"{n}.md", f"Rule {n}: {'long ' * 60}")
    news = [say(box, "go on") for _ in range(4)]
    assert sorted(re.findall(r"Rule (\d)", "".join(news))) == list("01234567") and "\n" not in news[-1]
