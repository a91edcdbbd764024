"""Suggests the `sla guard add` command that would turn a rule into a guard."""

import re
import shlex

from sla.store.facts import Fact

# A prohibition of something in backticks, such as "never run `npm install`", with no exception after it.
_FORBIDDEN = re.compile(
    r"(?i)\b(?:never|not|don['’]t|avoid|instead of|rather than)\s+"
    r"(?:(?P<command>run|running)|(?P<path>edit|editing|touch|modify|change)|(?P<text>write|leave|call)"
    r"|use|using|with)?\s*`(?P<what>[^`\n]+)`(?![^.;]*\b(?:without|unless|except|before|until|when|if)\b)"
)


def command_for(fact: Fact) -> str:
    """The command for what the rule forbids. If the rule does not say, it has COMMAND for the user to fill in."""
    found = _FORBIDDEN.search(fact.text)
    kind = _guard_kind(found) if found else ""
    if found and kind:
        return shlex.join(["sla", "guard", "add", fact.id, f"--{kind}", found["what"]])
    return shlex.join(["sla", "guard", "add", fact.id, "--command", "COMMAND"])


def _guard_kind(found: re.Match[str]) -> str:
    """The kind of guard, from the rule's verb or else from the form of what it forbids. Empty if neither tells."""
    for kind in ("command", "path", "text"):
        if found[kind]:
            return kind
    if re.fullmatch(r"[a-z][\w-]* .*", found["what"]):
        return "command"
    if re.fullmatch(r"\w+[.(].*", found["what"]):
        return "text"
    # A single word may be a program or a keyword, and an option means nothing without its program.
    return ""
