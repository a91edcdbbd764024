"""An edit of one file as exact bytes, and how such edits are shown and stored."""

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

# Stored edits must match the user's files exactly. They end with this byte, since redaction skips a file that has one.
_EXACT = b"\0"


@dataclass(frozen=True, init=False)
class FileEdit:
    """A file's content before and after an edit. None means that the file does not exist."""

    path: str
    root: str  # The folder that the path must not leave.
    before: bytes | None
    after: bytes | None
    fact: str  # The id of the fact in this file, if any.
    mode: int  # Used only if the file is new.

    def __init__(
        self, path: str, root: str, before: str | bytes | None, after: str | bytes | None, fact: str = "", mode: int = 0
    ) -> None:
        """Bytes are taken as they are. Text gets the encoding and line endings that the file has."""
        if isinstance(before, str):
            on_disk = files.read(path)
            is_same = on_disk is not None and text_of(on_disk) == before.lstrip("\ufeff").replace("\r\n", "\n")
            before = on_disk if is_same else before.encode()
        if isinstance(after, str):
            after = encode_like(after, before or b"")
        if not mode:
            mode = 0o600 if paths.is_within(path, paths.home()) else 0o666
        # The class is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(path=path, root=root, before=before, after=after, fact=fact, mode=mode)

    @property
    def write(self) -> Write:
        return Write(self.path, self.before, self.after, self.mode)


def fingerprint(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def text_of(data: bytes | None) -> str:
    """Decodes a file's bytes, with LF line endings. A missing file is empty."""
    return encoding.editable_text(data or b"").replace("\r\n", "\n")


def encode_like(text: str, like: bytes) -> bytes:
    """Encodes the text with the encoding of the file content `like`.

    An unchanged line keeps its line ending, and a new line gets the one that is most common in the file.
    """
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
    """The path as the user would write it: relative to the project if it is inside, or else with `~`."""
    is_inside = paths.is_within(path, root) and not paths.is_within(path, paths.home())
    return os.path.relpath(path, root) if is_inside else paths.tilde(path)


def serialize(edits: list[FileEdit]) -> bytes:
    """Serializes edits for storage. Secrets that the user has typed into the files are left out."""
    # `typed_secrets` expects a file to hold the `after` of its write. These still hold `before`, hence the inverses.
    inverses = typed_secrets.cut([edit.write.inverse() for edit in edits])
    rows = []
    for edit, inverse in zip(edits, inverses, strict=True):
        row = inverse.inverse().to_json()
        rows.append(row | {"path": _stored_path(edit.path), "root": _stored_path(edit.root), "fact": edit.fact})
    return json.dumps(rows, indent=1).encode() + _EXACT


def deserialize(data: bytes) -> list[FileEdit]:
    """Reads what `serialize` wrote, and takes the secrets that it left out from the files on disk."""
    rows = json.loads(data.removesuffix(_EXACT))
    writes = [Write.from_json({**row, "path": _absolute_path(row["path"])}) for row in rows]
    inverses = typed_secrets.fill([write.inverse() for write in writes])
    edits = []
    for row, inverse in zip(rows, inverses, strict=True):
        write = inverse.inverse()
        root = _absolute_path(row["root"])
        edits.append(FileEdit(write.path, root, write.before, write.after, row["fact"], write.mode))
    return edits


def _stored_path(path: str) -> str:
    """The path, made relative to sla's home if it is inside, so that the home can be moved."""
    if paths.is_within(path, paths.home()):
        return os.path.relpath(path, paths.home())
    return path


def _absolute_path(stored: str) -> str:
    return os.path.normpath(paths.home(stored))
