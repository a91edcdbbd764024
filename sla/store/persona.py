"""A scope's SOUL.md: tone, defaults and way of working."""

import os

from sla.core import encoding
from sla.core.screen import clean, override_in
from sla.store import conflict_markers
from sla.store.scopes import Scope

BUDGET = 2_000
_MAX_READ = 64_000


def source(scope: Scope) -> str:
    """The text of the scope's persona file, or an empty string."""
    if not (os.path.isfile(scope.persona) and scope.may_follow(scope.persona)):
        return ""
    try:
        with open(scope.persona, "rb") as file:
            data = file.read(_MAX_READ)
    except OSError:
        return ""
    return encoding.lenient_text(data)


def spoken(text: str) -> str:
    """The part of a persona that a model gets: all but the comments, the blank lines and the title."""
    # Only a comment that starts its line counts, because a rule may mention `<!--`.
    text, *commented = ("\n" + clean(text)).split("\n<!--")
    for part in commented:
        _, end, after = part.partition("-->")
        if end:
            text += "\n" + after
        else:
            text += "\n<!--" + part
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if lines and " ".join(lines[0].casefold().split()) in ("# persona", "# soul"):
        del lines[0]
    return "\n".join(lines)


def size(text: str) -> int:
    """The number of bytes of a persona that count toward its budget."""
    return len(spoken(text).encode())


def problem(scope: Scope) -> str | None:
    """The reason why agents do not get the whole persona, if there is one."""
    text = source(scope)
    line = conflict_markers.first_marker(text)
    if line:
        return f"skipped, line {line}: {conflict_markers.PROBLEM}"
    if scope.is_team and text:
        phrase = override_in(text)
        if phrase:
            return f"it is not loaded, because it tries to override a model's instructions ({phrase!r})"
    if "\ufffd" in text[:-1]:  # The last character may have been cut in two.
        return "it is not UTF-8, so agents do not get its accented letters. Save it as UTF-8"
    if size(text) > BUDGET:
        return f"it has {size(text):,} bytes, and agents get only the first {BUDGET:,}"
    return None


def read(scope: Scope) -> str:
    """The persona as agents get it: screened, and cut to its budget."""
    text = source(scope)
    if not text or conflict_markers.first_marker(text) or (scope.is_team and override_in(text)):
        return ""
    data = spoken(text).encode()
    if len(data) > BUDGET:
        note = "\n(The rest of this persona is over its budget and left out.)"
        kept = data[: BUDGET - len(note)].decode("utf-8", "ignore")
        return (kept.rpartition("\n")[0] or kept) + note
    return data.decode()
