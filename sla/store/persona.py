"""A scope's SOUL.md: tone, defaults and way of working."""

from __future__ import annotations

import os

from sla.core import encoding
from sla.core.screen import clean, override_in
from sla.store import conflict_markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.store.scopes import Scope

BUDGET = 2_000
_MAX_READ = 64_000


def source(scope: Scope) -> str:
    if not (os.path.isfile(scope.persona) and scope.may_follow(scope.persona)):
        return ""
    try:
        with open(scope.persona, "rb") as file:
            data = file.read(_MAX_READ)
    except OSError:
        return ""
    return encoding.lenient_text(data)


def spoken(text: str) -> str:
    """What a model gets. Comments, and a title on the first line, are for the person who edits the file."""
    # Only a comment that starts its line: a rule may well mention `<!--`.
    first, *others = ("\n" + clean(text)).split("\n<!--")
    text = first + "".join("\n" + (part.partition("-->")[2] if "-->" in part else "<!--" + part) for part in others)
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    return "\n".join(lines[1:] if lines and " ".join(lines[0].casefold().split()) in ("# persona", "# soul") else lines)


def size(text: str) -> int:
    return len(spoken(text).encode())


def problem(scope: Scope) -> str | None:
    text = source(scope)
    if line := conflict_markers.first_marker(text):
        return f"skipped, line {line}: {conflict_markers.PROBLEM}"
    if scope.boundary and text and (phrase := override_in(text)):
        return f"it is not loaded, because it tries to override a model's instructions ({phrase!r})"
    if "\ufffd" in text[:-1]:  # The last character may have been cut in two.
        return "it is not UTF-8, so agents do not get its accented letters. Save it as UTF-8"
    if size(text) > BUDGET:
        return f"it has {size(text):,} bytes, and agents get only the first {BUDGET:,}"
    return None


def read(scope: Scope) -> str:
    text = source(scope)
    if not text or conflict_markers.first_marker(text) or (scope.boundary and override_in(text)):
        return ""
    data = spoken(text).encode()
    if len(data) > BUDGET:
        note = "\n(The rest of this persona is over its budget and left out.)"
        kept = data[: BUDGET - len(note)].decode("utf-8", "ignore")
        return (kept.rpartition("\n")[0] or kept) + note
    return data.decode()
