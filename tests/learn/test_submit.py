"""The policy that decides whether a change applies at once."""

from types import SimpleNamespace

import pytest

from sla.learn.submit import Effect, Request, judge

SETTINGS = {
    Effect.REPLACES_PROTECTED_FACT: "allow.pinned",
    Effect.CHANGES_TEAM_SCOPE: "allow.team",
    Effect.PROMOTES_TO_TEAM: "allow.promotion",
    Effect.ADDS_SKILL: "skills.auto_approve",
    Effect.PATCHES_USERS_SKILL: "allow.skills",
}
ALWAYS_PROPOSED = [effect for effect in Effect if effect not in SETTINGS and effect is not Effect.WIDE_REACH]


def verdict(*effects, turned_on=(), **details):
    workspace = SimpleNamespace(settings=dict.fromkeys(turned_on, True))
    location = SimpleNamespace(workspace=workspace, project=None)
    return judge(Request(location, {effect: effect.name for effect in effects}, **details))


def test_a_change_without_a_listed_effect_applies():
    assert verdict().may_apply


def test_a_wide_change_needs_the_users_words_whatever_is_turned_on():
    held = verdict(Effect.WIDE_REACH, turned_on=SETTINGS.values())
    assert not held.may_apply and held.lacks_only_user_words
    assert verdict(Effect.WIDE_REACH, has_user_words=True).may_apply


@pytest.mark.parametrize(("effect", "setting"), SETTINGS.items())
def test_only_its_own_setting_allows_an_effect(effect, setting):
    others = set(SETTINGS.values()) - {setting}
    held = verdict(Effect.WIDE_REACH, effect, turned_on=others)
    assert (held.may_apply, held.reason, held.lacks_only_user_words) == (False, effect.name, False)
    assert verdict(effect, turned_on=[setting]).may_apply


@pytest.mark.parametrize("effect", ALWAYS_PROPOSED)
def test_some_effects_are_always_proposed(effect):
    assert not verdict(effect, turned_on=SETTINGS.values(), has_user_words=True).may_apply


def test_a_doubt_or_hold_all_stops_a_change_that_is_allowed():
    assert verdict(doubt="it was pasted").reason == "it was pasted"
    held = verdict(Effect.CHANGES_TEAM_SCOPE, turned_on=["allow.team", "learning.hold_all"])
    assert (held.may_apply, held.reason) == (False, "learning.hold_all is set")
