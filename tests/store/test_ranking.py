import os

from tests.support.product import facts_folder, fails, hook, init, read, remember, texts, write


def in_conversation(name):
    return {"env": {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": name}}


def test_pinned_then_conversations_then_type_then_recency(box):
    init(box)
    box.sla("pin", remember(box, "Pinned.", "--type=reference"))
    for name in "ab":
        remember(box, "Two conversations.", "--type=reference", **in_conversation(name))
    for _ in range(3):
        remember(box, "Three times in one.", **in_conversation("a"))
    remember(box, "Newer feedback.")
    remember(box, "Newest, but a reference.", "--type=reference")
    order = ["Pinned.", "Two conversations.", "Newer feedback.", "Three times in one.", "Newest, but a reference."]
    assert texts(box) == order and [fact["count"] for fact in box.json("list")] == [1, 2, 1, 1, 1]
    index = read(facts_folder(box) / "MEMORY.md")
    assert sorted(order, key=index.index) == order


def test_tiers_and_weakening(box):
    init(box)
    for name in "abc":
        hot = remember(box, "Often.", **in_conversation(name))
    warm = remember(box, "Once.")
    os.utime(write(facts_folder(box) / "old.md", "Long ago."), (1e9, 1e9))
    assert [fact["tier"] for fact in box.json("list")] == ["hot", "warm", "cold"] and "hot   3×" in box.sla(
        "list"
    ).stdout
    box.sla("weaken", warm)
    assert [(fact["text"], fact["tier"]) for fact in box.json("list")[1:]] == [("Long ago.", "cold"), ("Once.", "cold")]
    box.sla("undo")
    assert box.json("show", warm)["tier"] == "warm"
    box.sla("pin", hot)
    assert "pinned" in fails(box, "weaken", hot)


def test_an_agent_that_names_no_conversation_still_counts_once_in_each(box):
    init(box, "cursor")
    for conversation in "aab":
        hook(box, "cursor", "beforeSubmitPrompt", conversation_id=conversation, prompt="again")
        remember(box, "A rule.", env={"CURSOR_AGENT": "1"})
    assert box.json("list")[0]["count"] == 2
