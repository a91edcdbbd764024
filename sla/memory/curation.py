"""The user's own changes to a fact or a persona."""

from sla.core.errors import ParseError, SlaError
from sla.memory import factfile, frontmatter, persona
from sla.memory.changes import Change, source_of
from sla.memory.facts import Fact, shorten
from sla.memory.scopes import Scope


def describe(verb: str, fact: Fact) -> Change:
    return Change(f"{verb} {fact.id}: {shorten(fact.rule, 100)}")


def forget(fact: Fact, reason: str = "") -> Change:
    change = describe("forget", fact)
    change.retire(fact, reason=reason)
    return change


def restore(fact: Fact) -> Change:
    change = describe("restore", fact)
    change.move(fact, fact.scope.active, replaced_by=None, reason=None)
    change.note("restored", fact.id)
    return change


def pin(fact: Fact, pinned: bool) -> Change:
    change = describe("pin" if pinned else "unpin", fact)
    change.rewrite(fact, frontmatter.set_key(source_of(fact), "pinned", pinned or None))
    return change


def weaken(fact: Fact) -> Change:
    if fact.pinned:
        raise SlaError(
            f"{fact.id} is pinned, so it ranks first whatever its count. Run `sla pin {fact.id} --off` first."
        )
    change = describe("weaken", fact)
    change.note("weakened", fact.id)
    return change


def edit(fact: Fact, text: str) -> Change:
    try:
        factfile.parse(text, fact.file, fact.id)
    except ParseError as error:
        raise SlaError(f"The edited fact does not parse ({error}).") from error
    change = describe("edit", fact)
    change.rewrite(fact, text)
    return change


def edit_persona(scope: Scope, text: str) -> Change:
    if persona.size(text) > max(persona.BUDGET, persona.size(persona.source(scope))):
        raise SlaError(f"The persona would have {persona.size(text):,} bytes, and its budget is {persona.BUDGET:,}.")
    change = Change(f"edit the {scope.name} persona")
    change.write(scope, scope.persona, text)
    return change
