"""A change to one file, as exact bytes, and how it is shown."""

import difflib
import hashlib
import json
import os
from dataclasses import dataclass

from sla.core.transaction import Write
from sla.runtime import files, paths
from sla.runtime.screening import visible
from sla.store import typed_secrets

# The write path redacts text, and leaves a file with this byte alone. These bytes must match the user's files.
_EXACT = b"\0"
_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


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


def _encoding(data: bytes) -> tuple[bytes, str]:
    return next(((mark, name) for mark, name in _MARKS.items() if data.startswith(mark)), (b"", "utf-8"))


def _decoded(data: bytes) -> str:
    mark, name = _encoding(data)
    return data[len(mark) :].decode(name, "surrogateescape" if name == "utf-8" else "replace")


def text_of(data: bytes | None) -> str:
    return _decoded(data or b"").replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line, so that no other character can pass for the start of one."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + [last] * bool(last)


def styled(text: str, like: bytes) -> bytes:
    """In the encoding of `like`. A line that it has keeps its ending, and a new one gets its usual ending."""
    (mark, name), old = _encoding(like), _decoded(like)
    newline = "\r\n" if old.count("\r\n") * 2 > old.count("\n") else "\n"
    plain, exact = lines_of(text_of(like)), lines_of(old)
    wanted = lines_of(text.lstrip("\ufeff").replace("\r\n", "\n"))
    lines = [line.replace("\n", newline) for line in wanted]
    for start, new_start, size in difflib.SequenceMatcher(None, plain, wanted).get_matching_blocks():
        lines[new_start : new_start + size] = exact[start : start + size]
    return mark + "".join(lines).encode(name, "surrogateescape")


def printable(text: str) -> str:
    """Whatever a terminal would act on, or a person would not see, is spelled out."""
    return "\n".join(line if visible(line) == line else "".join(map(_spelled, line)) for line in text.split("\n"))


def _spelled(character: str) -> str:
    return character if visible(character) == character else character.encode("unicode_escape").decode()


def diff(name: str, before: bytes | None, after: bytes | None) -> str:
    name = printable(name).replace("\n", "\\n")
    head = [f"--- {'/dev/null' if before is None else name}", f"+++ {'/dev/null' if after is None else name}"]
    hunks = list(difflib.unified_diff(lines_of(text_of(before)), lines_of(text_of(after))))[2:]
    return "\n".join([*head, *(printable(line.removesuffix("\n")) for line in hunks)])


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
