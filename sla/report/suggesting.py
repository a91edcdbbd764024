"""The command that would turn a rule into a guard."""

import re
import shlex

from sla.memory.facts import Fact

_FORBIDDEN = re.compile(
    r"(?i)\b(?:never|not|don['’]t|avoid|instead of|rather than)\s+"
    r"(?:(?P<command>run|running)|(?P<path>edit|editing|touch|modify|change)|(?P<text>write|add|leave|commit|call)"
    r"|use|using|with)?\s*`(?P<what>[^`\n]+)`"
)


def command_for(fact: Fact) -> str:
    """It names what the rule forbids in backticks, and otherwise leaves a word in capitals for the user to fill in."""
    option, what = "command", "COMMAND"
    if found := _FORBIDDEN.search(fact.text):
        what = found["what"]
        is_command = found["command"] or (not found["text"] and re.fullmatch(r"[a-z][\w-]*( .*)?", what))
        option = "path" if found["path"] else "command" if is_command else "text"
    return shlex.join(["sla", "guard", "add", fact.id, f"--{option}", what])
