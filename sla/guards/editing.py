"""The changes that add, remove, approve and lift guards."""

import os
from collections.abc import Sequence

from sla.core import ids, paths
from sla.core.errors import SlaError
from sla.core.projects import Place
from sla.core.screen import clean
from sla.guards import commands, shell
from sla.memory import curation, factfile, frontmatter, guarding, public
from sla.memory.changes import Change, source_of
from sla.memory.facts import Fact
from sla.memory.guarding import MAX_CHARACTERS, Guard
from sla.memory.scopes import Scope


def spelled(kind: str, value: str, place: Place) -> str:
    """As a fact stores it. The errors hold none of the value, since a review logs them."""
    value = value if kind == "text" else value.strip()
    if kind == "path" and os.path.isabs(value) and paths.is_within(value, place.root):
        value = "./" + os.path.relpath(value, place.root).replace(os.sep, "/") + "/" * value.endswith("/")
    if fault := fault_in(kind, value):
        raise SlaError(f"That guard cannot be used: {fault}.")
    return f"{kind}: {value}"


def spelled_within(text: str, globs: Sequence[str], place: Place) -> str:
    """A text guard that holds only in these files."""
    value = guarding.split(spelled("text", text, place))[1]
    within = [guarding.split(spelled("path", glob, place))[1] for glob in dict.fromkeys(globs)]
    if any(", " in glob or ": " in glob for glob in within):
        raise SlaError("That guard cannot be used: give each glob its own --paths, with no `, ` or `: ` in it.")
    return f"{guarding.TEXT_IN}{', '.join(within)}: {value}"


def fault_in(kind: str, value: str) -> str:
    if kind not in guarding.KINDS:
        return "it must start with `command:`, `path:` or `text:`"
    if not value.strip():
        return f"it names no {kind}"
    if (kind, value) in (("command", "COMMAND"), ("path", "GLOB")):
        return f"{value} is a placeholder, so put the {kind} that you mean in its place"
    if "\n" in value or len(value) > MAX_CHARACTERS:
        return f"it must be one line of at most {MAX_CHARACTERS} characters"
    if clean(value) != value:
        return "it holds a secret or an invisible character, which sla does not store"
    if kind == "command":
        if not commands.pattern_of(value) or value.startswith("-") or shell.is_assignment(value.split()[0]):
            return "it must be one program with its arguments, and no pipe, list, redirection or variable"
        if value.endswith("*"):
            return "a command has no wildcards, so leave out the `*` (further arguments match), or quote it"
    if kind == "path" and (".." in value.split("/") or value.startswith("!") or not value.strip("./")):
        return "it must be a glob from the project's root, such as dist/**, with no `..` or `!`"
    return ""


def source_with(fact: Fact, guards: Sequence[str]) -> str:
    """The fact's file with exactly these guards."""
    source, wanted = source_of(fact), list(dict.fromkeys(guards))
    source = frontmatter.set_key(source, "guards", wanted or None)
    if frontmatter.split(source)[0].get("id") != fact.id:
        source = frontmatter.set_key(source, "id", fact.id)
    if factfile.parse(source, fact.file, fact.id)["guards"] != wanted:
        raise SlaError(f"The front matter of {fact.id} is laid out in a way that only a person can edit.")
    return source


def add(place: Place, fact: Fact, guards: Sequence[str]) -> Change:
    change = curation.describe("guard", fact)
    if root := fact.scope.boundary:  # What is approved must be what the team's file comes to hold.
        guards = [public.without_home(each, root) for each in guards]
    # A text that is given paths no longer holds outside them.
    narrowed = [f"text: {guarding.split(each)[1]}" for each in guards if each.startswith(guarding.TEXT_IN)]
    wanted = list(dict.fromkeys(each for each in [*fact.guards, *guards] if each not in narrowed))
    source = source_with(fact, wanted)
    if wanted != fact.guards:
        change.rewrite(fact, source)
    approve_edit(change, place, fact, source, guards)
    return change


def remove(fact: Fact, guards: Sequence[str]) -> Change:
    change = curation.describe("unguard", fact)
    change.rewrite(fact, source_with(fact, [each for each in fact.guards if each not in guards]))
    return change


def approve(change: Change, place: Place, guards: Sequence[Guard]) -> None:
    for guard in guards:
        if guard.is_readable and guarding.waits(guard, place):
            change.write(Scope("everywhere", paths.profile()), guard.approval(place), "approved\n")


def approve_edit(change: Change, place: Place, fact: Fact, source: str, named: Sequence[str] = ()) -> None:
    """The user's own edit approves what it adds or names. Another guard that waited goes on waiting."""
    waiting = {guard.spelling for guard in guarding.of(fact) if guarding.waits(guard, place)} - set(named)
    edited = Fact(fact.scope, fact.file, factfile.parse(source, fact.file, fact.id) | {"id": fact.id})
    approve(change, place, [guard for guard in guarding.of(edited) if guard.spelling not in waiting])


def lift(fact: Fact, until: float | None) -> Change:
    """None puts the guards back."""
    change = curation.describe("lift the guards of" if until else "put back the guards of", fact)
    text = f"{ids.timestamp(until)}\n" if until else None
    change.write(Scope("everywhere", paths.profile()), guarding.lift_file(fact.id), text)
    return change
