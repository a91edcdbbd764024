"""Carries an edit over to a file that has changed since, by a three-way merge of lines."""

from dataclasses import replace

from sla.core.errors import SlaError
from sla.core.merge import merge_text
from sla.core.screen import printable
from sla.proposals.edits import FileEdit, text_of
from sla.runtime import files, paths


def rebased(edit: FileEdit) -> FileEdit:
    now = files.read(edit.path)
    if now in (edit.before, edit.after):
        return replace(edit, before=now)
    if now is None or edit.before is None or edit.after is None:
        cause = "is gone" if now is None else "exists now" if edit.before is None else "would be removed with its news"
    elif (text := merge_text(text_of(edit.before), text_of(now), text_of(edit.after))) is not None:
        return FileEdit(edit.path, edit.root, now, text, edit.fact, edit.mode)
    else:
        cause = "has changed in the same lines"
    raise SlaError(
        f"The proposal cannot be rebased: {printable(paths.tilde(edit.path))} {cause}. "
        "Nothing was written. Make the change by hand, and end the proposal with `sla proposals close ID`."
    )
