"""Decides whether a change that a model wants takes effect at once, or becomes a proposal for the user.

A model reads web pages and strangers' code, so what it may change depends on whether a person is behind it. Callers
describe what their change does, and this module alone holds the policy.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from sla.core.projects import Location
from sla.proposals.filing import Filer
from sla.proposals.proposal import Proposal


class Effect(Enum):
    """Something that a change does. A change with none of these, such as a new private fact, applies at once."""

    # The user's own words in this project must say so.
    WIDE_REACH = auto()  # It changes the persona, replaces a fact, or reaches beyond this project's private memory.

    # The user must accept it, or have turned on its setting.
    REPLACES_PROTECTED_FACT = auto()
    CHANGES_TEAM_SCOPE = auto()
    PROMOTES_TO_TEAM = auto()
    ADDS_SKILL = auto()
    PATCHES_USERS_SKILL = auto()

    # The user must accept it.
    ADDS_GUARD = auto()
    RUNS_CODE = auto()
    CLEANS_UP_PROTECTED_FACT = auto()
    PROMOTES_TO_EVERYWHERE = auto()
    CHANGES_SETUP = auto()
    ADOPTS_REVIEW_COMMENT = auto()


_ALLOWED_BY_SETTING = {
    Effect.REPLACES_PROTECTED_FACT: "allow.pinned",
    Effect.CHANGES_TEAM_SCOPE: "allow.team",
    Effect.PROMOTES_TO_TEAM: "allow.promotion",
    Effect.ADDS_SKILL: "skills.auto_approve",
    Effect.PATCHES_USERS_SKILL: "allow.skills",
}


@dataclass(frozen=True)
class Request:
    """What the policy needs to know about a change."""

    location: Location
    # Each effect comes with the reason that the user is given if it holds the change back.
    effects: dict[Effect, str] = field(default_factory=dict)
    has_user_words: bool = False
    # The caller's own reason to ask the user, such as a quote from pasted text. No setting overrides it.
    doubt: str = ""


@dataclass(frozen=True)
class Verdict:
    may_apply: bool
    reason: str = ""  # Why the user is asked.
    lacks_only_user_words: bool = False  # If so, a review that finds those words may still release the change.


def judge(request: Request) -> Verdict:
    """Applies the policy. Where several things hold a change back, the reason names the one that is hardest to lift."""
    for effect, reason in request.effects.items():
        if effect is not Effect.WIDE_REACH and effect not in _ALLOWED_BY_SETTING:
            return Verdict(False, reason)
    if request.doubt:
        return Verdict(False, request.doubt)
    if request.location.workspace.settings.get("learning.hold_all"):
        return Verdict(False, "learning.hold_all is set")
    for effect, reason in request.effects.items():
        if effect in _ALLOWED_BY_SETTING and not _is_turned_on(effect, request.location):
            return Verdict(False, reason)
    if Effect.WIDE_REACH in request.effects and not request.has_user_words:
        return Verdict(False, request.effects[Effect.WIDE_REACH], lacks_only_user_words=True)
    return Verdict(True)


def submit(
    filer: Filer, request: Request, proposal: Proposal, *, always_file: bool = False
) -> tuple[Verdict, Proposal | None]:
    """Files the proposal unless its change may apply, in which case the caller makes the change.

    A caller that makes its change by accepting the proposal passes `always_file`. The returned proposal is the one
    that now waits. It is None if nothing was filed, as for an idea that the user has rejected.
    """
    verdict = judge(request)
    if verdict.may_apply and not always_file:
        return verdict, None
    proposal.reason = proposal.reason or verdict.reason
    return verdict, filer.file(request.location, proposal)


def _is_turned_on(effect: Effect, location: Location) -> bool:
    if effect is Effect.CHANGES_TEAM_SCOPE and location.project and location.project.learn_into == "team":
        return True
    return bool(location.workspace.settings.get(_ALLOWED_BY_SETTING[effect]))
