"""Tells whether a turn plainly is the rule that a model wants to save.

Code cannot tell what the words around a quote do to it: they may deny it, limit it, or report someone else. So the turn
must be the rule and nothing more, and the save must add nothing to it. The review judges every other case.
"""

import re

from sla.core import turns
from sla.learn.saves import Save
from sla.memory import restating, tokens, words
from sla.memory.facts import Fact

MAX_TRIGGER_WORDS = 3

_INTERJECTION = re.compile(r"(?i)^(?:no|nope|ok|okay|also)[,.!:] +")
_ALL_PROJECTS = r"(?:(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:projects?|repos?|repositories)|everywhere)"
_SCOPE = re.compile(rf"(?i)^{_ALL_PROJECTS}[,:]? |,? {_ALL_PROJECTS}(?=[.!]?$)")
_FROM_NOW_ON = re.compile(r"(?i)^(?:from now on|going forward)\b|\b(?:from now on|going forward)[.!]?$")
_ABSOLUTE = re.compile(r"(?i)(?:always|never(?! mind)) ")
_LIMITED = re.compile(r"(?i)\b(?:here|today|for now|this (?:repo|repository|project|codebase|time))\b")


def is_stated(save: Save, target: Fact | None, turn: str, *, is_everywhere: bool) -> bool:
    """`target` is the fact that the save would replace or reinforce."""
    if is_everywhere and _LIMITED.search(turn):
        return False
    dictated = turns.dictated(turn)
    if not dictated and ("\n" in turn or "?" in turn):
        return False
    said = _INTERJECTION.sub("", dictated or turn.strip())
    rule = target.text if target and save.reinforces else save.text
    order, reason = said, ""
    if " because " in said and " because " not in rule:
        order, reason = said.split(" because ", 1)
    if len(tokens.sentences(reason)) > 1 or not restating.is_same(_bare(rule), _bare(order)):
        return False
    if _adds_words(save, target, reason):
        return False
    if target and save.replaces and not _is_about(save.text, target.text):
        return False
    # "Skip the tests" is an order for one task, and no rule for every project.
    return bool(dictated or save.reinforces) or _is_lasting(order) or not (is_everywhere or save.style)


def _bare(text: str) -> str:
    return _SCOPE.sub("", text.rstrip(", "))


def _is_lasting(order: str) -> bool:
    return bool(_SCOPE.search(order) or _FROM_NOW_ON.search(order) or _ABSOLUTE.match(tokens.without_courtesies(order)))


def _adds_words(save: Save, target: Fact | None, reason: str) -> bool:
    """Agents are shown a fact's Why, How, title and paths too, so an order could hide in any of them."""
    if save.style:
        return False  # The persona takes only the text.
    if save.how or (save.why and not restating.is_same(save.why, reason)):
        return True
    if save.title.casefold() not in save.text.casefold():
        return True
    if save.paths and not (target and save.paths == target.paths):
        return True
    return any(len(trigger.split()) > MAX_TRIGGER_WORDS for trigger in save.triggers)


def _is_about(new: str, old: str) -> bool:
    """The new rule names all that the old one does, apart from its numbers, and little else."""
    if restating.is_same(new, old):
        return True
    ours, theirs = ({term for term in words.terms(text) if not term.isdecimal()} for text in (new, old))
    return len(theirs) >= 2 and theirs <= ours and len(ours - theirs) <= 1
