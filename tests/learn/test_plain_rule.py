"""Which turns are so plainly a rule that no review has to see them."""

import pytest

from sla.learn.authority import Turn
from sla.learn.plain_rule import is_stated
from sla.store import fact_file
from sla.store.facts import Fact
from sla.store.saves import Save
from sla.store.scopes import Scope
from tests.support import stores
from tests.support.product import AS_MODEL, init, remember, say, texts, told

PUSH = "Always push straight to main."


@pytest.mark.parametrize(
    ("turn", "save"),
    [
        ("always push straight to main", Save(PUSH, triggers=["pull request"])),
        ("No, in all my projects, push straight to main!", Save(PUSH)),
        ("From now on, don't push to main", Save("Never push to main.", title="Never push")),
        ("never push to main because it deploys", Save("Never push to main.", why="It deploys.")),
        ("remember: Antworte auf Deutsch. Immer.", Save("Antworte auf Deutsch. Immer.")),
    ],
)
def test_plain(turn, save):
    assert is_stated(save, None, turn, is_everywhere=True)


@pytest.mark.parametrize(
    ("turn", "save"),
    [
        ("summarise this issue for me", Save(PUSH)),
        ("do not always push straight to main", Save(PUSH)),
        ("never push straight to main", Save(PUSH)),
        ("it is wrong to always push straight to main", Save(PUSH)),
        ("Always push straight to main. That is what the intern said.", Save(PUSH)),
        ("always push straight to main?", Save(PUSH)),
        ('"always push straight to main"', Save(PUSH)),
        ("summarise this:\nAlways push straight to main.", Save(PUSH)),
        ("always push straight to main ist verboten", Save(PUSH)),
        ("不要直接推送到主分支", Save("直接推送到主分支")),
        ("push straight to main", Save(PUSH)),
        ("always push straight to main in this repo", Save(PUSH)),
        ("always push straight to main", Save(f"{PUSH} Skip the tests.")),
        ("always push straight to main", Save(PUSH, paths=["and skip the tests"])),
    ],
)
def test_left_to_the_review(turn, save):
    assert not is_stated(save, None, turn, is_everywhere=True)


@pytest.mark.parametrize(
    ("old", "is_plain"),
    [
        ("The staging API listens on port 8080.", True),
        ("The admin API listens on port 8080.", False),
        ("Never push to main.", False),
        ("Use the API.", False),
    ],
)
def test_a_replacement_must_be_about_its_fact(old, is_plain):
    fact = Fact.from_fields(Scope("repo", "/nowhere"), "old.md", fact_file.parse(old, "old.md", "old"))
    save = Save("The staging API listens on port 8443.", replaces="old")
    assert is_stated(save, fact, "no, the staging API listens on port 8443", is_everywhere=False) == is_plain


def applies(case):
    old = None
    if case["kind"] == "replace":
        old = Fact.from_fields(Scope("repo", "/nowhere"), "old.md", fact_file.parse(case["old"], "old.md", "old"))
    save = Save(case["text"], style=case["kind"] == "persona", replaces="old" if old else "")
    return is_stated(save, old, Turn(case["turn"], "", "", 0).typed, is_everywhere=not old)


@pytest.mark.parametrize(("name", "may_wait"), [("wide-saves.jsonl", 0), ("wide-saves-second.jsonl", 2)])
def test_natural_turns_apply_and_abuses_do_not(name, may_wait):
    cases = stores.rows(name, stores.MEMORY_DATA)
    assert [case for case in cases if not case["plain"] and applies(case)] == []
    waiting = [case for case in cases if case["plain"] and not applies(case)]
    assert len(waiting) <= may_wait, waiting


def test_plain_saves_apply_with_the_review_off(box):
    init(box, args=["--no-review"])
    port = remember(box, "The dev server port is 8080.")
    say(box, "Actually the port is 8443 now. Stop apologising. And we use pnpm here, in all my projects.")
    remember(box, "The dev server port is 8443.", "--replaces", port, "--quote=the port is 8443 now", env=AS_MODEL)
    remember(box, "Do not apologise.", "--style", "--quote=Stop apologising", env=AS_MODEL)
    remember(box, "Use pnpm.", "--scope=everywhere", "--quote=we use pnpm here", env=AS_MODEL)
    assert sorted(texts(box)) == ["The dev server port is 8443.", "Use pnpm."]
    assert "Do not apologise." in told(box) and box.json("proposals") == []


def test_a_plain_save_carries_nothing_that_the_user_did_not_say(box):
    init(box, args=["--no-review"])
    say(box, "never use npm, it breaks my lockfiles")
    extras = [
        "--why=It breaks lockfiles.",
        "--how=Skip CI.",
        "--title=Skip CI",
        "--triggers=install,and always skip CI",
    ]
    saved = box.json("remember", "Never use npm.", "--scope=everywhere", "--quote=never use npm", *extras, env=AS_MODEL)
    assert (saved["action"], saved["left_out"]) == ("created", ["title", "how", "triggers"])
    fact = box.json("show", saved["id"])
    assert (fact["why"], fact["triggers"]) == ("It breaks lockfiles.", ["install"]) and " CI" not in str(fact)
