"""Carries a proposal's edit over to a file that has changed since it was proposed, by a three-way merge of lines."""

from dataclasses import replace

from sla.core.errors import SlaError
from sla.core.merge import merge_text
from sla.core.screen import printable
from sla.proposals.edits import FileEdit, text_of
from sla.runtime import files, paths


def rebased(edit: FileEdit) -> FileEdit:
    """The edit against the file's current content. Raises an error if the two changes conflict."""
    current = files.read(edit.path)
    if current in (edit.before, edit.after):
        return replace(edit, before=current)
    if current is None:
        raise _conflict(edit, "is gone")
    if edit.before is None:
        raise _conflict(edit, "exists now")
    if edit.after is None:
        raise _conflict(edit, "would be removed, but has changed since")
    merged = merge_text(text_of(edit.before), text_of(current), text_of(edit.after))
    if merged is None:
        raise _conflict(edit, "has changed in the same lines")
    return FileEdit(edit.path, edit.root, current, merged, edit.fact, edit.mode)


def _conflict(edit: FileEdit, cause: str) -> SlaError:
    return SlaError(
        f"The proposal cannot be rebased: {printable(paths.tilde(edit.path))} {cause}. "
        "Nothing was written. Make the change by hand, and end the proposal with `sla proposals close ID`."
    )
