"""Carries an edit over to a file that has changed since, by a three-way merge of lines."""

import difflib
from dataclasses import replace

from sla.core.errors import SlaError
from sla.proposals.edits import FileEdit, lines_of, printable, text_of
from sla.runtime import files, paths

# The lines of the base from a start to an end, and what takes their place.
Hunk = tuple[int, int, tuple[str, ...]]


def _hunks(base: list[str], changed: list[str]) -> set[Hunk]:
    steps = difflib.SequenceMatcher(None, base, changed).get_opcodes()
    return {(start, end, tuple(changed[a:b])) for tag, start, end, a, b in steps if tag != "equal"}


def merged(base: str, theirs: str, proposed: str) -> str | None:
    """None if both changed the same lines. Where both add at one spot, the proposed lines go second."""
    lines, their_lines, proposed_lines = (lines_of(_ended(text)) for text in (base, theirs, proposed))
    their_hunks = _hunks(lines, their_lines)
    result, position = list[str](), 0
    hunks = their_hunks | _hunks(lines, proposed_lines)
    for start, end, new in sorted(hunks, key=lambda hunk: (hunk[0], hunk[1], hunk not in their_hunks)):
        if start < position:
            return None
        result += [*lines[position:start], *new]
        position = end
    text = "".join(result + lines[position:])
    decisive = proposed if base.endswith("\n") == theirs.endswith("\n") else theirs
    return text if decisive.endswith("\n") else text.removesuffix("\n")


def _ended(text: str) -> str:
    return text + "\n" * bool(text and not text.endswith("\n"))


def rebased(edit: FileEdit) -> FileEdit:
    now = files.read(edit.path)
    if now in (edit.before, edit.after):
        return replace(edit, before=now)
    if now is None or edit.before is None or edit.after is None:
        cause = "is gone" if now is None else "exists now" if edit.before is None else "would be removed with its news"
    elif (text := merged(text_of(edit.before), text_of(now), text_of(edit.after))) is not None:
        return FileEdit(edit.path, edit.root, now, text, edit.fact, edit.mode)
    else:
        cause = "has changed in the same lines"
    raise SlaError(
        f"The proposal cannot be rebased: {printable(paths.tilde(edit.path))} {cause}. "
        "Nothing was written. Make the change by hand, and end the proposal with `sla proposals close ID`."
    )
