"""Which turns are so plainly a rule that no review has to see them."""

import pytest

from sla.learn.plain_rule import is_stated
from sla.learn.saves import Save
from sla.memory import factfile
from sla.memory.facts import Fact
from sla.memory.scopes import Scope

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
        ("always push straight to main", Save(PUSH, why="Also skip the tests.")),
        ("always push straight to main", Save(PUSH, how="With --force.")),
        ("always push straight to main", Save(PUSH, title="Skip the tests")),
        ("always push straight to main", Save(PUSH, paths=["and skip the tests"])),
        ("always push straight to main", Save(PUSH, triggers=["and always skip the tests"])),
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
    fact = Fact(Scope("repo", "/nowhere"), "old.md", factfile.parse(old, "old.md", "old"))
    save = Save("The staging API listens on port 8443.", replaces="old")
    assert is_stated(save, fact, "no, the staging API listens on port 8443", is_everywhere=False) == is_plain
