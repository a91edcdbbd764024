"""Recognises a harmless `sla remember` command, which a pre-tool hook may approve.

This is for agents whose own permission rules cannot allow a single subcommand.
"""

import re

# These leave out every character that bash would expand, run or redirect, so each piece is literal text.
_BARE = r"[\w@%+=:,./ -]"
_SINGLE_QUOTED = r"'[^']*'"
_DOUBLE_QUOTED = r'"[^"$`\\!]*"'
_APOSTROPHE = r"\\'"
_PLAIN_SAVE = re.compile(rf"sla remember (?:{_BARE}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|{_APOSTROPHE})*+")
# A shell on a terminal acts on these even between quotes.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


def is_plain_save(command: str) -> bool:
    """Whether a POSIX shell would run this as one `sla remember` with literal arguments."""
    return bool(_PLAIN_SAVE.fullmatch(command.rstrip("\n"))) and not _CONTROL.search(command)
