"""Finds and reads the files of the setup, and splits each into the parts that a model is shown."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from sla.core import encoding
from sla.core.errors import ParseError
from sla.core.lines import split_lines
from sla.core.screen import clean
from sla.improve import masking
from sla.improve.coverage import Coverage
from sla.improve.snapshots import Part
from sla.proposals.targets import MAX_FILE_BYTES, is_inside
from sla.runtime import files, ids, paths
from sla.runtime.screening import visible
from sla.store.skills import MAIN, Skill

PART_CHARACTERS = 30_000
MAX_WALKED = 20_000
# The most important kind comes first.
KINDS = ("instructions", "persona", "rule", "memory", "skill", "command", "settings", "reference")


@dataclass
class Document:
    """One file of the setup. `project` is empty if all projects share it. `locked` says why it cannot be changed.

    `note` is shown to the model beside the text. A change of `state`, like one of the text, causes another audit.
    """

    project: str
    kind: str
    path: str
    name: str
    text: str
    note: str = ""
    state: str = ""
    locked: str = ""
    is_read_only: bool = False
    skill: Skill | None = None

    def parts(self) -> list[Part]:
        pieces = _pieces(self.text)
        line_count = self.text.count("\n") + 1
        details = [self.kind, f"{len(self.text):,} characters in {line_count:,} lines"]
        if self.note:
            details.append(self.note)
        if self.locked:
            details.append(f"no target: {self.locked}")
        found = []
        for number, text in enumerate(pieces, 1):
            about = "; ".join(details)
            if len(pieces) > 1:
                about += f"; part {number} of {len(pieces)}"
            head = f"file: {self.name}\n({about})"
            mark = ids.digest(f"{self.state}\n{text}")
            found.append(Part(self.project, self.path, self.name, number, head, text, mark, self.is_read_only))
        return found


def by_any_name(documents: list[Document], projects: list[str]) -> dict[str, Document]:
    """Indexes the documents by name, and by each other name that a model might use for just one of them."""
    by_alias: dict[str, list[Document]] = {}
    for document in documents:
        if document.project in ("", *projects):
            for alias in _aliases(document):
                by_alias.setdefault(alias, []).append(document)
    unambiguous = {alias: found[0] for alias, found in by_alias.items() if len(found) == 1}
    return unambiguous | {document.name: document for document in documents}


def _aliases(document: Document) -> set[str]:
    aliases = {document.path, paths.tilde(document.path)}
    if document.project and not document.name.startswith("sla:"):
        aliases.add(document.name.partition("/")[2])
    if document.skill:
        aliases |= {name.removesuffix(f"/{MAIN}") for name in (*aliases, document.name)}
        aliases.add(document.skill.name)
    return aliases


def _pieces(text: str) -> list[str]:
    pieces = [""]
    for line in split_lines(text):
        for start in range(0, len(line), PART_CHARACTERS):
            bit = line[start : start + PART_CHARACTERS]
            if len(pieces[-1]) + len(bit) > PART_CHARACTERS:
                pieces.append("")
            pieces[-1] += bit
    return pieces


class UnreadableDocumentError(Exception):
    """A file cannot be shown to a model. The message is the reason, such as "it is not text"."""


def read(path: str, kind: str) -> tuple[str, bool]:
    """Returns the file's text without secrets, and whether it held any."""
    try:
        if not os.path.isfile(path):  # Opening a pipe would wait for ever.
            raise UnreadableDocumentError("it is not a file, or links to none")
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise UnreadableDocumentError(f"it has over {MAX_FILE_BYTES:,} bytes")
        text = encoding.lenient_text(files.read(path) or b"")
        if "\0" in text:
            raise UnreadableDocumentError("it is not text")
        text = visible(text)
        shown = clean(masking.masked(text, path) if kind == "settings" else masking.masked_header(text))
    except OSError as error:
        raise UnreadableDocumentError(error.strerror or str(error)) from error
    except ParseError as error:
        raise UnreadableDocumentError(f"its secrets could not be told from the rest ({clean(str(error))})") from error
    return shown, shown != text


def matching(folder: str, pattern: str, coverage: Coverage, project: str, within: str = "") -> list[str]:
    """Works like `glob`, but reports the folders that it cannot list. `within` is as in `walk`."""
    if "*" not in pattern:
        path = os.path.join(folder, *pattern.split("/"))
        return [path] if exists(path, coverage, project) else []
    *steps, name = pattern.split("/")
    top = os.path.join(folder, *(step for step in steps if step != "**"))
    if not exists(top, coverage, project):
        return []
    return [path for path in walk(top, coverage, project, within, is_deep="**" in steps) if PurePath(path).match(name)]


def exists(path: str, coverage: Coverage, project: str) -> bool:
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        coverage.error(path, error, project)
        return False
    return True


def walk(top: str, coverage: Coverage, project: str = "", within: str = "", *, is_deep: bool = True) -> list[str]:
    """Lists the files below `top` that are not hidden. It follows links to folders, unless they leave `within`."""
    seen: set[str] = set()

    def may_enter(folder: str) -> bool:
        real = os.path.realpath(folder)
        if real in seen:
            return False
        seen.add(real)
        if within and not is_inside(folder, within):
            coverage.error(folder, f"it is a link that leads out of {paths.tilde(within)}", project)
            return False
        return True

    def found() -> Iterator[str]:
        if not may_enter(top):
            return
        steps = os.walk(top, onerror=lambda error: coverage.error(error.filename, error, project), followlinks=True)
        for at, folders, names in steps:
            below = sorted(name for name in folders if is_deep and name[0] != "." and name != "node_modules")
            folders[:] = [name for name in below if may_enter(os.path.join(at, name))]
            yield from (os.path.join(at, name) for name in sorted(names) if name[0] != ".")

    walked = list(islice(found(), MAX_WALKED + 1))
    if len(walked) > MAX_WALKED:
        coverage.error(top, f"only the first {MAX_WALKED:,} of its files were looked at", project)
    return walked[:MAX_WALKED]
