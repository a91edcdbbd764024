"""One file of the setup, as a model is shown it."""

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
# In the order of what matters most.
KINDS = ("instructions", "persona", "rule", "memory", "skill", "command", "settings", "reference")


@dataclass
class Document:
    """`project` is empty for what all projects share. `locked` says why no proposal may change it.

    `note` is for the model, and `state` is the part of it whose change is worth another audit.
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
        size = f"{len(self.text):,} characters in {self.text.count(chr(10)) + 1:,} lines"
        about = "; ".join(filter(None, [self.kind, size, self.note, self.locked and f"no target: {self.locked}"]))
        found = []
        for number, text in enumerate(pieces, 1):
            head = f"file: {self.name}\n({about}{f'; part {number} of {len(pieces)}' * (len(pieces) > 1)})"
            mark = ids.digest(f"{self.state}\n{text}")
            found.append(Part(self.project, self.path, self.name, number, head, text, mark, self.is_read_only))
        return found


def by_any_name(documents: list[Document], projects: list[str]) -> dict[str, Document]:
    """Also by what else a model calls a file of these projects, where that can mean only one."""
    others: dict[str, list[Document]] = {}
    for each in (each for each in documents if each.project in ("", *projects)):
        names = {each.path, paths.tilde(each.path)}
        names |= {each.name.partition("/")[2]} if each.project and not each.name.startswith("sla:") else set()
        names |= (
            {each.skill.name, *(name.removesuffix(f"/{MAIN}") for name in (*names, each.name))} if each.skill else set()
        )
        for name in names:
            others.setdefault(name, []).append(each)
    return {name: found[0] for name, found in others.items() if len(found) == 1} | {d.name: d for d in documents}


def _pieces(text: str) -> list[str]:
    pieces = [""]
    for line in split_lines(text):
        for start in range(0, len(line), PART_CHARACTERS):
            bit = line[start : start + PART_CHARACTERS]
            pieces += [""] * (len(pieces[-1]) + len(bit) > PART_CHARACTERS)
            pieces[-1] += bit
    return pieces


class UnreadableError(Exception):
    """The message says why, as the end of a sentence about the file."""


def read(path: str, kind: str) -> tuple[str, bool]:
    """The text as it may be shown, and whether a secret was taken out of it."""
    try:
        if not os.path.isfile(path):  # Opening a pipe would wait for ever.
            raise UnreadableError("it is not a file, or links to none")
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise UnreadableError(f"it has over {MAX_FILE_BYTES:,} bytes")
        text = encoding.lenient_text(files.read(path) or b"")
        if "\0" in text:
            raise UnreadableError("it is not text")
        text = visible(text)
        shown = clean(masking.masked(text, path) if kind == "settings" else masking.masked_header(text))
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
    except ParseError as error:
        raise UnreadableError(f"its secrets could not be told from the rest ({clean(str(error))})") from error
    return shown, shown != text


def matching(folder: str, pattern: str, coverage: Coverage, project: str, within: str = "") -> list[str]:
    """As a glob, which however would take a folder that it cannot list for an empty one. `within` is as in `walk`."""
    if "*" not in pattern:
        return [path for path in [os.path.join(folder, *pattern.split("/"))] if exists(path, coverage, project)]
    *steps, name = pattern.split("/")
    top = os.path.join(folder, *(step for step in steps if step != "**"))
    found = walk(top, coverage, project, within, is_deep="**" in steps) if exists(top, coverage, project) else []
    return [path for path in found if PurePath(path).match(name)]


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
    """People link in folders of rules. Such a link is followed, unless it leads out of `within`."""
    seen: set[str] = set()

    def may_enter(folder: str) -> bool:
        if (real := os.path.realpath(folder)) in seen:
            return False
        seen.add(real)
        if within and not is_inside(folder, within):
            coverage.error(folder, f"it is a link that leads out of {paths.tilde(within)}", project)
            return False
        return True

    def found() -> Iterator[str]:
        steps = os.walk(top, onerror=lambda error: coverage.error(error.filename, error, project), followlinks=True)
        for at, folders, names in steps if may_enter(top) else ():
            below = sorted(name for name in folders if is_deep and name[0] != "." and name != "node_modules")
            folders[:] = [name for name in below if may_enter(os.path.join(at, name))]
            yield from (os.path.join(at, name) for name in sorted(names) if name[0] != ".")

    walked = list(islice(found(), MAX_WALKED + 1))
    if len(walked) > MAX_WALKED:
        coverage.error(top, f"only the first {MAX_WALKED:,} of its files were looked at", project)
    return walked[:MAX_WALKED]
