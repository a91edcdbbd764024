"""A change to one file, as exact bytes, and how it is shown."""

import difflib
import hashlib
import json
import os
from dataclasses import dataclass

from sla.core import diffs, encoding
from sla.core.lines import split_lines
from sla.core.transaction import Write
from sla.runtime import files, paths
from sla.store import typed_secrets

# The write path redacts text, and leaves a file with this byte alone. These bytes must match the user's files.
_EXACT = b"\0"


@dataclass(frozen=True, init=False)
class FileEdit:
    """None stands for no file. `root` is the folder that the path must not leave. `mode` is for a new file."""

    path: str
    root: str
    before: bytes | None
    after: bytes | None
    fact: str
    mode: int

    def __init__(
        self, path: str, root: str, before: str | bytes | None, after: str | bytes | None, fact: str = "", mode: int = 0
    ) -> None:
        """Bytes are taken as they are. Text gets the encoding and line endings that the file has."""
        if isinstance(before, str):
            on_disk = files.read(path)
            is_same = on_disk is not None and text_of(on_disk) == before.lstrip("\ufeff").replace("\r\n", "\n")
            before = on_disk if is_same else before.encode()
        if isinstance(after, str):
            after = styled(after, before or b"")
        mode = mode or (0o600 if paths.is_within(path, paths.home()) else 0o666)
        vars(self).update(path=path, root=root, before=before, after=after, fact=fact, mode=mode)

    @property
    def write(self) -> Write:
        return Write(self.path, self.before, self.after, self.mode)


def fingerprint(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def text_of(data: bytes | None) -> str:
    return encoding.editable_text(data or b"").replace("\r\n", "\n")


def styled(text: str, like: bytes) -> bytes:
    """Encode the text as `like` is encoded. An unchanged line keeps its ending, and a new one gets the usual ending."""
    old = encoding.editable_text(like)
    newline = "\r\n" if old.count("\r\n") * 2 > old.count("\n") else "\n"
    exact = split_lines(old)
    plain = split_lines(text_of(like))
    wanted = split_lines(text.lstrip("\ufeff").replace("\r\n", "\n"))
    lines = [line.replace("\n", newline) for line in wanted]
    for start, new_start, size in difflib.SequenceMatcher(None, plain, wanted).get_matching_blocks():
        lines[new_start : new_start + size] = exact[start : start + size]
    return encoding.encode("".join(lines), like)


def diff(name: str, before: bytes | None, after: bytes | None) -> str:
    old = None if before is None else text_of(before)
    new = None if after is None else text_of(after)
    return diffs.unified(name, old, new)


def label(path: str, root: str) -> str:
    """The path as a person in that project would write it."""
    is_inside = paths.is_within(path, root) and not paths.is_within(path, paths.home())
    return os.path.relpath(path, root) if is_inside else paths.tilde(path)


def packed(edits: list[FileEdit]) -> bytes:
    def movable(path: str) -> str:
        return os.path.relpath(path, paths.home()) if paths.is_within(path, paths.home()) else path

    # The files are still as they were before the edits, which is as the inverse writes would leave them.
    kept = [write.inverse() for write in typed_secrets.cut([edit.write.inverse() for edit in edits])]
    rows = [
        {**write.to_json(), "path": movable(edit.path), "root": movable(edit.root), "fact": edit.fact}
        for edit, write in zip(edits, kept, strict=True)
    ]
    return json.dumps(rows, indent=1).encode() + _EXACT


def unpacked(data: bytes) -> list[FileEdit]:
    def located(path: str) -> str:
        return os.path.normpath(paths.home(path))

    rows = json.loads(data.removesuffix(_EXACT))
    inverses = typed_secrets.fill([Write.from_json({**row, "path": located(row["path"])}).inverse() for row in rows])
    return [
        FileEdit(write.path, located(row["root"]), *write.inverse().both, row["fact"], write.mode)
        for row, write in zip(rows, inverses, strict=True)
    ]
