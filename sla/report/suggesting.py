"""The command that would turn a rule into a guard."""

import re
import shlex

from sla.store.facts import Fact

_FORBIDDEN = re.compile(
    r"(?i)\b(?:never|not|don['’]t|avoid|instead of|rather than)\s+"
    r"(?:(?P<command>run|running)|(?P<path>edit|editing|touch|modify|change)|(?P<text>write|leave|call)"
    r"|use|using|with)?\s*`(?P<what>[^`\n]+)`(?![^.;]*\b(?:without|unless|except|before|until|when|if)\b)"
)


def command_for(fact: Fact) -> str:
    """It names what the rule forbids in backticks, and otherwise leaves a word in capitals for the user to fill in."""
    option, what = "command", "COMMAND"
    if (found := _FORBIDDEN.search(fact.text)) and (kind := _kind(found)):
        option, what = kind, found["what"]
    return shlex.join(["sla", "guard", "add", fact.id, f"--{option}", what])


def _kind(found: re.Match[str]) -> str:
    """Empty where the rule does not tell: a bare word may be a keyword, and an option needs its program."""
    if said := next((kind for kind in ("command", "path", "text") if found[kind]), ""):
        return said
    if re.fullmatch(r"[a-z][\w-]* .*", found["what"]):
        return "command"
    return "text" if re.fullmatch(r"\w+[.(].*", found["what"]) else ""
