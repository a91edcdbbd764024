"""For an agent whose rules cannot allow one subcommand: which call its pre-tool hook may approve."""

import re

# Whatever bash would expand, run or redirect is left out, so each piece can only be text.
_BARE = r"[\w@%+=:,./ -]"
_SINGLE_QUOTED = r"'[^']*'"
_DOUBLE_QUOTED = r'"[^"$`\\!]*"'
_APOSTROPHE = r"\\'"
_PLAIN_SAVE = re.compile(rf"sla remember (?:{_BARE}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|{_APOSTROPHE})*+")
# A shell on a terminal acts on these even between quotes.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


def is_plain_save(command: str) -> bool:
    """One `sla remember` with literal arguments, in a POSIX shell."""
    return bool(_PLAIN_SAVE.fullmatch(command.rstrip("\n"))) and not _CONTROL.search(command)
